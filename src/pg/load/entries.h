/* A batch of entries for one B-tree, in the tree's order. They are numbered in that order. */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"

#include "pg/bridge/datum.h"

/* Whether the core can sort as this key column of a B-tree does. If so, fills `key`. */
bool holo_index_sort_key(Relation index, int column, HoloSortKey *key);

/* A TID as an integer that sorts as it does. */
static inline int64 holo_tid_rank(const ItemPointerData *tid)
{
    return (int64)ItemPointerGetBlockNumberNoCheck(tid) << 16 | tid->ip_posid;
}

static inline ItemPointerData holo_ranked_tid(int64 rank)
{
    ItemPointerData tid;
    ItemPointerSet(&tid, (BlockNumber)(rank >> 16), (OffsetNumber)rank);
    return tid;
}

typedef struct HoloEntries {
    Relation index;
    uint32 count;
    int width;
    int key_count;
    HoloSortKey keys[INDEX_MAX_KEYS + 1];
    HoloDatumType types[INDEX_MAX_KEYS];
    HoloVector columns[INDEX_MAX_KEYS + 1]; /* the index's, and then the ranks of the TIDs */

    const uint32 *rows; /* where each stood before the sort; NULL if none moved */
    uint64 *declined;   /* a bit for each that is left to index_insert */

    /* If every value is an integer and none is NULL, all tuples have one layout. */
    uint16 plain_size;
    uint16 plain_offsets[INDEX_MAX_KEYS];

    BTScanInsert search_key;
    uint32 search_entry;
    ItemPointerData search_tid;

    /* Tuples and search keys last until holo_entries_forget. */
    HoloArena scratch;
} HoloEntries;

/*
 * `columns` are flat, and are laid out as in HoloEntries. Declines the entries that may be too
 * long, and all those that share a key which should be unique.
 */
void holo_entries_init(HoloEntries *entries, Relation index, const HoloVector *columns,
                       HoloArena *arena);

/* A guess, from a sample, whether such columns are in the index's order already. */
bool holo_entries_look_sorted(Relation index, const HoloVector *columns);

/* Not for a declined entry. It may allocate in the current memory context too. */
IndexTuple holo_entry_tuple(HoloEntries *entries, uint32 entry);

/* It has no TID where the key must be unique, so it leads to the first page that the key may be on.
 */
BTScanInsert holo_entry_key(HoloEntries *entries, uint32 entry);

/* As _bt_compare with that key, for a leaf's item or high key. */
int holo_entry_compare(HoloEntries *entries, uint32 entry, Page leaf, OffsetNumber offset);

void holo_entries_forget(HoloEntries *entries);
