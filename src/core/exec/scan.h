/* Reading a plan's tables. A worker takes a segment at a time; the host reads the memtables. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloScan HoloScan;

HoloScan *holo_scan_create(HoloQueryRun *run, const HoloPlan *plan);

/* Pushes every row that passes the conditions into the sink, on all workers. */
void holo_scan_into(HoloScan *scan, HoloSink *sink);

/* The rest is for reading step by step. The segments of all the tables are numbered together. */
void holo_scan_begin_steps(HoloScan *scan);
uint32_t holo_scan_segment_count(const HoloScan *scan);

/* One worker's place in a scan. */
typedef struct HoloScanner HoloScanner;

HoloScanner *holo_scanner(HoloScan *scan, int worker);
HoloChunk *holo_scanner_chunk(HoloScanner *scanner);

/* Moves to a segment. Returns its number of vectors, or zero if its zones rule it out. */
uint32_t holo_scanner_enter_segment(HoloScanner *scanner, uint32_t segment);

/* Selects a vector's visible rows in the chunk. Returns false if none can pass. */
bool holo_scanner_enter_vector(HoloScanner *scanner, uint32_t vector_index);

/* Says that rows of the current segment have passed, so that its outputs will be read. */
void holo_scanner_expect_outputs(HoloScanner *scanner);

/* Returns to a vector that some scanner has entered before, with no judging or counting. */
void holo_scanner_revisit(HoloScanner *scanner, uint32_t segment, uint32_t vector_index);

/* Selects the next rows of the memtables, or returns false at their end. Worker 0 only. */
bool holo_scanner_enter_memtable(HoloScanner *scanner);

/* Applies the conditions to the chunk. */
void holo_scanner_filter(HoloScanner *scanner);
