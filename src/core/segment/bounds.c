#include "core/segment/bounds.h"

#include "core/base/simd.h"
#include "core/codec/bitpack.h"
#include "core/vector/decimal.h"

static int compare_words(HoloType type, int64_t left, int64_t right)
{
    return holo_value_compare(type, NULL, (HoloValue){.integer = left},
                              (HoloValue){.integer = right});
}

static bool is_boxed(HoloType type, int64_t word)
{
    return type == HOLO_DECIMAL && holo_decimal_tag(word) == HOLO_DECIMAL_BOXED;
}

static HoloWordBounds make_bounds(HoloType type, int64_t min, int64_t max, unsigned flags)
{
    bool has_box = is_boxed(type, min) || is_boxed(type, max);
    return (HoloWordBounds){has_box ? 0 : flags | HOLO_HAS_BOUNDS, min, max};
}

HOLO_INLINE void rank_floats_body(const int64_t *words, uint32_t count, int64_t *restrict ranks)
{
    for (size_t index = 0; index < count; index++)
        ranks[index] = holo_float_rank(((HoloValue){.integer = words[index]}).real);
}
HOLO_DISPATCH(void, rank_floats, (const int64_t *words, uint32_t count, int64_t *restrict ranks),
              (words, count, ranks))

static size_t find_word(const int64_t *words, uint32_t count, int64_t word)
{
    size_t index = 0;
    while (index + 1 < count && words[index] != word)
        index++;
    return index;
}

static HoloRange bound_floats(const int64_t *words, uint32_t count)
{
    int64_t ranks[HOLO_VECTOR_ROWS];
    rank_floats(words, count, ranks);
    HoloRange range = holo_find_range(ranks, count);
    return (HoloRange){words[find_word(ranks, count, range.min)],
                       words[find_word(ranks, count, range.max)]};
}

static HoloRange bound_decimals(const int64_t *words, uint32_t count)
{
    HoloRange range = {words[0], words[0]};
    for (uint32_t index = 1; index < count; index++) {
        if (holo_decimal_compare(words[index], range.min) < 0)
            range.min = words[index];
        else if (holo_decimal_compare(words[index], range.max) > 0)
            range.max = words[index];
    }
    return range;
}

HoloWordBounds holo_bound_words(HoloType type, const int64_t *words, uint32_t count)
{
    HoloVector vector = {
        .type = type == HOLO_FLOAT ? HOLO_INT : type,
        .count = count,
        .ints = words,
    };
    holo_vector_measure(&vector);
    unsigned flags = vector.min == vector.max ? HOLO_IS_UNIFORM : 0;
    if (type != HOLO_FLOAT && vector.has_range)
        return make_bounds(type, vector.min, vector.max, flags | HOLO_HAS_RANGE);
    HoloRange range =
        type == HOLO_FLOAT ? bound_floats(words, count) : bound_decimals(words, count);
    return make_bounds(type, range.min, range.max, flags);
}

HoloWordBounds holo_merge_bounds(HoloType type, HoloWordBounds left, HoloWordBounds right)
{
    unsigned flags = left.flags & right.flags;
    if (left.min != right.min)
        flags &= ~(unsigned)HOLO_IS_UNIFORM;
    if (type == HOLO_DECIMAL && holo_decimal_tag(left.min ^ right.min) != 0)
        flags &= ~(unsigned)HOLO_HAS_RANGE;
    return make_bounds(type, compare_words(type, right.min, left.min) < 0 ? right.min : left.min,
                       compare_words(type, right.max, left.max) > 0 ? right.max : left.max, flags);
}

/* A key is a string's first sixteen bytes, as two numbers. */
HoloKeyedStrings holo_key_strings(const HoloBytes *strings, uint32_t count, HoloArena *arena)
{
    uint64_t *keys = HOLO_ARRAY(arena, uint64_t, 2 * (size_t)count);
    for (size_t index = 0; index < count; index++) {
        __builtin_prefetch(strings[HOLO_MIN(index + 32, count - 1)].data);
        for (size_t half = 0; half < 2; half++) {
            size_t length = strings[index].length;
            size_t held = HOLO_MIN(length - HOLO_MIN(length, 8 * half), 8);
            uint64_t word = __builtin_bswap64(holo_load_word(strings[index].data + 8 * half));
            keys[2 * index + half] = held == 8 ? word : word & ~(UINT64_MAX >> 8 * held);
        }
    }
    return (HoloKeyedStrings){strings, keys};
}

static inline unsigned __int128 key_of(HoloKeyedStrings keyed, size_t code)
{
    return (unsigned __int128)keyed.keys[2 * code] << 64 | keyed.keys[2 * code + 1];
}

static bool precedes(HoloKeyedStrings keyed, uint32_t left, uint32_t right)
{
    if (key_of(keyed, left) != key_of(keyed, right))
        return key_of(keyed, left) < key_of(keyed, right);
    return left != right && holo_bytes_compare(keyed.strings[left], keyed.strings[right]) < 0;
}

HoloCodeBounds holo_bound_codes(HoloKeyedStrings keyed, const uint32_t *codes, uint32_t count)
{
    HoloCodeBounds bounds = {codes[0], codes[0]};
    /* Often a bound is a frequent string, so those rows are dropped without a branch. */
    for (uint32_t first = 0; first < count; first += 64) {
        unsigned __int128 least = key_of(keyed, bounds.least);
        unsigned __int128 greatest = key_of(keyed, bounds.greatest);
        uint32_t rivals[64];
        uint32_t found = 0;
        for (uint32_t index = first; index < HOLO_MIN(first + 64, count); index++) {
            uint32_t code = codes[index];
            unsigned __int128 key = key_of(keyed, code);
            rivals[found] = code;
            found += ((key <= least) | (key >= greatest)) & (code != bounds.least) &
                     (code != bounds.greatest);
        }
        for (uint32_t index = 0; index < found; index++) {
            if (precedes(keyed, rivals[index], bounds.least))
                bounds.least = rivals[index];
            else if (precedes(keyed, bounds.greatest, rivals[index]))
                bounds.greatest = rivals[index];
        }
    }
    return bounds;
}

static HoloStoredText truncate_text(HoloBytes string)
{
    HoloStoredText text = {.length = (uint8_t)HOLO_MIN(string.length, sizeof text.bytes)};
    memcpy(text.bytes, string.data, text.length);
    return text;
}

HoloStoredTextBounds holo_store_text_bounds(HoloBytes min, HoloBytes max)
{
    HoloStoredTextBounds bounds = {truncate_text(min), truncate_text(max)};
    if (max.length == bounds.max.length)
        return bounds;
    uint8_t *bytes = (uint8_t *)bounds.max.bytes;
    while (bounds.max.length > 0 && bytes[bounds.max.length - 1] == 0xFF)
        bytes[--bounds.max.length] = 0;
    if (bounds.max.length == 0)
        bounds.max.length = HOLO_UNBOUNDED_TEXT;
    else
        bytes[bounds.max.length - 1]++;
    return bounds;
}
