/* Some whole partitions of a window, in order. Rows are numbered from the start of their stretch.
 */
#pragma once

#include "core/exec/sort.h"

typedef struct HoloPartitionFile HoloPartitionFile;

typedef struct HoloStretch {
    uint32_t count;

    /* Either part of a HoloSorted, */
    const HoloRowStore *store;
    const uint32_t *ids;
    const uint16_t *breaks;

    /* or one partition that is too large for memory. */
    HoloPartitionFile *file;
    uint32_t group_count;
} HoloStretch;

/*
 * Writes out a piece that goes on, and those after it up to the end of its partition. It leaves the
 * last of them released. One more column has the first row of each group of peers, and then the
 * end.
 */
HoloStretch holo_stretch_in_file(HoloSorted *sorted);
void holo_stretch_remove_file(HoloStretch *stretch);

/* A column of up to HOLO_VECTOR_ROWS rows, in any order. It lasts as long as `arena`. */
HoloVector holo_stretch_gather(const HoloStretch *stretch, uint32_t column, const uint32_t *rows,
                               uint32_t count, HoloArena *arena);

/* Neighbouring rows, which are gathered only as they are read. */
typedef struct HoloStretchBatch {
    HoloBatch batch;
    const HoloStretch *stretch;
    uint32_t first;
} HoloStretchBatch;

HoloStretchBatch holo_stretch_batch(const HoloStretch *stretch, uint32_t first, uint32_t count);
