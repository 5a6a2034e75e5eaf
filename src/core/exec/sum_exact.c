/* Counts, sums of integers, decimals and intervals, and the bits that integers have. */
#include "core/base/error.h"
#include "core/exec/accumulator_methods.h"
#include "core/vector/decimal.h"

/* States are aligned to a word only. */
typedef __int128 Wide __attribute__((aligned(8)));

static void count_add(const HoloAccumulator *self, const HoloGroup *groups,
                      const HoloVector *values, HoloArena *heap HOLO_UNUSED)
{
    size_t offset = self->offset;
    for (uint32_t row = 0, count = values->count; row < count; row++)
        groups[row][offset]++;
}

static void count_add_to_one(const HoloAccumulator *self HOLO_UNUSED, void *state,
                             const HoloVector *values, HoloArena *heap HOLO_UNUSED)
{
    *(uint64_t *)state += values->count;
}

const HoloAccumulatorMethods holo_count_methods = {
    .state_size = sizeof(uint64_t), .add = count_add, .add_to_one = count_add_to_one};

/* The halves are summed apart, so neither sum of a vector can overflow. */
HOLO_INLINE __int128 total_body(const int64_t *values, uint32_t count, unsigned shift)
{
    uint64_t low = 0;
    int64_t high = 0;
    for (uint32_t row = 0; row < count; row++) {
        int64_t value = values[row] >> shift;
        low += (uint32_t)value;
        high += value >> 32;
    }
    return (__int128)high * (INT64_C(1) << 32) + low;
}
HOLO_DISPATCH(__int128, total, (const int64_t *values, uint32_t count, unsigned shift),
              (values, count, shift))

HOLO_INLINE uint64_t wrapped_total_body(const int64_t *values, uint32_t count)
{
    uint64_t sum = 0;
    for (uint32_t row = 0; row < count; row++)
        sum += (uint64_t)values[row];
    return sum;
}
HOLO_DISPATCH(uint64_t, wrapped_total, (const int64_t *values, uint32_t count), (values, count))

/* It wraps, as PostgreSQL's does, though only past 2^32 values. */
typedef struct IntSum {
    uint64_t count;
    uint64_t sum;
} IntSum;

HOLO_INLINE void sum_int_step(const HoloAccumulator *self HOLO_UNUSED, IntSum *state, int64_t value,
                              HoloArena *heap HOLO_UNUSED)
{
    state->sum += (uint64_t)value;
}
HOLO_DEFINE_ADD(sum_int, IntSum, ints)

static void sum_int_add_to_one(const HoloAccumulator *self HOLO_UNUSED, void *stored,
                               const HoloVector *values, HoloArena *heap HOLO_UNUSED)
{
    IntSum *state = stored;
    state->sum += wrapped_total(values->ints, values->count);
    state->count += values->count;
}

static void sum_int_combine(const HoloAccumulator *self HOLO_UNUSED, void *into, const void *from,
                            HoloArena *heap HOLO_UNUSED)
{
    ((IntSum *)into)->sum += ((const IntSum *)from)->sum;
}

static HoloValue sum_int_result(const HoloAccumulator *self HOLO_UNUSED, const void *state,
                                HoloArena *arena HOLO_UNUSED)
{
    return (HoloValue){.integer = (int64_t)((const IntSum *)state)->sum};
}

const HoloAccumulatorMethods holo_sum_int_methods = {
    sizeof(IntSum), sum_int_add, sum_int_add_to_one, sum_int_combine, sum_int_result, NULL};

HOLO_INLINE void bits_step(const HoloAccumulator *self, IntSum *state, int64_t value,
                           HoloArena *heap HOLO_UNUSED)
{
    uint64_t bits = (uint64_t)value;
    state->sum = self->kind == HOLO_ODD_BITS                        ? state->sum ^ bits
                 : self->kind == HOLO_ANY_BITS || state->count == 0 ? state->sum | bits
                                                                    : state->sum & bits;
}
HOLO_DEFINE_ADD(bits, IntSum, ints)
HOLO_DEFINE_ADD_TO_ONE(bits, IntSum, ints)

static void bits_combine(const HoloAccumulator *self, void *into, const void *from, HoloArena *heap)
{
    bits_step(self, into, (int64_t)((const IntSum *)from)->sum, heap);
}

const HoloAccumulatorMethods holo_bits_methods = {sizeof(IntSum), bits_add,       bits_add_to_one,
                                                  bits_combine,   sum_int_result, NULL};

/* Fewer than 2^64 values of 64 bits cannot overflow it. */
typedef struct LongSum {
    uint64_t count;
    Wide sum;
} LongSum;

HOLO_INLINE void sum_long_step(const HoloAccumulator *self HOLO_UNUSED, LongSum *state,
                               int64_t value, HoloArena *heap HOLO_UNUSED)
{
    state->sum += value;
}
HOLO_DEFINE_ADD(sum_long, LongSum, ints)

static void sum_long_add_to_one(const HoloAccumulator *self HOLO_UNUSED, void *stored,
                                const HoloVector *values, HoloArena *heap HOLO_UNUSED)
{
    LongSum *state = stored;
    state->sum += total(values->ints, values->count, 0);
    state->count += values->count;
}

static void sum_long_combine(const HoloAccumulator *self HOLO_UNUSED, void *into, const void *from,
                             HoloArena *heap HOLO_UNUSED)
{
    ((LongSum *)into)->sum += ((const LongSum *)from)->sum;
}

static HoloValue sum_long_result(const HoloAccumulator *self HOLO_UNUSED, const void *state,
                                 HoloArena *arena)
{
    return (HoloValue){.decimal = holo_decimal_from_units(((const LongSum *)state)->sum, 0, arena)};
}

const HoloAccumulatorMethods holo_sum_long_methods = {
    sizeof(LongSum), sum_long_add, sum_long_add_to_one, sum_long_combine, sum_long_result, NULL};

/*
 * The sum is `units` at `scale`, plus `rest`. add_units leaves `units` below 2^122, and each plain
 * step adds less than 2^75, so fewer than 2^50 of those cannot overflow.
 */
typedef struct DecimalSum {
    uint64_t count;
    Wide units;
    uint64_t scale;
    HoloDecimal rest;
} DecimalSum;

/* Only if the result is below 2^120. A digit takes less than 107/32 bits. */
HOLO_INLINE bool scale_up(__int128 *units, uint64_t digits)
{
    const uint64_t most_bits = 120;
    uint64_t added_bits = (digits * 107 + 31) / 32;
    if (added_bits >= most_bits)
        return *units == 0;
    if ((unsigned __int128)(*units ^ *units >> 127) >> (most_bits - added_bits) != 0)
        return false;
    if (digits > 0)
        *units *= holo_powers_of_ten[digits];
    return true;
}

static void add_units(DecimalSum *state, __int128 units, uint64_t scale, HoloArena *heap)
{
    uint64_t common = HOLO_MAX(scale, state->scale);
    __int128 own = state->units;
    __int128 added = units;
    if (scale_up(&own, common - state->scale) && scale_up(&added, common - scale)) {
        state->units = own + added;
        state->scale = common;
        return;
    }
    state->rest = holo_decimal_add(
        state->rest, holo_decimal_from_units(state->units, (unsigned)state->scale, heap), heap);
    state->units = units;
    state->scale = scale;
}

static void add_odd_decimal(DecimalSum *state, HoloDecimal value, HoloArena *heap)
{
    HoloWideDecimal wide;
    if (holo_decimal_widen(value, &wide) && scale_up(&wide.units, 0))
        add_units(state, wide.units, (uint64_t)wide.scale, heap);
    else
        state->rest = holo_decimal_add(state->rest, value, heap);
}

HOLO_INLINE void sum_decimal_step(const HoloAccumulator *self HOLO_UNUSED, DecimalSum *state,
                                  HoloDecimal value, HoloArena *heap)
{
    static const int64_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
    uint64_t missing_digits = state->scale - holo_decimal_tag(value);
    if (__builtin_expect(missing_digits < sizeof powers / sizeof *powers, 1))
        state->units += (__int128)holo_decimal_units(value) * powers[missing_digits];
    else if (state->units == 0 && holo_decimal_is_small(value) &&
             holo_decimal_tag(value) > state->scale) {
        state->units = holo_decimal_units(value);
        state->scale = holo_decimal_tag(value);
    } else
        add_odd_decimal(state, value, heap);
}
HOLO_DEFINE_ADD(sum_decimal, DecimalSum, decimals)

/* Such as quotients. Each scale has a sum, which a vector of 32 digits or fewer cannot overflow. */
static void add_mixed_scales(DecimalSum *state, const HoloVector *values, HoloArena *heap)
{
    const int most_bits = 107;
    __int128 sums[HOLO_DECIMAL_MAX_SCALE + 1] = {0};
    uint64_t scales = 0;
    for (uint32_t row = 0; row < values->count; row++) {
        HoloWideDecimal wide;
        if (holo_decimal_widen(values->decimals[row], &wide) &&
            (wide.units ^ wide.units >> 127) >> most_bits == 0) {
            sums[wide.scale] += wide.units;
            scales |= UINT64_C(1) << wide.scale;
        } else {
            add_odd_decimal(state, values->decimals[row], heap);
        }
    }
    HOLO_FOR_EACH_BIT (scale, &scales, 1)
        add_units(state, sums[scale], scale, heap);
}

static void sum_decimal_add_to_one(const HoloAccumulator *self HOLO_UNUSED, void *stored,
                                   const HoloVector *values, HoloArena *heap)
{
    DecimalSum *state = stored;
    if (values->has_range)
        add_units(state, total(values->decimals, values->count, 8), holo_decimal_tag(values->min),
                  heap);
    else
        add_mixed_scales(state, values, heap);
    state->count += values->count;
}

static void sum_decimal_combine(const HoloAccumulator *self HOLO_UNUSED, void *into,
                                const void *from, HoloArena *heap)
{
    const DecimalSum *other = from;
    add_units(into, other->units, other->scale, heap);
    if (other->rest != 0)
        add_odd_decimal(into, other->rest, heap);
}

static HoloValue sum_decimal_result(const HoloAccumulator *self HOLO_UNUSED, const void *stored,
                                    HoloArena *arena)
{
    const DecimalSum *state = stored;
    HoloDecimal sum = holo_decimal_from_units(state->units, (unsigned)state->scale, arena);
    return (HoloValue){.decimal =
                           state->rest == 0 ? sum : holo_decimal_add(sum, state->rest, arena)};
}

static void sum_decimal_relocate(const HoloAccumulator *self HOLO_UNUSED, void *stored,
                                 HoloArena *heap)
{
    DecimalSum *state = stored;
    state->rest = holo_decimal_copy(state->rest, heap);
}

const HoloAccumulatorMethods holo_sum_decimal_methods = {
    sizeof(DecimalSum),  sum_decimal_add,    sum_decimal_add_to_one,
    sum_decimal_combine, sum_decimal_result, sum_decimal_relocate};

/* As PostgreSQL stores it. */
typedef struct Interval {
    int64_t time;
    int32_t days;
    int32_t months;
} Interval;

static const Interval past = {INT64_MIN, INT32_MIN, INT32_MIN};
static const Interval future = {INT64_MAX, INT32_MAX, INT32_MAX};

typedef struct IntervalSum {
    uint64_t count;
    Interval sum;
} IntervalSum;

static bool is_infinite(const HoloAccumulator *self, const Interval *interval)
{
    return self->kind == HOLO_SUM_INTERVAL_OR_INFINITY &&
           (memcmp(interval, &past, sizeof past) == 0 ||
            memcmp(interval, &future, sizeof future) == 0);
}

HOLO_INLINE void add_interval(const HoloAccumulator *self, Interval *sum, const Interval *added)
{
    bool is_valid;
    if (is_infinite(self, added)) {
        is_valid = !is_infinite(self, sum) || sum->time == added->time;
        *sum = *added;
    } else {
        is_valid = is_infinite(self, sum) ||
                   (!__builtin_add_overflow(sum->time, added->time, &sum->time) &&
                    !__builtin_add_overflow(sum->days, added->days, &sum->days) &&
                    !__builtin_add_overflow(sum->months, added->months, &sum->months) &&
                    !is_infinite(self, sum));
    }
    if (!is_valid)
        holo_raise(HOLO_TIME_OUT_OF_RANGE, "interval out of range");
}

HOLO_INLINE void sum_interval_step(const HoloAccumulator *self, IntervalSum *state, HoloBytes value,
                                   HoloArena *heap HOLO_UNUSED)
{
    Interval added;
    memcpy(&added, value.data, sizeof added);
    add_interval(self, &state->sum, &added);
}
HOLO_DEFINE_ADD(sum_interval, IntervalSum, bytes)
HOLO_DEFINE_ADD_TO_ONE(sum_interval, IntervalSum, bytes)

static void sum_interval_combine(const HoloAccumulator *self, void *into, const void *from,
                                 HoloArena *heap HOLO_UNUSED)
{
    add_interval(self, &((IntervalSum *)into)->sum, &((const IntervalSum *)from)->sum);
}

static HoloValue sum_interval_result(const HoloAccumulator *self HOLO_UNUSED, const void *state,
                                     HoloArena *arena HOLO_UNUSED)
{
    return (HoloValue){
        .bytes = {(const char *)&((const IntervalSum *)state)->sum, sizeof(Interval)}};
}

const HoloAccumulatorMethods holo_sum_interval_methods = {
    sizeof(IntervalSum),  sum_interval_add,    sum_interval_add_to_one,
    sum_interval_combine, sum_interval_result, NULL};
