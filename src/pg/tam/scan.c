/* Sequential scans, parallel ones too. */
#include "pg/tam/callbacks.h"

#include "access/skey.h"
#include "storage/predicate.h"

#include "pg/tam/slot.h"

/* All participants read the same epoch, and so number the units alike. */
typedef struct ParallelScan {
    ParallelBlockTableScanDescData blocks;
    uint32 epoch;
} ParallelScan;

static void restart(HoloScan *scan, ScanKey keys)
{
    scan->block = InvalidBlockNumber;
    scan->next_offset = scan->offset_count = 0;
    if (keys != NULL)
        memcpy(scan->base.rs_key, keys, scan->base.rs_nkeys * sizeof *keys);
    if (scan->base.rs_flags & SO_TYPE_SEQSCAN)
        pgstat_count_heap_scan(scan->base.rs_rd);
}

static TableScanDesc begin(Relation relation, Snapshot snapshot, int key_count, ScanKey keys,
                           ParallelTableScanDesc parallel, uint32 flags)
{
    RelationIncrementReferenceCount(relation);
    HoloScan *scan = palloc0(sizeof *scan);
    scan->base.rs_rd = relation;
    scan->base.rs_snapshot = snapshot;
    scan->base.rs_nkeys = key_count;
    scan->base.rs_key = key_count > 0 ? palloc(key_count * sizeof *keys) : NULL;
    scan->base.rs_flags = flags;
    scan->base.rs_parallel = parallel;
    scan->context = CurrentMemoryContext;
    if (flags & (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN))
        PredicateLockRelation(relation, snapshot);
    restart(scan, key_count > 0 ? keys : NULL);
    return &scan->base;
}

HoloCursor *holo_scan_cursor(HoloScan *scan)
{
    if (scan->cursor != NULL)
        return scan->cursor;
    Relation relation = scan->base.rs_rd;
    ParallelScan *parallel = (ParallelScan *)scan->base.rs_parallel;
    MemoryContext previous = MemoryContextSwitchTo(scan->context);
    scan->cursor =
        holo_cursor_open(parallel != NULL ? holo_manifest_acquire_epoch(relation, parallel->epoch)
                                          : holo_manifest_acquire(relation),
                         scan->base.rs_snapshot);
    if (parallel != NULL)
        scan->cursor->shared_next = &parallel->blocks.phs_nallocated;
    MemoryContextSwitchTo(previous);
    return scan->cursor;
}

static void close_cursor(HoloScan *scan)
{
    if (scan->cursor != NULL)
        holo_cursor_close(scan->cursor);
    scan->cursor = NULL;
}

static void end(TableScanDesc base)
{
    close_cursor((HoloScan *)base);
    RelationDecrementReferenceCount(base->rs_rd);
    if (base->rs_flags & SO_TEMP_SNAPSHOT)
        UnregisterSnapshot(base->rs_snapshot);
    if (base->rs_key != NULL)
        pfree(base->rs_key);
    pfree(base);
}

static void rescan(TableScanDesc base, ScanKey keys, bool set_params pg_attribute_unused(),
                   bool allow_strategy pg_attribute_unused(), bool allow_sync pg_attribute_unused(),
                   bool allow_pagemode pg_attribute_unused())
{
    HoloScan *scan = (HoloScan *)base;
    if (scan->cursor != NULL && base->rs_snapshot != NULL && IsMVCCSnapshot(base->rs_snapshot))
        holo_cursor_rewind(scan->cursor);
    else
        close_cursor(scan);
    restart(scan, base->rs_nkeys > 0 ? keys : NULL);
}

static bool matches_keys(TableScanDesc scan, TupleTableSlot *slot)
{
    for (ScanKey key = scan->rs_key; key != NULL && key < scan->rs_key + scan->rs_nkeys; key++) {
        bool is_null;
        Datum value = slot_getattr(slot, key->sk_attno, &is_null);
        if (is_null || (key->sk_flags & SK_ISNULL) ||
            !DatumGetBool(
                FunctionCall2Coll(&key->sk_func, key->sk_collation, value, key->sk_argument)))
            return false;
    }
    return true;
}

static bool next_slot(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
    HoloCursor *cursor = holo_scan_cursor((HoloScan *)scan);
    Snapshot snapshot = scan->rs_snapshot;
    while (holo_cursor_step(cursor, ScanDirectionIsBackward(direction) ? -1 : 1)) {
        if (!IsMVCCSnapshot(snapshot) && !holo_row_is_visible(&cursor->row, snapshot, NULL))
            continue;
        holo_slot_store(slot, &cursor->row);
        if (matches_keys(scan, slot)) {
            pgstat_count_heap_getnext(scan->rs_rd);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

static Size estimate_parallel(Relation relation pg_attribute_unused())
{
    return MAXALIGN(sizeof(ParallelScan));
}

static Size initialize_parallel(Relation relation, ParallelTableScanDesc parallel)
{
    table_block_parallelscan_initialize(relation, parallel);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    ((ParallelScan *)parallel)->epoch = manifest->epoch;
    holo_manifest_release(manifest);
    return estimate_parallel(relation);
}

void holo_install_scans(TableAmRoutine *routine)
{
    routine->scan_begin = begin;
    routine->scan_end = end;
    routine->scan_rescan = rescan;
    routine->scan_getnextslot = next_slot;
    routine->parallelscan_estimate = estimate_parallel;
    routine->parallelscan_initialize = initialize_parallel;

    /* Without these, the planner filters a sequential scan. */
    routine->scan_set_tidrange = NULL;
    routine->scan_getnextslot_tidrange = NULL;
}
