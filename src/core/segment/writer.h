/* Building a segment: rows are staged in plain columns, put in order, and encoded. */
#pragma once

#include "core/segment/segment.h"

/* A stage is full at HOLO_SEGMENT_ROWS, or once its values take this many bytes. */
#define HOLO_STAGE_BYTES ((size_t)96 << 20)

/* The rows of one future segment. For one thread at a time. Its memory grows with its rows. */
typedef struct HoloStage HoloStage;

HoloStage *holo_stage_create(HoloMemory *memory, const HoloType *types, uint32_t column_count);
void holo_stage_destroy(HoloStage *stage);

/* Drops the rows, and keeps their memory for the next ones. */
void holo_stage_clear(HoloStage *stage);

uint32_t holo_stage_rows(const HoloStage *stage);
size_t holo_stage_bytes(const HoloStage *stage);
bool holo_stage_is_full(const HoloStage *stage);

/* Both copy what they are given. There must be room under HOLO_SEGMENT_ROWS. */
void holo_stage_add_row(HoloStage *stage, const HoloValue *values, const bool *nulls);
void holo_stage_add_vectors(HoloStage *stage, const HoloVector *columns, uint32_t count);

/* A stable sort. */
void holo_stage_sort(HoloStage *stage, const HoloSortKey *keys, uint32_t key_count);

/* All the staged rows of a column, as one long flat vector. It lasts until the stage changes. */
HoloVector holo_stage_column(const HoloStage *stage, uint32_t column);

/* An encoded segment: its pieces, laid end to end, are what a HoloSegmentFile must serve. */
typedef struct HoloSegmentImage {
    uint32_t rows;
    uint32_t piece_count;
    const HoloBytes *pieces;
    uint64_t size;
    HoloLayout layout;
} HoloSegmentImage;

/*
 * Encodes flat vectors of one length, from 1 to HOLO_SEGMENT_ROWS, on up to `workers` threads. The
 * image lies in `arena`, and depends on the values alone. Safe on a thread, with one worker.
 */
HoloSegmentImage holo_segment_encode_as(HoloLayout layout, const HoloVector *columns,
                                        uint32_t column_count, int workers, HoloArena *arena);

/* The same in HOLO_LAYOUT_COLUMNS. */
HoloSegmentImage holo_segment_encode(const HoloVector *columns, uint32_t column_count, int workers,
                                     HoloArena *arena);

/* The same for rows that have no columns. */
HoloSegmentImage holo_segment_without_columns(uint32_t rows, HoloArena *arena);
