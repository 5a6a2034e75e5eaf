/* Functions of one date or time. Each is a few passes over the vector, in place. */
#include "core/expr/datetime.h"

#include <math.h>

#include "core/expr/kernel.h"
#include "core/expr/number.h"
#include "core/vector/decimal.h"

/* Numbers on their way to the result, with loose bounds. */
typedef struct Work {
    HoloCall *call;
    const int64_t *values;
    int64_t *room; /* where each pass writes */
    HoloRange range;
} Work;

/* Up to HOLO_DAYS. */
static const int64_t unit_lengths[] = {1, 1000, HOLO_SECOND, HOLO_MINUTE, HOLO_HOUR, HOLO_DAY};

static const HoloTimeOptions *options_of(const HoloCall *call)
{
    return call->expr->prepared;
}

static int64_t clamp(int64_t value, HoloRange range)
{
    return HOLO_MIN(HOLO_MAX(value, range.min), range.max);
}

/* Declines the values outside a range, and makes them harmless. */
static void confine(Work *work, HoloRange allowed)
{
    if (holo_range_holds(allowed, work->range))
        return;
    holo_decline_outside(work->call, work->values, work->range, allowed);
    for (uint32_t row = 0; row < work->call->count; row++)
        work->room[row] = clamp(work->values[row], allowed);
    work->values = work->room;
    work->range = (HoloRange){clamp(work->range.min, allowed), clamp(work->range.max, allowed)};
}

HOLO_INLINE void multiply_add_body(const int64_t *from, uint32_t count, int64_t factor,
                                   int64_t addend, int64_t *to)
{
    for (uint32_t row = 0; row < count; row++)
        to[row] = from[row] * factor + addend;
}
HOLO_DISPATCH(void, multiply_add,
              (const int64_t *from, uint32_t count, int64_t factor, int64_t addend, int64_t *to),
              (from, count, factor, addend, to))

/* The factor is positive. */
static void scale(Work *work, int64_t factor, int64_t addend)
{
    if (factor == 1 && addend == 0)
        return;
    multiply_add(work->values, work->call->count, factor, addend, work->room);
    work->values = work->room;
    work->range = (HoloRange){work->range.min * factor + addend, work->range.max * factor + addend};
}

static void divide(Work *work, int64_t divisor)
{
    if (divisor == 1)
        return;
    holo_floor_divide(work->values, work->call->count, work->range, divisor, work->room);
    work->values = work->room;
    work->range = (HoloRange){work->range.min / divisor - 1, work->range.max / divisor};
}

HOLO_INLINE void subtract_multiples_body(const int64_t *from, const int64_t *restrict counts,
                                         uint32_t count, int64_t unit, int64_t *to)
{
    for (uint32_t row = 0; row < count; row++)
        to[row] = from[row] - counts[row] * unit;
}
HOLO_DISPATCH(void, subtract_multiples,
              (const int64_t *from, const int64_t *counts, uint32_t count, int64_t unit,
               int64_t *to),
              (from, counts, count, unit, to))

static void take_remainder(Work *work, int64_t divisor)
{
    int64_t quotients[HOLO_VECTOR_ROWS];
    holo_floor_divide(work->values, work->call->count, work->range, divisor, quotients);
    subtract_multiples(work->values, quotients, work->call->count, divisor, work->room);
    work->values = work->room;
    work->range = (HoloRange){0, divisor - 1};
}

static void change_zone(Work *work, bool to_local)
{
    const HoloTimeZone *zone = options_of(work->call)->zone;
    confine(work, zone->covered);
    int64_t offset;
    if (holo_zone_is_steady(zone, work->range, &offset)) {
        scale(work, 1, to_local ? offset : -offset);
        return;
    }
    for (uint32_t row = 0; row < work->call->count; row++)
        work->room[row] = to_local ? holo_zone_to_local(zone, work->values[row])
                                   : holo_zone_from_local(zone, work->values[row]);
    work->values = work->room;
    work->range = (HoloRange){work->range.min - 2 * HOLO_DAY, work->range.max + 2 * HOLO_DAY};
}

/* A vector usually spans few days, and then each is computed once. */
static void map_days(Work *work, int64_t (*function)(HoloTimeUnit, int64_t))
{
    HoloTimeUnit unit = options_of(work->call)->unit;
    uint32_t count = work->call->count;
    int64_t first = work->range.min;
    if (work->range.max - first < count) {
        int64_t results[HOLO_VECTOR_ROWS];
        for (int64_t day = first; day <= work->range.max; day++)
            results[day - first] = function(unit, day);
        for (uint32_t row = 0; row < count; row++)
            work->room[row] = results[work->values[row] - first];
    } else {
        for (uint32_t row = 0; row < count; row++)
            work->room[row] = function(unit, work->values[row]);
    }
    work->values = work->room;
    work->range =
        holo_range_of(&(HoloVector){.type = HOLO_INT, .count = count, .ints = work->room});
}

/* The argument in microseconds. */
static Work begin(HoloCall *call, int64_t *room)
{
    const HoloVector *times = &call->arguments[options_of(call)->argument];
    Work work = {call, times->ints, room, holo_range_of(times)};
    bool is_date = options_of(call)->from == HOLO_DATE;
    confine(&work, is_date ? HOLO_ORDINARY_DAYS : HOLO_ORDINARY_TIMES);
    scale(&work, is_date ? HOLO_DAY : 1, 0);
    return work;
}

static Work begin_local(HoloCall *call, int64_t *room)
{
    Work work = begin(call, room);
    if (options_of(call)->from == HOLO_TIMESTAMPTZ)
        change_zone(&work, true);
    return work;
}

static void finish(Work *work)
{
    if (work->values != work->call->ints)
        memcpy(work->call->ints, work->values, sizeof(int64_t) * work->call->count);
}

static void finish_local(Work *work)
{
    HoloTimeType type = options_of(work->call)->to;
    if (type == HOLO_DATE)
        divide(work, HOLO_DAY);
    else if (type == HOLO_TIME)
        take_remainder(work, HOLO_DAY);
    else if (type == HOLO_TIMESTAMPTZ)
        change_zone(work, false);
    finish(work);
}

/* Local time may run backwards where the offset changes. */
static bool rises_while_steady(const HoloExpr *expr, int64_t min, int64_t max)
{
    const HoloTimeOptions *options = expr->prepared;
    bool is_date = options->from == HOLO_DATE;
    int64_t unit = is_date ? HOLO_DAY : 1;
    int64_t offset;
    return options->to != HOLO_TIME &&
           holo_range_holds(is_date ? HOLO_ORDINARY_DAYS : HOLO_ORDINARY_TIMES,
                            (HoloRange){min, max}) &&
           (options->zone == NULL ||
            holo_zone_is_steady(options->zone, (HoloRange){min * unit, max * unit}, &offset));
}

static void convert(HoloCall *call)
{
    Work work = begin_local(call, call->ints);
    finish_local(&work);
}

const HoloKernel holo_convert_time_kernel = {
    .run = convert, .rises = rises_while_steady, .cost = 1};

static void truncate_times(HoloCall *call)
{
    const HoloTimeOptions *options = options_of(call);
    Work work = begin_local(call, call->ints);
    if (options->unit >= HOLO_DAYS) {
        divide(&work, HOLO_DAY);
        if (options->unit != HOLO_DAYS)
            map_days(&work, holo_truncate_day);
        scale(&work, HOLO_DAY, 0);
        finish_local(&work);
    } else if (options->from == HOLO_TIMESTAMP) {
        divide(&work, unit_lengths[options->unit]);
        scale(&work, unit_lengths[options->unit], 0);
        finish(&work);
    } else {
        /* Within a day, the result keeps the argument's offset. */
        take_remainder(&work, unit_lengths[options->unit]);
        const int64_t *instants = call->arguments[options->argument].ints;
        for (uint32_t row = 0; row < call->count; row++)
            call->ints[row] = (int64_t)((uint64_t)instants[row] - (uint64_t)work.values[row]);
    }
}

const HoloKernel holo_truncate_time_kernel = {
    .run = truncate_times, .rises = rises_while_steady, .cost = 2};

static void bin(HoloCall *call)
{
    const HoloTimeOptions *options = options_of(call);
    Work work = begin(call, call->ints);
    scale(&work, 1, -options->origin);
    divide(&work, options->stride);
    scale(&work, options->stride, options->origin);
    confine(&work, HOLO_ORDINARY_TIMES);
    finish(&work);
}

const HoloKernel holo_bin_time_kernel = {.run = bin, .rises = holo_always_rises, .cost = 2};

double holo_float_seconds(HoloTimeUnit unit, int64_t microseconds)
{
    int64_t seconds = microseconds / HOLO_SECOND;
    double rest = (double)(microseconds % HOLO_SECOND);
    return unit == HOLO_SECONDS ? (double)seconds + rest / 1e6 : (double)seconds * 1e3 + rest / 1e3;
}

/* The values are in units of 10^-digits. */
static void finish_field(Work *work, unsigned digits)
{
    const HoloRange small = {-HOLO_DECIMAL_MAX_UNITS, HOLO_DECIMAL_MAX_UNITS};
    HoloCall *call = work->call;
    HoloTimeUnit unit = options_of(call)->unit;
    if (call->expr->type == HOLO_DECIMAL && holo_range_holds(small, work->range)) {
        scale(work, holo_decimal(1, 0), digits);
        finish(work);
        return;
    }
    for (uint32_t row = 0; row < call->count; row++) {
        int64_t units = work->values[row];
        HoloValue value = {.real = (double)units};
        if (call->expr->type == HOLO_DECIMAL)
            value.decimal = holo_decimal_from_units(units, digits, call->arena);
        else if (digits != 0)
            value.real = unit == HOLO_EPOCH ? value.real / 1e6 : holo_float_seconds(unit, units);
        call->ints[row] = value.integer;
    }
}

static void extract_epoch(HoloCall *call)
{
    HoloTimeType type = options_of(call)->from;
    Work work = begin(call, call->ints);
    scale(&work, 1, type == HOLO_TIME ? 0 : -HOLO_UNIX_EPOCH);
    divide(&work, type == HOLO_DATE ? HOLO_SECOND : 1);
    finish_field(&work, type == HOLO_DATE ? 0 : 6);
}

static void extract(HoloCall *call)
{
    HoloTimeUnit unit = options_of(call)->unit;
    if (unit == HOLO_EPOCH) {
        extract_epoch(call);
        return;
    }
    Work work = begin_local(call, call->ints);
    if (unit >= HOLO_DAYS) {
        divide(&work, HOLO_DAY);
        map_days(&work, holo_field_of_day);
    } else if (unit <= HOLO_SECONDS) {
        take_remainder(&work, HOLO_MINUTE);
    } else {
        /* A time of day may be 24:00. */
        divide(&work, unit_lengths[unit]);
        if (unit == HOLO_MINUTES || options_of(call)->from != HOLO_TIME)
            take_remainder(&work, unit == HOLO_MINUTES ? 60 : 24);
    }
    finish_field(&work, holo_digits_of_unit(unit));
}

static bool year_rises(const HoloExpr *expr, int64_t min, int64_t max)
{
    const HoloTimeOptions *options = expr->prepared;
    return options->unit == HOLO_YEARS && rises_while_steady(expr, min, max);
}

const HoloKernel holo_extract_kernel = {.run = extract, .rises = year_rises, .cost = 2};

const int64_t *holo_local_times(HoloCall *call, int64_t step)
{
    Work work = begin_local(call, HOLO_ARRAY(call->arena, int64_t, call->count));
    divide(&work, step);
    return work.values;
}

HOLO_INLINE bool from_epoch_row(HoloCall *call, uint32_t row)
{
    double time = rint((call->arguments[0].floats[row] + (double)HOLO_UNIX_EPOCH / 1e6) * 1e6);
    if (!(time > (double)HOLO_ORDINARY_TIMES.min && time < (double)HOLO_ORDINARY_TIMES.max))
        return false;
    call->ints[row] = (int64_t)time;
    return true;
}
HOLO_BY_ROW(from_epoch)

const HoloKernel holo_from_epoch_kernel = {.run = from_epoch, .cost = 2};
