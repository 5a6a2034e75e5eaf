#include "core/exec/join_spill.h"

#include "core/base/threads.h"
#include "core/exec/spill.h"

/* About what a join's table, filters and marks take for each stored row. */
#define TABLE_BYTES_PER_ROW 24

/* Both sides, split equally often. */
typedef struct Level {
    struct Level *parent;
    HoloSpill *build;
    HoloSpill *probe;
    uint32_t next_part;
} Level;

typedef struct Lane {
    HoloStoreLane rows;
    const HoloSpillBlock *block;
} Lane;

struct HoloJoinSpill {
    HoloOperator reader; /* of the round's probe rows */
    HoloLanes lanes;
    HoloJoinPlan plan;
    HoloRowStore *store;
    HoloTempFile file;
    HoloSpillShape build_shape;
    HoloSpillShape probe_shape;
    _Atomic bool has_null_keys;

    Level *level;
    HoloSpillPart *build_part; /* of this round */
    HoloSpillPart *probe_part;
    uint64_t *matches; /* a bitmap for each block of the probe part, if the other has slices */
};

/* Takes the build side's rows: into the store while they fit, and then into `spill`. */
typedef struct Gatherer {
    HoloSink sink;
    const HoloJoinPlan *plan;
    HoloRowStore *store;
    HoloJoinSpill *_Atomic spill;
} Gatherer;

typedef struct ProbeSink {
    HoloSink sink;
    HoloExprList columns;
    HoloSpill *spill;
} ProbeSink;

static bool is_full(const HoloRowStore *store)
{
    return holo_row_store_is_full(store, TABLE_BYTES_PER_ROW);
}

static HoloSpillShape shape_of(HoloJoinSpill *spill, const HoloJoinSide *side, HoloArena *arena)
{
    HoloSpillShape shape = holo_spill_shape(spill->store->run, &spill->file, side->columns, arena);
    shape.keys = side->keys;
    shape.key_count = spill->plan.key_count;
    return shape;
}

/* Of the lanes that find the store full at once, the first has its way. */
static void start_spilling(Gatherer *gatherer, int lane)
{
    HoloQueryRun *run = gatherer->store->run;
    HoloArena *arena = holo_worker_arena(run, lane);
    HoloJoinSpill *spill = HOLO_NEW(arena, HoloJoinSpill);
    spill->plan = *gatherer->plan;
    spill->store = gatherer->store;
    spill->file = holo_temp_file(run->memory);
    spill->build_shape = shape_of(spill, &spill->plan.build, arena);
    spill->probe_shape = shape_of(spill, &spill->plan.probe, arena);
    spill->level = HOLO_NEW(arena, Level);
    spill->level->build = holo_spill_create(&spill->build_shape);
    HoloJoinSpill *none = NULL;
    if (!atomic_compare_exchange_strong(&gatherer->spill, &none, spill))
        holo_spill_free(spill->level->build);
}

static void spill_build_rows(HoloJoinSpill *spill, int lane, const HoloVector *columns,
                             uint32_t count)
{
    for (uint32_t row = 0; spill->plan.is_null_aware && row < count; row++)
        if (holo_vector_is_null(&columns[spill->plan.build.keys[0]], row))
            spill->has_null_keys = true;
    holo_spill_add(spill->level->build, lane, columns, count);
}

static void consume_build(HoloSink *sink, HoloChunk *chunk)
{
    Gatherer *gatherer = (Gatherer *)sink;
    const HoloVector *columns = holo_chunk_evaluate(chunk, gatherer->plan->build.columns);
    if (gatherer->spill != NULL) {
        spill_build_rows(gatherer->spill, chunk->worker, columns, chunk->rows.count);
        return;
    }
    holo_row_store_add(gatherer->store, chunk->worker, columns, chunk->rows.count);
    if (is_full(gatherer->store))
        start_spilling(gatherer, chunk->worker);
}

static void spill_stored_block(void *argument, uint32_t index, int worker)
{
    HoloJoinSpill *spill = argument;
    const HoloBlock *block = spill->store->blocks[index];
    spill_build_rows(spill, worker, block->columns, block->count);
}

static void consume_probe(HoloSink *sink, HoloChunk *chunk)
{
    const ProbeSink *probe = (ProbeSink *)sink;
    holo_spill_add(probe->spill, chunk->worker, holo_chunk_evaluate(chunk, probe->columns),
                   chunk->rows.count);
}

static void open_reader(HoloOperator *self)
{
    HoloSpillPart *part = ((HoloJoinSpill *)self)->probe_part;
    holo_spill_rewind(part);
    self->lanes = HOLO_MAX(holo_lanes_for(self->run, part->rows, part->block_count), 1);
}

static HoloChunk *next_probe_rows(HoloOperator *self, int index)
{
    HoloJoinSpill *spill = (HoloJoinSpill *)self;
    Lane *lane = holo_lane(self->run, &spill->lanes, index);
    lane->block = holo_spill_take(spill->probe_part);
    if (lane->block == NULL)
        return NULL;
    lane->rows.batch = holo_vector_batch(NULL, lane->block->count);
    holo_chunk_begin(&lane->rows.chunk, &lane->rows.batch.batch);
    HoloVector *columns = holo_spill_read(spill->level->probe, lane->block, lane->rows.chunk.arena);
    for (uint32_t i = 0; i < spill->probe_shape.column_count; i++)
        holo_vector_measure(&columns[i]);
    lane->rows.batch.columns = columns;
    return &lane->rows.chunk;
}

/* The join's filters stay unfilled, so they let every row pass. */
static void spill_probe_side(HoloJoinSpill *spill)
{
    HoloQueryRun *run = spill->store->run;
    HoloJoinSide *side = &spill->plan.probe;
    spill->level->probe = holo_spill_create(&spill->probe_shape);
    ProbeSink sink = {{.consume = consume_probe}, side->columns, spill->level->probe};
    holo_drain(side->source, &sink.sink);
    holo_spill_seal(spill->level->probe);

    spill->reader = (HoloOperator){
        .open = open_reader, .next = next_probe_rows, .advance = holo_no_more_phases, .run = run};
    spill->lanes = holo_lanes(run, sizeof(Lane));
    side->source = &spill->reader;
    side->columns = holo_columns_like(side->columns, holo_worker_arena(run, 0));
}

HoloJoinSpill *holo_join_gather(const HoloJoinPlan *plan, HoloRowStore *store)
{
    Gatherer gatherer = {.sink = {.consume = consume_build}, .plan = plan, .store = store};
    holo_drain(plan->build.source, &gatherer.sink);
    holo_row_store_seal(store);
    HoloJoinSpill *spill = gatherer.spill;
    if (spill == NULL)
        return NULL;
    holo_run_each(store->run->workers, store->block_count, spill_stored_block, spill);
    holo_row_store_free(store);
    holo_spill_seal(spill->level->build);
    spill_probe_side(spill);
    return spill;
}

const HoloJoinPlan *holo_join_spill_plan(const HoloJoinSpill *spill)
{
    return &spill->plan;
}

bool holo_join_spill_has_null_keys(const HoloJoinSpill *spill)
{
    return spill->has_null_keys;
}

static bool gives_nothing(const HoloJoinSpill *spill)
{
    return (spill->build_part->rows == 0 && spill->plan.probe.kept <= HOLO_KEEP_MATCHED) ||
           (spill->probe_part->rows == 0 && spill->plan.build.kept <= HOLO_KEEP_MATCHED);
}

/* A few slices cost less than writing both sides again. */
static bool is_worth_splitting(const HoloJoinSpill *spill)
{
    size_t size = holo_row_store_size_of(spill->store, spill->build_part, TABLE_BYTES_PER_ROW);
    return size / 2 > holo_spill_allowance(spill->store->run->memory, 0) &&
           holo_spill_can_split(spill->level->build, spill->build_part);
}

static void split_part(HoloJoinSpill *spill)
{
    Level *level = HOLO_NEW(holo_worker_arena(spill->store->run, 0), Level);
    level->parent = spill->level;
    level->build = holo_spill_split(spill->level->build, spill->build_part);
    level->probe = holo_spill_split(spill->level->probe, spill->probe_part);
    spill->level = level;
}

static bool choose_next_part(HoloJoinSpill *spill)
{
    for (Level *level; (level = spill->level) != NULL;) {
        if (level->next_part == HOLO_SPILL_PARTS) {
            holo_spill_free(level->build);
            holo_spill_free(level->probe);
            spill->level = level->parent;
            continue;
        }
        spill->build_part = &level->build->parts[level->next_part];
        spill->probe_part = &level->probe->parts[level->next_part++];
        if (gives_nothing(spill))
            continue;
        if (!is_worth_splitting(spill))
            return true;
        split_part(spill);
    }
    return false;
}

/* A slice has one block at least, however little memory is left. */
static void load_slice(void *argument, int worker)
{
    HoloJoinSpill *spill = argument;
    HoloArena arena = holo_arena(spill->store->run->memory);
    uint64_t rows = 0;
    const HoloSpillBlock *block;
    while (!((worker > 0 || rows > 0) && is_full(spill->store)) &&
           (block = holo_spill_take(spill->build_part)) != NULL) {
        holo_arena_reset(&arena);
        holo_row_store_add(spill->store, worker,
                           holo_spill_read(spill->level->build, block, &arena), block->count);
        rows += block->count;
    }
    holo_arena_free(&arena);
}

static bool has_more_slices(const HoloJoinSpill *spill)
{
    return spill->build_part != NULL && spill->build_part->unread != NULL;
}

bool holo_join_spill_next_round(HoloJoinSpill *spill)
{
    HoloQueryRun *run = spill->store->run;
    if (!has_more_slices(spill)) {
        holo_block_free(run->memory, spill->matches);
        spill->matches = NULL;
        if (!choose_next_part(spill)) {
            holo_temp_file_remove(&spill->file);
            return false;
        }
    }
    const HoloSpillPart *part = spill->build_part;
    holo_run_workers(holo_lanes_for(run, part->rows, part->block_count), load_slice, spill);
    holo_row_store_seal(spill->store);
    if (has_more_slices(spill) && spill->matches == NULL &&
        spill->plan.probe.kept != HOLO_KEEP_NONE) {
        size_t size = (size_t)spill->probe_part->block_count * HOLO_VECTOR_WORDS * sizeof(uint64_t);
        spill->matches = memset(holo_block_alloc(run->memory, size), 0, size);
    }
    return true;
}

bool holo_join_spill_settle(HoloJoinSpill *spill, const HoloChunk *chunk, HoloSelection *matched)
{
    if (spill->matches == NULL)
        return true;
    const HoloSpillBlock *block = ((const Lane *)chunk)->block;
    uint64_t *earlier = spill->matches + (size_t)block->number * HOLO_VECTOR_WORDS;
    for (size_t word = 0; word < holo_words(block->count); word++)
        earlier[word] = matched->bits[word] |= earlier[word];
    return !has_more_slices(spill);
}
