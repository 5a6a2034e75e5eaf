/*
 * The tuples of anchor pages, linked by logical block into a chain of anchors and one of marks.
 * For anchor.c, mark.c and direct.c.
 */
#pragma once

#include "pg/store/anchor.h"
#include "pg/store/map.h"

/* The most that a tuple may measure. */
#define HOLO_CHAIN_TUPLE_LIMIT                                                                     \
    MAXALIGN_DOWN(BLCKSZ - sizeof(HoloAnchorSpecial) - SizeOfPageHeaderData - sizeof(ItemIdData) - \
                  sizeof(HoloAnchorHeader))

static inline bool holo_entry_has_row(const HoloAnchorEntry *entry, OffsetNumber offset)
{
    return holo_offsets_have(&entry->chains[HOLO_ANCHORS].rows, offset) ||
           holo_offsets_have(&entry->chains[HOLO_MARKS].rows, offset);
}

/* A row's tuple in one chain, and its buffer, pinned and share-locked; or InvalidBuffer. */
Buffer holo_chain_find(Relation relation, HoloChainKind kind, const ItemPointerData *tid,
                       HeapTuple tuple);

/* Whether a locked page has a tuple of this logical block and kind at an offset. */
bool holo_chain_read(Relation relation, HoloChainKind kind, BlockNumber logical, Buffer buffer,
                     OffsetNumber offset, HeapTuple tuple);

/* An edit that adds to a logical block's chains. */
typedef struct HoloChainEdit {
    HoloEdit edit;
    BlockNumber logical;
    Buffer visibility;
    HoloMapSlot slot;
    Buffer tail; /* the page that takes new tuples */
    bool is_tail_full;
} HoloChainEdit;

/* Pins the pages. The caller may add one. */
void holo_chain_begin(HoloChainEdit *chain, Relation relation, BlockNumber logical);

/* Locks them. Returns the block's entry, or NULL if the caller must start again. */
const HoloAnchorEntry *holo_chain_lock(HoloChainEdit *chain);

/*
 * Adds a tuple for rows that have none of its kind, and sets its t_self, and its t_ctid if that is
 * invalid. Returns false if there is no room, and the caller must start again.
 */
bool holo_chain_append(HoloChainEdit *chain, HoloAnchorHeader header, HeapTuple tuple);

/* Adds rows that have no mark to a mark on the tail. */
void holo_chain_extend(HoloChainEdit *chain, HeapTupleHeader mark, const HoloOffsets *rows);

/* Whatever the outcome. */
void holo_chain_commit(HoloChainEdit *chain);
