/*
 * Sums, averages and variances of floats. Values are added one by one, and partial sums likewise,
 * as in a parallel plan of PostgreSQL's: SIMD would round in an order that no plan has.
 */
#include <math.h>

#include "core/base/error.h"
#include "core/exec/accumulator_methods.h"

/* Below this, no square that an average tracks comes near overflow. */
#define HARMLESS_MAGNITUDE 1e100

typedef struct FloatSum {
    uint64_t count;
    double sum;
} FloatSum;

void holo_raise_float_overflow(void)
{
    holo_raise(HOLO_OUT_OF_RANGE, "value out of range: overflow");
}

HOLO_INLINE double checked(double result, double left, double right)
{
    if (__builtin_expect(isinf(result), 0) && !isinf(left) && !isinf(right))
        holo_raise_float_overflow();
    return result;
}

double holo_checked_sum(double left, double right, double extra)
{
    return checked(left + right + extra, left, right);
}

/* The first value becomes the sum as it is, which keeps the sign of a zero. */
HOLO_INLINE void sum_double_step(const HoloAccumulator *self HOLO_UNUSED, FloatSum *state,
                                 double value, HoloArena *heap HOLO_UNUSED)
{
    state->sum = state->count == 0 ? value : checked(state->sum + value, state->sum, value);
}
HOLO_DEFINE_ADD(sum_double, FloatSum, floats)
HOLO_DEFINE_ADD_TO_ONE(sum_double, FloatSum, floats)

HOLO_INLINE void sum_real_step(const HoloAccumulator *self HOLO_UNUSED, FloatSum *state,
                               double value, HoloArena *heap HOLO_UNUSED)
{
    state->sum =
        state->count == 0 ? value : checked((float)state->sum + (float)value, state->sum, value);
}
HOLO_DEFINE_ADD(sum_real, FloatSum, floats)
HOLO_DEFINE_ADD_TO_ONE(sum_real, FloatSum, floats)

static void sum_combine(const HoloAccumulator *self, void *into, const void *from, HoloArena *heap)
{
    double added = ((const FloatSum *)from)->sum;
    if (self->kind == HOLO_SUM_REAL)
        sum_real_step(self, into, added, heap);
    else
        sum_double_step(self, into, added, heap);
}

static HoloValue sum_result(const HoloAccumulator *self HOLO_UNUSED, const void *state,
                            HoloArena *arena HOLO_UNUSED)
{
    return (HoloValue){.real = ((const FloatSum *)state)->sum};
}

const HoloAccumulatorMethods holo_sum_real_methods = {
    sizeof(FloatSum), sum_real_add, sum_real_add_to_one, sum_combine, sum_result, NULL};
const HoloAccumulatorMethods holo_sum_double_methods = {
    sizeof(FloatSum), sum_double_add, sum_double_add_to_one, sum_combine, sum_result, NULL};

/* With the sum of squared deviations, by Youngs and Cramer's method, as PostgreSQL keeps it. */
typedef struct Moments {
    uint64_t count;
    double sum;
    double squares;
} Moments;

HOLO_INLINE double squares_after(Moments state, double value)
{
    if (state.count == 0)
        return isfinite(value) ? 0 : NAN;
    double count = (double)state.count + 1;
    double sum = state.sum + value;
    double deviation = value * count - sum;
    double squares = state.squares + deviation * deviation / (count * (count - 1));
    if (!isinf(sum) && !isinf(squares))
        return squares;
    if (!isinf(state.sum) && !isinf(value))
        holo_raise_float_overflow();
    return NAN;
}

/* An average fails if the squares overflow, so it tracks them, but only where they could. */
HOLO_INLINE void average_step(const HoloAccumulator *self HOLO_UNUSED, Moments *state, double value,
                              HoloArena *heap HOLO_UNUSED)
{
    if (__builtin_expect(!(fabs(value) + fabs(state->sum) < HARMLESS_MAGNITUDE), 0))
        state->squares = squares_after(*state, value);
    state->sum += value;
}
HOLO_DEFINE_ADD(average, Moments, floats)
HOLO_DEFINE_ADD_TO_ONE(average, Moments, floats)

static void moments_combine(const HoloAccumulator *self HOLO_UNUSED, void *into, const void *from,
                            HoloArena *heap HOLO_UNUSED)
{
    Moments *state = into;
    const Moments *other = from;
    double own_count = (double)state->count;
    double other_count = (double)other->count;
    double gap = state->sum / own_count - other->sum / other_count;
    double between = own_count * other_count * gap * gap / (own_count + other_count);
    state->sum = checked(state->sum + other->sum, state->sum, other->sum);
    state->squares = holo_checked_sum(state->squares, other->squares, between);
}

static HoloValue average_result(const HoloAccumulator *self HOLO_UNUSED, const void *stored,
                                HoloArena *arena HOLO_UNUSED)
{
    const Moments *state = stored;
    return (HoloValue){.real = state->sum / (double)state->count};
}

const HoloAccumulatorMethods holo_average_double_methods = {
    sizeof(Moments), average_add, average_add_to_one, moments_combine, average_result, NULL};

HOLO_INLINE void variance_step(const HoloAccumulator *self HOLO_UNUSED, Moments *state,
                               double value, HoloArena *heap HOLO_UNUSED)
{
    state->squares = squares_after(*state, value);
    state->sum += value;
}
HOLO_DEFINE_ADD(variance, Moments, floats)
HOLO_DEFINE_ADD_TO_ONE(variance, Moments, floats)

/* The sample variance of one value is not defined, and the plan does not ask for it. */
static HoloValue variance_result(const HoloAccumulator *self, const void *stored,
                                 HoloArena *arena HOLO_UNUSED)
{
    const Moments *state = stored;
    uint64_t freedom = state->count - (self->kind == HOLO_SAMPLE_VARIANCE);
    return (HoloValue){.real = state->squares / (double)freedom};
}

const HoloAccumulatorMethods holo_variance_methods = {
    sizeof(Moments), variance_add, variance_add_to_one, moments_combine, variance_result, NULL};
