#include "core/expr/calendar.h"

/* Years are counted here from March, which puts the leap day last, and days from that of year 0. */
enum {
    DAYS_TO_2000 = 730425,
    DAYS_IN_400_YEARS = 146097,
    DAYS_IN_4_YEARS = 1461,
    DAYS_IN_5_MONTHS = 153,
};

HoloDate holo_date_of(int64_t day)
{
    uint32_t quarters = 4 * (uint32_t)(day + DAYS_TO_2000) + 3;
    uint32_t century = quarters / DAYS_IN_400_YEARS;
    uint32_t century_quarters = (quarters % DAYS_IN_400_YEARS) | 3;
    int year = (int)(100 * century + century_quarters / DAYS_IN_4_YEARS);
    int fifths = (int)(5 * (century_quarters % DAYS_IN_4_YEARS / 4) + 2);
    int month = fifths / DAYS_IN_5_MONTHS + 3;
    bool is_next_year = month > 12;
    return (HoloDate){year + is_next_year, month - 12 * is_next_year,
                      fifths % DAYS_IN_5_MONTHS / 5 + 1};
}

int64_t holo_day_of(HoloDate date)
{
    bool is_early = date.month < 3;
    int64_t year = date.year - is_early;
    int64_t month = date.month + 12 * is_early - 3;
    return year * 365 + year / 4 - year / 100 + year / 400 + (DAYS_IN_5_MONTHS * month + 2) / 5 +
           date.day - 1 - DAYS_TO_2000;
}

/* Day 0 of the count from March was a Wednesday. */
static int64_t days_since_monday(int64_t day)
{
    return (day + DAYS_TO_2000 + 2) % 7;
}

static int64_t day_of_year(int64_t day)
{
    return day - holo_day_of((HoloDate){holo_date_of(day).year, 1, 1}) + 1;
}

int64_t holo_field_of_day(HoloTimeUnit unit, int64_t day)
{
    /* An ISO week belongs to the year of its Thursday. */
    int64_t thursday = day - days_since_monday(day) + 3;
    HoloDate date = holo_date_of(unit == HOLO_ISO_YEAR ? thursday : day);
    switch (unit) {
    case HOLO_DAYS:
        return date.day;
    case HOLO_WEEKS:
        return (day_of_year(thursday) + 6) / 7;
    case HOLO_MONTHS:
        return date.month;
    case HOLO_QUARTERS:
        return (date.month + 2) / 3;
    case HOLO_DECADES:
        return date.year / 10;
    case HOLO_CENTURIES:
        return (date.year + 99) / 100;
    case HOLO_MILLENNIA:
        return (date.year + 999) / 1000;
    case HOLO_DAY_OF_WEEK:
        return (days_since_monday(day) + 1) % 7;
    case HOLO_ISO_DAY_OF_WEEK:
        return days_since_monday(day) + 1;
    case HOLO_DAY_OF_YEAR:
        return day_of_year(day);
    default:
        return date.year;
    }
}

int64_t holo_truncate_day(HoloTimeUnit unit, int64_t day)
{
    if (unit <= HOLO_WEEKS)
        return unit == HOLO_DAYS ? day : day - days_since_monday(day);
    HoloDate date = holo_date_of(day);
    date.day = 1;
    date.month -= (date.month - 1) % (unit == HOLO_MONTHS ? 1 : unit == HOLO_QUARTERS ? 3 : 12);
    if (unit == HOLO_DECADES)
        date.year -= date.year % 10;
    else if (unit > HOLO_DECADES)
        date.year -= (date.year - 1) % (unit == HOLO_CENTURIES ? 100 : 1000);
    return holo_day_of(date);
}

static int64_t first_of_month(int64_t months_since_year_0)
{
    return holo_day_of(
        (HoloDate){(int)(months_since_year_0 / 12), (int)(months_since_year_0 % 12) + 1, 1});
}

bool holo_add_months(int64_t *day, int64_t months)
{
    HoloDate date = holo_date_of(*day);
    int64_t month = (int64_t)date.year * 12 + date.month - 1 + months;
    if (month < 12 || month / 12 > 10000)
        return false;
    *day = HOLO_MIN(first_of_month(month) + date.day, first_of_month(month + 1)) - 1;
    return *day >= HOLO_ORDINARY_DAYS.min && *day <= HOLO_ORDINARY_DAYS.max;
}

static const HoloZonePeriod *period_at(const HoloTimeZone *zone, int64_t instant)
{
    const HoloZonePeriod *period = zone->periods;
    for (uint32_t rest = zone->count; rest > 1; rest -= rest / 2)
        period += period[rest / 2].start <= instant ? rest / 2 : 0;
    return period;
}

bool holo_zone_is_steady(const HoloTimeZone *zone, HoloRange range, int64_t *offset)
{
    const int64_t margin = 8 * HOLO_DAY; /* more than any offset, and the day that lookups take */
    const HoloZonePeriod *period = period_at(zone, range.min - margin);
    *offset = period->offset;
    return period + 1 == zone->periods + zone->count || period[1].start > range.max + margin;
}

int64_t holo_zone_to_local(const HoloTimeZone *zone, int64_t instant)
{
    return instant + period_at(zone, instant)->offset;
}

/* Like PostgreSQL, considers only the first change from a day before. */
int64_t holo_zone_from_local(const HoloTimeZone *zone, int64_t local)
{
    const HoloZonePeriod *period = period_at(zone, local - HOLO_DAY);
    bool has_next = period + 1 < zone->periods + zone->count;
    return local - period[has_next && local - period[1].offset >= period[1].start].offset;
}
