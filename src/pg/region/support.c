/* What the planner may ask of an expression before PostgreSQL has planned its subqueries. */
#include "pg/region/binder.h"

#include "catalog/pg_proc_d.h"
#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/bridge/host.h"
#include "pg/plan/aggregates.h"
#include "pg/plan/require.h"
#include "pg/translate/shape.h"

/* Products of so many columns with a declared precision stay far below numeric's limit. */
#define MOST_FACTORS 32

static Node *parameter_like(Node *node)
{
    Param *parameter = makeNode(Param);
    *parameter = (Param){.xpr = parameter->xpr,
                         .paramkind = PARAM_EXEC,
                         .paramtype = exprType(node),
                         .paramtypmod = -1,
                         .paramcollid = exprCollation(node)};
    return (Node *)parameter;
}

/* The refusal of several rows is hosted, but is called once at most. */
static bool is_refusal(const Node *node)
{
    const FuncExpr *call = (const FuncExpr *)node;
    return IsA(node, FuncExpr) && call->funcid >= FirstNormalObjectId &&
           strcmp(get_func_name(call->funcid), "refuse_several_rows") == 0 &&
           strcmp(get_namespace_name(get_func_namespace(call->funcid)), "holo") == 0;
}

static Node *as_planned(Node *node, void *context)
{
    if (node != NULL && (IsA(node, SubLink) || is_refusal(node)))
        return parameter_like(node);
    return expression_tree_mutator(node, as_planned, context);
}

bool holo_accepts(void *expr)
{
    ListCell *cell;
    if (expr == NULL)
        return true;
    if (IsA(expr, Aggref))
        return holo_accepts(holo_aggregate_argument(expr)) &&
               holo_accepts(((Aggref *)expr)->aggfilter);
    if (!IsA(expr, List))
        return holo_accept_expr((Expr *)as_planned(expr, NULL));
    foreach (cell, (List *)expr)
        if (!holo_accepts(lfirst(cell)))
            return false;
    return true;
}

static double cost_of(Node *condition)
{
    QualCost cost;
    cost_qual_eval_node(&cost, as_planned(condition, NULL), NULL);
    return cost.per_tuple;
}

List *holo_in_order_of_cost(List *conditions)
{
    List *ordered = NIL;
    ListCell *cell;
    foreach (cell, conditions) {
        int place = list_length(ordered);
        while (place > 0 && cost_of(list_nth(ordered, place - 1)) > cost_of(lfirst(cell)))
            place--;
        ordered = list_insert_nth(ordered, place, lfirst(cell));
    }
    return ordered;
}

/* Counts the operands of numeric arithmetic that cannot overflow. Otherwise gives too many. */
static int count_factors(Expr *expr)
{
    Oid function = holo_function_of(expr);
    if (function == F_NUMERIC_INT2 || function == F_NUMERIC_INT4 || function == F_NUMERIC_INT8)
        return holo_as_column(linitial(holo_operands_of(expr))) != NULL ? 1 : MOST_FACTORS + 1;
    if (function == F_NUMERIC_ADD || function == F_NUMERIC_SUB || function == F_NUMERIC_MUL) {
        check_stack_depth();
        List *operands = holo_operands_of(expr);
        int count = count_factors(linitial(operands)) + count_factors(lsecond(operands));
        return Min(count, MOST_FACTORS + 1);
    }
    return (IsA(expr, Var) && ((Var *)expr)->vartypmod >= 0) ||
                   (IsA(expr, Const) && !((Const *)expr)->constisnull &&
                    strlen(OidOutputFunctionCall(F_NUMERIC_OUT, ((Const *)expr)->constvalue)) <
                        1000)
               ? 1
               : MOST_FACTORS + 1;
}

/* A leakproof function raises no error that depends on its arguments. */
static bool is_harmless_call(Expr *expr)
{
    if ((!IsA(expr, OpExpr) && !IsA(expr, FuncExpr)) || !get_func_leakproof(holo_function_of(expr)))
        return false;
    ListCell *cell;
    foreach (cell, holo_operands_of(expr))
        if (holo_as_column(lfirst(cell)) == NULL && !IsA(lfirst(cell), Const))
            return false;
    return holo_function_of(expr) < FirstGenbkiObjectId;
}

/* Stands a column for each value that is unknown as yet, but that cannot fail. */
static Node *with_unknowns(Node *node, void *context)
{
    if (node == NULL)
        return NULL;
    bool is_arithmetic = IsA(node, OpExpr) && exprType(node) == NUMERICOID &&
                         count_factors((Expr *)node) <= MOST_FACTORS;
    if (!is_arithmetic && !IsA(node, Param) && !is_harmless_call((Expr *)node))
        return expression_tree_mutator(node, with_unknowns, context);
    return (Node *)makeVar(1, 1, exprType(node), -1, exprCollation(node), 0);
}

/* The translator knows best, since it sees the constants. */
static bool translation_may_fail(Expr *expr)
{
    if (IsA(expr, Var))
        return false;
    if (holo_expr_support(expr, NULL) != HOLO_NATIVE)
        return true;
    PlanState host = {.state = CreateExecutorState()};
    MemoryContext previous = MemoryContextSwitchTo(host.state->es_query_cxt);
    HoloArena arena = holo_arena(holo_context_memory(host.state->es_query_cxt));
    bool may_fail = holo_expr_can_fail(
        holo_translate(holo_translator_create(&host, GetUserId(), &arena), expr));
    MemoryContextSwitchTo(previous);
    FreeExecutorState(host.state);
    return may_fail;
}

/* Sums of floats and intervals can overflow, and so can those of unbounded numerics. */
static bool aggregate_may_fail(const Aggref *aggregate)
{
    Expr *argument = holo_aggregate_argument(aggregate);
    if (get_func_prokind(aggregate->aggfnoid) == PROKIND_WINDOW)
        return holo_may_fail(get_tlist_exprs(aggregate->args, true));
    const char *name = get_func_name(aggregate->aggfnoid);
    Oid type = argument != NULL ? exprType((Node *)argument) : INT8OID;
    bool is_total = strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0;
    bool is_safe = is_total ? type == INT2OID || type == INT4OID || type == INT8OID ||
                                  (type == NUMERICOID && count_factors(argument) <= MOST_FACTORS)
                            : strcmp(name, "count") == 0 || strcmp(name, "min") == 0 ||
                                  strcmp(name, "max") == 0 || aggregate->aggtype == BOOLOID;
    return !is_safe || holo_may_fail(argument) || holo_may_fail(aggregate->aggfilter);
}

bool holo_may_fail(void *expr)
{
    ListCell *cell;
    if (expr == NULL || IsA(expr, Var) || IsA(expr, Const))
        return false;
    if (IsA(expr, Aggref))
        return aggregate_may_fail(expr);
    if (!IsA(expr, List))
        return translation_may_fail((Expr *)with_unknowns(expr, NULL));
    foreach (cell, (List *)expr)
        if (holo_may_fail(lfirst(cell)))
            return true;
    return false;
}

static const RangeTblEntry *entry_of(const HoloBinder *binder, int input)
{
    const Query *query = list_nth(binder->queries, input);
    return query->rtable != NIL ? linitial(query->rtable) : NULL;
}

bool holo_is_one_row(const HoloBinder *binder, const HoloStep *step)
{
    return step->kind == HOLO_STEP_INPUT && entry_of(binder, step->number) == NULL;
}

bool holo_is_read_whole(const HoloBinder *binder, const HoloStep *step)
{
    const RangeTblEntry *entry =
        step->kind == HOLO_STEP_INPUT ? entry_of(binder, step->number) : NULL;
    return entry != NULL && entry->rtekind != RTE_SUBQUERY;
}

/* A WITH query adds no error if an earlier input reads it anyway. */
static bool input_may_fail(const HoloBinder *binder, int input)
{
    const RangeTblEntry *entry = entry_of(binder, input);
    if (entry == NULL || entry->rtekind != RTE_CTE)
        return entry != NULL && entry->rtekind != RTE_RELATION;
    for (int i = 0; i < input; i++) {
        const RangeTblEntry *earlier = entry_of(binder, i);
        if (earlier != NULL && earlier->rtekind == RTE_CTE &&
            earlier->ctelevelsup == entry->ctelevelsup &&
            strcmp(earlier->ctename, entry->ctename) == 0)
            return false;
    }
    return true;
}

bool holo_step_may_fail(const HoloBinder *binder, HoloStep *step)
{
    ListCell *cell;
    foreach (cell, holo_steps_of_kind(step, HOLO_STEP_INPUT))
        if (input_may_fail(binder, ((HoloStep *)lfirst(cell))->number))
            return true;
    return holo_may_fail(holo_step_exprs(step));
}
