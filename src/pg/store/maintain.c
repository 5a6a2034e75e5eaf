#include "pg/store/maintain.h"

#include "access/xact.h"
#include "utils/syscache.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/flush.h"
#include "pg/store/fold.h"
#include "pg/store/horizon.h"
#include "pg/store/merge.h"
#include "pg/store/reclaim.h"
#include "pg/store/space.h"
#include "pg/store/store.h"
#include "pg/store/toast.h"
#include "pg/store/visible.h"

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
    TransactionId horizon = holo_horizon(relation);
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
    holo_horizon_await(relation);
    flush_and_fold(relation, NULL);
    return true;
}

void holo_release_space(Relation relation, bool shrinks)
{
    if (shrinks && holo_try_exclusive(relation)) {
        holo_reclaim(relation, HOLO_RECLAIM_EXCLUSIVE);
        holo_toast_discard(relation);
        holo_shrink(relation, MaxBlockNumber);
        UnlockRelation(relation, AccessExclusiveLock);
    }
    holo_reclaim(relation, HOLO_RECLAIM_SHARED);
    holo_sweep_if_needed(relation, NULL);
    if (relation->rd_rel->relhasindex)
        holo_visible_update(relation);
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
