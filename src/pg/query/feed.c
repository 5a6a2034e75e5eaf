#include "pg/query/feed.h"

#include "executor/executor.h"

#include "core/exec/row_store.h"
#include "pg/bridge/datum.h"

/* Phases start small, in case few rows are wanted, and grow up to either of these. */
#define MOST_BLOCKS 32
#define MOST_BYTES ((size_t)8 << 20)

typedef struct Feed {
    HoloOperator self;
    PlanState *plan;
    HoloLanes lanes;
    int width;
    HoloDatumType *types;
    bool has_ended;

    /* This phase's rows. */
    uint32 block_limit;
    HoloArena arena;
    HoloBlock *blocks[MOST_BLOCKS];
    HoloRowStore store;
    HoloStoreReader reader;
} Feed;

static HoloBlock *create_block(Feed *feed)
{
    HoloBlock *block = holo_alloc(&feed->arena, sizeof *block + feed->width * sizeof(HoloVector));
    block->count = 0;
    for (int i = 0; i < feed->width; i++) {
        HoloType type = feed->types[i].type;
        block->columns[i] = (HoloVector){
            .type = type,
            .values = holo_alloc(&feed->arena, HOLO_VECTOR_ROWS * holo_type_width(type))};
    }
    return block;
}

static void add_row(Feed *feed, HoloBlock *block, TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    for (int i = 0; i < feed->width; i++) {
        HoloVector *vector = &block->columns[i];
        if (slot->tts_isnull[i] && vector->nulls == NULL)
            vector->nulls = HOLO_ZEROS(&feed->arena, uint64_t, HOLO_VECTOR_WORDS);
        if (slot->tts_isnull[i])
            holo_set_bit((uint64_t *)vector->nulls, block->count);
        holo_store_value(
            vector->type, (void *)vector->values, vector->count++,
            slot->tts_isnull[i]
                ? holo_blank_value(vector->type)
                : holo_value_from_datum(feed->types[i], slot->tts_values[i], &feed->arena));
    }
    block->count++;
}

static void read_block(Feed *feed)
{
    HoloBlock *block = create_block(feed);
    size_t size_limit = feed->arena.size + MOST_BYTES;
    while (!feed->has_ended && block->count < HOLO_VECTOR_ROWS && feed->arena.size < size_limit) {
        TupleTableSlot *slot = ExecProcNode(feed->plan);
        feed->has_ended = TupIsNull(slot);
        if (!feed->has_ended)
            add_row(feed, block, slot);
    }
    for (int i = 0; i < feed->width; i++)
        holo_vector_measure(&block->columns[i]);
    feed->store.rows += block->count;
    if (block->count > 0)
        feed->blocks[feed->store.block_count++] = block;
}

/* A sorted plan's rows keep their order, in one lane. */
static bool read_phase(HoloOperator *self)
{
    Feed *feed = (Feed *)self;
    holo_arena_reset(&feed->arena);
    feed->store = (HoloRowStore){.blocks = feed->blocks};
    feed->reader.store = &feed->store;
    feed->reader.next_block = 0;
    feed->block_limit = Min(2 * feed->block_limit + 1, MOST_BLOCKS);

    MemoryContext previous = MemoryContextSwitchTo(feed->plan->state->es_query_cxt);
    while (!feed->has_ended && feed->store.block_count < feed->block_limit &&
           (feed->store.block_count == 0 || feed->arena.size < MOST_BYTES))
        read_block(feed);
    MemoryContextSwitchTo(previous);

    bool is_unordered = IsA(feed->plan, SeqScanState) || IsA(feed->plan, GatherState);
    self->lanes =
        is_unordered ? holo_lanes_for(self->run, feed->store.rows, feed->store.block_count) : 1;
    if (feed->store.block_count == 0)
        holo_arena_free(&feed->arena);
    return feed->store.block_count > 0;
}

static void open_feed(HoloOperator *self)
{
    read_phase(self);
}

static HoloChunk *next(HoloOperator *self, int lane)
{
    Feed *feed = (Feed *)self;
    return holo_store_reader_next(&feed->reader, holo_lane(self->run, &feed->lanes, lane));
}

HoloOperator *holo_feed_operator(HoloQueryRun *run, PlanState *plan)
{
    TupleDesc descriptor = ExecGetResultType(plan);
    Feed *feed = palloc(sizeof *feed);
    *feed = (Feed){{.open = open_feed, .next = next, .advance = read_phase, .run = run},
                   plan,
                   holo_lanes(run, sizeof(HoloStoreLane)),
                   descriptor->natts,
                   palloc(descriptor->natts * sizeof(HoloDatumType)),
                   .arena = holo_arena(run->memory)};
    for (int i = 0; i < descriptor->natts; i++)
        feed->types[i] = holo_datum_type(TupleDescAttr(descriptor, i)->atttypid);
    return &feed->self;
}
