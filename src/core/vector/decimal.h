/*
 * PostgreSQL's numeric in one word.
 *
 * The low byte is a tag. Up to HOLO_DECIMAL_MAX_SCALE it is the display scale, and the other 56
 * bits are the signed value times ten to that scale: so words of one scale add and compare as
 * integers. A value that does not fit, or an infinity, is boxed: the other bits point to it, in a
 * form that only these functions know. A value that fits is never boxed.
 */
#pragma once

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

HoloDecimal holo_decimal_from_units(__int128 units, unsigned scale, HoloArena *arena);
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

/* False if the value is not finite, has more than 38 digits, or has a scale above 38. */
bool holo_decimal_widen(HoloDecimal value, HoloWideDecimal *wide);

/* For exponents up to HOLO_DECIMAL_MAX_SCALE. */
extern const __int128 holo_powers_of_ten[HOLO_DECIMAL_MAX_SCALE + 1];
