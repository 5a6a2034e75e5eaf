/*
 * ANALYZE picks physical blocks and scales what it finds by their number. So each block stands for
 * an equal slice of the flushed rows, and an equal slice of the memtable's pages.
 */
#include "pg/tam/callbacks.h"

#include "access/xact.h"
#include "common/pg_prng.h"
#include "utils/syscache.h"

#include "pg/store/estimate.h"
#include "pg/store/purge.h"
#include "pg/tam/slot.h"

/* As in ANALYZE itself: the rows it wants for each unit of the statistics target. */
#define ROWS_PER_TARGET 300

/* It is offered this many times the rows it wants. */
#define SURPLUS 1.25

typedef struct Slice {
    uint64 next;
    uint64 end;
} Slice;

typedef struct HoloSample {
    BlockNumber block_count;
    uint64 flushed_rows;
    bool has_anchors;
    double offered_share;      /* of the live rows that are counted */
    double unpurged_per_block; /* rows that only indexes remember count as dead */
    double unpurged_rows;
    Slice rows;
    Slice pages;

    /* The view's part that the last row lay in. Blocks come in order. */
    uint32 part;
    uint64 rows_before_part;
} HoloSample;

static int highest_target(Relation relation)
{
    int highest = default_statistics_target;
    for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(relation); attnum++) {
        HeapTuple tuple = SearchSysCacheAttNum(RelationGetRelid(relation), (int16)attnum);
        if (!HeapTupleIsValid(tuple))
            continue;
        bool is_null;
        Datum target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &is_null);
        highest = is_null ? highest : Max(highest, DatumGetInt16(target));
        ReleaseSysCache(tuple);
    }
    return highest;
}

/*
 * A block of segments stands for many more rows than a heap page. ANALYZE would decode many that
 * it then drops from its sample, so it is offered only some. It gets all if anchors may hide most
 * rows, or if extended statistics may have a higher target.
 */
static double offered_share(Relation relation, const HoloSample *sample)
{
    if (sample->has_anchors || RelationGetStatExtList(relation) != NIL)
        return 1;
    double wanted = ROWS_PER_TARGET * highest_target(relation);
    double met = holo_estimate(relation).flushed_rows * Min(1, wanted / sample->block_count);
    return SURPLUS * wanted / Max(met, 1);
}

static HoloSample *sample_of(HoloScan *scan)
{
    if (scan->sample != NULL)
        return scan->sample;
    Relation relation = scan->base.rs_rd;
    const HoloView *view = &holo_scan_cursor(scan)->view;
    HoloSample *sample = MemoryContextAllocZero(scan->cursor->context, sizeof *sample);
    sample->block_count = RelationGetNumberOfBlocks(relation);
    sample->has_anchors = holo_store_exists(relation) && holo_meta_read(relation).anchor_pages > 0;
    for (uint32 i = 0; i < view->part_count; i++)
        sample->flushed_rows += view->parts[i].part->rows;
    if (holo_store_exists(relation))
        sample->unpurged_per_block = (double)holo_unpurged_rows(relation) / sample->block_count;
    sample->offered_share = offered_share(relation, sample);
    return scan->sample = sample;
}

static Slice slice_of(uint64 total, BlockNumber block, BlockNumber block_count)
{
    return (Slice){(uint64)((uint128)total * block / block_count),
                   (uint64)((uint128)total * (block + 1) / block_count)};
}

static bool choose_block(HoloScan *scan, BlockNumber block)
{
    HoloSample *sample = sample_of(scan);
    sample->rows = slice_of(sample->flushed_rows, block, sample->block_count);
    sample->pages = slice_of(scan->cursor->view.memtable.count, block, sample->block_count);
    sample->unpurged_rows = sample->unpurged_per_block;
    holo_cursor_rewind(scan->cursor);
    return true;
}

#if HOLO_ANALYZE_READS_STREAM
static bool next_block(TableScanDesc scan, ReadStream *stream)
{
    BufferAccessStrategy strategy;
    BlockNumber block = read_stream_next_block(stream, &strategy);
    return block != InvalidBlockNumber && choose_block((HoloScan *)scan, block);
}
#else
static bool next_block(TableScanDesc scan, BlockNumber block,
                       BufferAccessStrategy strategy pg_attribute_unused())
{
    return choose_block((HoloScan *)scan, block);
}
#endif

static bool next_flushed_row(HoloSample *sample, HoloCursor *cursor)
{
    while (sample->rows.next < sample->rows.end) {
        const HoloViewPart *part = &cursor->view.parts[sample->part];
        uint64 row = sample->rows.next - sample->rows_before_part;
        if (row >= part->part->rows) {
            sample->rows_before_part += part->part->rows;
            sample->part++;
            continue;
        }
        sample->rows.next++;
        if (part->hidden == NULL || !holo_bit(part->hidden, row)) {
            holo_cursor_visit(cursor, (HoloPosition){part->part, (uint32)row});
            return true;
        }
    }
    return false;
}

static int count_dead_items(Buffer buffer)
{
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    int count = holo_page_count_items(BufferGetPage(buffer), LP_DEAD);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    return count;
}

static bool next_memtable_row(HoloSample *sample, HoloCursor *cursor, double *dead_rows)
{
    while (!holo_cursor_step_within(cursor, 1)) {
        if (sample->pages.next == sample->pages.end)
            return false;
        holo_cursor_enter(cursor,
                          cursor->first_units[cursor->view.part_count] + sample->pages.next++);
        *dead_rows += count_dead_items(cursor->row.buffer);
    }
    return true;
}

/* As on heap, this transaction's changes count as done and those of others as not. */
static bool counts_as_live(const HoloRow *row, const HoloFate *fate)
{
    HeapTupleHeader header = unconstify(HeapTupleHeaderData *, &fate->header);
    switch (fate->state) {
    case HEAPTUPLE_INSERT_IN_PROGRESS:
        return TransactionIdIsCurrentTransactionId(
            fate->has_header ? HeapTupleHeaderGetXmin(header) : row->position.part->run->xmin);
    case HEAPTUPLE_DELETE_IN_PROGRESS:
        return !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(header));
    default:
        return fate->state == HEAPTUPLE_LIVE;
    }
}

static bool next_tuple(TableScanDesc base, TransactionId oldest, double *live_rows,
                       double *dead_rows, TupleTableSlot *slot)
{
    HoloScan *scan = (HoloScan *)base;
    HoloCursor *cursor = scan->cursor;
    *dead_rows += scan->sample->unpurged_rows;
    scan->sample->unpurged_rows = 0;
    while (next_flushed_row(scan->sample, cursor) ||
           next_memtable_row(scan->sample, cursor, dead_rows)) {
        HoloFate fate;
        holo_row_fate(&cursor->row, oldest, scan->sample->has_anchors, &fate);
        if (!counts_as_live(&cursor->row, &fate)) {
            *dead_rows += fate.state != HEAPTUPLE_INSERT_IN_PROGRESS;
            continue;
        }
        *live_rows += 1;
        if (pg_prng_double(&pg_global_prng_state) < scan->sample->offered_share) {
            holo_slot_store(slot, &cursor->row);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

void holo_install_analyze(TableAmRoutine *routine)
{
    routine->scan_analyze_next_block = next_block;
    routine->scan_analyze_next_tuple = next_tuple;
}
