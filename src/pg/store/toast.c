#include "pg/store/toast.h"

#include "access/heaptoast.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "utils/inval.h"

#include "pg/compat/vacuum.h"

bool holo_toast_visit(Relation relation, BlockNumber block, bool deletes)
{
    Buffer buffer =
        ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, holo_bulk_strategy());
    bool has_toast = false;
    OffsetNumber last = PageGetMaxOffsetNumber(BufferGetPage(buffer));
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        HeapTupleData tuple;
        if (!holo_page_tuple(relation, buffer, offset, &tuple) || !HeapTupleHasExternal(&tuple))
            continue;
        has_toast = true;
        if (deletes)
            heap_toast_delete(relation, &tuple, false);
    }
    ReleaseBuffer(buffer);
    return has_toast;
}

BlockNumber holo_toast_pages(Relation relation)
{
    if (!OidIsValid(relation->rd_rel->reltoastrelid))
        return 0;
    Relation toast = table_open(relation->rd_rel->reltoastrelid, AccessShareLock);
    BlockNumber pages = RelationGetNumberOfBlocks(toast);
    table_close(toast, AccessShareLock);
    return pages;
}

/* If this transaction has read the table, a running function's variables may refer to some. */
bool holo_toast_is_unused(Relation relation)
{
    for (LOCKMODE mode = AccessShareLock; mode <= RowExclusiveLock; mode++)
        if (CheckRelationLockedByMe(relation, mode, false))
            return false;
    HoloMeta meta = holo_meta_read(relation);
    return meta.memtable_pages == 0 && meta.anchor_pages == 0;
}

bool holo_toast_discard(Relation relation)
{
    if (!holo_toast_is_unused(relation) || holo_toast_pages(relation) == 0)
        return false;
    Oid toast_id = relation->rd_rel->reltoastrelid;
    Relation toast = table_open(toast_id, AccessExclusiveLock);
    holo_give_new_file(toast, toast->rd_rel->relpersistence);
    table_close(toast, NoLock);
    ReindexParams parameters = {0};
    holo_reindex_relation(toast_id, &parameters);

    /* Anchors note which TOAST file they were made for. */
    CacheInvalidateRelcache(relation);
    CommandCounterIncrement();
    return true;
}

void holo_toast_vacuum(Relation relation)
{
    if (!ConditionalLockRelationOid(relation->rd_rel->reltoastrelid, ShareUpdateExclusiveLock))
        return;
    VacuumParams params = {
        .options = VACOPT_VACUUM,
        .freeze_min_age = -1,
        .freeze_table_age = -1,
        .multixact_freeze_min_age = -1,
        .multixact_freeze_table_age = -1,
        .log_min_duration = -1,
        .index_cleanup = VACOPTVALUE_AUTO,
        .truncate = VACOPTVALUE_DISABLED,
        .nworkers = -1,
    };
    Relation toast = table_open(relation->rd_rel->reltoastrelid, NoLock);
    table_relation_vacuum(toast, &params, holo_bulk_strategy());
    table_close(toast, NoLock);
}
