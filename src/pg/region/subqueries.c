/*
 * Making a join of one closure. An ordinary join computes the subquery for values that PostgreSQL
 * might never have tried it on, so it must be unable to fail, unless PostgreSQL would join it too.
 * Any other takes a dependent join.
 */
#include "pg/region/subqueries.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_func.h"
#include "utils/fmgroids.h"

#include "pg/plan/build.h"
#include "pg/region/equality.h"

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
        !query->hasAggs && !query->hasTargetSRFs && query->groupingSets == NIL &&
        query->havingQual == NULL) {
        query->limitCount = NULL;
        query->hasDistinctOn = query->hasWindowFuncs = false;
        query->targetList = query->groupClause = query->windowClause = NIL;
        query->sortClause = query->distinctClause = NIL;
    }
    return query;
}

static HoloBound bind_subquery(const HoloSite *site, const SubLink *link)
{
    const Query *query = castNode(Query, link->subselect);
    if (query->cteList != NIL || !holo_has_known_clauses(query) ||
        contain_volatile_functions((Node *)query))
        holo_refuse(site->binder, "this subquery");
    return holo_bind_closure(site->binder, link,
                             link->subLinkType == EXISTS_SUBLINK ? simplified_for_exists(query)
                                                                 : query);
}

/* Returns its mark, if the role has one. */
static Expr *attach(const HoloSite *site, HoloStep *step, HoloRole role, List *on)
{
    step->role = role;
    step->on = on;
    if (role == HOLO_EXISTS || role == HOLO_IN)
        step->mark = holo_new_column(site->binder, BOOLOID, -1, InvalidOid);
    site->join->inputs = lappend(site->join->inputs, step);
    return (Expr *)step->mark;
}

/* `step` is a join, and `tests` read its rows and the outer ones. */
static Expr *attach_rows(const HoloSite *site, HoloStep *step, HoloRole role, List *tests,
                         bool is_eager)
{
    List *correlation = holo_correlation_of(step);
    if (holo_is_closed_without(step, step, correlation) &&
        (is_eager || !(holo_step_may_fail(site->binder, step) || holo_may_fail(tests)))) {
        step->conditions = list_difference_ptr(step->conditions, correlation);
        return attach(site, step, role, list_concat(tests, correlation));
    }
    HoloDependent dependent = holo_make_dependent(site, step, false);
    return attach(site, dependent.step, role, list_concat(tests, dependent.link));
}

/* Whether a condition equates a key of some inner columns with one of others. */
static bool is_correlated_key(Expr *condition, const Bitmapset *inner, HoloEquality *equality)
{
    return holo_is_equality_of(condition, inner,
                               bms_difference(holo_columns_used(condition), inner), equality);
}

static bool can_group_by_all(List *correlation, const Bitmapset *inner)
{
    HoloEquality equality;
    ListCell *cell;
    foreach (cell, correlation)
        if (!is_correlated_key(lfirst(cell), inner, &equality) || equality.is_derived)
            return false;
    return true;
}

/* Groups by the inner side of an equality, and returns the same condition on the groups. */
static Expr *add_group_key(HoloBinder *binder, HoloStep *groups, Expr *condition)
{
    HoloEquality equality;
    Bitmapset *inner = holo_columns_given(holo_first_input(groups));
    is_correlated_key(condition, inner, &equality);
    OpExpr *test = (OpExpr *)copyObject(condition);
    ListCell *operand =
        list_nth_cell(test->args, holo_reads_only(linitial(test->args), inner) ? 0 : 1);
    groups->keys = list_append_unique(groups->keys, equality.left);
    lfirst(operand) = holo_define(binder, groups, equality.left);
    return (Expr *)test;
}

/* An aggregate with no keys, whose rows come from `join`. Its columns are NULL for no rows. */
static void attach_total(const HoloSite *site, HoloStep *groups, HoloStep *join)
{
    holo_join_all_closures(site->binder, groups);
    List *correlation = holo_correlation_of(join);
    if (!holo_is_closed_without(groups, join, correlation) ||
        !can_group_by_all(correlation, holo_columns_given(join)) ||
        holo_step_may_fail(site->binder, groups)) {
        HoloDependent dependent = holo_make_dependent(site, groups, true);
        attach(site, dependent.step, HOLO_SINGLE, dependent.link);
        return;
    }
    join->conditions = list_difference_ptr(join->conditions, correlation);
    ListCell *cell;
    foreach (cell, correlation)
        lfirst(cell) = add_group_key(site->binder, groups, lfirst(cell));
    attach(site, groups, HOLO_SINGLE, correlation);
}

static Node *fill_in_outputs(Node *node, void *outputs)
{
    if (node == NULL || IsA(node, Query))
        return node;
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_SUBLINK)
        return copyObject(list_nth(outputs, ((Param *)node)->paramid - 1));
    return expression_tree_mutator(node, fill_in_outputs, outputs);
}

/* A subquery with ANY, and its comparison. One with ALL is the negation of such a one. */
typedef struct Search {
    HoloStep *join;
    Expr *test;
} Search;

static Search bind_search(const HoloSite *site, const SubLink *link)
{
    Node *test = holo_join_closures(site, holo_closure_test(link));
    HoloBound bound = bind_subquery(site, link);
    ListCell *cell;
    foreach (cell, bound.outputs)
        if (holo_columns_used(lfirst(cell)) == NULL || holo_has_closures(lfirst(cell))) {
            holo_materialize(site->binder, &bound);
            break;
        }
    holo_join_all_closures(site->binder, bound.join);
    test = fill_in_outputs(test, bound.outputs);
    if (link->subLinkType == ALL_SUBLINK)
        test = (Node *)make_notclause((Expr *)test);
    return (Search){bound.join, (Expr *)eval_const_expressions(&site->binder->root, test)};
}

Expr *holo_boolean_test(Expr *expr, BoolTestType type)
{
    BooleanTest *test = makeNode(BooleanTest);
    test->arg = expr;
    test->booltesttype = type;
    test->location = -1;
    return (Expr *)test;
}

static Expr *truth_of(Expr *is_true, Expr *is_unknown)
{
    return holo_choose(is_true, (Expr *)makeBoolConst(true, false),
                       holo_choose(is_unknown, (Expr *)makeBoolConst(false, true),
                                   (Expr *)makeBoolConst(false, false)));
}

/* Whether it is uncorrelated, and its test only equates outer values with inner ones. */
static bool is_lookup(Search search)
{
    Bitmapset *inner = holo_columns_given(search.join);
    bool has_key = false;
    ListCell *cell;
    foreach (cell, make_ands_implicit(search.test)) {
        HoloEquality equality;
        if (!holo_is_equality(lfirst(cell), &equality) ||
            bms_overlap(holo_columns_used(equality.left), inner) ||
            !holo_reads_only(equality.right, inner))
            return false;
        has_key |= holo_columns_used(equality.left) != NULL;
    }
    return has_key && holo_free_columns(search.join) == NIL;
}

/* Whether any of the equalities has NULL for its operand on one side. */
static Expr *has_null_operand(List *equalities, int side)
{
    List *tests = NIL;
    ListCell *cell;
    foreach (cell, equalities)
        tests = lappend(tests, holo_is_not_null(list_nth(lfirst_node(OpExpr, cell)->args, side)));
    return make_notclause(make_ands_explicit(tests));
}

typedef struct Lookup {
    const HoloSite *site;
    const HoloStep *numbering; /* of the subquery's rows */
    List *equalities;          /* with that step's keys */
} Lookup;

static Expr *look_up(const Lookup *lookup, HoloRole role, List *tests)
{
    HoloStep *rows = holo_domain_of(lookup->site->binder, lookup->numbering);
    List *columns = list_concat_copy(lookup->numbering->columns, lookup->numbering->keys);
    return attach(lookup->site, rows, role, holo_substitute(tests, columns, rows->columns));
}

/*
 * Rows without NULLs meet by all their keys, and an outer row with some by its first other one.
 * The subquery's rows with NULLs are tried one by one, as in PostgreSQL.
 */
static Expr *look_up_row(const Lookup *lookup)
{
    List *equalities = lookup->equalities;
    Expr *may_match = holo_boolean_test(make_ands_explicit(equalities), IS_NOT_FALSE);
    Expr *is_found = look_up(lookup, HOLO_EXISTS, equalities);
    List *doubts = list_make1(
        look_up(lookup, HOLO_EXISTS, list_make2(has_null_operand(equalities, 1), may_match)));
    Expr *is_first = has_null_operand(equalities, 0);
    ListCell *cell;
    foreach (cell, equalities) {
        OpExpr *key = copyObject(lfirst_node(OpExpr, cell));
        linitial(key->args) = holo_choose(is_first, linitial(key->args), NULL);
        doubts = lappend(doubts, look_up(lookup, HOLO_EXISTS, list_make2(key, may_match)));
        is_first = (Expr *)make_and_qual((Node *)is_first,
                                         (Node *)has_null_operand(list_make1(lfirst(cell)), 0));
    }
    return truth_of(is_found, make_orclause(lappend(doubts, is_first)));
}

/* The subquery's rows are kept, and the outer values are computed only if there are any. */
static Expr *look_up_kept_rows(const HoloSite *site, Search search)
{
    HoloBinder *binder = site->binder;
    Lookup lookup = {.site = site, .equalities = make_ands_implicit(copyObject(search.test))};
    HoloBound inner = {.join = search.join};
    ListCell *cell;
    foreach (cell, lookup.equalities)
        inner.outputs = lappend(inner.outputs, lsecond(lfirst_node(OpExpr, cell)->args));
    holo_materialize(binder, &inner);
    if (holo_step_may_fail(binder, inner.join))
        inner.join = holo_make_dependent(site, inner.join, false).step;
    HoloStep *numbering = holo_number_rows(binder, inner.join, inner.outputs);
    lookup.numbering = numbering;
    Expr *has_rows = attach(site, numbering, HOLO_EXISTS, NIL);

    foreach (cell, lookup.equalities) {
        List *operands = lfirst_node(OpExpr, cell)->args;
        lsecond(operands) = list_nth(inner.outputs, foreach_current_index(cell));
        if (!holo_may_fail(linitial(operands)))
            continue;
        if (site->is_unsure)
            holo_refuse(binder, "a subquery that might fail for rows that do not reach it");
        binder->has_fallible_subquery = true;
        Expr *value = holo_choose(has_rows, linitial(operands), NULL);
        linitial(operands) = site->guard != NULL ? holo_choose(site->guard, value, NULL) : value;
    }
    Expr *result = list_length(lookup.equalities) == 1
                       ? look_up(&lookup, HOLO_IN, lookup.equalities)
                       : look_up_row(&lookup);
    return make_andclause(list_make2(has_rows, result));
}

static Expr *any_row(const HoloSite *site, HoloStep *groups, Expr *test)
{
    return (Expr *)holo_define(site->binder, groups, holo_make_aggregate(F_BOOL_OR, BOOLOID, test));
}

static Expr *join_search(const HoloSite *site, Search search)
{
    if (is_lookup(search))
        return is_andclause(search.test) || holo_may_fail(search.test) ||
                       holo_step_may_fail(site->binder, search.join)
                   ? look_up_kept_rows(site, search)
                   : attach(site, search.join, HOLO_IN, list_make1(search.test));
    HoloStep *groups = holo_step(HOLO_STEP_AGGREGATE, list_make1(search.join));
    Expr *value = truth_of(any_row(site, groups, search.test),
                           any_row(site, groups, holo_boolean_test(search.test, IS_UNKNOWN)));
    attach_total(site, groups, search.join);
    return value;
}

static Expr *join_existence(const HoloSite *site, const SubLink *link, HoloRole role)
{
    const Query *query = castNode(Query, link->subselect);
    HoloStep *join = bind_subquery(site, link).join;
    holo_join_all_closures(site->binder, join);
    return attach_rows(site, join, role, NIL,
                       role != HOLO_EXISTS && !query->hasAggs && query->havingQual == NULL);
}

bool holo_join_as_condition(const HoloSite *site, Node *condition)
{
    bool is_negated = is_notclause(condition);
    const SubLink *link = (SubLink *)(is_negated ? (Node *)get_notclausearg(condition) : condition);
    if (!holo_is_closure((Node *)link))
        return false;
    if (link->subLinkType == EXISTS_SUBLINK) {
        join_existence(site, link, is_negated ? HOLO_ANTI : HOLO_SEMI);
        return true;
    }
    if (link->subLinkType != ANY_SUBLINK && link->subLinkType != ALL_SUBLINK)
        return false;

    Search search = bind_search(site, link);
    if (is_negated == (link->subLinkType == ALL_SUBLINK)) {
        attach_rows(site, search.join, HOLO_SEMI, make_ands_implicit(search.test),
                    !is_negated && holo_free_columns(search.join) == NIL);
    } else if (is_lookup(search)) {
        Expr *is_absent = make_notclause(join_search(site, search));
        site->join->conditions = lappend(site->join->conditions, is_absent);
    } else {
        attach_rows(site, search.join, HOLO_ANTI,
                    list_make1(holo_boolean_test(search.test, IS_NOT_FALSE)), false);
    }
    return true;
}

/* The aggregate of a subquery that is nothing more, and so gives one row; otherwise NULL. */
static HoloStep *sole_aggregate(const HoloStep *join)
{
    HoloStep *step = holo_first_input(join);
    return list_length(join->inputs) == 1 && join->conditions == NIL &&
                   step->kind == HOLO_STEP_AGGREGATE && step->keys == NIL &&
                   holo_first_input(step)->kind == HOLO_STEP_JOIN
               ? step
               : NULL;
}

/* The error for several rows comes only when the value is used. */
static Expr *only_value(HoloBinder *binder, HoloStep *groups, Expr *column)
{
    Expr *count = (Expr *)holo_define(binder, groups, holo_make_aggregate(F_COUNT_, INT8OID, NULL));
    Oid refuse = LookupFuncName(list_make2(makeString("holo"), makeString("refuse_several_rows")),
                                1, (Oid[]){INT8OID}, false);
    Expr *is_several = holo_call(F_INT8GT, BOOLOID, count, holo_bigint(1));
    Expr *refusal = holo_call(refuse, BOOLOID, count, NULL);
    return holo_choose(make_andclause(list_make2(holo_boolean_test(is_several, IS_TRUE), refusal)),
                       holo_null_like(column), (Expr *)holo_define(binder, groups, column));
}

static Expr *join_as_value(const HoloSite *site, const SubLink *link)
{
    HoloBound bound = bind_subquery(site, link);
    HoloStep *groups = sole_aggregate(bound.join);
    if (groups != NULL) {
        attach_total(site, groups, holo_first_input(groups));
        return holo_join_closures(site, holo_with_zero_counts(linitial(bound.outputs), groups));
    }
    HoloStep *rows = bound.join;
    bound.outputs = list_make1(linitial(bound.outputs));
    holo_materialize(site->binder, &bound);
    groups = holo_step(HOLO_STEP_AGGREGATE, list_make1(bound.join));
    Expr *value = only_value(site->binder, groups, linitial(bound.outputs));
    attach_total(site, groups, rows);
    return value;
}

Expr *holo_join_closure(const HoloSite *site, const SubLink *closure)
{
    switch (closure->subLinkType) {
    case EXPR_SUBLINK:
        return join_as_value(site, closure);
    case EXISTS_SUBLINK:
        return join_existence(site, closure, HOLO_EXISTS);
    case ANY_SUBLINK:
        return join_search(site, bind_search(site, closure));
    case ALL_SUBLINK:
        return make_notclause(join_search(site, bind_search(site, closure)));
    default:
        holo_refuse(site->binder, "this kind of subquery");
    }
}
