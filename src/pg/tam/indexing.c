/* Building and validating indexes. */
#include "pg/tam/callbacks.h"

#include "access/sysattr.h"
#include "catalog/index.h"
#include "catalog/pg_am_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "storage/procarray.h"
#include "utils/tuplesort.h"

#include "pg/store/anchor.h"
#include "pg/store/id_set.h"
#include "pg/tam/presort.h"
#include "pg/tam/slot.h"

/* Computes an index's values from the table's rows. */
typedef struct KeyMaker {
    IndexInfo *info;
    EState *state;
    ExprState *predicate;
    TupleTableSlot *slot;
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
} KeyMaker;

/* The columns that an index reads. Its expressions call the table range table entry 1. */
static Bitmapset *attributes_of(const IndexInfo *info)
{
    Bitmapset *attributes = NULL;
    pull_varattnos((Node *)list_make2(info->ii_Expressions, info->ii_Predicate), 1, &attributes);
    for (int i = 0; i < info->ii_NumIndexAttrs; i++)
        if (info->ii_IndexAttrNumbers[i] != InvalidAttrNumber)
            attributes = bms_add_member(attributes, info->ii_IndexAttrNumbers[i] -
                                                        FirstLowInvalidHeapAttributeNumber);
    return attributes;
}

static void start_keys(KeyMaker *maker, Relation table, IndexInfo *info)
{
    maker->info = info;
    maker->state = CreateExecutorState();
    maker->slot = table_slot_create(table, NULL);
    holo_slot_narrow(maker->slot, attributes_of(info));
    GetPerTupleExprContext(maker->state)->ecxt_scantuple = maker->slot;
    maker->predicate = ExecPrepareQual(info->ii_Predicate, maker->state);
}

/* False if a partial index leaves the row out. */
static bool make_key(KeyMaker *maker, const HoloRow *row)
{
    CHECK_FOR_INTERRUPTS();
    holo_slot_store(maker->slot, row);
    if (maker->predicate != NULL || maker->info->ii_Expressions != NIL)
        ResetPerTupleExprContext(maker->state);
    if (!ExecQual(maker->predicate, GetPerTupleExprContext(maker->state)))
        return false;
    FormIndexDatum(maker->info, maker->slot, maker->state, maker->values, maker->nulls);
    return true;
}

static void end_keys(KeyMaker *maker)
{
    ExecDropSingleTupleTableSlot(maker->slot);
    FreeExecutorState(maker->state);
    maker->info->ii_ExpressionsState = NIL;
    maker->info->ii_PredicateState = NULL;
}

/*
 * Whether a build that keeps writers out must index a row. A deleted row is indexed for older
 * snapshots, unless a later version in its HOT chain has the entry.
 */
static bool needs_entry(const HoloFate *fate, IndexInfo *info, bool *is_alive)
{
    *is_alive = fate->state == HEAPTUPLE_LIVE || fate->state == HEAPTUPLE_INSERT_IN_PROGRESS;
    if (*is_alive || fate->state == HEAPTUPLE_DEAD)
        return *is_alive;
    bool is_superseded = (fate->header.t_infomask2 & HEAP_HOT_UPDATED) != 0;
    info->ii_BrokenHotChain |= is_superseded;
    return !is_superseded;
}

static TableScanDesc begin_build_scan(Relation table, const IndexInfo *info)
{
    if (!info->ii_Concurrent)
        return table_beginscan(table, SnapshotAny, 0, NULL);
    TableScanDesc scan =
        table_beginscan(table, RegisterSnapshot(GetTransactionSnapshot()), 0, NULL);
    scan->rs_flags |= SO_TEMP_SNAPSHOT;
    return scan;
}

/* Judges the rows of a build that keeps writers out, so that most need no lookup. */
typedef struct Judge {
    TransactionId oldest;
    HoloIdSet anchored;
    bool has_anchors;
    const HoloRun *live_run; /* the last that was found live */
} Judge;

static Judge create_judge(Relation table)
{
    Judge judge = {.oldest = GetOldestNonRemovableTransactionId(table),
                   .anchored = holo_id_set_create()};
    holo_anchored_ids(table, &judge.anchored);
    judge.has_anchors = hash_get_num_entries(judge.anchored.blocks) > 0;
    return judge;
}

static bool judge_row(Judge *judge, const HoloRow *row, IndexInfo *info, bool *is_alive)
{
    bool is_anchored =
        judge->has_anchors && holo_id_set_has(&judge->anchored, holo_row_id_of(&row->tid));
    const HoloRun *run =
        row->place == HOLO_FLUSHED && !is_anchored ? row->position.part->run : NULL;
    if (run != NULL && run == judge->live_run)
        return *is_alive = true;
    HoloFate fate;
    holo_row_fate(row, judge->oldest, is_anchored, &fate);
    bool needs = needs_entry(&fate, info, is_alive);
    if (*is_alive)
        judge->live_run = run;
    return needs;
}

/* Returns how many rows are alive. A NULL callback only counts them. */
static double offer_rows(TableScanDesc scan, Relation index, IndexInfo *info,
                         IndexBuildCallback callback, void *callback_state)
{
    bool is_mvcc = IsMVCCSnapshot(scan->rs_snapshot);
    HoloCursor *cursor = holo_scan_cursor((HoloScan *)scan);
    Judge judge = is_mvcc ? (Judge){0} : create_judge(scan->rs_rd);
    KeyMaker maker;
    start_keys(&maker, scan->rs_rd, info);
    uint64 rows = 0;
    while (holo_cursor_step(cursor, 1)) {
        bool is_alive = true;
        if (!is_mvcc && !judge_row(&judge, &cursor->row, info, &is_alive))
            continue;
        rows += is_alive;
        if (callback != NULL && make_key(&maker, &cursor->row)) {
            ItemPointerData root = holo_cursor_root(cursor);
            callback(index, &root, maker.values, maker.nulls, is_alive, callback_state);
        }
    }
    end_keys(&maker);
    if (!is_mvcc)
        holo_id_set_destroy(&judge.anchored);
    return (double)rows;
}

static double build_scan(Relation table, Relation index, IndexInfo *info,
                         bool allow_sync pg_attribute_unused(),
                         bool any_visible pg_attribute_unused(),
                         bool progress pg_attribute_unused(), BlockNumber first_block,
                         BlockNumber block_count, IndexBuildCallback callback, void *callback_state,
                         TableScanDesc scan)
{
    if (scan == NULL)
        scan = begin_build_scan(table, info);

    /* BRIN goes by physical blocks. It is kept from the planner, and summarizes nothing. */
    bool is_brin = index->rd_rel->relam == BRIN_AM_OID;
    bool is_whole = first_block == 0 && block_count == InvalidBlockNumber;
    HoloPresort *presort =
        holo_presort_create(index, scan->rs_parallel != NULL, callback, callback_state);
    double rows = 0;
    if (presort != NULL) {
        rows = offer_rows(scan, index, info, holo_presort_add, presort);
        holo_presort_finish(presort);
    } else if (!is_brin || is_whole) {
        rows = offer_rows(scan, index, info, is_brin ? NULL : callback, callback_state);
    }
    table_endscan(scan);
    return rows;
}

/* Rows do not come in order of TID, so the index's cannot be merged with them. */
static HoloIdSet read_indexed_ids(Tuplesortstate *sorted)
{
    HoloIdSet ids = holo_id_set_create();
    Datum encoded;
    bool is_null;
    while (holo_next_sorted_datum(sorted, &encoded, &is_null)) {
        ItemPointerData tid;
        itemptr_decode(&tid, DatumGetInt64(encoded));
        holo_id_set_add(&ids, holo_row_id_of(&tid));
    }
    return ids;
}

static void validate_scan(Relation table, Relation index, IndexInfo *info, Snapshot snapshot,
                          ValidateIndexState *state)
{
    if (index->rd_rel->relam == BRIN_AM_OID)
        return;
    HoloIdSet indexed = read_indexed_ids(state->tuplesort);
    HoloCursor *cursor = holo_cursor_open(holo_manifest_acquire(table), snapshot);
    KeyMaker maker;
    start_keys(&maker, table, info);
    while (holo_cursor_step(cursor, 1)) {
        state->htups += 1;
        ItemPointerData root = holo_cursor_root(cursor);
        if (holo_id_set_has(&indexed, holo_row_id_of(&root)) || !make_key(&maker, &cursor->row))
            continue;
        index_insert(index, maker.values, maker.nulls, &root, table,
                     info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
        state->tups_inserted += 1;
    }
    end_keys(&maker);
    holo_cursor_close(cursor);
    holo_id_set_destroy(&indexed);
}

void holo_install_indexing(TableAmRoutine *routine)
{
    routine->index_build_range_scan = build_scan;
    routine->index_validate_scan = validate_scan;
    routine->index_delete_tuples = holo_delete_index_entries;
}
