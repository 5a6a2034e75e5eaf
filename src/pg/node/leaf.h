/* One table of a scan: a holo table, or a foreign table of either kind. */
#pragma once

#include "postgres.h"

#include "utils/snapshot.h"

#include "pg/foreign/file_scan.h"

typedef struct HoloLeaf {
    Relation relation;
    MemoryContext context;

    /* Its first reading sets one of these, and so rescans see the same files. */
    Relation stored; /* the holo table that has its rows */
    HoloFileScan *files;

    HoloTable *table; /* of `stored`, while it is read */
} HoloLeaf;

/*
 * For a table that is locked. It lives in the current memory context, and keeps this session from
 * altering the table. An error needs no holo_leaf_close.
 */
HoloLeaf *holo_leaf_open(Oid relation);
void holo_leaf_close(HoloLeaf *leaf);

/* Its rows, or the next round of them, in the current memory context and the request's memory. */
HoloTable *holo_leaf_read(HoloLeaf *leaf, Snapshot snapshot, const HoloTableRequest *request);
bool holo_leaf_has_more(const HoloLeaf *leaf);

/* Ends a reading, before its memory goes. The next starts from the first row. */
void holo_leaf_rewind(HoloLeaf *leaf);
