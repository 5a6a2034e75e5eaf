/* A table's size for the planner, from a few pages. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

typedef struct HoloEstimate {
    double flushed_rows;
    BlockNumber flushed_pages;
    double cold_rows;    /* among the flushed ones */
    double record_rows;  /* likewise: those that lookups find in records */
    double record_bytes; /* that a scan must read, for lack of columns */
    double memtable_rows;
    BlockNumber memtable_pages;
} HoloEstimate;

HoloEstimate holo_estimate(Relation relation);
