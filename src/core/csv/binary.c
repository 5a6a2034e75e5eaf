#include "core/csv/binary.h"

#include "core/csv/convert.h"
#include "core/csv/digits.h"
#include "core/csv/marks.h"
#include "core/vector/decimal.h"

#define COUNT_BYTES 2
#define LENGTH_BYTES 4
#define NULL_LENGTH UINT32_MAX
#define UUID_BYTES 16

/* Later fields share these, at no cost but speed. */
#define GUESSES 256U

#define DAY INT64_C(86400000000)
#define FRACTION_DIGITS 6

/* From 2000: the years 1 to 9999, and a little more. PostgreSQL judges the others. */
#define FIRST_DAY (-731000)
#define LAST_DAY 2922000

/* A numeric has four words, and then a word for each four digits. */
enum {
    NUMERIC_HEADER_BYTES = 8,
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_BASE = 10000,
    NUMERIC_BASE_DIGITS = 4,
};

/* The first `width` bytes, in the network's order. It relies on HOLO_READ_SLACK. */
HOLO_INLINE uint64_t read_unsigned(const char *data, unsigned width)
{
    return __builtin_bswap64(holo_csv_load_word(data)) >> (64 - 8 * width);
}

HOLO_INLINE int64_t read_signed(const char *data, unsigned width)
{
    return (int64_t)__builtin_bswap64(holo_csv_load_word(data)) >> (64 - 8 * width);
}

/*
 * The usual length of a field, as it is written, and how far that puts the next. To test for it
 * lets the processor run ahead, where adding each length would have it wait for each load.
 */
typedef struct Guess {
    uint32_t prefix;
    uint32_t step;
} Guess;

typedef struct Walker {
    HoloBytes input;
    uint32_t field_count;
    Guess guesses[GUESSES];
} Walker;

static Walker start_walker(const HoloCsvFormat *format, HoloBytes input)
{
    static const uint8_t widths[HOLO_CSV_BYTEA + 1] = {
        [HOLO_CSV_BOOL] = 1,        [HOLO_CSV_INT2] = 2,          [HOLO_CSV_INT4] = 4,
        [HOLO_CSV_INT8] = 8,        [HOLO_CSV_FLOAT4] = 4,        [HOLO_CSV_FLOAT8] = 8,
        [HOLO_CSV_DATE] = 4,        [HOLO_CSV_TIME] = 8,          [HOLO_CSV_TIMESTAMP] = 8,
        [HOLO_CSV_TIMESTAMPTZ] = 8, [HOLO_CSV_UUID] = UUID_BYTES,
    };
    Walker walker = {.input = input, .field_count = format->field_count};
    for (uint32_t field = 0; field < HOLO_MIN(format->field_count, GUESSES); field++) {
        uint32_t width = widths[format->fields[field].type];
        walker.guesses[field] = (Guess){__builtin_bswap32(width), LENGTH_BYTES + width};
    }
    return walker;
}

/* Returns the tuple's end, or 0 if it is not whole. Records its fields if there are `columns`. */
HOLO_INLINE size_t walk_tuple(const Walker *walker, size_t at, HoloCsvColumn *columns,
                              uint32_t line)
{
    const HoloBytes input = walker->input;
    const uint32_t field_count = walker->field_count;
    if (at + COUNT_BYTES > input.length ||
        read_unsigned(input.data + at, COUNT_BYTES) != field_count)
        return 0;
    at += COUNT_BYTES;
    for (uint32_t field = 0; field < field_count; field++) {
        const Guess *guess = &walker->guesses[field % GUESSES];
        uint32_t prefix = (uint32_t)holo_csv_load_word(input.data + at);
        size_t start = at + LENGTH_BYTES;
        if (prefix == guess->prefix) {
            at += guess->step;
        } else if (prefix != NULL_LENGTH) {
            at = start + __builtin_bswap32(prefix);
        } else {
            at = start;
            if (columns != NULL)
                holo_set_bit(columns[field].nulls, line);
        }
        if (at > input.length)
            return 0;
        if (columns != NULL)
            columns[field].texts[line] = (HoloBytes){input.data + start, at - start};
    }
    return at;
}

size_t holo_csv_whole_tuples(const HoloCsvFormat *format, HoloBytes input)
{
    const Walker walker = start_walker(format, input);
    size_t whole = 0;
    for (size_t end; (end = walk_tuple(&walker, whole, NULL, 0)) != 0;)
        whole = end;
    return whole;
}

uint32_t holo_csv_most_tuples(const HoloCsvFormat *format, HoloBytes input)
{
    /* The last may be begun, and found not to be whole. */
    return (uint32_t)(input.length / (COUNT_BYTES + LENGTH_BYTES * format->field_count)) + 1;
}

void holo_csv_split_tuples(const HoloCsvFormat *format, HoloBytes input, HoloCsvBlock *block)
{
    const Walker walker = start_walker(format, input);
    uint32_t line = 0;
    for (size_t at = 0; (at = walk_tuple(&walker, at, block->columns, line)) != 0;) {
        block->starts[++line] = (uint32_t)at;
        block->numbers[line] = line;
    }
    block->line_count = line;
}

HOLO_INLINE bool read_integer(HoloBytes text, unsigned width, HoloValue *value)
{
    value->integer = read_signed(text.data, width);
    return text.length == width;
}

HOLO_INLINE bool read_bool(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    value->integer = text.data[0] != 0;
    return text.length == 1;
}

HOLO_INLINE bool read_int2(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, sizeof(int16_t), value);
}

HOLO_INLINE bool read_int4(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, sizeof(int32_t), value);
}

/* A float8's bits are read the same way. */
HOLO_INLINE bool read_word(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, sizeof(int64_t), value);
}

HOLO_INLINE bool read_float4(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    float real;
    uint32_t bits = (uint32_t)read_unsigned(text.data, sizeof bits);
    memcpy(&real, &bits, sizeof real);
    value->real = real;
    return text.length == sizeof real;
}

HOLO_INLINE bool read_date(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    return read_int4(conversion, text, value) && value->integer >= FIRST_DAY &&
           value->integer <= LAST_DAY;
}

/* A fraction that the field would have to round is not taken. */
HOLO_INLINE bool read_micros(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    int32_t precision = conversion->field->precision;
    return read_word(conversion, text, value) &&
           (precision < 0 ||
            value->integer % (int64_t)holo_csv_powers_of_ten[FRACTION_DIGITS - precision] == 0);
}

HOLO_INLINE bool read_time(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    return read_micros(conversion, text, value) && value->integer >= 0 && value->integer <= DAY;
}

HOLO_INLINE bool read_timestamp(const HoloCsvConversion *conversion, HoloBytes text,
                                HoloValue *value)
{
    return read_micros(conversion, text, value) && value->integer >= FIRST_DAY * DAY &&
           value->integer <= LAST_DAY * DAY;
}

/* Multiplies by a power of ten. False if that loses a digit, or overflows. */
static bool shift_digits(uint64_t digits, int64_t power, uint64_t *units)
{
    if (power < -NUMERIC_BASE_DIGITS || power > HOLO_WORD_DIGITS)
        return false;
    if (power >= 0)
        return !__builtin_mul_overflow(digits, holo_csv_powers_of_ten[power], units);
    *units = digits / holo_csv_powers_of_ten[-power];
    return *units * holo_csv_powers_of_ten[-power] == digits;
}

HOLO_INLINE bool read_numeric(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    uint64_t words = read_unsigned(text.data, 2);
    int64_t weight = read_signed(text.data + 2, 2);
    uint64_t sign = read_unsigned(text.data + 4, 2);
    uint64_t scale = read_unsigned(text.data + 6, 2);
    if (text.length != NUMERIC_HEADER_BYTES + 2 * words ||
        (sign != 0 && sign != NUMERIC_NEGATIVE) || scale > HOLO_DECIMAL_MAX_SCALE)
        return false;

    uint64_t digits = 0;
    for (size_t at = NUMERIC_HEADER_BYTES; at < text.length; at += 2) {
        uint64_t word = read_unsigned(text.data + at, 2);
        if (word >= NUMERIC_BASE || digits >= UINT64_MAX / NUMERIC_BASE)
            return false;
        digits = digits * NUMERIC_BASE + word;
    }
    uint64_t units;
    int64_t power = (weight + 1 - (int64_t)words) * NUMERIC_BASE_DIGITS + (int64_t)scale;
    return shift_digits(digits, power, &units) &&
           holo_csv_fit_numeric(conversion, sign != 0, units, (unsigned)scale, value);
}

HOLO_INLINE bool read_bytea(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    value->bytes = text;
    return true;
}

HOLO_INLINE bool read_uuid(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    return read_bytea(conversion, text, value) && text.length == UUID_BYTES;
}

/* Whether each byte is from 1 to 127. A borrow can only follow a byte that is not. */
HOLO_INLINE bool is_plain_ascii(HoloBytes text)
{
    uint64_t faults = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = holo_csv_load_word(text.data + at);
        faults |= word | (word - HOLO_EACH_BYTE(1));
    }
    uint64_t last = holo_csv_load_word(text.data + at);
    faults |= (last | (last - HOLO_EACH_BYTE(1))) & ~(UINT64_MAX << 8 * (text.length - at));
    return (faults & HOLO_EACH_BYTE(0x80)) == 0;
}

static bool is_good_beyond_ascii(HoloCsvCharset charset, HoloBytes text)
{
    return charset != HOLO_CSV_ASCII && memchr(text.data, '\0', text.length) == NULL &&
           (charset == HOLO_CSV_SINGLE_BYTE || holo_csv_is_utf8(text));
}

HOLO_INLINE bool read_string(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    value->bytes = text;
    return (is_plain_ascii(text) || is_good_beyond_ascii(conversion->format->charset, text)) &&
           (conversion->field->precision < 0 || holo_csv_fit_string(conversion, text, value));
}

void holo_csv_convert_binary(const HoloCsvConversion *conversion)
{
    switch (conversion->field->type) {
    case HOLO_CSV_BOOL:
        holo_csv_read_each(conversion, HOLO_INT, read_bool);
        break;
    case HOLO_CSV_INT2:
        holo_csv_read_each(conversion, HOLO_INT, read_int2);
        break;
    case HOLO_CSV_INT4:
        holo_csv_read_each(conversion, HOLO_INT, read_int4);
        break;
    case HOLO_CSV_INT8:
        holo_csv_read_each(conversion, HOLO_INT, read_word);
        break;
    case HOLO_CSV_FLOAT4:
        holo_csv_read_each(conversion, HOLO_FLOAT, read_float4);
        break;
    case HOLO_CSV_FLOAT8:
        holo_csv_read_each(conversion, HOLO_FLOAT, read_word);
        break;
    case HOLO_CSV_NUMERIC:
        holo_csv_read_each(conversion, HOLO_DECIMAL, read_numeric);
        break;
    case HOLO_CSV_DATE:
        holo_csv_read_each(conversion, HOLO_INT, read_date);
        break;
    case HOLO_CSV_TIME:
        holo_csv_read_each(conversion, HOLO_INT, read_time);
        break;
    case HOLO_CSV_TIMESTAMP:
    case HOLO_CSV_TIMESTAMPTZ:
        holo_csv_read_each(conversion, HOLO_INT, read_timestamp);
        break;
    case HOLO_CSV_UUID:
        holo_csv_read_each(conversion, HOLO_BYTES, read_uuid);
        break;
    case HOLO_CSV_VARCHAR:
    case HOLO_CSV_CHAR:
        holo_csv_read_each(conversion, HOLO_BYTES, read_string);
        break;
    case HOLO_CSV_BYTEA:
    case HOLO_CSV_OTHER:
        holo_csv_read_each(conversion, HOLO_BYTES, read_bytea);
        break;
    }
}
