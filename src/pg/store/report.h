/* A table's sizes, for the views and the planner. The caller holds a lock on it. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

#include "core/segment/segment.h"

typedef struct HoloTableReport {
    int64 segments;
    int64 segment_rows; /* dead ones included */
    int64 dead_rows;    /* in segments' delete vectors */
    int64 anchors;
    int64 memtable_bytes;
    int64 anchor_bytes;
    int64 column_bytes;
    int64 row_id_bytes;
    int64 free_bytes; /* reusable, or waiting for snapshots to end */
} HoloTableReport;

typedef struct HoloSegmentReport {
    uint8 id[16];
    int64 rows;
    int64 dead_rows;
    int64 column_bytes;
    int64 row_id_bytes;
    const char *orientation; /* as the option names it */
    const HoloSegment *segment;
    struct HoloBlob *data;
} HoloSegmentReport;

void holo_report_table(Relation relation, HoloTableReport *report);

/* An array, in scan order, that lasts as long as the current memory context. */
HoloSegmentReport *holo_report_segments(Relation relation, int *count);
