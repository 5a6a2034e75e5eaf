/* A read-only foreign table's files, as tables for the engine. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

#include "core/exec/plan.h"

/* What a scan asks of a table. */
typedef struct HoloTableRequest {
    const AttrNumber *attnums;
    int column_count;
    HoloExprList conditions; /* which the scan still applies */
    bool allows_rounds;      /* the rows may come a part at a time */
    HoloMemory *memory;
} HoloTableRequest;

/* For EXPLAIN ANALYZE. */
typedef struct HoloFileCounts {
    uint64 listed;
    uint64 opened; /* over all rescans */
} HoloFileCounts;

typedef struct HoloFileScan HoloFileScan;

/* Settles which files the table has. The scan lives in the current memory context. */
HoloFileScan *holo_file_scan_begin(Relation foreign);

/* Opens the next files that may match. The table lives in the current context and the request's. */
HoloTable *holo_file_scan_next(HoloFileScan *scan, const HoloTableRequest *request);
bool holo_file_scan_has_more(const HoloFileScan *scan);
void holo_file_scan_rewind(HoloFileScan *scan);

void holo_file_scan_count(const HoloFileScan *scan, HoloFileCounts *sum);
