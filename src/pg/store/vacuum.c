#include "pg/store/vacuum.h"

#include "miscadmin.h"
#include "storage/freespace.h"
#include "utils/timestamp.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/anchor.h"
#include "pg/store/fold.h"
#include "pg/store/id_set.h"
#include "pg/store/memtable.h"
#include "pg/store/reclaim.h"
#include "pg/store/space.h"

typedef struct Vacuum {
    Relation relation;
    BufferAccessStrategy strategy;
    HoloCutoffs cutoffs;

    /* The oldest that are left in the table. */
    TransactionId oldest_xid;
    MultiXactId oldest_multi;

    double live_rows;
    double dying_rows;

    /* Indexes keep the ids from `block_limit` on, and those that are in one of these. */
    BlockNumber block_limit;
    HoloIdSet flushed;
    HoloIdSet memtable_blocks; /* each by its first id */

    HoloIdSet dead_items; /* of open pages: the exceptions to the last */
    uint64 dead_item_count;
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
        vacuum->dying_rows += state == HEAPTUPLE_RECENTLY_DEAD;
        if (holds_anchors)
            vacuum->live_rows -= state == HEAPTUPLE_RECENTLY_DEAD;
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
    return ReadBufferExtended(vacuum->relation, MAIN_FORKNUM, block, RBM_NORMAL, vacuum->strategy);
}

/* As heap does, it waits for a cleanup lock only when old xids must go. */
static bool lock_for_pruning(Buffer buffer, bool must_freeze)
{
    if (ConditionalLockBufferForCleanup(buffer))
        return true;
    if (must_freeze)
        LockBufferForCleanup(buffer);
    else
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    return must_freeze;
}

static void vacuum_memtable_page(Vacuum *vacuum, HoloMemtablePage where, bool must_freeze)
{
    holo_id_set_add(&vacuum->memtable_blocks, holo_row_id(where.logical, FirstOffsetNumber));
    Buffer buffer = read_page(vacuum, where.physical);
    Page page = BufferGetPage(buffer);
    if (holo_page_is_sealed(page)) {
        for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
            vacuum->live_rows += ItemIdIsNormal(PageGetItemId(page, offset));
        ReleaseBuffer(buffer);
        return;
    }

    if (lock_for_pruning(buffer, must_freeze))
        holo_prune(vacuum->relation, buffer);
    freeze_page(vacuum, buffer, false);
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        if (ItemIdIsDead(PageGetItemId(page, offset))) {
            holo_id_set_add(&vacuum->dead_items, holo_row_id(where.logical, offset));
            vacuum->dead_item_count++;
        }
    Size space = PageGetHeapFreeSpace(page);
    UnlockReleaseBuffer(buffer);
    RecordPageWithFreeSpace(vacuum->relation, where.physical, space);
}

/* The page keeps its line pointers, so that it never looks free. */
static void free_dead_items(Vacuum *vacuum, HoloMemtablePage where)
{
    Buffer buffer = read_page(vacuum, where.physical);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    Page page = BufferGetPage(buffer);
    HoloEdit edit;
    holo_edit_borrow(&edit, vacuum->relation, buffer);
    ItemIdData unused;
    ItemIdSetUnused(&unused);
    bool has_freed = false;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        if (holo_id_set_has(&vacuum->dead_items, holo_row_id(where.logical, offset))) {
            HOLO_EDIT_SET(&edit, *PageGetItemId(page, offset), unused);
            has_freed = true;
        }
    if (has_freed)
        HOLO_EDIT_SET(&edit, ((PageHeader)page)->pd_flags,
                      ((PageHeader)page)->pd_flags | PD_HAS_FREE_LINES);
    holo_edit_commit(&edit);
    UnlockReleaseBuffer(buffer);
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

static bool is_dead_id(ItemPointer tid, void *context)
{
    Vacuum *vacuum = context;
    BlockNumber block = ItemPointerGetBlockNumber(tid);
    if (block >= vacuum->block_limit || holo_id_set_has(&vacuum->flushed, holo_row_id_of(tid)))
        return false;
    return !holo_id_set_has(&vacuum->memtable_blocks, holo_row_id(block, FirstOffsetNumber)) ||
           holo_id_set_has(&vacuum->dead_items, holo_row_id_of(tid));
}

static void add_id(void *set, HoloRowId id)
{
    holo_id_set_add(set, id);
}

static void vacuum_index(Vacuum *vacuum, Relation index, bool deletes)
{
    IndexVacuumInfo info = holo_index_vacuum_info(vacuum->relation, index);
    info.num_heap_tuples = vacuum->live_rows;
    info.strategy = vacuum->strategy;
    IndexBulkDeleteResult *result =
        deletes ? index_bulk_delete(&info, NULL, is_dead_id, vacuum) : NULL;
    result = index_vacuum_cleanup(&info, result);
    if (result != NULL && !result->estimated_count)
        holo_update_class(index, result->num_pages, result->num_index_tuples, false,
                          InvalidTransactionId, InvalidMultiXactId);
}

static void remove_dead_ids(Vacuum *vacuum, HoloManifest *manifest, const HoloMemtable *memtable,
                            Relation *indexes, int index_count)
{
    bool has_deaths = manifest->deaths != holo_meta_read(vacuum->relation).vacuumed_deaths;
    bool deletes = has_deaths || vacuum->dead_item_count > 0;
    ListCell *cell;
    if (deletes && index_count > 0)
        foreach (cell, manifest->runs)
            holo_run_visit_ids(manifest, lfirst(cell), add_id, &vacuum->flushed);
    for (int i = 0; i < index_count; i++)
        vacuum_index(vacuum, indexes[i], deletes);

    for (uint32 i = 0; vacuum->dead_item_count > 0 && i < memtable->count; i++)
        free_dead_items(vacuum, memtable->pages[i]);
    if (has_deaths) {
        HoloEdit edit;
        HoloMeta *meta = holo_meta_edit(&edit, vacuum->relation);
        HOLO_EDIT_SET(&edit, meta->vacuumed_deaths, manifest->deaths);
        holo_edit_commit(&edit);
    }
}

/* A load takes its ids before it is published, so none may be under way. */
static HoloManifest *fix_block_limit(Vacuum *vacuum)
{
    holo_allocators_pause(vacuum->relation);
    vacuum->block_limit = holo_meta_read(vacuum->relation).next_block;
    HoloManifest *manifest = holo_manifest_acquire(vacuum->relation);
    holo_allocators_resume(vacuum->relation);
    return manifest;
}

static void vacuum_rows(Vacuum *vacuum, const VacuumParams *params, Relation *indexes,
                        int index_count)
{
    HoloManifest *manifest = fix_block_limit(vacuum);
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (!part->run->is_frozen)
            note_xid(vacuum, part->run->xmin);
        if (holo_run_fate(part->run) == HEAPTUPLE_LIVE)
            vacuum->live_rows += part->rows - part->dead_rows;
    }

    HoloMemtable memtable = holo_memtable_list(manifest);
    for (uint32 i = 0; i < memtable.count; i++)
        vacuum_memtable_page(vacuum, memtable.pages[i],
                             params->is_wraparound || (params->options & VACOPT_FREEZE));
    freeze_anchors(vacuum);
    if (params->index_cleanup != VACOPTVALUE_DISABLED || index_count == 0)
        remove_dead_ids(vacuum, manifest, &memtable, indexes, index_count);
    holo_manifest_release(manifest);
}

/* The sweep maps the heap pages that a crash left out, whose xids count too. */
static void tidy_storage(Vacuum *vacuum, const VacuumParams *params)
{
    Relation relation = vacuum->relation;
    holo_sweep_if_needed(relation, NULL);
    holo_settle_loads(relation, vacuum->cutoffs.oldest_xid);
    holo_fold_anchors(relation, vacuum->cutoffs.oldest_xid, NULL);
    holo_reclaim(relation, HOLO_RECLAIM_VACUUM);
    holo_sweep(relation, true, NULL);

    BlockNumber size = RelationGetNumberOfBlocks(relation);
    if (params->truncate == VACOPTVALUE_ENABLED &&
        holo_used_pages(relation) + 16 < size - size / 8 && holo_try_exclusive(relation)) {
        holo_shrink(relation, 0);
        UnlockRelation(relation, AccessExclusiveLock);
    }
}

void holo_vacuum(Relation relation, VacuumParams *params, BufferAccessStrategy strategy)
{
    TimestampTz start = GetCurrentTimestamp();
    Vacuum vacuum = {
        .relation = relation,
        .strategy = strategy,
        .cutoffs = holo_vacuum_cutoffs(relation, params),
        .flushed = holo_id_set_create(),
        .memtable_blocks = holo_id_set_create(),
        .dead_items = holo_id_set_create(),
    };
    vacuum.oldest_xid = vacuum.cutoffs.oldest_xid;
    vacuum.oldest_multi = vacuum.cutoffs.oldest_multi;

    int index_count;
    Relation *indexes;
    vac_open_indexes(relation, RowExclusiveLock, &index_count, &indexes);
    if (holo_store_exists(relation)) {
        tidy_storage(&vacuum, params);
        vacuum_rows(&vacuum, params, indexes, index_count);
        FreeSpaceMapVacuum(relation);
        holo_note_table(RelationGetRelid(relation));
    }
    vac_close_indexes(index_count, indexes, NoLock);

    vacuum.live_rows = Max(0, vacuum.live_rows);
    holo_update_class(relation, RelationGetNumberOfBlocks(relation), vacuum.live_rows,
                      index_count > 0, vacuum.oldest_xid, vacuum.oldest_multi);
    holo_report_vacuum(relation, (int64)vacuum.live_rows, (int64)vacuum.dying_rows, start);
    ereport(params->options & VACOPT_VERBOSE ? INFO : DEBUG2,
            (errmsg("vacuumed holo table \"%s\": %.0f rows remain, %.0f are dead but not yet "
                    "removable",
                    RelationGetRelationName(relation), vacuum.live_rows, vacuum.dying_rows)));
    holo_id_set_destroy(&vacuum.flushed);
    holo_id_set_destroy(&vacuum.memtable_blocks);
    holo_id_set_destroy(&vacuum.dead_items);
}
