/* Integers, floats and numerics of up to HOLO_WORD_DIGITS digits. */
#include <math.h>

#include "core/csv/convert.h"
#include "core/csv/digits.h"
#include "core/vector/decimal.h"

/* Five to this power still fits in 63 bits. */
#define MOST_FRACTION_DIGITS 27

typedef unsigned __int128 Wide;

const uint64_t holo_csv_powers_of_ten[HOLO_WORD_DIGITS + 1] = {
    UINT64_C(1),
    UINT64_C(10),
    UINT64_C(100),
    UINT64_C(1000),
    UINT64_C(10000),
    UINT64_C(100000),
    UINT64_C(1000000),
    UINT64_C(10000000),
    UINT64_C(100000000),
    UINT64_C(1000000000),
    UINT64_C(10000000000),
    UINT64_C(100000000000),
    UINT64_C(1000000000000),
    UINT64_C(10000000000000),
    UINT64_C(100000000000000),
    UINT64_C(1000000000000000),
    UINT64_C(10000000000000000),
    UINT64_C(100000000000000000),
    UINT64_C(1000000000000000000),
    UINT64_C(10000000000000000000),
};

/* Its magnitude is `units` over ten to the `scale`. */
typedef struct Number {
    bool is_negative;
    uint64_t units;
    int scale;
} Number;

HOLO_INLINE bool take_sign(HoloBytes *text)
{
    bool is_negative = holo_csv_take_byte(text, '-');
    if (__builtin_expect(text->data[0] == '+', 0) && !is_negative)
        holo_csv_take_byte(text, '+');
    return is_negative;
}

/* The value of 1 to 8 digits. If they are not all digits, sets some bit of `faults`. */
HOLO_INLINE uint64_t read_digits(const char *data, size_t count, uint64_t *faults)
{
    uint64_t digits = (holo_csv_load_word(data) ^ HOLO_EACH_BYTE('0')) << (64 - 8 * count);
    *faults |= holo_csv_non_digits(digits);
    return holo_csv_join_digits(digits);
}

HOLO_INLINE bool read_integer(HoloBytes text, uint64_t greatest, HoloValue *value)
{
    bool is_negative = take_sign(&text);
    if (text.length - 1 >= HOLO_WORD_DIGITS)
        return false;
    uint64_t faults = 0;
    size_t leading = (text.length - 1) % 8 + 1;
    uint64_t magnitude = read_digits(text.data, leading, &faults);
    for (size_t at = leading; at < text.length; at += 8)
        magnitude = magnitude * 100000000 + read_digits(text.data + at, 8, &faults);
    value->integer = (int64_t)((magnitude ^ -(uint64_t)is_negative) + is_negative);
    return faults == 0 && magnitude <= greatest + is_negative;
}

HOLO_INLINE bool read_int2(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, INT16_MAX, value);
}

HOLO_INLINE bool read_int4(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, INT32_MAX, value);
}

HOLO_INLINE bool read_int8(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    (void)conversion;
    return read_integer(text, INT64_MAX, value);
}

/* Takes a sign and digits, with a decimal point anywhere among them. */
HOLO_INLINE bool take_number(HoloBytes *text, Number *number)
{
    *number = (Number){.is_negative = take_sign(text)};
    size_t digits = holo_csv_take_digits(text, &number->units);
    size_t significant = digits == 1 && number->units == 0 ? 0 : digits;
    size_t zeros = 0;
    size_t fraction = 0;
    if (holo_csv_take_byte(text, '.')) {
        while (significant == 0 && holo_csv_take_byte(text, '0'))
            zeros++;
        fraction = holo_csv_take_digits(text, &number->units);
    }
    number->scale = (int)(zeros + fraction);
    return digits + zeros + fraction > 0 && significant + fraction <= HOLO_WORD_DIGITS &&
           zeros + fraction <= HOLO_DECIMAL_MAX_SCALE;
}

HOLO_INLINE bool take_exponent(HoloBytes *text, Number *number)
{
    if (!holo_csv_take_byte(text, 'e') && !holo_csv_take_byte(text, 'E'))
        return true;
    bool is_negative = take_sign(text);
    uint64_t exponent = 0;
    size_t digits = holo_csv_take_digits(text, &exponent);
    if (digits == 0 || digits > 3)
        return false;
    number->scale += is_negative ? (int)exponent : -(int)exponent;
    return true;
}

static uint64_t power_of_five(int power)
{
    int half = power / 2;
    return (holo_csv_powers_of_ten[half] >> half) *
           (holo_csv_powers_of_ten[power - half] >> (power - half));
}

/*
 * Divides exactly, to more bits than a float keeps. The lowest then records whether there was a
 * remainder, so that the one conversion rounds as the true quotient would.
 */
static double round_fraction(uint64_t units, int scale, bool is_single)
{
    uint64_t divisor = power_of_five(scale);
    int shift = 62 + (int)holo_bit_width(divisor) - (int)holo_bit_width(units);
    Wide dividend = (Wide)units << shift;
    int64_t quotient = (int64_t)(dividend / divisor);
    quotient |= (Wide)(uint64_t)quotient * divisor != dividend;
    return ldexp(is_single ? (double)(float)quotient : (double)quotient, -shift - scale);
}

HOLO_INLINE bool read_float(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    bool is_single = conversion->field->type == HOLO_CSV_FLOAT4;
    Number number;
    if (!take_number(&text, &number) || !take_exponent(&text, &number) || text.length != 0 ||
        number.scale > MOST_FRACTION_DIGITS || number.scale < -HOLO_WORD_DIGITS)
        return false;

    /* Where the type holds both operands exactly, its own division rounds once. */
    uint64_t units = number.units;
    int scale = number.scale;
    double magnitude;
    if (is_single && units < UINT64_C(1) << 24 && scale >= 0 && scale <= 10) {
        magnitude = (float)(int64_t)units / (float)(int64_t)holo_csv_powers_of_ten[scale];
    } else if (!is_single && units < UINT64_C(1) << 53 && scale >= 0 && scale <= 18) {
        magnitude = (double)(int64_t)units / (double)(int64_t)holo_csv_powers_of_ten[scale];
    } else if (scale <= 0) {
        Wide product = (Wide)units * holo_csv_powers_of_ten[-scale];
        magnitude = is_single ? (double)(float)product : (double)product;
    } else {
        magnitude = round_fraction(units, scale, is_single);
    }
    value->real = number.is_negative ? -magnitude : magnitude;
    return true;
}

/* Rounds to the field's scale, halves away from zero. False if the result may be too long. */
HOLO_INLINE bool apply_precision(const HoloCsvField *field, Number number, Wide *units)
{
    int added = (int)field->scale - number.scale;
    if (added < -HOLO_WORD_DIGITS || added > HOLO_WORD_DIGITS)
        return false;
    if (added >= 0) {
        *units = (Wide)number.units * holo_csv_powers_of_ten[added];
    } else {
        uint64_t divisor = holo_csv_powers_of_ten[-added];
        *units = number.units / divisor + (number.units % divisor >= divisor / 2);
    }
    int low = HOLO_MIN(field->precision, HOLO_WORD_DIGITS);
    int high = HOLO_MIN(field->precision - low, HOLO_WORD_DIGITS);
    return *units < (Wide)holo_csv_powers_of_ten[low] * holo_csv_powers_of_ten[high];
}

HOLO_INLINE bool fit_numeric(const HoloCsvConversion *conversion, Number number, HoloValue *value)
{
    const HoloCsvField *field = conversion->field;
    Wide magnitude = number.units;
    if (field->precision >= 0 && !apply_precision(field, number, &magnitude))
        return false;
    unsigned scale = field->precision >= 0 ? field->scale : (unsigned)number.scale;
    __int128 units = number.is_negative ? -(__int128)magnitude : (__int128)magnitude;
    value->decimal = magnitude <= HOLO_DECIMAL_MAX_UNITS
                         ? holo_decimal((int64_t)units, scale)
                         : holo_decimal_from_units(units, scale, conversion->arena);
    return true;
}

bool holo_csv_fit_numeric(const HoloCsvConversion *conversion, bool is_negative, uint64_t units,
                          unsigned scale, HoloValue *value)
{
    return fit_numeric(conversion, (Number){is_negative, units, (int)scale}, value);
}

HOLO_INLINE bool read_numeric(const HoloCsvConversion *conversion, HoloBytes text, HoloValue *value)
{
    Number number;
    return take_number(&text, &number) && text.length == 0 &&
           fit_numeric(conversion, number, value);
}

HOLO_INLINE void convert_numbers_body(const HoloCsvConversion *conversion)
{
    HoloCsvType type = conversion->field->type;
    if (type == HOLO_CSV_INT2)
        holo_csv_read_each(conversion, HOLO_INT, read_int2);
    else if (type == HOLO_CSV_INT4)
        holo_csv_read_each(conversion, HOLO_INT, read_int4);
    else if (type == HOLO_CSV_INT8)
        holo_csv_read_each(conversion, HOLO_INT, read_int8);
    else if (type == HOLO_CSV_NUMERIC)
        holo_csv_read_each(conversion, HOLO_DECIMAL, read_numeric);
    else
        holo_csv_read_each(conversion, HOLO_FLOAT, read_float);
}
HOLO_DISPATCH(void, convert_numbers, (const HoloCsvConversion *conversion), (conversion))

void holo_csv_convert_numbers(const HoloCsvConversion *conversion)
{
    convert_numbers(conversion);
}
