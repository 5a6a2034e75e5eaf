/* Plain operands: constants and parameters, which need neither folding nor compiling. */
#pragma once

#include "postgres.h"

#include "nodes/params.h"
#include "nodes/primnodes.h"

/* A constant or a client's parameter, perhaps relabelled or cast to a wider integer. */
bool holo_is_plain(const Expr *expr);

/* ARRAY[...] or IN (...) of plain operands. */
bool holo_is_plain_array(const Expr *expr);

/* False if the operand is not plain, or its parameter is missing or of another type. */
bool holo_plain_value(const Expr *expr, ParamListInfo parameters, NullableDatum *result);

/* The same while planning, when only a parameter that will not change has a value. */
bool holo_planned_value(const Expr *expr, ParamListInfo parameters, NullableDatum *result);
