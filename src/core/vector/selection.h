/* Which rows of a batch are wanted. */
#pragma once

#include "core/base/bits.h"

#define HOLO_VECTOR_ROWS 2048
#define HOLO_VECTOR_WORDS (HOLO_VECTOR_ROWS / 64)

/* Bits from `span` on are clear. `count` is how many are set. */
typedef struct HoloSelection {
    uint64_t bits[HOLO_VECTOR_WORDS];
    uint32_t span;
    uint32_t count;
} HoloSelection;

void holo_select_all(HoloSelection *rows, uint32_t span);
void holo_select_none(HoloSelection *rows, uint32_t span);

static inline bool holo_selects_all(const HoloSelection *rows)
{
    return rows->count == rows->span;
}

/* Brings `count` up to date after `bits` was changed. */
void holo_selection_recount(HoloSelection *rows);

/* Drops the rows whose bit is set in `bitmap`, which covers the span. */
void holo_selection_remove(HoloSelection *rows, const uint64_t *bitmap);

/* Keeps the n-th selected row if bit n of `dense` is set. */
void holo_selection_refine(HoloSelection *rows, const uint64_t *dense);

/* The first `count` selected rows, or all if there are fewer. */
HoloSelection holo_selection_first(const HoloSelection *rows, uint32_t count);

/* Where the rows of `part`, a subset of `whole`, stand in a dense vector of the rows of `whole`. */
HoloSelection holo_selection_within(const HoloSelection *part, const HoloSelection *whole);

/* Writes the selected positions in order. `positions` has room for HOLO_VECTOR_ROWS. */
void holo_selection_positions(const HoloSelection *rows, uint16_t *positions);

/*
 * Pack the selected bits or elements of `from`, which covers the span, to the front of `to`. The
 * first writes HOLO_VECTOR_WORDS words. The others write at most `span` elements, and may work in
 * place.
 */
void holo_compress_bits(const HoloSelection *rows, const uint64_t *from, uint64_t *to);
void holo_compress_32(const HoloSelection *rows, const uint32_t *from, uint32_t *to);
void holo_compress_64(const HoloSelection *rows, const int64_t *from, int64_t *to);

/* Sets bit i of `bitmap` to whether low <= values[i] <= high, and clears the last word's rest. */
void holo_mark_between(const int64_t *values, uint32_t count, int64_t low, int64_t high,
                       uint64_t *bitmap);

/* Sets bit i of `bitmap` to whether flags[i] is not zero, and clears the last word's rest. */
void holo_mark_flags(const uint8_t *flags, uint32_t count, uint64_t *bitmap);
