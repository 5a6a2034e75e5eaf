#include "pg/store/reclaim.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/procarray.h"

#include "pg/store/fold.h"
#include "pg/store/horizon.h"
#include "pg/store/map.h"
#include "pg/store/memtable.h"
#include "pg/store/space.h"
#include "pg/store/toast.h"
#include "pg/store/vacancy.h"

static bool is_unused_here(Relation relation)
{
    return relation->rd_refcnt == 1 && !AfterTriggerPendingOnRel(RelationGetRelid(relation));
}

bool holo_try_exclusive(Relation relation)
{
    return is_unused_here(relation) && ConditionalLockRelation(relation, AccessExclusiveLock);
}

void holo_sweep_if_needed(Relation relation, HoloPace pace)
{
    HoloMeta meta = holo_meta_read(relation);
    if (meta.garbage_generation >= meta.swept_generation)
        holo_sweep(relation, false, pace);
}

static void declare_safe(Relation relation, uint32 epoch, TransactionId conflict)
{
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    edit.conflict = conflict;
    HOLO_EDIT_SET(&edit, meta->safe_epoch, epoch);
    holo_edit_commit(&edit);
}

/* Whoever read an earlier manifest took its snapshot before this xid was handed out. */
static void start_probe(Relation relation, uint32 epoch)
{
    FullTransactionId xid = ReadNextFullTransactionId();
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    HOLO_EDIT_SET(&edit, meta->probe_epoch, epoch);
    HOLO_EDIT_SET(&edit, meta->probe_xid, xid);
    holo_edit_commit(&edit);
}

static void advance_safe_epoch(Relation relation, uint32 epoch, HoloReclaimer reclaimer)
{
    HoloMeta meta = holo_meta_read(relation);
    if (meta.safe_epoch == epoch)
        return;

    /* The horizon of a temporary table takes no account of this backend's snapshots. */
    bool is_temporary = RelationUsesLocalBuffers(relation);
    if (reclaimer == HOLO_RECLAIM_EXCLUSIVE || (is_temporary && is_unused_here(relation)))
        declare_safe(relation, epoch, InvalidTransactionId);
    if (reclaimer == HOLO_RECLAIM_EXCLUSIVE || is_temporary)
        return;

    /* The first call brings up to date the horizon that the second tests. */
    holo_horizon(relation);
    if (meta.probe_epoch > meta.safe_epoch &&
        GlobalVisCheckRemovableFullXid(relation, meta.probe_xid)) {
        declare_safe(relation, meta.probe_epoch, XidFromFullTransactionId(meta.probe_xid));
        meta.safe_epoch = meta.probe_epoch;
    }
    if (meta.probe_epoch <= meta.safe_epoch && meta.safe_epoch < epoch)
        start_probe(relation, epoch);
}

static void set_toast_mark(Relation relation, TransactionId xid, uint32 epoch)
{
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    HOLO_EDIT_SET(&edit, meta->toast_xid, xid);
    HOLO_EDIT_SET(&edit, meta->toast_epoch, epoch);
    holo_edit_commit(&edit);
}

/* Acts on the outcome of the last deletion of TOAST values. Returns false if it has none yet. */
static bool resolve_toast_mark(Relation relation, HoloReclaimer reclaimer)
{
    HoloMeta meta = holo_meta_read(relation);
    if (!TransactionIdIsValid(meta.toast_xid))
        return true;
    bool is_own = TransactionIdIsCurrentTransactionId(meta.toast_xid);
    if (is_own && reclaimer != HOLO_RECLAIM_EXCLUSIVE)
        return false;
    if (is_own || TransactionIdDidCommit(meta.toast_xid)) {
        HoloMemtable flushed = holo_memtable_list_flushed(relation, meta.toast_epoch);
        for (uint32 i = 0; i < flushed.count; i++)
            holo_memtable_release(relation, flushed.pages[i]);
    }
    set_toast_mark(relation, InvalidTransactionId, 0);
    return true;
}

/*
 * Deleting TOAST values is part of a transaction and releasing a page is not, so a page that has
 * any waits for the commit. An exclusive reclaimer does not wait: if it aborts, the values stay
 * until holo_toast_discard. Returns whether all are released.
 */
static bool release_pages(Relation relation, uint32 safe_epoch, HoloReclaimer reclaimer)
{
    if (!resolve_toast_mark(relation, reclaimer))
        return false;
    bool is_exclusive = reclaimer == HOLO_RECLAIM_EXCLUSIVE;
    bool ignores_toast =
        holo_toast_pages(relation) == 0 || (is_exclusive && holo_toast_is_unused(relation));
    bool deletes = reclaimer != HOLO_RECLAIM_VACUUM;
    bool is_complete = true;
    HoloMemtable flushed = holo_memtable_list_flushed(relation, safe_epoch);
    for (uint32 i = 0; i < flushed.count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (ignores_toast || !holo_toast_visit(relation, flushed.pages[i].physical, deletes) ||
            is_exclusive)
            holo_memtable_release(relation, flushed.pages[i]);
        else
            is_complete = false;
    }
    if (!is_complete && deletes)
        set_toast_mark(relation, GetCurrentTransactionId(), safe_epoch);
    return is_complete;
}

/* Returns whether all of it is let go. */
static bool reclaim_up_to(Relation relation, uint32 safe_epoch, HoloReclaimer reclaimer)
{
    holo_meta_expect_garbage(relation);
    holo_remove_folded_anchors(relation, safe_epoch);
    bool is_complete = release_pages(relation, safe_epoch, reclaimer);
    holo_maps_drop_empty(relation);
    if (is_complete) {
        HoloEdit edit;
        HoloMeta *meta = holo_meta_edit(&edit, relation);
        HOLO_EDIT_SET(&edit, meta->reclaimed_epoch, safe_epoch);
        holo_edit_commit(&edit);
    }
    return is_complete;
}

bool holo_reclaim(Relation relation, HoloReclaimer reclaimer)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    uint32 epoch = manifest->epoch;
    holo_manifest_release(manifest);
    advance_safe_epoch(relation, epoch, reclaimer);

    HoloMeta meta = holo_meta_read(relation);
    bool is_complete = meta.reclaimed_epoch == meta.safe_epoch;
    if (!is_complete || reclaimer == HOLO_RECLAIM_EXCLUSIVE)
        is_complete = reclaim_up_to(relation, meta.safe_epoch, reclaimer);

    holo_vacancies_update(relation);

    /* On an idle server, only an xid that is used up moves the horizon past the probe. */
    if (reclaimer == HOLO_RECLAIM_SHARED && meta.safe_epoch < epoch &&
        FullTransactionIdEquals(meta.probe_xid, ReadNextFullTransactionId()))
        GetCurrentTransactionId();
    return !is_complete || meta.safe_epoch < epoch;
}
