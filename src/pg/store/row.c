#include "pg/store/row.h"

#include "access/xact.h"
#include "storage/predicate.h"

#include "pg/store/anchor.h"
#include "pg/store/memtable.h"

/* heapam takes predicate locks on physical TIDs. This bit keeps the logical ones apart. */
#define LOGICAL_LOCK_BIT ((BlockNumber)1 << 31)

static void locate_flushed(HoloRow *row, const HoloRun *run, bool follows_root)
{
    OffsetNumber own;
    if (!holo_run_find(row->manifest, run, holo_row_id_of(&row->tid), &row->position, &own) ||
        (own != row->tid.ip_posid && !follows_root))
        return;
    row->tid.ip_posid = own;
    row->place = HOLO_FLUSHED;
}

/* A sealed page never changes, so it needs no lock. */
static void locate_sealed(HoloRow *row, bool follows_root)
{
    Page page = BufferGetPage(row->buffer);
    if (row->tid.ip_posid > PageGetMaxOffsetNumber(page))
        return;
    ItemId item = PageGetItemId(page, row->tid.ip_posid);
    if (follows_root && ItemIdIsRedirected(item))
        holo_row_set_offset(row, ItemIdGetRedirect(item));
    else if (!ItemIdIsNormal(item))
        return;
    row->place = HOLO_SEALED;
}

static void locate(Relation relation, const ItemPointerData *tid, bool follows_root, HoloRow *row)
{
    *row = (HoloRow){.manifest = holo_manifest_acquire(relation), .tid = *tid};
    BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
    if (tid->ip_posid < FirstOffsetNumber || tid->ip_posid > HOLO_BLOCK_ROWS)
        return;
    const HoloRun *run = holo_run_of_block(row->manifest, block);
    if (run != NULL) {
        locate_flushed(row, run, follows_root);
        return;
    }
    BlockNumber physical = holo_memtable_physical(row->manifest, block);
    if (physical == 0)
        return;
    row->buffer = holo_page_pin_counted(relation, physical);
    row->physical = holo_tid(physical, tid->ip_posid);
    if (holo_pinned_page_is_sealed(row->buffer))
        locate_sealed(row, follows_root);
    else
        row->place = HOLO_OPEN;
}

void holo_row_locate(Relation relation, const ItemPointerData *tid, HoloRow *row)
{
    locate(relation, tid, false, row);
}

void holo_row_locate_root(Relation relation, const ItemPointerData *tid, HoloRow *row)
{
    locate(relation, tid, true, row);
}

void holo_row_release(HoloRow *row)
{
    if (BufferIsValid(row->buffer))
        ReleaseBuffer(row->buffer);
    holo_manifest_release(row->manifest);
}

static ItemPointerData lock_target(ItemPointerData tid)
{
    return holo_tid(ItemPointerGetBlockNumber(&tid) | LOGICAL_LOCK_BIT, tid.ip_posid);
}

void holo_row_note_read(const HoloRow *row, Snapshot snapshot)
{
    if (!IsolationIsSerializable())
        return;
    Relation relation = holo_manifest_relation(row->manifest);
    TransactionId xmin = FrozenTransactionId;
    HeapTupleData tuple;
    if (row->place == HOLO_OPEN &&
        holo_page_tuple(relation, row->buffer, row->tid.ip_posid, &tuple))
        xmin = HeapTupleHeaderGetXmin(tuple.t_data);
    ItemPointerData target = lock_target(row->tid);
    PredicateLockTID(relation, &target, snapshot, xmin);
}

void holo_row_note_write(Relation relation, ItemPointerData tid)
{
    if (!IsolationIsSerializable())
        return;
    ItemPointerData target = lock_target(tid);
    CheckForSerializableConflictIn(relation, &target, ItemPointerGetBlockNumber(&target));

    /* An index-only scan that skips the table locks the logical block as it is. */
    CheckForSerializableConflictIn(relation, NULL, ItemPointerGetBlockNumber(&tid));
}

/* Share-locks the tuple that records the row's fate, if it has one, with a pin of its own. */
static Buffer lock_tuple_of(const HoloRow *row, HeapTuple tuple)
{
    Relation relation = holo_manifest_relation(row->manifest);
    if (row->place != HOLO_OPEN)
        return holo_anchor_find(relation, &row->tid, tuple);
    LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
    if (!holo_page_tuple(relation, row->buffer, row->tid.ip_posid, tuple)) {
        LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
        return InvalidBuffer;
    }
    IncrBufferRefCount(row->buffer);
    return row->buffer;
}

static bool tuple_is_visible(const HoloRow *row, Snapshot snapshot, bool *is_dead)
{
    Relation relation = holo_manifest_relation(row->manifest);
    HeapTupleData tuple;
    Buffer buffer = lock_tuple_of(row, &tuple);
    if (!BufferIsValid(buffer))
        return row->place != HOLO_OPEN;

    bool is_seen = HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer);
    HeapCheckForSerializableConflictOut(is_seen, relation, &tuple, buffer, snapshot);
    if (!is_seen && is_dead != NULL)
        *is_dead = HeapTupleIsSurelyDead(&tuple, GlobalVisTestFor(relation));
    UnlockReleaseBuffer(buffer);
    return is_seen;
}

static inline bool is_visible(const HoloRow *row, Snapshot snapshot, bool may_be_anchored,
                              bool *is_dead)
{
    if (is_dead != NULL)
        *is_dead = row->place == HOLO_NOWHERE;
    if (row->place == HOLO_NOWHERE)
        return false;
    if (row->place != HOLO_OPEN && snapshot->snapshot_type == SNAPSHOT_ANY)
        return true;
    if (snapshot->snapshot_type == SNAPSHOT_DIRTY) {
        snapshot->xmin = snapshot->xmax = InvalidTransactionId;
        snapshot->speculativeToken = 0;
    }
    if (row->place == HOLO_FLUSHED && !holo_run_is_visible(holo_manifest_relation(row->manifest),
                                                           row->position.part->run, snapshot))
        return false;
    return (row->place != HOLO_OPEN && !may_be_anchored) ||
           tuple_is_visible(row, snapshot, is_dead);
}

bool holo_row_is_visible(const HoloRow *row, Snapshot snapshot, bool *is_dead)
{
    return is_visible(row, snapshot, true, is_dead);
}

/* A serializable reader has taken its predicate lock since, and must see who wrote before that. */
bool holo_row_was_visible(const HoloRow *row, Snapshot snapshot, bool *is_dead)
{
    return is_visible(row, snapshot,
                      row->manifest->store->may_have_anchors || IsolationIsSerializable(), is_dead);
}

void holo_row_fate(const HoloRow *row, TransactionId oldest, bool may_be_anchored, HoloFate *fate)
{
    fate->has_header = false;
    fate->state = row->place == HOLO_FLUSHED  ? holo_run_fate(row->position.part->run)
                  : row->place == HOLO_SEALED ? HEAPTUPLE_LIVE
                                              : HEAPTUPLE_DEAD;
    if (row->place != HOLO_OPEN && (fate->state == HEAPTUPLE_DEAD || !may_be_anchored))
        return;

    HeapTupleData tuple;
    Buffer buffer = lock_tuple_of(row, &tuple);
    if (!BufferIsValid(buffer))
        return;
    fate->state = HeapTupleSatisfiesVacuum(&tuple, oldest, buffer);
    fate->has_header = true;
    memcpy(&fate->header, tuple.t_data, SizeofHeapTupleHeader);
    fate->physical = tuple.t_self;
    UnlockReleaseBuffer(buffer);
}

OffsetNumber holo_block_last_offset(Relation relation, BlockNumber block)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    bool has_rows =
        holo_run_of_block(manifest, block) != NULL || holo_memtable_physical(manifest, block) != 0;
    holo_manifest_release(manifest);
    return has_rows ? HOLO_BLOCK_ROWS : 0;
}
