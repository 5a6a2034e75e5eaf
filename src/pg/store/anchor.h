/*
 * Anchors: heap tuples that stand in for sealed and flushed rows, so that heapam can lock, update
 * and delete them. An anchor records only the row's fate. It holds just the columns that heapam
 * looks at: keys, and the replica identity.
 */
#pragma once

#include "pg/store/row.h"

static inline HoloAnchorHeader *holo_anchor_header(HeapTupleHeader tuple)
{
    return (HoloAnchorHeader *)tuple - 1;
}

/* Whether every snapshot sees its row deleted, and its xids were dropped. */
static inline bool holo_anchor_is_gone(HeapTupleHeader tuple)
{
    return HeapTupleHeaderGetRawXmin(tuple) == InvalidTransactionId;
}

/* A row's anchor and its buffer, pinned and share-locked; InvalidBuffer if it has none. */
Buffer holo_anchor_find(Relation relation, const ItemPointerData *tid, HeapTuple anchor);

/*
 * Finds or makes the anchor of a sealed or flushed row. It stays for as long as the buffer that is
 * returned is pinned. `will_write` is false if it is only to be locked.
 */
Buffer holo_anchor_obtain(const HoloRow *row, bool will_write, ItemPointerData *physical);

/* Removes a row's anchor if it is gone, or if it says nothing and nobody is using its page. */
bool holo_anchor_remove(Relation relation, const ItemPointerData *tid);

/* Whether an anchor says nothing that its row does not. Its page is locked. */
bool holo_anchor_is_idle(HeapTuple anchor, Buffer buffer);

/* The anchor pages' blocks, as a list of OIDs. Others may drop one, so check its kind. */
List *holo_anchor_pages(Relation relation);

/* Leaves an anchor page to the next sweep, if it has no anchors. For the table's maintainer. */
void holo_anchor_page_drop(Relation relation, BlockNumber block);
