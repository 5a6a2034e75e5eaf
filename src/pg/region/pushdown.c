#include "pg/region/binder.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"

#include "pg/plan/translate.h"
#include "pg/region/equality.h"

/* Removes from a list the conditions that read only these columns, and returns them. */
static List *take_conditions(List **conditions, const Bitmapset *columns)
{
    List *taken = NIL;
    ListCell *cell;
    foreach (cell, *conditions)
        if (holo_reads_only(lfirst(cell), columns)) {
            taken = lappend(taken, lfirst(cell));
            *conditions = foreach_delete_current(*conditions, cell);
        }
    return taken;
}

/* PostgreSQL's test of strictness goes by relation, so these columns become relation 2's. */
static Node *mark_columns(Node *node, void *columns)
{
    if (node == NULL || IsA(node, Query))
        return node;
    Node *copy = expression_tree_mutator(node, mark_columns, columns);
    if (IsA(copy, Var) && bms_is_member(((Var *)copy)->varattno, columns))
        ((Var *)copy)->varno = 2;
    return copy;
}

static bool rejects_nulls(List *conditions, Bitmapset *columns)
{
    return bms_is_member(2, find_nonnullable_rels(mark_columns((Node *)conditions, columns)));
}

static bool is_full_join(const HoloStep *step)
{
    return step->kind == HOLO_STEP_JOIN && step->inputs != NIL &&
           holo_first_input(step)->role == HOLO_FULL;
}

/* Those that were joined cannot overflow, which a type modifier tells holo_may_fail. */
static List *with_bounded_totals(List *conditions, const HoloStep *groups)
{
    List *columns = copyObject(groups->columns);
    ListCell *column;
    ListCell *expr;
    forboth (column, columns, expr, groups->exprs) {
        const Aggref *aggregate = lfirst(expr);
        if (IsA(aggregate, Aggref) && aggregate->aggfnoid != F_MIN_NUMERIC &&
            aggregate->aggfnoid != F_MAX_NUMERIC && aggregate->aggtype == NUMERICOID)
            lfirst_node(Var, column)->vartypmod = VARHDRSZ;
    }
    return holo_substitute(conditions, columns, columns);
}

/* In an inner join, conditions would meet a subquery's values for rows that do not exist. */
static bool may_fail_on(List *conditions, const HoloStep *groups)
{
    ListCell *cell;
    foreach (cell, with_bounded_totals(conditions, groups))
        if (bms_overlap(holo_columns_used(lfirst(cell)), holo_columns_given(groups)) &&
            holo_may_fail(lfirst(cell)))
            return true;
    return false;
}

/* Makes it a left join if the rows that lack one of its sides are all dropped. */
static bool reduce_full_join(HoloStep *full, List *conditions)
{
    HoloStep *first = linitial(full->inputs);
    HoloStep *second = lsecond(full->inputs);
    if (!rejects_nulls(conditions, holo_columns_given(first))) {
        if (!rejects_nulls(conditions, holo_columns_given(second)))
            return false;
        holo_pass_role(second, first);
        full->inputs = list_make2(second, first);
    }
    holo_first_input(full)->role = HOLO_INNER;
    ((HoloStep *)lsecond(full->inputs))->role = HOLO_LEFT;
    return true;
}

/* An outer join whose padded rows are all dropped is an inner one. Returns whether any was. */
static bool reduce_outer_joins(HoloStep *join)
{
    bool has_changed = false;
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        if (input->role == HOLO_INNER && is_full_join(input))
            has_changed |= reduce_full_join(input, join->conditions);
        if ((input->role != HOLO_LEFT && input->role != HOLO_SINGLE) ||
            !rejects_nulls(join->conditions, holo_columns_given(input)) ||
            (input->role == HOLO_SINGLE && may_fail_on(join->conditions, input)))
            continue;
        join->conditions = list_concat(input->on, join->conditions);
        input->role = HOLO_INNER;
        input->on = NIL;
        has_changed = true;
    }
    return has_changed;
}

/* Returns whether any input was an inner join itself. */
static bool flatten(HoloStep *join)
{
    List *inputs = NIL;
    bool has_changed = false;
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        if (input->role != HOLO_INNER || input->kind != HOLO_STEP_JOIN || is_full_join(input)) {
            inputs = lappend(inputs, input);
            continue;
        }
        inputs = list_concat(inputs, input->inputs);
        join->conditions = list_concat(input->conditions, join->conditions);
        has_changed = true;
    }
    join->inputs = inputs;
    return has_changed;
}

/* What an OR of several inputs' columns implies about some columns alone, or NULL. */
static Expr *implied_by(const BoolExpr *choice, const Bitmapset *columns)
{
    List *branches = NIL;
    ListCell *cell;
    foreach (cell, choice->args) {
        List *all = list_copy(make_ands_implicit(lfirst(cell)));
        List *own = take_conditions(&all, columns);
        if (holo_columns_used(own) == NULL || holo_may_fail(own))
            return NULL;
        branches = lappend(branches, make_ands_explicit(own));
    }
    return make_orclause(branches);
}

static List *implied_conditions(List *conditions, const Bitmapset *columns)
{
    List *implied = NIL;
    ListCell *cell;
    foreach (cell, conditions) {
        Expr *condition = is_orclause(lfirst(cell)) ? implied_by(lfirst(cell), columns) : NULL;
        if (condition != NULL)
            implied = lappend(implied, condition);
    }
    return implied;
}

static bool has_key_among(const HoloStep *join, List *conditions, const Bitmapset *inputs)
{
    HoloEquality equality;
    ListCell *cell;
    foreach (cell, conditions)
        if (holo_is_equality(lfirst(cell), &equality) &&
            bms_equal(holo_inputs_read_by(join, lfirst(cell)), inputs))
            return true;
    return false;
}

/* The engine would try every pair of rows, where PostgreSQL need not. */
static void refuse_unknown_keys(HoloBinder *binder, const HoloStep *join, List *conditions)
{
    HoloEquality equality;
    ListCell *cell;
    foreach (cell, conditions) {
        if (!holo_is_key_of_postgres(lfirst(cell)) || holo_is_equality(lfirst(cell), &equality))
            continue;
        Bitmapset *inputs = holo_inputs_read_by(join, lfirst(cell));
        if (bms_num_members(inputs) > 1 && !has_key_among(join, conditions, inputs))
            holo_refuse(binder, "a join on keys of these types");
    }
}

/* A condition on no column goes to every input, so that none is read unless it holds. */
static HoloStep *push_into_join(HoloBinder *binder, HoloStep *join, List *conditions)
{
    join->conditions = list_concat(join->conditions, conditions);
    while (!is_full_join(join) && (flatten(join) || reduce_outer_joins(join)))
        continue;
    List *gates = is_full_join(join) ? NIL : take_conditions(&join->conditions, NULL);
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        Bitmapset *columns = holo_columns_given(input);
        List *pushed = copyObject(gates);
        if ((input->role == HOLO_LEFT || input->role == HOLO_SEMI || input->role == HOLO_ANTI) &&
            input->kind != HOLO_STEP_GATE)
            input->may_fail = holo_step_may_fail(binder, input);
        if (input->role == HOLO_INNER) {
            pushed = list_concat(pushed, take_conditions(&join->conditions, columns));
            pushed = list_concat(pushed, implied_conditions(join->conditions, columns));
        } else if (input->role != HOLO_FULL) {
            pushed = list_concat(pushed, take_conditions(&input->on, columns));
        }
        refuse_unknown_keys(binder, join, input->on);
        lfirst(cell) = holo_push_down(binder, input, pushed);
    }
    refuse_unknown_keys(binder, join, join->conditions);
    if (list_length(join->inputs) > 1 || join->conditions != NIL)
        return join;
    holo_pass_role(join, holo_first_input(join));
    return holo_first_input(join);
}

static List *over_input(HoloBinder *binder, List *conditions, List *columns, List *exprs)
{
    if (conditions == NIL)
        return NIL;
    Expr *all = holo_substitute(make_ands_explicit(conditions), columns, exprs);
    return make_ands_implicit((Expr *)eval_const_expressions(&binder->root, (Node *)all));
}

/* As for INTERSECT and EXCEPT. */
static bool compares_sides(const HoloStep *groups)
{
    const HoloStep *all = holo_first_input(groups);
    all = all->kind == HOLO_STEP_JOIN ? holo_first_input(all) : all;
    return all->tags_sides;
}

/* A condition on the keys keeps or drops whole groups. */
static List *take_key_conditions(const HoloStep *groups, List **conditions)
{
    Bitmapset *keys = NULL;
    ListCell *column;
    ListCell *expr;
    forboth (column, groups->columns, expr, groups->exprs)
        if (list_member(groups->keys, lfirst(expr)))
            keys = bms_add_member(keys, lfirst_node(Var, column)->varattno);
    return groups->keys != NIL && !compares_sides(groups) ? take_conditions(conditions, keys) : NIL;
}

/* A condition on the columns that partition a window keeps or drops whole partitions. */
static List *take_partition_conditions(const HoloStep *window, List **conditions)
{
    Bitmapset *keys = NULL;
    for (int i = 0; i < window->number; i++) {
        const Var *key = list_nth(window->keys, i);
        if (IsA(key, Var) && holo_key_is_as_stored((Expr *)key))
            keys = bms_add_member(keys, key->varattno);
    }
    return take_conditions(conditions, keys);
}

/* The rows of a WITH query are shared, so they are filtered in the engine. */
static bool is_shared(const HoloBinder *binder, const HoloStep *input)
{
    const Query *query = list_nth(binder->queries, input->number);
    return query->rtable != NIL && rt_fetch(1, query->rtable)->rtekind == RTE_CTE;
}

/* The fence has then done its work. */
static HoloStep *push_past_fence(HoloBinder *binder, HoloStep *fence, List *conditions)
{
    List *harmless = NIL;
    ListCell *cell;
    foreach (cell, conditions)
        if (!holo_may_fail(lfirst(cell)))
            harmless = lappend(harmless, lfirst(cell));
    HoloStep *input = holo_push_down(binder, holo_first_input(fence), list_copy(harmless));
    return holo_filtered(input, list_difference_ptr(conditions, harmless));
}

HoloStep *holo_push_down(HoloBinder *binder, HoloStep *step, List *conditions)
{
    check_stack_depth();
    List *pushed = NIL;
    ListCell *cell;
    switch (step->kind) {
    case HOLO_STEP_INPUT:
        if (is_shared(binder, step))
            return holo_filtered(step, conditions);
        step->conditions = list_concat(step->conditions, conditions);
        return step;
    case HOLO_STEP_JOIN:
        return push_into_join(binder, step, conditions);
    case HOLO_STEP_UNION:
        foreach (cell, step->inputs)
            lfirst(cell) =
                holo_push_down(binder, lfirst(cell),
                               over_input(binder, conditions, step->columns,
                                          list_nth(step->exprs, foreach_current_index(cell))));
        return step;
    case HOLO_STEP_AGGREGATE:
        pushed = take_key_conditions(step, &conditions);
        break;
    case HOLO_STEP_WINDOW:
        pushed = take_partition_conditions(step, &conditions);
        break;
    case HOLO_STEP_DOMAIN:
        return holo_filtered(step, conditions);
    case HOLO_STEP_FENCE:
        return push_past_fence(binder, step, conditions);
    case HOLO_STEP_UNNEST:
    case HOLO_STEP_NUMBER:
        pushed = take_conditions(&conditions, holo_columns_given(holo_first_input(step)));
        break;
    case HOLO_STEP_EXPAND:
        break;
    default:
        if (step->limit == NULL && step->offset == NULL) {
            pushed = conditions;
            conditions = NIL;
        }
    }
    linitial(step->inputs) = holo_push_down(binder, holo_first_input(step),
                                            over_input(binder, pushed, step->columns, step->exprs));
    return holo_filtered(step, conditions);
}
