/* The calendar against the C library's, and time zones around their changes. */
#include <time.h>

#include "core/expr/calendar.h"
#include "unit/check.h"

static int64_t formatted(const struct tm *fields, const char *format)
{
    char text[16];
    CHECK(strftime(text, sizeof text, format, fields) != 0);
    return strtol(text, NULL, 10);
}

static void test_day(int64_t day)
{
    time_t seconds = (day * HOLO_DAY - HOLO_UNIX_EPOCH) / HOLO_SECOND;
    struct tm fields;
    gmtime_r(&seconds, &fields);
    HoloDate date = holo_date_of(day);
    CHECK(date.year == fields.tm_year + 1900 && date.month == fields.tm_mon + 1 &&
          date.day == fields.tm_mday);
    CHECK(holo_day_of(date) == day);
    CHECK(holo_field_of_day(HOLO_DAY_OF_WEEK, day) == fields.tm_wday);
    CHECK(holo_field_of_day(HOLO_DAY_OF_YEAR, day) == fields.tm_yday + 1);
    CHECK(holo_field_of_day(HOLO_WEEKS, day) == formatted(&fields, "%V"));
    CHECK(holo_field_of_day(HOLO_ISO_YEAR, day) == formatted(&fields, "%G"));

    /* A period's first day has the period's number, and the day before does not. */
    for (HoloTimeUnit unit = HOLO_WEEKS; unit <= HOLO_CENTURIES; unit++) {
        int64_t first = holo_truncate_day(unit, day);
        CHECK(first <= day && holo_field_of_day(unit, first) == holo_field_of_day(unit, day));
        CHECK(holo_field_of_day(unit, first - 1) != holo_field_of_day(unit, day));
    }
}

static void test_months(void)
{
    int64_t day = holo_day_of((HoloDate){2024, 1, 31});
    CHECK(holo_add_months(&day, 1) && day == holo_day_of((HoloDate){2024, 2, 29}));
    CHECK(holo_add_months(&day, -12) && day == holo_day_of((HoloDate){2023, 2, 28}));
    CHECK(!holo_add_months(&day, INT32_MAX) && !holo_add_months(&day, INT32_MIN));
}

static void test_zone(void)
{
    const int64_t spring = 100 * HOLO_DAY + 7 * HOLO_HOUR; /* 02:00 becomes 03:00 */
    const int64_t autumn = 300 * HOLO_DAY + 6 * HOLO_HOUR; /* 02:00 becomes 01:00 */
    const HoloZonePeriod periods[] = {
        {INT64_MIN, -5 * HOLO_HOUR}, {spring, -4 * HOLO_HOUR}, {autumn, -5 * HOLO_HOUR}};
    const HoloTimeZone zone = {HOLO_ORDINARY_TIMES, 3, periods};

    CHECK(holo_zone_to_local(&zone, spring - 1) == 100 * HOLO_DAY + 2 * HOLO_HOUR - 1);
    CHECK(holo_zone_to_local(&zone, spring) == 100 * HOLO_DAY + 3 * HOLO_HOUR);
    CHECK(holo_zone_from_local(&zone, 100 * HOLO_DAY + 2 * HOLO_HOUR) == spring);
    CHECK(holo_zone_from_local(&zone, 100 * HOLO_DAY + 3 * HOLO_HOUR) == spring);
    CHECK(holo_zone_from_local(&zone, 300 * HOLO_DAY + HOLO_HOUR - 1) == autumn - HOLO_HOUR - 1);
    CHECK(holo_zone_from_local(&zone, 300 * HOLO_DAY + HOLO_HOUR) == autumn);

    int64_t offset;
    CHECK(holo_zone_is_steady(&zone, (HoloRange){150 * HOLO_DAY, 250 * HOLO_DAY}, &offset));
    CHECK(offset == -4 * HOLO_HOUR);
    CHECK(!holo_zone_is_steady(&zone, (HoloRange){0, spring - HOLO_HOUR}, &offset));
}

int main(void)
{
    CHECK(holo_day_of((HoloDate){101, 1, 1}) == HOLO_ORDINARY_DAYS.min);
    CHECK(holo_day_of((HoloDate){9998, 12, 31}) == HOLO_ORDINARY_DAYS.max);
    for (int64_t day = HOLO_ORDINARY_DAYS.min; day <= HOLO_ORDINARY_DAYS.max;)
        test_day(day += llabs(day) < 12000 ? 1 : 97);
    test_months();
    test_zone();
    return 0;
}
