/*
 * Decimal arithmetic, with the scales that PostgreSQL gives its results. Vectors of one scale are
 * computed as words where their ranges allow; other rows one by one, in up to 38 digits.
 */
#include "core/expr/number.h"

#include <math.h>
#include <stdlib.h>

#include "core/expr/kernel.h"
#include "core/vector/decimal.h"

typedef HoloWideDecimal Wide;

static __int128 magnitude_of(__int128 units)
{
    return units < 0 ? -units : units;
}

/* These two are for a vector with a range. */
static unsigned scale_of(const HoloVector *vector)
{
    return holo_decimal_tag(vector->min);
}

static __int128 largest_units(const HoloVector *vector)
{
    return HOLO_MAX(-holo_decimal_units(vector->min), holo_decimal_units(vector->max));
}

HOLO_INLINE void combine_all(const int64_t *a, const int64_t *b, HoloOperator operation,
                             int64_t scale, uint32_t count, int64_t *restrict out, size_t a_step,
                             size_t b_step)
{
    for (size_t row = 0; row < count; row++) {
        int64_t x = a[row * a_step] & ~INT64_C(0xFF);
        int64_t y = b[row * b_step] & ~INT64_C(0xFF);
        out[row] = (operation == HOLO_ADD        ? x + y
                    : operation == HOLO_SUBTRACT ? x - y
                                                 : x * (y >> 8)) |
                   scale;
    }
}

/* For results that are known to fit. */
HOLO_INLINE void combine_body(const HoloVector *a, const HoloVector *b, HoloOperator operation,
                              int64_t scale, uint32_t count, int64_t *out)
{
    if (operation == HOLO_ADD)
        HOLO_FOR_SHAPE(a, b, combine_all, a->ints, b->ints, HOLO_ADD, scale, count, out);
    else if (operation == HOLO_SUBTRACT)
        HOLO_FOR_SHAPE(a, b, combine_all, a->ints, b->ints, HOLO_SUBTRACT, scale, count, out);
    else
        HOLO_FOR_SHAPE(a, b, combine_all, a->ints, b->ints, HOLO_MULTIPLY, scale, count, out);
}
HOLO_DISPATCH(void, combine,
              (const HoloVector *a, const HoloVector *b, HoloOperator operation, int64_t scale,
               uint32_t count, int64_t *out),
              (a, b, operation, scale, count, out))

bool holo_align_decimals(HoloVector operands[2], HoloArena *arena)
{
    const unsigned max_digits = 16;
    if (!operands[0].has_range || !operands[1].has_range)
        return false;
    unsigned scale = HOLO_MAX(scale_of(&operands[0]), scale_of(&operands[1]));
    HoloVector *coarse = &operands[scale_of(&operands[0]) == scale ? 1 : 0];
    unsigned digits = scale - scale_of(coarse);
    if (digits == 0)
        return true;
    if (digits > max_digits ||
        largest_units(coarse) * holo_powers_of_ten[digits] > HOLO_DECIMAL_MAX_UNITS)
        return false;

    int64_t factor = (int64_t)holo_powers_of_ten[digits];
    HoloDecimal word = holo_decimal(factor, 0);
    HoloVector multiplier = {.is_constant = true, .decimals = &word};
    uint32_t count = coarse->is_constant ? 1 : coarse->count;
    int64_t *words = HOLO_ARRAY(arena, int64_t, count);
    combine(coarse, &multiplier, HOLO_MULTIPLY, scale, count, words);
    coarse->decimals = words;
    coarse->min = holo_decimal(holo_decimal_units(coarse->min) * factor, scale);
    coarse->max = holo_decimal(holo_decimal_units(coarse->max) * factor, scale);
    return true;
}

static bool compute_words(HoloCall *call)
{
    HoloOperator operation = (HoloOperator)call->expr->variant;
    if (operation > HOLO_MULTIPLY)
        return false;
    HoloVector operands[2] = {call->arguments[0], call->arguments[1]};
    bool is_product = operation == HOLO_MULTIPLY;
    if (is_product ? !operands[0].has_range || !operands[1].has_range
                   : !holo_align_decimals(operands, call->arena))
        return false;
    __int128 a = largest_units(&operands[0]);
    __int128 b = largest_units(&operands[1]);
    unsigned scale = scale_of(&operands[0]) + (is_product ? scale_of(&operands[1]) : 0);
    if ((is_product ? a * b : a + b) > HOLO_DECIMAL_MAX_UNITS || scale > HOLO_DECIMAL_MAX_SCALE)
        return false;
    combine(&operands[0], &operands[1], operation, scale, call->count, call->decimals);
    return true;
}

/* Leaves room to add two results, or to negate one. */
static bool multiply(__int128 a, __int128 b, __int128 *product)
{
    unsigned __int128 magnitude;
    if (__builtin_mul_overflow((unsigned __int128)magnitude_of(a),
                               (unsigned __int128)magnitude_of(b), &magnitude) ||
        magnitude >> 126 != 0)
        return false;
    *product = (a < 0) != (b < 0) ? -(__int128)magnitude : (__int128)magnitude;
    return true;
}

static bool shift_left(__int128 *units, int digits)
{
    return digits <= HOLO_DECIMAL_MAX_SCALE && multiply(*units, holo_powers_of_ten[digits], units);
}

static bool align(Wide *a, Wide *b)
{
    int scale = HOLO_MAX(a->scale, b->scale);
    bool fits = shift_left(&a->units, scale - a->scale) && shift_left(&b->units, scale - b->scale);
    a->scale = b->scale = scale;
    return fits;
}

/* HOLO_ROUND takes halves away from zero. */
static __int128 divide_rounding(__int128 dividend, __int128 divisor, HoloOperator rounding)
{
    bool is_negative = (dividend < 0) != (divisor < 0);
    unsigned __int128 a = (unsigned __int128)magnitude_of(dividend);
    unsigned __int128 b = (unsigned __int128)magnitude_of(divisor);
    unsigned __int128 quotient = (a | b) >> 64 == 0 ? (uint64_t)a / (uint64_t)b : a / b;
    unsigned __int128 rest = a - quotient * b;
    if (rounding == HOLO_ROUND)
        quotient += rest >= b - rest;
    else if (rounding == (is_negative ? HOLO_FLOOR : HOLO_CEILING))
        quotient += rest != 0;
    return is_negative ? -(__int128)quotient : (__int128)quotient;
}

/* The power of 10,000 that a value's first nonzero group of four digits counts. */
HOLO_INLINE int weight_of(Wide value)
{
    return value.units == 0 ? 0
                            : (holo_count_digits((unsigned __int128)magnitude_of(value.units)) - 1 -
                               value.scale) >>
                                  2;
}

/* That power, and the group itself. */
typedef struct Size {
    int weight;
    int leading_group;
} Size;

HOLO_INLINE Size size_of(Wide value)
{
    int weight = weight_of(value);
    __int128 magnitude = magnitude_of(value.units);
    int digits_below = 4 * weight + value.scale;
    if (digits_below <= 0)
        return (Size){weight, (int)magnitude * (int)holo_powers_of_ten[-digits_below]};
    __int128 unit = holo_powers_of_ten[digits_below];
    return (Size){weight, (int)((magnitude | unit) >> 64 == 0 ? (uint64_t)magnitude / (uint64_t)unit
                                                              : magnitude / unit)};
}

/* PostgreSQL aims at 16 significant digits, by an estimate of the quotient's size in groups. */
HOLO_INLINE int quotient_scale(Size dividend, Size divisor, int least)
{
    bool is_below = dividend.leading_group <= divisor.leading_group;
    return HOLO_MAX(16 - 4 * (dividend.weight - divisor.weight - is_below), least);
}

/*
 * dividend * 10^digits / divisor, rounded, where the product does not fit in 128 bits. What is left
 * of it after a quotient that is as good as a double does fit, and so may be found by wrapping
 * around.
 */
static bool divide_long(__int128 dividend, int digits, __int128 divisor, __int128 *quotient)
{
    if (digits > HOLO_DECIMAL_MAX_SCALE)
        return false;
    __int128 a = magnitude_of(dividend);
    __int128 b = magnitude_of(divisor);
    double product = (double)a * (double)holo_powers_of_ten[digits];
    double estimate = product / (double)b;
    if (product >= 0x1p174 || estimate >= 0x1p125 || b >> 125 != 0)
        return false;
    __int128 result = (__int128)estimate;
    __int128 rest =
        (__int128)((unsigned __int128)a * (unsigned __int128)holo_powers_of_ten[digits] -
                   (unsigned __int128)result * (unsigned __int128)b);
    result += divide_rounding(rest + b / 2, b, HOLO_FLOOR);
    *quotient = (dividend < 0) != (divisor < 0) ? -result : result;
    return true;
}

static bool divide(Wide a, Wide b, Wide *quotient)
{
    int scale = quotient_scale(size_of(a), size_of(b), HOLO_MAX(a.scale, b.scale));
    int digits = scale + b.scale - a.scale;
    quotient->scale = scale;
    if (b.units == 0)
        return false;
    if (!shift_left(&a.units, digits))
        return divide_long(a.units, digits, b.units, &quotient->units);
    quotient->units = divide_rounding(a.units, b.units, HOLO_ROUND);
    return true;
}

static bool apply_binary(HoloOperator operation, Wide a, Wide b, Wide *result)
{
    if (operation == HOLO_DIVIDE)
        return divide(a, b, result);
    if (operation == HOLO_MULTIPLY) {
        result->scale = a.scale + b.scale;
        return multiply(a.units, b.units, &result->units);
    }
    if (!align(&a, &b) || (operation == HOLO_MODULO && b.units == 0))
        return false;
    result->scale = a.scale;
    result->units = operation == HOLO_ADD        ? a.units + b.units
                    : operation == HOLO_SUBTRACT ? a.units - b.units
                                                 : a.units % b.units;
    return true;
}

/* A negative scale rounds to tens, hundreds and so on. */
static bool round_to(Wide *value, int64_t scale, HoloOperator rounding)
{
    if (scale < value->scale - HOLO_DECIMAL_MAX_SCALE || scale > HOLO_DECIMAL_MAX_SCALE)
        return false;
    int dropped = value->scale - (int)scale;
    value->scale = (int)HOLO_MAX(scale, 0);
    if (dropped <= 0)
        return shift_left(&value->units, -dropped);
    value->units = divide_rounding(value->units, holo_powers_of_ten[dropped], rounding);
    return scale >= 0 || shift_left(&value->units, (int)-scale);
}

/* The modifier is 4 more than the precision, in the high half, and an 11-bit signed scale. */
static bool fit_modifier(Wide *value, int64_t modifier)
{
    if (modifier < 4)
        return true;
    int64_t precision = (modifier - 4) >> 16;
    int64_t scale = (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400;
    return scale >= 0 && round_to(value, scale, HOLO_ROUND) &&
           holo_count_digits((unsigned __int128)magnitude_of(value->units)) <= precision;
}

/*
 * Rounds to a scale that is at least half the value's. The square may not fit in 128 bits, but its
 * distance from that of a root which is as good as a double does, so the excess may wrap around.
 */
static bool take_root_at(Wide *value, int scale)
{
    int digits = 2 * scale - value->scale;
    if (value->units < 0 || digits > HOLO_DECIMAL_MAX_SCALE)
        return false;
    double estimate = sqrt((double)value->units * (double)holo_powers_of_ten[digits]);
    if (estimate >= 0x1p84)
        return false;
    unsigned __int128 square =
        (unsigned __int128)value->units * (unsigned __int128)holo_powers_of_ten[digits];
    __int128 root = (__int128)estimate;
    __int128 excess = (__int128)(square - (unsigned __int128)root * (unsigned __int128)root);
    if (root > 0)
        root += (int64_t)((double)excess / (2 * estimate));
    for (excess = (__int128)(square - (unsigned __int128)root * (unsigned __int128)root);
         excess > root; root++)
        excess -= 2 * root + 1;
    for (; root > 0 && excess <= -root; root--)
        excess += 2 * root - 1;
    *value = (Wide){root, scale};
    return true;
}

/* To at least 16 significant digits, by an estimate in groups as for a quotient. */
static bool take_root(Wide *value)
{
    return take_root_at(value, HOLO_MAX(16 - (2 * weight_of(*value) + 1), value->scale));
}

static bool apply_unary(HoloOperator operation, Wide *value, int64_t option)
{
    switch (operation) {
    case HOLO_NEGATE:
        value->units = -value->units;
        return true;
    case HOLO_ABS:
        value->units = magnitude_of(value->units);
        return true;
    case HOLO_SIGN:
        *value = (Wide){(value->units > 0) - (value->units < 0), 0};
        return true;
    case HOLO_SQRT:
        return take_root(value);
    case HOLO_NARROW:
        return fit_modifier(value, option);
    default:
        return round_to(value, option, operation);
    }
}

HOLO_INLINE bool compute_wide_row(HoloCall *call, uint32_t row)
{
    HoloOperator operation = (HoloOperator)call->expr->variant;
    int64_t second = call->expr->argument_count > 1 ? holo_int_at(call, 1, row) : 0;
    Wide value;
    Wide other;
    if (!holo_decimal_widen(holo_int_at(call, 0, row), &value))
        return false;
    if (operation >= HOLO_NEGATE
            ? !apply_unary(operation, &value, second)
            : !holo_decimal_widen(second, &other) || !apply_binary(operation, value, other, &value))
        return false;
    call->decimals[row] = holo_decimal_from_units(value.units, (unsigned)value.scale, call->arena);
    return true;
}
HOLO_BY_ROW(compute_wide)

/* As size_of, for a small value, and with no branches. */
HOLO_INLINE Size size_of_word(uint64_t magnitude, int scale)
{
    int weight = ((holo_count_digits(magnitude | 1) - 1 - scale) >> 2) & -(magnitude != 0);
    int below = (4 * weight + scale) & -(magnitude != 0);
    int dropped = below & ~(below >> 31);
    return (Size){weight, (int)(magnitude * (uint64_t)holo_powers_of_ten[dropped - below] /
                                (uint64_t)holo_powers_of_ten[dropped])};
}

/* The library's division would first have to find out that the divisor is one word. */
HOLO_INLINE unsigned __int128 divide_by_word(unsigned __int128 dividend, uint64_t divisor)
{
#if HOLO_X86
    uint64_t high = (uint64_t)(dividend >> 64);
    uint64_t rest = high % divisor;
    uint64_t low = (uint64_t)dividend;
    __asm__("divq %2" : "+a"(low), "+d"(rest) : "r"(divisor) : "cc");
    return (unsigned __int128)(high / divisor) << 64 | low;
#else
    return dividend / divisor;
#endif
}

/* The usual case of `divide`, with one word for all but the dividend. */
HOLO_INLINE bool divide_small(HoloDecimal a, HoloDecimal b, Wide *quotient)
{
    const int small_digits = 17;
    uint64_t dividend = (uint64_t)llabs(holo_decimal_units(a));
    uint64_t divisor = (uint64_t)llabs(holo_decimal_units(b));
    if (!holo_decimal_is_small(a) || !holo_decimal_is_small(b) || divisor == 0)
        return false;
    int a_scale = (int)holo_decimal_tag(a);
    int b_scale = (int)holo_decimal_tag(b);
    int scale = quotient_scale(size_of_word(dividend, a_scale), size_of_word(divisor, b_scale),
                               HOLO_MAX(a_scale, b_scale));
    int digits = scale + b_scale - a_scale;
    if (scale > HOLO_DECIMAL_MAX_SCALE ||
        (small_digits + digits > HOLO_DECIMAL_MAX_SCALE &&
         holo_count_digits(dividend | 1) + digits > HOLO_DECIMAL_MAX_SCALE))
        return false;
    __int128 magnitude = (__int128)divide_by_word(
        dividend * (unsigned __int128)holo_powers_of_ten[digits] + divisor / 2, divisor);
    __int128 sign = (a ^ b) >> 63;
    *quotient = (Wide){(magnitude ^ sign) - sign, scale};
    return true;
}

static void divide_all(HoloCall *call)
{
    enum {
        STEP = 64
    };
    for (uint32_t first = 0; first < call->count; first += STEP) {
        Wide quotients[STEP];
        uint64_t others = 0;
        uint32_t count = HOLO_MIN(call->count - first, STEP);
        for (uint32_t i = 0; i < count; i++) {
            quotients[i] = (Wide){0};
            others |= (uint64_t)!divide_small(holo_int_at(call, 0, first + i),
                                              holo_int_at(call, 1, first + i), &quotients[i])
                      << i;
        }
        holo_decimals_from_wide(quotients, count, call->decimals + first, call->arena);
        HOLO_FOR_EACH_BIT (i, &others, 1)
            if (!compute_wide_row(call, first + (uint32_t)i))
                holo_decline(call, first + (uint32_t)i);
    }
}

static void compute_decimals(HoloCall *call)
{
    if (call->expr->variant == HOLO_DIVIDE)
        divide_all(call);
    else if (!compute_words(call))
        compute_wide(call);
}

const HoloKernel holo_decimal_kernel = {.run = compute_decimals, .cost = 3};

/* (n * squares - sum^2) / (n * freedom), whose root PostgreSQL takes at the quotient's scale. */
static bool find_spread(int variant, Wide count, Wide sum, Wide squares, Wide *spread)
{
    Wide divisor = {count.units * (count.units - ((variant & HOLO_OF_SAMPLE) != 0)), 0};
    if (!apply_binary(HOLO_MULTIPLY, count, squares, &squares) ||
        !apply_binary(HOLO_MULTIPLY, sum, sum, &sum) ||
        !apply_binary(HOLO_SUBTRACT, squares, sum, spread) ||
        spread->scale > HOLO_DECIMAL_MAX_SCALE)
        return false;
    if (spread->units <= 0) {
        *spread = (Wide){0, 0};
        return true;
    }
    return divide(*spread, divisor, spread) &&
           ((variant & HOLO_ROOTED) == 0 || take_root_at(spread, spread->scale));
}

static void find_spreads(HoloCall *call)
{
    for (uint32_t row = 0; row < call->count; row++) {
        Wide sum;
        Wide squares;
        Wide spread = {0};
        if (!holo_decimal_widen(holo_int_at(call, 1, row), &sum) ||
            !holo_decimal_widen(holo_int_at(call, 2, row), &squares) ||
            !find_spread(call->expr->variant, (Wide){holo_int_at(call, 0, row), 0}, sum, squares,
                         &spread))
            holo_set_bit(call->nulls, row);
        call->decimals[row] =
            holo_decimal_from_units(spread.units, (unsigned)spread.scale, call->arena);
    }
}

const HoloKernel holo_spread_kernel = {.run = find_spreads, .cost = 60};

/* PostgreSQL 15 rounds the quotient to 12 places or more, which within these limits is harmless. */
HOLO_INLINE bool bucket_row(HoloCall *call, uint32_t row)
{
    const int64_t max_count = 9999;
    const int64_t max_span = INT64_C(1000000000000);
    Wide x;
    Wide low;
    Wide high;
    int64_t count = holo_int_at(call, 3, row);
    if (!holo_decimal_widen(holo_int_at(call, 0, row), &x) ||
        !holo_decimal_widen(holo_int_at(call, 1, row), &low) ||
        !holo_decimal_widen(holo_int_at(call, 2, row), &high) || !align(&low, &high) ||
        !align(&x, &low) || !align(&x, &high) || low.units >= high.units ||
        high.units - low.units > max_span || count <= 0 || count > max_count)
        return false;
    call->ints[row] =
        x.units < low.units ? 0
        : x.units >= high.units
            ? count + 1
            : (int64_t)(x.units - low.units) * count / (int64_t)(high.units - low.units) + 1;
    return true;
}
HOLO_BY_ROW(bucket)

const HoloKernel holo_decimal_bucket_kernel = {.run = bucket, .cost = 10};
