/* Making room on a full leaf, by deleting the entries of versions that updates have left dead. */
#pragma once

#include "pg/upsert/seeker.h"

/*
 * The leaf is locked exclusively. Unlike the B-tree's own pass, it looks only at keys that have
 * several entries, and takes the last one left of each for live.
 */
void holo_weed_leaf(HoloSeeker *seeker, Relation table);
