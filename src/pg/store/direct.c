#include "pg/store/direct.h"

#include "access/heaptoast.h"
#include "access/hio.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/anchor_tuple.h"
#include "pg/store/chain.h"
#include "pg/store/memtable.h"

static bool needs_toast(HeapTuple tuple)
{
    return tuple->t_len > TOAST_TUPLE_THRESHOLD || HeapTupleHasExternal(tuple);
}

static bool has_room(Buffer buffer, HeapTuple tuple, Size reserve)
{
    return PageGetHeapFreeSpace(BufferGetPage(buffer)) >= MAXALIGN(tuple->t_len) + reserve;
}

bool holo_room_find(HoloRoom *room, Relation relation, HeapTuple tuple)
{
    BlockNumber block = RelationGetTargetBlock(relation);
    if (block == InvalidBlockNumber || needs_toast(tuple))
        return false;

    /* An empty page may be claimed for other uses. An open one stays so while it is pinned. */
    Buffer buffer = holo_page_read(relation, block);
    if (holo_page_kind(BufferGetPage(buffer)) != HOLO_PAGE_OPEN ||
        !has_room(buffer, tuple,
                  RelationGetTargetPageFreeSpace(relation, HEAP_DEFAULT_FILLFACTOR))) {
        UnlockReleaseBuffer(buffer);
        return false;
    }
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    *room = (HoloRoom){relation, buffer, holo_memtable_adopt(relation, block)};
    return true;
}

/* The physical TID that a locked page's next tuple gets. */
static ItemPointerData next_tid(Buffer buffer)
{
    Page page = BufferGetPage(buffer);
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    OffsetNumber offset = PageHasFreeLinePointers(page) ? FirstOffsetNumber : last + 1;
    while (offset <= last && ItemIdIsUsed(PageGetItemId(page, offset)))
        offset++;
    if (offset > last)
        PageClearHasFreeLinePointers(page);
    return holo_tid(BufferGetBlockNumber(buffer), offset);
}

/* Puts a tuple where its t_ctid says. */
static void put_tuple(HoloEdit *edit, Buffer buffer, HeapTuple tuple)
{
    Page page = BufferGetPage(buffer);
    PageHeader header = (PageHeader)page;
    OffsetNumber offset = tuple->t_data->t_ctid.ip_posid;
    bool is_new_item = offset > PageGetMaxOffsetNumber(page);
    LocationIndex bounds[] = {header->pd_lower + (is_new_item ? sizeof(ItemIdData) : 0),
                              header->pd_upper - MAXALIGN(tuple->t_len)};
    ItemIdData item;
    ItemIdSetNormal(&item, bounds[1], tuple->t_len);
    holo_edit_write(edit, &header->pd_lower, bounds, sizeof bounds);
    HOLO_EDIT_SET(edit, *PageGetItemId(page, offset), item);
    holo_edit_write(edit, page + bounds[1], tuple->t_data, tuple->t_len);
}

static void stamp_new(HeapTupleHeader tuple, TransactionId xid, CommandId command,
                      ItemPointerData physical)
{
    tuple->t_infomask = (tuple->t_infomask & ~HEAP_XACT_MASK) | HEAP_XMAX_INVALID;
    tuple->t_infomask2 &= ~HEAP2_XACT_MASK;
    HeapTupleHeaderSetXmin(tuple, xid);
    HeapTupleHeaderSetCmin(tuple, command);
    HeapTupleHeaderSetXmax(tuple, InvalidTransactionId);
    tuple->t_ctid = physical;
}

static void name_tuple(HeapTuple tuple, Relation relation, BlockNumber logical)
{
    tuple->t_self = holo_tid(logical, tuple->t_data->t_ctid.ip_posid);
    tuple->t_tableOid = RelationGetRelid(relation);
    holo_note_write(relation);
}

bool holo_direct_insert(const HoloRoom *room, HeapTuple tuple, CommandId command)
{
    TransactionId xid = GetCurrentTransactionId();
    HoloEdit edit;
    holo_edit_begin(&edit, room->relation);
    holo_edit_take(&edit, room->buffer);
    holo_edit_lock(&edit);
    bool fits = has_room(room->buffer, tuple, 0);
    if (fits) {
        stamp_new(tuple->t_data, xid, command, next_tid(room->buffer));
        put_tuple(&edit, room->buffer, tuple);
    }
    holo_edit_commit(&edit);
    if (fits) {
        name_tuple(tuple, room->relation, room->logical);
        pgstat_count_heap_insert(room->relation, 1);
    }
    return fits;
}

/* Gives a tuple a plain xmax. `lock_bits` is 0 for an update. */
static void stamp_xmax(HeapTupleHeader tuple, TransactionId xid, uint16 lock_bits,
                       bool is_exclusive)
{
    tuple->t_infomask = (tuple->t_infomask & ~HEAP_XMAX_BITS) | lock_bits;
    tuple->t_infomask2 &= ~(HEAP_KEYS_UPDATED | HEAP_HOT_UPDATED);
    tuple->t_infomask2 |= is_exclusive ? HEAP_KEYS_UPDATED : 0;
    HeapTupleHeaderSetXmax(tuple, xid);
}

static void stamp_lock(HeapTupleHeader tuple, TransactionId xid, LockTupleMode mode)
{
    uint16 bits = mode == LockTupleKeyShare ? HEAP_XMAX_KEYSHR_LOCK
                  : mode == LockTupleShare  ? HEAP_XMAX_SHR_LOCK
                                            : HEAP_XMAX_EXCL_LOCK;
    stamp_xmax(tuple, xid, bits | HEAP_XMAX_LOCK_ONLY, mode == LockTupleExclusive);
}

bool holo_tuple_is_free(HeapTuple tuple, Buffer buffer, CommandId command)
{
    return HeapTupleSatisfiesUpdate(tuple, command, buffer) == TM_Ok &&
           (tuple->t_data->t_infomask & HEAP_XMAX_INVALID);
}

static bool is_locked_only_by(HeapTupleHeader tuple, TransactionId xid)
{
    return HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask) &&
           !(tuple->t_infomask & (HEAP_XMAX_IS_MULTI | HEAP_XMAX_INVALID)) &&
           HeapTupleHeaderGetRawXmax(tuple) == xid;
}

static bool open_tuple(const HoloRow *row, HeapTuple tuple)
{
    return holo_page_tuple(holo_manifest_relation(row->manifest), row->buffer, row->tid.ip_posid,
                           tuple);
}

/* heapam alone tells which of its own rows a command may change. */
static bool is_own_load(const HoloRow *row)
{
    const HoloRun *run = row->place == HOLO_FLUSHED ? row->position.part->run : NULL;
    return run != NULL && !run->is_frozen && TransactionIdIsCurrentTransactionId(run->xmin);
}

bool holo_row_is_free(const HoloRow *row, CommandId command)
{
    if (row->place != HOLO_OPEN)
        return row->place != HOLO_NOWHERE && !is_own_load(row) &&
               !holo_row_is_anchored(holo_manifest_relation(row->manifest), &row->tid);
    HeapTupleData tuple;
    LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
    bool is_free = open_tuple(row, &tuple) && holo_tuple_is_free(&tuple, row->buffer, command);
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
    return is_free;
}

/* Others may then put this transaction in a multixact, which must outlive it. */
static TransactionId become_locker(void)
{
    TransactionId xid = GetCurrentTransactionId();
    MultiXactIdSetOldestMember();
    return xid;
}

static bool lock_open(const HoloRow *row, TransactionId xid, CommandId command, LockTupleMode mode)
{
    HeapTupleData tuple;
    HoloEdit edit;
    LockBuffer(row->buffer, BUFFER_LOCK_EXCLUSIVE);
    holo_edit_borrow(&edit, holo_manifest_relation(row->manifest), row->buffer);
    bool is_free = open_tuple(row, &tuple) && holo_tuple_is_free(&tuple, row->buffer, command);
    if (is_free) {
        HeapTupleHeaderData header;
        memcpy(&header, tuple.t_data, SizeofHeapTupleHeader);
        stamp_lock(&header, xid, mode);
        header.t_ctid = tuple.t_self;
        holo_edit_write(&edit, tuple.t_data, &header, SizeofHeapTupleHeader);
    }
    holo_edit_commit(&edit);
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
    return is_free;
}

/* Locks a chain's edit, and returns whether the row may get its first anchor in it. */
static bool lock_for_first_anchor(HoloChainEdit *chain, const HoloRow *row)
{
    const HoloAnchorEntry *entry = holo_chain_lock(chain);
    return entry != NULL && !holo_entry_has_row(entry, row->tid.ip_posid);
}

static bool lock_by_new_anchor(const HoloRow *row, TransactionId xid, LockTupleMode mode)
{
    HoloAnchorHeader header;
    HeapTuple anchor = holo_anchor_build_plain(row, NULL, &header);
    if (anchor == NULL)
        return false;
    stamp_lock(anchor->t_data, xid, mode);
    HoloChainEdit chain;
    holo_chain_begin(&chain, holo_manifest_relation(row->manifest),
                     ItemPointerGetBlockNumber(&row->tid));
    bool is_done = lock_for_first_anchor(&chain, row) && holo_chain_append(&chain, header, anchor);
    holo_chain_commit(&chain);
    heap_freetuple(anchor);
    return is_done;
}

bool holo_direct_lock(const HoloRow *row, CommandId command, LockTupleMode mode)
{
    if (row->place != HOLO_OPEN && !holo_row_is_free(row, command))
        return false;
    TransactionId xid = become_locker();
    holo_note_write(holo_manifest_relation(row->manifest));
    return row->place == HOLO_OPEN ? lock_open(row, xid, command, mode)
                                   : lock_by_new_anchor(row, xid, mode);
}

/* An update under way. */
typedef struct Change {
    const HoloRow *row;
    HoloUpdate *update;
    TransactionId xid;
    HoloRoom room;
} Change;

static void compare_keys(const Change *change, HeapTuple anchor)
{
    HoloUpdate *update = change->update;
    if (update->keys == HOLO_KEYS_UNKNOWN)
        update->keys = holo_anchor_matches(change->row, anchor, update->tuple) ? HOLO_KEYS_SAME
                                                                               : HOLO_KEYS_CHANGED;
}

/* Links the header of the old version, or of its anchor, and the new version. Neither is stored. */
static void link_versions(const Change *change, HeapTupleHeader old)
{
    const HoloUpdate *update = change->update;
    HeapTupleHeader new = update->tuple->t_data;
    bool was_locked = is_locked_only_by(old, change->xid);
    bool is_exclusive = update->keys == HOLO_KEYS_CHANGED ||
                        (update->is_locked && update->lock == LockTupleExclusive) ||
                        (was_locked && (old->t_infomask2 & HEAP_KEYS_UPDATED));

    stamp_new(new, change->xid, update->command, next_tid(change->room.buffer));
    new->t_infomask |= HEAP_UPDATED;
    if (was_locked || update->is_locked)
        stamp_lock(new, change->xid, LockTupleKeyShare);

    CommandId command = update->command;
    bool is_combined;
    HeapTupleHeaderAdjustCmax(old, &command, &is_combined);
    stamp_xmax(old, change->xid, 0, is_exclusive);
    HeapTupleHeaderSetCmax(old, command, is_combined);
    old->t_ctid = new->t_ctid;
    if (update->is_hot) {
        HeapTupleHeaderSetHotUpdated(old);
        HeapTupleHeaderSetHeapOnly(new);
    }
}

/* A tuple whose TOAST values would have to be deleted is left to heapam. */
static bool may_replace(const Change *change, HeapTuple old, Buffer buffer)
{
    if (HeapTupleHasExternal(old) || !has_room(change->room.buffer, change->update->tuple, 0))
        return false;
    CommandId command = change->update->command;
    return is_locked_only_by(old->t_data, change->xid)
               ? HeapTupleSatisfiesUpdate(old, command, buffer) == TM_BeingModified
               : holo_tuple_is_free(old, buffer, command);
}

static void ask_for_pruning(HoloEdit *edit, Buffer buffer, const Change *change)
{
    PageHeader page = (PageHeader)BufferGetPage(buffer);
    if (!TransactionIdIsValid(page->pd_prune_xid) ||
        TransactionIdPrecedes(change->xid, page->pd_prune_xid))
        HOLO_EDIT_SET(edit, page->pd_prune_xid, change->xid);
    if (buffer != change->room.buffer)
        PageSetFull((Page)page);
}

/* Updates through an open tuple or an anchor, on a page that the caller has pinned. */
static bool update_tuple(const Change *change, Buffer buffer, OffsetNumber offset)
{
    Relation relation = change->room.relation;
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    IncrBufferRefCount(buffer);
    holo_edit_take(&edit, buffer);
    holo_edit_take(&edit, change->room.buffer);
    holo_edit_lock(&edit);
    HeapTupleData old;
    bool is_done =
        holo_page_tuple(relation, buffer, offset, &old) && may_replace(change, &old, buffer);
    if (is_done) {
        HeapTupleHeaderData header;
        memcpy(&header, old.t_data, SizeofHeapTupleHeader);
        compare_keys(change, &old);
        change->update->is_hot =
            buffer == change->room.buffer && change->update->keeps_indexed_columns;
        link_versions(change, &header);
        holo_edit_write(&edit, old.t_data, &header, SizeofHeapTupleHeader);
        put_tuple(&edit, change->room.buffer, change->update->tuple);
        if (change->row->place == HOLO_OPEN)
            ask_for_pruning(&edit, buffer, change);
    }
    holo_edit_commit(&edit);
    return is_done;
}

/* Its look at the page takes no lock, and is repeated under one. */
static bool update_open(Change *change)
{
    const HoloRow *row = change->row;
    Relation relation = holo_manifest_relation(row->manifest);
    if (has_room(row->buffer, change->update->tuple, 0)) {
        IncrBufferRefCount(row->buffer);
        change->room = (HoloRoom){relation, row->buffer, ItemPointerGetBlockNumber(&row->tid)};
    } else if (!holo_room_find(&change->room, relation, change->update->tuple)) {
        return false;
    }
    return update_tuple(change, row->buffer, row->tid.ip_posid);
}

static bool update_by_new_anchor(Change *change)
{
    const HoloRow *row = change->row;
    Relation relation = holo_manifest_relation(row->manifest);
    HeapTuple tuple = change->update->tuple;
    HoloAnchorHeader header;
    HeapTuple anchor = holo_anchor_build_plain(
        row, change->update->keys == HOLO_KEYS_SAME ? tuple : NULL, &header);
    if (anchor == NULL)
        return false;
    compare_keys(change, anchor);
    bool is_done = holo_room_find(&change->room, relation, tuple);
    if (is_done) {
        HoloChainEdit chain;
        holo_chain_begin(&chain, relation, ItemPointerGetBlockNumber(&row->tid));
        holo_edit_take(&chain.edit, change->room.buffer);
        is_done = lock_for_first_anchor(&chain, row) && has_room(change->room.buffer, tuple, 0);
        if (is_done)
            link_versions(change, anchor->t_data);
        is_done = is_done && holo_chain_append(&chain, header, anchor);
        if (is_done)
            put_tuple(&chain.edit, change->room.buffer, tuple);
        holo_chain_commit(&chain);
    }
    heap_freetuple(anchor);
    return is_done;
}

static bool update_by_anchor(Change *change)
{
    const HoloRow *row = change->row;
    Relation relation = holo_manifest_relation(row->manifest);
    HeapTupleData anchor;
    Buffer buffer = holo_chain_find(relation, HOLO_ANCHORS, &row->tid, &anchor);
    if (!BufferIsValid(buffer))
        return update_by_new_anchor(change);
    uint32 columns_hash = holo_anchor_header(anchor.t_data)->columns_hash;
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    bool is_done = holo_anchor_is_current(row, columns_hash) &&
                   holo_room_find(&change->room, relation, change->update->tuple) &&
                   update_tuple(change, buffer, anchor.t_self.ip_posid);
    ReleaseBuffer(buffer);
    return is_done;
}

bool holo_direct_update(const HoloRow *row, HoloUpdate *update)
{
    if (needs_toast(update->tuple) || is_own_load(row))
        return false;
    Change change = {.row = row, .update = update, .xid = become_locker()};
    update->is_hot = false;
    if (!(row->place == HOLO_OPEN ? update_open(&change) : update_by_anchor(&change)))
        return false;
    name_tuple(update->tuple, change.room.relation, change.room.logical);
    holo_count_update(change.room.relation, update->is_hot, change.room.buffer != row->buffer);
    return true;
}
