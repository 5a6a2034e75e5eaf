#include "core/exec/steps.h"

#include "core/base/threads.h"
#include "core/exec/aggregate.h"
#include "core/exec/filter.h"

void holo_relay_open(HoloOperator *self)
{
    HoloOperator *source = ((HoloRelay *)self)->source;
    holo_open(source);
    self->lanes = source->lanes;
}

bool holo_relay_advance(HoloOperator *self)
{
    HoloOperator *source = ((HoloRelay *)self)->source;
    bool has_more = holo_advance(source);
    self->lanes = source->lanes;
    return has_more;
}

void *holo_relay_create(size_t size, HoloOperator *source, HoloChunk *(*next)(HoloOperator *, int))
{
    HoloRelay *relay = holo_alloc_zero(holo_worker_arena(source->run, 0), size);
    relay->self = (HoloOperator){holo_relay_open, next, holo_relay_advance, source->run,
                                 .is_plain = source->is_plain};
    relay->source = source;
    return relay;
}

typedef struct Narrowing {
    HoloRelay relay;
    HoloNarrower *narrower;
} Narrowing;

static HoloChunk *next_narrowed(HoloOperator *self, int lane)
{
    Narrowing *narrowing = (Narrowing *)self;
    for (HoloChunk *chunk; (chunk = holo_next(narrowing->relay.source, lane)) != NULL;) {
        narrowing->narrower->narrow(narrowing->narrower, chunk, lane);
        if (chunk->rows.count > 0)
            return chunk;
    }
    return NULL;
}

HoloOperator *holo_narrowing_operator(HoloOperator *source, HoloNarrower *narrower)
{
    Narrowing *narrowing = holo_relay_create(sizeof *narrowing, source, next_narrowed);
    narrowing->narrower = narrower;
    return &narrowing->relay.self;
}

typedef struct FilterLane {
    HoloFilter *filter;
    HoloChunk *chunk;
    HoloSelection put_off; /* its other rows, among which one fails */
} FilterLane;

typedef struct Filtering {
    HoloRelay relay;
    FilterLane **lanes;
} Filtering;

static void apply_filter(void *argument)
{
    FilterLane *lane = argument;
    holo_filter_apply(lane->filter, lane->chunk);
}

static HoloChunk *next_filtered(HoloOperator *self, int index)
{
    HoloRelay *relay = (HoloRelay *)self;
    FilterLane *lane = ((Filtering *)self)->lanes[index];
    if (lane == NULL) {
        HoloArena *arena = holo_worker_arena(self->run, index);
        lane = ((Filtering *)self)->lanes[index] = HOLO_ZEROS(arena, FilterLane, 1);
        lane->filter = holo_filter_create(relay->exprs, arena);
    }
    do {
        if (lane->put_off.count == 0) {
            lane->chunk = holo_next(relay->source, index);
            if (lane->chunk == NULL)
                return NULL;
            lane->put_off = lane->chunk->rows;
        }
        holo_chunk_take_sound_rows(lane->chunk, &lane->put_off, apply_filter, lane);
    } while (lane->chunk->rows.count == 0);
    return lane->chunk;
}

HoloOperator *holo_filter_operator(HoloOperator *source, HoloExprList conditions)
{
    Filtering *filtering = holo_relay_create(sizeof *filtering, source, next_filtered);
    filtering->relay.exprs = conditions;
    filtering->lanes =
        HOLO_ZEROS(holo_worker_arena(source->run, 0), FilterLane *, source->run->workers);
    return &filtering->relay.self;
}

typedef struct ComputeLane {
    HoloChunk chunk;
    HoloBatch batch;
    HoloEvaluator *input;
    const HoloExpr **columns;
} ComputeLane;

static HoloVector read_computed(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                                HoloArena *arena HOLO_UNUSED)
{
    const ComputeLane *lane = HOLO_CONTAINER(batch, ComputeLane, batch);
    return holo_evaluate(lane->input, lane->columns[column], rows);
}

static HoloChunk *begin_computed(ComputeLane *lane, const HoloChunk *input, HoloExprList columns)
{
    lane->batch = (HoloBatch){input->rows.span, read_computed};
    lane->input = input->evaluator;
    lane->columns = columns.items;
    holo_chunk_begin(&lane->chunk, &lane->batch);
    lane->chunk.rows = input->rows;
    return &lane->chunk;
}

static HoloChunk *next_computed(HoloOperator *self, int lane)
{
    HoloRelay *relay = (HoloRelay *)self;
    const HoloChunk *input = holo_next(relay->source, lane);
    return input != NULL
               ? begin_computed(holo_lane(self->run, &relay->lanes, lane), input, relay->exprs)
               : NULL;
}

HoloOperator *holo_compute_operator(HoloOperator *source, HoloExprList columns)
{
    HoloRelay *relay = holo_relay_create(sizeof *relay, source, next_computed);
    relay->exprs = columns;
    relay->lanes = holo_lanes(source->run, sizeof(ComputeLane));
    return &relay->self;
}

typedef struct Expansion {
    HoloRelay relay;
    const HoloExprList *variants;
    uint32_t count;
    uint32_t constant_count;
    bool is_ending; /* in a last phase, for the constant rows */
} Expansion;

typedef struct ExpansionLane {
    ComputeLane compute;
    const HoloChunk *input;
    uint32_t left; /* of the variants */
    HoloChunk blank;
    HoloVectorBatch no_columns;
} ExpansionLane;

static HoloChunk *next_expanded(HoloOperator *self, int index)
{
    Expansion *expansion = (Expansion *)self;
    ExpansionLane *lane = holo_lane(self->run, &expansion->relay.lanes, index);
    if (lane->left == 0) {
        lane->input = expansion->is_ending ? NULL : holo_next(expansion->relay.source, index);
        if (lane->input == NULL)
            return NULL;
        lane->left = expansion->count - expansion->constant_count;
    }
    holo_poll();
    uint32_t end = expansion->count - (expansion->is_ending ? 0 : expansion->constant_count);
    return begin_computed(&lane->compute, lane->input, expansion->variants[end - lane->left--]);
}

static bool advance_expansion(HoloOperator *self)
{
    Expansion *expansion = (Expansion *)self;
    if (expansion->is_ending)
        return false;
    if (holo_relay_advance(self))
        return true;
    ExpansionLane *lane = holo_lane(self->run, &expansion->relay.lanes, 0);
    lane->blank.evaluator = holo_evaluator_create(holo_worker_arena(self->run, 0));
    lane->no_columns = holo_vector_batch(NULL, 1);
    holo_chunk_begin(&lane->blank, &lane->no_columns.batch);
    lane->input = &lane->blank;
    lane->left = expansion->constant_count;
    self->lanes = 1;
    return expansion->is_ending = true;
}

HoloOperator *holo_expand_operator(HoloOperator *source, const HoloExprList *variants,
                                   uint32_t count, uint32_t constant_count)
{
    Expansion *expansion = holo_relay_create(sizeof *expansion, source, next_expanded);
    expansion->relay.self.advance = advance_expansion;
    expansion->relay.self.is_plain = false;
    expansion->relay.lanes = holo_lanes(source->run, sizeof(ExpansionLane));
    expansion->variants = variants;
    expansion->count = count;
    expansion->constant_count = constant_count;
    return &expansion->relay.self;
}

typedef struct Limit {
    HoloRelay relay;
    uint64_t first;
    uint64_t end;
    _Atomic uint64_t seen;
} Limit;

static HoloChunk *next_limited(HoloOperator *self, int lane)
{
    Limit *limit = (Limit *)self;
    HoloChunk *chunk;
    while (limit->seen < limit->end && (chunk = holo_next(limit->relay.source, lane)) != NULL) {
        HoloSelection *rows = &chunk->rows;
        uint64_t before = atomic_fetch_add(&limit->seen, rows->count);
        if (before >= limit->end || before + rows->count <= limit->first)
            continue;
        *rows = holo_selection_first(rows, (uint32_t)HOLO_MIN(limit->end - before, rows->count));
        if (before < limit->first) {
            HoloSelection skipped = holo_selection_first(rows, (uint32_t)(limit->first - before));
            holo_selection_remove(rows, skipped.bits);
        }
        return chunk;
    }
    return NULL;
}

static void open_limit(HoloOperator *self)
{
    if (((Limit *)self)->end > 0)
        holo_relay_open(self);
}

static bool advance_limit(HoloOperator *self)
{
    return ((Limit *)self)->seen < ((Limit *)self)->end && holo_relay_advance(self);
}

HoloOperator *holo_limit_operator(HoloOperator *source, uint64_t offset, uint64_t count)
{
    Limit *limit = holo_relay_create(sizeof *limit, source, next_limited);
    limit->relay.self.open = open_limit;
    limit->relay.self.advance = advance_limit;
    limit->relay.self.is_plain = false;
    limit->first = offset;
    limit->end = count > 0 ? offset + count : 0;
    return &limit->relay.self;
}

/* Neighbouring plain sources, such as partitions, share a phase. */
typedef struct Union {
    HoloOperator self;
    HoloOperator **sources;
    uint32_t count;
    uint32_t first; /* of this phase */
    uint32_t end;
    uint32_t *places; /* of each lane */
} Union;

static void begin_union_phase(Union *all)
{
    all->self.lanes = 0;
    for (uint32_t i = all->first; i < all->end; i++)
        all->self.lanes = HOLO_MAX(all->self.lanes, all->sources[i]->lanes);
    for (int lane = 0; lane < all->self.lanes; lane++)
        all->places[lane] = all->first;
}

static void open_union(HoloOperator *self)
{
    Union *all = (Union *)self;
    all->first = all->end;
    while (all->end < all->count &&
           (all->end == all->first ||
            (all->sources[all->end]->is_plain && all->sources[all->first]->is_plain)))
        holo_open(all->sources[all->end++]);
    begin_union_phase(all);
}

static HoloChunk *next_of_union(HoloOperator *self, int lane)
{
    Union *all = (Union *)self;
    for (; all->places[lane] < all->end; all->places[lane]++) {
        HoloChunk *chunk = holo_next(all->sources[all->places[lane]], lane);
        if (chunk != NULL)
            return chunk;
    }
    return NULL;
}

static bool advance_union(HoloOperator *self)
{
    Union *all = (Union *)self;
    bool goes_on = false;
    for (uint32_t i = all->first; i < all->end; i++)
        goes_on = holo_advance(all->sources[i]);
    if (goes_on)
        begin_union_phase(all);
    else if (all->end < all->count)
        open_union(self);
    else
        return false;
    return true;
}

HoloOperator *holo_union_operator(HoloQueryRun *run, HoloOperator **sources, uint32_t count)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    Union *all = HOLO_NEW(arena, Union);
    *all =
        (Union){{.open = open_union, .next = next_of_union, .advance = advance_union, .run = run},
                sources,
                count,
                .places = HOLO_ARRAY(arena, uint32_t, run->workers)};
    return &all->self;
}

typedef struct Aggregation {
    HoloOperator self;
    HoloOperator *source;
    HoloAggregator *aggregator;
} Aggregation;

static void open_aggregation(HoloOperator *self)
{
    Aggregation *aggregation = (Aggregation *)self;
    holo_drain(aggregation->source, holo_aggregator_sink(aggregation->aggregator));
    self->lanes = holo_aggregator_seal(aggregation->aggregator);
}

static HoloChunk *next_groups(HoloOperator *self, int lane)
{
    return holo_aggregator_next(((Aggregation *)self)->aggregator, lane);
}

static bool end_aggregation(HoloOperator *self)
{
    holo_aggregator_release(((Aggregation *)self)->aggregator);
    return false;
}

HoloOperator *holo_aggregate_operator(HoloOperator *source, const HoloAggregatePlan *plan)
{
    Aggregation *aggregation = HOLO_NEW(holo_worker_arena(source->run, 0), Aggregation);
    *aggregation = (Aggregation){{.open = open_aggregation,
                                  .next = next_groups,
                                  .advance = end_aggregation,
                                  .run = source->run},
                                 source,
                                 holo_aggregator_create(source->run, plan)};
    return &aggregation->self;
}

typedef struct Stored {
    HoloOperator self;
    const HoloRowStore *(*fetch)(void *argument);
    void *argument;
    HoloStoreReader reader;
    HoloLanes lanes;
} Stored;

static void open_stored(HoloOperator *self)
{
    Stored *stored = (Stored *)self;
    const HoloRowStore *store = stored->reader.store = stored->fetch(stored->argument);
    int writers = 0;
    for (int lane = 0; lane < self->run->workers; lane++)
        writers += store->writers[lane] != NULL;
    self->lanes = writers > 1 ? holo_lanes_for(self->run, store->rows, store->block_count) : 1;
}

static HoloChunk *next_stored(HoloOperator *self, int lane)
{
    Stored *stored = (Stored *)self;
    return holo_store_reader_next(&stored->reader, holo_lane(self->run, &stored->lanes, lane));
}

HoloOperator *holo_store_operator(HoloQueryRun *run, const HoloRowStore *(*fetch)(void *argument),
                                  void *argument)
{
    Stored *stored = HOLO_NEW(holo_worker_arena(run, 0), Stored);
    *stored = (Stored){
        {.open = open_stored, .next = next_stored, .advance = holo_no_more_phases, .run = run},
        fetch,
        argument,
        .lanes = holo_lanes(run, sizeof(HoloStoreLane))};
    return &stored->self;
}
