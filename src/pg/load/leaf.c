#include "pg/load/leaf.h"

#include "access/nbtxlog.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/predicate.h"

#include "pg/compat/btree.h"

HoloLeaf holo_leaf_lock(Relation index, Relation table, BTScanInsert key)
{
    HoloLeaf leaf = {.index = index, .table = table};
    leaf.parents = holo_btree_descend(index, table, key, &leaf.buffer);
    leaf.page = BufferGetPage(leaf.buffer);
    if (!P_RIGHTMOST(BTPageGetOpaque(leaf.page)))
        leaf.high_key = holo_leaf_item(&leaf, P_HIKEY);
    CheckForSerializableConflictIn(index, NULL, BufferGetBlockNumber(leaf.buffer));
    return leaf;
}

void holo_leaf_release(HoloLeaf *leaf)
{
    if (BufferIsValid(leaf->buffer))
        _bt_relbuf(leaf->index, leaf->buffer);
    leaf->buffer = InvalidBuffer;
}

void holo_leaf_insert(const HoloLeaf *leaf, IndexTuple tuple, OffsetNumber offset)
{
    START_CRIT_SECTION();
    if (PageAddItem(leaf->page, (Item)tuple, IndexTupleSize(tuple), offset, false, false) != offset)
        elog(PANIC, "could not add an item to index \"%s\"", RelationGetRelationName(leaf->index));
    MarkBufferDirty(leaf->buffer);
    if (RelationNeedsWAL(leaf->index)) {
        xl_btree_insert record = {.offnum = offset};
        XLogBeginInsert();
        XLogRegisterData((char *)&record, SizeOfBtreeInsert);
        XLogRegisterBuffer(0, leaf->buffer, REGBUF_STANDARD);
        XLogRegisterBufData(0, (char *)tuple, IndexTupleSize(tuple));
        XLogRecPtr position = XLogInsert(RM_BTREE_ID, XLOG_BTREE_INSERT_LEAF);
        PageSetLSN(leaf->page, position);
    }
    END_CRIT_SECTION();
}

static inline void append_item(PageHeader header, IndexTuple tuple)
{
    size_t size = IndexTupleSize(tuple);
    if (header->pd_lower + holo_item_room(tuple) > header->pd_upper)
        elog(ERROR, "items do not fit on a B-tree page");
    header->pd_upper -= MAXALIGN(size);
    memcpy((char *)header + header->pd_upper, tuple, size);
    ItemIdSetNormal((ItemId)((char *)header + header->pd_lower), header->pd_upper, size);
    header->pd_lower += sizeof(ItemIdData);
}

/* A page with the leaf's links, and no hints of dead items. Returns its special space. */
static BTPageOpaque draft_page(Page draft, const HoloLeaf *leaf, IndexTuple high_key,
                               HoloItems items)
{
    _bt_pageinit(draft, BLCKSZ);
    PageSetLSN(draft, PageGetLSN(leaf->page));
    if (high_key != NULL)
        append_item((PageHeader)draft, high_key);
    for (int item = 0; item < items.count; item++)
        append_item((PageHeader)draft, items.tuples[item]);
    BTPageOpaque links = BTPageGetOpaque(draft);
    *links = *BTPageGetOpaque(leaf->page);
    links->btpo_flags &= ~BTP_HAS_GARBAGE;
    return links;
}

static void install(Buffer buffer, const PGAlignedBlock *draft)
{
    memcpy(BufferGetPage(buffer), draft->data, BLCKSZ);
    MarkBufferDirty(buffer);
}

void holo_leaf_rewrite(const HoloLeaf *leaf, HoloItems items)
{
    PGAlignedBlock draft;
    draft_page(draft.data, leaf, leaf->high_key, items);
    START_CRIT_SECTION();
    install(leaf->buffer, &draft);
    if (RelationNeedsWAL(leaf->index))
        log_newpage_buffer(leaf->buffer, true);
    END_CRIT_SECTION();
}

/* The pages of a split, in the order of their locks. */
typedef struct Split {
    Buffer left;
    Buffer right;
    Buffer neighbour; /* InvalidBuffer if the leaf was the rightmost */
} Split;

/* With an image of the left page, replay needs none of the record's offsets. */
static void log_split(Split split)
{
    xl_btree_split record = {0};
    PageHeader right = (PageHeader)BufferGetPage(split.right);
    XLogBeginInsert();
    XLogRegisterData((char *)&record, SizeOfBtreeSplit);
    XLogRegisterBuffer(0, split.left, REGBUF_STANDARD | REGBUF_FORCE_IMAGE);
    XLogRegisterBuffer(1, split.right, REGBUF_WILL_INIT);
    if (right->pd_upper < right->pd_special)
        XLogRegisterBufData(1, (char *)right + right->pd_upper,
                            right->pd_special - right->pd_upper);
    if (BufferIsValid(split.neighbour))
        XLogRegisterBuffer(2, split.neighbour, REGBUF_STANDARD);

    XLogRecPtr position = XLogInsert(RM_BTREE_ID, XLOG_BTREE_SPLIT_R);
    PageSetLSN(BufferGetPage(split.left), position);
    PageSetLSN(BufferGetPage(split.right), position);
    if (BufferIsValid(split.neighbour))
        PageSetLSN(BufferGetPage(split.neighbour), position);
}

static BTPageOpaque links_of(Buffer buffer)
{
    return BTPageGetOpaque(BufferGetPage(buffer));
}

static Buffer lock_neighbour(const HoloLeaf *leaf)
{
    if (leaf->high_key == NULL)
        return InvalidBuffer;
    BlockNumber block = BufferGetBlockNumber(leaf->buffer);
    Buffer neighbour = _bt_getbuf(leaf->index, links_of(leaf->buffer)->btpo_next, BT_WRITE);
    if (links_of(neighbour)->btpo_prev != block)
        ereport(ERROR, (errcode(ERRCODE_INDEX_CORRUPTED),
                        errmsg("block %u of index \"%s\" is not linked to by the block after it",
                               block, RelationGetRelationName(leaf->index)),
                        errhint("REINDEX it.")));
    return neighbour;
}

/* The cycle id makes a running VACUUM follow items that move to a block it has passed. */
static void link_halves(const HoloLeaf *leaf, Split split, BTPageOpaque left, BTPageOpaque right)
{
    left->btpo_cycleid = right->btpo_cycleid = _bt_vacuum_cycleid(leaf->index);
    left->btpo_flags = BTP_LEAF | BTP_INCOMPLETE_SPLIT;
    left->btpo_next = BufferGetBlockNumber(split.right);
    right->btpo_flags = BTP_LEAF;
    right->btpo_prev = BufferGetBlockNumber(split.left);
    if (BufferIsValid(split.neighbour) &&
        links_of(split.neighbour)->btpo_cycleid != right->btpo_cycleid)
        right->btpo_flags |= BTP_SPLIT_END;
}

void holo_leaf_split(HoloLeaf *leaf, HoloItems left, IndexTuple high_key, HoloItems right)
{
    PGAlignedBlock left_draft;
    PGAlignedBlock right_draft;
    BTPageOpaque left_links = draft_page(left_draft.data, leaf, high_key, left);
    BTPageOpaque right_links = draft_page(right_draft.data, leaf, leaf->high_key, right);
    Split split = {.left = leaf->buffer, .right = holo_btree_new_page(leaf->index, leaf->table)};
    split.neighbour = lock_neighbour(leaf);
    link_halves(leaf, split, left_links, right_links);

    START_CRIT_SECTION();
    install(split.left, &left_draft);
    install(split.right, &right_draft);
    if (BufferIsValid(split.neighbour)) {
        links_of(split.neighbour)->btpo_prev = left_links->btpo_next;
        MarkBufferDirty(split.neighbour);
    }
    if (RelationNeedsWAL(leaf->index))
        log_split(split);
    END_CRIT_SECTION();

    if (BufferIsValid(split.neighbour))
        _bt_relbuf(leaf->index, split.neighbour);
    PredicateLockPageSplit(leaf->index, right_links->btpo_prev, left_links->btpo_next);
    _bt_relbuf(leaf->index, split.right);
    leaf->buffer = InvalidBuffer;
    holo_btree_finish_split(leaf->index, leaf->table, split.left, leaf->parents);
}
