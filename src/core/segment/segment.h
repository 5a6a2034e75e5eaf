/*
 * Reading an immutable segment, of any layout. Its rows form vectors of HOLO_VECTOR_ROWS, the last
 * one shorter. Damaged bytes raise HOLO_CORRUPT.
 */
#pragma once

#include "core/vector/vector.h"
#include "core/vector/zone.h"

#define HOLO_SEGMENT_ROWS 131072

/* How a segment holds its rows: for scans, for lookups, or twice. These numbers are stored. */
typedef enum HoloLayout {
    HOLO_LAYOUT_COLUMNS = 1,
    HOLO_LAYOUT_ROWS = 2,
    HOLO_LAYOUT_BOTH = HOLO_LAYOUT_COLUMNS | HOLO_LAYOUT_ROWS,
} HoloLayout;

/* Where a segment's bytes lie. It must outlive the segment. */
typedef struct HoloSegmentFile {
    uint64_t size;

    /* Reads and verifies a range, or raises. Safe on threads. Its cost grows in steps of 8 kB. */
    void (*read)(const struct HoloSegmentFile *self, uint64_t offset, size_t length, void *to);
} HoloSegmentFile;

/* A segment's directory: immutable, and shared by threads. */
typedef struct HoloSegment HoloSegment;

typedef struct HoloColumnSummary {
    HoloType type;
    HoloZone zone;
    uint32_t null_count;
    bool is_null_count_exact; /* otherwise it is a guess, and only the zone can be trusted */
    uint32_t distinct_estimate;
    uint64_t stored_bytes;
    uint64_t plain_bytes; /* of the values when decoded */
    const char *encoding; /* for people, such as "dictionary+fsst" */
} HoloColumnSummary;

HoloSegment *holo_segment_open(const HoloSegmentFile *file, HoloArena *arena);
uint32_t holo_segment_rows(const HoloSegment *segment);
uint32_t holo_segment_columns(const HoloSegment *segment);
const HoloColumnSummary *holo_segment_summary(const HoloSegment *segment, uint32_t column);

HoloLayout holo_segment_layout(const HoloSegment *segment);

/* The copy in rows that a segment of both layouts holds, as a segment of its own. */
HoloSegment *holo_segment_open_rows(const HoloSegment *segment, HoloArena *arena);

/* Whether its columns lie elsewhere, so that reading one may mean waiting for it. */
bool holo_segment_is_remote(const HoloSegment *segment);

/* Whether a column can be read without waiting for the network. */
bool holo_segment_is_near(const HoloSegment *segment, uint32_t column);

/* Says that these columns will soon be read. It does nothing unless the segment is remote. */
void holo_segment_prefetch(const HoloSegment *segment, const uint32_t *columns, uint32_t count);

/* As HoloZones.may_contain. Reads a few bytes of the Bloom filter, if the column has one. */
bool holo_segment_may_contain(const HoloSegment *segment, uint32_t column, HoloValue value);

/* One value, with nothing kept for the next: see lookup.h. Returns false for NULL. */
bool holo_segment_value(const HoloSegment *segment, uint32_t column, uint32_t row, HoloArena *arena,
                        HoloValue *value);

/*
 * Decodes one column at a time, on one thread, and reuses its buffers from segment to segment. It
 * reads lazily: little for a few rows, and in large pieces for a scan.
 */
typedef struct HoloColumnReader HoloColumnReader;

/* It lives and may grow in `arena`, which must not move. Its buffers are in the arena's memory. */
HoloColumnReader *holo_column_reader_create(HoloArena *arena);

/*
 * The same, for one of several readers that go through the same vectors. They read a segment in
 * rows once between them. `first` starts as NULL, and receives the first of them.
 */
HoloColumnReader *holo_column_reader_join(HoloColumnReader **first, HoloArena *arena);

/* Reads nothing yet. Ends the life of the vectors and the dictionary that it gave before. */
void holo_column_reader_open(HoloColumnReader *reader, const HoloSegment *segment, uint32_t column);

/* The same, for a column that this scan has read already, which is no sign of a popular one. */
void holo_column_reader_reopen(HoloColumnReader *reader, const HoloSegment *segment,
                               uint32_t column);

/* Frees its buffers before their HoloMemory goes. It may be opened again. */
void holo_column_reader_close(HoloColumnReader *reader);

/* The bounds of HOLO_BYTES last until the reader is opened again. */
HoloZone holo_column_reader_zone(HoloColumnReader *reader, uint32_t vector_index);

/*
 * The selected rows of a vector, in any order of vectors, as HoloBatch.read. The result has a
 * range wherever it can. HOLO_BYTES comes as codes into one dictionary for the whole segment, or
 * as a constant; from a remote segment or one in rows, in any form. The result lasts until `arena`
 * is reset or the reader moves to another vector.
 */
HoloVector holo_column_reader_read(HoloColumnReader *reader, uint32_t vector_index,
                                   const HoloSelection *rows, HoloArena *arena);
