#include "pg/store/load.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/bridge/wakeup.h"
#include "pg/store/index_writer.h"
#include "pg/store/publish.h"
#include "pg/store/vacancy.h"

bool holo_can_load_directly(Relation relation)
{
    return !RelationIsLogicallyLogged(relation);
}

/* The rows fill the run's blocks in order. */
static HoloRowId *number_rows(const HoloRun *run)
{
    uint32 rows = run->parts[0].rows;
    HoloRowId *ids = palloc(rows * sizeof *ids);
    uint32 row = 0;
    for (const HoloExtent *range = run->ranges; row < rows; range++)
        for (uint32 i = 0; i < range->count * HOLO_BLOCK_ROWS && row < rows; i++)
            ids[row++] = holo_row_id(range->start, FirstOffsetNumber) + i;
    return ids;
}

/* Gives a load whose blocks are not consecutive the ids and index that a flush would write. */
static void write_ids(HoloAllocator *allocator, HoloRun *run)
{
    uint32 rows = run->parts[0].rows;
    int64 *roots = palloc0(rows * sizeof *roots);
    int64 *xmins = palloc(rows * sizeof *xmins);
    for (uint32 row = 0; row < rows; row++)
        xmins[row] = run->xmin;
    HoloVector identities[HOLO_IDS_COLUMNS] = {
        [HOLO_IDS_ID] = {.type = HOLO_INT, .count = rows, .ints = number_rows(run)},
        [HOLO_IDS_ROOT] = {.type = HOLO_INT, .count = rows, .ints = roots},
        [HOLO_IDS_XMIN] = {.type = HOLO_INT, .count = rows, .ints = xmins},
    };
    HoloMemory *memory = holo_context_memory(CurrentMemoryContext);
    HoloArena arena = holo_arena(memory);
    HoloSegmentImage image = holo_segment_encode(identities, HOLO_IDS_COLUMNS, 1, &arena);
    run->parts[0].ids = holo_blob_write(allocator, &image);

    HoloIndexWriter *index = holo_index_writer_create();
    holo_index_writer_add(index, identities);
    holo_index_writer_finish(index, allocator, memory, run);
}

static void write_load(Relation relation, const HoloSegmentImage *image, HoloRun *run)
{
    HoloAllocator allocator = holo_allocator_open(relation, NULL);
    holo_meta_expect_garbage(relation);
    run->parts[0] = (HoloPart){.rows = image->rows, .data = holo_blob_write(&allocator, image)};
    uint32 blocks = (image->rows + HOLO_BLOCK_ROWS - 1) / HOLO_BLOCK_ROWS;
    run->ranges = holo_blocks_take(&allocator, blocks, &run->range_count);
    if (run->range_count > 1)
        write_ids(&allocator, run);
    holo_publish_load(&allocator, run);
    holo_allocator_close(&allocator);
}

void holo_load_segment(Relation relation, CommandId command, const HoloSegmentImage *image,
                       ItemPointerData *ids)
{
    HoloPart part;
    HoloRun run = {
        .xmin = GetCurrentTransactionId(),
        .cmin = command,
        .part_count = 1,
        .parts = &part,
    };
    holo_store_create(relation);
    holo_note_write(relation);
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo load", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    write_load(relation, image, &run);
    const HoloRowId *numbers = ids != NULL ? number_rows(&run) : NULL;
    for (uint32 row = 0; ids != NULL && row < image->rows; row++)
        ids[row] = holo_id_tid(numbers[row]);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);

    CheckForSerializableConflictIn(relation, NULL, InvalidBlockNumber);
    pgstat_count_heap_insert(relation, image->rows);
}
