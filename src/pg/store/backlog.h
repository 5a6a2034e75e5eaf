/* How large a table's backlog may grow before it is flushed early, and before writers are slowed.
 */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* What a step of upkeep did about the memtable. */
typedef struct HoloProgress {
    uint32 flushed;
    uint32 stuck;      /* pages that it tried, and had to leave */
    bool is_held_back; /* a snapshot leaves it nothing to do */
} HoloProgress;

/* This many pages are flushed without waiting for their rows to age. */
uint32 holo_surge_pages(Relation relation);

/* Tells the table's writers where they stand. */
void holo_backlog_report(Relation relation, HoloProgress progress);
