#include "core/base/simd.h"

HoloSimd holo_simd;

static HoloSimd best_of_cpu(void)
{
#if HOLO_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return HOLO_SIMD_PORTABLE;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vbmi2"))
        return HOLO_SIMD_AVX512;
    return HOLO_SIMD_AVX2;
#else
    return HOLO_SIMD_PORTABLE;
#endif
}

void holo_simd_choose(HoloSimd ceiling)
{
    HoloSimd best = best_of_cpu();
    holo_simd = best < ceiling ? best : ceiling;
}
