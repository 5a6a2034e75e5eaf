/* Taking a key's entries straight from the B-tree leaf that a route leads to. */
#pragma once

#include "pg/fixed/branches.h"

#define HOLO_MOST_MATCHES 192

/* Where a TID was listed. */
typedef struct HoloListing {
    XLogRecPtr lsn;
    BlockNumber leaf;
    OffsetNumber offset;
} HoloListing;

typedef struct HoloMatches {
    int count;
    ItemPointerData tids[HOLO_MOST_MATCHES];
    HoloListing listings[HOLO_MOST_MATCHES];
} HoloMatches;

typedef enum HoloLeafOutcome {
    HOLO_LEAF_READ,
    HOLO_LEAF_UNSURE, /* other leaves may have matches too, or there are too many */
    HOLO_LEAF_ASTRAY, /* the route may be out of date */
} HoloLeafOutcome;

/* Two steps that bring what holo_leaf_gather will touch into the CPU's cache, some time apart. */
void holo_leaf_prefetch_page(HoloRoute route);
void holo_leaf_prefetch_entry(HoloRoute route);

/*
 * Appends all of the index's matches, in its order, or else none. It takes the predicate lock that
 * an index scan would. The index is WAL-logged, and the snapshot is an MVCC one.
 */
HoloLeafOutcome holo_leaf_gather(HoloRoute route, HoloKey *key, Snapshot snapshot,
                                 HoloMatches *matches);

/* Marks an entry that leads only to dead rows, unless its page has changed. Not on a standby. */
void holo_leaf_kill(Relation index, HoloListing listing);
