/* How large a table's backlog may grow before it is flushed early, and before writers are slowed.
 */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* What a step of upkeep did about the memtable. */
typedef struct HoloProgress {
    uint32 flushed;
    uint32 stuck;      /* pages that it tried, and had to leave */
    long held_back_ms; /* for which a snapshot has left it nothing to flush, or 0 */
} HoloProgress;

/* This many pages are flushed without waiting for their rows to age. */
uint32 holo_surge_pages(Relation relation);

/* Tells the table's writers where they stand, before and after a step. */
void holo_backlog_report(Relation relation, HoloProgress progress);

/* Whether the workers are tending the table, and have a backlog there worth flushing. */
bool holo_backlog_is_pressing(Relation relation);
