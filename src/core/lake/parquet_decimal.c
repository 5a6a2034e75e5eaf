#include "core/lake/parquet_decimal.h"

#include "core/base/bits.h"
#include "core/base/threads.h"
#include "core/codec/stream.h"
#include "core/vector/decimal.h"

/* Enough for the greatest precision. */
#define MAX_BYTES 416
#define MAX_DIGITS 1003

/* PostgreSQL's long format: a sign with the scale, a weight, and groups of four digits. */
enum {
    GROUP_DIGITS = 4,
    STORED_NEGATIVE = 0x4000,
    STORED_SHORT = 0x8000,
    STORED_NAN = 0xC000,
    STORED_INFINITY = 0xD000,
    STORED_MINUS_INFINITY = 0xF000,
    MAX_SCALE = 0x3FFF,
    MAX_WHOLE_DIGITS = 131072,
};

static const uint16_t place_values[GROUP_DIGITS] = {1000, 100, 10, 1};

static _Noreturn void refuse_size(void)
{
    holo_raise(HOLO_OUT_OF_RANGE, "numeric out of range");
}

/* Its value is the digits, of which the last `places` follow the point. It shows `scale` places. */
static HoloDecimal decimal_of_digits(bool is_negative, HoloBytes digits, size_t places,
                                     size_t scale, HoloArena *arena)
{
    size_t whole = digits.length - HOLO_MIN(places, digits.length);
    if (scale > MAX_SCALE || whole > MAX_WHOLE_DIGITS)
        refuse_size();
    size_t whole_groups = (whole + GROUP_DIGITS - 1) / GROUP_DIGITS;
    size_t count = 2 + whole_groups + (places + GROUP_DIGITS - 1) / GROUP_DIGITS;
    uint16_t *words = HOLO_ZEROS(arena, uint16_t, count);
    words[0] = (uint16_t)((is_negative ? STORED_NEGATIVE : 0) | scale);
    words[1] = (uint16_t)(whole_groups - 1);
    size_t at = whole_groups * GROUP_DIGITS + places - digits.length;
    for (size_t i = 0; i < digits.length; i++, at++)
        words[2 + at / GROUP_DIGITS] += (digits.data[i] - '0') * place_values[at % GROUP_DIGITS];
    return holo_decimal_from_stored((HoloBytes){(const char *)words, count * sizeof *words}, arena);
}

static HoloDecimal decimal_of_long_bytes(HoloBytes bytes, HoloParquetScales scales,
                                         HoloArena *arena)
{
    bool is_negative = (bytes.data[0] & 0x80) != 0;
    uint8_t sign = is_negative ? 0xFF : 0;
    for (; bytes.length > MAX_BYTES && (uint8_t)bytes.data[0] == sign; bytes.length--)
        bytes.data++;
    if (bytes.length > MAX_BYTES)
        refuse_size();

    /* The work grows with the square of the length. */
    holo_poll();

    /* A negative number's magnitude is its complement, and one more. */
    char room[MAX_DIGITS];
    char *end = room + sizeof room;
    char *start = end;
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned carry = ((uint8_t)bytes.data[i] ^ sign) + (is_negative && i + 1 == bytes.length);
        for (char *digit = end - 1; digit >= start; digit--, carry /= 10) {
            carry += (unsigned)(*digit - '0') * 256;
            *digit = (char)('0' + carry % 10);
        }
        for (; carry != 0; carry /= 10)
            *--start = (char)('0' + carry % 10);
    }
    return decimal_of_digits(is_negative, (HoloBytes){start, (size_t)(end - start)},
                             (size_t)scales.stored, (size_t)scales.wanted, arena);
}

HoloDecimal holo_parquet_decimal_of_units(__int128 units, HoloParquetScales scales,
                                          HoloArena *arena)
{
    int added = scales.wanted - scales.stored;
    if (added == 0 || (added <= HOLO_DECIMAL_MAX_SCALE &&
                       units > -holo_powers_of_ten[HOLO_DECIMAL_MAX_SCALE - added] &&
                       units < holo_powers_of_ten[HOLO_DECIMAL_MAX_SCALE - added]))
        return holo_decimal_from_units(units * holo_powers_of_ten[added], (unsigned)scales.wanted,
                                       arena);
    char bytes[sizeof units] = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(units >> 8 * (sizeof bytes - 1 - i));
    return decimal_of_long_bytes((HoloBytes){bytes, sizeof bytes}, scales, arena);
}

/* Of 1 to 16 bytes. */
static inline __int128 units_of(HoloBytes bytes)
{
    uint64_t high = __builtin_bswap64(holo_load_word(bytes.data));
    if (bytes.length <= sizeof high)
        return (int64_t)high >> (64 - 8 * bytes.length);
    uint64_t low = __builtin_bswap64(holo_load_word(bytes.data + bytes.length - sizeof low));
    return (__int128)((int64_t)high >> (128 - 8 * bytes.length)) * ((__int128)1 << 64) + low;
}

void holo_parquet_decimals_of_bytes(const HoloBytes *values, uint32_t count,
                                    HoloParquetScales scales, HoloDecimal *out, HoloArena *arena)
{
    bool may_be_small = scales.wanted == scales.stored && scales.wanted <= HOLO_DECIMAL_MAX_SCALE;
    for (uint32_t i = 0; i < count; i++) {
        holo_check_stored(values[i].length > 0, "decimal");
        if (values[i].length > sizeof(__int128)) {
            out[i] = decimal_of_long_bytes(values[i], scales, arena);
            continue;
        }
        __int128 units = units_of(values[i]);
        out[i] = may_be_small && units >= -HOLO_DECIMAL_MAX_UNITS && units <= HOLO_DECIMAL_MAX_UNITS
                     ? holo_decimal((int64_t)units, (unsigned)scales.wanted)
                     : holo_parquet_decimal_of_units(units, scales, arena);
    }
}

static const struct Special {
    HoloBytes text;
    uint16_t stored;
} specials[] = {
    {{"NaN", 3}, STORED_NAN},
    {{"Infinity", 8}, STORED_INFINITY},
    {{"-Infinity", 9}, STORED_MINUS_INFINITY},
};

#define SPECIAL_COUNT (sizeof specials / sizeof *specials)

static HoloDecimal special_of_text(HoloBytes text, HoloArena *arena)
{
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
        if (holo_bytes_equal(text, specials[i].text))
            return holo_decimal_from_stored(
                (HoloBytes){(const char *)&specials[i].stored, sizeof(uint16_t)}, arena);
    holo_raise(HOLO_INVALID, "text that is no numeric");
}

HoloDecimal holo_parquet_decimal_of_text(HoloBytes text, HoloArena *arena)
{
    const size_t digits_in_word = 18;
    bool is_negative = text.length > 0 && text.data[0] == '-';
    size_t point = SIZE_MAX;
    size_t count = 0;
    uint64_t units = 0;
    for (size_t at = is_negative; at < text.length; at++) {
        unsigned digit = (unsigned)(text.data[at] - '0');
        if (digit <= 9) {
            units = units * 10 + digit;
            count++;
        } else if (text.data[at] == '.' && point == SIZE_MAX) {
            point = count;
        } else {
            return special_of_text(text, arena);
        }
    }
    if (count == 0)
        return special_of_text(text, arena);
    size_t whole = HOLO_MIN(point, count);
    size_t places = count - whole;
    if (count <= digits_in_word)
        return holo_decimal_from_units(is_negative ? -(__int128)units : units, (unsigned)places,
                                       arena);
    char *digits = holo_alloc(arena, count);
    memcpy(digits, text.data + is_negative, whole);
    memcpy(digits + whole, text.data + text.length - places, places);
    return decimal_of_digits(is_negative, (HoloBytes){digits, count}, places, places, arena);
}

HoloBytes holo_parquet_decimal_text(HoloDecimal value, HoloArena *arena)
{
    HoloBytes stored = holo_decimal_to_stored(value, arena);
    uint16_t head[2];
    memcpy(head, stored.data, sizeof head);
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
        if (head[0] == specials[i].stored)
            return holo_bytes_copy(arena, specials[i].text.data, specials[i].text.length);

    /* The short format has a sign, six bits of scale and seven of weight in its one word. */
    bool is_short = (head[0] & STORED_SHORT) != 0;
    bool is_negative = (head[0] & (is_short ? STORED_NEGATIVE / 2 : STORED_NEGATIVE)) != 0;
    int scale = is_short ? head[0] >> 7 & 63 : head[0] & MAX_SCALE;
    int weight = is_short ? (head[0] & 63) - (head[0] & 64) : (int16_t)head[1];
    int whole = (HOLO_MAX(weight, 0) + 1) * GROUP_DIGITS;
    char *text = holo_alloc(arena, (size_t)whole + (size_t)scale + 2);
    char *digits = text + is_negative;
    char *to = digits;
    text[0] = '-';
    for (int at = 0; at < whole + scale; at++) {
        int index = at / GROUP_DIGITS + HOLO_MIN(weight, 0);
        size_t offset = (size_t)(index + 2 - is_short) * sizeof(uint16_t);
        uint16_t group = 0;
        if (index >= 0 && offset < stored.length)
            memcpy(&group, stored.data + offset, sizeof group);
        if (at == whole)
            *to++ = '.';
        *to = (char)('0' + group / place_values[at % GROUP_DIGITS] % 10);
        to += *to != '0' || to != digits || at >= whole - 1;
    }
    return (HoloBytes){text, (size_t)(to - text)};
}
