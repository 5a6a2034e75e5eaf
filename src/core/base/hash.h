/* Hashes. They are the same on every build and CPU, so they may be stored. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Every bit of the result depends on every bit of the word. */
static inline uint64_t holo_hash_word(uint64_t word)
{
    word = (word ^ (word >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ (word >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return word ^ (word >> 32);
}

/* XXH3, for keys. */
uint64_t holo_hash_bytes(const void *data, size_t length);

/* Seeded XXH3, for checksums of pages and other long inputs. */
uint64_t holo_checksum(const void *data, size_t length, uint64_t seed);

/* What holo_checksum calls on a CPU with AVX2. */
uint64_t holo_checksum_avx2(const void *data, size_t length, uint64_t seed);
