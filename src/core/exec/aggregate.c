/*
 * An aggregate with DISTINCT first groups its rows by the keys and its argument together. Those
 * groups then feed its accumulator in the main grouping, as rows would.
 */
#include "core/exec/aggregate.h"

#include "core/base/threads.h"
#include "core/exec/grouping.h"
#include "core/exec/morsel.h"

typedef struct Distinct {
    HoloAggregator *aggregator;
    uint32_t aggregate;
    HoloGrouping *grouping; /* NULL without DISTINCT */
    bool keeps_value;       /* beside the key, because the key is not the value itself */
} Distinct;

/* The plan's columns, computed from a batch of groups when they are read. */
typedef struct Worker {
    HoloBatch columns;
    const HoloAggregatePlan *plan;
    HoloEvaluator *group_evaluator;
    HoloChunk chunk;
    HoloArena scratch;
} Worker;

struct HoloAggregator {
    HoloSink sink;
    HoloQueryRun *run;
    const HoloAggregatePlan *plan;
    HoloGroupLayout *layout;
    HoloGrouping *grouping;
    Distinct *distincts; /* for each aggregate */
    bool has_only_distincts;
    Worker **workers;
    HoloSink *next;
};

static HoloVector any_rows(uint32_t count)
{
    static const int64_t zero;
    return (HoloVector){.type = HOLO_INT, .count = count, .is_constant = true, .ints = &zero};
}

static void accumulate(HoloAggregator *aggregator, HoloChunk *chunk, uint32_t index,
                       HoloRowGroups groups, const HoloSelection *rows)
{
    const HoloAccumulator *accumulator = &aggregator->layout->accumulators[index];
    const HoloExpr *argument = aggregator->plan->aggregates[index].argument;

    /* A column's zone may spare decoding it. */
    uint32_t column;
    if (chunk->zones != NULL && argument != NULL && holo_expr_is_column(argument, &column)) {
        if (accumulator->kind == HOLO_COUNT &&
            (!chunk->segment_zones->zone(chunk->segment_zones, column).has_nulls ||
             !chunk->zones->zone(chunk->zones, column).has_nulls))
            argument = NULL;
        else if (holo_accumulator_ignores_repeats(accumulator) && groups.all != NULL &&
                 !holo_accumulator_may_change(accumulator, groups.all,
                                              chunk->zones->zone(chunk->zones, column)))
            return;
    }
    if (rows->count < chunk->rows.count && groups.each != NULL) {
        HoloSelection relative = holo_selection_within(rows, &chunk->rows);
        groups = holo_select_groups(groups, &relative, chunk->arena);
    }
    HoloVector values = argument != NULL ? holo_evaluate_briefly(chunk->evaluator, argument, rows)
                                         : any_rows(rows->count);
    holo_grouping_accumulate(aggregator->grouping, chunk->worker, index, groups, values,
                             chunk->arena);
}

/* Returns whether every row of the chunk went in. */
static bool add_distinct(const Distinct *distinct, HoloChunk *chunk, const HoloVector *keys,
                         HoloSelection rows)
{
    const HoloAggregatePlan *plan = distinct->aggregator->plan;
    const HoloAggregate *aggregate = &plan->aggregates[distinct->aggregate];
    HoloVector value = holo_evaluate(chunk->evaluator, aggregate->distinct.expr, &rows);
    if (value.is_constant && holo_vector_is_null(&value, 0))
        return false;
    if (!value.is_constant && value.nulls != NULL) {
        HoloSelection present;
        holo_select_all(&present, value.count);
        holo_selection_remove(&present, value.nulls);
        if (present.count == 0)
            return false;
        holo_selection_refine(&rows, present.bits);
        value = holo_vector_select(&value, &present, chunk->arena);
    }

    HoloSelection relative = holo_selection_within(&rows, &chunk->rows);
    HoloVector *pair = HOLO_ARRAY(chunk->arena, HoloVector, plan->key_count + 1);
    for (uint32_t i = 0; i < plan->key_count; i++)
        pair[i] = holo_vector_select(&keys[i], &relative, chunk->arena);
    pair[plan->key_count] = value;
    HoloRowGroups groups =
        holo_grouping_find(distinct->grouping, chunk->worker, pair, rows.count, chunk->arena);
    if (distinct->keeps_value)
        holo_grouping_accumulate(distinct->grouping, chunk->worker, 0, groups,
                                 holo_evaluate(chunk->evaluator, aggregate->argument, &rows),
                                 chunk->arena);
    return rows.count == chunk->rows.count;
}

static void consume(HoloSink *sink, HoloChunk *chunk)
{
    HoloAggregator *aggregator = (HoloAggregator *)sink;
    const HoloAggregatePlan *plan = aggregator->plan;
    uint64_t start = holo_profile_clock(aggregator->run);
    HoloVector *keys = HOLO_ARRAY(chunk->arena, HoloVector, plan->key_count);
    for (uint32_t i = 0; i < plan->key_count; i++)
        keys[i] = holo_evaluate(chunk->evaluator, plan->keys[i].expr, &chunk->rows);

    HoloRowGroups groups = {0};
    bool has_groups = !aggregator->has_only_distincts;
    if (has_groups)
        groups = holo_grouping_find(aggregator->grouping, chunk->worker, keys, chunk->rows.count,
                                    chunk->arena);
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        HoloSelection filtered;
        const HoloSelection *rows = &chunk->rows;
        if (plan->aggregates[i].filter != NULL) {
            filtered = chunk->rows;
            holo_evaluate_filter(chunk->evaluator, plan->aggregates[i].filter, &filtered);
            rows = &filtered;
        }
        if (rows->count > 0 && aggregator->distincts[i].grouping != NULL)
            has_groups |= add_distinct(&aggregator->distincts[i], chunk, keys, *rows);
        else if (rows->count > 0)
            accumulate(aggregator, chunk, i, groups, rows);
    }
    /* A group exists even if no aggregate took any of its rows. */
    if (!has_groups)
        holo_grouping_find(aggregator->grouping, chunk->worker, keys, chunk->rows.count,
                           chunk->arena);
    HOLO_PROFILE(aggregator->run, aggregate, start, 0);
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena HOLO_UNUSED)
{
    Worker *worker = (Worker *)batch;
    return holo_evaluate(worker->group_evaluator, worker->plan->columns.items[column], rows);
}

static Worker *worker_of(HoloAggregator *aggregator, int index)
{
    if (aggregator->workers[index] != NULL)
        return aggregator->workers[index];
    HoloArena *arena = holo_worker_arena(aggregator->run, index);
    Worker *worker = HOLO_NEW(arena, Worker);
    worker->columns.read = read_column;
    worker->plan = aggregator->plan;
    worker->group_evaluator = holo_evaluator_create(arena);
    worker->chunk.worker = index;
    worker->chunk.evaluator = holo_evaluator_create(arena);
    worker->scratch = holo_arena(arena->memory);
    return aggregator->workers[index] = worker;
}

static bool is_summary_kind(const HoloAggregate *aggregate)
{
    uint32_t column;
    if (aggregate->filter != NULL || aggregate->distinct.expr != NULL ||
        (aggregate->argument != NULL && !holo_expr_is_column(aggregate->argument, &column)))
        return false;
    return aggregate->kind == HOLO_COUNT ||
           ((aggregate->kind == HOLO_LEAST || aggregate->kind == HOLO_GREATEST) &&
            holo_expr_type(aggregate->argument) != HOLO_BYTES);
}

/* Finds what stands for a segment's rows: a value, and how often. False if it cannot be told. */
static bool summary_of(const HoloAggregate *aggregate, const HoloMorsel *morsel, HoloValue *value,
                       uint32_t *count)
{
    uint32_t column;
    *count = holo_segment_rows(holo_morsel_segment(morsel)->segment);
    if (aggregate->argument == NULL || !holo_expr_is_column(aggregate->argument, &column))
        return true;
    HoloZone zone = holo_morsel_zone(morsel, column);
    if (!zone.has_values) {
        *count = 0;
        return true;
    }
    if (aggregate->kind != HOLO_COUNT) {
        *value = aggregate->kind == HOLO_LEAST ? zone.min : zone.max;
        *count = 1;
        return zone.has_bounds && !zone.is_loose;
    }
    if (!zone.has_nulls)
        return true;
    const HoloColumnSummary *summary = holo_morsel_summary(morsel, column);
    *count -= summary->null_count;
    return summary->is_null_count_exact;
}

static bool can_summarize(HoloSink *sink, const HoloMorsel *morsel)
{
    const HoloAggregatePlan *plan = ((HoloAggregator *)sink)->plan;
    bool can = holo_morsel_segment(morsel)->hidden == NULL;
    for (uint32_t i = 0; can && i < plan->aggregate_count; i++)
        can = summary_of(&plan->aggregates[i], morsel, &(HoloValue){0}, &(uint32_t){0});
    return can;
}

static void summarize(HoloSink *sink, int worker, const HoloMorsel *morsel)
{
    HoloAggregator *aggregator = (HoloAggregator *)sink;
    HoloArena *scratch = &worker_of(aggregator, worker)->scratch;
    holo_arena_reset(scratch);
    HoloRowGroups groups = holo_grouping_find(aggregator->grouping, worker, NULL, 1, scratch);
    for (uint32_t i = 0; i < aggregator->plan->aggregate_count; i++) {
        const HoloAggregate *aggregate = &aggregator->plan->aggregates[i];
        HoloValue value = {0};
        uint32_t count;
        summary_of(aggregate, morsel, &value, &count);
        HoloType type =
            aggregate->kind == HOLO_COUNT ? HOLO_INT : holo_expr_type(aggregate->argument);
        if (count > 0)
            holo_grouping_accumulate(aggregator->grouping, worker, i, groups,
                                     holo_vector_constant(type, &value, count, scratch), scratch);
    }
}

static void consume_distinct_pairs(const Distinct *distinct, int worker, HoloGroupBatch *finished)
{
    HoloBatch *pairs = &finished->batch;
    HoloAggregator *aggregator = distinct->aggregator;
    uint64_t start = holo_profile_clock(aggregator->run);
    HoloArena *scratch = &worker_of(aggregator, worker)->scratch;
    holo_arena_reset(scratch);
    HoloSelection rows;
    holo_select_all(&rows, pairs->count);

    uint32_t key_count = aggregator->plan->key_count;
    HoloVector *keys = HOLO_ARRAY(scratch, HoloVector, key_count);
    bool are_interned = !holo_grouping_has_spilled(distinct->grouping);
    for (uint32_t i = 0; i < key_count; i++)
        keys[i] = (are_interned ? holo_unpack_interned_key : holo_unpack_key)(
            finished->layout, i, finished->groups, pairs->count, scratch);
    HoloRowGroups groups =
        holo_grouping_find(aggregator->grouping, worker, keys, pairs->count, scratch);
    HoloVector values = aggregator->plan->aggregates[distinct->aggregate].kind == HOLO_COUNT
                            ? any_rows(pairs->count)
                            : pairs->read(pairs, key_count + distinct->keeps_value, &rows, scratch);
    holo_grouping_accumulate(aggregator->grouping, worker, distinct->aggregate, groups, values,
                             scratch);
    HOLO_PROFILE(aggregator->run, aggregate, start, 0);
}

static void drain_distinct(void *argument, uint32_t lane, int worker HOLO_UNUSED)
{
    const Distinct *distinct = argument;
    for (HoloGroupBatch *pairs;
         (pairs = holo_grouping_next(distinct->grouping, (int)lane)) != NULL;)
        consume_distinct_pairs(distinct, (int)lane, pairs);
}

int holo_aggregator_seal(HoloAggregator *aggregator)
{
    const HoloAggregatePlan *plan = aggregator->plan;
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        Distinct *distinct = &aggregator->distincts[i];
        if (distinct->grouping == NULL)
            continue;
        int lanes = holo_grouping_seal(distinct->grouping);
        holo_run_each(lanes, (uint32_t)lanes, drain_distinct, distinct);
        holo_grouping_release(distinct->grouping, true);
    }
    /* With no keys there is one group, even of no rows. */
    if (plan->key_count == 0)
        holo_grouping_find(aggregator->grouping, 0, NULL, 1, holo_worker_arena(aggregator->run, 0));
    return holo_grouping_seal(aggregator->grouping);
}

HoloChunk *holo_aggregator_next(HoloAggregator *aggregator, int index)
{
    for (HoloGroupBatch *groups;
         (groups = holo_grouping_next(aggregator->grouping, index)) != NULL;) {
        uint64_t start = holo_profile_clock(aggregator->run);
        HOLO_TALLY(aggregator->run, aggregate.rows, groups->batch.count);
        Worker *worker = worker_of(aggregator, index);
        holo_evaluator_begin(worker->group_evaluator, &groups->batch);
        worker->columns.count = groups->batch.count;
        holo_chunk_begin(&worker->chunk, &worker->columns);
        holo_chunk_filter(&worker->chunk, aggregator->plan->having);
        HOLO_PROFILE(aggregator->run, having, start, worker->chunk.rows.count);
        if (worker->chunk.rows.count > 0)
            return &worker->chunk;
    }
    return NULL;
}

void holo_aggregator_release(HoloAggregator *aggregator)
{
    for (uint32_t i = 0; i < aggregator->plan->aggregate_count; i++)
        if (aggregator->distincts[i].grouping != NULL)
            holo_grouping_release(aggregator->distincts[i].grouping, false);
    holo_grouping_release(aggregator->grouping, false);
}

static void push_groups(void *argument, uint32_t lane, int worker HOLO_UNUSED)
{
    HoloAggregator *aggregator = argument;
    for (HoloChunk *chunk; (chunk = holo_aggregator_next(aggregator, (int)lane)) != NULL;)
        aggregator->next->consume(aggregator->next, chunk);
}

void holo_aggregator_into(HoloAggregator *aggregator, HoloSink *sink)
{
    int lanes = holo_aggregator_seal(aggregator);
    aggregator->next = sink;
    holo_run_each(lanes, (uint32_t)lanes, push_groups, aggregator);
    holo_aggregator_release(aggregator);
}

static HoloKeySpec key_spec(HoloGroupKey key, bool is_nullable)
{
    return (HoloKeySpec){holo_expr_type(key.expr), key.bits, is_nullable};
}

/* `keys` has room for one more than the plan's. */
static Distinct create_distinct(HoloAggregator *aggregator, uint32_t index, HoloKeySpec *keys,
                                HoloArena *arena)
{
    const HoloAggregate *aggregate = &aggregator->plan->aggregates[index];
    uint32_t key_count = aggregator->plan->key_count;
    keys[key_count] = key_spec(aggregate->distinct, false);
    HoloGroupLayout *layout = holo_group_layout(keys, key_count + 1, 1, arena);
    bool keeps_value =
        aggregate->kind != HOLO_COUNT && aggregate->distinct.expr != aggregate->argument;
    if (keeps_value)
        holo_group_layout_add(layout, HOLO_ANY_VALUE, holo_expr_type(aggregate->argument),
                              aggregate->order);
    return (Distinct){aggregator, index, holo_grouping_create(aggregator->run, layout),
                      keeps_value};
}

HoloAggregator *holo_aggregator_create(HoloQueryRun *run, const HoloAggregatePlan *plan)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    HoloAggregator *aggregator = HOLO_NEW(arena, HoloAggregator);
    *aggregator = (HoloAggregator){
        .sink.consume = consume,
        .run = run,
        .plan = plan,
        .distincts = HOLO_ZEROS(arena, Distinct, plan->aggregate_count),
        .has_only_distincts = true,
        .workers = HOLO_ZEROS(arena, Worker *, run->workers),
    };
    HoloKeySpec *keys = HOLO_ARRAY(arena, HoloKeySpec, plan->key_count + 1);
    for (uint32_t i = 0; i < plan->key_count; i++)
        keys[i] = key_spec(plan->keys[i], true);
    HoloGroupLayout *layout =
        holo_group_layout(keys, plan->key_count, plan->aggregate_count, arena);
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        const HoloAggregate *aggregate = &plan->aggregates[i];
        HoloType type =
            aggregate->argument != NULL ? holo_expr_type(aggregate->argument) : HOLO_INT;
        holo_group_layout_add(layout, aggregate->kind, type, aggregate->order);
        if (aggregate->distinct.expr != NULL)
            aggregator->distincts[i] = create_distinct(aggregator, i, keys, arena);
        else
            aggregator->has_only_distincts = false;
    }
    bool takes_summaries = plan->key_count == 0;
    for (uint32_t i = 0; i < plan->aggregate_count; i++)
        takes_summaries &= is_summary_kind(&plan->aggregates[i]);
    if (takes_summaries) {
        aggregator->sink.can_summarize = can_summarize;
        aggregator->sink.summarize = summarize;
    }
    aggregator->layout = layout;
    aggregator->grouping = holo_grouping_create(run, layout);
    return aggregator;
}

HoloSink *holo_aggregator_sink(HoloAggregator *aggregator)
{
    return &aggregator->sink;
}
