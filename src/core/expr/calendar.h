/* The Gregorian calendar and time zones. As in PostgreSQL, days and times count from 2000. */
#pragma once

#include "core/expr/node.h"
#include "core/vector/orders.h"

#define HOLO_SECOND INT64_C(1000000)
#define HOLO_MINUTE (60 * HOLO_SECOND)
#define HOLO_HOUR (60 * HOLO_MINUTE)
#define HOLO_DAY HOLO_DAY_MICROSECONDS
#define HOLO_UNIX_EPOCH (-10957 * HOLO_DAY)

/* Kernels keep to the years 101 to 9998, far from eras, infinities and overflow. */
#define HOLO_ORDINARY_DAYS ((HoloRange){-693595, 2921574})
#define HOLO_ORDINARY_TIMES ((HoloRange){-693595 * HOLO_DAY, 2921575 * HOLO_DAY - 1})

/* From the shortest to the longest, and then what can only be extracted. */
typedef enum HoloTimeUnit {
    HOLO_MICROSECONDS,
    HOLO_MILLISECONDS,
    HOLO_SECONDS,
    HOLO_MINUTES,
    HOLO_HOURS,
    HOLO_DAYS,
    HOLO_WEEKS,
    HOLO_MONTHS,
    HOLO_QUARTERS,
    HOLO_YEARS,
    HOLO_DECADES,
    HOLO_CENTURIES,
    HOLO_MILLENNIA,
    HOLO_DAY_OF_WEEK,
    HOLO_ISO_DAY_OF_WEEK,
    HOLO_DAY_OF_YEAR,
    HOLO_ISO_YEAR,
    HOLO_EPOCH,
} HoloTimeUnit;

typedef struct HoloDate {
    int year;
    int month; /* from 1 */
    int day;
} HoloDate;

/* For the years 1 to a million. A day of the month may run over into the next. */
HoloDate holo_date_of(int64_t day);
int64_t holo_day_of(HoloDate date);

/* These are for units from HOLO_DAYS on. */
int64_t holo_field_of_day(HoloTimeUnit unit, int64_t day);
int64_t holo_truncate_day(HoloTimeUnit unit, int64_t day);

/* Keeps the day of the month, or takes the last. False unless the result is an ordinary day. */
bool holo_add_months(int64_t *day, int64_t months);

typedef struct HoloZonePeriod {
    int64_t start;  /* in UTC */
    int64_t offset; /* local time less UTC */
} HoloZonePeriod;

typedef struct HoloTimeZone {
    HoloRange covered; /* ordinary times, local or not, that the periods reach well beyond */
    uint32_t count;
    const HoloZonePeriod *periods; /* the first starts at INT64_MIN */
} HoloTimeZone;

/* Whether one offset serves all of a range of times, local or not. If so, gives it. */
bool holo_zone_is_steady(const HoloTimeZone *zone, HoloRange range, int64_t *offset);

int64_t holo_zone_to_local(const HoloTimeZone *zone, int64_t instant);

/* A skipped local time takes the earlier offset, and a repeated one the later. */
int64_t holo_zone_from_local(const HoloTimeZone *zone, int64_t local);

static inline int64_t holo_floor_days(int64_t time)
{
    return time / HOLO_DAY - (time % HOLO_DAY < 0);
}
