/* Kernels for dates, times and intervals. */
#pragma once

#include "core/expr/calendar.h"

typedef struct HoloTimeFormat HoloTimeFormat;

typedef enum HoloTimeType {
    HOLO_DATE,
    HOLO_TIME,
    HOLO_TIMESTAMP,
    HOLO_TIMESTAMPTZ,
} HoloTimeType;

/* What these kernels take as `prepared`. */
typedef struct HoloTimeOptions {
    int argument; /* the one that holds the time; where not said, the others are constants */
    HoloTimeType from;
    HoloTimeType to;
    const HoloTimeZone *zone; /* if either type is HOLO_TIMESTAMPTZ */
    HoloTimeUnit unit;
    int64_t stride; /* positive, and no longer than the ordinary times */
    int64_t origin; /* an ordinary time */
    const HoloTimeFormat *format;
} HoloTimeOptions;

extern const HoloKernel holo_convert_time_kernel;
extern const HoloKernel holo_truncate_time_kernel;
extern const HoloKernel holo_bin_time_kernel;

/* Gives a decimal or a float. The second is for an interval, in its second argument, and knows
 * the units up to days, and months, years and the epoch. */
extern const HoloKernel holo_extract_kernel;
extern const HoloKernel holo_extract_interval_kernel;

/* The digits after the point that a field other than the epoch has. */
static inline unsigned holo_digits_of_unit(HoloTimeUnit unit)
{
    return unit == HOLO_SECONDS ? 6 : unit == HOLO_MILLISECONDS ? 3 : 0;
}

/* Seconds or milliseconds with their fraction, rounded as date_part does. */
double holo_float_seconds(HoloTimeUnit unit, int64_t microseconds);

/* A call's times on the local clock, in whole steps. It declines those that are not ordinary. */
const int64_t *holo_local_times(HoloCall *call, int64_t step);

/* to_timestamp of a float. */
extern const HoloKernel holo_from_epoch_kernel;

/* The variants of the rest are of HoloOperator, and their arguments may all vary. */

/* A date or timestamp plus or minus an interval. */
extern const HoloKernel holo_shift_time_kernel;

/* A time of day plus or minus an interval, and a date plus a time of day. No options. */
extern const HoloKernel holo_shift_clock_kernel;
extern const HoloKernel holo_date_and_time_kernel;

/* A date plus or minus days, or minus a date. No options. */
extern const HoloKernel holo_day_arithmetic_kernel;

/* The interval between two times; with HOLO_MODULO, whole days are set apart. No options. */
extern const HoloKernel holo_time_difference_kernel;

/* The years, months, days and time between two timestamps. No variants. */
extern const HoloKernel holo_age_kernel;

/* The sum, difference or negation of intervals, or one times or over a float. No options. */
extern const HoloKernel holo_interval_kernel;
