#include "core/vector/decimal.h"

#include "core/base/error.h"

/* PostgreSQL stores a header, then 16-bit groups of four digits, the most significant first. */
enum {
    GROUP_DIGITS = 4,
    GROUP_BASE = 10000,
    FORM_MASK = 0xC000,
    FORM_NEGATIVE = 0x4000,
    FORM_SHORT = 0x8000,
    FORM_SPECIAL = 0xC000,
    SPECIAL_MASK = 0xF000,
    SPECIAL_NAN = 0xC000,
    SPECIAL_INFINITY = 0xD000,
    SPECIAL_MINUS_INFINITY = 0xF000,
    SHORT_NEGATIVE = 0x2000,
    SHORT_SCALE_SHIFT = 7,
    SHORT_MAX_SCALE = 63,
    SHORT_MAX_WEIGHT = 63,
    LONG_MAX_SCALE = 0x3FFF,
    WIDE_GROUPS = 12, /* 39 digits, however they fall around the point */
};

#define E18 ((__int128)1000000000000000000)
#define SIX_POWERS(first)                                                                          \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000
#define EIGHTEEN_POWERS(first)                                                                     \
    SIX_POWERS(first), SIX_POWERS((first)*1000000), SIX_POWERS((first)*1000000000000)

const __int128 holo_powers_of_ten[] = {
    EIGHTEEN_POWERS((__int128)1),
    EIGHTEEN_POWERS(E18),
    (E18 * E18),
    (E18 * E18) * 10,
    (E18 * E18) * 100,
};

/* In the order that they sort. */
typedef enum Sign {
    MINUS_INFINITY,
    NEGATIVE,
    ZERO,
    POSITIVE,
    PLUS_INFINITY,
    NOT_A_NUMBER,
} Sign;

/* Any value. Group i counts GROUP_BASE^(weight - i). The first and the last are not zero. */
typedef struct Number {
    Sign sign;
    int weight;
    int scale;
    int count;
    const char *groups; /* at any alignment */
} Number;

typedef HoloDecimalBox Box;

#define IS_STORED (-1)

static int load_16(const char *from, int index)
{
    uint16_t word;
    memcpy(&word, from + sizeof word * (size_t)index, sizeof word);
    return word;
}

static int group_of_weight(const Number *number, int weight)
{
    int index = number->weight - weight;
    return index >= 0 && index < number->count ? load_16(number->groups, index) : 0;
}

static bool is_finite(const Number *number)
{
    return number->sign >= NEGATIVE && number->sign <= POSITIVE;
}

static Number trimmed(Number number)
{
    for (; number.count > 0 && load_16(number.groups, 0) == 0; number.count--, number.weight--)
        number.groups += sizeof(uint16_t);
    while (number.count > 0 && load_16(number.groups, number.count - 1) == 0)
        number.count--;
    if (number.count == 0) {
        number.sign = ZERO;
        number.weight = 0;
    }
    return number;
}

static Number parse(HoloBytes stored)
{
    holo_check_stored(stored.length >= 2 && stored.length % 2 == 0, "numeric value");
    int header = load_16(stored.data, 0);
    int words = (int)(stored.length / 2);
    if ((header & FORM_MASK) == FORM_SPECIAL) {
        int special = header & SPECIAL_MASK;
        return (Number){.sign = special == SPECIAL_INFINITY         ? PLUS_INFINITY
                                : special == SPECIAL_MINUS_INFINITY ? MINUS_INFINITY
                                                                    : NOT_A_NUMBER};
    }
    if ((header & FORM_MASK) == FORM_SHORT) {
        int weight = (header & SHORT_MAX_WEIGHT) - (header & (SHORT_MAX_WEIGHT + 1));
        return trimmed((Number){(header & SHORT_NEGATIVE) != 0 ? NEGATIVE : POSITIVE, weight,
                                (header >> SHORT_SCALE_SHIFT) & SHORT_MAX_SCALE, words - 1,
                                stored.data + 2});
    }
    holo_check_stored(words >= 2, "numeric value");
    return trimmed((Number){(header & FORM_NEGATIVE) != 0 ? NEGATIVE : POSITIVE,
                            (int16_t)load_16(stored.data, 1), header & LONG_MAX_SCALE, words - 2,
                            stored.data + 4});
}

/* Writes the groups of `magnitude` backwards from `end`, and returns where they start. */
static uint16_t *split_into_groups(unsigned __int128 magnitude, uint16_t *end)
{
    const uint64_t four_groups = UINT64_C(10000000000000000);
    while (magnitude > UINT64_MAX) {
        unsigned __int128 high = magnitude / four_groups;
        uint64_t low = (uint64_t)(magnitude - high * four_groups);
        for (int i = 0; i < 4; i++, low /= GROUP_BASE)
            *--end = (uint16_t)(low % GROUP_BASE);
        magnitude = high;
    }
    for (uint64_t rest = (uint64_t)magnitude; rest != 0; rest /= GROUP_BASE)
        *--end = (uint16_t)(rest % GROUP_BASE);
    return end;
}

static Number number_of_units(__int128 units, int scale, uint16_t room[WIDE_GROUPS])
{
    unsigned __int128 magnitude = units < 0 ? -(unsigned __int128)units : (unsigned __int128)units;
    uint16_t *end = room + WIDE_GROUPS;
    uint16_t *start = end;
    int odd_digits = scale % GROUP_DIGITS;
    if (odd_digits != 0) {
        uint64_t divisor = (uint64_t)holo_powers_of_ten[odd_digits];
        unsigned __int128 whole =
            magnitude <= UINT64_MAX ? (uint64_t)magnitude / divisor : magnitude / divisor;
        *--start = (uint16_t)((uint64_t)(magnitude - whole * divisor) * (GROUP_BASE / divisor));
        magnitude = whole;
    }
    start = split_into_groups(magnitude, start);
    int count = (int)(end - start);
    int weight = count - 1 - (scale + GROUP_DIGITS - 1) / GROUP_DIGITS;
    return trimmed(
        (Number){units < 0 ? NEGATIVE : POSITIVE, weight, scale, count, (const char *)start});
}

static HoloBytes bytes_in(const Box *box)
{
    return (HoloBytes){box->bytes, box->length};
}

static Number number_of(HoloDecimal value, uint16_t room[WIDE_GROUPS])
{
    HoloWideDecimal wide;
    if (holo_decimal_widen(value, &wide))
        return number_of_units(wide.units, wide.scale, room);
    return value == HOLO_DECIMAL_NAN ? (Number){.sign = NOT_A_NUMBER}
                                     : parse(bytes_in(holo_decimal_box(value)));
}

static bool widen(const Number *number, HoloWideDecimal *wide)
{
    if (!is_finite(number) || number->scale > HOLO_DECIMAL_MAX_SCALE)
        return false;
    *wide = (HoloWideDecimal){0, number->scale};
    if (number->count == 0)
        return true;

    /* The last group stands for this power of ten, in units. */
    int exponent = (number->weight - number->count + 1) * GROUP_DIGITS + number->scale;
    int first = load_16(number->groups, 0);
    int digits = 1 + (first >= 10) + (first >= 100) + (first >= 1000) +
                 (number->count - 1) * GROUP_DIGITS + exponent;
    if (digits > HOLO_DECIMAL_MAX_SCALE || exponent <= -GROUP_DIGITS)
        return false;

    __int128 units = 0;
    for (int i = 0; i < number->count - 1; i++)
        units = units * GROUP_BASE + load_16(number->groups, i);
    int last = load_16(number->groups, number->count - 1);
    if (exponent >= 0)
        units = (units * GROUP_BASE + last) * holo_powers_of_ten[exponent];
    else
        units = units * holo_powers_of_ten[GROUP_DIGITS + exponent] +
                last / (int)holo_powers_of_ten[-exponent];
    wide->units = number->sign == NEGATIVE ? -units : units;
    return true;
}

static Box *new_box(size_t length, int scale, HoloArena *arena)
{
    Box *box = holo_alloc_aligned(arena, sizeof(Box) + length, _Alignof(Box));
    box->length = (uint32_t)length;
    box->scale = scale;
    return box;
}

static HoloDecimal boxed(const Box *box)
{
    return (HoloDecimal)((uint64_t)(uintptr_t)box << 8 | HOLO_DECIMAL_BOXED);
}

static HoloDecimal box_of_number(const Number *number, HoloArena *arena)
{
    uint16_t header[2] = {0, (uint16_t)number->weight};
    size_t header_size = sizeof header[0];
    bool negative = number->sign == NEGATIVE;
    if (!is_finite(number)) {
        header[0] = number->sign == PLUS_INFINITY    ? SPECIAL_INFINITY
                    : number->sign == MINUS_INFINITY ? SPECIAL_MINUS_INFINITY
                                                     : SPECIAL_NAN;
    } else if (number->scale <= SHORT_MAX_SCALE && number->weight <= SHORT_MAX_WEIGHT &&
               number->weight >= -SHORT_MAX_WEIGHT - 1) {
        header[0] = (uint16_t)(FORM_SHORT | (negative ? SHORT_NEGATIVE : 0) |
                               number->scale << SHORT_SCALE_SHIFT |
                               (number->weight & (2 * SHORT_MAX_WEIGHT + 1)));
    } else {
        if (number->weight != (int16_t)number->weight || number->scale > LONG_MAX_SCALE)
            holo_raise(HOLO_OUT_OF_RANGE, "value overflows numeric format");
        header[0] = (uint16_t)((negative ? FORM_NEGATIVE : 0) | number->scale);
        header_size = sizeof header;
    }
    size_t groups_size = sizeof(uint16_t) * (size_t)number->count;
    Box *box = new_box(header_size + groups_size, IS_STORED, arena);
    memcpy(box->bytes, header, header_size);
    if (groups_size != 0)
        memcpy(box->bytes + header_size, number->groups, groups_size);
    return boxed(box);
}

static HoloDecimal decimal_of(const Number *number, HoloArena *arena)
{
    HoloWideDecimal wide;
    if (widen(number, &wide))
        return holo_decimal_from_units(wide.units, (unsigned)wide.scale, arena);
    return number->sign == NOT_A_NUMBER ? HOLO_DECIMAL_NAN : box_of_number(number, arena);
}

HoloDecimal holo_decimal_from_stored(HoloBytes stored, HoloArena *arena)
{
    Number number = parse(stored);
    for (int i = 0; i < number.count; i++)
        holo_check_stored(load_16(number.groups, i) < GROUP_BASE, "numeric value");
    return decimal_of(&number, arena);
}

HoloBytes holo_decimal_to_stored(HoloDecimal value, HoloArena *arena)
{
    if (holo_decimal_tag(value) == HOLO_DECIMAL_BOXED &&
        holo_decimal_box(value)->scale == IS_STORED)
        return bytes_in(holo_decimal_box(value));
    uint16_t room[WIDE_GROUPS];
    Number number = number_of(value, room);
    return bytes_in(holo_decimal_box(box_of_number(&number, arena)));
}

static bool is_below(__int128 units, __int128 magnitude)
{
    return units > -magnitude && units < magnitude;
}

HoloDecimal holo_decimal_from_units(__int128 units, unsigned scale, HoloArena *arena)
{
    if (scale > HOLO_DECIMAL_MAX_SCALE ||
        !is_below(units, holo_powers_of_ten[HOLO_DECIMAL_MAX_SCALE])) {
        uint16_t room[WIDE_GROUPS];
        Number number = number_of_units(units, (int)scale, room);
        return box_of_number(&number, arena);
    }
    if (is_below(units, HOLO_DECIMAL_MAX_UNITS + 1))
        return holo_decimal((int64_t)units, scale);
    Box *box = new_box(sizeof units, (int)scale, arena);
    memcpy(box->bytes, &units, sizeof units);
    return boxed(box);
}

void holo_decimals_from_wide(const HoloWideDecimal *wide, uint32_t count, HoloDecimal *out,
                             HoloArena *arena)
{
    const size_t size = sizeof(Box) + sizeof wide->units;
    char *next = holo_alloc(arena, size * count);
    for (uint32_t i = 0; i < count; i++, next += size) {
        Box *box = (Box *)next;
        box->length = sizeof wide->units;
        box->scale = wide[i].scale;
        memcpy(box->bytes, &wide[i].units, sizeof wide->units);
        int64_t is_small = -(int64_t)((unsigned __int128)(wide[i].units + HOLO_DECIMAL_MAX_UNITS) <=
                                      (unsigned __int128)2 * HOLO_DECIMAL_MAX_UNITS);
        out[i] = (holo_decimal((int64_t)wide[i].units, (unsigned)wide[i].scale) & is_small) |
                 (boxed(box) & ~is_small);
    }
}

HoloDecimal holo_decimal_copy(HoloDecimal value, HoloArena *arena)
{
    if (holo_decimal_tag(value) != HOLO_DECIMAL_BOXED)
        return value;
    const Box *box = holo_decimal_box(value);
    Box *copy = new_box(box->length, box->scale, arena);
    memcpy(copy->bytes, box->bytes, box->length);
    return boxed(copy);
}

HoloDecimal holo_decimal_trim(HoloDecimal value, HoloArena *arena)
{
    uint16_t room[WIDE_GROUPS];
    Number number = number_of(value, room);
    number.scale = 0;
    if (number.count > 0) {
        int scale = (number.count - 1 - number.weight) * GROUP_DIGITS;
        for (int last = load_16(number.groups, number.count - 1); last % 10 == 0; last /= 10)
            scale--;
        number.scale = HOLO_MAX(scale, 0);
    }
    return decimal_of(&number, arena);
}

static int compare_magnitudes(const Number *left, const Number *right)
{
    if (left->count != 0 && right->count != 0 && left->weight != right->weight)
        return left->weight > right->weight ? 1 : -1;
    for (int i = 0; i < HOLO_MIN(left->count, right->count); i++) {
        int difference = load_16(left->groups, i) - load_16(right->groups, i);
        if (difference != 0)
            return difference > 0 ? 1 : -1;
    }
    return (left->count > right->count) - (left->count < right->count);
}

static int compare_numbers(Number left, Number right)
{
    if (left.sign != right.sign)
        return left.sign > right.sign ? 1 : -1;
    return left.sign == NEGATIVE ? compare_magnitudes(&right, &left)
                                 : compare_magnitudes(&left, &right);
}

int holo_decimal_compare_stored(HoloBytes left, HoloBytes right)
{
    return compare_numbers(parse(left), parse(right));
}

/* Brings two values to the greater of their scales, if they then have at most 37 digits. */
static inline bool align(HoloDecimal left, HoloDecimal right, __int128 units[2], unsigned *scale)
{
    HoloWideDecimal wide[2];
    if (!holo_decimal_widen(left, &wide[0]) || !holo_decimal_widen(right, &wide[1]))
        return false;
    *scale = (unsigned)HOLO_MAX(wide[0].scale, wide[1].scale);
    for (int i = 0; i < 2; i++) {
        int added = (int)*scale - wide[i].scale;
        int room = HOLO_DECIMAL_MAX_SCALE - 1 - added;
        if (room < 0 || !is_below(wide[i].units, holo_powers_of_ten[room]))
            return false;
        units[i] = wide[i].units * holo_powers_of_ten[added];
    }
    return true;
}

int holo_decimal_compare(HoloDecimal left, HoloDecimal right)
{
    if (holo_decimal_is_small(left) && holo_decimal_tag(left) == holo_decimal_tag(right))
        return (left > right) - (left < right);
    __int128 units[2];
    unsigned scale;
    if (align(left, right, units, &scale))
        return (units[0] > units[1]) - (units[0] < units[1]);

    uint16_t rooms[2][WIDE_GROUPS];
    return compare_numbers(number_of(left, rooms[0]), number_of(right, rooms[1]));
}

static HoloDecimal add_finite(const Number *larger, const Number *smaller, HoloArena *arena)
{
    int top = HOLO_MAX(larger->weight, smaller->weight) + 1;
    int bottom = HOLO_MIN(larger->weight - larger->count, smaller->weight - smaller->count) + 1;
    int count = top - bottom + 1;
    uint16_t room[4 * WIDE_GROUPS];
    uint16_t *groups = count <= 4 * WIDE_GROUPS ? room : HOLO_ARRAY(arena, uint16_t, count);

    int direction = larger->sign == smaller->sign ? 1 : -1;
    int carry = 0;
    for (int weight = bottom; weight <= top; weight++) {
        int sum =
            group_of_weight(larger, weight) + direction * group_of_weight(smaller, weight) + carry;
        carry = sum < 0 ? -1 : sum >= GROUP_BASE;
        groups[top - weight] = (uint16_t)(sum - carry * GROUP_BASE);
    }
    Number sum = trimmed((Number){larger->sign, top, HOLO_MAX(larger->scale, smaller->scale), count,
                                  (const char *)groups});
    return decimal_of(&sum, arena);
}

HoloDecimal holo_decimal_add(HoloDecimal left, HoloDecimal right, HoloArena *arena)
{
    __int128 units[2];
    unsigned scale;
    if (align(left, right, units, &scale))
        return holo_decimal_from_units(units[0] + units[1], scale, arena);

    uint16_t rooms[2][WIDE_GROUPS];
    Number a = number_of(left, rooms[0]);
    Number b = number_of(right, rooms[1]);
    if (is_finite(&a) && is_finite(&b))
        return compare_magnitudes(&a, &b) >= 0 ? add_finite(&a, &b, arena)
                                               : add_finite(&b, &a, arena);
    if (!is_finite(&a) && !is_finite(&b) && a.sign != b.sign)
        return HOLO_DECIMAL_NAN;
    return holo_decimal_copy(is_finite(&a) ? right : left, arena);
}

/* A value that is finite and not zero, cut short after enough groups for both parts of a rank. */
static HoloWideDecimal leading_groups(const Number *number)
{
    const int count = 9;
    HoloWideDecimal wide = {0, (count - 1 - number->weight) * GROUP_DIGITS};
    for (int i = 0; i < count; i++)
        wide.units = wide.units * GROUP_BASE + group_of_weight(number, number->weight - i);
    wide.units *= number->sign == NEGATIVE ? -1 : 1;
    return wide;
}

/* The first part also has the exponent. All values that are too far out for that tie. */
int64_t holo_decimal_rank(HoloDecimal value, int part, bool *has_more)
{
    const int part_digits = 16;
    const int most_exponent = 450;
    const uint64_t part_limit = (uint64_t)holo_powers_of_ten[part_digits];
    HoloWideDecimal wide;
    if (!holo_decimal_widen(value, &wide)) {
        uint16_t room[WIDE_GROUPS];
        Number number = number_of(value, room);
        if (number.count == 0)
            return number.sign == ZERO             ? 0
                   : number.sign == MINUS_INFINITY ? INT64_MIN
                                                   : INT64_MAX - (number.sign == PLUS_INFINITY);
        wide = leading_groups(&number);
        *has_more = true;
    }
    if (wide.units == 0)
        return 0;
    unsigned __int128 magnitude = (unsigned __int128)(wide.units < 0 ? -wide.units : wide.units);
    int digits = holo_count_digits(magnitude);
    int exponent = HOLO_MAX(HOLO_MIN(digits - wide.scale, most_exponent), -most_exponent);
    int dropped = digits - (part + 1) * part_digits;
    unsigned __int128 unit =
        (unsigned __int128)holo_powers_of_ten[dropped < 0 ? -dropped : dropped];
    unsigned __int128 kept = dropped <= 0 ? magnitude * unit : magnitude / unit;
    *has_more |= dropped > 0 && kept * unit != magnitude;
    if (exponent == most_exponent || exponent == -most_exponent)
        kept = 0;
    uint64_t rank = part == 0
                        ? (uint64_t)(exponent + most_exponent + 1) * part_limit + (uint64_t)kept
                        : (uint64_t)(kept % part_limit);
    return wide.units < 0 ? -(int64_t)rank : (int64_t)rank;
}
