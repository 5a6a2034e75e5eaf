/*
 * Prefetching for a batch of fetches. Each pass over the batch uses what the one before has asked
 * the CPU for, so that the batch waits for memory a few times in all, and not that often a row.
 */
#include "pg/tam/callbacks.h"

#include "pg/store/id_index.h"
#include "pg/store/map.h"
#include "pg/store/memtable.h"
#include "pg/tam/slot.h"

typedef struct Expected {
    ItemPointerData tid;
    const HoloRun *run; /* NULL unless it is flushed */
    Page page;          /* that last held it in the memtable, or NULL */
} Expected;

static void expect_block(HoloManifest *manifest, Expected *row)
{
    Relation relation = holo_manifest_relation(manifest);
    BlockNumber block = ItemPointerGetBlockNumber(&row->tid);
    row->run = holo_run_of_block(manifest, block);
    if (row->run == NULL) {
        holo_map_prefetch(relation, HOLO_MAP_PAGES, block);
        return;
    }
    holo_index_prefetch(row->run, holo_row_id_of(&row->tid));
    if (manifest->store->may_have_anchors)
        holo_map_prefetch(relation, HOLO_MAP_ANCHORS, block);
}

static void expect_page(HoloManifest *manifest, Expected *row)
{
    BlockNumber physical = holo_memtable_physical(manifest, ItemPointerGetBlockNumber(&row->tid));
    if (physical == 0 || row->tid.ip_posid > HOLO_BLOCK_ROWS)
        return;
    row->page = holo_page_guess(holo_manifest_relation(manifest), physical);
    if (row->page != NULL) {
        __builtin_prefetch(row->page);
        __builtin_prefetch(PageGetItemId(row->page, row->tid.ip_posid));
    }
}

void holo_expect_fetches(Relation relation, const ItemPointerData *tids, int count,
                         TupleTableSlot *slot)
{
    Assert(count <= HOLO_EXPECTED_FETCHES);
    if (count < 2)
        return;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    Expected rows[HOLO_EXPECTED_FETCHES];
    for (int i = 0; i < count; i++) {
        rows[i] = (Expected){.tid = tids[i]};
        expect_block(manifest, &rows[i]);
    }

    HoloPosition positions[HOLO_EXPECTED_FETCHES];
    int found = 0;
    for (Expected *row = rows; row < rows + count; row++) {
        if (row->run == NULL)
            expect_page(manifest, row);
        else if (slot != NULL)
            found += holo_run_find(manifest, row->run, holo_row_id_of(&row->tid), &positions[found],
                                   NULL);
    }

    for (const Expected *row = rows; row < rows + count; row++)
        if (row->page != NULL)
            __builtin_prefetch(row->page +
                               ItemIdGetOffset(PageGetItemId(row->page, row->tid.ip_posid)));
    if (slot != NULL)
        holo_rows_prefetch(positions, found, holo_slot_columns(slot));
    holo_manifest_release(manifest);
}
