/*
 * How a kind of accumulator is written: a struct for its state, whose first field counts the
 * values taken, and inline functions on one state, from which the loops are made.
 */
#pragma once

#include "core/base/simd.h"
#include "core/exec/accumulator.h"

typedef struct HoloAccumulatorMethods {
    size_t state_size;
    void (*add)(const HoloAccumulator *self, const HoloGroup *groups, const HoloVector *values,
                HoloArena *heap);
    void (*add_to_one)(const HoloAccumulator *self, void *state, const HoloVector *values,
                       HoloArena *heap);

    /* These see only states that have taken a value. */
    void (*combine)(const HoloAccumulator *self, void *into, const void *from, HoloArena *heap);
    HoloValue (*result)(const HoloAccumulator *self, const void *state, HoloArena *arena);

    /* Or NULL. Only a state's last word may point, and to a value of the input's type. */
    void (*relocate)(const HoloAccumulator *self, void *state, HoloArena *heap);
} HoloAccumulatorMethods;

/* These two make loops of name##_step(self, state, value, heap), which need not count the value. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOLO_DEFINE_ADD(name, State, elements)                                                     \
    static void name##_add(const HoloAccumulator *self, const HoloGroup *groups,                   \
                           const HoloVector *values, HoloArena *heap)                              \
    {                                                                                              \
        const HoloVector input = *values;                                                          \
        const size_t offset = self->offset;                                                        \
        for (uint32_t row = 0; row < input.count; row++) {                                         \
            State *state = (State *)(groups[row] + offset);                                        \
            name##_step(self, state, input.elements[row], heap);                                   \
            state->count++;                                                                        \
        }                                                                                          \
    }

#define HOLO_DEFINE_ADD_TO_ONE(name, State, elements)                                              \
    static void name##_add_to_one(const HoloAccumulator *self, void *stored,                       \
                                  const HoloVector *values, HoloArena *heap)                       \
    {                                                                                              \
        const HoloVector input = *values;                                                          \
        State state = *(State *)stored;                                                            \
        for (uint32_t row = 0; row < input.count; row++) {                                         \
            name##_step(self, &state, input.elements[row], heap);                                  \
            state.count++;                                                                         \
        }                                                                                          \
        *(State *)stored = state;                                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

_Noreturn void holo_raise_float_overflow(void);

/* left + right + extra, which may be infinite only if one of the first two is. */
double holo_checked_sum(double left, double right, double extra);

extern const HoloAccumulatorMethods holo_count_methods;
extern const HoloAccumulatorMethods holo_sum_int_methods;
extern const HoloAccumulatorMethods holo_sum_long_methods;
extern const HoloAccumulatorMethods holo_sum_decimal_methods;
extern const HoloAccumulatorMethods holo_sum_interval_methods;
extern const HoloAccumulatorMethods holo_sum_real_methods;
extern const HoloAccumulatorMethods holo_sum_double_methods;
extern const HoloAccumulatorMethods holo_average_double_methods;
extern const HoloAccumulatorMethods holo_variance_methods;
extern const HoloAccumulatorMethods holo_comoments_methods;
extern const HoloAccumulatorMethods holo_bits_methods;
extern const HoloAccumulatorMethods holo_pick_int_methods;
extern const HoloAccumulatorMethods holo_pick_number_methods;
extern const HoloAccumulatorMethods holo_pick_bytes_methods;
