/*
 * Subqueries in expressions. One that is joined is computed for rows that PostgreSQL might never
 * have tried it on, so it must be unable to fail, unless PostgreSQL would join it too.
 */
#include "pg/region/binder.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_func.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"

#include "pg/region/equality.h"

/* As its `location`, marks a subquery that is left as it is, wherever its expression goes next. */
#define SETTLED (-2)

typedef struct Site {
    const HoloScope *scope;
    HoloStep *join;
    bool sees_row;
} Site;

static Node *join_subqueries(Node *node, void *argument);

static HoloBinder *binder_of(const Site *site)
{
    return site->scope->binder;
}

/* Whether there are rows does not depend on their order, their values or a positive limit. */
static Query *simplified_for_exists(const Query *original)
{
    Query *query = copyObjectImpl(original);
    const Const *limit = (Const *)query->limitCount;
    const FuncExpr *cast = (FuncExpr *)limit;
    if (limit != NULL && IsA(cast, FuncExpr) && cast->funcid == F_INT8_INT4)
        limit = linitial(cast->args);
    bool is_harmless =
        limit == NULL || (IsA(limit, Const) && limit->consttype == INT4OID && !limit->constisnull &&
                          DatumGetInt32(limit->constvalue) > 0);
    if (is_harmless && query->limitOffset == NULL && query->setOperations == NULL &&
        !query->hasAggs && query->groupingSets == NIL && query->havingQual == NULL) {
        query->limitCount = NULL;
        query->hasDistinctOn = query->hasWindowFuncs = false;
        query->targetList = query->groupClause = query->windowClause = NIL;
        query->sortClause = query->distinctClause = NIL;
    }
    return query;
}

static HoloBound bind_subquery(const Site *site, const SubLink *link)
{
    const Query *query = castNode(Query, link->subselect);
    if (!site->sees_row && holo_is_correlated(query))
        holo_refuse(binder_of(site), "a correlated subquery over groups or in an outer join");
    if (query->cteList != NIL || !holo_has_known_clauses(query) ||
        contain_volatile_functions((Node *)query))
        holo_refuse(binder_of(site), "this subquery");
    return holo_bind_query(
        binder_of(site), link->subLinkType == EXISTS_SUBLINK ? simplified_for_exists(query) : query,
        site->scope);
}

/* Takes out the conditions that read an outer row. */
static List *take_correlation(HoloStep *join)
{
    Bitmapset *own = holo_columns_given(join);
    List *taken = NIL;
    ListCell *cell;
    foreach (cell, join->conditions)
        if (!holo_reads_only(lfirst(cell), own)) {
            taken = lappend(taken, lfirst(cell));
            join->conditions = foreach_delete_current(join->conditions, cell);
        }
    return taken;
}

static void attach(const Site *site, HoloStep *step, HoloRole role, List *on, bool is_eager)
{
    step->role = role;
    step->on = on;
    if (!is_eager && holo_step_may_fail(binder_of(site), step))
        holo_refuse(binder_of(site), "a subquery that might fail for rows that do not reach it");
    if (role == HOLO_EXISTS || role == HOLO_IN)
        step->mark = holo_new_column(binder_of(site), BOOLOID, -1, InvalidOid);
    site->join->inputs = lappend(site->join->inputs, step);
}

static Node *fill_in_outputs(Node *node, void *outputs)
{
    if (node == NULL || IsA(node, Query))
        return node;
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_SUBLINK)
        return copyObject(list_nth(outputs, ((Param *)node)->paramid - 1));
    return expression_tree_mutator(node, fill_in_outputs, outputs);
}

/* The comparison of ANY or ALL. */
static Expr *test_of(const Site *site, const SubLink *link, HoloBound *bound)
{
    Node *test = join_subqueries(link->testexpr, (void *)site);
    ListCell *cell;
    foreach (cell, bound->outputs)
        if (holo_columns_used(lfirst(cell)) == NULL) {
            holo_materialize(binder_of(site), bound);
            break;
        }
    return (Expr *)eval_const_expressions(&binder_of(site)->root,
                                          fill_in_outputs(test, bound->outputs));
}

static Expr *boolean_test(Expr *expr, BoolTestType type)
{
    BooleanTest *test = makeNode(BooleanTest);
    test->arg = expr;
    test->booltesttype = type;
    test->location = -1;
    return (Expr *)test;
}

static bool is_plain_in(const Site *site, const HoloStep *subquery, Expr *test, List *correlation)
{
    HoloEquality equality;
    return correlation == NIL && holo_is_equality_of(test, holo_columns_given(site->join),
                                                     holo_columns_given(subquery), &equality);
}

/* PostgreSQL would then hash the subquery, where the engine would try every pair of rows. */
static bool is_hashable(Expr *test)
{
    List *parts = make_ands_implicit(test);
    return parts != NIL && holo_is_key_of_postgres(linitial(parts));
}

/* A condition of WHERE that is nothing but a subquery, or its negation. */
static bool join_as_condition(const Site *site, Node *condition)
{
    bool is_negated = is_notclause(condition);
    const SubLink *link = (SubLink *)(is_negated ? (Node *)get_notclausearg(condition) : condition);
    if (!IsA(link, SubLink))
        return false;
    SubLinkType type = link->subLinkType;
    if (type != ANY_SUBLINK && type != ALL_SUBLINK &&
        (type != EXISTS_SUBLINK || !holo_is_correlated((Query *)link->subselect)))
        return false;

    HoloBound bound = bind_subquery(site, link);
    Expr *test = type != EXISTS_SUBLINK ? test_of(site, link, &bound) : NULL;
    List *on = take_correlation(bound.join);
    if (type == EXISTS_SUBLINK) {
        attach(site, bound.join, is_negated ? HOLO_ANTI : HOLO_SEMI, on, true);
    } else if (type == ALL_SUBLINK) {
        on = lappend(on, boolean_test(test, is_negated ? IS_FALSE : IS_NOT_TRUE));
        attach(site, bound.join, is_negated ? HOLO_SEMI : HOLO_ANTI, on, false);
    } else if (!is_negated) {
        attach(site, bound.join, HOLO_SEMI, list_concat(make_ands_implicit(test), on), on == NIL);
    } else if (is_plain_in(site, bound.join, test, on)) {
        attach(site, bound.join, HOLO_IN, list_make1(test), false);
        site->join->conditions =
            lappend(site->join->conditions, make_notclause((Expr *)bound.join->mark));
    } else if (on == NIL && is_hashable(test)) {
        holo_refuse(binder_of(site), "NOT IN on several columns, or on these types");
    } else {
        attach(site, bound.join, HOLO_ANTI, lappend(on, boolean_test(test, IS_NOT_FALSE)), false);
    }
    return true;
}

static Expr *join_as_mark(const Site *site, const SubLink *link)
{
    HoloBound bound = bind_subquery(site, link);
    Expr *test = link->subLinkType == ANY_SUBLINK ? test_of(site, link, &bound) : NULL;
    List *on = take_correlation(bound.join);
    if (test != NULL && !is_plain_in(site, bound.join, test, on))
        holo_refuse(binder_of(site), "this IN or ANY within an expression");
    attach(site, bound.join, test != NULL ? HOLO_IN : HOLO_EXISTS,
           test != NULL ? list_make1(test) : on, false);
    return (Expr *)bound.join->mark;
}

static Expr *bigint(int64 value)
{
    return (Expr *)makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false,
                             FLOAT8PASSBYVAL);
}

/* The aggregate of a subquery that is nothing more, and so gives one row; otherwise NULL. */
static HoloStep *sole_aggregate(const HoloStep *join)
{
    HoloStep *step = holo_first_input(join);
    return list_length(join->inputs) == 1 && join->conditions == NIL &&
                   step->kind == HOLO_STEP_AGGREGATE && step->keys == NIL
               ? step
               : NULL;
}

/* A row with no group has NULL for every aggregate, where a count should be 0. */
static Expr *with_zero_counts(Expr *value, const HoloStep *groups)
{
    ListCell *column;
    ListCell *cell;
    forboth (column, groups->columns, cell, groups->exprs) {
        const Aggref *aggregate = lfirst(cell);
        if (!IsA(aggregate, Aggref) ||
            (aggregate->aggfnoid != F_COUNT_ && aggregate->aggfnoid != F_COUNT_ANY))
            continue;
        CoalesceExpr *count = makeNode(CoalesceExpr);
        count->coalescetype = INT8OID;
        count->args = list_make2(lfirst(column), bigint(0));
        count->location = -1;
        value = holo_substitute(value, list_make1(lfirst(column)), list_make1(count));
    }
    return value;
}

/* The error for several rows comes only when the value is used. */
static Expr *only_value(HoloBinder *binder, HoloStep *groups, Expr *column)
{
    Expr *count = (Expr *)holo_define(binder, groups, holo_make_aggregate(F_COUNT_, INT8OID, NULL));
    Oid refuse = LookupFuncName(list_make2(makeString("holo"), makeString("refuse_several_rows")),
                                1, (Oid[]){INT8OID}, false);
    Expr *is_several = (Expr *)makeFuncExpr(F_INT8GT, BOOLOID, list_make2(count, bigint(1)), 0, 0,
                                            COERCE_EXPLICIT_CALL);
    Expr *refusal =
        (Expr *)makeFuncExpr(refuse, BOOLOID, list_make1(count), 0, 0, COERCE_EXPLICIT_CALL);
    CaseWhen *branch = makeNode(CaseWhen);
    branch->expr = make_andclause(list_make2(boolean_test(is_several, IS_TRUE), refusal));
    CaseExpr *choice = makeNode(CaseExpr);
    choice->casetype = exprType((Node *)column);
    choice->casecollid = exprCollation((Node *)column);
    choice->args = list_make1(branch);
    choice->defresult = (Expr *)holo_define(binder, groups, column);
    branch->result = (Expr *)makeNullConst(choice->casetype, -1, choice->casecollid);
    return (Expr *)choice;
}

/* Groups by the inner side of an equality, and returns the same condition on the groups. */
static Expr *add_group_key(const Site *site, HoloStep *groups, Expr *condition)
{
    HoloEquality equality;
    Bitmapset *inner = holo_columns_given(holo_first_input(groups));
    if (!holo_is_equality_of(condition, inner, holo_columns_given(site->join), &equality))
        holo_refuse(binder_of(site), "a subquery that is correlated other than by equality");
    OpExpr *test = (OpExpr *)copyObject(condition);
    ListCell *operand =
        list_nth_cell(test->args, holo_reads_only(linitial(test->args), inner) ? 0 : 1);
    groups->keys = list_append_unique(groups->keys, equality.left);
    lfirst(operand) = holo_define(binder_of(site), groups, equality.left);
    return (Expr *)test;
}

static Expr *join_as_value(const Site *site, const SubLink *link)
{
    HoloBound bound = bind_subquery(site, link);
    HoloStep *groups = sole_aggregate(bound.join);
    Expr *value = linitial(bound.outputs);
    List *correlation = take_correlation(groups != NULL ? holo_first_input(groups) : bound.join);
    if (groups != NULL) {
        value = with_zero_counts(value, groups);
    } else {
        holo_materialize(binder_of(site), &bound);
        groups = holo_step(HOLO_STEP_AGGREGATE, list_make1(bound.join));
        value = only_value(binder_of(site), groups, linitial(bound.outputs));
    }
    ListCell *cell;
    foreach (cell, correlation)
        lfirst(cell) = add_group_key(site, groups, lfirst(cell));
    attach(site, groups, HOLO_SINGLE, correlation, false);
    return value;
}

/* PostgreSQL runs it once, when it is first needed. It moves up to the region's own level. */
static Node *leave_subquery(const Site *site, const SubLink *link)
{
    Node *copy = (Node *)copyObject(link);
    IncrementVarSublevelsUp(copy, -site->scope->depth, 0);
    ((SubLink *)copy)->location = SETTLED;
    return copy;
}

static Node *join_subqueries(Node *node, void *argument)
{
    const Site *site = argument;
    if (node == NULL)
        return NULL;
    if (!IsA(node, SubLink))
        return expression_tree_mutator(node, join_subqueries, argument);

    const SubLink *link = (SubLink *)node;
    SubLinkType type = link->subLinkType;
    if (link->location == SETTLED)
        return node;
    if (link->testexpr == NULL && !holo_is_correlated((Query *)link->subselect))
        return leave_subquery(site, link);
    if (type == EXPR_SUBLINK)
        return (Node *)join_as_value(site, link);
    if (type != EXISTS_SUBLINK && type != ANY_SUBLINK)
        holo_refuse(binder_of(site), "this kind of subquery");
    return (Node *)join_as_mark(site, link);
}

void *holo_join_subqueries(const HoloScope *scope, HoloStep *join, void *expr, bool sees_row)
{
    return join_subqueries(expr, &(Site){scope, join, sees_row});
}

void holo_add_conditions(const HoloScope *scope, HoloStep *join, Node *resolved, bool sees_row)
{
    Site site = {scope, join, sees_row};
    ListCell *cell;
    foreach (cell, make_ands_implicit(canonicalize_qual((Expr *)resolved, false))) {
        if (join_as_condition(&site, lfirst(cell)))
            continue;
        Node *condition = join_subqueries(lfirst(cell), &site);
        join->conditions = lappend(join->conditions, condition);
    }
}
