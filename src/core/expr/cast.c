/* Casts between integers, floats and decimals. */
#include "core/expr/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/expr/kernel.h"
#include "core/vector/decimal.h"

static bool is_single(const HoloCall *call)
{
    return call->expr->variant == sizeof(float);
}

static bool store_integer(HoloCall *call, uint32_t row, __int128 value)
{
    call->ints[row] = (int64_t)value;
    return value >= call->expr->range.min && value <= call->expr->range.max;
}

HOLO_INLINE void int_to_float_body(HoloCall *call)
{
    const int64_t *in = call->arguments[0].ints;
    double *restrict out = call->floats;
    uint32_t count = call->count;
    if (is_single(call))
        for (uint32_t row = 0; row < count; row++)
            out[row] = (float)in[row];
    else
        for (uint32_t row = 0; row < count; row++)
            out[row] = (double)in[row];
}
HOLO_DISPATCH(void, int_to_float, (HoloCall * call), (call))

HOLO_INLINE void tag_all_body(const int64_t *ints, uint32_t count, HoloDecimal *restrict out)
{
    for (uint32_t row = 0; row < count; row++)
        out[row] = holo_decimal(ints[row], 0);
}
HOLO_DISPATCH(void, tag_all, (const int64_t *ints, uint32_t count, HoloDecimal *out),
              (ints, count, out))

static void int_to_decimal(HoloCall *call)
{
    const HoloRange small = {-HOLO_DECIMAL_MAX_UNITS, HOLO_DECIMAL_MAX_UNITS};
    const int64_t *ints = call->arguments[0].ints;
    if (holo_range_holds(small, holo_range_of(&call->arguments[0])))
        tag_all(ints, call->count, call->decimals);
    else
        for (uint32_t row = 0; row < call->count; row++)
            call->decimals[row] = holo_decimal_from_units(ints[row], 0, call->arena);
}

HOLO_INLINE bool float_to_int_row(HoloCall *call, uint32_t row)
{
    double rounded = rint(call->arguments[0].floats[row]);
    return fabs(rounded) < 0x1p63 && store_integer(call, row, (int64_t)rounded);
}
HOLO_BY_ROW(float_to_int)

/* A positive double times 10^digits, to the nearest integer, with ties to even. */
static uint64_t scale_exactly(double magnitude, int digits)
{
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(frexp(magnitude, &exponent), DBL_MANT_DIG);
    int shift = DBL_MANT_DIG - exponent;
    unsigned __int128 product = mantissa * (unsigned __int128)holo_powers_of_ten[digits];
    unsigned __int128 half = (unsigned __int128)1 << (shift - 1);
    return (uint64_t)((product + half - 1 + ((product >> shift) & 1)) >> shift);
}

/* PostgreSQL prints the float with as many digits as its type always holds, and reads that. */
HOLO_INLINE bool float_to_decimal_row(HoloCall *call, uint32_t row)
{
    const int max_scale = 22; /* so that the exact product fits */
    int significant = is_single(call) ? FLT_DIG : DBL_DIG;
    double value = call->arguments[0].floats[row];
    double magnitude = fabs(value);
    call->decimals[row] = holo_decimal(0, 0);
    if (!(magnitude >= 1e-7 && magnitude < (double)holo_powers_of_ten[significant - 1]))
        return value == 0;

    /* Starts from a scale that is too large by at most one. */
    int scale = HOLO_MIN(significant - 1 - (int)floor(ilogb(magnitude) * 0.30102999566), max_scale);
    uint64_t units = scale_exactly(magnitude, scale);
    if (units > (uint64_t)holo_powers_of_ten[significant])
        units = scale_exactly(magnitude, --scale);
    for (; scale > 0 && units % 10 == 0; scale--)
        units /= 10;
    call->decimals[row] =
        holo_decimal(value < 0 ? -(int64_t)units : (int64_t)units, (unsigned)scale);
    return true;
}
HOLO_BY_ROW(float_to_decimal)

HOLO_INLINE bool store_as_integer(HoloCall *call, uint32_t row, HoloDecimal word)
{
    if (holo_decimal_tag(word) == 0)
        return store_integer(call, row, holo_decimal_units(word));
    HoloWideDecimal value;
    if (!holo_decimal_widen(word, &value))
        return false;
    __int128 unit = holo_powers_of_ten[value.scale];
    return store_integer(call, row, (value.units + (value.units < 0 ? -unit : unit) / 2) / unit);
}

HOLO_INLINE bool decimal_to_int_row(HoloCall *call, uint32_t row)
{
    return store_as_integer(call, row, call->arguments[0].decimals[row]);
}
HOLO_BY_ROW(decimal_to_int)

static double parse_wide(HoloWideDecimal value, bool as_single)
{
    const uint64_t low_limit = UINT64_C(10000000000000000000);
    unsigned __int128 magnitude = (unsigned __int128)(value.units < 0 ? -value.units : value.units);
    char text[64];
    (void)snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e-%d", value.units < 0 ? "-" : "",
                   (uint64_t)(magnitude / low_limit), (uint64_t)(magnitude % low_limit),
                   value.scale);
    return as_single ? strtof(text, NULL) : strtod(text, NULL);
}

/* A quotient of 64 bits or more, whose last says whether it is exact, rounds as the true one. */
static double divide_wide(HoloWideDecimal value, bool as_single)
{
    const int max_scale = 19;
    unsigned __int128 magnitude = (unsigned __int128)(value.units < 0 ? -value.units : value.units);
    if (value.scale > max_scale || magnitude == 0)
        return parse_wide(value, as_single);
    uint64_t high = (uint64_t)(magnitude >> 64);
    int shift = high != 0 ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)magnitude);
    uint64_t divisor = (uint64_t)holo_powers_of_ten[value.scale];
    unsigned __int128 quotient = (magnitude << shift) / divisor;
    quotient |= quotient * divisor != magnitude << shift;
    quotient = quotient >> 1 | (quotient & 1);
    double result = ldexp(as_single ? (float)quotient : (double)quotient, 1 - shift);
    return value.units < 0 ? -result : result;
}

/* One division is correctly rounded if both its operands are exact. */
HOLO_INLINE bool store_as_float(HoloCall *call, uint32_t row, HoloDecimal word)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t units = holo_decimal_units(word);
    int64_t exact = INT64_C(1) << (is_single(call) ? FLT_MANT_DIG : DBL_MANT_DIG);
    if (holo_decimal_tag(word) <= (is_single(call) ? 10 : 22) && units > -exact && units < exact) {
        double quotient = (double)units / powers[holo_decimal_tag(word)];
        call->floats[row] = is_single(call) ? (float)quotient : quotient;
        return true;
    }
    HoloWideDecimal value;
    if (!holo_decimal_widen(word, &value))
        return false;
    call->floats[row] = divide_wide(value, is_single(call));
    return value.units == 0 || fabs(call->floats[row]) >= FLT_MIN;
}

HOLO_INLINE bool decimal_to_float_row(HoloCall *call, uint32_t row)
{
    return store_as_float(call, row, call->arguments[0].decimals[row]);
}
HOLO_BY_ROW(decimal_to_float)

bool holo_store_decimal_as(HoloCall *call, uint32_t row, HoloDecimal value)
{
    call->decimals[row] = value;
    return call->expr->type == HOLO_DECIMAL ||
           (call->expr->type == HOLO_INT ? store_as_integer(call, row, value)
                                         : store_as_float(call, row, value));
}

static void cast_numbers(HoloCall *call)
{
    static void (*const casts[HOLO_BYTES][HOLO_BYTES])(HoloCall *) = {
        [HOLO_INT] = {[HOLO_FLOAT] = int_to_float, [HOLO_DECIMAL] = int_to_decimal},
        [HOLO_FLOAT] = {[HOLO_INT] = float_to_int, [HOLO_DECIMAL] = float_to_decimal},
        [HOLO_DECIMAL] = {[HOLO_INT] = decimal_to_int, [HOLO_FLOAT] = decimal_to_float},
    };
    casts[call->arguments[0].type][call->expr->type](call);
}

const HoloKernel holo_number_cast_kernel = {.run = cast_numbers, .cost = 1};
