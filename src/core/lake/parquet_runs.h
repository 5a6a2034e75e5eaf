/* Parquet's hybrid of runs and bit packing, which holds levels, dictionary codes and booleans. */
#pragma once

#include "core/codec/stream.h"

/* Arrays of numbers need room for this many beyond the last. */
#define HOLO_RUNS_SPILL 16

/* Numbers may be asked for in any order. Going on from the last ones is the cheapest. */
typedef struct HoloParquetRuns {
    const uint8_t *start;
    HoloInput input; /* past the current run */
    unsigned width;

    /* The current run has the numbers from `first` to just before `end`. */
    uint32_t first;
    uint32_t end;
    const uint8_t *packed; /* NULL if they are all `value` */
    uint32_t value;

    /* Where some of the runs passed so far start, for going back. */
    HoloOutput marks;
    uint32_t next_mark;
} HoloParquetRuns;

/* `runs` starts as {.marks = {memory}}, and keeps its buffer from one use to the next. */
void holo_runs_open(HoloParquetRuns *runs, HoloInput input, unsigned width);
void holo_runs_free(HoloParquetRuns *runs);

void holo_runs_read(HoloParquetRuns *runs, uint32_t first, uint32_t count, uint32_t *out);

/* out[i] is the number at first + positions[i]. The positions rise. */
void holo_runs_pick(HoloParquetRuns *runs, uint32_t first, const uint16_t *positions,
                    uint32_t count, uint32_t *out);

/* Whether these numbers lie in one run of one value. If so, gives it. */
bool holo_runs_repeat(HoloParquetRuns *runs, uint32_t first, uint32_t count, uint32_t *value);

/* The first `count` numbers, of width 1. `bitmap` has holo_words(count) + 1 words. */
void holo_runs_read_bits(HoloParquetRuns *runs, uint32_t count, uint64_t *bitmap);

/*
 * Copies bits, counted from the lowest of each first byte, into words that are clear there. It
 * touches one word past the last bit of each.
 */
void holo_copy_bits(const void *from, size_t from_bit, uint64_t *to, size_t to_bit, size_t count);
