/* A Bloom filter in which each key sets bits of one word, so that a probe reads eight bytes. */
#pragma once

#include <stdint.h>

/* Eight bits a key let about one absent key in thirty pass. */
static inline uint32_t holo_bloom_words(uint32_t keys)
{
    return keys / 8 + 4;
}

static inline uint32_t holo_bloom_word(uint64_t hash, uint32_t words)
{
    return (uint32_t)((hash >> 32) * words >> 32);
}

static inline uint64_t holo_bloom_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63) |
           UINT64_C(1) << (hash >> 12 & 63) | UINT64_C(1) << (hash >> 18 & 63);
}
