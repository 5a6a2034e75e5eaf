/* The sums behind correlations and regressions, rounded as PostgreSQL rounds them. */
#include <math.h>

#include "core/exec/accumulator_methods.h"
#include "core/expr/statistics.h"

/* Only infinite inputs excuse an infinite result, and they leave the products undefined. */
static HoloComoments excuse_infinities(HoloComoments sums, bool was_y_finite, bool was_x_finite)
{
    if ((was_y_finite && (isinf(sums.y) || isinf(sums.yy))) ||
        (was_x_finite && (isinf(sums.x) || isinf(sums.xx))) ||
        (was_y_finite && was_x_finite && isinf(sums.xy)))
        holo_raise_float_overflow();
    sums.yy = isinf(sums.yy) ? NAN : sums.yy;
    sums.xx = isinf(sums.xx) ? NAN : sums.xx;
    sums.xy = isinf(sums.xy) ? NAN : sums.xy;
    return sums;
}

HOLO_INLINE void comoments_step(const HoloAccumulator *self HOLO_UNUSED, HoloComoments *state,
                                HoloBytes pair, HoloArena *heap HOLO_UNUSED)
{
    double y;
    double x;
    memcpy(&y, pair.data, sizeof y);
    memcpy(&x, pair.data + sizeof y, sizeof x);
    HoloComoments sums = *state;
    sums.y += y;
    sums.x += x;
    if (sums.count == 0) {
        sums.yy = isfinite(y) ? 0 : NAN;
        sums.xx = isfinite(x) ? 0 : NAN;
        sums.xy = sums.yy + sums.xx;
        *state = sums;
        return;
    }
    double before = (double)(int64_t)sums.count;
    double y_gap = y * (before + 1) - sums.y;
    double x_gap = x * (before + 1) - sums.x;
    double weight = 1 / ((before + 1) * before);
    sums.yy += y_gap * y_gap * weight;
    sums.xx += x_gap * x_gap * weight;
    sums.xy += x_gap * y_gap * weight;
    if (__builtin_expect(!isfinite(sums.y + sums.x + sums.yy + sums.xx + sums.xy), 0))
        sums =
            excuse_infinities(sums, !isinf(state->y) && !isinf(y), !isinf(state->x) && !isinf(x));
    *state = sums;
}
HOLO_DEFINE_ADD(comoments, HoloComoments, bytes)
HOLO_DEFINE_ADD_TO_ONE(comoments, HoloComoments, bytes)

static void comoments_combine(const HoloAccumulator *self HOLO_UNUSED, void *into, const void *from,
                              HoloArena *heap HOLO_UNUSED)
{
    HoloComoments *sums = into;
    const HoloComoments *other = from;
    double own_count = (double)sums->count;
    double other_count = (double)other->count;
    double product = own_count * other_count;
    double total = own_count + other_count;
    double y_gap = sums->y / own_count - other->y / other_count;
    double x_gap = sums->x / own_count - other->x / other_count;
    sums->y = holo_checked_sum(sums->y, other->y, 0);
    sums->x = holo_checked_sum(sums->x, other->x, 0);
    sums->yy = holo_checked_sum(sums->yy, other->yy, product * y_gap * y_gap / total);
    sums->xx = holo_checked_sum(sums->xx, other->xx, product * x_gap * x_gap / total);
    sums->xy = holo_checked_sum(sums->xy, other->xy, product * x_gap * y_gap / total);
}

static HoloValue comoments_result(const HoloAccumulator *self HOLO_UNUSED, const void *state,
                                  HoloArena *arena HOLO_UNUSED)
{
    return (HoloValue){.bytes = {state, sizeof(HoloComoments)}};
}

const HoloAccumulatorMethods holo_comoments_methods = {sizeof(HoloComoments), comoments_add,
                                                       comoments_add_to_one,  comoments_combine,
                                                       comoments_result,      NULL};
