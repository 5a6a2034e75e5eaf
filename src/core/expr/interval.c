/* Arithmetic with intervals and days. */
#include "core/expr/datetime.h"

#include <math.h>

#include "core/expr/kernel.h"
#include "core/expr/number.h"
#include "core/vector/decimal.h"

static bool is_within(int64_t value, HoloRange range)
{
    return value >= range.min && value <= range.max;
}

static bool is_below(int64_t value, int64_t magnitude)
{
    return value > -magnitude && value < magnitude;
}

/* False for the infinities, and for intervals so long that arithmetic might overflow. */
static bool interval_at(const HoloCall *call, int argument, uint32_t row, HoloInterval *interval)
{
    *interval = holo_interval_of(holo_bytes_at(call, argument, row));
    return is_below(interval->months, 1 << 18) && is_below(interval->days, 1 << 23) &&
           is_below(interval->microseconds, INT64_C(1) << 60);
}

static HoloInterval negated(HoloInterval interval)
{
    return (HoloInterval){-interval.microseconds, -interval.days, -interval.months};
}

static bool store_interval(HoloCall *call, uint32_t row, HoloInterval interval)
{
    call->bytes[row] = holo_bytes_copy(call->arena, &interval, sizeof interval);
    return true;
}

/* Moves a time on its zone's calendar, if it has a zone. */
static bool move_on_calendar(const HoloTimeZone *zone, int64_t *time, int32_t months, int32_t days)
{
    HoloRange allowed = zone != NULL ? zone->covered : HOLO_ORDINARY_TIMES;
    if (!is_within(*time, allowed))
        return false;
    int64_t local = zone != NULL ? holo_zone_to_local(zone, *time) : *time;
    int64_t day = holo_floor_days(local);
    int64_t moved = day + days;
    if (months != 0 && !holo_add_months(&moved, months))
        return false;
    local += (moved - day) * HOLO_DAY;
    *time = zone != NULL ? holo_zone_from_local(zone, local) : local;
    return is_within(local, allowed);
}

HOLO_INLINE bool shift_by_any_row(HoloCall *call, uint32_t row)
{
    const HoloTimeOptions *options = call->expr->prepared;
    bool is_date = options->from == HOLO_DATE;
    int64_t time = holo_int_at(call, 0, row);
    HoloInterval by;
    if (!is_within(time, is_date ? HOLO_ORDINARY_DAYS : HOLO_ORDINARY_TIMES) ||
        !interval_at(call, 1, row, &by))
        return false;
    time *= is_date ? HOLO_DAY : 1;
    by = call->expr->variant == HOLO_SUBTRACT ? negated(by) : by;
    if ((by.months != 0 && !move_on_calendar(options->zone, &time, by.months, 0)) ||
        (by.days != 0 && !move_on_calendar(options->zone, &time, 0, by.days)))
        return false;
    call->ints[row] = time + by.microseconds;
    return is_within(call->ints[row], HOLO_ORDINARY_TIMES);
}
HOLO_BY_ROW(shift_by_any)

static bool has_fixed_length(const HoloExpr *shift, HoloInterval by)
{
    const HoloTimeZone *zone = ((const HoloTimeOptions *)shift->prepared)->zone;
    return by.months == 0 && (by.days == 0 || zone == NULL || zone->count == 1);
}

static void shift(HoloCall *call)
{
    const HoloVector *times = &call->arguments[0];
    HoloInterval by;
    if (((const HoloTimeOptions *)call->expr->prepared)->from == HOLO_DATE ||
        !call->arguments[1].is_constant || !interval_at(call, 1, 0, &by) ||
        !has_fixed_length(call->expr, by) || !is_below(by.days, -HOLO_ORDINARY_DAYS.min) ||
        !is_below(by.microseconds, -HOLO_ORDINARY_TIMES.min)) {
        shift_by_any(call);
        return;
    }
    /* No ordinary time is so near PostgreSQL's limits that this could pass them. */
    holo_decline_outside(call, times->ints, holo_range_of(times), HOLO_ORDINARY_TIMES);
    uint64_t length = (uint64_t)holo_interval_span(by);
    length = call->expr->variant == HOLO_SUBTRACT ? -length : length;
    for (uint32_t row = 0, count = call->count; row < count; row++)
        call->ints[row] = (int64_t)((uint64_t)times->ints[row] + length);
}

static bool shift_rises(const HoloExpr *expr, int64_t min, int64_t max)
{
    (void)min, (void)max;
    HoloValue by;
    return holo_expr_value(expr->arguments[1], &by) &&
           has_fixed_length(expr, holo_interval_of(by.bytes));
}

const HoloKernel holo_shift_time_kernel = {.run = shift, .rises = shift_rises, .cost = 3};

HOLO_INLINE bool shift_clock_row(HoloCall *call, uint32_t row)
{
    int64_t time = holo_int_at(call, 0, row);
    HoloInterval by;
    if (!is_below(time, 2 * HOLO_DAY) || !interval_at(call, 1, row, &by))
        return false;
    time += call->expr->variant == HOLO_ADD ? by.microseconds : -by.microseconds;
    call->ints[row] = time - holo_floor_days(time) * HOLO_DAY;
    return true;
}
HOLO_BY_ROW(shift_clock)

const HoloKernel holo_shift_clock_kernel = {.run = shift_clock, .cost = 2};

HOLO_INLINE bool date_and_time_row(HoloCall *call, uint32_t row)
{
    int64_t day = holo_int_at(call, 0, row);
    int64_t time = holo_int_at(call, 1, row);
    if (!is_within(day, HOLO_ORDINARY_DAYS) || !is_below(time, 2 * HOLO_DAY))
        return false;
    call->ints[row] = day * HOLO_DAY + time;
    return true;
}
HOLO_BY_ROW(date_and_time)

const HoloKernel holo_date_and_time_kernel = {.run = date_and_time, .cost = 1};

/* A count of days as great as an ordinary date's is ordinary enough. */
HOLO_INLINE bool day_arithmetic_row(HoloCall *call, uint32_t row)
{
    int64_t a = holo_int_at(call, 0, row);
    int64_t b = holo_int_at(call, 1, row);
    if (!is_within(a, HOLO_ORDINARY_DAYS) || !is_within(b, HOLO_ORDINARY_DAYS))
        return false;
    call->ints[row] = call->expr->variant == HOLO_ADD ? a + b : a - b;
    return call->ints[row] >= -HOLO_ORDINARY_DAYS.max / 2;
}
HOLO_BY_ROW(day_arithmetic)

static bool days_rise(const HoloExpr *expr, int64_t min, int64_t max)
{
    (void)min, (void)max;
    return expr->arguments[1]->kind == HOLO_EXPR_CONSTANT;
}

const HoloKernel holo_day_arithmetic_kernel = {
    .run = day_arithmetic, .rises = days_rise, .cost = 1};

HOLO_INLINE bool time_difference_row(HoloCall *call, uint32_t row)
{
    int64_t a = holo_int_at(call, 0, row);
    int64_t b = holo_int_at(call, 1, row);
    if (!is_within(a, HOLO_ORDINARY_TIMES) || !is_within(b, HOLO_ORDINARY_TIMES))
        return false;
    int64_t days = call->expr->variant == HOLO_MODULO ? (a - b) / HOLO_DAY : 0;
    return store_interval(call, row, (HoloInterval){a - b - days * HOLO_DAY, (int32_t)days, 0});
}
HOLO_BY_ROW(time_difference)

const HoloKernel holo_time_difference_kernel = {.run = time_difference, .cost = 3};

/* Field by field on the local clock. A borrowed month is as long as the earlier time's. */
HOLO_INLINE bool age_row(HoloCall *call, uint32_t row)
{
    const HoloTimeZone *zone = ((const HoloTimeOptions *)call->expr->prepared)->zone;
    int64_t a = holo_int_at(call, 0, row);
    int64_t b = holo_int_at(call, 1, row);
    int64_t times[2] = {HOLO_MIN(a, b), HOLO_MAX(a, b)};
    HoloDate dates[2];
    for (int i = 0; i < 2; i++) {
        if (!is_within(times[i], zone != NULL ? zone->covered : HOLO_ORDINARY_TIMES))
            return false;
        int64_t local = zone != NULL ? holo_zone_to_local(zone, times[i]) : times[i];
        dates[i] = holo_date_of(holo_floor_days(local));
        times[i] = local - holo_floor_days(local) * HOLO_DAY;
    }
    bool borrows_day = times[1] < times[0];
    HoloInterval age = {times[1] - times[0] + borrows_day * HOLO_DAY,
                        dates[1].day - dates[0].day - borrows_day,
                        (dates[1].year - dates[0].year) * 12 + dates[1].month - dates[0].month};
    if (age.days < 0) {
        /* Day 32 runs over into the next month by what this one lacks of 32 days. */
        age.days +=
            32 - holo_date_of(holo_day_of((HoloDate){dates[0].year, dates[0].month, 32})).day;
        age.months--;
    }
    return store_interval(call, row, a < b ? negated(age) : age);
}
HOLO_BY_ROW(age)

const HoloKernel holo_age_kernel = {.run = age, .cost = 15};

/* Declines wherever a fraction of a month or a day would have to be carried. */
static bool scale_interval(HoloCall *call, uint32_t row)
{
    HoloInterval interval;
    int argument = call->arguments[0].type == HOLO_FLOAT;
    double factor = holo_float_at(call, 1 - argument, row);
    if (!interval_at(call, argument, row, &interval) || !isfinite(factor))
        return false;
    double parts[] = {(double)interval.microseconds, interval.days, interval.months};
    for (int i = 0; i < 3; i++) {
        parts[i] = call->expr->variant == HOLO_MULTIPLY ? parts[i] * factor : parts[i] / factor;
        if (!(fabs(parts[i]) < (i == 0 ? 0x1p62 : 0x1p30)) || (i > 0 && parts[i] != rint(parts[i])))
            return false;
    }
    return store_interval(
        call, row, (HoloInterval){(int64_t)rint(parts[0]), (int32_t)parts[1], (int32_t)parts[2]});
}

HOLO_INLINE bool interval_arithmetic_row(HoloCall *call, uint32_t row)
{
    int operation = call->expr->variant;
    if (operation == HOLO_MULTIPLY || operation == HOLO_DIVIDE)
        return scale_interval(call, row);
    HoloInterval a = {0};
    HoloInterval b;
    int last = (int)call->expr->argument_count - 1;
    if ((last == 1 && !interval_at(call, 0, row, &a)) || !interval_at(call, last, row, &b))
        return false;
    b = operation == HOLO_ADD ? b : negated(b);
    return store_interval(
        call, row,
        (HoloInterval){a.microseconds + b.microseconds, a.days + b.days, a.months + b.months});
}
HOLO_BY_ROW(interval_arithmetic)

const HoloKernel holo_interval_kernel = {.run = interval_arithmetic, .cost = 5};

/* A year counts 365.25 days here, and a month 30. */
static HoloValue epoch_of(const HoloCall *call, HoloInterval interval)
{
    const int64_t day = HOLO_DAY / HOLO_SECOND;
    int64_t seconds[] = {interval.months / 12 * (day * 1461 / 4),
                         (int64_t)(interval.months % 12) * 30 * day, interval.days * day};
    if (call->expr->type == HOLO_FLOAT)
        return (HoloValue){.real = (double)interval.microseconds / 1e6 + (double)seconds[0] +
                                   (double)seconds[1] + (double)seconds[2]};
    int64_t units = (seconds[0] + seconds[1] + seconds[2]) * HOLO_SECOND + interval.microseconds;
    return (HoloValue){.decimal = holo_decimal_from_units(units, 6, call->arena)};
}

static HoloValue field_of(const HoloCall *call, HoloTimeUnit unit, HoloInterval interval)
{
    int64_t time = interval.microseconds;
    int64_t units = unit <= HOLO_SECONDS   ? time % HOLO_MINUTE
                    : unit == HOLO_MINUTES ? time % HOLO_HOUR / HOLO_MINUTE
                    : unit == HOLO_HOURS   ? time / HOLO_HOUR
                    : unit == HOLO_DAYS    ? interval.days
                    : unit == HOLO_MONTHS  ? interval.months % 12
                                           : interval.months / 12;
    unsigned digits = holo_digits_of_unit(unit);
    if (call->expr->type == HOLO_DECIMAL)
        return (HoloValue){.decimal = holo_decimal(units, digits)};
    return (HoloValue){.real = digits != 0 ? holo_float_seconds(unit, units) : (double)units};
}

HOLO_INLINE bool extract_interval_row(HoloCall *call, uint32_t row)
{
    HoloTimeUnit unit = ((const HoloTimeOptions *)call->expr->prepared)->unit;
    HoloInterval interval;
    if (!interval_at(call, 1, row, &interval))
        return false;
    call->ints[row] =
        (unit == HOLO_EPOCH ? epoch_of(call, interval) : field_of(call, unit, interval)).integer;
    return true;
}
HOLO_BY_ROW(extract_interval)

const HoloKernel holo_extract_interval_kernel = {.run = extract_interval, .cost = 3};
