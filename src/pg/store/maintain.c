#include "pg/store/maintain.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/flush.h"
#include "pg/store/fold.h"
#include "pg/store/merge.h"
#include "pg/store/reclaim.h"
#include "pg/store/space.h"
#include "pg/store/store.h"

/*
 * The background leaves rows this young alone. They are the likeliest to change again, and sealing
 * them would cancel a standby's queries.
 */
#define MINIMUM_AGE_MS 5000
#define TINY_BACKLOG_AGE_MS 30000
#define TINY_BACKLOG_PAGES 8

/* While a table keeps growing, a smaller backlog than this waits. */
#define WORTHWHILE_PAGES 256

/* It shrinks a file that has this many free pages and this share, moving so many at a time. */
#define SHRINK_PAGES 128
#define SHRINK_SHARE 0.25
#define SHRINK_MOVES 2048

/* How long a flush that was asked for waits for older snapshots to end. */
#define GRACE_MS 50
#define AUTOVACUUM_GRACE_MS 5000

static int older_snapshots(int ignored_flags)
{
    TransactionId limit = MyProc->xmin;
    TransactionIdRetreat(limit);
    int count;
    pfree(GetCurrentVirtualXIDs(limit, true, false, PROC_IN_VACUUM | ignored_flags, &count));
    return count;
}

/* Users do not choose when ANALYZE runs, so it should not decide what their flush does. */
static void wait_out_passing_snapshots(void)
{
    for (int waited = 0; waited < AUTOVACUUM_GRACE_MS && older_snapshots(0) > 0; waited++) {
        if (waited >= GRACE_MS && older_snapshots(PROC_IS_AUTOVACUUM) > 0)
            return;
        CHECK_FOR_INTERRUPTS();
        pg_usleep(1000);
    }
}

/* Releases the catalog row. */
static bool is_written_here(HeapTuple row)
{
    if (!HeapTupleIsValid(row))
        elog(ERROR, "cache lookup failed for a holo table's definition");
    bool is_own = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
    ReleaseSysCache(row);
    return is_own;
}

/*
 * Whether this transaction has dropped a column, or may have added one. Adding writes both the
 * table's catalog row and its last column's.
 */
static bool has_uncommitted_columns(Relation relation)
{
    Datum relid = ObjectIdGetDatum(RelationGetRelid(relation));
    int count = RelationGetNumberOfAttributes(relation);
    int maybe_added = is_written_here(SearchSysCache1(RELOID, relid)) ? count : 0;
    for (int attnum = 1; attnum <= count; attnum++)
        if ((attnum == maybe_added ||
             TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attisdropped) &&
            is_written_here(SearchSysCache2(ATTNUM, relid, Int16GetDatum(attnum))))
            return true;
    return false;
}

/*
 * A rollback does not undo new segments, so they must not be shaped by columns that it would. A
 * file that this transaction made has no committed rows to move.
 */
static bool has_rows_to_move(Relation relation)
{
    if (!holo_store_exists(relation))
        return false;
    if (!has_uncommitted_columns(relation))
        return true;
    if (relation->rd_createSubid == InvalidSubTransactionId &&
        HOLO_NEW_FILE_SUBID(relation) == InvalidSubTransactionId)
        ereport(ERROR,
                (errcode(ERRCODE_OBJECT_IN_USE),
                 errmsg("cannot flush or compact holo table \"%s\" in a transaction that has "
                        "changed its columns",
                        RelationGetRelationName(relation)),
                 errhint("Commit the change first.")));
    return false;
}

static void flush_and_fold(Relation relation, HoloPace pace)
{
    TransactionId horizon = GetOldestNonRemovableTransactionId(relation);
    holo_settle_loads(relation, horizon);
    while (holo_flush_pages(relation, horizon, pace))
        continue;
    holo_fold_anchors(relation, horizon, pace);
}

static void keep_going(uint64 bytes_written pg_attribute_unused())
{
}

void holo_flush_quietly(Relation relation)
{
    if (holo_store_exists(relation) && !has_uncommitted_columns(relation))
        flush_and_fold(relation, keep_going);
}

/* It sweeps first: on a full disk, what a failed write left is the only room there is. */
bool holo_flush_rows(Relation relation)
{
    if (!has_rows_to_move(relation))
        return false;
    holo_sweep_if_needed(relation, NULL);
    wait_out_passing_snapshots();
    flush_and_fold(relation, NULL);
    return true;
}

void holo_release_space(Relation relation, bool shrinks)
{
    if (shrinks && holo_try_exclusive(relation)) {
        holo_reclaim(relation, HOLO_RECLAIM_EXCLUSIVE);
        holo_discard_unused_toast(relation);
        holo_shrink(relation, MaxBlockNumber);
        UnlockRelation(relation, AccessExclusiveLock);
    }
    holo_reclaim(relation, HOLO_RECLAIM_SHARED);
    holo_sweep_if_needed(relation, NULL);
    holo_note_table(RelationGetRelid(relation));
}

void holo_flush(Relation relation)
{
    if (holo_flush_rows(relation))
        holo_release_space(relation, false);
}

void holo_compact(Relation relation)
{
    if (!holo_flush_rows(relation))
        return;
    holo_merge_all(relation, NULL);
    holo_release_space(relation, true);
}

static bool has_unfrozen_loads(Relation relation)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    bool found = false;
    ListCell *cell;
    foreach (cell, manifest->runs)
        found |= !((HoloRun *)lfirst(cell))->is_frozen;
    holo_manifest_release(manifest);
    return found;
}

static uint32 growth_of(const HoloMeta *meta)
{
    return (uint32)meta->arrivals + meta->anchor_tail;
}

static void set_tick(Relation relation, TransactionId oldest, bool is_running)
{
    HoloTick tick = {GetCurrentTimestamp(), ReadNextFullTransactionId(), oldest, 0};
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    tick.growth = growth_of(meta);
    HOLO_EDIT_SET(&edit, meta->tick, is_running ? tick : (HoloTick){0});
    holo_edit_commit(&edit);
}

static bool is_due(const HoloMeta *meta, bool has_loads)
{
    bool is_tiny = !has_loads && meta->memtable_pages + meta->anchor_pages < TINY_BACKLOG_PAGES;
    TimestampTz now = GetCurrentTimestamp();
    return now < meta->tick.time ||
           TimestampDifferenceExceeds(meta->tick.time, now,
                                      is_tiny ? TINY_BACKLOG_AGE_MS : MINIMUM_AGE_MS);
}

/* The xid of the last tick, or `oldest` if that is earlier. */
static TransactionId aged_horizon(const HoloTick *tick, TransactionId oldest)
{
    uint64 age = U64FromFullTransactionId(ReadNextFullTransactionId()) -
                 U64FromFullTransactionId(tick->next_xid);
    TransactionId aged = XidFromFullTransactionId(tick->next_xid);
    return age < PG_INT32_MAX && TransactionIdPrecedes(aged, oldest) ? aged : oldest;
}

/* Settles loads, flushes and folds, once a tick. */
static HoloUpkeep work_off_backlog(Relation relation, HoloPace pace)
{
    HoloMeta meta = holo_meta_read(relation);
    bool has_loads = has_unfrozen_loads(relation);
    if (!has_loads && meta.memtable_pages == 0 && meta.anchor_pages == 0) {
        if (meta.tick.time != 0)
            set_tick(relation, InvalidTransactionId, false);
        return HOLO_UPKEEP_DONE;
    }
    if (meta.tick.time == 0)
        set_tick(relation, InvalidTransactionId, true);
    if (meta.tick.time == 0 || !is_due(&meta, has_loads))
        return HOLO_UPKEEP_LATER;

    /* A snapshot that held the last round back holds this one back as much. */
    TransactionId oldest = GetOldestNonRemovableTransactionId(relation);
    TransactionId horizon = aged_horizon(&meta.tick, oldest);
    if (oldest == meta.tick.oldest_xid && horizon != XidFromFullTransactionId(meta.tick.next_xid))
        return HOLO_UPKEEP_LATER;

    bool is_quiet = growth_of(&meta) == meta.tick.growth;
    holo_settle_loads(relation, horizon);
    if ((is_quiet || meta.memtable_pages >= WORTHWHILE_PAGES) &&
        holo_flush_pages(relation, horizon, pace))
        return HOLO_UPKEEP_MORE;
    if (is_quiet || meta.anchor_pages >= TINY_BACKLOG_PAGES)
        holo_fold_anchors(relation, horizon, pace);
    /* With no transaction since the tick, what a round cannot move is there to stay. */
    HoloMeta after = holo_meta_read(relation);
    bool is_final = is_quiet && horizon == ReadNextTransactionId() &&
                    memcmp(&after.manifest_id, &meta.manifest_id, sizeof meta.manifest_id) == 0;
    set_tick(relation, is_quiet ? oldest : InvalidTransactionId, !is_final);
    return is_final ? HOLO_UPKEEP_DONE : HOLO_UPKEEP_MORE;
}

/* For a table that is at rest, with every epoch reclaimed. */
static HoloUpkeep give_space_back(Relation relation)
{
    int64 size = RelationGetNumberOfBlocks(relation);
    int64 spare = size - holo_used_pages(relation);
    if (spare < SHRINK_PAGES || (double)spare < SHRINK_SHARE * (double)size)
        return HOLO_UPKEEP_DONE;
    if (!holo_try_exclusive(relation))
        return HOLO_UPKEEP_LATER;
    bool has_shrunk = holo_shrink(relation, SHRINK_MOVES);
    UnlockRelation(relation, AccessExclusiveLock);
    return has_shrunk ? HOLO_UPKEEP_MORE : HOLO_UPKEEP_DONE;
}

/*
 * As VACUUM does, so that a long step holds back no other table. The table's lock protects all that
 * the step reads, and it writes nothing under an xid. The end of the transaction clears the flag.
 */
static void stop_holding_horizon(void)
{
    LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
    MyProc->statusFlags |= PROC_IN_VACUUM;
    ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
    LWLockRelease(ProcArrayLock);
}

HoloUpkeep holo_upkeep_step(Relation relation, void (*pace)(uint64 bytes_written))
{
    if (!holo_store_exists(relation))
        return HOLO_UPKEEP_DONE;
    bool is_waiting = holo_reclaim(relation, HOLO_RECLAIM_SHARED);
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
        return HOLO_UPKEEP_MORE;

    stop_holding_horizon();
    holo_sweep_if_needed(relation, pace);
    HoloUpkeep backlog = work_off_backlog(relation, pace);
    if (backlog == HOLO_UPKEEP_MORE || holo_merge_step(relation, pace))
        return HOLO_UPKEEP_MORE;
    if (is_waiting || backlog == HOLO_UPKEEP_LATER)
        return HOLO_UPKEEP_LATER;
    return give_space_back(relation);
}
