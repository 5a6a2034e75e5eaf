#include "pg/query/operators.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "core/exec/sort.h"
#include "core/exec/steps.h"
#include "core/exec/unnest.h"
#include "pg/translate/elements.h"
#include "pg/plan/groups.h"
#include "pg/plan/lower.h"
#include "pg/plan/translate.h"

HoloPlan *holo_plan_over(const HoloLowering *lowering, const HoloLowered *input, HoloSpec spec)
{
    HoloPlan *plan = palloc(sizeof *plan);
    spec.user = lowering->user;
    spec.attnums = input->columns;
    List *attnums = holo_lower(&spec, lowering->parent, holo_worker_arena(lowering->run, 0), plan);
    if (list_length(attnums) > list_length(input->columns))
        elog(ERROR, "a step of a holo plan lacks column %d", llast_int(attnums));
    return plan;
}

List *holo_column_numbers(List *columns)
{
    List *numbers = NIL;
    ListCell *cell;
    foreach (cell, columns)
        numbers = lappend_int(numbers, lfirst_node(Var, cell)->varattno);
    return numbers;
}

List *holo_filters_through(List *filters, List *columns, List *counterparts)
{
    List *passed = NIL;
    ListCell *cell;
    foreach (cell, filters) {
        const HoloColumnFilter *filter = lfirst(cell);
        ListCell *column;
        ListCell *counterpart;
        forboth (column, columns, counterpart, counterparts) {
            const Var *from = holo_as_column(lfirst(column));
            const Var *to = holo_as_column(lfirst(counterpart));
            if (from == NULL || to == NULL || from->varattno != filter->column)
                continue;
            HoloColumnFilter *copy = palloc(sizeof *copy);
            *copy = (HoloColumnFilter){filter->filter, to->varattno};
            passed = lappend(passed, copy);
        }
    }
    return passed;
}

HoloLowered holo_lower_first_input(const HoloLowering *lowering, const HoloStep *step,
                                   const Bitmapset *passed_on, List *filters)
{
    Bitmapset *used =
        holo_columns_used(list_make4(step->exprs, step->keys, step->conditions, step->frame));
    return holo_lower_step(lowering, holo_first_input(step), bms_add_members(used, passed_on),
                           filters);
}

static HoloLowered lower_input(const HoloLowering *lowering, const HoloStep *step, List *filters)
{
    HoloInput *input = lowering->inputs[step->number];
    ListCell *cell;
    ListCell *column;
    foreach (cell, filters)
        foreach (column, step->columns)
            if (lfirst_node(Var, column)->varattno == ((HoloColumnFilter *)lfirst(cell))->column)
                holo_input_add_filter(input, foreach_current_index(column),
                                      ((HoloColumnFilter *)lfirst(cell))->filter);
    return (HoloLowered){holo_input_operator(input), holo_column_numbers(step->columns)};
}

/* As outputs, since conditions would have their subqueries run before any row needs them. */
static HoloLowered lower_filter(const HoloLowering *lowering, const HoloStep *step,
                                const Bitmapset *wanted, List *filters)
{
    HoloStep *below = holo_first_input(step);
    if (below->kind == HOLO_STEP_WINDOW)
        below->top = holo_top_rows_of(below, step->conditions);
    HoloLowered input = holo_lower_first_input(lowering, step, wanted, filters);
    const HoloPlan *plan =
        holo_plan_over(lowering, &input, (HoloSpec){.outputs = step->conditions});
    return (HoloLowered){holo_filter_operator(input.source, plan->outputs), input.columns};
}

static HoloLowered lower_compute(const HoloLowering *lowering, const HoloStep *step,
                                 const Bitmapset *wanted, List *filters)
{
    HoloLowered input = holo_lower_first_input(
        lowering, step, wanted,
        list_concat(holo_filters_through(filters, step->columns, step->exprs), filters));
    List *kept = holo_vars_given(holo_first_input(step), wanted);
    const HoloPlan *plan = holo_plan_over(
        lowering, &input, (HoloSpec){.outputs = list_concat_copy(kept, step->exprs)});
    return (HoloLowered){holo_compute_operator(input.source, plan->outputs),
                         holo_column_numbers(list_concat(kept, step->columns))};
}

/* A filter on a key drops whole groups. */
static HoloLowered lower_aggregate(const HoloLowering *lowering, const HoloStep *step,
                                   List *filters)
{
    List *on_keys = holo_filters_through(holo_filters_through(filters, step->columns, step->exprs),
                                         step->keys, step->keys);
    HoloLowered input = holo_lower_first_input(lowering, step, NULL, on_keys);
    const HoloPlan *plan =
        holo_plan_over(lowering, &input,
                       (HoloSpec){.is_grouped = true, .keys = step->keys, .outputs = step->exprs});
    return (HoloLowered){holo_compute_operator(
                             holo_aggregate_operator(input.source, plan->aggregate), plan->outputs),
                         holo_column_numbers(step->columns)};
}

static uint64 evaluate_bound(const HoloLowering *lowering, Expr *expr, bool is_limit)
{
    uint64 bound =
        holo_evaluate_bound(expr, lowering->parent, lowering->user, is_limit ? PG_INT64_MAX : 0);
    if ((int64)bound < 0)
        ereport(ERROR, (errcode(is_limit ? ERRCODE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE
                                         : ERRCODE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE),
                        errmsg("%s must not be negative", is_limit ? "LIMIT" : "OFFSET")));
    return bound;
}

HoloPlan *holo_sort_plan(const HoloLowering *lowering, const HoloStep *step,
                         const HoloLowered *input, List *outputs)
{
    HoloSpec spec = {.outputs = list_copy(outputs)};
    ListCell *key;
    ListCell *direction;
    forboth (key, step->keys, direction, step->details)
        spec.sort_keys =
            lappend(spec.sort_keys, lcons_int(holo_place_in(&spec.outputs, lfirst(key)),
                                              list_copy(lfirst(direction))));
    return holo_plan_over(lowering, input, spec);
}

static HoloLowered sort_input(const HoloLowering *lowering, const HoloStep *step,
                              const HoloLowered *input, const Bitmapset *wanted, uint64 limit)
{
    List *kept = holo_vars_given(holo_first_input(step), wanted);
    HoloPlan *plan = holo_sort_plan(lowering, step, input, list_concat_copy(kept, step->exprs));
    plan->limit = Max(limit, 1);
    return (HoloLowered){holo_sort_operator(input->source, plan),
                         holo_column_numbers(list_concat(kept, step->columns))};
}

static HoloLowered lower_sort(const HoloLowering *lowering, const HoloStep *step,
                              const Bitmapset *wanted, List *filters)
{
    bool is_bounded = step->limit != NULL || step->offset != NULL;
    uint64 offset = evaluate_bound(lowering, step->offset, false);
    uint64 limit = evaluate_bound(lowering, step->limit, true);
    HoloLowered result = holo_lower_first_input(lowering, step, wanted, is_bounded ? NIL : filters);
    if (step->keys != NIL)
        result = sort_input(lowering, step, &result, wanted, offset + limit);
    if (is_bounded)
        result.source = holo_limit_operator(result.source, offset, limit);
    return result;
}

static HoloLowered lower_union(const HoloLowering *lowering, const HoloStep *step, List *filters)
{
    HoloOperator **sources = palloc(list_length(step->inputs) * sizeof(HoloOperator *));
    ListCell *cell;
    ListCell *exprs;
    forboth (cell, step->inputs, exprs, step->exprs) {
        HoloLowered input =
            holo_lower_step(lowering, lfirst(cell), holo_columns_used(lfirst(exprs)),
                            holo_filters_through(filters, step->columns, lfirst(exprs)));
        sources[foreach_current_index(cell)] = holo_compute_operator(
            input.source,
            holo_plan_over(lowering, &input, (HoloSpec){.outputs = lfirst(exprs)})->outputs);
    }
    return (HoloLowered){holo_union_operator(lowering->run, sources, list_length(step->inputs)),
                         holo_column_numbers(step->columns)};
}

/* The lists are translated together, so that what they share is computed once. */
static HoloLowered lower_expansion(const HoloLowering *lowering, const HoloStep *step)
{
    HoloLowered input = holo_lower_first_input(lowering, step, NULL, NIL);
    HoloSpec spec = {0};
    ListCell *cell;
    foreach (cell, step->exprs)
        spec.outputs = list_concat(spec.outputs, lfirst(cell));
    const HoloExpr **all = holo_plan_over(lowering, &input, spec)->outputs.items;
    uint32 count = list_length(step->exprs);
    uint32 width = list_length(step->columns);
    HoloExprList *variants = palloc(count * sizeof *variants);
    for (size_t i = 0; i < count; i++)
        variants[i] = (HoloExprList){all + i * width, width};
    return (HoloLowered){holo_expand_operator(input.source, variants, count, step->number),
                         holo_column_numbers(step->columns)};
}

static HoloLowered lower_unnest(const HoloLowering *lowering, const HoloStep *step,
                                const Bitmapset *wanted, List *filters)
{
    HoloLowered input = holo_lower_first_input(lowering, step, wanted, filters);
    List *kept = holo_vars_given(holo_first_input(step), wanted);
    HoloExprList all =
        holo_plan_over(lowering, &input, (HoloSpec){.outputs = list_concat_copy(kept, step->keys)})
            ->outputs;
    uint32 count = list_length(step->keys);
    HoloElementType *types = palloc(count * sizeof *types);
    for (uint32 i = 0; i < count; i++)
        holo_element_type_of(exprType(list_nth(step->keys, (int)i)), &types[i]);
    HoloUnnestPlan *plan = palloc(sizeof *plan);
    *plan = (HoloUnnestPlan){{all.items, all.count - count},
                             {all.items + all.count - count, count},
                             types,
                             step->keeps_empty};
    return (HoloLowered){holo_unnest_operator(input.source, plan),
                         holo_column_numbers(list_concat(kept, step->columns))};
}

static HoloLowered lower(const HoloLowering *lowering, HoloStep *step, const Bitmapset *wanted,
                         List *filters)
{
    switch (step->kind) {
    case HOLO_STEP_INPUT:
        return lower_input(lowering, step, filters);
    case HOLO_STEP_JOIN:
        return lower_filter(lowering, step, wanted, filters);
    case HOLO_STEP_PAIR:
        return holo_lower_pair(lowering, step, wanted, filters);
    case HOLO_STEP_COMPUTE:
        return lower_compute(lowering, step, wanted, filters);
    case HOLO_STEP_AGGREGATE:
        return lower_aggregate(lowering, step, filters);
    case HOLO_STEP_SORT:
        return lower_sort(lowering, step, wanted, filters);
    case HOLO_STEP_UNION:
        return lower_union(lowering, step, filters);
    case HOLO_STEP_WINDOW:
        return holo_lower_window(lowering, step, wanted, filters);
    case HOLO_STEP_EXPAND:
        return lower_expansion(lowering, step);
    case HOLO_STEP_UNNEST:
        return lower_unnest(lowering, step, wanted, filters);
    case HOLO_STEP_NUMBER:
        return holo_lower_numbering(lowering, step, wanted, filters);
    case HOLO_STEP_DOMAIN:
        return holo_lower_domain(lowering, step);
    case HOLO_STEP_GATE:
        return holo_lower_gate(lowering, step, wanted, filters);
    case HOLO_STEP_FENCE:
        break;
    }
    pg_unreachable();
}

HoloLowered holo_lower_step(const HoloLowering *lowering, HoloStep *step, const Bitmapset *wanted,
                            List *filters)
{
    check_stack_depth();
    HoloLowered result = lower(lowering, step, wanted, filters);
    if (lowering->run->profile != NULL)
        result.source->profile = step->profile = palloc0(sizeof *step->profile);
    return result;
}
