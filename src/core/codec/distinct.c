#include "core/codec/distinct.h"

#include <math.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/simd.h"
#include "core/base/threads.h"

/* A slot holds a code plus one in its low bits, and a part of the hash above them. */
#define CODE_MASK ((uint32_t)HOLO_DISTINCT_MAX_ROWS)

/* Rows are hashed this far ahead of their probes, so that the cache misses overlap. */
#define BATCH 64

HOLO_INLINE uint64_t hash_row(const void *values, uint32_t row, bool is_bytes)
{
    if (!is_bytes)
        return holo_hash_word(((const uint64_t *)values)[row]);
    HoloBytes value = ((const HoloBytes *)values)[row];
    return holo_hash_bytes(value.data, value.length);
}

HOLO_INLINE bool rows_equal(const void *values, uint32_t left, uint32_t right, bool is_bytes)
{
    if (!is_bytes)
        return ((const int64_t *)values)[left] == ((const int64_t *)values)[right];
    const HoloBytes *bytes = values;
    return bytes[left].length == bytes[right].length &&
           (bytes[left].length == 0 || holo_bytes_equal(bytes[left], bytes[right]));
}

HOLO_INLINE uint32_t find_or_add(HoloDistinct *distinct, uint32_t *slots, uint32_t mask,
                                 const void *values, uint32_t row, uint64_t hash, bool is_bytes)
{
    uint32_t tag = (uint32_t)(hash >> 32) & ~CODE_MASK;
    uint32_t index = (uint32_t)hash & mask;
    for (uint32_t step = 1; slots[index] != 0; index = (index + step++) & mask) {
        uint32_t code = (slots[index] ^ tag) - 1;
        if (code < CODE_MASK && rows_equal(values, distinct->first_rows[code], row, is_bytes))
            return code;
    }
    distinct->hashes[distinct->count] = hash;
    distinct->first_rows[distinct->count++] = row;
    slots[index] = tag | distinct->count;
    return distinct->count - 1;
}

HOLO_INLINE HoloDistinct find_distinct(const void *values, uint32_t rows, HoloArena *arena,
                                       bool is_bytes)
{
    HoloDistinct distinct = {
        .codes = HOLO_ARRAY(arena, uint32_t, rows),
        .first_rows = HOLO_ARRAY(arena, uint32_t, rows),
        .hashes = HOLO_ARRAY(arena, uint64_t, rows),
    };
    uint32_t mask = (1U << holo_bit_width(rows + rows / 2)) - 1;
    uint32_t *slots = HOLO_ZEROS(arena, uint32_t, (size_t)mask + 1);
    for (uint32_t first = 0; first < rows; first += BATCH) {
        uint32_t count = HOLO_MIN(rows - first, BATCH);
        uint64_t hashes[BATCH];
        for (uint32_t index = 0; index < count; index++) {
            uint32_t row = first + index;
            if (is_bytes && row + BATCH < rows) {
                const char *ahead = ((const HoloBytes *)values)[row + BATCH].data;
                __builtin_prefetch(ahead);
                __builtin_prefetch(ahead + HOLO_READ_SLACK);
            }
            hashes[index] = hash_row(values, row, is_bytes);
            __builtin_prefetch(&slots[hashes[index] & mask]);
        }
        for (uint32_t index = 0; index < count; index++)
            distinct.codes[first + index] =
                find_or_add(&distinct, slots, mask, values, first + index, hashes[index], is_bytes);
        if (is_bytes)
            holo_poll();
    }
    return distinct;
}

HoloDistinct holo_distinct_bytes(const HoloBytes *values, uint32_t rows, HoloArena *arena)
{
    return find_distinct(values, rows, arena, true);
}

HoloDistinct holo_distinct_words(const int64_t *values, uint32_t rows, HoloArena *arena)
{
    return find_distinct(values, rows, arena, false);
}

/* Byte stores do not wait for one another, as bits set in one word would. */
HOLO_INLINE size_t count_buckets_body(const int64_t *values, uint32_t rows, uint8_t *buckets,
                                      unsigned bits)
{
    for (size_t first = 0; first < rows; first += BATCH) {
        uint32_t indexes[BATCH];
        size_t count = HOLO_MIN(rows - first, BATCH);
        for (size_t index = 0; index < count; index++)
            indexes[index] = holo_hash_word((uint64_t)values[first + index]) >> (64 - bits);
        for (size_t index = 0; index < count; index++)
            buckets[indexes[index]] = 1;
    }
    uint32_t hit = 0;
    for (size_t bucket = 0; bucket < (size_t)1 << bits; bucket++)
        hit += buckets[bucket];
    return hit;
}
HOLO_DISPATCH(size_t, count_buckets,
              (const int64_t *values, uint32_t rows, uint8_t *buckets, unsigned bits),
              (values, rows, buckets, bits))

/* Linear counting: the share of buckets that no hash hits tells how many hashes there were. */
uint32_t holo_estimate_distinct(const int64_t *values, uint32_t rows, HoloArena *arena)
{
    unsigned bits = HOLO_MIN(holo_bit_width(rows) + 4, 15);
    size_t buckets = (size_t)1 << bits;
    size_t hit = count_buckets(values, rows, holo_alloc_zero(arena, buckets), bits);
    double estimate = (double)buckets * log((double)buckets / (double)(buckets - hit)) + 0.5;
    return estimate < rows ? (uint32_t)estimate : rows;
}
