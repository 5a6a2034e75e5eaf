/* Finding the distinct values of a column, and numbering them in order of first appearance. */
#pragma once

#include "core/vector/value.h"

#define HOLO_DISTINCT_MAX_ROWS ((1 << 18) - 1)

typedef struct HoloDistinct {
    uint32_t count;
    uint32_t *codes;      /* for each row */
    uint32_t *first_rows; /* for each code */
    uint64_t *hashes;     /* for each code: its holo_hash_bytes or holo_hash_word */
} HoloDistinct;

HoloDistinct holo_distinct_bytes(const HoloBytes *values, uint32_t rows, HoloArena *arena);
HoloDistinct holo_distinct_words(const int64_t *values, uint32_t rows, HoloArena *arena);

/* Within about a percent, and several times faster than counting. */
uint32_t holo_estimate_distinct(const int64_t *values, uint32_t rows, HoloArena *arena);
