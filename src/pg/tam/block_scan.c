/* Bitmap scans and TABLESAMPLE, which go by logical blocks. */
#include "pg/tam/callbacks.h"

#include "access/tsmapi.h"
#include "miscadmin.h"
#include "nodes/tidbitmap.h"

/* A lossy block stands for each of its tuples, and an exact one for the chains at its offsets. */
static bool next_in_block(HoloScan *scan, TupleTableSlot *slot)
{
    Relation relation = scan->base.rs_rd;
    Snapshot snapshot = scan->base.rs_snapshot;
    while (scan->next_offset < scan->offset_count) {
        int index = scan->next_offset++;
        ItemPointerData tid = holo_tid(scan->block, scan->is_lossy ? (OffsetNumber)(index + 1)
                                                                   : scan->offsets[index]);
        if (scan->is_lossy ? holo_fetch_row(relation, &tid, snapshot, slot)
                           : holo_fetch_chain(relation, &tid, snapshot, slot, false, NULL)) {
            pgstat_count_heap_fetch(relation);
            return true;
        }
    }
    return false;
}

static void enter_block(HoloScan *scan, BlockNumber block, bool is_lossy)
{
    scan->block = block;
    scan->is_lossy = is_lossy;
    scan->next_offset = 0;
    scan->offset_count = is_lossy ? holo_block_last_offset(scan->base.rs_rd, block) : 0;
}

#if HOLO_SCAN_ITERATES_BITMAP

static bool next_bitmap_tuple(TableScanDesc base, TupleTableSlot *slot, bool *recheck,
                              uint64 *lossy_pages, uint64 *exact_pages)
{
    HoloScan *scan = (HoloScan *)base;
    while (!next_in_block(scan, slot)) {
        CHECK_FOR_INTERRUPTS();
        TBMIterateResult page;
        if (!tbm_iterate(&base->st.rs_tbmiterator, &page))
            return false;
        enter_block(scan, page.blockno, page.lossy);
        if (!page.lossy)
            scan->offset_count = tbm_extract_page_tuple(&page, scan->offsets, HOLO_BLOCK_ROWS);
        *recheck = page.recheck;
        (*(page.lossy ? lossy_pages : exact_pages))++;
    }
    return true;
}

#else

static bool next_bitmap_block(TableScanDesc base, TBMIterateResult *page)
{
    HoloScan *scan = (HoloScan *)base;
    enter_block(scan, page->blockno, page->ntuples < 0);
    if (!scan->is_lossy) {
        scan->offset_count = page->ntuples;
        memcpy(scan->offsets, page->offsets, page->ntuples * sizeof(OffsetNumber));
    }
    return scan->offset_count > 0;
}

static bool next_bitmap_tuple(TableScanDesc base, TBMIterateResult *page pg_attribute_unused(),
                              TupleTableSlot *slot)
{
    return next_in_block((HoloScan *)base, slot);
}

#endif

static bool next_sample_block(TableScanDesc base, SampleScanState *state)
{
    HoloScan *scan = (HoloScan *)base;
    if (scan->block == InvalidBlockNumber)
        scan->block_count =
            holo_store_exists(base->rs_rd) ? holo_meta_read(base->rs_rd).next_block : 0;
    if (scan->block_count == 0)
        return false;

    BlockNumber block = state->tsmroutine->NextSampleBlock != NULL
                            ? state->tsmroutine->NextSampleBlock(state, scan->block_count)
                            : scan->block + 1;
    if (block >= scan->block_count) {
        scan->block = InvalidBlockNumber;
        return false;
    }
    CHECK_FOR_INTERRUPTS();
    enter_block(scan, block, true);
    return true;
}

static bool next_sample_tuple(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
    HoloScan *scan = (HoloScan *)base;
    for (;;) {
        OffsetNumber offset =
            state->tsmroutine->NextSampleTuple(state, scan->block, scan->offset_count);
        if (!OffsetNumberIsValid(offset)) {
            ExecClearTuple(slot);
            return false;
        }
        ItemPointerData tid = holo_tid(scan->block, offset);
        if (holo_fetch_row(base->rs_rd, &tid, base->rs_snapshot, slot)) {
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
}

void holo_install_block_scans(TableAmRoutine *routine)
{
#if !HOLO_SCAN_ITERATES_BITMAP
    routine->scan_bitmap_next_block = next_bitmap_block;
#endif
    routine->scan_bitmap_next_tuple = next_bitmap_tuple;
    routine->scan_sample_next_block = next_sample_block;
    routine->scan_sample_next_tuple = next_sample_tuple;
}
