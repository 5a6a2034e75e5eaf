/* One table of a scan: a holo table, or a foreign table of either kind. */
#pragma once

#include "pg/foreign/file_scan.h"

typedef struct HoloLeaf {
    Relation relation;
    Snapshot snapshot;
    Relation stored;     /* the holo table that has its rows, if any */
    HoloTable *table;    /* of that, once it is read */
    HoloFileScan *files; /* otherwise */
} HoloLeaf;

/* It lives in the current memory context. An error needs no holo_leaf_close. */
HoloLeaf *holo_leaf_open(Relation relation, Snapshot snapshot, HoloFileCounts *counts);

/* Its rows, or the next round of them, in the current memory context and the request's memory. */
HoloTable *holo_leaf_read(HoloLeaf *leaf, const HoloTableRequest *request);
bool holo_leaf_has_more(const HoloLeaf *leaf);

void holo_leaf_close(HoloLeaf *leaf);
