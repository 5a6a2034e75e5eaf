#include "pg/store/chain.h"

#include "miscadmin.h"

#include "pg/store/visible.h"

#define SPECIAL_OFFSET (BLCKSZ - sizeof(HoloAnchorSpecial))

/* A walk starts again when a tuple on its way is removed. More often than this means damage. */
#define MOST_WALKS 10000

/* It adds rows that are not there, or takes away rows that are. */
static HoloOffsets flipped(HoloOffsets offsets, const HoloOffsets *rows)
{
    for (size_t i = 0; i < sizeof offsets.bits; i++)
        offsets.bits[i] ^= rows->bits[i];
    return offsets;
}

static HoloAnchorSpecial *special_of(Buffer buffer)
{
    return (HoloAnchorSpecial *)(BufferGetPage(buffer) + SPECIAL_OFFSET);
}

static bool same_tid(const ItemPointerData *left, const ItemPointerData *right)
{
    return memcmp(left, right, sizeof *left) == 0;
}

/* Where the way to a row's tuple begins. */
static ItemPointerData *head_of(HoloAnchorEntry *entry, HoloChainKind kind, OffsetNumber offset)
{
    int strand = kind == HOLO_ANCHORS ? offset % HOLO_STRANDS : 0;
    return strand == 0 ? &entry->chains[kind].newest : &entry->strands[strand - 1];
}

bool holo_chain_read(Relation relation, HoloChainKind kind, BlockNumber logical, Buffer buffer,
                     OffsetNumber offset, HeapTuple tuple)
{
    if (holo_page_kind(BufferGetPage(buffer)) != HOLO_PAGE_ANCHORS ||
        !holo_page_tuple(relation, buffer, offset, tuple))
        return false;
    const HoloAnchorHeader *header = holo_anchor_header(tuple->t_data);
    return ItemPointerGetBlockNumberNoCheck(&header->row) == logical &&
           holo_anchor_kind(header) == kind;
}

/* A search for a row's tuple. */
typedef struct Walk {
    Relation relation;
    HoloChainKind kind;
    ItemPointerData row;
    ItemPointerData newer; /* the tuple that points to the one found, or an invalid TID */
} Walk;

static bool read_step(const Walk *walk, Buffer buffer, OffsetNumber offset, HeapTuple tuple)
{
    return holo_chain_read(walk->relation, walk->kind, ItemPointerGetBlockNumber(&walk->row),
                           buffer, offset, tuple);
}

static Buffer walk_chain(Walk *walk, ItemPointerData next, HeapTuple tuple)
{
    Buffer buffer = InvalidBuffer;
    ItemPointerSetInvalid(&walk->newer);
    for (uint32 step = 0; step < HOLO_BLOCK_ROWS && ItemPointerIsValid(&next); step++) {
        BlockNumber block = ItemPointerGetBlockNumber(&next);
        if (BufferIsValid(buffer) && BufferGetBlockNumber(buffer) != block) {
            UnlockReleaseBuffer(buffer);
            buffer = InvalidBuffer;
        }
        if (!BufferIsValid(buffer))
            buffer = holo_page_read(walk->relation, block);
        if (!read_step(walk, buffer, next.ip_posid, tuple))
            break;
        if (holo_anchor_covers(tuple->t_data, walk->row.ip_posid))
            return buffer;
        walk->newer = next;
        next = holo_anchor_header(tuple->t_data)->older;
    }
    if (BufferIsValid(buffer))
        UnlockReleaseBuffer(buffer);
    return InvalidBuffer;
}

/* Looks in the first chain, of those from `first` to `last`, that has the row. */
static Buffer find(Walk *walk, HoloChainKind first, HoloChainKind last, HeapTuple tuple)
{
    for (int walks = 0;; walks++) {
        HoloAnchorEntry entry;
        holo_map_get(walk->relation, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(&walk->row),
                     &entry);
        walk->kind =
            holo_offsets_have(&entry.chains[first].rows, walk->row.ip_posid) ? first : last;
        if (!holo_offsets_have(&entry.chains[walk->kind].rows, walk->row.ip_posid))
            return InvalidBuffer;
        ItemPointerData head = *head_of(&entry, walk->kind, walk->row.ip_posid);
        Buffer buffer = walk_chain(walk, head, tuple);
        if (BufferIsValid(buffer))
            return buffer;
        if (walks == MOST_WALKS)
            holo_report_damage(walk->relation, "anchor", ItemPointerGetBlockNumberNoCheck(&head));
    }
}

Buffer holo_chain_find(Relation relation, HoloChainKind kind, const ItemPointerData *tid,
                       HeapTuple tuple)
{
    return find(&(Walk){.relation = relation, .row = *tid}, kind, kind, tuple);
}

Buffer holo_anchor_find(Relation relation, const ItemPointerData *tid, HeapTuple anchor)
{
    return find(&(Walk){.relation = relation, .row = *tid}, HOLO_ANCHORS, HOLO_MARKS, anchor);
}

bool holo_row_is_anchored(Relation relation, const ItemPointerData *tid)
{
    HoloAnchorEntry entry;
    holo_map_get(relation, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(tid), &entry);
    return holo_entry_has_row(&entry, tid->ip_posid);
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

/* The page that last took a tuple. Any anchor page with room will do, so it may be out of date. */
static struct {
    BlockNumber block;
    Buffer buffer;
} last_tail;

static Buffer pin_tail(Relation relation)
{
    if (holo_page_pin_recent(relation, last_tail.block, last_tail.buffer))
        return last_tail.buffer;
    while ((last_tail.block = holo_meta_read(relation).anchor_tail) == 0)
        add_page(relation, 0);
    return last_tail.buffer = holo_page_pin(relation, last_tail.block);
}

void holo_chain_begin(HoloChainEdit *chain, Relation relation, BlockNumber logical)
{
    holo_edit_begin(&chain->edit, relation);
    chain->logical = logical;
    chain->slot = holo_map_slot(&chain->edit, HOLO_MAP_ANCHORS, logical);
    chain->tail = holo_edit_take(&chain->edit, pin_tail(relation));
    chain->visibility = holo_edit_add_visibility(&chain->edit, logical);
    chain->is_tail_full = false;
}

const HoloAnchorEntry *holo_chain_lock(HoloChainEdit *chain)
{
    holo_edit_lock(&chain->edit);
    return holo_map_slot_is_valid(&chain->slot) ? chain->slot.entry : NULL;
}

void holo_chain_commit(HoloChainEdit *chain)
{
    BlockNumber tail = BufferGetBlockNumber(chain->tail);
    holo_edit_commit(&chain->edit);
    if (!chain->is_tail_full)
        return;
    last_tail.buffer = InvalidBuffer;
    if (holo_meta_read(chain->edit.relation).anchor_tail == tail)
        add_page(chain->edit.relation, tail);
}

static HoloChain *stored_chain(const HoloMapSlot *slot, HoloChainKind kind)
{
    return &((HoloAnchorEntry *)slot->entry)->chains[kind];
}

static void add_rows(HoloChainEdit *chain, HoloChain *stored, const HoloOffsets *rows)
{
    HoloOffsets all = flipped(stored->rows, rows);
    holo_edit_change(&chain->edit, &stored->rows, &all, sizeof all);
    holo_visible_withdraw(&chain->edit, chain->visibility, chain->logical);
}

static size_t space_for(HeapTuple tuple)
{
    return sizeof(HoloAnchorHeader) + MAXALIGN(tuple->t_len);
}

static bool has_room(Buffer buffer, HeapTuple tuple)
{
    PageHeader page = (PageHeader)BufferGetPage(buffer);
    return holo_page_kind((Page)page) == HOLO_PAGE_ANCHORS &&
           page->pd_lower + sizeof(ItemIdData) + space_for(tuple) <= special_of(buffer)->upper;
}

/* Returns where the tuple's header will lie. */
static char *add_item(HoloEdit *edit, Buffer buffer, HeapTuple tuple)
{
    Page page = BufferGetPage(buffer);
    OffsetNumber offset = OffsetNumberNext(PageGetMaxOffsetNumber(page));
    uint32 upper = special_of(buffer)->upper - space_for(tuple);
    LocationIndex lower = ((PageHeader)page)->pd_lower + sizeof(ItemIdData);
    ItemIdData item;
    ItemIdSetNormal(&item, upper + sizeof(HoloAnchorHeader), tuple->t_len);
    holo_edit_write(edit, &((PageHeader)page)->pd_lower, (LocationIndex[]){lower, lower},
                    2 * sizeof lower);
    HOLO_EDIT_SET(edit, *PageGetItemId(page, offset), item);
    HOLO_EDIT_SET(edit, special_of(buffer)->upper, upper);
    tuple->t_self = holo_tid(BufferGetBlockNumber(buffer), offset);
    if (!ItemPointerIsValid(&tuple->t_data->t_ctid))
        tuple->t_data->t_ctid = tuple->t_self;
    return page + upper;
}

bool holo_chain_append(HoloChainEdit *chain, HoloAnchorHeader header, HeapTuple tuple)
{
    chain->is_tail_full = !has_room(chain->tail, tuple);
    if (chain->is_tail_full)
        return false;
    HoloEdit *edit = &chain->edit;
    HoloChainKind kind = holo_anchor_kind(&header);
    ItemPointerData *head = head_of(chain->slot.entry, kind, header.row.ip_posid);
    header.older = *head;
    char *place = add_item(edit, chain->tail, tuple);
    holo_edit_write(edit, place, &header, sizeof header);
    holo_edit_write(edit, place + sizeof header, tuple->t_data, tuple->t_len);

    HoloOffsets rows = holo_anchor_rows_under(&header, tuple->t_data);
    HOLO_EDIT_SET(edit, *head, tuple->t_self);
    add_rows(chain, stored_chain(&chain->slot, kind), &rows);
    return true;
}

void holo_chain_extend(HoloChainEdit *chain, HeapTupleHeader mark, const HoloOffsets *rows)
{
    HoloOffsets all = flipped(*holo_mark_offsets(mark), rows);
    holo_edit_change(&chain->edit, holo_mark_offsets(mark), &all, sizeof all);
    add_rows(chain, stored_chain(&chain->slot, HOLO_MARKS), rows);
}

/* The pointer to a tuple, in a locked edit; NULL if the chain has changed since the walk. */
static ItemPointerData *pointer_to(const Walk *walk, HoloAnchorEntry *entry, Buffer newer_buffer,
                                   HeapTuple tuple)
{
    ItemPointerData *pointer = head_of(entry, walk->kind, walk->row.ip_posid);
    if (BufferIsValid(newer_buffer)) {
        HeapTupleData newer;
        if (!read_step(walk, newer_buffer, walk->newer.ip_posid, &newer))
            return NULL;
        pointer = &holo_anchor_header(newer.t_data)->older;
    }
    return same_tid(pointer, &tuple->t_self) ? pointer : NULL;
}

static void unlink_tuple(HoloEdit *edit, HoloChain *stored, ItemPointerData *pointer, Buffer buffer,
                         HeapTuple tuple)
{
    HoloOffsets rows = holo_anchor_rows(tuple->t_data);
    HoloOffsets rest = flipped(stored->rows, &rows);
    ItemIdData item;
    ItemIdSetDead(&item);
    holo_edit_change(edit, &stored->rows, &rest, sizeof rest);
    HOLO_EDIT_SET(edit, *pointer, holo_anchor_header(tuple->t_data)->older);
    HOLO_EDIT_SET(edit, *PageGetItemId(BufferGetPage(buffer), tuple->t_self.ip_posid), item);

    /* Its hint bits differ on a standby, and wal_consistency_checking would no longer mask them. */
    holo_edit_write(edit, tuple->t_data, &(HeapTupleHeaderData){0}, SizeofHeapTupleHeader);
}

/* A pin may be that of a backend about to hand an anchor to heapam. Marks never go there. */
static bool may_go(HoloChainKind kind, HeapTuple tuple, Buffer buffer)
{
    return holo_anchor_is_gone(tuple->t_data) ||
           ((kind == HOLO_MARKS || IsBufferCleanupOK(buffer)) &&
            holo_anchor_is_idle(tuple, buffer));
}

bool holo_anchor_remove(Relation relation, HoloChainKind kind, const ItemPointerData *tid)
{
    for (;;) {
        HeapTupleData tuple;
        Walk walk = {.relation = relation, .row = *tid};
        Buffer buffer = find(&walk, kind, kind, &tuple);
        if (!BufferIsValid(buffer))
            return true;
        UnlockReleaseBuffer(buffer);

        HoloEdit edit;
        holo_edit_begin(&edit, relation);
        HoloMapSlot slot = holo_map_slot(&edit, HOLO_MAP_ANCHORS, ItemPointerGetBlockNumber(tid));
        buffer = holo_edit_add(&edit, ItemPointerGetBlockNumber(&tuple.t_self));
        Buffer newer_buffer = ItemPointerIsValid(&walk.newer)
                                  ? holo_edit_add(&edit, ItemPointerGetBlockNumber(&walk.newer))
                                  : InvalidBuffer;
        holo_edit_lock(&edit);
        bool is_there = holo_map_slot_is_valid(&slot) &&
                        read_step(&walk, buffer, tuple.t_self.ip_posid, &tuple) &&
                        holo_anchor_covers(tuple.t_data, tid->ip_posid);
        HoloChain *stored = stored_chain(&slot, kind);
        ItemPointerData *pointer =
            is_there ? pointer_to(&walk, slot.entry, newer_buffer, &tuple) : NULL;
        bool goes = pointer != NULL && may_go(kind, &tuple, buffer);
        if (goes)
            unlink_tuple(&edit, stored, pointer, buffer, &tuple);
        holo_edit_commit(&edit);
        if (pointer != NULL)
            return goes;
        CHECK_FOR_INTERRUPTS();
    }
}

static void add_ids(void *ids, uint32 block, const void *entry)
{
    for (HoloChainKind kind = 0; kind < HOLO_CHAIN_KINDS; kind++) {
        OffsetNumber offsets[HOLO_BLOCK_ROWS];
        int count =
            holo_offsets_list(&((const HoloAnchorEntry *)entry)->chains[kind].rows, offsets);
        for (int i = 0; i < count; i++)
            holo_id_set_add(ids, holo_row_id(block, offsets[i]));
    }
}

void holo_anchored_ids(Relation relation, HoloIdSet *ids)
{
    if (holo_store_exists(relation))
        holo_map_visit(relation, HOLO_MAP_ANCHORS, add_ids, ids);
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
