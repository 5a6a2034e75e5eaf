/* PostgreSQL's expressions to the core's. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/expr/evaluate.h"

typedef enum HoloSupport {
    HOLO_UNSUPPORTED, /* volatile, a subplan, a function in SQL, a system column: keep it outside */
    HOLO_HOSTED,      /* the engine can run it, but hands some part to PostgreSQL for every value */
    HOLO_NATIVE,
} HoloSupport;

/*
 * For the planner; fast. User columns count as native, and so does any part with no Var that is
 * not volatile and has no subplan. Unless the result is HOLO_NATIVE, `culprit` gets the cause.
 */
HoloSupport holo_expr_support(Expr *expr, Expr **culprit);

/* Whether the engine can group by this, with the meaning of its type's default equality. */
bool holo_expr_can_group(Expr *expr);

/* Translates for one execution: parameters and stable calls without Vars become constants. */
typedef struct HoloTranslator HoloTranslator;

/*
 * A Var stands for column varattno - 1 of the batch, whatever its varno. Everything lives in the
 * current memory context and in `arena`. `parent` supplies the parameters, and `user` the right to
 * call functions.
 */
HoloTranslator *holo_translator_create(PlanState *parent, Oid user, HoloArena *arena);

/* ExecInitExprWithParams, but it is `user` who needs the right to call the functions. */
ExprState *holo_prepare_as(Oid user, Expr *expr, ParamListInfo params);

/*
 * For an expression that is not HOLO_UNSUPPORTED. Equal subtrees become one node. A constant part
 * that fails raises its error only when a row reaches it.
 */
const HoloExpr *holo_translate(HoloTranslator *translator, Expr *expr);

/*
 * The same for a scan's condition, but its subqueries and stable SQL or PL calls run now rather
 * than when a row reaches them, as for an index scan's keys. So they can skip segments.
 */
const HoloExpr *holo_translate_condition(HoloTranslator *translator, Expr *expr);

/* Whether such a key is a word, and not a string. */
bool holo_key_is_word(Expr *expr);

/* Whether it is the value itself. */
bool holo_key_is_as_stored(Expr *expr);

/*
 * For an expression that holo_expr_can_group: a key whose bits or bytes are equal exactly when
 * the values are, and that is never a boxed decimal. Where that holds already, it is the very
 * node that holo_translate gives.
 */
const HoloExpr *holo_translate_key(HoloTranslator *translator, Expr *expr);

/* A word in a form that depends on the expression's type alone: the key, or else its digest. */
const HoloExpr *holo_translate_join_key(HoloTranslator *translator, Expr *expr);
