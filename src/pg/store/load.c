#include "pg/store/load.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "storage/predicate.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/publish.h"

bool holo_can_load_directly(Relation relation)
{
    return !RelationIsLogicallyLogged(relation);
}

static HoloExtent take_blocks(Relation relation, uint32 rows)
{
    uint32 count = (rows + HOLO_BLOCK_ROWS - 1) / HOLO_BLOCK_ROWS;
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    HoloExtent blocks = {holo_meta_take_blocks(&edit, meta, count), count};
    holo_edit_commit(&edit);
    return blocks;
}

void holo_load_segment(Relation relation, CommandId command, const HoloSegmentImage *image,
                       ItemPointerData *ids)
{
    TransactionId xid = GetCurrentTransactionId();
    holo_store_create(relation);
    holo_note_write(relation);
    HoloAllocator allocator = holo_allocator_open(relation, NULL);
    holo_meta_expect_garbage(relation);

    HoloPart part = {.rows = image->rows, .data = holo_blob_write(&allocator, image)};
    HoloExtent blocks = take_blocks(relation, image->rows);
    HoloRun run = {
        .xmin = xid,
        .cmin = command,
        .part_count = 1,
        .parts = &part,
        .range_count = 1,
        .ranges = &blocks,
    };
    holo_publish_load(&allocator, &run);
    holo_allocator_close(&allocator);
    pfree(part.data->extents);
    pfree(part.data);

    CheckForSerializableConflictIn(relation, NULL, InvalidBlockNumber);
    pgstat_count_heap_insert(relation, image->rows);
    for (uint32 row = 0; ids != NULL && row < image->rows; row++)
        ids[row] = holo_id_tid(holo_row_id(blocks.start, FirstOffsetNumber) + row);
}
