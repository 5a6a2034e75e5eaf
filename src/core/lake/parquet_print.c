#include "core/lake/parquet_print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/expr/calendar.h"
#include "core/lake/parquet_decimal.h"
#include "core/vector/decimal.h"

#define LONGEST_SCALAR 80
#define DAYS_IN_400_YEARS 146097

static const char hex_digits[] = "0123456789abcdef";

__attribute__((format(printf, 2, 3))) static void put(HoloOutput *output, const char *format, ...)
{
    char *to = (char *)holo_output_room(output, LONGEST_SCALAR);
    va_list arguments;
    va_start(arguments, format);
    output->size += (size_t)vsnprintf(to, LONGEST_SCALAR, format, arguments);
    va_end(arguments);
}

static void put_integer(HoloOutput *output, int64_t value)
{
    char room[sizeof "-9223372036854775808"];
    char *start = room + sizeof room;
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--start = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude != 0);
    if (value < 0)
        *--start = '-';
    holo_put_bytes(output, start, (size_t)(room + sizeof room - start));
}

/* With the fewest digits, of those that such a float may need, that read back as it. */
static void put_float(HoloOutput *output, double value, bool is_real)
{
    if (!isfinite(value)) {
        put(output, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    size_t start = output->size;
    for (int digits = is_real ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        output->size = start;
        put(output, "%.*g", digits, value);
        const char *text = (const char *)output->buffer.data + start;
        if ((is_real ? strtof(text, NULL) : strtod(text, NULL)) == value)
            return;
    }
}

static void put_time(HoloOutput *output, int64_t time)
{
    put(output, "%02d:%02d:%02d.%06d", (int)(time / HOLO_HOUR), (int)(time / HOLO_MINUTE % 60),
        (int)(time / HOLO_SECOND % 60), (int)(time % HOLO_SECOND));
    const char *text = output->buffer.data;
    while (text[output->size - 1] == '0')
        output->size--;
    output->size -= text[output->size - 1] == '.';
}

static void put_moment(HoloOutput *output, HoloLakeKind kind, int64_t value)
{
    bool is_date = kind == HOLO_LAKE_DATE;
    if (value == (is_date ? INT32_MAX : INT64_MAX) || value == (is_date ? INT32_MIN : INT64_MIN)) {
        put(output, "%sinfinity", value < 0 ? "-" : "");
        return;
    }
    /* The calendar repeats every 400 years. */
    int64_t day = is_date ? value : holo_floor_days(value);
    HoloDate date = holo_date_of(day % DAYS_IN_400_YEARS);
    int year = date.year + (int)(day / DAYS_IN_400_YEARS * 400);
    put(output, "%04d-%02d-%02d", year > 0 ? year : 1 - year, date.month, date.day);
    if (!is_date) {
        holo_put_byte(output, 'T');
        put_time(output, value - day * HOLO_DAY);
    }
    put(output, "%s%s", kind == HOLO_LAKE_TIMESTAMPTZ ? "+00:00" : "", year > 0 ? "" : " BC");
}

static void put_interval(HoloOutput *output, HoloInterval interval)
{
    put(output, "P%" PRId32 "M%" PRId32 "DT%" PRId64 ".%03dS", interval.months, interval.days,
        interval.microseconds / HOLO_SECOND, (int)(interval.microseconds % HOLO_SECOND / 1000));
}

static void put_hex(HoloOutput *output, HoloBytes bytes, bool is_uuid)
{
    for (size_t i = 0; i < bytes.length; i++) {
        if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0)
            holo_put_byte(output, '-');
        holo_put_byte(output, (unsigned)hex_digits[(uint8_t)bytes.data[i] >> 4]);
        holo_put_byte(output, (unsigned)hex_digits[bytes.data[i] & 15]);
    }
}

static void put_escaped(HoloOutput *output, HoloBytes text, bool is_json)
{
    size_t start = 0;
    for (size_t at = 0; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte != '"' && byte != '\\' && (byte >= ' ' || !is_json))
            continue;
        holo_put_bytes(output, text.data + start, at - start);
        put(output, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        start = at + 1;
    }
    holo_put_bytes(output, text.data + start, text.length - start);
}

/* The host's parser checks the rest, but would let a text such as `1, 2` blend with its neighbours.
 */
static bool is_at_most_one_value(HoloBytes json)
{
    size_t depth = 0;
    bool is_in_string = false;
    bool is_blank = true;
    for (size_t at = 0; at < json.length; at++) {
        char byte = json.data[at];
        is_blank &= (uint8_t)byte <= ' ';
        if (is_in_string) {
            at += byte == '\\';
            is_in_string = byte != '"';
        } else if (depth == 0 && (byte == ',' || byte == ']' || byte == '}')) {
            return false;
        } else {
            is_in_string = byte == '"';
            depth += (size_t)((byte == '[' || byte == '{') - (byte == ']' || byte == '}'));
        }
    }
    return depth == 0 && !is_in_string && !is_blank;
}

static void put_unquoted(HoloOutput *output, HoloNotation notation, HoloLakeKind kind,
                         HoloValue value, HoloArena *scratch)
{
    switch (kind) {
    case HOLO_LAKE_BOOLEAN:
        put(output, "%s", value.integer != 0 ? "true" : "false");
        break;
    case HOLO_LAKE_SMALLINT:
    case HOLO_LAKE_INTEGER:
    case HOLO_LAKE_BIGINT:
        put_integer(output, value.integer);
        break;
    case HOLO_LAKE_REAL:
    case HOLO_LAKE_DOUBLE:
        put_float(output, value.real, kind == HOLO_LAKE_REAL);
        break;
    case HOLO_LAKE_NUMERIC:
        value.bytes = holo_parquet_decimal_text(value.decimal, scratch);
        holo_put_bytes(output, value.bytes.data, value.bytes.length);
        break;
    case HOLO_LAKE_TIME:
        put_time(output, value.integer);
        break;
    case HOLO_LAKE_DATE:
    case HOLO_LAKE_TIMESTAMP:
    case HOLO_LAKE_TIMESTAMPTZ:
        put_moment(output, kind, value.integer);
        break;
    case HOLO_LAKE_INTERVAL:
        put_interval(output, holo_interval_of(value.bytes));
        break;
    case HOLO_LAKE_BYTEA:
        put(output, "\\\\x");
        put_hex(output, value.bytes, false);
        break;
    case HOLO_LAKE_UUID:
        put_hex(output, value.bytes, true);
        break;
    default:
        put_escaped(output, value.bytes, notation != HOLO_ARRAY_ELEMENT);
    }
}

void holo_parquet_print(HoloOutput *output, HoloNotation notation, HoloLakeKind kind,
                        HoloValue value, HoloArena *scratch)
{
    if (kind == HOLO_LAKE_JSONB && notation == HOLO_JSON_VALUE) {
        if (!is_at_most_one_value(value.bytes))
            holo_raise(HOLO_INVALID, "invalid JSON");
        holo_put_bytes(output, value.bytes.data, value.bytes.length);
        return;
    }
    bool is_float = kind == HOLO_LAKE_REAL || kind == HOLO_LAKE_DOUBLE;
    bool is_bare = notation != HOLO_JSON_KEY && kind <= HOLO_LAKE_NUMERIC &&
                   (!is_float || isfinite(value.real));
    if (!is_bare)
        holo_put_byte(output, '"');
    put_unquoted(output, notation, kind, value, scratch);
    if (!is_bare)
        holo_put_byte(output, '"');
}
