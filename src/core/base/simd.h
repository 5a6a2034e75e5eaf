/* Choosing an instruction set at run time. Every level must give the same answers. */
#pragma once

typedef enum HoloSimd {
    HOLO_SIMD_PORTABLE,
    HOLO_SIMD_AVX2,   /* with BMI1, BMI2 and POPCNT */
    HOLO_SIMD_AVX512, /* F, BW, DQ, VL, VBMI and VBMI2 */
} HoloSimd;

/* The level in use. It changes only while no job runs. */
extern HoloSimd holo_simd;

/* Uses the best level that the CPU has, up to `ceiling`. */
void holo_simd_choose(HoloSimd ceiling);

#define HOLO_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#define HOLO_X86 1
#include <immintrin.h>
#define HOLO_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt")))
#define HOLO_AVX512                                                                                \
    __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,avx512f,avx512bw,avx512dq,avx512vl,"         \
                          "avx512vbmi,avx512vbmi2")))
#else
#define HOLO_X86 0
#define HOLO_AVX2
#define HOLO_AVX512
#endif

/*
 * Defines the static function `name` from the HOLO_INLINE function `name##_body`, which the
 * compiler vectorizes once for each level:
 *
 *     HOLO_DISPATCH(int64_t, sum, (const int64_t *values, uint32_t count), (values, count))
 */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOLO_DISPATCH(Result, name, parameters, arguments)                                         \
    HOLO_AVX512 static Result name##_avx512 parameters                                             \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    HOLO_AVX2 static Result name##_avx2 parameters                                                 \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    static Result name parameters                                                                  \
    {                                                                                              \
        return holo_simd == HOLO_SIMD_AVX512 ? name##_avx512 arguments                             \
               : holo_simd == HOLO_SIMD_AVX2 ? name##_avx2 arguments                               \
                                             : name##_body arguments;                              \
    }
// NOLINTEND(bugprone-macro-parentheses)
