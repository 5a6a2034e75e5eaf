/* Dates and times as ISO 8601 writes them, which PostgreSQL reads alike under every DateStyle. */
#include "core/csv/convert.h"
#include "core/csv/digits.h"

#define FRACTION_DIGITS 6
#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define MOST_ZONE_HOURS 15

/* From the first of January of the year 1 to that of 2000. */
#define DAYS_TO_EPOCH 730119

/* Takes three numbers of two digits, with a separator before the second and the third. */
HOLO_INLINE bool take_three_pairs(HoloBytes *text, char separator, unsigned pairs[3])
{
    const uint64_t separators = UINT64_C(0x0000FF0000FF0000);
    uint64_t pattern =
        (HOLO_EACH_BYTE('0') & ~separators) | (HOLO_EACH_BYTE((uint8_t)separator) & separators);
    uint64_t digits = holo_csv_load_word(text->data) ^ pattern;
    if (text->length < 8 || (holo_csv_non_digits(digits) | (digits & separators)) != 0)
        return false;
    digits = digits * 10 + (digits >> 8);
    for (int index = 0; index < 3; index++)
        pairs[index] = (digits >> (24 * index)) & 0xFF;
    text->data += 8;
    text->length -= 8;
    return true;
}

HOLO_INLINE bool take_pair(HoloBytes *text, unsigned *pair)
{
    unsigned tens = (uint8_t)text->data[0] - (unsigned)'0';
    unsigned ones = (uint8_t)text->data[1] - (unsigned)'0';
    if (text->length < 2 || tens > 9 || ones > 9)
        return false;
    *pair = tens * 10 + ones;
    text->data += 2;
    text->length -= 2;
    return true;
}

HOLO_INLINE bool take_date(HoloBytes *text, int64_t *days)
{
    static const uint16_t days_before[2][13] = {
        {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
        {0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366},
    };
    unsigned century;
    unsigned pairs[3];
    if (!take_pair(text, &century) || !take_three_pairs(text, '-', pairs))
        return false;
    unsigned year = century * 100 + pairs[0];
    unsigned month = pairs[1] - 1;
    unsigned day = pairs[2] - 1;
    const uint16_t *before = days_before[(pairs[0] != 0 ? pairs[0] : century) % 4 == 0];
    if (year == 0 || month >= 12 || day >= (unsigned)(before[month + 1] - before[month]))
        return false;
    unsigned past = year - 1;
    unsigned since_year_one = past * 365 + past / 4 - past / 100 + past / 400 + before[month] + day;
    *days = (int64_t)since_year_one - DAYS_TO_EPOCH;
    return true;
}

/* A fraction that the field would have to round is not taken. */
HOLO_INLINE bool take_fraction(HoloBytes *text, const HoloCsvField *field, int64_t *micros)
{
    uint64_t fraction = 0;
    size_t digits = holo_csv_take_digits(text, &fraction);
    if (digits == 0 || digits > FRACTION_DIGITS)
        return false;
    fraction *= holo_csv_powers_of_ten[FRACTION_DIGITS - digits];
    *micros += (int64_t)fraction;
    return field->precision < 0 || digits <= (size_t)field->precision ||
           fraction % holo_csv_powers_of_ten[FRACTION_DIGITS - field->precision] == 0;
}

HOLO_INLINE bool take_time(HoloBytes *text, const HoloCsvField *field, int64_t *micros)
{
    unsigned pairs[3] = {0};
    bool has_seconds = take_three_pairs(text, ':', pairs);
    if (!has_seconds && !(take_pair(text, &pairs[0]) && holo_csv_take_byte(text, ':') &&
                          take_pair(text, &pairs[1])))
        return false;
    *micros = pairs[0] * HOUR + pairs[1] * MINUTE + pairs[2] * SECOND;
    if (has_seconds && holo_csv_take_byte(text, '.') && !take_fraction(text, field, micros))
        return false;
    return pairs[0] < 24 && pairs[1] < 60 && pairs[2] < 60;
}

static bool read_zone(const HoloCsvFormat *format, HoloBytes text, int64_t *offset)
{
    *offset = 0;
    if (holo_csv_take_byte(&text, 'Z'))
        return format->z_is_utc && text.length == 0;
    bool is_west = holo_csv_take_byte(&text, '-');
    unsigned hours;
    unsigned minutes = 0;
    if (!(is_west || holo_csv_take_byte(&text, '+')) || !take_pair(&text, &hours))
        return false;
    if (text.length > 0) {
        holo_csv_take_byte(&text, ':');
        if (!take_pair(&text, &minutes))
            return false;
    }
    *offset = (hours * HOUR + minutes * MINUTE) * (is_west ? -1 : 1);
    return text.length == 0 && hours <= MOST_ZONE_HOURS && minutes < 60;
}

static bool find_session_offset(const HoloCsvFormat *format, int64_t local, int64_t *offset)
{
    const HoloCsvZoneSpan *span = format->zone_spans;
    if (format->zone_span_count == 0)
        return false;
    for (uint32_t count = format->zone_span_count; count > 1; count -= count / 2)
        span += span[count / 2].from <= local ? count / 2 : 0;
    *offset = span->offset;
    return span->from <= local && local < span->until;
}

HOLO_INLINE bool read_date(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return take_date(&text, &value->integer) && text.length == 0;
}

HOLO_INLINE bool read_time(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    return take_time(&text, conversion->field, &value->integer) && text.length == 0;
}

HOLO_INLINE bool read_timestamp(const HoloCsvConversion *conversion, HoloBytes text,
                                HoloValue *value)
{
    int64_t days;
    int64_t micros = 0;
    if (!take_date(&text, &days))
        return false;
    if (text.length > 0 && !((holo_csv_take_byte(&text, ' ') || holo_csv_take_byte(&text, 'T')) &&
                             take_time(&text, conversion->field, &micros)))
        return false;
    value->integer = days * DAY + micros;

    int64_t offset = 0;
    if (text.length > 0 && !read_zone(conversion->format, text, &offset))
        return false;
    if (conversion->field->type == HOLO_CSV_TIMESTAMP)
        return true;
    if (text.length == 0 && !find_session_offset(conversion->format, value->integer, &offset))
        return false;
    value->integer -= offset;
    return true;
}

void holo_csv_convert_times(const HoloCsvConversion *conversion)
{
    if (conversion->field->type == HOLO_CSV_DATE)
        holo_csv_read_each(conversion, HOLO_INT, read_date);
    else if (conversion->field->type == HOLO_CSV_TIME)
        holo_csv_read_each(conversion, HOLO_INT, read_time);
    else
        holo_csv_read_each(conversion, HOLO_INT, read_timestamp);
}
