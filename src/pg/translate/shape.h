/* Questions about PostgreSQL's expression trees that planning and translation answer alike. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

/* Whether it depends on the row. `in_case` is set within the conditions of CASE x WHEN. */
bool holo_expr_varies(Expr *expr, bool in_case);

/* Whether a function may be called for any rows, in any order, while threads run. */
bool holo_can_host_function(Oid function);

/* The same for the functions that a node itself calls. */
bool holo_can_host_node(Expr *expr);

/* The operands of a node that evaluates them all, in order. */
List *holo_operands_of(Expr *expr);

/* A copy of such a node in which operand i is PARAM_EXEC number i, unless it is a Const. */
Expr *holo_with_operands_as_params(Expr *expr);

/* The function that a FuncExpr or any kind of operator calls, or InvalidOid. */
Oid holo_function_of(Expr *expr);

/* For (regexp_match(...))[n], the call. The two count as one node, with the call's operands. */
Expr *holo_subscripted_match(Expr *expr);

/* The collation that a node's function uses, if any. */
Oid holo_collation_of(Expr *expr);
