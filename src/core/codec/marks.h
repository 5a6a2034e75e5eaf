/*
 * Marks single out some rows of a vector: those that start a run, are exceptions, or are not NULL.
 * The values of the marked rows are stored densely, and these kernels put them back in place.
 */
#pragma once

#include "core/codec/bitpack.h"
#include "core/vector/selection.h"

size_t holo_marks_size(uint32_t marked, uint32_t span);
void holo_marks_write(HoloOutput *output, const HoloSelection *marks);
void holo_marks_read(HoloInput *input, uint32_t span, HoloSelection *marks);
void holo_marks_invert(HoloSelection *marks);

/* What marks say of one row. */
typedef struct HoloRank {
    uint32_t marked; /* in all */
    uint32_t before; /* the marked rows before it */
    bool is_marked;
} HoloRank;

/* Passes over the marks. A marked row has fewer marks before it than there are in all. */
HoloRank holo_marks_rank(HoloPeek *peek, uint32_t span, uint32_t row);

/* Which of the rows in `among`, numbered densely, are also in `rows`. The spans are equal. */
void holo_marks_among(const HoloSelection *rows, const HoloSelection *among, HoloSelection *out);

/*
 * Each marked row takes the next of `values`, which has a HOLO_GROUP to spare at its end. An
 * unmarked row is left as it is; or repeats the row before it, and then values[-1] must exist; or
 * counts up from `next`.
 */
void holo_spread_patches(const HoloSelection *marks, const int64_t *values, int64_t *out);
void holo_spread_runs(const HoloSelection *marks, const int64_t *values, int64_t *out);
void holo_spread_repeats(const HoloSelection *marks, const int64_t *values, uint64_t next,
                         int64_t *out);
