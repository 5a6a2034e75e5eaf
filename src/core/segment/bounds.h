/* Finding the bounds that zone maps store. Each function needs at least one value. */
#pragma once

#include "core/segment/format.h"

/* `flags` as in format.h. A decimal bound may be boxed, and then the flags do not claim it. */
typedef struct HoloWordBounds {
    unsigned flags;
    int64_t min;
    int64_t max;
} HoloWordBounds;

HoloWordBounds holo_bound_words(HoloType type, const int64_t *words, uint32_t count);
HoloWordBounds holo_merge_bounds(HoloType type, HoloWordBounds left, HoloWordBounds right);

/* Distinct strings, with keys that settle most comparisons between them. */
typedef struct HoloKeyedStrings {
    const HoloBytes *strings;
    const uint64_t *keys;
} HoloKeyedStrings;

typedef struct HoloCodeBounds {
    uint32_t least;
    uint32_t greatest;
} HoloCodeBounds;

HoloKeyedStrings holo_key_strings(const HoloBytes *strings, uint32_t count, HoloArena *arena);

/* The codes of the least and the greatest of these strings. */
HoloCodeBounds holo_bound_codes(HoloKeyedStrings keyed, const uint32_t *codes, uint32_t count);

HoloStoredTextBounds holo_store_text_bounds(HoloBytes min, HoloBytes max);
