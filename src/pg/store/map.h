/*
 * The table's maps: radix trees whose pages come and go as needed. Each page names its place in
 * its tree, so whoever arrives at one that has since been dropped notices and starts again.
 */
#pragma once

#include "pg/store/page.h"

/* Copies an entry out, or zeros. */
void holo_map_get(Relation relation, HoloMap map, uint32 key, void *entry);

/* Has the CPU fetch an entry that is soon to be read, if it knows where that is. */
void holo_map_prefetch(Relation relation, HoloMap map, uint32 key);

/* Visits the entries that are present, in order of key, with no buffer locked. */
typedef void (*HoloMapVisitor)(void *context, uint32 key, const void *entry);
void holo_map_visit(Relation relation, HoloMap map, HoloMapVisitor visitor, void *context);

typedef struct HoloMapSlot {
    Buffer buffer;
    HoloMapNode node;
    void *entry; /* within the page */
} HoloMapSlot;

/* Adds the key's leaf to an edit that is not yet locked, making it first if need be. */
HoloMapSlot holo_map_slot(HoloEdit *edit, HoloMap map, uint32 key);

/* Ask once the edit is locked. If the answer is no, cancel the edit and start again. */
bool holo_map_slot_is_valid(const HoloMapSlot *slot);

/* The rest is for the table's maintainer. */

/* Sets the bit of each page of the maps that lies below `size`. */
void holo_maps_mark_pages(Relation relation, uint64 *bitmap, BlockNumber size);

/* Leaves the pages that hold no entries to the next sweep. */
void holo_maps_drop_empty(Relation relation);

/* Moves the pages from `limit` on. Needs AccessExclusiveLock. */
void holo_maps_move_below(HoloAllocator *allocator, BlockNumber limit);
