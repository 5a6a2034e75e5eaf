/* xxHash picks its instructions when it is compiled, so its AVX2 form needs a file to itself. */
#include "core/base/hash.h"

#if defined(__x86_64__)
#pragma GCC target("avx2")
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t holo_checksum_avx2(const void *data, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, length, seed);
}
#endif
