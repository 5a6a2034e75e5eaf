/*
 * PostgreSQL's numeric in one word.
 *
 * The low byte is a tag. Up to HOLO_DECIMAL_MAX_SCALE it is the display scale, and the other 56
 * bits are the signed value times ten to that scale: so words of one scale add and compare as
 * integers. A value that does not fit, or an infinity, is boxed: the other bits point to it, in a
 * form that only these functions know. A value that fits is never boxed.
 */
#pragma once

#include "core/base/bits.h"
#include "core/vector/value.h"

#define HOLO_DECIMAL_MAX_SCALE 38
#define HOLO_DECIMAL_MAX_UNITS ((INT64_C(1) << 55) - 1) /* the least is its negation */
#define HOLO_DECIMAL_NAN ((HoloDecimal)0xFE)
#define HOLO_DECIMAL_BOXED 0xFF

static inline HoloDecimal holo_decimal(int64_t units, unsigned scale)
{
    return (HoloDecimal)((uint64_t)units << 8 | scale);
}

static inline unsigned holo_decimal_tag(HoloDecimal value)
{
    return (unsigned)(value & 0xFF);
}

/* Whether the tag is a scale, so that the value is neither boxed nor NaN. */
static inline bool holo_decimal_is_small(HoloDecimal value)
{
    return holo_decimal_tag(value) <= HOLO_DECIMAL_MAX_SCALE;
}

static inline int64_t holo_decimal_units(HoloDecimal value)
{
    return value >> 8;
}

/*
 * From and to PostgreSQL's stored format, without the varlena header and at any alignment. The
 * first checks its input, and copies it if it must be boxed. The second gives what PostgreSQL
 * itself would store, and may point into the box.
 */
HoloDecimal holo_decimal_from_stored(HoloBytes stored, HoloArena *arena);
HoloBytes holo_decimal_to_stored(HoloDecimal value, HoloArena *arena);

HoloDecimal holo_decimal_copy(HoloDecimal value, HoloArena *arena);

/* The same number with the least scale that shows all its digits. */
HoloDecimal holo_decimal_trim(HoloDecimal value, HoloArena *arena);

/* As numeric_cmp. */
int holo_decimal_compare(HoloDecimal left, HoloDecimal right);
int holo_decimal_compare_stored(HoloBytes left, HoloBytes right);

/* As numeric_add, for any two values. Raises HOLO_OUT_OF_RANGE past numeric's limits. */
HoloDecimal holo_decimal_add(HoloDecimal left, HoloDecimal right, HoloArena *arena);

/* A finite value of up to 38 digits, as `units` / 10^`scale`. */
typedef struct HoloWideDecimal {
    __int128 units;
    int scale;
} HoloWideDecimal;

/* For exponents up to HOLO_DECIMAL_MAX_SCALE. */
extern const __int128 holo_powers_of_ten[HOLO_DECIMAL_MAX_SCALE + 1];

static inline int holo_count_digits(unsigned __int128 magnitude)
{
    uint64_t high = (uint64_t)(magnitude >> 64);
    unsigned bits = high != 0 ? 64 + holo_bit_width(high) : holo_bit_width((uint64_t)magnitude);
    int digits = (int)(bits * 1233 >> 12); /* 1233 / 4096 is just under log10(2) */
    return digits + (magnitude >= (unsigned __int128)holo_powers_of_ten[digits]);
}

/*
 * Part 0 or 1 of a key that never falls as the value rises, and is the same for equal values: each
 * has 16 more digits. Sets `has_more` if the parts so far may not tell it from every other value.
 */
int64_t holo_decimal_rank(HoloDecimal value, int part, bool *has_more);

/* What a box holds: stored bytes; or, for whatever can be widened, a 128-bit integer. */
typedef struct HoloDecimalBox {
    uint32_t length;
    int32_t scale; /* of the integer, or negative */
    char bytes[];
} HoloDecimalBox;

static inline const HoloDecimalBox *holo_decimal_box(HoloDecimal boxed)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (const HoloDecimalBox *)(uintptr_t)((uint64_t)boxed >> 8);
}

/* For a value that will soon be read, and may lie anywhere. */
static inline void holo_decimal_prefetch(HoloDecimal value)
{
    __builtin_prefetch(holo_decimal_tag(value) == HOLO_DECIMAL_BOXED ? holo_decimal_box(value)
                                                                     : NULL);
}

/* False if the value is not finite, has more than 38 digits, or has a scale above 38. */
static inline bool holo_decimal_widen(HoloDecimal value, HoloWideDecimal *wide)
{
    if (holo_decimal_is_small(value)) {
        *wide = (HoloWideDecimal){holo_decimal_units(value), (int)holo_decimal_tag(value)};
        return true;
    }
    if (value == HOLO_DECIMAL_NAN || holo_decimal_box(value)->scale < 0)
        return false;
    memcpy(&wide->units, holo_decimal_box(value)->bytes, sizeof wide->units);
    wide->scale = holo_decimal_box(value)->scale;
    return true;
}

HoloDecimal holo_decimal_from_units(__int128 units, unsigned scale, HoloArena *arena);

/* The same for values that can be widened, with no branch on their size. */
void holo_decimals_from_wide(const HoloWideDecimal *wide, uint32_t count, HoloDecimal *out,
                             HoloArena *arena);
