#include "pg/store/background.h"

#include "access/xact.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

#include "pg/compat/vacuum.h"
#include "pg/store/backlog.h"
#include "pg/store/estimate.h"
#include "pg/store/flush.h"
#include "pg/store/fold.h"
#include "pg/store/merge.h"
#include "pg/store/purge.h"
#include "pg/store/reclaim.h"
#include "pg/store/report.h"
#include "pg/store/space.h"
#include "pg/store/toast.h"
#include "pg/store/visible.h"

/*
 * Rows this young are left alone. They are the likeliest to change again, and sealing them would
 * cancel a standby's queries.
 */
#define MINIMUM_AGE_MS 5000
#define TINY_BACKLOG_AGE_MS 30000
#define TINY_BACKLOG_PAGES 8
#define TINY_BACKLOG_ANCHORS 1000

/* While a table keeps growing, a smaller backlog than this waits. */
#define WORTHWHILE_PAGES 256

/* In a surge, rounds come this often. */
#define SURGE_AGE_MS 20
#define SURGE_END_MS 100
#define SURGE_PATIENCE_MS 2000

/* A file shrinks if this share of it is free, and this many pages. */
#define RESTING_SPARE_SHARE 0.125
#define RESTING_SPARE_PAGES 16
#define ACTIVE_SPARE_SHARE 0.5
#define ACTIVE_SPARE_PAGES 64

/* So many pages move at a time, with the table locked: few, unless nobody has been waiting. */
#define FEWEST_SHRINK_MOVES 128
#define MOST_SHRINK_MOVES 2048

/* A growing table keeps the room for two worthwhile backlogs, or for so many ticks' writes. */
#define RESERVE_TICKS 8

#define LOCK_ATTEMPTS 20
#define LOCK_INTERVAL_MS 5

/* A smaller TOAST table is left to autovacuum. */
#define WORTHWHILE_TOAST_PAGES 16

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

/* Pages of the memtable, of anchors and of TOAST values, and the blocks of loads. */
static uint32 growth_since_tick(Relation relation, const HoloMeta *meta)
{
    const HoloTick *tick = &meta->tick;
    BlockNumber toast_pages = holo_toast_pages(relation);
    return (uint32)(meta->arrivals - tick->arrivals) +
           (meta->anchor_pages - Min(meta->anchor_pages, tick->anchor_pages)) +
           (toast_pages - Min(toast_pages, tick->toast_pages));
}

static void set_tick(Relation relation, HoloTick tick)
{
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    HOLO_EDIT_SET(&edit, meta->tick, tick);
    holo_edit_commit(&edit);
}

static void start_tick(Relation relation, TransactionId horizon, uint32 last_growth)
{
    HoloMeta meta = holo_meta_read(relation);
    set_tick(relation,
             (HoloTick){GetCurrentTimestamp(), ReadNextFullTransactionId(), meta.arrivals,
                        meta.anchor_pages, holo_toast_pages(relation), horizon, last_growth});
}

static uint32 recent_growth(Relation relation, const HoloMeta *meta)
{
    return Max(growth_since_tick(relation, meta), meta->tick.last_growth);
}

/*
 * Growth leaves out what came during the last round, so a large memtable counts too, unless it has
 * only just crept past the mark. So does a surge that has stopped, and left some rows behind.
 */
static bool is_surge(Relation relation, const HoloMeta *meta)
{
    uint32 surge = holo_surge_pages(relation);
    uint32 growth = growth_since_tick(relation, meta);
    if (growth >= surge || meta->memtable_pages >= 2 * surge)
        return true;
    if (meta->memtable_pages >= surge && growth + meta->tick.last_growth >= surge / 2)
        return true;
    return growth == 0 && meta->tick.last_growth >= surge &&
           TimestampDifferenceExceeds(meta->tick.time, GetCurrentTimestamp(), SURGE_END_MS);
}

/* In a surge each moment of waiting costs space, unless a snapshot keeps the rounds from coming. */
static HoloUpkeep next_visit(Relation relation)
{
    HoloMeta meta = holo_meta_read(relation);
    bool is_soon =
        meta.tick.time != 0 &&
        !TimestampDifferenceExceeds(meta.tick.time, GetCurrentTimestamp(), SURGE_PATIENCE_MS) &&
        (meta.tick.last_growth >= WORTHWHILE_PAGES || is_surge(relation, &meta));
    return is_soon ? HOLO_UPKEEP_SOON : HOLO_UPKEEP_LATER;
}

/* Whether an active table's file is far larger than its rows and its writes need. */
static bool is_oversized(Relation relation, const HoloMeta *meta)
{
    double size = RelationGetNumberOfBlocks(relation);
    if (size < ACTIVE_SPARE_PAGES || !holo_may_truncate(relation))
        return false;
    double spare = size - holo_used_pages(relation);
    double growth = recent_growth(relation, meta);
    double reserve =
        growth <= 1 ? ACTIVE_SPARE_PAGES : Max(2 * WORTHWHILE_PAGES, RESERVE_TICKS * growth);
    return spare >= reserve && spare >= ACTIVE_SPARE_SHARE * size && !is_surge(relation, meta);
}

/* A page of marks may hide many rows, so pages alone do not tell. */
static bool has_few_anchors(Relation relation, const HoloMeta *meta)
{
    if (meta->anchor_pages == 0 || meta->anchor_pages >= TINY_BACKLOG_PAGES)
        return meta->anchor_pages == 0;
    HoloTableReport report;
    holo_report_table(relation, &report);
    return report.anchors < TINY_BACKLOG_ANCHORS;
}

/* Even one page is not, if it may be what keeps the file from shrinking. */
static bool is_backlog_tiny(Relation relation, const HoloMeta *meta)
{
    return holo_backlog_pages(meta) < TINY_BACKLOG_PAGES &&
           meta->tick.last_growth < TINY_BACKLOG_PAGES &&
           holo_toast_pages(relation) < WORTHWHILE_TOAST_PAGES && has_few_anchors(relation, meta) &&
           !is_oversized(relation, meta);
}

static bool is_due(Relation relation, const HoloMeta *meta, bool has_loads)
{
    bool is_tiny = !has_loads && is_backlog_tiny(relation, meta);
    int age_ms = is_surge(relation, meta) ? SURGE_AGE_MS
                 : is_tiny                ? TINY_BACKLOG_AGE_MS
                                          : MINIMUM_AGE_MS;
    TimestampTz now = GetCurrentTimestamp();
    return now < meta->tick.time || TimestampDifferenceExceeds(meta->tick.time, now, age_ms);
}

/* The xid of the last tick, or `oldest` if that is earlier. */
static TransactionId aged_horizon(const HoloTick *tick, TransactionId oldest)
{
    uint64 age = U64FromFullTransactionId(ReadNextFullTransactionId()) -
                 U64FromFullTransactionId(tick->next_xid);
    TransactionId aged = XidFromFullTransactionId(tick->next_xid);
    return age < PG_INT32_MAX && TransactionIdPrecedes(aged, oldest) ? aged : oldest;
}

/* Returns whether some pages are still to be tried. */
static bool flush_some(Relation relation, TransactionId horizon, HoloPace pace,
                       HoloProgress *progress)
{
    HoloMeta before = holo_meta_read(relation);
    bool has_more = holo_flush_pages(relation, horizon, pace);
    HoloMeta after = holo_meta_read(relation);
    uint32 left =
        after.memtable_pages - Min(after.memtable_pages, after.arrivals - before.arrivals);
    progress->flushed = before.memtable_pages - Min(before.memtable_pages, left);
    progress->stuck = has_more ? 0 : left;
    return has_more;
}

static HoloUpkeep run_round(Relation relation, const HoloMeta *meta, TransactionId oldest,
                            HoloPace pace, HoloProgress *progress)
{
    bool is_surging = is_surge(relation, meta);
    TransactionId horizon = is_surging ? oldest : aged_horizon(&meta->tick, oldest);
    uint32 growth = growth_since_tick(relation, meta);

    bool has_toast = holo_toast_pages(relation) >= WORTHWHILE_PAGES;
    bool flushes = growth == 0 || has_toast || is_surging ||
                   meta->memtable_pages >= WORTHWHILE_PAGES || is_oversized(relation, meta);

    holo_settle_loads(relation, horizon);
    if (flushes && flush_some(relation, horizon, pace, progress)) {
        /* Writers may keep a round from ending, and the anchors must not wait for that. */
        if (meta->anchor_pages >= Max(meta->memtable_pages, holo_surge_pages(relation)))
            holo_fold_anchors(relation, oldest, pace);
        return HOLO_UPKEEP_MORE;
    }
    if (flushes || !has_few_anchors(relation, meta))
        holo_fold_anchors(relation, oldest, pace);

    if (has_toast)
        holo_toast_vacuum(relation);

    /* With no transaction since the tick, what a round cannot move is there to stay. */
    if (growth == 0 && horizon == ReadNextTransactionId() &&
        holo_blob_ids_equal(holo_meta_read(relation).manifest_id, meta->manifest_id)) {
        set_tick(relation, (HoloTick){0});
        return HOLO_UPKEEP_DONE;
    }
    start_tick(relation, flushes ? horizon : InvalidTransactionId, growth);
    return HOLO_UPKEEP_MORE;
}

/* A snapshot that held the last round back holds the next one back as much. */
static bool is_held_back(const HoloTick *tick, TransactionId oldest)
{
    return oldest == tick->horizon && oldest != XidFromFullTransactionId(tick->next_xid);
}

/* How long a snapshot has left upkeep nothing to flush; 0 if none has. */
static long time_held_back(Relation relation)
{
    HoloTick tick = holo_meta_read(relation).tick;
    if (tick.time == 0 || !is_held_back(&tick, GetOldestNonRemovableTransactionId(relation)))
        return 0;
    return Max(TimestampDifferenceMilliseconds(tick.time, GetCurrentTimestamp()), 1);
}

/* Settles loads, flushes and folds, once a tick. */
static HoloUpkeep work_off_backlog(Relation relation, HoloPace pace, HoloProgress *progress)
{
    HoloMeta meta = holo_meta_read(relation);
    bool has_loads = has_unfrozen_loads(relation);
    if (!has_loads && holo_backlog_pages(&meta) == 0) {
        if (meta.tick.time != 0)
            set_tick(relation, (HoloTick){0});
        return HOLO_UPKEEP_DONE;
    }
    if (meta.tick.time == 0)
        start_tick(relation, InvalidTransactionId, holo_backlog_pages(&meta));
    if (meta.tick.time == 0 || !is_due(relation, &meta, has_loads))
        return HOLO_UPKEEP_LATER;

    TransactionId oldest = GetOldestNonRemovableTransactionId(relation);
    return is_held_back(&meta.tick, oldest) ? HOLO_UPKEEP_LATER
                                            : run_round(relation, &meta, oldest, pace, progress);
}

/* By autovacuum's threshold, but without waiting for its next visit. */
static bool needs_purge(Relation relation, double live_rows)
{
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
    double base = autovacuum_vac_thresh;
    double share = autovacuum_vac_scale;
    if (options != NULL) {
        if (options->vacuum_index_cleanup == STDRD_OPTION_VACUUM_INDEX_CLEANUP_OFF)
            return false;
        if (options->autovacuum.vacuum_threshold >= 0)
            base = options->autovacuum.vacuum_threshold;
        if (options->autovacuum.vacuum_scale_factor >= 0)
            share = options->autovacuum.vacuum_scale_factor;
    }
    return (double)holo_unpurged_rows(relation) > base + share * live_rows;
}

/* pg_class is left alone while it is about right, since a change makes every backend plan anew. */
static void update_visibility(Relation relation)
{
    Form_pg_class class = relation->rd_rel;
    if (!class->relhasindex)
        return;
    int64 visible = holo_visible_update(relation);
    if (llabs(visible - class->relallvisible) > visible / 8)
        holo_update_class(relation, class->relpages, class->reltuples, visible, true,
                          InvalidTransactionId, InvalidMultiXactId);
}

static bool purge_if_needed(Relation relation)
{
    if (holo_unpurged_rows(relation) == 0)
        return false;
    HoloEstimate estimate = holo_estimate(relation);
    HoloPurge purge = {
        .relation = relation,
        .strategy = holo_bulk_strategy(),
        .live_rows = estimate.flushed_rows + estimate.memtable_rows,
        .is_estimate = true,
    };
    if (!needs_purge(relation, estimate.flushed_rows))
        return false;
    vac_open_indexes(relation, RowExclusiveLock, &purge.index_count, &purge.indexes);
    holo_purge(&purge);
    vac_close_indexes(purge.index_count, purge.indexes, NoLock);
    update_visibility(relation);
    return true;
}

/* It never queues for the lock, which would make others queue behind it. */
static bool lock_between_queries(Relation relation, HoloPace pace)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (holo_try_exclusive(relation))
            return true;
        pg_usleep(LOCK_INTERVAL_MS * 1000L);
        pace(0);
    }
    return false;
}

/* Needs the exclusive lock, which it releases. After keeping someone waiting, it pauses. */
static HoloUpkeep shrink_a_little(Relation relation)
{
    static BlockNumber moves = FEWEST_SHRINK_MOVES;
    bool has_shrunk = holo_shrink(relation, moves);
    bool is_wanted = LockHasWaitersRelation(relation, AccessExclusiveLock);
    UnlockRelation(relation, AccessExclusiveLock);
    moves = is_wanted ? FEWEST_SHRINK_MOVES : Min(2 * moves, MOST_SHRINK_MOVES);
    return !has_shrunk ? HOLO_UPKEEP_DONE : is_wanted ? HOLO_UPKEEP_SOON : HOLO_UPKEEP_MORE;
}

/* Needs every epoch reclaimed. */
static HoloUpkeep give_space_back(Relation relation, bool is_resting, HoloPace pace)
{
    HoloMeta meta = holo_meta_read(relation);
    if (is_resting ? !holo_may_truncate(relation) : !is_oversized(relation, &meta))
        return HOLO_UPKEEP_DONE;
    BlockNumber used = holo_used_pages(relation);
    double size = RelationGetNumberOfBlocks(relation);
    if (!is_resting)
        holo_drain_tail(relation, (BlockNumber)((used + size) / 2));
    double spare = size - Max(used, holo_last_fixed_page(relation));
    if (spare < RESTING_SPARE_PAGES || spare < RESTING_SPARE_SHARE * size)
        return HOLO_UPKEEP_DONE;
    return lock_between_queries(relation, pace) ? shrink_a_little(relation) : HOLO_UPKEEP_LATER;
}

/* Returns whether a TOAST table that no row uses is still there. */
static bool discard_toast(Relation relation, HoloPace pace)
{
    HoloMeta meta = holo_meta_read(relation);
    if (holo_backlog_pages(&meta) > 0 || holo_toast_pages(relation) < WORTHWHILE_TOAST_PAGES ||
        !holo_may_truncate(relation))
        return false;
    if (!lock_between_queries(relation, pace))
        return true;
    if (!holo_toast_discard(relation))
        UnlockRelation(relation, AccessExclusiveLock);
    return false;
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

/*
 * Frees what no snapshot needs any more, and starts the wait for the rest. The sooner that starts,
 * the less garbage a busy table carries. Returns whether any is left.
 */
static bool collect_garbage(Relation relation, HoloPace pace)
{
    bool is_waiting = holo_reclaim(relation, HOLO_RECLAIM_VACUUM);
    holo_sweep_if_needed(relation, pace);
    return is_waiting;
}

static HoloUpkeep take_step(Relation relation, HoloPace pace, HoloProgress *progress)
{
    bool is_waiting = holo_reclaim(relation, HOLO_RECLAIM_SHARED);
    bool has_idle_toast = !is_waiting && discard_toast(relation, pace);
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
        return HOLO_UPKEEP_MORE;

    /* Until now this transaction's snapshot counted, and with it the writers of other databases. */
    stop_holding_horizon();
    progress->held_back_ms = time_held_back(relation);
    holo_backlog_report(relation, *progress);
    is_waiting = collect_garbage(relation, pace);

    /* Rounds take their turn with the rest, which would otherwise starve in a surge. */
    bool has_worked = holo_merge_step(relation, pace);
    has_worked |= purge_if_needed(relation);
    if (has_worked)
        collect_garbage(relation, pace);
    HoloUpkeep backlog = work_off_backlog(relation, pace, progress);
    if (has_worked || backlog == HOLO_UPKEEP_MORE)
        return HOLO_UPKEEP_MORE;
    if (is_waiting)
        return next_visit(relation);
    HoloUpkeep space = give_space_back(relation, backlog == HOLO_UPKEEP_DONE, pace);
    if (space != HOLO_UPKEEP_DONE)
        return space;
    if (backlog == HOLO_UPKEEP_DONE)
        update_visibility(relation);
    return has_idle_toast || backlog == HOLO_UPKEEP_LATER ? next_visit(relation) : HOLO_UPKEEP_DONE;
}

HoloUpkeep holo_upkeep_step(Relation relation, void (*pace)(uint64 bytes_written))
{
    if (!holo_store_exists(relation))
        return HOLO_UPKEEP_DONE;
    HoloProgress progress = {0};
    HoloUpkeep needs = take_step(relation, pace, &progress);
    progress.held_back_ms = Min(progress.held_back_ms, time_held_back(relation));
    holo_backlog_report(relation, progress);
    return needs;
}
