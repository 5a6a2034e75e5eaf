/*
 * Dependent joins. The outer rows' distinct values, the *domain*, are joined in wherever the
 * subquery reads them, and their number becomes a key of each step above. So the subquery is
 * computed for just the values that PostgreSQL would run it for, and may raise errors.
 */
#include "pg/region/subqueries.h"

#include "access/stratnum.h"
#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/plan/build.h"
#include "pg/region/equality.h"

typedef struct Dependence {
    HoloBinder *binder;
    const HoloStep *numbering; /* whose keys are the free columns */
} Dependence;

static Var *column_like(HoloBinder *binder, const Var *model)
{
    return holo_new_column(binder, model->vartype, model->vartypmod, model->varcollid);
}

static List *columns_like(HoloBinder *binder, List *models)
{
    List *columns = NIL;
    ListCell *cell;
    foreach (cell, models)
        columns = lappend(columns, column_like(binder, lfirst(cell)));
    return columns;
}

HoloStep *holo_number_rows(HoloBinder *binder, HoloStep *input, List *columns)
{
    HoloStep *numbering = holo_step(HOLO_STEP_NUMBER, list_make1(input));
    numbering->keys = columns;
    numbering->columns = list_make1(holo_new_column(binder, INT8OID, -1, InvalidOid));
    numbering->number = linitial_node(Var, numbering->columns)->varattno;
    return numbering;
}

HoloStep *holo_domain_of(HoloBinder *binder, const HoloStep *numbering)
{
    HoloStep *domain = holo_step(HOLO_STEP_DOMAIN, NIL);
    domain->number = numbering->number;
    domain->columns = columns_like(binder, list_concat_copy(numbering->columns, numbering->keys));
    return domain;
}

/* Each of the lists is a domain's columns, with the number first. */
static Expr *same_number(List *left, List *right)
{
    Oid equals =
        get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, BTEqualStrategyNumber);
    Expr *test = make_opclause(equals, BOOLOID, false, linitial(left), linitial(right), 0, 0);
    set_opfuncid((OpExpr *)test);
    return test;
}

static void *over_domain(const Dependence *dependence, void *expr, List *domain)
{
    return holo_substitute(expr, dependence->numbering->keys, list_copy_tail(domain, 1));
}

static Expr *first_of(Expr *value, Expr *otherwise)
{
    CoalesceExpr *choice = makeNode(CoalesceExpr);
    choice->coalescetype = exprType((Node *)value);
    choice->coalescecollid = exprCollation((Node *)value);
    choice->args = list_make2(value, otherwise);
    choice->location = -1;
    return (Expr *)choice;
}

Expr *holo_with_zero_counts(Expr *value, const HoloStep *groups)
{
    ListCell *column;
    ListCell *expr;
    forboth (column, groups->columns, expr, groups->exprs)
        if (holo_is_count(lfirst(expr)))
            value = holo_substitute(value, list_make1(lfirst(column)),
                                    list_make1(first_of(lfirst(column), holo_bigint(0))));
    return value;
}

/* Moves a step's contents down into a new one, which becomes its input. It keeps its role. */
static HoloStep *sink(HoloStep *step, HoloStepKind kind)
{
    HoloStep *below = holo_step(step->kind, NIL);
    *below = *step;
    *step = *holo_step(kind, list_make1(below));
    holo_pass_role(below, step);
    return below;
}

/* Rewrites a step in place, and returns the columns of the domain that it then gives. */
static List *push_domain(const Dependence *dependence, HoloStep *step);

static List *push_into_aggregate(const Dependence *dependence, HoloStep *groups)
{
    List *domain = push_domain(dependence, holo_first_input(groups));
    groups->keys = lcons(linitial(domain), over_domain(dependence, groups->keys, domain));
    groups->exprs = over_domain(dependence, groups->exprs, domain);
    List *own = NIL;
    ListCell *cell;
    foreach (cell, domain)
        own = lappend(own, holo_define(dependence->binder, groups, lfirst(cell)));
    return own;
}

/* An aggregate with no keys has a row for every number. */
static List *push_into_total(const Dependence *dependence, HoloStep *step)
{
    HoloStep *groups = sink(step, HOLO_STEP_COMPUTE);
    ListCell *column;
    ListCell *expr;
    forboth (column, groups->columns, expr, groups->exprs) {
        if (!holo_is_count(lfirst(expr)))
            continue;
        step->columns = lappend(step->columns, lfirst(column));
        lfirst(column) = column_like(dependence->binder, lfirst(column));
        step->exprs = lappend(step->exprs, first_of(lfirst(column), holo_bigint(0)));
    }
    HoloStep *domain = holo_domain_of(dependence->binder, dependence->numbering);
    groups->on = list_make1(same_number(domain->columns, push_into_aggregate(dependence, groups)));
    groups->role = HOLO_SINGLE;
    linitial(step->inputs) = holo_step(HOLO_STEP_JOIN, list_make2(domain, groups));
    return domain->columns;
}

static void partition_by_number(HoloStep *window, List *domain)
{
    window->keys = lcons(linitial(domain), window->keys);
    window->details = lcons(list_make2_int(false, false), window->details);
    window->number++;
}

static int64 bound_of(const Dependence *dependence, const Expr *expr, int64 if_null)
{
    const Const *bound = (const Const *)expr;
    if (expr == NULL || (IsA(bound, Const) && bound->constisnull))
        return if_null;
    if (!IsA(bound, Const) || DatumGetInt64(bound->constvalue) < 0)
        holo_refuse(dependence->binder, "a correlated subquery whose LIMIT is no valid constant");
    return DatumGetInt64(bound->constvalue);
}

/* LIMIT and OFFSET count the rows of each number. */
static void limit_by_number(const Dependence *dependence, HoloStep *sort, List *domain)
{
    int64 offset = bound_of(dependence, sort->offset, 0);
    int64 limit = Min(bound_of(dependence, sort->limit, PG_INT64_MAX), PG_INT64_MAX - offset);
    HoloStep *window = holo_step(HOLO_STEP_WINDOW, sort->inputs);
    window->keys = sort->keys;
    window->details = sort->details;
    partition_by_number(window, domain);
    Expr *place = (Expr *)holo_define(dependence->binder, window,
                                      holo_make_aggregate(F_ROW_NUMBER, INT8OID, NULL));
    List *tests = list_make1(holo_call(F_INT8LE, BOOLOID, place, holo_bigint(offset + limit)));
    if (offset > 0)
        tests = lappend(tests, holo_call(F_INT8GT, BOOLOID, place, holo_bigint(offset)));
    sort->kind = HOLO_STEP_COMPUTE;
    sort->inputs = list_make1(holo_filtered(window, tests));
    sort->keys = sort->details = NIL;
    sort->limit = sort->offset = NULL;
}

static List *push_into_union(const Dependence *dependence, HoloStep *all)
{
    List *own = holo_domain_of(dependence->binder, dependence->numbering)->columns;
    ListCell *input;
    ListCell *exprs;
    forboth (input, all->inputs, exprs, all->exprs) {
        List *domain = push_domain(dependence, lfirst(input));
        lfirst(exprs) = list_concat_copy(domain, over_domain(dependence, lfirst(exprs), domain));
    }
    ListCell *cell;
    foreach (cell, own)
        lfirst_node(Var, cell)->vartypmod = -1;
    all->columns = list_concat_copy(own, all->columns);
    return own;
}

static List *push_into_full_join(const Dependence *dependence, HoloStep *step)
{
    HoloStep *join = sink(step, HOLO_STEP_COMPUTE);
    HoloStep *second = lsecond(join->inputs);
    if (holo_may_fail(second->on))
        holo_refuse(dependence->binder, "a correlated full join that might fail");
    List *left = push_domain(dependence, holo_first_input(join));
    List *right = push_domain(dependence, second);
    second->on = lappend(over_domain(dependence, second->on, left), same_number(left, right));
    linitial(step->inputs) = holo_join_of(join);
    ListCell *one;
    ListCell *other;
    forboth (one, left, other, right)
        holo_define(dependence->binder, step, first_of(lfirst(one), lfirst(other)));
    return list_copy(step->columns);
}

/* The columns by which PostgreSQL could take a condition into a subquery of FROM. */
static Bitmapset *open_columns(const HoloStep *input)
{
    Bitmapset *columns = holo_columns_given(input);
    ListCell *column;
    ListCell *expr;
    if (input->kind == HOLO_STEP_AGGREGATE)
        forboth (column, input->columns, expr, input->exprs)
            if (IsA(lfirst(expr), Aggref))
                columns = bms_del_member(columns, lfirst_node(Var, column)->varattno);
    return input->limit != NULL ? NULL : columns;
}

/* With the outer values as constants, PostgreSQL may compute less of an input than all. */
static void check_inputs(const Dependence *dependence, const HoloStep *join, List *correlation)
{
    bool is_gated = false;
    ListCell *cell;
    foreach (cell, correlation)
        is_gated |= !bms_overlap(holo_columns_used(lfirst(cell)), holo_columns_given(join));
    Bitmapset *tested = holo_columns_used(join->conditions);
    foreach (cell, join->inputs)
        tested = bms_join(tested, holo_columns_used(((HoloStep *)lfirst(cell))->on));
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        bool is_whole = correlation == NIL || input->kind == HOLO_STEP_NUMBER ||
                        input->kind == HOLO_STEP_GATE || input->kind == HOLO_STEP_UNNEST ||
                        (!is_gated && (holo_is_read_whole(dependence->binder, input) ||
                                       !bms_overlap(tested, open_columns(input))));
        if (is_whole ? holo_may_fail(input->on) : holo_step_may_fail(dependence->binder, input))
            holo_refuse(dependence->binder,
                        "a subquery that might fail for rows that do not reach it");
    }
}

/*
 * Takes out the conditions that might fail for rows which PostgreSQL would have dropped by a
 * correlated one. It tests those on one table in order of their cost.
 */
static List *take_late_conditions(const Dependence *dependence, HoloStep *join, List *correlation)
{
    List *late = NIL;
    bool has_dropped = false;
    ListCell *cell;
    foreach (cell, correlation)
        has_dropped |= holo_inputs_read_by(join, lfirst(cell)) == NULL;
    foreach (cell, holo_in_order_of_cost(join->conditions)) {
        Node *condition = lfirst(cell);
        int tables = bms_num_members(holo_inputs_read_by(join, (Expr *)condition));
        bool is_early =
            !checkExprHasSubLink(condition) && (tables == 0 || (tables == 1 && !has_dropped));
        has_dropped |= list_member_ptr(correlation, condition);
        if (is_early || !holo_may_fail(condition))
            continue;
        if (tables > 1 && holo_is_key_of_postgres((Expr *)condition))
            holo_refuse(dependence->binder, "a correlated join whose key might fail");
        late = lappend(late, condition);
    }
    join->conditions = list_difference_ptr(join->conditions, late);
    return late;
}

static List *push_into_inner_inputs(const Dependence *dependence, HoloStep *join)
{
    List *domain = NIL;
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        if (input->role != HOLO_INNER ||
            (holo_free_columns(input) == NIL && !holo_is_one_row(dependence->binder, input)))
            continue;
        List *own = push_domain(dependence, input);
        if (domain != NIL)
            join->conditions = lappend(join->conditions, same_number(domain, own));
        else
            domain = own;
    }
    if (domain != NIL)
        return domain;
    join->inputs = lcons(holo_domain_of(dependence->binder, dependence->numbering), join->inputs);
    return holo_first_input(join)->columns;
}

static List *push_into_join(const Dependence *dependence, HoloStep *join)
{
    List *correlation = holo_correlation_of(join);
    check_inputs(dependence, join, correlation);
    List *late = take_late_conditions(dependence, join, correlation);
    List *domain = push_into_inner_inputs(dependence, join);
    join->conditions = over_domain(dependence, join->conditions, domain);
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        input->on = over_domain(dependence, input->on, domain);
        if (input->role == HOLO_INNER || holo_free_columns(input) == NIL)
            continue;
        Expr *link = same_number(domain, push_domain(dependence, input));
        input->on = lappend(input->on, link);
    }
    if (late != NIL) {
        sink(join, HOLO_STEP_FENCE);
        sink(join, HOLO_STEP_JOIN);
        join->conditions = over_domain(dependence, late, domain);
    }
    return domain;
}

/* Whether it counts or collects rows as they come, and has no peers that further keys would part.
 */
static bool takes_input_order(const HoloStep *step)
{
    if (step->kind != HOLO_STEP_WINDOW)
        return step->kind == HOLO_STEP_SORT && step->keys == NIL;
    ListCell *cell;
    foreach (cell, step->exprs)
        if (lfirst_node(Aggref, cell)->aggkind == AGGKIND_NORMAL &&
            lfirst_node(Aggref, cell)->aggfnoid != F_ROW_NUMBER)
            return false;
    return list_length(step->keys) == step->number;
}

/* For steps that pass their input's columns on. */
static List *push_through(const Dependence *dependence, HoloStep *step)
{
    if (takes_input_order(step))
        holo_repeat_order(dependence->binder, step, holo_first_input(step));
    List *domain = push_domain(dependence, holo_first_input(step));
    step->exprs = over_domain(dependence, step->exprs, domain);
    step->keys = over_domain(dependence, step->keys, domain);
    step->conditions = over_domain(dependence, step->conditions, domain);
    step->frame = over_domain(dependence, step->frame, domain);
    if (step->kind == HOLO_STEP_WINDOW)
        partition_by_number(step, domain);
    else if (step->limit != NULL || step->offset != NULL)
        limit_by_number(dependence, step, domain);
    return domain;
}

static List *cross_with_domain(const Dependence *dependence, HoloStep *step)
{
    HoloStep *domain = holo_domain_of(dependence->binder, dependence->numbering);
    bool is_one_row = holo_is_one_row(dependence->binder, step);
    sink(step, HOLO_STEP_JOIN);
    step->inputs = lcons(domain, is_one_row ? NIL : step->inputs);
    return domain->columns;
}

static List *push_domain(const Dependence *dependence, HoloStep *step)
{
    check_stack_depth();
    if (holo_free_columns(step) == NIL &&
        (step->kind != HOLO_STEP_JOIN ||
         !holo_is_one_row(dependence->binder, holo_first_input(step))))
        return cross_with_domain(dependence, step);
    switch (step->kind) {
    case HOLO_STEP_JOIN:
        return holo_first_input(step)->role == HOLO_FULL ? push_into_full_join(dependence, step)
                                                         : push_into_join(dependence, step);
    case HOLO_STEP_AGGREGATE:
        return step->keys == NIL ? push_into_total(dependence, step)
                                 : push_into_aggregate(dependence, step);
    case HOLO_STEP_UNION:
        return push_into_union(dependence, step);
    case HOLO_STEP_EXPAND:
    case HOLO_STEP_GATE:
        holo_refuse(dependence->binder, "correlated grouping sets");
    default:
        return push_through(dependence, step);
    }
}

static bool is_comparison(const OpExpr *test)
{
    Oid estimator = get_oprrest(test->opno);
    return estimator == F_EQSEL || estimator == F_SCALARLTSEL || estimator == F_SCALARLESEL ||
           estimator == F_SCALARGTSEL || estimator == F_SCALARGESEL;
}

/*
 * What the outer values are compared as, such as a time's day, may have fewer values than they do.
 * PostgreSQL may compute it first too, as an index's key, unless a condition on them alone fails.
 */
static void hoist_operands(HoloBinder *binder, HoloStep *join, const Bitmapset *free,
                           HoloStep *compute)
{
    ListCell *cell;
    foreach (cell, join->conditions)
        if (holo_reads_only(lfirst(cell), free))
            return;
    foreach (cell, join->conditions) {
        OpExpr *test = lfirst(cell);
        if (!IsA(test, OpExpr) || !is_comparison(test))
            continue;
        test = lfirst(cell) = copyObject(test);
        ListCell *operand;
        foreach (operand, test->args)
            if (holo_as_column(lfirst(operand)) == NULL &&
                holo_columns_used(lfirst(operand)) != NULL &&
                holo_reads_only(lfirst(operand), free))
                lfirst(operand) = holo_define(binder, compute, lfirst(operand));
    }
}

HoloDependent holo_make_dependent(const HoloSite *site, HoloStep *step, bool skips_empty)
{
    HoloBinder *binder = site->binder;
    if (holo_step_may_fail(binder, step)) {
        if (site->is_unsure)
            holo_refuse(binder, "a subquery that might fail for rows that do not reach it");
        binder->has_fallible_subquery = true;
    }
    HoloStep *rows = sink(site->join, HOLO_STEP_JOIN);
    HoloStep *operands = holo_step(HOLO_STEP_COMPUTE, list_make1(rows));
    Bitmapset *free = holo_columns_used(holo_free_columns(step));
    ListCell *cell;
    foreach (cell, holo_steps_of_kind(step, HOLO_STEP_JOIN))
        hoist_operands(binder, lfirst(cell), free, operands);
    HoloStep *numbering =
        holo_number_rows(binder, operands->exprs != NIL ? operands : rows, holo_free_columns(step));
    numbering->conditions = site->guard != NULL ? list_make1(site->guard) : NIL;
    linitial(site->join->inputs) = numbering;

    HoloDependent result = {.step = holo_step(HOLO_STEP_GATE, list_make1(step))};
    result.step->number = numbering->number;
    if (numbering->keys != NIL) {
        Dependence dependence = {binder, numbering};
        List *domain = (skips_empty ? push_into_aggregate : push_domain)(&dependence, step);
        result.link = list_make1(same_number(numbering->columns, domain));
    }
    return result;
}
