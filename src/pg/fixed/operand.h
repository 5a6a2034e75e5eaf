/* Plain operands: constants and parameters, which need neither folding nor compiling. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

/* A constant or a client's parameter, perhaps relabelled or cast to a wider integer. */
bool holo_is_plain(const Expr *expr);

/* ARRAY[...] or IN (...) of plain operands. */
bool holo_is_plain_array(const Expr *expr);

/* False unless the operand is plain, and its value will be the same when the plan runs. */
bool holo_planned_value(const Expr *expr, ParamListInfo parameters, NullableDatum *result);

/* Evaluates any expression with no columns, in the current memory context, for a running node. */
NullableDatum holo_operand_value(PlanState *node, Expr *expr);

/* The elements of an array that is not toasted, as a new C array. `nulls` receives another. */
int holo_array_elements(Datum array, Datum **values, bool **nulls);
