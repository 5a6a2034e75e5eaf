#include "core/expr/time_text.h"

#include "core/expr/kernel.h"

enum {
    MAX_FORMAT_BYTES = 128,
    MAX_FIELD_BYTES = 9, /* of "September", "Wednesday" and "+01:02:03" */
    CASE_BIT = 0x20,
};

/* Fields of the day, and from HOUR on those of the time of day. */
typedef enum Field {
    SIGN,
    YEAR,
    MONTH,
    DAY,
    QUARTER,
    DAY_OF_YEAR,
    WEEK_OF_YEAR,
    DAY_OF_WEEK,
    ISO_YEAR,
    ISO_WEEK,
    ISO_DAY,
    MONTH_NAME,
    DAY_NAME,
    HOUR,
    CLOCK_HOUR,
    HALF_OF_DAY,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    FRACTION, /* with its point, and without trailing zeros */
    OFFSET,
} Field;

typedef enum Spelling {
    UPPER,
    LOWER,
    CAPITALIZED,
} Spelling;

typedef struct Part {
    Field field;
    size_t width;
    Spelling spelling;
    bool is_trimmed; /* by the prefix FM */
    char sign;
} Part;

struct HoloTimeFormat {
    Part parts[MAX_FORMAT_BYTES];
    size_t count;
    int64_t resolution; /* in microseconds */
};

/* Each comes before those that it starts with. */
static const struct {
    const char *name;
    Field field;
    size_t width;
} keywords[] = {
    {"YYYY", YEAR, 4},      {"YY", YEAR, 2},         {"MONTH", MONTH_NAME, 9},
    {"MON", MONTH_NAME, 3}, {"MM", MONTH, 2},        {"DAY", DAY_NAME, 9},
    {"DY", DAY_NAME, 3},    {"DDD", DAY_OF_YEAR, 3}, {"DD", DAY, 2},
    {"D", DAY_OF_WEEK, 1},  {"Q", QUARTER, 1},       {"WW", WEEK_OF_YEAR, 2},
    {"IYYY", ISO_YEAR, 4},  {"IW", ISO_WEEK, 2},     {"ID", ISO_DAY, 1},
    {"HH24", HOUR, 2},      {"HH12", CLOCK_HOUR, 2}, {"HH", CLOCK_HOUR, 2},
    {"AM", HALF_OF_DAY, 2}, {"PM", HALF_OF_DAY, 2},  {"MI", MINUTE, 2},
    {"SS", SECOND, 2},      {"MS", MILLISECOND, 3},  {"US", MICROSECOND, 6},
};

static char spelled(const char *upper, size_t at, Spelling spelling)
{
    bool is_lower = spelling == LOWER || (spelling == CAPITALIZED && at > 0);
    return (char)(upper[at] | (is_lower ? CASE_BIT : 0));
}

static bool take_word(HoloBytes *text, const char *upper, Spelling spelling)
{
    size_t length = strlen(upper);
    for (size_t at = 0; at < length; at++)
        if (at == text->length || text->data[at] != spelled(upper, at, spelling))
            return false;
    *text = (HoloBytes){text->data + length, text->length - length};
    return true;
}

static bool take_keyword(HoloBytes *text, Part *part)
{
    bool is_trimmed = take_word(text, "FM", UPPER) || take_word(text, "FM", LOWER);
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
        Field field = keywords[i].field;
        Spelling last = field == MONTH_NAME || field == DAY_NAME ? CAPITALIZED : LOWER;
        for (Spelling spelling = UPPER; spelling <= last; spelling++) {
            if (!take_word(text, keywords[i].name, spelling))
                continue;
            *part =
                (Part){field, keywords[i].width, spelling, is_trimmed && field < MILLISECOND, 0};
            /* SSSS and IDDD are other fields. */
            return !(field == SECOND && take_word(text, "SS", spelling)) &&
                   !(field == ISO_DAY && take_word(text, "DD", spelling));
        }
    }
    return false;
}

static void add_part(HoloTimeFormat *format, Part part)
{
    int64_t resolution = part.field < HOUR      ? HOLO_DAY
                         : part.field < MINUTE  ? HOLO_HOUR
                         : part.field == MINUTE ? HOLO_MINUTE
                         : part.field == SECOND ? HOLO_SECOND
                                                : 1;
    format->resolution = HOLO_MIN(format->resolution, resolution);
    format->parts[format->count++] = part;
}

static HoloTimeFormat *compile(HoloBytes text, HoloArena *arena)
{
    HoloTimeFormat *format = HOLO_NEW(arena, HoloTimeFormat);
    format->resolution = HOLO_DAY;
    for (bool is_quoted = false; text.length != 0;) {
        uint8_t sign = (uint8_t)text.data[0];
        Part part = {.field = SIGN, .sign = (char)sign};
        if (sign == '\\' || sign >= 0x80)
            return NULL;
        if (is_quoted || (sign | CASE_BIT) < 'a' || (sign | CASE_BIT) > 'z')
            text = (HoloBytes){text.data + 1, text.length - 1};
        else if (!take_keyword(&text, &part))
            return NULL;
        if (sign == '"')
            is_quoted = !is_quoted;
        else
            add_part(format, part);
    }
    return format;
}

const HoloTimeFormat *holo_time_format_compile(HoloBytes text, HoloArena *arena)
{
    return text.length != 0 && text.length <= MAX_FORMAT_BYTES ? compile(text, arena) : NULL;
}

const HoloTimeFormat *holo_iso_time_format(HoloTimeType type, HoloArena *arena)
{
    const char *text = type == HOLO_DATE   ? "YYYY-MM-DD"
                       : type == HOLO_TIME ? "HH24:MI:SS"
                                           : "YYYY-MM-DD HH24:MI:SS";
    HoloTimeFormat *format = compile((HoloBytes){text, strlen(text)}, arena);
    if (type != HOLO_DATE)
        add_part(format, (Part){.field = FRACTION});
    if (type == HOLO_TIMESTAMPTZ)
        add_part(format, (Part){.field = OFFSET});
    return format;
}

/* A local time, taken apart. */
typedef struct Moment {
    int64_t day;
    HoloDate date;
    int64_t clock;  /* microseconds since midnight */
    int64_t offset; /* from UTC */
} Moment;

static int64_t number_of(Field field, const Moment *moment)
{
    switch (field) {
    case YEAR:
        return moment->date.year;
    case MONTH:
        return moment->date.month;
    case DAY:
        return moment->date.day;
    case QUARTER:
        return holo_field_of_day(HOLO_QUARTERS, moment->day);
    case DAY_OF_YEAR:
        return holo_field_of_day(HOLO_DAY_OF_YEAR, moment->day);
    case WEEK_OF_YEAR:
        return (holo_field_of_day(HOLO_DAY_OF_YEAR, moment->day) + 6) / 7;
    case DAY_OF_WEEK:
        return holo_field_of_day(HOLO_DAY_OF_WEEK, moment->day) + 1;
    case ISO_YEAR:
        return holo_field_of_day(HOLO_ISO_YEAR, moment->day);
    case ISO_WEEK:
        return holo_field_of_day(HOLO_WEEKS, moment->day);
    case ISO_DAY:
        return holo_field_of_day(HOLO_ISO_DAY_OF_WEEK, moment->day);
    case HOUR:
        return moment->clock / HOLO_HOUR;
    case CLOCK_HOUR:
        return (moment->clock / HOLO_HOUR + 11) % 12 + 1;
    case MINUTE:
        return moment->clock / HOLO_MINUTE % 60;
    case SECOND:
        return moment->clock / HOLO_SECOND % 60;
    case MILLISECOND:
        return moment->clock / 1000;
    default:
        return moment->clock;
    }
}

/* Writes the last `width` digits. */
static char *append_digits(char *to, int64_t number, size_t width, bool is_trimmed)
{
    for (size_t at = width; at > 0; number /= 10)
        to[--at] = (char)('0' + (uint64_t)number % 10);
    for (; is_trimmed && width > 1 && to[0] == '0'; width--)
        memmove(to, to + 1, width - 1);
    return to + width;
}

static char *append_name(char *to, const char *upper, const Part *part)
{
    size_t length = strnlen(upper, part->width);
    for (size_t at = 0; at < length; at++)
        to[at] = spelled(upper, at, part->spelling);
    memset(to + length, ' ', part->width - length);
    return to + (part->is_trimmed ? length : part->width);
}

static char *append_fraction(char *to, int64_t clock)
{
    *to = '.';
    to = append_digits(to + 1, clock, 6, false);
    while (to[-1] == '0')
        to--;
    return to - (to[-1] == '.');
}

static char *append_offset(char *to, int64_t offset)
{
    int64_t rest = offset < 0 ? -offset : offset;
    *to = offset < 0 ? '-' : '+';
    for (int64_t unit = HOLO_HOUR; unit == HOLO_HOUR || rest != 0; rest %= unit, unit /= 60) {
        if (unit != HOLO_HOUR)
            *to = ':';
        to = append_digits(to + 1, rest / unit, 2, false);
    }
    return to;
}

static char *append_part(char *to, const Part *part, const Moment *moment)
{
    static const char *const months[] = {"JANUARY",   "FEBRUARY", "MARCH",    "APRIL",
                                         "MAY",       "JUNE",     "JULY",     "AUGUST",
                                         "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER"};
    static const char *const days[] = {"SUNDAY",   "MONDAY", "TUESDAY", "WEDNESDAY",
                                       "THURSDAY", "FRIDAY", "SATURDAY"};
    switch (part->field) {
    case SIGN:
        *to = part->sign;
        return to + 1;
    case MONTH_NAME:
        return append_name(to, months[moment->date.month - 1], part);
    case DAY_NAME:
        return append_name(to, days[holo_field_of_day(HOLO_DAY_OF_WEEK, moment->day)], part);
    case HALF_OF_DAY:
        return append_name(to, moment->clock < HOLO_DAY / 2 ? "AM" : "PM", part);
    case FRACTION:
        return append_fraction(to, moment->clock);
    case OFFSET:
        return append_offset(to, moment->offset);
    default:
        return append_digits(to, number_of(part->field, moment), part->width, part->is_trimmed);
    }
}

static HoloBytes format_time(const HoloTimeFormat *format, int64_t local, int64_t offset,
                             HoloArena *arena)
{
    int64_t day = holo_floor_days(local);
    Moment moment = {day, holo_date_of(day), local - day * HOLO_DAY, offset};
    char text[MAX_FORMAT_BYTES * MAX_FIELD_BYTES];
    char *to = text;
    for (size_t i = 0; i < format->count; i++)
        to = append_part(to, &format->parts[i], &moment);
    return holo_bytes_copy(arena, text, (size_t)(to - text));
}

static void format_times(HoloCall *call)
{
    const int64_t longest_offset = 100 * HOLO_HOUR - 1; /* that two digits hold */
    const HoloTimeOptions *options = call->expr->prepared;
    int64_t resolution = options->format->resolution;
    const int64_t *steps = holo_local_times(call, resolution);
    bool may_need_offset = resolution == 1 && options->from == HOLO_TIMESTAMPTZ;
    for (uint32_t row = 0; row < call->count; row++) {
        int64_t local = steps[row] * resolution;
        int64_t offset = 0;
        if (may_need_offset && !holo_bit(call->declined, row))
            offset = local - call->arguments[0].ints[row];
        if (HOLO_MAX(offset, -offset) > longest_offset ||
            (options->from == HOLO_TIME && local == HOLO_DAY))
            holo_decline(call, row);
        call->bytes[row] = row > 0 && !may_need_offset && steps[row] == steps[row - 1]
                               ? call->bytes[row - 1]
                               : format_time(options->format, local, offset, call->arena);
    }
}

const HoloKernel holo_format_time_kernel = {.run = format_times, .cost = 20};

static bool make_day(int64_t year, int64_t month, int64_t day, int64_t *result)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31)
        return false;
    *result = holo_day_of((HoloDate){(int)year, (int)month, (int)day});
    return day <= 28 || holo_date_of(*result).day == day;
}

HOLO_INLINE bool make_date_row(HoloCall *call, uint32_t row)
{
    return make_day(holo_int_at(call, 0, row), holo_int_at(call, 1, row), holo_int_at(call, 2, row),
                    &call->ints[row]);
}
HOLO_BY_ROW(make_date)

const HoloKernel holo_make_date_kernel = {.run = make_date, .cost = 3};

/* Cuts Z, +01 or +01:30 off the end of a date and time. False if it has none of them. */
static bool take_offset(HoloBytes *text, int64_t *offset)
{
    const size_t shortest_time = 19;
    const int64_t most_hours = 15;
    if (text->length <= shortest_time)
        return false;
    const char *end = text->data + text->length;
    size_t length = end[-1] == 'Z' ? 1 : end[-3] == ':' ? sizeof "+01:30" - 1 : sizeof "+01" - 1;
    const char *start = end - length;
    int64_t numbers[2] = {0};
    for (size_t at = 1; at < length; at += at == 2 ? 2 : 1) {
        if (start[at] < '0' || start[at] > '9')
            return false;
        numbers[at / 3] = numbers[at / 3] * 10 + start[at] - '0';
    }
    if ((length > 1 && *start != '+' && *start != '-') || numbers[0] > most_hours ||
        numbers[1] > 59 || text->length - length < shortest_time)
        return false;
    *offset = (numbers[0] * HOLO_HOUR + numbers[1] * HOLO_MINUTE) * (*start == '-' ? -1 : 1);
    text->length -= length;
    return true;
}

static bool store_instant(HoloCall *call, uint32_t row, int64_t local)
{
    const HoloTimeZone *zone = ((const HoloTimeOptions *)call->expr->prepared)->zone;
    if (local < zone->covered.min || local > zone->covered.max)
        return false;
    call->ints[row] = holo_zone_from_local(zone, local);
    return true;
}

/* Every DateStyle reads this layout alike. It may end after the day, the second or any decimal. */
HOLO_INLINE bool parse_time_row(HoloCall *call, uint32_t row)
{
    static const char layout[] = "0000-00-00 00:00:00.000000";
    HoloBytes text = call->arguments[0].bytes[row];
    int64_t offset = 0;
    bool has_offset = take_offset(&text, &offset);
    if (text.length != 10 &&
        (text.length < 19 || text.length == 20 || text.length >= sizeof layout))
        return false;
    int64_t numbers[7] = {0};
    int64_t *number = numbers;
    for (size_t at = 0; at < sizeof layout - 1; at++) {
        int sign = (uint8_t)(at < text.length ? text.data[at] : layout[at]);
        if (layout[at] == '0' && sign >= '0' && sign <= '9')
            *number = *number * 10 + sign - '0';
        else if (sign == layout[at] || (sign == 'T' && layout[at] == ' '))
            number++;
        else
            return false;
    }
    int64_t *time = &call->ints[row];
    if (!make_day(numbers[0], numbers[1], numbers[2], time) || numbers[3] > 23 || numbers[4] > 59 ||
        numbers[5] > 59)
        return false;
    if (call->expr->variant != HOLO_DATE)
        *time = *time * HOLO_DAY + numbers[3] * HOLO_HOUR + numbers[4] * HOLO_MINUTE +
                numbers[5] * HOLO_SECOND + numbers[6];
    if (call->expr->variant != HOLO_TIMESTAMPTZ)
        return true;
    *time -= offset;
    return has_offset || store_instant(call, row, *time);
}
HOLO_BY_ROW(parse_time)

const HoloKernel holo_parse_time_kernel = {.run = parse_time, .cost = 20};
