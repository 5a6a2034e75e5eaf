/*
 * Up to a vector of integers, as a short cascade of encodings that ends in bit packing:
 *
 *   HOLO_RUNS      marks the rows that differ from the one before, and keeps their values
 *   HOLO_DELTA     keeps the differences between rows
 *   HOLO_PATCHED   packs most rows narrowly, in no bits if one value dominates, and marks the rest
 *   HOLO_COUNTED   marks the rows that break a count upward, as repeated dictionary codes do
 */
#pragma once

#include "core/codec/encoding.h"
#include "core/codec/marks.h"

#define HOLO_INTEGER_CASCADE                                                                       \
    (HOLO_USES(HOLO_RUNS) | HOLO_USES(HOLO_DELTA) | HOLO_USES(HOLO_PATCHED))

/* The most encodings that may lie above the bit packing. */
#define HOLO_CASCADE_DEPTH 3

/*
 * Writes at least one value, in the best cascade of the `allowed` encodings, and returns those it
 * used. It resets `scratch`.
 */
HoloEncodings holo_integers_write(HoloOutput *output, const int64_t *values, uint32_t count,
                                  HoloEncodings allowed, HoloArena *scratch);

/* `out` has room for `count` rounded up to a HOLO_GROUP. */
void holo_integers_read_all(HoloInput *input, uint32_t count, int64_t *out);

/* The selected values, of as many as the selection spans. `out` has holo_integers_room. */
void holo_integers_read(HoloInput *input, const HoloSelection *rows, int64_t *out);
uint32_t holo_integers_room(const HoloSelection *rows);

/* One of `count` values. It passes over them all. */
int64_t holo_integers_peek(HoloPeek *peek, uint32_t count, uint32_t index);
