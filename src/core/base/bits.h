/* Bitmaps of 64-bit words, lowest bit first, and small arithmetic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOLO_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HOLO_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t holo_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline bool holo_bit(const uint64_t *bitmap, size_t index)
{
    return (bitmap[index / 64] >> (index % 64)) & 1;
}

static inline void holo_set_bit(uint64_t *bitmap, size_t index)
{
    bitmap[index / 64] |= UINT64_C(1) << (index % 64);
}

static inline void holo_clear_bit(uint64_t *bitmap, size_t index)
{
    bitmap[index / 64] &= ~(UINT64_C(1) << (index % 64));
}

/* How many bits it takes to hold `value`; none for zero. */
static inline unsigned holo_bit_width(uint64_t value)
{
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

/* Visits the set bits of `word_count` words in order. `break` does not leave the loop. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOLO_FOR_EACH_BIT(index, bitmap, word_count)                                               \
    for (size_t index##_word = 0; index##_word < (word_count); index##_word++)                     \
        for (uint64_t index##_bits = (bitmap)[index##_word], index;                                \
             index##_bits != 0 &&                                                                  \
             (index = index##_word * 64 + (unsigned)__builtin_ctzll(index##_bits), true);          \
             index##_bits &= index##_bits - 1)
// NOLINTEND(bugprone-macro-parentheses)

/* The struct that `pointer` is a member of. */
#define HOLO_CONTAINER(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

#define HOLO_UNUSED __attribute__((unused))
