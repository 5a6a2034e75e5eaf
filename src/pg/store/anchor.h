/*
 * Anchors: heap tuples that stand in for sealed and flushed rows, so that heapam can lock, update
 * and delete them. An anchor records only the row's fate. It holds just the columns that heapam
 * looks at: keys, and the replica identity.
 *
 * Anchor pages also hold marks, which say that one command deleted some rows of a logical block.
 * Readers take a mark as they do an anchor. If a row has both, the anchor began as the mark's copy.
 */
#pragma once

#include "postgres.h"

#include "port/pg_bitutils.h"

#include "pg/store/id_set.h"
#include "pg/store/row.h"

static inline HoloAnchorHeader *holo_anchor_header(HeapTupleHeader tuple)
{
    return (HoloAnchorHeader *)tuple - 1;
}

static inline HoloChainKind holo_anchor_kind(const HoloAnchorHeader *header)
{
    return header->row.ip_posid == HOLO_MARK_OFFSET ? HOLO_MARKS : HOLO_ANCHORS;
}

static inline bool holo_anchor_is_mark(HeapTupleHeader tuple)
{
    return holo_anchor_kind(holo_anchor_header(tuple)) == HOLO_MARKS;
}

static inline HoloOffsets *holo_mark_offsets(HeapTupleHeader mark)
{
    return (HoloOffsets *)((char *)mark + MAXALIGN(SizeofHeapTupleHeader));
}

/* The rows that an anchor or mark stands for. The first is for one that is not yet on a page. */
static inline HoloOffsets holo_anchor_rows_under(const HoloAnchorHeader *header,
                                                 HeapTupleHeader tuple)
{
    if (holo_anchor_kind(header) == HOLO_MARKS)
        return *holo_mark_offsets(tuple);
    HoloOffsets rows = {0};
    if (header->row.ip_posid >= FirstOffsetNumber && header->row.ip_posid <= HOLO_BLOCK_ROWS)
        holo_offsets_add(&rows, header->row.ip_posid);
    return rows;
}

static inline HoloOffsets holo_anchor_rows(HeapTupleHeader tuple)
{
    return holo_anchor_rows_under(holo_anchor_header(tuple), tuple);
}

static inline int holo_anchor_row_count(HeapTupleHeader tuple)
{
    HoloOffsets rows = holo_anchor_rows(tuple);
    return (int)pg_popcount((const char *)&rows, sizeof rows);
}

static inline bool holo_anchor_covers(HeapTupleHeader tuple, OffsetNumber offset)
{
    return holo_anchor_is_mark(tuple) ? holo_offsets_have(holo_mark_offsets(tuple), offset)
                                      : holo_anchor_header(tuple)->row.ip_posid == offset;
}

/* Where one of its rows lay in the part that the header names. */
static inline uint32 holo_anchor_part_row(const HoloAnchorHeader *header, OffsetNumber offset)
{
    return header->part_row + offset - header->row.ip_posid;
}

/* Whether every snapshot sees its row deleted, and its xids were dropped. */
static inline bool holo_anchor_is_gone(HeapTupleHeader tuple)
{
    return HeapTupleHeaderGetRawXmin(tuple) == InvalidTransactionId;
}

/* Whether a row has an anchor or a mark. It is much cheaper than finding that. */
bool holo_row_is_anchored(Relation relation, const ItemPointerData *tid);

/* A row's anchor or else its mark, and its buffer, pinned and share-locked; or InvalidBuffer. */
Buffer holo_anchor_find(Relation relation, const ItemPointerData *tid, HeapTuple anchor);

/*
 * Finds or makes the anchor of a sealed or flushed row. It stays for as long as the buffer that is
 * returned is pinned. `will_write` is false if it is only to be locked.
 */
Buffer holo_anchor_obtain(const HoloRow *row, bool will_write, ItemPointerData *physical);

/* Removes a row's anchor or mark if it is gone, or if it says nothing and nobody is using it. */
bool holo_anchor_remove(Relation relation, HoloChainKind kind, const ItemPointerData *tid);

/* Whether an anchor says nothing that its row does not. Its page is locked. */
bool holo_anchor_is_idle(HeapTuple anchor, Buffer buffer);

/* Adds the rows that have an anchor or a mark. */
void holo_anchored_ids(Relation relation, HoloIdSet *ids);

/* The anchor pages' blocks, as a list of OIDs. Others may drop one, so check its kind. */
List *holo_anchor_pages(Relation relation);

/* Leaves an anchor page to the next sweep, if it has no anchors. For the table's maintainer. */
void holo_anchor_page_drop(Relation relation, BlockNumber block);
