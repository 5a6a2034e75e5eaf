/* unnest, in FROM and among the targets. */
#include "pg/region/clauses.h"

#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/translate/elements.h"

bool holo_is_unnest(const Node *node)
{
    const FuncExpr *call = (const FuncExpr *)node;
    return IsA(node, FuncExpr) && call->funcid == F_UNNEST_ANYARRAY &&
           holo_element_type_of(exprType(linitial(call->args)), &(HoloElementType){0}) &&
           !expression_returns_set(linitial(call->args));
}

bool holo_has_unknown_sets(Node *node, void *context)
{
    if (node == NULL || holo_is_unnest(node))
        return false;
    return (IsA(node, FuncExpr) && ((FuncExpr *)node)->funcretset) ||
           (IsA(node, OpExpr) && ((OpExpr *)node)->opretset) ||
           expression_tree_walker(node, holo_has_unknown_sets, context);
}

/* Returns the column of the call's elements. */
static Var *add_call(HoloBinder *binder, HoloStep *step, const FuncExpr *call)
{
    step->keys = lappend(step->keys, linitial(call->args));
    step->columns =
        lappend(step->columns, holo_new_column(binder, call->funcresulttype, -1, call->funccollid));
    return llast(step->columns);
}

static void add_ordinality(HoloBinder *binder, HoloStep *step)
{
    step->columns = lappend(step->columns, holo_new_column(binder, INT8OID, -1, InvalidOid));
}

bool holo_is_lateral_unnest(const RangeTblEntry *entry)
{
    if (entry->rtekind != RTE_FUNCTION || !holo_is_lateral(entry))
        return false;
    ListCell *cell;
    foreach (cell, entry->functions) {
        Node *call = lfirst_node(RangeTblFunction, cell)->funcexpr;
        if (!holo_is_unnest(call) || type_is_rowtype(exprType(call)) ||
            contain_volatile_functions(call))
            return false;
    }
    return true;
}

HoloStep *holo_bind_unnest(const HoloScope *scope, const RangeTblEntry *entry, HoloStep *input)
{
    HoloStep *step = holo_step(HOLO_STEP_UNNEST, list_make1(input));
    ListCell *cell;
    foreach (cell, entry->functions)
        add_call(scope->binder, step,
                 holo_resolve(scope, lfirst_node(RangeTblFunction, cell)->funcexpr));
    add_ordinality(scope->binder, step);
    return step;
}

typedef struct Unnesting {
    HoloBinder *binder;
    HoloStep *step;
} Unnesting;

static Node *over_elements(Node *node, void *argument)
{
    const Unnesting *unnesting = argument;
    if (node == NULL || IsA(node, Query))
        return node;
    if (!holo_is_unnest(node))
        return expression_tree_mutator(node, over_elements, argument);
    const FuncExpr *call = (FuncExpr *)node;
    ListCell *array;
    ListCell *column;
    forboth (array, unnesting->step->keys, column, unnesting->step->columns)
        if (equal(lfirst(array), linitial(call->args)))
            return lfirst(column);
    return (Node *)add_call(unnesting->binder, unnesting->step, call);
}

static bool has_sets_among(const HoloScope *scope, const HoloBound *bound, List *clauses)
{
    ListCell *cell;
    foreach (cell, clauses)
        if (expression_returns_set((Node *)holo_output_for(scope, bound->outputs, lfirst(cell))))
            return true;
    return false;
}

static bool has_key(const HoloScope *scope, List *clauses, int output)
{
    const TargetEntry *target = list_nth(scope->query->targetList, output);
    return target->ressortgroupref != 0 &&
           get_sortgroupref_clause_noerr(target->ressortgroupref, clauses) != NULL;
}

/* Those of the outputs that are keys by some clauses, or all for NIL. */
static void unnest_outputs(const HoloScope *scope, HoloBound *bound, List *clauses)
{
    Unnesting unnesting = {scope->binder, holo_step(HOLO_STEP_UNNEST, list_make1(bound->join))};
    ListCell *cell;
    foreach (cell, bound->outputs)
        if (clauses == NIL || has_key(scope, clauses, foreach_current_index(cell)))
            lfirst(cell) = over_elements(lfirst(cell), &unnesting);
    if (unnesting.step->keys == NIL)
        return;
    add_ordinality(scope->binder, unnesting.step);
    bound->join = holo_join_of(unnesting.step);
}

void holo_unnest_keys(const HoloScope *scope, HoloBound *bound)
{
    const Query *query = scope->query;
    List *clauses = query->groupClause;
    ListCell *cell;
    foreach (cell, query->windowClause) {
        const WindowClause *window = lfirst(cell);
        if (has_sets_among(scope, bound,
                           list_concat_copy(window->partitionClause, window->orderClause)))
            holo_refuse(scope->binder, "a set-returning function among a window's keys");
    }
    if (!has_sets_among(scope, bound, clauses))
        return;
    unnest_outputs(scope, bound, clauses);
    if (expression_returns_set((Node *)bound->outputs))
        holo_refuse(scope->binder, "set-returning functions both among group keys and beside them");
}

/* PostgreSQL puts them off until after a sort that does not need them. */
bool holo_unnests_late(const HoloScope *scope, const HoloBound *bound)
{
    const Query *query = scope->query;
    return query->distinctClause == NIL && !has_sets_among(scope, bound, query->sortClause);
}

void holo_unnest_targets(const HoloScope *scope, HoloBound *bound)
{
    unnest_outputs(scope, bound, NIL);
}
