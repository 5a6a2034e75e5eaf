#include "pg/store/anchor.h"

#include "miscadmin.h"
#include "storage/procarray.h"

#include "pg/store/anchor_tuple.h"
#include "pg/store/map.h"
#include "pg/store/memtable.h"

#define SPECIAL_OFFSET (BLCKSZ - sizeof(HoloAnchorSpecial))

/* A walk starts again when an anchor on its way is removed. More often than this means damage. */
#define MOST_WALKS 10000

static bool is_anchored(const HoloAnchorEntry *entry, OffsetNumber offset)
{
    return (entry->anchored[(offset - 1) / 8] >> ((offset - 1) % 8)) & 1;
}

static void flip_anchored(HoloAnchorEntry *entry, OffsetNumber offset)
{
    entry->anchored[(offset - 1) / 8] ^= 1 << ((offset - 1) % 8);
}

static HoloAnchorSpecial *special_of(Buffer buffer)
{
    return (HoloAnchorSpecial *)(BufferGetPage(buffer) + SPECIAL_OFFSET);
}

static bool same_tid(const ItemPointerData *left, const ItemPointerData *right)
{
    return memcmp(left, right, sizeof *left) == 0;
}

/* Whether a locked page has an anchor of the row's logical block at this offset. */
static bool read_anchor(Relation relation, Buffer buffer, OffsetNumber offset,
                        const ItemPointerData *row, HeapTuple anchor)
{
    return holo_page_kind(BufferGetPage(buffer)) == HOLO_PAGE_ANCHORS &&
           holo_page_tuple(relation, buffer, offset, anchor) &&
           ItemPointerGetBlockNumberNoCheck(&holo_anchor_header(anchor->t_data)->row) ==
               ItemPointerGetBlockNumber(row);
}

/* `newer` receives the anchor that points to the one found, or an invalid TID. */
static Buffer walk_chain(Relation relation, ItemPointerData next, const ItemPointerData *tid,
                         HeapTuple anchor, ItemPointerData *newer)
{
    Buffer buffer = InvalidBuffer;
    ItemPointerSetInvalid(newer);
    for (uint32 step = 0; step < HOLO_BLOCK_ROWS && ItemPointerIsValid(&next); step++) {
        BlockNumber block = ItemPointerGetBlockNumber(&next);
        if (BufferIsValid(buffer) && BufferGetBlockNumber(buffer) != block) {
            UnlockReleaseBuffer(buffer);
            buffer = InvalidBuffer;
        }
        if (!BufferIsValid(buffer))
            buffer = holo_page_read(relation, block);
        if (!read_anchor(relation, buffer, next.ip_posid, tid, anchor))
            break;
        const HoloAnchorHeader *header = holo_anchor_header(anchor->t_data);
        if (header->row.ip_posid == tid->ip_posid)
            return buffer;
        *newer = next;
        next = header->older;
    }
    if (BufferIsValid(buffer))
        UnlockReleaseBuffer(buffer);
    return InvalidBuffer;
}

static Buffer find(Relation relation, const ItemPointerData *tid, HeapTuple anchor,
                   ItemPointerData *newer)
{
    for (int walks = 0;; walks++) {
        HoloAnchorEntry entry;
        holo_map_get(relation, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(tid), &entry);
        if (!is_anchored(&entry, tid->ip_posid))
            return InvalidBuffer;
        Buffer buffer = walk_chain(relation, entry.newest, tid, anchor, newer);
        if (BufferIsValid(buffer))
            return buffer;
        if (walks == MOST_WALKS)
            holo_report_damage(relation, "anchor", ItemPointerGetBlockNumberNoCheck(&entry.newest));
    }
}

Buffer holo_anchor_find(Relation relation, const ItemPointerData *tid, HeapTuple anchor)
{
    ItemPointerData newer;
    return find(relation, tid, anchor, &newer);
}

/* Starts a new tail, unless another backend has already replaced `full`. */
static void add_page(Relation relation, BlockNumber full)
{
    HoloAllocator allocator = holo_allocator_open(relation, NULL);
    BlockNumber block = holo_page_reserve(&allocator);
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    HoloMapSlot owner = holo_map_slot(&edit, HOLO_MAP_OWNERS, block);
    Buffer buffer = holo_edit_add(&edit, block);
    HoloMeta *meta = &((HoloMetaPage *)holo_page_body(holo_edit_add(&edit, HOLO_META_BLOCK)))->meta;
    holo_edit_lock(&edit);

    bool is_needed = holo_map_slot_is_valid(&owner) && meta->anchor_tail == full;
    if (is_needed) {
        HoloAnchorSpecial special = {
            .tag = {HOLO_PAGE_ANCHORS, HOLO_FORMAT_VERSION, allocator.generation},
            .upper = SPECIAL_OFFSET,
        };
        holo_edit_format(&edit, buffer, SizeOfPageHeaderData, SizeOfPageHeaderData, SPECIAL_OFFSET);
        HOLO_EDIT_SET(&edit, *special_of(buffer), special);
        HOLO_EDIT_SET(&edit, *(uint32 *)owner.entry, HOLO_OWNER_ANCHORS);
        HOLO_EDIT_SET(&edit, meta->anchor_tail, block);
        HOLO_EDIT_SET(&edit, meta->anchor_pages, meta->anchor_pages + 1);
    }
    holo_edit_commit(&edit);
    if (!is_needed)
        holo_pages_free(relation, (HoloExtent){block, 1});
    holo_allocator_close(&allocator);
}

static size_t space_for(HeapTuple tuple)
{
    return sizeof(HoloAnchorHeader) + MAXALIGN(tuple->t_len);
}

static bool has_room(Buffer buffer, HeapTuple tuple)
{
    PageHeader page = (PageHeader)BufferGetPage(buffer);
    return page->pd_lower + sizeof(ItemIdData) + space_for(tuple) <= special_of(buffer)->upper;
}

/* Returns the anchor's TID. */
static ItemPointerData append(HoloEdit *edit, Buffer buffer, HeapTuple tuple,
                              HoloAnchorHeader header, HoloAnchorEntry *stored)
{
    Page page = BufferGetPage(buffer);
    OffsetNumber offset = OffsetNumberNext(PageGetMaxOffsetNumber(page));
    uint32 upper = special_of(buffer)->upper - space_for(tuple);
    LocationIndex lower = ((PageHeader)page)->pd_lower + sizeof(ItemIdData);
    ItemIdData item;
    ItemIdSetNormal(&item, upper + sizeof header, tuple->t_len);

    HoloAnchorEntry entry = *stored;
    header.older = entry.newest;
    entry.newest = tuple->t_data->t_ctid = holo_tid(BufferGetBlockNumber(buffer), offset);
    flip_anchored(&entry, header.row.ip_posid);

    HOLO_EDIT_SET(edit, *stored, entry);
    HOLO_EDIT_SET(edit, ((PageHeader)page)->pd_lower, lower);
    HOLO_EDIT_SET(edit, ((PageHeader)page)->pd_upper, lower);
    HOLO_EDIT_SET(edit, *PageGetItemId(page, offset), item);
    HOLO_EDIT_SET(edit, special_of(buffer)->upper, upper);
    holo_edit_write(edit, page + upper, &header, sizeof header);
    holo_edit_write(edit, page + upper + sizeof header, tuple->t_data, tuple->t_len);
    return entry.newest;
}

/* Returns the anchor's buffer pinned, or InvalidBuffer if the caller must look again. */
static Buffer try_to_add(Relation relation, HeapTuple tuple, const HoloAnchorHeader *header,
                         ItemPointerData *physical)
{
    BlockNumber tail = holo_meta_read(relation).anchor_tail;
    if (tail == 0) {
        add_page(relation, tail);
        return InvalidBuffer;
    }
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    HoloMapSlot slot =
        holo_map_slot(&edit, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(&header->row));
    Buffer buffer = holo_edit_add(&edit, tail);
    holo_edit_lock(&edit);

    bool is_needed =
        holo_map_slot_is_valid(&slot) && !is_anchored(slot.entry, header->row.ip_posid);
    bool fits =
        holo_page_kind(BufferGetPage(buffer)) == HOLO_PAGE_ANCHORS && has_room(buffer, tuple);
    if (is_needed && fits) {
        *physical = append(&edit, buffer, tuple, *header, slot.entry);
        IncrBufferRefCount(buffer);
    }
    holo_edit_commit(&edit);
    if (is_needed && !fits)
        add_page(relation, tail);
    return is_needed && fits ? buffer : InvalidBuffer;
}

static HeapTuple build(const HoloRow *row, HoloAnchorHeader *header)
{
    HeapTuple tuple = holo_anchor_build(row, header);
    size_t most = SPECIAL_OFFSET - SizeOfPageHeaderData - sizeof(ItemIdData);
    if (space_for(tuple) > most)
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
        Buffer buffer = holo_anchor_find(relation, &row->tid, &anchor);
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
        holo_anchor_remove(relation, &row->tid);
    }
}

Buffer holo_anchor_obtain(const HoloRow *row, bool will_write, ItemPointerData *physical)
{
    HeapTuple tuple = NULL;
    HoloAnchorHeader header;
    Buffer buffer;
    for (;;) {
        buffer = find_usable(row, physical, will_write);
        if (BufferIsValid(buffer))
            break;
        if (tuple == NULL)
            tuple = build(row, &header);
        buffer = try_to_add(holo_manifest_relation(row->manifest), tuple, &header, physical);
        if (BufferIsValid(buffer))
            break;
        CHECK_FOR_INTERRUPTS();
    }
    if (tuple != NULL)
        heap_freetuple(tuple);
    return buffer;
}

bool holo_anchor_is_idle(HeapTuple anchor, Buffer buffer)
{
    TransactionId dead_after;
    HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(anchor, buffer, &dead_after);

    return state == HEAPTUPLE_LIVE && holo_tuple_is_unlocked(anchor->t_data);
}

/* The pointer to an anchor, in a locked edit; NULL if the chain has changed since the walk. */
static ItemPointerData *pointer_to(Relation relation, HoloMapSlot *slot, Buffer newer_buffer,
                                   ItemPointerData newer, HeapTuple anchor)
{
    ItemPointerData *pointer = &((HoloAnchorEntry *)slot->entry)->newest;
    if (BufferIsValid(newer_buffer)) {
        HeapTupleData tuple;
        if (!read_anchor(relation, newer_buffer, newer.ip_posid,
                         &holo_anchor_header(anchor->t_data)->row, &tuple))
            return NULL;
        pointer = &holo_anchor_header(tuple.t_data)->older;
    }
    return same_tid(pointer, &anchor->t_self) ? pointer : NULL;
}

static void unlink_anchor(HoloEdit *edit, HoloAnchorEntry *stored, ItemPointerData *pointer,
                          Buffer buffer, HeapTuple anchor)
{
    const HoloAnchorHeader *header = holo_anchor_header(anchor->t_data);
    HoloAnchorEntry entry = *stored;
    flip_anchored(&entry, header->row.ip_posid);
    ItemIdData item;
    ItemIdSetDead(&item);
    HOLO_EDIT_SET(edit, *stored, entry);
    HOLO_EDIT_SET(edit, *pointer, header->older);
    HOLO_EDIT_SET(edit, *PageGetItemId(BufferGetPage(buffer), anchor->t_self.ip_posid), item);

    /* Its hint bits differ on a standby, and wal_consistency_checking would no longer mask them. */
    holo_edit_write(edit, anchor->t_data, &(HeapTupleHeaderData){0}, SizeofHeapTupleHeader);
}

bool holo_anchor_remove(Relation relation, const ItemPointerData *tid)
{
    for (;;) {
        HeapTupleData anchor;
        ItemPointerData newer;
        Buffer buffer = find(relation, tid, &anchor, &newer);
        if (!BufferIsValid(buffer))
            return true;
        UnlockReleaseBuffer(buffer);

        HoloEdit edit;
        holo_edit_begin(&edit, relation);
        HoloMapSlot slot = holo_map_slot(&edit, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(tid));
        buffer = holo_edit_add(&edit, ItemPointerGetBlockNumber(&anchor.t_self));
        Buffer newer_buffer = ItemPointerIsValid(&newer)
                                  ? holo_edit_add(&edit, ItemPointerGetBlockNumber(&newer))
                                  : InvalidBuffer;
        holo_edit_lock(&edit);
        bool is_there = holo_map_slot_is_valid(&slot) &&
                        read_anchor(relation, buffer, anchor.t_self.ip_posid, tid, &anchor) &&
                        same_tid(&holo_anchor_header(anchor.t_data)->row, tid);
        ItemPointerData *pointer =
            is_there ? pointer_to(relation, &slot, newer_buffer, newer, &anchor) : NULL;
        bool may_go = pointer != NULL &&
                      (holo_anchor_is_gone(anchor.t_data) ||
                       (IsBufferCleanupOK(buffer) && holo_anchor_is_idle(&anchor, buffer)));
        if (may_go)
            unlink_anchor(&edit, slot.entry, pointer, buffer, &anchor);
        holo_edit_commit(&edit);
        if (pointer != NULL)
            return may_go;
        CHECK_FOR_INTERRUPTS();
    }
}

static void list_if_anchors(void *list, uint32 block, const void *owner)
{
    if (*(const uint32 *)owner == HOLO_OWNER_ANCHORS)
        *(List **)list = lappend_oid(*(List **)list, block);
}

List *holo_anchor_pages(Relation relation)
{
    List *blocks = NIL;
    if (holo_store_exists(relation) && holo_meta_read(relation).anchor_pages > 0)
        holo_map_visit(relation, HOLO_MAP_OWNERS, list_if_anchors, &blocks);
    return blocks;
}

static bool has_anchors(Page page)
{
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        if (ItemIdIsNormal(PageGetItemId(page, offset)))
            return true;
    return false;
}

void holo_anchor_page_drop(Relation relation, BlockNumber block)
{
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    HoloMapSlot owner = holo_map_slot(&edit, HOLO_MAP_OWNERS, block);
    Buffer buffer = holo_edit_add(&edit, block);
    HoloMeta *meta = &((HoloMetaPage *)holo_page_body(holo_edit_add(&edit, HOLO_META_BLOCK)))->meta;
    holo_edit_lock(&edit);
    if (!has_anchors(BufferGetPage(buffer))) {
        holo_page_format(&edit, buffer, HOLO_PAGE_RESERVED, 0);
        HOLO_EDIT_SET(&edit, *(uint32 *)owner.entry, 0);
        HOLO_EDIT_SET(&edit, meta->anchor_pages, meta->anchor_pages - 1);
        HOLO_EDIT_SET(&edit, meta->garbage_generation, meta->generation);
        if (meta->anchor_tail == block)
            HOLO_EDIT_SET(&edit, meta->anchor_tail, 0);
    }
    holo_edit_commit(&edit);
}
