/* A pair of steps as a join operator. */
#include "pg/query/operators.h"

#include "nodes/nodeFuncs.h"

#include "core/exec/gate.h"
#include "core/exec/join.h"
#include "pg/bridge/datum.h"
#include "pg/plan/groups.h"
#include "pg/plan/translate.h"
#include "pg/query/bounds.h"

typedef struct Side {
    HoloStep *step;
    List *keys;
    List *columns; /* that the join gives, or that its conditions read */
    List *filters;
    List *bounded; /* values to store after those columns */
} Side;

static void choose_kept_rows(const HoloStep *pair, HoloJoinPlan *plan)
{
    HoloJoinSide *outer = pair->builds_attached ? &plan->probe : &plan->build;
    HoloRole role = pair->joins_as;
    plan->gives_pairs = holo_shows_columns(role);
    plan->is_null_aware = role == HOLO_IN;
    if (role == HOLO_FULL)
        plan->probe.kept = plan->build.kept = HOLO_KEEP_UNMATCHED;
    else if (role != HOLO_INNER)
        outer->kept = role == HOLO_SEMI      ? HOLO_KEEP_MATCHED
                      : pair->columns != NIL ? HOLO_KEEP_MARKED
                                             : HOLO_KEEP_UNMATCHED;
}

static bool is_integer_key(Expr *key)
{
    return holo_datum_type(exprType((Node *)key)).type == HOLO_INT;
}

/*
 * A filter also holds for a column that is equal to its own. It must not take from another side's
 * rows their matches: they would go on as unmatched, into expressions that could fail for them.
 */
static List *filters_for(const HoloStep *pair, const Side *side, const Side *other, List *filters)
{
    bool is_attached = (side->step == lsecond(pair->inputs)) == pair->builds_attached;
    if (pair->joins_as == HOLO_FULL ||
        (is_attached && pair->joins_as != HOLO_INNER && pair->joins_as != HOLO_SEMI))
        return NIL;
    List *passed = list_copy(filters);
    ListCell *key;
    ListCell *other_key;
    forboth (key, side->keys, other_key, other->keys)
        if (is_integer_key(lfirst(key)))
            passed =
                list_concat(passed, holo_filters_through(filters, list_make1(lfirst(other_key)),
                                                         list_make1(lfirst(key))));
    return passed;
}

static HoloJoinFilter **create_filters(const HoloLowering *lowering, const HoloJoinPlan *plan,
                                       Side *probe)
{
    HoloJoinFilter **filters = palloc0(list_length(probe->keys) * sizeof(HoloJoinFilter *));
    ListCell *cell;
    foreach (cell, probe->keys) {
        const Var *column = holo_as_column(lfirst(cell));
        if (plan->probe.kept > HOLO_KEEP_MATCHED || column == NULL ||
            !holo_key_is_as_stored(lfirst(cell)))
            continue;
        HoloColumnFilter *filter = palloc(sizeof *filter);
        *filter = (HoloColumnFilter){holo_join_filter_create(holo_worker_arena(lowering->run, 0)),
                                     column->varattno};
        filters[foreach_current_index(cell)] = filter->filter;
        probe->filters = lappend(probe->filters, filter);
    }
    return filters;
}

/* Returns the numbers of the operator's columns, with 0 for a key that is none of the step's. */
static List *lower_side(const HoloLowering *lowering, const Side *side, HoloJoinSide *lowered)
{
    HoloLowered input =
        holo_lower_step(lowering, side->step,
                        holo_columns_used(list_make2(side->columns, side->keys)), side->filters);
    HoloSpec spec = {.outputs = list_concat_copy(side->columns, side->bounded),
                     .join_keys = side->keys};
    HoloExprList all = holo_plan_over(lowering, &input, spec)->outputs;

    List *numbers = NIL;
    ListCell *cell;
    foreach (cell, side->columns)
        numbers = lappend_int(numbers, lfirst_node(Var, cell)->varattno);
    while (list_length(numbers) < list_length(spec.outputs))
        numbers = lappend_int(numbers, 0);
    uint32 *keys = palloc(list_length(side->keys) * sizeof *keys);
    for (int i = 0; i < list_length(side->keys); i++) {
        const HoloExpr *key = all.items[list_length(spec.outputs) + i];
        for (keys[i] = 0; (int)keys[i] < list_length(numbers) && all.items[keys[i]] != key;)
            keys[i]++;
        all.items[keys[i]] = key;
        if ((int)keys[i] == list_length(numbers))
            numbers = lappend_int(numbers, 0);
    }
    lowered->source = input.source;
    lowered->columns = (HoloExprList){all.items, list_length(numbers)};
    lowered->keys = keys;
    return numbers;
}

/* Returns the value that each is compared with. */
static List *add_bounds(const HoloStep *pair, Side *build, HoloJoinPlan *plan)
{
    List *comparisons = holo_bounds_on(build->step, pair->conditions);
    HoloJoinBound *bounds = plan->bounds = palloc(list_length(comparisons) * sizeof *bounds);
    List *stored = list_copy(build->columns);
    List *values = NIL;
    ListCell *cell;
    foreach (cell, comparisons) {
        const HoloComparison *comparison = lfirst(cell);
        bounds[plan->bound_count++] =
            (HoloJoinBound){.column = holo_place_in(&stored, comparison->own),
                            .is_upper = comparison->is_upper,
                            .is_strict = comparison->is_strict};
        values = lappend(values, comparison->other);
    }
    build->bounded = list_copy_tail(stored, list_length(build->columns));
    return values;
}

/* PostgreSQL could start with either side of an inner join, or of a semi join with a key. */
static bool waits_for_rows(const HoloStep *pair)
{
    return pair->builds_attached && ((HoloStep *)lsecond(pair->inputs))->may_fail &&
           pair->joins_as != HOLO_INNER && (pair->joins_as != HOLO_SEMI || pair->keys == NIL);
}

HoloLowered holo_lower_pair(const HoloLowering *lowering, HoloStep *pair, const Bitmapset *wanted,
                            List *filters)
{
    Bitmapset *needed = bms_add_members(holo_columns_used(pair->conditions), wanted);
    Side probe = {.step = linitial(pair->inputs),
                  .keys = pair->keys,
                  .columns = holo_vars_given(linitial(pair->inputs), needed)};
    Side build = {.step = lsecond(pair->inputs),
                  .keys = pair->exprs,
                  .columns = holo_vars_given(lsecond(pair->inputs), needed)};
    probe.filters = filters_for(pair, &probe, &build, filters);
    build.filters = filters_for(pair, &build, &probe, filters);

    HoloJoinPlan *plan = palloc0(sizeof *plan);
    plan->key_count = list_length(pair->keys);
    choose_kept_rows(pair, plan);
    List *values = add_bounds(pair, &build, plan);
    plan->filters = create_filters(lowering, plan, &probe);
    HoloLowered result = {.columns = lower_side(lowering, &probe, &plan->probe)};
    result.columns = list_concat(result.columns, lower_side(lowering, &build, &plan->build));
    if (waits_for_rows(pair)) {
        plan->probe.source = holo_witness_operator(plan->probe.source);
        plan->build.source = holo_gate_operator(plan->build.source, plan->probe.source);
    }
    if (pair->columns != NIL)
        result.columns = lappend_int(result.columns, linitial_node(Var, pair->columns)->varattno);
    HoloSpec spec = {.outputs = list_concat_copy(pair->conditions, values)};
    plan->conditions = holo_plan_over(lowering, &result, spec)->outputs;
    plan->conditions.count -= plan->bound_count;
    for (uint32 i = 0; i < plan->bound_count; i++)
        plan->bounds[i].value = plan->conditions.items[plan->conditions.count + i];
    result.source = holo_join_create(lowering->run, plan);
    return result;
}
