/* Shorthands for making expressions. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

/* Of a function that needs no collation. `second` may be NULL. */
Expr *holo_call(Oid function, Oid result_type, Expr *first, Expr *second);

Expr *holo_integer(int32 value);
Expr *holo_bigint(int64 value);
Expr *holo_null_like(const Expr *expr);

/* Casts an integer, and leaves a numeric as it is. */
Expr *holo_as_numeric(Expr *expr);

/* CASE. If `otherwise` is NULL, so is its value. */
Expr *holo_choose(Expr *condition, Expr *if_true, Expr *otherwise);

Expr *holo_is_not_null(Expr *expr);
