#include "core/lake/parquet_convert.h"

#include <math.h>

#include "core/base/simd.h"
#include "core/expr/calendar.h"
#include "core/lake/parquet_decimal.h"
#include "core/vector/decimal.h"

#define JULIAN_DAY_OF_1970 2440588

/* PostgreSQL's dates and timestamps start in 4714 BC, and end with 5874897 and 294276. */
#define FIRST_DAY INT64_C(-2451545)
#define LAST_DATE INT64_C(2145031948)
#define LAST_TIMESTAMP (INT64_C(106751983) * HOLO_DAY - 1)

static HoloVector measured(HoloType type, const int64_t *words, uint32_t count)
{
    HoloVector vector = {.type = type, .count = count, .ints = words};
    holo_vector_measure(&vector);
    return vector;
}

static _Noreturn void refuse_time(const char *type)
{
    holo_raise(HOLO_TIME_OUT_OF_RANGE, "%s out of range", type);
}

HOLO_INLINE void shift_words_body(int64_t *words, uint32_t count, uint64_t factor, uint64_t addend)
{
    for (uint32_t i = 0; i < count; i++)
        words[i] = (int64_t)((uint64_t)words[i] * factor + addend);
}
HOLO_DISPATCH(void, shift_words,
              (int64_t * words, uint32_t count, uint64_t factor, uint64_t addend),
              (words, count, factor, addend))

/* For a vector whose range shows that nothing overflows. */
static HoloVector shifted(HoloVector vector, int64_t factor, int64_t addend)
{
    shift_words((int64_t *)vector.ints, vector.count, (uint64_t)factor, (uint64_t)addend);
    vector.min = vector.min * factor + addend;
    vector.max = vector.max * factor + addend;
    return vector;
}

static HoloVector to_integers(const HoloParquetConversion *conversion, HoloVector vector)
{
    HoloLakeKind kind = conversion->type.kind;
    int64_t greatest = kind == HOLO_LAKE_SMALLINT  ? INT16_MAX
                       : kind == HOLO_LAKE_INTEGER ? INT32_MAX
                                                   : INT64_MAX;
    if (vector.max > greatest || vector.min < (conversion->leaf->is_unsigned ? 0 : -greatest - 1))
        holo_raise(HOLO_OUT_OF_RANGE, "%s out of range",
                   kind == HOLO_LAKE_SMALLINT  ? "smallint"
                   : kind == HOLO_LAKE_INTEGER ? "integer"
                                               : "bigint");
    return vector;
}

static HoloVector to_dates(HoloVector vector)
{
    const int64_t epoch = -HOLO_PARQUET_EPOCH_DAYS;
    if (vector.min + epoch >= FIRST_DAY && vector.max + epoch <= LAST_DATE)
        return shifted(vector, 1, epoch);
    int64_t *days = (int64_t *)vector.ints;
    for (uint32_t i = 0; i < vector.count; i++) {
        if (days[i] == INT32_MAX || days[i] <= -INT32_MAX)
            days[i] = days[i] > 0 ? INT32_MAX : INT32_MIN;
        else if (days[i] + epoch >= FIRST_DAY && days[i] + epoch <= LAST_DATE)
            days[i] += epoch;
        else
            refuse_time("date");
    }
    return measured(HOLO_INT, days, vector.count);
}

static int64_t floor_microseconds(int64_t nanoseconds)
{
    return nanoseconds / 1000 - (nanoseconds % 1000 < 0);
}

static __int128 microseconds_of(int64_t time, HoloParquetUnit unit)
{
    return unit == HOLO_PARQUET_MILLIS  ? (__int128)time * 1000
           : unit == HOLO_PARQUET_NANOS ? floor_microseconds(time)
                                        : time;
}

/* For a vector whose microseconds are known to fit. */
static HoloVector to_microseconds(HoloVector vector, HoloParquetUnit unit, int64_t epoch)
{
    if (unit == HOLO_PARQUET_NANOS) {
        int64_t *times = (int64_t *)vector.ints;
        for (uint32_t i = 0; i < vector.count; i++)
            times[i] = floor_microseconds(times[i]);
        vector.min = floor_microseconds(vector.min);
        vector.max = floor_microseconds(vector.max);
    }
    return shifted(vector, unit == HOLO_PARQUET_MILLIS ? 1000 : 1, epoch);
}

static HoloVector to_times(HoloVector vector, HoloParquetUnit unit)
{
    if (vector.min < 0 || microseconds_of(vector.max, unit) > HOLO_DAY)
        refuse_time("time");
    return to_microseconds(vector, unit, 0);
}

static int64_t timestamp_of(__int128 unix_microseconds)
{
    __int128 time = unix_microseconds + HOLO_UNIX_EPOCH;
    if (time < FIRST_DAY * HOLO_DAY || time > LAST_TIMESTAMP)
        refuse_time("timestamp");
    return (int64_t)time;
}

static HoloVector to_timestamps(const HoloParquetConversion *conversion, HoloVector vector)
{
    HoloParquetUnit unit = conversion->leaf->unit;
    if (microseconds_of(vector.min, unit) + HOLO_UNIX_EPOCH >= FIRST_DAY * HOLO_DAY &&
        microseconds_of(vector.max, unit) <= INT64_MAX && vector.min > -INT64_MAX &&
        vector.max < INT64_MAX)
        return to_microseconds(vector, unit, HOLO_UNIX_EPOCH);
    bool has_infinities = unit != HOLO_PARQUET_NANOS || conversion->has_infinite_nanoseconds;
    int64_t *times = (int64_t *)vector.ints;
    for (uint32_t i = 0; i < vector.count; i++)
        if (has_infinities && (times[i] == INT64_MAX || times[i] <= -INT64_MAX))
            times[i] = times[i] > 0 ? INT64_MAX : INT64_MIN;
        else
            times[i] = timestamp_of(microseconds_of(times[i], unit));
    return measured(HOLO_INT, times, vector.count);
}

static HoloParquetScales scales_of(const HoloParquetConversion *conversion)
{
    int stored = conversion->leaf->logical == HOLO_LOGICAL_DECIMAL ? conversion->leaf->scale : 0;
    return (HoloParquetScales){stored,
                               conversion->type.precision != 0 ? conversion->type.scale : stored};
}

static HoloVector to_decimals(const HoloParquetConversion *conversion, HoloVector vector,
                              HoloArena *arena)
{
    HoloParquetScales scales = scales_of(conversion);
    bool is_unsigned = conversion->leaf->is_unsigned;
    vector.type = HOLO_DECIMAL;
    if (scales.wanted == scales.stored && scales.wanted <= HOLO_DECIMAL_MAX_SCALE &&
        vector.min >= (is_unsigned ? 0 : -HOLO_DECIMAL_MAX_UNITS) &&
        vector.max <= HOLO_DECIMAL_MAX_UNITS)
        return shifted(vector, holo_decimal(1, 0), scales.wanted);
    int64_t *words = (int64_t *)vector.ints;
    for (uint32_t i = 0; i < vector.count; i++)
        words[i] = holo_parquet_decimal_of_units(
            is_unsigned ? (__int128)(uint64_t)words[i] : words[i], scales, arena);
    return measured(HOLO_DECIMAL, words, vector.count);
}

static HoloVector convert_words(const HoloParquetConversion *conversion, int64_t *words,
                                uint32_t count, HoloArena *arena)
{
    HoloParquetPhysical physical = conversion->leaf->physical;
    if (holo_lake_representation(conversion->type) == HOLO_FLOAT) {
        if (physical <= HOLO_PARQUET_INT64)
            for (uint32_t i = 0; i < count; i++)
                words[i] = (HoloValue){.real = (double)words[i]}.integer;
        return (HoloVector){.type = HOLO_FLOAT, .count = count, .ints = words};
    }
    HoloVector vector = measured(HOLO_INT, words, count);
    switch (conversion->type.kind) {
    case HOLO_LAKE_NUMERIC:
        return to_decimals(conversion, vector, arena);
    case HOLO_LAKE_DATE:
        return to_dates(vector);
    case HOLO_LAKE_TIME:
        return to_times(vector, conversion->leaf->unit);
    case HOLO_LAKE_TIMESTAMP:
    case HOLO_LAKE_TIMESTAMPTZ:
        return to_timestamps(conversion, vector);
    default:
        return to_integers(conversion, vector);
    }
}

static int64_t timestamp_of_int96(const char *bytes)
{
    int32_t day;
    memcpy(&day, bytes + sizeof(int64_t), sizeof day);
    __int128 time = (__int128)(day - (int64_t)JULIAN_DAY_OF_1970) * HOLO_DAY +
                    floor_microseconds((int64_t)holo_load_word(bytes));

    /* Spark lets its microseconds wrap around when it adds the Julian epoch to the latest times. */
    if (time < INT64_MIN)
        time += (__int128)1 << 64;
    return timestamp_of(time);
}

static double float_of_half(const char *bytes)
{
    uint16_t half;
    memcpy(&half, bytes, sizeof half);
    int exponent = half >> 10 & 31;
    int fraction = half & 1023;
    double magnitude = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return half >> 15 != 0 && !isnan(magnitude) ? -magnitude : magnitude;
}

static void to_intervals(HoloBytes *values, uint32_t count, HoloArena *arena)
{
    HoloInterval *intervals = HOLO_ARRAY(arena, HoloInterval, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parts[3];
        memcpy(parts, values[i].data, sizeof parts);
        if ((parts[0] | parts[1]) > INT32_MAX)
            refuse_time("interval");
        intervals[i] = (HoloInterval){.months = (int32_t)parts[0],
                                      .days = (int32_t)parts[1],
                                      .microseconds = parts[2] * INT64_C(1000)};
        values[i] = (HoloBytes){(const char *)&intervals[i], sizeof *intervals};
    }
}

static HoloVector convert_bytes(const HoloParquetConversion *conversion, HoloBytes *values,
                                uint32_t count, HoloArena *arena)
{
    HoloType type = holo_lake_representation(conversion->type);
    if (type == HOLO_BYTES) {
        if (conversion->type.kind == HOLO_LAKE_INTERVAL)
            to_intervals(values, count, arena);
        return (HoloVector){.type = HOLO_BYTES, .count = count, .bytes = values};
    }
    int64_t *words = HOLO_ARRAY(arena, int64_t, count);
    if (conversion->leaf->logical == HOLO_LOGICAL_DECIMAL) {
        holo_parquet_decimals_of_bytes(values, count, scales_of(conversion), words, arena);
        return measured(type, words, count);
    }
    for (uint32_t i = 0; i < count; i++)
        words[i] = type == HOLO_DECIMAL ? holo_parquet_decimal_of_text(values[i], arena)
                   : type == HOLO_FLOAT ? (HoloValue){.real = float_of_half(values[i].data)}.integer
                                        : timestamp_of_int96(values[i].data);
    return measured(type, words, count);
}

/* Whether texts, which lie in order with only text between them, can be passed in one check. */
static bool is_valid_stretch(const HoloBytes *texts, uint32_t count, bool *is_ascii)
{
    const HoloBytes *last = &texts[count - 1];
    HoloBytes stretch = {texts->data, (size_t)(last->data - texts->data) + last->length};
    *is_ascii = holo_lake_is_ascii_text(stretch);
    if (*is_ascii)
        return true;
    bool splits_character = false;
    for (const HoloBytes *text = texts; text <= last; text++)
        splits_character |=
            text->length > 0 && ((text->data[0] & 0xC0) == 0x80 ||
                                 (text < last && (text->data[text->length] & 0xC0) == 0x80));
    return !splits_character && holo_lake_is_text(stretch);
}

static bool check_texts(const HoloBytes *texts, uint32_t count, uint32_t span)
{
    const uint32_t sparse = 8;
    bool is_ascii = false;
    if (count >= span / sparse && is_valid_stretch(texts, count, &is_ascii))
        return is_ascii;
    for (uint32_t i = 0; i < count; i++)
        if (!holo_lake_is_text(texts[i]))
            holo_raise(HOLO_INVALID, "%s",
                       memchr(texts[i].data, 0, texts[i].length) != NULL ? "text with a zero byte"
                                                                         : "invalid UTF-8");
    return false;
}

HoloVector holo_parquet_convert(const HoloParquetConversion *conversion, HoloParquetPlain *plain,
                                uint32_t first, const uint16_t *positions, uint32_t count,
                                HoloArena *arena, bool *is_ascii)
{
    *is_ascii = false;
    holo_check_stored(conversion->leaf->logical != HOLO_LOGICAL_ALWAYS_NULL,
                      "page (it has values, but its type has none)");
    if (holo_plain_has_words(conversion->leaf)) {
        int64_t *words = HOLO_ARRAY(arena, int64_t, count);
        holo_plain_words(plain, first, positions, count, words);
        return convert_words(conversion, words, count, arena);
    }
    HoloBytes *values = HOLO_ARRAY(arena, HoloBytes, count);
    holo_plain_bytes(plain, first, positions, count, values);
    if (conversion->type.kind == HOLO_LAKE_TEXT || conversion->type.kind == HOLO_LAKE_JSONB)
        *is_ascii = check_texts(
            values, count, positions != NULL ? positions[count - 1] + 1U - positions[0] : count);
    return convert_bytes(conversion, values, count, arena);
}

typedef struct Bound {
    const HoloParquetConversion *conversion;
    HoloBytes bytes;
    HoloArena *arena;
    HoloVector converted;
} Bound;

static void convert_bound(void *argument)
{
    Bound *bound = argument;
    const HoloParquetNode *leaf = bound->conversion->leaf;
    if (!holo_plain_has_words(leaf)) {
        bound->converted = convert_bytes(bound->conversion, &bound->bytes, 1, bound->arena);
        return;
    }
    HoloParquetPlain plain = {.leaf = leaf, .data = (uint8_t *)bound->bytes.data};
    int64_t *word = HOLO_ARRAY(bound->arena, int64_t, 1);
    holo_plain_words(&plain, 0, NULL, 1, word);
    bound->converted = convert_words(bound->conversion, word, 1, bound->arena);
}

bool holo_parquet_convert_bound(const HoloParquetConversion *conversion, HoloBytes bound,
                                HoloArena *arena, HoloValue *value)
{
    const HoloParquetNode *leaf = conversion->leaf;
    if (holo_lake_representation(conversion->type) == HOLO_BYTES) {
        value->bytes = bound;
        return true;
    }
    if (leaf->physical != HOLO_PARQUET_BYTE_ARRAY && bound.length != HOLO_MAX(leaf->width, 1))
        return false;
    Bound task = {.conversion = conversion, .bytes = bound, .arena = arena};
    HoloStatus status;
    if (holo_catch(convert_bound, &task, &status)) {
        *value = holo_vector_value(&task.converted, 0);
        return true;
    }
    if (status.code != HOLO_OUT_OF_RANGE && status.code != HOLO_TIME_OUT_OF_RANGE &&
        status.code != HOLO_CORRUPT)
        holo_reraise(&status);
    return false;
}

HoloParquetConversion holo_parquet_conversion(const HoloParquetFooter *footer,
                                              const HoloParquetNode *leaf, HoloLakeType type)
{
    type.is_array = false;
    return (HoloParquetConversion){leaf, type, footer->has_infinite_nanoseconds};
}
