#include "core/base/hash.h"

#include "core/base/simd.h"

/* Inlined, XXH3 needs no library at run time. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t holo_hash_bytes(const void *data, size_t length)
{
    return XXH3_64bits(data, length);
}

uint64_t holo_checksum(const void *data, size_t length, uint64_t seed)
{
#if HOLO_X86
    if (holo_simd >= HOLO_SIMD_AVX2)
        return holo_checksum_avx2(data, length, seed);
#endif
    return XXH3_64bits_withSeed(data, length, seed);
}
