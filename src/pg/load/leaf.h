/*
 * Changes to a B-tree's leaf, under its write lock. They follow nbtree's own protocol, and are
 * logged in PostgreSQL's own records, so scans, writers, VACUUM and standbys need not know of them.
 */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"

/* The room for items, the high key and their line pointers. */
#define HOLO_LEAF_ROOM (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(BTPageOpaqueData)))

typedef struct HoloLeaf {
    Relation index;
    Relation table;
    BTStack parents;
    Buffer buffer;
    Page page;
    IndexTuple high_key; /* NULL on the rightmost leaf */
} HoloLeaf;

typedef struct HoloItems {
    const IndexTuple *tuples;
    int count;
} HoloItems;

static inline size_t holo_item_room(IndexTuple tuple)
{
    return tuple == NULL ? 0 : MAXALIGN(IndexTupleSize(tuple)) + sizeof(ItemIdData);
}

static inline IndexTuple holo_leaf_item(const HoloLeaf *leaf, OffsetNumber offset)
{
    return (IndexTuple)PageGetItem(leaf->page, PageGetItemId(leaf->page, offset));
}

/* Locks the leaf where the key belongs, and tells serializable readers that it is to be written. */
HoloLeaf holo_leaf_lock(Relation index, Relation table, BTScanInsert key);
void holo_leaf_release(HoloLeaf *leaf);

/* In each of these the items must fit, and they may lie on the leaf itself. */
void holo_leaf_insert(const HoloLeaf *leaf, IndexTuple tuple, OffsetNumber offset);
void holo_leaf_rewrite(const HoloLeaf *leaf, HoloItems items);

/* The leaf keeps `left` under the new high key, and `right` goes to a new page. It is released. */
void holo_leaf_split(HoloLeaf *leaf, HoloItems left, IndexTuple high_key, HoloItems right);
