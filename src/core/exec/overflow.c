#include "core/exec/overflow.h"

typedef struct Keeper {
    HoloSink sink;
    HoloRowStore *store;
    size_t extra;
    HoloSpill *_Atomic spill;
} Keeper;

/* Of the lanes that find the store full at once, the first has its way. */
static void start_spilling(Keeper *keeper, int lane)
{
    HoloQueryRun *run = keeper->store->run;
    HoloArena *arena = holo_worker_arena(run, lane);
    HoloTempFile *file = HOLO_NEW(arena, HoloTempFile);
    *file = holo_temp_file(run->memory);
    HoloSpillShape *shape = HOLO_NEW(arena, HoloSpillShape);
    *shape = holo_spill_shape(run, file, keeper->store->inputs, arena);
    HoloSpill *spill = holo_spill_create(shape);
    HoloSpill *none = NULL;
    if (!atomic_compare_exchange_strong(&keeper->spill, &none, spill))
        holo_spill_free(spill);
}

static void consume(HoloSink *sink, HoloChunk *chunk)
{
    Keeper *keeper = (Keeper *)sink;
    const HoloVector *columns = holo_chunk_evaluate(chunk, keeper->store->inputs);
    if (keeper->spill != NULL) {
        holo_spill_add(keeper->spill, chunk->worker, columns, chunk->rows.count);
        return;
    }
    holo_row_store_add(keeper->store, chunk->worker, columns, chunk->rows.count);
    if (holo_row_store_is_full(keeper->store, keeper->extra))
        start_spilling(keeper, chunk->worker);
}

HoloOverflow holo_overflow_of(HoloSpill *spill, const HoloSpillPart *part, HoloArena *arena)
{
    const HoloSpillBlock **blocks = HOLO_ARRAY(arena, const HoloSpillBlock *, part->block_count);
    for (const HoloSpillBlock *block = part->blocks; block != NULL; block = block->next)
        blocks[block->number] = block;
    return (HoloOverflow){spill, blocks, part->block_count};
}

HoloRowStore *holo_row_store_keep(HoloOperator *source, HoloExprList inputs, size_t extra)
{
    HoloRowStore *store = holo_row_store_create(source->run, inputs);
    Keeper keeper = {.sink.consume = consume, .store = store, .extra = extra};
    holo_drain(source, &keeper.sink);
    holo_row_store_seal(store);
    HoloSpill *spill = keeper.spill;
    if (spill != NULL) {
        holo_spill_seal(spill);
        store->overflow = holo_overflow_of(spill, &spill->parts[0], &store->arena);
        store->rows += spill->parts[0].rows;
    }
    return store;
}
