/* FROM and WHERE, as one join. */
#include "pg/region/clauses.h"

#include "catalog/pg_class_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "pg/compat/region.h"
#include "pg/region/equality.h"
#include "pg/region/with.h"

static Query *query_over(RangeTblEntry *entry)
{
    Query *query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->rtable = entry != NULL ? list_make1(entry) : NIL;
    RangeTblRef *reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    query->jointree = makeFromExpr(entry != NULL ? list_make1(reference) : NIL, NULL);
    return query;
}

static HoloStep *add_input(HoloBinder *binder, Query *query)
{
    HoloStep *input = holo_step(HOLO_STEP_INPUT, NIL);
    input->number = list_length(binder->queries);
    binder->queries = lappend(binder->queries, query);
    return input;
}

static HoloStep *bind_input(HoloScope *scope, Index index)
{
    RangeTblEntry *entry = copyObject(rt_fetch(index, scope->query->rtable));
    if (holo_is_lateral(entry))
        holo_refuse(scope->binder, "a lateral or correlated item of FROM");
    if (entry->rtekind == RTE_CTE && entry->self_reference)
        holo_refuse(scope->binder, "the recursive part of a recursive query");
    if (entry->rtekind == RTE_SUBQUERY && holo_must_be_lazy(entry->subquery))
        holo_refuse(scope->binder, "a subquery that is volatile or recursive, or locks rows");
    entry->lateral = false;
    ChangeVarNodes((Node *)entry->securityQuals, (int)index, 1, 0);

    /* Only references to WITH queries lead out of it. */
    List *policies = entry->securityQuals;
    entry->securityQuals = NIL;
    IncrementVarSublevelsUp_rtable(list_make1(entry), 1 - scope->depth, 0);
    entry->securityQuals = policies;
    Query *query = query_over(entry);
    holo_move_permissions(scope->query, entry, query);
    return scope->inputs[index] = add_input(scope->binder, query);
}

/* Views are among them: no input reads one, but it must be locked and its privileges checked. */
static void note_unread_relations(const HoloScope *scope)
{
    Query *holder = scope->binder->unread;
    ListCell *cell;
    foreach (cell, scope->query->rtable) {
        const RangeTblEntry *entry = lfirst(cell);
        if (scope->inputs[foreach_current_index(cell) + 1] != NULL ||
            (entry->rtekind != RTE_RELATION && entry->relkind != RELKIND_VIEW))
            continue;
        RangeTblEntry *bare = palloc(sizeof *bare);
        *bare = *entry;
        bare->rtekind = RTE_RELATION;
        bare->subquery = NULL;
        bare->securityQuals = NIL;
        bare->inh = bare->lateral = false;
        holo_move_permissions(scope->query, bare, holder);
        holder->rtable = lappend(holder->rtable, bare);
    }
}

static bool becomes_steps(const RangeTblEntry *entry)
{
    return entry->rtekind == RTE_SUBQUERY && !entry->security_barrier &&
           entry->securityQuals == NIL && entry->subquery->cteList == NIL &&
           holo_has_known_clauses(entry->subquery) &&
           !contain_volatile_functions((Node *)entry->subquery);
}

static bool is_first_branch(const Query *query, Index index)
{
    const Node *node = query->setOperations;
    while (node != NULL && IsA(node, SetOperationStmt))
        node = ((const SetOperationStmt *)node)->larg;
    return node != NULL && ((const RangeTblRef *)node)->rtindex == (int)index;
}

HoloBound holo_bind_subquery(HoloScope *scope, Index index)
{
    if (is_first_branch(scope->query, index))
        note_unread_relations(scope);
    const RangeTblEntry *entry = rt_fetch(index, scope->query->rtable);
    if (becomes_steps(entry))
        return holo_bind_query(scope->binder, entry->subquery, scope);

    HoloBound bound = {.join = holo_join_of(bind_input(scope, index))};
    ListCell *cell;
    foreach (cell, entry->subquery->targetList)
        if (!lfirst_node(TargetEntry, cell)->resjunk)
            bound.outputs =
                lappend(bound.outputs,
                        holo_resolve(scope, makeVarFromTargetEntry((int)index, lfirst(cell))));
    return bound;
}

static HoloStep *merged(HoloStep *join, const HoloStep *other)
{
    join->inputs = list_concat(join->inputs, other->inputs);
    join->conditions = list_concat(join->conditions, other->conditions);
    return join;
}

/*
 * An expression that might not be NULL where an outer join puts NULLs must be computed before it
 * does. The others wait, as in PostgreSQL, so that they fail only for rows that are joined.
 */
static void prepare_for_nulls(HoloBinder *binder, HoloBound *bound)
{
    Bitmapset *given = holo_columns_given(bound->join);
    HoloBound early = {.join = bound->join};
    List *cells = NIL;
    ListCell *cell;
    foreach (cell, bound->outputs) {
        if (holo_columns_used(lfirst(cell)) != NULL && holo_reads_only(lfirst(cell), given) &&
            !contain_nonstrict_functions(lfirst(cell)))
            continue;
        early.outputs = lappend(early.outputs, lfirst(cell));
        cells = lappend(cells, cell);
    }
    holo_materialize(binder, &early);
    bound->join = early.join;
    foreach (cell, cells)
        lfirst((ListCell *)lfirst(cell)) = list_nth(early.outputs, foreach_current_index(cell));
}

static HoloStep *bind_reference(HoloScope *scope, Index index, bool is_nullable)
{
    const RangeTblEntry *entry = rt_fetch(index, scope->query->rtable);
    scope->binder->has_laterals |= entry->lateral;
    if (holo_is_lateral_unnest(entry)) {
        HoloStep *unnest =
            holo_bind_unnest(scope, entry, add_input(scope->binder, query_over(NULL)));
        scope->outputs[index] = unnest->columns;
        return holo_join_of(unnest);
    }
    if (!becomes_steps(entry))
        return holo_join_of(bind_input(scope, index));
    HoloBound bound = holo_bind_subquery(scope, index);
    if (is_nullable)
        prepare_for_nulls(scope->binder, &bound);
    scope->outputs[index] = bound.outputs;
    return bound.join;
}

static Node *resolve_condition(const HoloScope *scope, Node *condition)
{
    if (contain_volatile_functions(condition))
        holo_refuse(scope->binder, "a volatile condition");
    return holo_resolve(scope, condition);
}

static List *conditions_of(Node *resolved)
{
    return make_ands_implicit(canonicalize_qual((Expr *)resolved, false));
}

void holo_add_condition(HoloStep *join, Node *resolved)
{
    join->conditions = list_concat(join->conditions, conditions_of(resolved));
}

static bool has_key(List *conditions, const HoloStep *left, const HoloStep *right)
{
    HoloEquality equality;
    ListCell *cell;
    foreach (cell, conditions)
        if (holo_is_equality_of(lfirst(cell), holo_columns_given(left), holo_columns_given(right),
                                &equality))
            return true;
    return false;
}

static HoloStep *bind_item(HoloScope *scope, Node *item, bool is_nullable);

static HoloStep *bind_join(HoloScope *scope, const JoinExpr *expr, bool is_nullable)
{
    JoinType type = expr->jointype;
    HoloStep *left =
        bind_item(scope, expr->larg, is_nullable || type == JOIN_RIGHT || type == JOIN_FULL);
    HoloStep *right =
        bind_item(scope, expr->rarg, is_nullable || type == JOIN_LEFT || type == JOIN_FULL);
    if (type == JOIN_INNER) {
        holo_add_condition(merged(left, right), resolve_condition(scope, expr->quals));
        return left;
    }

    HoloStep *kept = type == JOIN_RIGHT ? right : left;
    HoloStep *attached = type == JOIN_RIGHT ? left : right;
    attached->on = conditions_of(resolve_condition(scope, expr->quals));
    if (type == JOIN_FULL) {
        /* PostgreSQL has an error for most of these. */
        if (!has_key(attached->on, kept, attached))
            holo_refuse(scope->binder, "a full join without an equality");
        kept->role = attached->role = HOLO_FULL;
        return holo_join_of(holo_step(HOLO_STEP_JOIN, list_make2(kept, attached)));
    }
    attached->role = HOLO_LEFT;
    kept->inputs = lappend(kept->inputs, attached);
    return kept;
}

static HoloStep *bind_item(HoloScope *scope, Node *item, bool is_nullable)
{
    check_stack_depth();
    return IsA(item, JoinExpr)
               ? bind_join(scope, (JoinExpr *)item, is_nullable)
               : bind_reference(scope, castNode(RangeTblRef, item)->rtindex, is_nullable);
}

HoloStep *holo_bind_from(HoloScope *scope)
{
    const FromExpr *from = scope->query->jointree;
    HoloStep *join = holo_step(HOLO_STEP_JOIN, NIL);
    ListCell *cell;
    foreach (cell, from->fromlist)
        merged(join, bind_item(scope, lfirst(cell), false));
    if (from->fromlist == NIL)
        join->inputs = list_make1(add_input(scope->binder, query_over(NULL)));
    note_unread_relations(scope);
    holo_add_condition(join, resolve_condition(scope, from->quals));
    return join;
}
