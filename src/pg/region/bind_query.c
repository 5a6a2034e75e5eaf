/* The clauses after WHERE, and set operations. */
#include "pg/region/clauses.h"

#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "catalog/pg_aggregate_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/groups.h"
#include "pg/plan/require.h"
#include "pg/plan/sorting.h"

static bool has_unknown_aggregate(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, Aggref) && !holo_can_aggregate((Aggref *)node) &&
        !holo_is_sorted_aggregate((Aggref *)node))
        return !holo_decline_expr("", (Expr *)node);
    return expression_tree_walker(node, has_unknown_aggregate, context);
}

static bool has_unknown_sets(const Query *query)
{
    return query->hasTargetSRFs && (query->groupingSets != NIL || query->hasDistinctOn ||
                                    holo_has_unknown_sets((Node *)query->targetList, NULL));
}

static const char *unknown_clause(const Query *query)
{
    return query->commandType != CMD_SELECT               ? "a change of rows"
           : query->rowMarks != NIL                       ? "row locks"
           : query->hasModifyingCTE                       ? "a change of rows in WITH"
           : has_unknown_sets(query)                      ? "a set-returning function"
           : query->limitOption == LIMIT_OPTION_WITH_TIES ? "WITH TIES"
                                                          : NULL;
}

bool holo_has_known_clauses(const Query *query)
{
    const char *clause = unknown_clause(query);
    return clause != NULL ? holo_decline(clause)
                          : !has_unknown_aggregate(
                                (Node *)list_make2(query->targetList, query->havingQual), NULL);
}

Expr *holo_make_aggregate(Oid function, Oid type, Expr *argument)
{
    Aggref *aggregate = makeNode(Aggref);
    aggregate->aggfnoid = function;
    aggregate->aggtype = type;
    aggregate->aggkind = AGGKIND_NORMAL;
    aggregate->aggstar = argument == NULL;
    if (argument != NULL) {
        aggregate->args = list_make1(makeTargetEntry(argument, 1, NULL, false));
        aggregate->aggargtypes = list_make1_oid(exprType((Node *)argument));
    }
    aggregate->aggno = aggregate->aggtransno = aggregate->location = -1;
    return (Expr *)aggregate;
}

bool holo_is_count(const Aggref *call)
{
    return IsA(call, Aggref) && (call->aggfnoid == F_COUNT_ || call->aggfnoid == F_COUNT_ANY ||
                                 call->aggfnoid == F_REGR_COUNT);
}

Expr *holo_output_for(const HoloScope *scope, List *outputs, SortGroupClause *clause)
{
    return list_nth(outputs, get_sortgroupclause_tle(clause, scope->query->targetList)->resno - 1);
}

Expr *holo_group_key(HoloBinder *binder, Expr *expr, const SortGroupClause *clause)
{
    if (!holo_can_group_by(expr, clause)) {
        holo_decline_expr("grouping by ", expr);
        holo_refuse(binder, "a key");
    }
    return expr;
}

typedef struct Grouping {
    const HoloScope *scope;
    HoloStep *step;
} Grouping;

/* Rewrites an expression over the input as one over the groups. */
static Node *over_groups(Node *node, void *argument)
{
    const Grouping *grouping = argument;
    HoloStep *step = grouping->step;
    if (node == NULL || IsA(node, Const) || IsA(node, Query))
        return node;
    if (list_member(step->keys, node))
        return (Node *)holo_define(grouping->scope->binder, step, (Expr *)node);
    if (IsA(node, GroupingFunc) && ((GroupingFunc *)node)->agglevelsup > 0)
        holo_refuse(grouping->scope->binder, "GROUPING of an outer query");
    if (IsA(node, GroupingFunc))
        return (Node *)holo_integer(0);
    if (!IsA(node, Var) && !IsA(node, Aggref))
        return expression_tree_mutator(node, over_groups, argument);
    if (IsA(node, Var) && !holo_reads_only(node, holo_columns_given(holo_first_input(step))))
        return node;
    Expr *expr = (Expr *)node;
    if (IsA(expr, Aggref) && holo_is_sorted_aggregate((Aggref *)expr))
        expr = holo_bind_sorted_aggregate(grouping->scope, step, (Aggref *)expr);
    return (Node *)holo_define(grouping->scope->binder, step, expr);
}

static void bind_grouping(const HoloScope *scope, HoloBound *bound)
{
    Grouping grouping = {.scope = scope,
                         .step = holo_step(HOLO_STEP_AGGREGATE, list_make1(bound->join))};
    ListCell *cell;
    foreach (cell, scope->query->groupClause) {
        Expr *key = holo_output_for(scope, bound->outputs, lfirst(cell));
        grouping.step->keys =
            lappend(grouping.step->keys, holo_group_key(scope->binder, key, lfirst(cell)));
    }
    if (contain_volatile_functions(scope->query->havingQual))
        holo_refuse(scope->binder, "a volatile condition");
    bound->join = holo_join_of(grouping.step);
    bound->outputs = (List *)over_groups((Node *)bound->outputs, &grouping);
    holo_add_condition(bound->join,
                       over_groups(holo_resolve(scope, scope->query->havingQual), &grouping));
}

/* Every output is a key. `clauses` say how each compares. */
static HoloStep *group_outputs(HoloBinder *binder, HoloBound *bound, List *keys, List *clauses)
{
    HoloStep *step = holo_step(HOLO_STEP_AGGREGATE, list_make1(bound->join));
    ListCell *key;
    ListCell *clause;
    forboth (key, keys, clause, clauses)
        step->keys =
            list_append_unique(step->keys, holo_group_key(binder, lfirst(key), lfirst(clause)));
    if (step->keys == NIL)
        holo_refuse(binder, "a set operation with no columns");
    foreach (key, bound->outputs)
        lfirst(key) = holo_define(binder, step, lfirst(key));
    bound->join = holo_join_of(step);
    return step;
}

static void bind_distinct(const HoloScope *scope, HoloBound *bound)
{
    List *keys = NIL;
    ListCell *cell;
    foreach (cell, scope->query->distinctClause)
        keys = lappend(keys, holo_output_for(scope, bound->outputs, lfirst(cell)));
    group_outputs(scope->binder, bound, keys, scope->query->distinctClause);
}

void holo_add_sort_key(HoloBinder *binder, HoloStep *sort, Expr *key, const SortGroupClause *clause)
{
    List *direction = holo_sort_direction(key, clause);
    if (direction == NIL)
        holo_refuse(binder, "a key");
    sort->keys = lappend(sort->keys, key);
    sort->details = lappend(sort->details, direction);
}

static Expr *bind_bound(const HoloScope *scope, Node *expr)
{
    Expr *bound = holo_resolve(scope, expr);
    if (holo_columns_used(bound) != NULL)
        holo_refuse(scope->binder, "a LIMIT that depends on a row");
    return bound;
}

/* It puts off only those that it takes to be costly. */
void holo_compute_fallible(HoloBinder *binder, HoloStep *step, List *outputs)
{
    ListCell *cell;
    foreach (cell, outputs) {
        Expr *output = lfirst(cell);
        if (holo_columns_used(output) == NULL || holo_expr_support(output, NULL) != HOLO_NATIVE ||
            !holo_may_fail(output))
            continue;
        if (!holo_is_put_off(output, NULL))
            lfirst(cell) = holo_define(binder, step, output);
    }
}

static void bind_order(const HoloScope *scope, HoloBound *bound)
{
    HoloStep *sort = holo_step(HOLO_STEP_SORT, list_make1(bound->join));
    ListCell *cell;
    foreach (cell, scope->query->sortClause)
        holo_add_sort_key(scope->binder, sort, holo_output_for(scope, bound->outputs, lfirst(cell)),
                          lfirst(cell));
    if (expression_returns_set((Node *)bound->outputs)) {
        bound->join = sort->keys != NIL ? holo_join_of(sort) : bound->join;
        holo_unnest_targets(scope, bound);
        sort = holo_step(HOLO_STEP_SORT, list_make1(bound->join));
    }
    sort->limit = bind_bound(scope, scope->query->limitCount);
    sort->offset = bind_bound(scope, scope->query->limitOffset);
    if (sort->keys != NIL && (sort->limit != NULL || sort->offset != NULL))
        holo_compute_fallible(scope->binder, sort, bound->outputs);
    if (sort->keys != NIL || sort->limit != NULL || sort->offset != NULL)
        bound->join = holo_join_of(sort);
}

static HoloBound bind_set_operation(HoloScope *scope, Node *node);

/* A union need not drop the repeats that an operation above it will. */
static Node *with_repeats(Node *node, const SetOperationStmt *above)
{
    check_stack_depth();
    const SetOperationStmt *own = (SetOperationStmt *)node;
    if (!IsA(node, SetOperationStmt) || own->op != SETOP_UNION ||
        !equal(own->colTypes, above->colTypes) || !equal(own->colCollations, above->colCollations))
        return node;
    SetOperationStmt *copy = makeNode(SetOperationStmt);
    *copy = *own;
    copy->all = true;
    copy->larg = with_repeats(own->larg, above);
    copy->rarg = with_repeats(own->rarg, above);
    return (Node *)copy;
}

static void add_branch(HoloScope *scope, const SetOperationStmt *operation, Node *node,
                       HoloStep *all)
{
    if (!operation->all)
        node = with_repeats(node, operation);
    HoloBound branch = bind_set_operation(scope, node);
    List *exprs = NIL;
    ListCell *cell;
    foreach (cell, operation->colTypes) {
        Node *expr = list_nth(branch.outputs, foreach_current_index(cell));
        expr = coerce_to_common_type(NULL, expr, lfirst_oid(cell), "UNION/INTERSECT/EXCEPT");
        exprs = lappend(exprs, eval_const_expressions(&scope->binder->root, expr));
    }
    if (operation->op != SETOP_UNION)
        exprs = lappend(exprs, holo_integer(list_length(all->inputs)));
    all->inputs = lappend(all->inputs, branch.join);
    all->exprs = lappend(all->exprs, exprs);
}

/* A modifier holds only if every branch's column enforces it. */
static int32 common_modifier(const HoloStep *all, int index)
{
    const Var *left = list_nth(linitial(all->exprs), index);
    const Var *right = list_nth(lsecond(all->exprs), index);
    return IsA(left, Var) && IsA(right, Var) && left->vartypmod == right->vartypmod
               ? left->vartypmod
               : -1;
}

/* Each row is tagged with its side, 0 or 1, and a group's extreme tags say where it occurs. */
static void keep_groups(HoloBinder *binder, HoloBound *bound, HoloStep *groups, Var *side,
                        SetOperation operation)
{
    Var *last = holo_define(binder, groups, holo_make_aggregate(F_MAX_INT4, INT4OID, (Expr *)side));
    Var *first =
        holo_define(binder, groups, holo_make_aggregate(F_MIN_INT4, INT4OID, (Expr *)side));
    bool is_intersection = operation == SETOP_INTERSECT;
    OpExpr *test = (OpExpr *)make_opclause(Int4LessOperator, BOOLOID, false,
                                           (Expr *)(is_intersection ? first : last),
                                           is_intersection ? (Expr *)last : holo_integer(1), 0, 0);
    set_opfuncid(test);
    bound->join->conditions = list_make1(test);
}

static HoloBound bind_set_operation(HoloScope *scope, Node *node)
{
    check_stack_depth();
    if (IsA(node, RangeTblRef))
        return holo_bind_subquery(scope, ((RangeTblRef *)node)->rtindex);

    HoloBinder *binder = scope->binder;
    const SetOperationStmt *operation = castNode(SetOperationStmt, node);
    HoloStep *all = holo_step(HOLO_STEP_UNION, NIL);
    add_branch(scope, operation, operation->larg, all);
    add_branch(scope, operation, operation->rarg, all);
    ListCell *type;
    ListCell *collation;
    forboth (type, operation->colTypes, collation, operation->colCollations)
        all->columns =
            lappend(all->columns, holo_new_column(binder, lfirst_oid(type),
                                                  common_modifier(all, foreach_current_index(type)),
                                                  lfirst_oid(collation)));
    HoloBound bound = {holo_join_of(all), list_copy(all->columns)};
    all->tags_sides = operation->op != SETOP_UNION;
    if (all->tags_sides)
        all->columns = lappend(all->columns, holo_new_column(binder, INT4OID, -1, InvalidOid));
    if (operation->all) {
        if (operation->op != SETOP_UNION)
            holo_bind_counted_rows(binder, &bound, operation, llast(all->columns));
        return bound;
    }
    HoloStep *groups = group_outputs(binder, &bound, bound.outputs, operation->groupClauses);
    if (operation->op != SETOP_UNION)
        keep_groups(binder, &bound, groups, llast(all->columns), operation->op);
    return bound;
}

static Node *join_window_arguments(Node *node, void *argument)
{
    const Grouping *rows = argument;
    if (node == NULL || IsA(node, Query))
        return node;
    return IsA(node, WindowFunc) ? holo_join_subqueries(rows->scope, rows->step, node, false)
                                 : expression_tree_mutator(node, join_window_arguments, argument);
}

static HoloBound bind_select(HoloScope *scope)
{
    const Query *query = scope->query;
    HoloBound bound = {.join = holo_bind_from(scope)};
    bool is_grouped = query->hasAggs || query->groupClause != NIL || query->havingQual != NULL ||
                      query->groupingSets != NIL;
    if (query->groupingSets != NIL) {
        holo_bind_grouping_sets(scope, &bound);
    } else {
        ListCell *cell;
        foreach (cell, query->targetList)
            bound.outputs =
                lappend(bound.outputs, holo_resolve(scope, lfirst_node(TargetEntry, cell)->expr));
        if (query->hasTargetSRFs)
            holo_unnest_keys(scope, &bound);
        if (is_grouped)
            bind_grouping(scope, &bound);
    }
    if (query->hasTargetSRFs)
        bound.outputs = holo_join_subqueries(scope, bound.join, bound.outputs, false);
    if (query->hasWindowFuncs) {
        bound.outputs =
            (List *)join_window_arguments((Node *)bound.outputs, &(Grouping){scope, bound.join});
        holo_bind_windows(scope, &bound);
    }
    if (query->hasTargetSRFs && !holo_unnests_late(scope, &bound))
        holo_unnest_targets(scope, &bound);
    if (query->distinctClause != NIL)
        (query->hasDistinctOn ? holo_bind_distinct_on : bind_distinct)(scope, &bound);
    return bound;
}

HoloBound holo_bind_query(HoloBinder *binder, const Query *query, const HoloScope *parent)
{
    check_stack_depth();
    size_t size = (list_length(query->rtable) + 1) * sizeof(void *);
    HoloScope scope = {binder,
                       query,
                       parent,
                       parent != NULL ? parent->depth + 1 : 0,
                       .inputs = palloc0(size),
                       .outputs = palloc0(size)};
    HoloBound bound = query->setOperations != NULL
                          ? bind_set_operation(&scope, query->setOperations)
                          : bind_select(&scope);
    if (query->sortClause != NIL || query->limitCount != NULL || query->limitOffset != NULL ||
        query->hasTargetSRFs)
        bind_order(&scope, &bound);
    return bound;
}
