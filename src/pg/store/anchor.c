#include "pg/store/anchor.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "pg/store/anchor_tuple.h"
#include "pg/store/chain.h"
#include "pg/store/memtable.h"

bool holo_anchor_is_idle(HeapTuple anchor, Buffer buffer)
{
    TransactionId dead_after;
    HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(anchor, buffer, &dead_after);

    return state == HEAPTUPLE_LIVE && holo_tuple_is_unlocked(anchor->t_data);
}

/* Makes a new anchor say what its row's mark does, so that heapam waits or fails as it should. */
static void take_over_mark(HeapTupleHeader anchor, HeapTupleHeader mark)
{
    if (holo_anchor_is_gone(mark)) {
        anchor->t_choice = mark->t_choice;
        anchor->t_infomask = (anchor->t_infomask & ~HEAP_XACT_MASK) | mark->t_infomask;
        return;
    }
    CommandId command = HeapTupleHeaderGetRawCommandId(mark);
    bool is_combined;
    HeapTupleHeaderAdjustCmax(anchor, &command, &is_combined);
    anchor->t_infomask &= ~HEAP_XMAX_BITS;
    anchor->t_infomask2 |= HEAP_KEYS_UPDATED;
    HeapTupleHeaderSetXmax(anchor, HeapTupleHeaderGetRawXmax(mark));
    HeapTupleHeaderSetCmax(anchor, command, is_combined);
}

/* A row's anchor in the making. */
typedef struct Draft {
    Relation relation;
    HoloAnchorHeader header;
    HeapTuple tuple;
    ItemPointerData mark; /* where the row's mark was last seen, or an invalid TID */
    bool is_marked;       /* it has been seen to have one */
} Draft;

static void find_mark(Draft *draft)
{
    HeapTupleData mark;
    Buffer buffer = holo_chain_find(draft->relation, HOLO_MARKS, &draft->header.row, &mark);
    if (BufferIsValid(buffer)) {
        draft->mark = mark.t_self;
        UnlockReleaseBuffer(buffer);
    }
}

/* `buffer` is the page of the draft's mark. Returns false if the caller must look again. */
static bool append_over_mark(Draft *draft, HoloChainEdit *chain, Buffer buffer)
{
    HeapTupleData mark;
    if (!BufferIsValid(buffer) ||
        !holo_chain_read(draft->relation, HOLO_MARKS, chain->logical, buffer, draft->mark.ip_posid,
                         &mark) ||
        !holo_anchor_covers(mark.t_data, draft->header.row.ip_posid))
        return false;

    /* An aborted xid is not copied, since VACUUM may have passed the anchor's page already. */
    HeapTuple anchor = heap_copytuple(draft->tuple);
    if (!holo_anchor_is_idle(&mark, buffer))
        take_over_mark(anchor->t_data, mark.t_data);
    HoloAnchorHeader header = draft->header;
    if (holo_anchor_is_gone(mark.t_data))
        header.folded_epoch = holo_anchor_header(mark.t_data)->folded_epoch;
    bool is_added = holo_chain_append(chain, header, anchor);
    draft->tuple->t_self = anchor->t_self;
    heap_freetuple(anchor);
    return is_added;
}

/* Returns the anchor's buffer pinned, or InvalidBuffer if the caller must look again. */
static Buffer try_to_add(Draft *draft)
{
    if (draft->is_marked)
        find_mark(draft);
    OffsetNumber offset = draft->header.row.ip_posid;
    HoloChainEdit chain;
    holo_chain_begin(&chain, draft->relation, ItemPointerGetBlockNumber(&draft->header.row));
    Buffer mark_buffer = ItemPointerIsValid(&draft->mark)
                             ? holo_edit_add(&chain.edit, ItemPointerGetBlockNumber(&draft->mark))
                             : InvalidBuffer;
    const HoloAnchorEntry *entry = holo_chain_lock(&chain);

    bool is_added = false;
    if (entry != NULL && !holo_offsets_have(&entry->chains[HOLO_ANCHORS].rows, offset)) {
        draft->is_marked = holo_offsets_have(&entry->chains[HOLO_MARKS].rows, offset);
        is_added = draft->is_marked ? append_over_mark(draft, &chain, mark_buffer)
                                    : holo_chain_append(&chain, draft->header, draft->tuple);
    }
    if (is_added)
        IncrBufferRefCount(chain.tail);
    holo_chain_commit(&chain);
    return is_added ? chain.tail : InvalidBuffer;
}

static HeapTuple build(const HoloRow *row, HoloAnchorHeader *header)
{
    HeapTuple tuple = holo_anchor_build(row, header);
    if (tuple->t_len > HOLO_CHAIN_TUPLE_LIMIT)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("replica identity of a row of holo table \"%s\" is too big",
                               RelationGetRelationName(holo_manifest_relation(row->manifest))),
                        errhint("Use a key as its replica identity.")));
    return tuple;
}

/* Returns a row's anchor pinned, if it has one that will do. */
static Buffer find_usable(const HoloRow *row, ItemPointerData *physical, bool will_write)
{
    Relation relation = holo_manifest_relation(row->manifest);
    for (bool may_replace = true;; may_replace = false) {
        HeapTupleData anchor;
        Buffer buffer = holo_chain_find(relation, HOLO_ANCHORS, &row->tid, &anchor);
        if (!BufferIsValid(buffer))
            return InvalidBuffer;
        uint32 columns_hash = holo_anchor_header(anchor.t_data)->columns_hash;
        bool is_gone = holo_anchor_is_gone(anchor.t_data);
        LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
        *physical = anchor.t_self;
        if (is_gone || holo_anchor_is_current(row, columns_hash))
            return buffer;
        if (!may_replace) {
            if (will_write)
                holo_anchor_check_identity(row, columns_hash);
            return buffer;
        }
        ReleaseBuffer(buffer);
        holo_anchor_remove(relation, HOLO_ANCHORS, &row->tid);
    }
}

Buffer holo_anchor_obtain(const HoloRow *row, bool will_write, ItemPointerData *physical)
{
    Draft draft = {.relation = holo_manifest_relation(row->manifest)};
    Buffer buffer;
    for (;;) {
        buffer = find_usable(row, physical, will_write);
        if (BufferIsValid(buffer))
            break;
        if (draft.tuple == NULL)
            draft.tuple = build(row, &draft.header);
        buffer = try_to_add(&draft);
        *physical = draft.tuple->t_self;
        if (BufferIsValid(buffer))
            break;
        CHECK_FOR_INTERRUPTS();
    }
    if (draft.tuple != NULL)
        heap_freetuple(draft.tuple);
    return buffer;
}
