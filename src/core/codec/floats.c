#include "core/codec/floats.h"

#include <limits.h>

#include "core/base/simd.h"

#define MAX_EXPONENT 18
#define SAMPLES 32

/* A search of every scale costs several vectors' time, so it is repeated only now and then. */
#define SEARCH_INTERVAL 16

/* The bits of a vector's first byte. */
enum {
    IS_FLOAT4 = 1,
    IS_DECIMAL = 2,
};

/* Adding this to a number under 2^51 rounds it, and leaves the integer in the low bits. */
#define ROUNDER 0x1.8p52
#define DIGITS_LIMIT (INT64_C(1) << 51)

static const double powers[MAX_EXPONENT + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
};
static const double inverse_powers[MAX_EXPONENT + 1] = {
    1e-0,  1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,  1e-8,  1e-9,
    1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18,
};

static inline double from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int64_t to_bits(double value)
{
    return (int64_t)holo_load_word(&value);
}

HOLO_INLINE int64_t from_digits(int64_t digits, HoloAlpScale scale, bool is_float4)
{
    double value = from_bits((uint64_t)digits + (uint64_t)to_bits(ROUNDER)) - ROUNDER;
    value = value * powers[scale.factor] * inverse_powers[scale.exponent];
    return to_bits(is_float4 ? (double)(float)value : value);
}

/* Flags the exceptions: the floats that their digits do not give back. */
HOLO_INLINE void find_digits_body(const int64_t *bits, uint32_t count, HoloAlpScale scale,
                                  bool is_float4, int64_t *restrict digits,
                                  uint8_t *restrict failures)
{
    for (size_t index = 0; index < count; index++) {
        double scaled = from_bits((uint64_t)bits[index]) * powers[scale.exponent] *
                        inverse_powers[scale.factor];
        int64_t found = (int64_t)((uint64_t)to_bits(scaled + ROUNDER) - (uint64_t)to_bits(ROUNDER));
        digits[index] = found;
        failures[index] = (found >= DIGITS_LIMIT) | (found <= -DIGITS_LIMIT) |
                          (from_digits(found, scale, is_float4) != bits[index]);
    }
}
HOLO_DISPATCH(void, find_digits,
              (const int64_t *bits, uint32_t count, HoloAlpScale scale, bool is_float4,
               int64_t *restrict digits, uint8_t *restrict failures),
              (bits, count, scale, is_float4, digits, failures))

HOLO_INLINE void restore_digits_body(int64_t *values, uint32_t count, HoloAlpScale scale,
                                     bool is_float4)
{
    for (size_t index = 0; index < count; index++)
        values[index] = from_digits(values[index], scale, is_float4);
}
HOLO_DISPATCH(void, restore_digits,
              (int64_t * values, uint32_t count, HoloAlpScale scale, bool is_float4),
              (values, count, scale, is_float4))

/* The sign goes to the lowest bit, so that the frame of reference takes out shared exponents. */
HOLO_INLINE int64_t rotate(int64_t bits, bool is_float4)
{
    if (!is_float4)
        return (int64_t)((uint64_t)bits << 1 | (uint64_t)bits >> 63);
    float value = (float)from_bits((uint64_t)bits);
    uint32_t narrow;
    memcpy(&narrow, &value, sizeof narrow);
    return narrow << 1 | narrow >> 31;
}

HOLO_INLINE int64_t unrotate(int64_t word, bool is_float4)
{
    if (!is_float4)
        return (int64_t)((uint64_t)word >> 1 | (uint64_t)word << 63);
    uint32_t narrow = (uint32_t)word >> 1 | (uint32_t)word << 31;
    float value;
    memcpy(&value, &narrow, sizeof value);
    return to_bits(value);
}

HOLO_INLINE void restore_bits_body(int64_t *values, uint32_t count, bool is_float4)
{
    for (size_t index = 0; index < count; index++)
        values[index] = unrotate(values[index], is_float4);
}
HOLO_DISPATCH(void, restore_bits, (int64_t * values, uint32_t count, bool is_float4),
              (values, count, is_float4))

/* CPUs convert NaNs in different ways, so only the plain quiet one counts as a float4. */
static bool are_float4(const int64_t *bits, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        double value = from_bits((uint64_t)bits[index]);
        if (value != value ? (bits[index] & INT64_MAX) != INT64_C(0x7FF8000000000000)
                           : (double)(float)value != value)
            return false;
    }
    return true;
}

/* The bits that a sample would take. */
static unsigned sample_cost(const int64_t *sample, uint32_t count, HoloAlpScale scale,
                            bool is_float4)
{
    int64_t digits[SAMPLES];
    uint8_t failures[SAMPLES];
    find_digits(sample, count, scale, is_float4, digits, failures);
    HoloRange range = {DIGITS_LIMIT, -DIGITS_LIMIT};
    unsigned failed = 0;
    for (uint32_t index = 0; index < count; index++) {
        failed += failures[index];
        range.min = HOLO_MIN(range.min, failures[index] ? range.min : digits[index]);
        range.max = HOLO_MAX(range.max, failures[index] ? range.max : digits[index]);
    }
    unsigned width = failed == count ? 0 : holo_bit_width((uint64_t)(range.max - range.min));
    return width * count + failed * (is_float4 ? 40 : 72);
}

/* Returns whether digits are likely to beat the bits themselves. */
static bool choose_scale(HoloFloatWriter *writer, const int64_t *bits, uint32_t count,
                         bool is_float4)
{
    int64_t sample[SAMPLES];
    uint32_t sampled = HOLO_MIN(count, SAMPLES);
    for (uint32_t index = 0; index < sampled; index++)
        sample[index] = bits[(index * count + index * 37 % count) / sampled];
    unsigned cost = sample_cost(sample, sampled, writer->scale, is_float4);
    if (writer->vectors++ % SEARCH_INTERVAL == 0 ||
        cost > writer->expected_cost + writer->expected_cost / 4) {
        for (uint8_t exponent = 0; exponent <= MAX_EXPONENT; exponent++)
            for (uint8_t factor = 0; factor <= exponent; factor++) {
                HoloAlpScale scale = {exponent, factor};
                unsigned other = sample_cost(sample, sampled, scale, is_float4);
                /* The higher exponent wins a tie, since it fails on fewer of the unseen values. */
                if (other <= cost && (other < cost || exponent <= 14)) {
                    cost = other;
                    writer->scale = scale;
                }
            }
        writer->expected_cost = cost;
    }
    return cost < sampled * (is_float4 ? 26 : 54);
}

/* `words` may be `bits`. */
static HoloEncodings write_bits(HoloOutput *output, const int64_t *bits, uint32_t count,
                                bool is_float4, int64_t *words, HoloArena *scratch)
{
    for (uint32_t index = 0; index < count; index++)
        words[index] = rotate(bits[index], is_float4);
    return holo_integers_write(output, words, count, HOLO_INTEGER_CASCADE, scratch);
}

HoloEncodings holo_floats_write(HoloFloatWriter *writer, HoloOutput *output, const int64_t *bits,
                                uint32_t count, HoloArena *scratch)
{
    int64_t words[HOLO_VECTOR_ROWS];
    bool is_float4 = are_float4(bits, count);
    bool is_decimal = choose_scale(writer, bits, count, is_float4);
    holo_put_byte(output, (is_float4 ? IS_FLOAT4 : 0) | (is_decimal ? IS_DECIMAL : 0));
    if (!is_decimal)
        return write_bits(output, bits, count, is_float4, words, scratch);

    uint8_t failures[HOLO_VECTOR_ROWS];
    find_digits(bits, count, writer->scale, is_float4, words, failures);
    HoloSelection exceptions;
    holo_select_none(&exceptions, count);
    holo_mark_flags(failures, count, exceptions.bits);
    holo_selection_recount(&exceptions);
    /* An exception repeats a neighbour, which costs the least in any encoding. */
    const uint8_t *first_success = memchr(failures, 0, count);
    int64_t filler = first_success != NULL ? words[first_success - failures] : 0;
    HOLO_FOR_EACH_BIT (row, exceptions.bits, holo_words(count))
        words[row] = row > 0 ? words[row - 1] : filler;

    holo_put_byte(output, writer->scale.exponent);
    holo_put_byte(output, writer->scale.factor);
    HoloEncodings used = holo_integers_write(output, words, count, HOLO_INTEGER_CASCADE, scratch);
    holo_marks_write(output, &exceptions);
    if (exceptions.count > 0) {
        holo_compress_64(&exceptions, bits, words);
        write_bits(output, words, exceptions.count, is_float4, words, scratch);
    }
    return used | HOLO_USES(HOLO_ALP);
}

static void read_bits(HoloInput *input, const HoloSelection *rows, bool is_float4, int64_t *out)
{
    holo_integers_read(input, rows, out);
    restore_bits(out, rows->count, is_float4);
}

/* Returns the first byte, and reads the scale if there is one. */
static unsigned take_form(HoloInput *input, HoloAlpScale *scale)
{
    unsigned form = holo_take_byte(input);
    holo_check_segment(form <= (IS_FLOAT4 | IS_DECIMAL));
    *scale = (HoloAlpScale){0};
    if (form & IS_DECIMAL) {
        scale->exponent = (uint8_t)holo_take_byte(input);
        scale->factor = (uint8_t)holo_take_byte(input);
        holo_check_segment(scale->exponent <= MAX_EXPONENT && scale->factor <= MAX_EXPONENT);
    }
    return form;
}

void holo_floats_read(HoloInput *input, const HoloSelection *rows, int64_t *out)
{
    HoloAlpScale scale;
    unsigned form = take_form(input, &scale);
    if ((form & IS_DECIMAL) == 0) {
        read_bits(input, rows, form & IS_FLOAT4, out);
        return;
    }
    holo_integers_read(input, rows, out);
    restore_digits(out, rows->count, scale, form & IS_FLOAT4);

    HoloSelection exceptions;
    holo_marks_read(input, rows->span, &exceptions);
    if (exceptions.count == 0)
        return;
    HoloSelection wanted;
    HoloSelection places;
    _Alignas(64) int64_t values[HOLO_VECTOR_ROWS + HOLO_GROUP];
    holo_marks_among(rows, &exceptions, &wanted);
    holo_marks_among(&exceptions, rows, &places);
    read_bits(input, &wanted, form & IS_FLOAT4, values);
    holo_spread_patches(&places, values, out);
}

int64_t holo_floats_peek(HoloPeek *peek, uint32_t count, uint32_t index)
{
    HoloAlpScale scale;
    HoloInput head = holo_peek(peek, 1 + sizeof scale);
    unsigned form = take_form(&head, &scale);
    peek->next += form & IS_DECIMAL ? 1 + sizeof scale : 1;
    int64_t word = holo_integers_peek(peek, count, index);
    if (form & IS_DECIMAL) {
        HoloRank exception = holo_marks_rank(peek, count, index);
        if (!exception.is_marked)
            return from_digits(word, scale, form & IS_FLOAT4);
        word = holo_integers_peek(peek, exception.marked, exception.before);
    }
    return unrotate(word, form & IS_FLOAT4);
}

bool holo_floats_rotate(const int64_t *bits, uint32_t count, int64_t *words)
{
    bool is_float4 = are_float4(bits, count);
    for (size_t index = 0; index < count; index++)
        words[index] = rotate(bits[index], is_float4);
    return is_float4;
}

void holo_floats_unrotate(int64_t *values, uint32_t count, bool is_float4)
{
    if (count == 1)
        values[0] = unrotate(values[0], is_float4);
    else
        restore_bits(values, count, is_float4);
}
