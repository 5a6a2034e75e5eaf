#include "pg/store/vacuum.h"

#include "commands/dbcommands.h"
#include "commands/progress.h"
#include "storage/freespace.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/bridge/wakeup.h"
#include "pg/compat/vacuum.h"
#include "pg/store/anchor.h"
#include "pg/store/backlog.h"
#include "pg/store/fold.h"
#include "pg/store/purge.h"
#include "pg/store/reclaim.h"
#include "pg/store/space.h"
#include "pg/store/visible.h"

typedef struct Vacuum {
    Relation relation;
    VacuumParams *params;
    BufferAccessStrategy strategy;
    HoloCutoffs cutoffs;
    bool is_failsafe;
    bool is_hurried; /* the workers need the table back, and will purge its indexes */
    TimestampTz start;
    BlockNumber first_size;
    int64 pages_read;

    /* The oldest that are left in the table. */
    TransactionId oldest_xid;
    MultiXactId oldest_multi;

    double live_rows;
    double dying_rows;
    double dead_rows; /* that only indexes and line pointers remember */
    bool has_purged;
    HoloPurge purge;
} Vacuum;

static void note_xid(Vacuum *vacuum, TransactionId xid)
{
    if (TransactionIdIsNormal(xid) && TransactionIdPrecedes(xid, vacuum->oldest_xid))
        vacuum->oldest_xid = xid;
}

static void note_tuple(Vacuum *vacuum, HeapTupleHeader tuple)
{
    note_xid(vacuum, HeapTupleHeaderGetXmin(tuple));
    TransactionId xmax = HeapTupleHeaderGetRawXmax(tuple);
    if (!(tuple->t_infomask & HEAP_XMAX_IS_MULTI)) {
        note_xid(vacuum, xmax);
        return;
    }
    if (!MultiXactIdIsValid(xmax))
        return;
    if (MultiXactIdPrecedes(xmax, vacuum->oldest_multi))
        vacuum->oldest_multi = xmax;
    MultiXactMember *members;
    int count = GetMultiXactIdMembers(xmax, &members, HEAP_LOCKED_UPGRADED(tuple->t_infomask),
                                      HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask));
    for (int i = 0; i < count; i++)
        note_xid(vacuum, members[i].xid);
    if (count > 0)
        pfree(members);
}

static void freeze_tuple(Vacuum *vacuum, HoloEdit *edit, HeapTupleHeader tuple)
{
    HeapTupleHeaderData frozen;
    memcpy(&frozen, tuple, SizeofHeapTupleHeader);
    Form_pg_class class = vacuum->relation->rd_rel;
    if (heap_freeze_tuple(&frozen, class->relfrozenxid, class->relminmxid,
                          vacuum->cutoffs.freeze_xid, vacuum->cutoffs.freeze_multi)) {
        HOLO_EDIT_SET(edit, tuple->t_choice.t_heap.t_xmax, frozen.t_choice.t_heap.t_xmax);
        HOLO_EDIT_SET(edit, tuple->t_infomask, frozen.t_infomask);
        HOLO_EDIT_SET(edit, tuple->t_infomask2, frozen.t_infomask2);
        edit->conflict = vacuum->cutoffs.freeze_xid;
        TransactionIdRetreat(edit->conflict);
    }
    note_tuple(vacuum, &frozen);
}

/* Freezes an exclusively locked page of the memtable or of anchors, and counts its tuples. */
static void freeze_page(Vacuum *vacuum, Buffer buffer, bool holds_anchors)
{
    HoloEdit edit;
    holo_edit_borrow(&edit, vacuum->relation, buffer);
    for (OffsetNumber offset = PageGetMaxOffsetNumber(BufferGetPage(buffer)); offset > 0;
         offset--) {
        HeapTupleData tuple;
        if (!holo_page_tuple(vacuum->relation, buffer, offset, &tuple))
            continue;
        HTSV_Result state = HeapTupleSatisfiesVacuum(&tuple, vacuum->cutoffs.oldest_xid, buffer);
        bool is_deleted = state == HEAPTUPLE_DEAD || state == HEAPTUPLE_RECENTLY_DEAD;
        int rows = holds_anchors ? holo_anchor_row_count(tuple.t_data) : 1;
        int dying = state == HEAPTUPLE_RECENTLY_DEAD ? rows : 0;
        vacuum->dying_rows += dying;
        if (holds_anchors)
            vacuum->live_rows -= dying;
        else
            vacuum->live_rows += !is_deleted && state != HEAPTUPLE_INSERT_IN_PROGRESS;

        /* A dead tuple is still here if its page could not be pruned. */
        if (state == HEAPTUPLE_DEAD)
            note_tuple(vacuum, tuple.t_data);
        else
            freeze_tuple(vacuum, &edit, tuple.t_data);
    }
    holo_edit_commit(&edit);
}

static Buffer read_page(Vacuum *vacuum, BlockNumber block)
{
    holo_vacuum_delay();
    pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED, vacuum->pages_read++);
    return ReadBufferExtended(vacuum->relation, MAIN_FORKNUM, block, RBM_NORMAL, vacuum->strategy);
}

/* Whether a locked page has a dead tuple whose xids keep the table from ageing. */
static bool must_prune(Vacuum *vacuum, Buffer buffer)
{
    for (OffsetNumber offset = PageGetMaxOffsetNumber(BufferGetPage(buffer)); offset > 0;
         offset--) {
        HeapTupleData tuple;
        if (holo_page_tuple(vacuum->relation, buffer, offset, &tuple) &&
            HeapTupleSatisfiesVacuum(&tuple, vacuum->cutoffs.oldest_xid, buffer) == HEAPTUPLE_DEAD)
            return true;
    }
    return false;
}

/* Locks a page exclusively. As on heap, only an aggressive VACUUM waits for others' pins. */
static void lock_and_prune(Vacuum *vacuum, Buffer buffer)
{
    if (!ConditionalLockBufferForCleanup(buffer)) {
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        if (!vacuum->cutoffs.is_aggressive || !must_prune(vacuum, buffer))
            return;
        LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
        LockBufferForCleanup(buffer);
    }
    holo_prune(vacuum->relation, buffer);
}

static void vacuum_memtable_page(Vacuum *vacuum, HoloMemtablePage where)
{
    Buffer buffer = read_page(vacuum, where.physical);
    Page page = BufferGetPage(buffer);
    if (holo_page_is_sealed(page)) {
        vacuum->live_rows += holo_page_count_items(page, LP_NORMAL);
        ReleaseBuffer(buffer);
        return;
    }

    lock_and_prune(vacuum, buffer);
    freeze_page(vacuum, buffer, false);
    int dead_items = holo_page_count_items(page, LP_DEAD);
    Size space = PageGetHeapFreeSpace(page);
    UnlockReleaseBuffer(buffer);
    RecordPageWithFreeSpace(vacuum->relation, where.physical, space);
    vacuum->dead_rows += dead_items;
    if (dead_items > 0)
        holo_memtable_append(&vacuum->purge.pruned, where);
}

static void freeze_anchors(Vacuum *vacuum)
{
    ListCell *cell;
    foreach (cell, holo_anchor_pages(vacuum->relation)) {
        Buffer buffer = read_page(vacuum, lfirst_oid(cell));
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        freeze_page(vacuum, buffer, true);
        UnlockReleaseBuffer(buffer);
    }
}

static void vacuum_rows(Vacuum *vacuum)
{
    HoloManifest *manifest = holo_manifest_acquire(vacuum->relation);
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (!part->run->is_frozen)
            note_xid(vacuum, part->run->xmin);
        if (holo_run_fate(part->run) == HEAPTUPLE_LIVE)
            vacuum->live_rows += part->rows - part->dead_rows;
    }
    HoloMemtable memtable = holo_memtable_list(manifest);
    holo_manifest_release(manifest);

    pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS,
                                 memtable.count + holo_meta_read(vacuum->relation).anchor_pages);
    for (uint32 i = 0; i < memtable.count; i++)
        vacuum_memtable_page(vacuum, memtable.pages[i]);
    freeze_anchors(vacuum);
    pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED, vacuum->pages_read);
    vacuum->live_rows = Max(0, vacuum->live_rows);
    vacuum->dead_rows += (double)holo_unpurged_rows(vacuum->relation);
}

/* The sweep maps the heap pages that a crash left out, whose xids count too. */
static void tidy_storage(Vacuum *vacuum)
{
    Relation relation = vacuum->relation;
    holo_sweep_if_needed(relation, NULL);
    holo_settle_loads(relation, vacuum->cutoffs.oldest_xid);
    holo_fold_anchors(relation, vacuum->cutoffs.oldest_xid, NULL);
    holo_reclaim(relation, HOLO_RECLAIM_VACUUM);
    holo_sweep(relation, true, NULL);
}

/* Time has passed since the last call, so the table may have come nearer to wraparound. */
static bool is_failsafe(Vacuum *vacuum)
{
    if (vacuum->is_failsafe || !holo_enter_failsafe(vacuum->relation))
        return vacuum->is_failsafe;
    ereport(WARNING, (errmsg("bypassing nonessential maintenance of table \"%s\" as a failsafe",
                             RelationGetRelationName(vacuum->relation)),
                      errdetail("Its relfrozenxid or relminmxid is too far in the past.")));
    return vacuum->is_failsafe = true;
}

static void purge_indexes(Vacuum *vacuum)
{
    VacOptValue cleanup = vacuum->params->index_cleanup;
    if (vacuum->purge.index_count > 0 &&
        (cleanup == VACOPTVALUE_DISABLED || (cleanup == VACOPTVALUE_AUTO && vacuum->is_hurried) ||
         is_failsafe(vacuum)))
        return;
    vacuum->purge.live_rows = vacuum->live_rows;
    holo_purge(&vacuum->purge);
    vacuum->has_purged = true;
    pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_VACUUMED, vacuum->pages_read);
}

static void truncate_file(Vacuum *vacuum)
{
    Relation relation = vacuum->relation;
    BlockNumber size = RelationGetNumberOfBlocks(relation);
    if (vacuum->params->truncate != VACOPTVALUE_ENABLED || is_failsafe(vacuum) ||
        holo_used_pages(relation) + 16 >= size - size / 8 || !holo_try_exclusive(relation))
        return;
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_TRUNCATE);
    holo_shrink(relation, 0);
    UnlockRelation(relation, AccessExclusiveLock);
}

static void describe_indexes(const HoloPurge *purge, StringInfo text)
{
    for (int i = 0; purge->results != NULL && i < purge->index_count; i++) {
        const IndexBulkDeleteResult *result = purge->results[i];
        if (result != NULL)
            appendStringInfo(
                text, "index \"%s\": %.0f entries removed; pages: %u in total, %u reusable\n",
                RelationGetRelationName(purge->indexes[i]), result->tuples_removed,
                result->num_pages, result->pages_free);
    }
}

/* For VERBOSE, and for log_autovacuum_min_duration. */
static void log_outcome(const Vacuum *vacuum)
{
    Relation relation = vacuum->relation;
    bool is_verbose = (vacuum->params->options & VACOPT_VERBOSE) != 0;
    long elapsed_ms = TimestampDifferenceMilliseconds(vacuum->start, GetCurrentTimestamp());
    int threshold_ms = vacuum->params->log_min_duration;
    if (!is_verbose && (!holo_is_autovacuum() || threshold_ms < 0 || elapsed_ms < threshold_ms))
        return;

    BlockNumber size = RelationGetNumberOfBlocks(relation);
    StringInfoData text;
    initStringInfo(&text);
    appendStringInfo(&text, "%s \"%s.%s.%s\": index scans: %d\n",
                     is_verbose ? "finished vacuuming" : "automatic vacuum of table",
                     get_database_name(MyDatabaseId),
                     get_namespace_name(RelationGetNamespace(relation)),
                     RelationGetRelationName(relation), vacuum->purge.passes);
    appendStringInfo(&text, "pages: %u removed, %u remain, %lld scanned\n",
                     vacuum->first_size - Min(size, vacuum->first_size), size,
                     (long long)vacuum->pages_read);
    appendStringInfo(&text,
                     "tuples: %.0f removed, %.0f remain, %.0f are dead but not yet removable\n",
                     vacuum->has_purged ? vacuum->dead_rows : 0,
                     vacuum->live_rows + vacuum->dying_rows, vacuum->dying_rows);
    describe_indexes(&vacuum->purge, &text);
    appendStringInfo(&text, "removable cutoff: %u, new relfrozenxid: %u, elapsed: %ld ms",
                     vacuum->cutoffs.oldest_xid, vacuum->oldest_xid, elapsed_ms);
    ereport(is_verbose ? INFO : LOG, (errmsg_internal("%s", text.data)));
}

static void record_outcome(const Vacuum *vacuum)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_FINAL_CLEANUP);
    Relation relation = vacuum->relation;
    holo_update_class(relation, RelationGetNumberOfBlocks(relation), vacuum->live_rows,
                      holo_visible_update(relation), vacuum->purge.index_count > 0,
                      vacuum->oldest_xid, vacuum->oldest_multi);
    holo_report_vacuum(relation, (int64)vacuum->live_rows, (int64)vacuum->dying_rows,
                       vacuum->start);
    log_outcome(vacuum);
}

void holo_vacuum(Relation relation, VacuumParams *params, BufferAccessStrategy strategy)
{
    pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(relation));
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    Vacuum vacuum = {
        .relation = relation,
        .params = params,
        .strategy = strategy,
        .cutoffs = holo_vacuum_cutoffs(relation, params),
        .start = GetCurrentTimestamp(),
        .first_size = RelationGetNumberOfBlocks(relation),
        .purge = {.relation = relation, .strategy = strategy},
    };
    vacuum.oldest_xid = vacuum.cutoffs.oldest_xid;
    vacuum.oldest_multi = vacuum.cutoffs.oldest_multi;
    is_failsafe(&vacuum);
    vacuum.is_hurried = holo_is_autovacuum() && holo_backlog_is_pressing(relation);
    if (vacuum.is_hurried)
        VacuumCostActive = false;

    vac_open_indexes(relation, RowExclusiveLock, &vacuum.purge.index_count, &vacuum.purge.indexes);
    if (holo_store_exists(relation)) {
        tidy_storage(&vacuum);
        vacuum_rows(&vacuum);
        purge_indexes(&vacuum);
        FreeSpaceMapVacuum(relation);
        truncate_file(&vacuum);
        holo_note_table(RelationGetRelid(relation));
    }
    record_outcome(&vacuum);
    vac_close_indexes(vacuum.purge.index_count, vacuum.purge.indexes, NoLock);
    pgstat_progress_end_command();
}
