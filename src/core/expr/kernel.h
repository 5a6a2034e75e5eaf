/*
 * Writing kernels.
 *
 * A kernel fills every row of its output or declines the row. It also meets the arbitrary elements
 * of NULL rows, whose results and refusals are then ignored; so it never raises for a value.
 */
#pragma once

#include "core/base/simd.h"
#include "core/base/threads.h"
#include "core/expr/node.h"

struct HoloCall {
    const HoloExpr *expr;
    const HoloVector *arguments; /* flat or constant; if all are constant, `count` is 1 */
    uint32_t count;
    HoloArena *arena;
    HoloFinding *finding; /* for a predicate's run_on_codes */

    /* Room for the result. A predicate's bitmap starts clear, and its rest is ignored. */
    union {
        void *elements;
        int64_t *ints;
        double *floats;
        HoloDecimal *decimals;
        HoloBytes *bytes;
        uint64_t *marks;
    };

    /* A kernel that knows its result's range saves the pass that would measure it. */
    bool has_range;
    HoloRange range;

    uint64_t nulls[HOLO_VECTOR_WORDS]; /* starts as the arguments' NULLs, unless it accepts them */
    uint64_t declined[HOLO_VECTOR_WORDS];
};

static inline void holo_decline(HoloCall *call, uint32_t row)
{
    holo_set_bit(call->declined, row);
}

/* Call before handling a text: a vector of long ones takes too long to wait for. */
static inline void holo_poll_for(size_t bytes)
{
    if (bytes > 1024)
        holo_poll();
}

static inline void holo_mark(HoloCall *call, uint32_t row, bool is_true)
{
    call->marks[row / 64] |= (uint64_t)is_true << (row % 64);
}

static inline void holo_invert_marks(HoloCall *call)
{
    for (size_t word = 0; word < holo_words(call->count); word++)
        call->marks[word] = ~call->marks[word];
}

static inline int64_t holo_int_at(const HoloCall *call, int argument, uint32_t row)
{
    const HoloVector *vector = &call->arguments[argument];
    return vector->ints[vector->is_constant ? 0 : row];
}

static inline double holo_float_at(const HoloCall *call, int argument, uint32_t row)
{
    const HoloVector *vector = &call->arguments[argument];
    return vector->floats[vector->is_constant ? 0 : row];
}

static inline HoloBytes holo_bytes_at(const HoloCall *call, int argument, uint32_t row)
{
    const HoloVector *vector = &call->arguments[argument];
    return vector->bytes[vector->is_constant ? 0 : row];
}

/* Of an integer vector. */
static inline HoloRange holo_range_of(const HoloVector *vector)
{
    HoloVector measured = *vector;
    if (!measured.has_range)
        holo_vector_measure(&measured);
    return (HoloRange){measured.min, measured.max};
}

/* Declines the rows of `values` outside `allowed`. `range` holds them all. */
void holo_decline_outside(HoloCall *call, const int64_t *values, HoloRange range,
                          HoloRange allowed);

/* For HoloKernel.rises. */
bool holo_always_rises(const HoloExpr *expr, int64_t min, int64_t max);

/* Defines the kernel function `name` from `bool name##_row(call, row)`, which is false to decline.
 */
#define HOLO_BY_ROW(name)                                                                          \
    static void name(HoloCall *call)                                                               \
    {                                                                                              \
        for (uint32_t row = 0; row < call->count; row++)                                           \
            if (!name##_row(call, row))                                                            \
                holo_decline(call, row);                                                           \
    }

/*
 * Calls `body(..., left_step, right_step)` with constant steps, 0 for a constant operand and 1 for
 * a flat one, so that each shape gets its own vectorized loop.
 */
#define HOLO_FOR_SHAPE(left, right, body, ...)                                                     \
    ((right)->is_constant  ? body(__VA_ARGS__, 1, 0)                                               \
     : (left)->is_constant ? body(__VA_ARGS__, 0, 1)                                               \
                           : body(__VA_ARGS__, 1, 1))
