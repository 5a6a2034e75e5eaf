#include "core/vector/selection.h"

#include <string.h>

#include "core/base/simd.h"

static uint64_t low_bits(uint32_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

void holo_select_none(HoloSelection *rows, uint32_t span)
{
    *rows = (HoloSelection){.span = span};
}

void holo_select_all(HoloSelection *rows, uint32_t span)
{
    memset(rows->bits, 0xFF, sizeof rows->bits);
    for (uint32_t word = span / 64; word < HOLO_VECTOR_WORDS; word++)
        rows->bits[word] = word == span / 64 ? low_bits(span % 64) : 0;
    rows->span = rows->count = span;
}

HOLO_INLINE uint32_t count_bits_body(const uint64_t *bits)
{
    uint32_t count = 0;
    for (int word = 0; word < HOLO_VECTOR_WORDS; word++)
        count += (uint32_t)__builtin_popcountll(bits[word]);
    return count;
}
HOLO_DISPATCH(uint32_t, count_bits, (const uint64_t *bits), (bits))

void holo_selection_recount(HoloSelection *rows)
{
    rows->count = count_bits(rows->bits);
}

void holo_selection_remove(HoloSelection *rows, const uint64_t *bitmap)
{
    for (size_t word = 0; word < holo_words(rows->span); word++)
        rows->bits[word] &= ~bitmap[word];
    holo_selection_recount(rows);
}

/* BMI2's two shuffles of bits, and their portable forms. */
typedef uint64_t (*BitShuffle)(uint64_t bits, uint64_t mask);

static inline uint64_t deposit(uint64_t bits, uint64_t mask)
{
    uint64_t result = 0;
    for (; mask != 0; mask &= mask - 1, bits >>= 1)
        result |= mask & -mask & -(bits & 1);
    return result;
}

static inline uint64_t extract(uint64_t bits, uint64_t mask)
{
    uint64_t result = 0;
    for (unsigned taken = 0; mask != 0; mask &= mask - 1, taken++)
        result |= (uint64_t)((bits & mask & -mask) != 0) << taken;
    return result;
}

HOLO_INLINE void refine(HoloSelection *rows, const uint64_t *dense, BitShuffle deposit_bits)
{
    uint32_t taken = 0;
    for (size_t word = 0; word < holo_words(rows->span); word++) {
        uint32_t count = (uint32_t)__builtin_popcountll(rows->bits[word]);
        if (count == 0)
            continue;
        uint64_t bits = dense[taken / 64] >> (taken % 64);
        if (taken % 64 + count > 64)
            bits |= dense[taken / 64 + 1] << (64 - taken % 64);
        rows->bits[word] = deposit_bits(bits, rows->bits[word]);
        taken += count;
    }
}

HOLO_INLINE void compress_bits(const HoloSelection *rows, const uint64_t *from, uint64_t *to,
                               BitShuffle extract_bits)
{
    uint64_t packed[HOLO_VECTOR_WORDS + 1] = {0};
    uint32_t filled = 0;
    for (size_t word = 0; word < holo_words(rows->span); word++) {
        uint64_t bits = extract_bits(from[word], rows->bits[word]);
        packed[filled / 64] |= bits << (filled % 64);
        packed[filled / 64 + 1] |= bits >> 1 >> (63 - filled % 64);
        filled += (uint32_t)__builtin_popcountll(rows->bits[word]);
    }
    memcpy(to, packed, sizeof rows->bits);
}

#if HOLO_X86
HOLO_AVX2 static inline uint64_t deposit_bmi2(uint64_t bits, uint64_t mask)
{
    return _pdep_u64(bits, mask);
}

HOLO_AVX2 static inline uint64_t extract_bmi2(uint64_t bits, uint64_t mask)
{
    return _pext_u64(bits, mask);
}

HOLO_AVX2 static void refine_avx2(HoloSelection *rows, const uint64_t *dense)
{
    refine(rows, dense, deposit_bmi2);
}

HOLO_AVX2 static void compress_bits_avx2(const HoloSelection *rows, const uint64_t *from,
                                         uint64_t *to)
{
    compress_bits(rows, from, to, extract_bmi2);
}

/* Stores reach no further than the elements already read, so they stay within the span. */
HOLO_AVX512 static uint32_t compress_32_avx512(const HoloSelection *rows, const uint32_t *from,
                                               uint32_t *to)
{
    for (uint32_t row = 0; row + 64 <= rows->span; row += 64)
        for (uint32_t lane = 0; lane < 64; lane += 16) {
            __mmask16 mask = (__mmask16)(rows->bits[row / 64] >> lane);
            __m512i values = _mm512_loadu_si512(from + row + lane);
            _mm512_storeu_si512(to, _mm512_mask_compress_epi32(values, mask, values));
            to += __builtin_popcount(mask);
        }
    return rows->span / 64;
}

HOLO_AVX512 static uint32_t compress_64_avx512(const HoloSelection *rows, const int64_t *from,
                                               int64_t *to)
{
    for (uint32_t row = 0; row + 64 <= rows->span; row += 64)
        for (uint32_t lane = 0; lane < 64; lane += 8) {
            __mmask8 mask = (__mmask8)(rows->bits[row / 64] >> lane);
            __m512i values = _mm512_loadu_si512(from + row + lane);
            _mm512_storeu_si512(to, _mm512_mask_compress_epi64(values, mask, values));
            to += __builtin_popcount(mask);
        }
    return rows->span / 64;
}

HOLO_AVX512 static void positions_avx512(const HoloSelection *rows, uint16_t *positions)
{
    __m512i lanes = _mm512_set_epi16(31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16,
                                     15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    for (uint32_t row = 0; row < rows->span; row += 32) {
        __mmask32 mask = (__mmask32)(rows->bits[row / 64] >> (row % 64));
        _mm512_storeu_si512(positions, _mm512_mask_compress_epi16(lanes, mask, lanes));
        positions += __builtin_popcount(mask);
        lanes = _mm512_add_epi16(lanes, _mm512_set1_epi16(32));
    }
}

/* These three do whole words, and return how many rows that was. */
HOLO_AVX512 static uint32_t mark_within_avx512(const int64_t *values, uint32_t count, uint64_t low,
                                               uint64_t width, uint64_t *bitmap)
{
    __m512i lows = _mm512_set1_epi64((int64_t)low);
    __m512i widths = _mm512_set1_epi64((int64_t)width);
    uint32_t whole = count & ~63U;
    for (uint32_t row = 0; row < whole; row += 8) {
        __m512i offsets = _mm512_sub_epi64(_mm512_loadu_si512(values + row), lows);
        ((uint8_t *)bitmap)[row / 8] = _mm512_cmple_epu64_mask(offsets, widths);
    }
    return whole;
}

HOLO_AVX2 static uint32_t mark_within_avx2(const int64_t *values, uint32_t count, uint64_t low,
                                           uint64_t width, uint64_t *bitmap)
{
    /* AVX2 compares signed numbers only, so both sides have their top bit flipped. */
    __m256i lows = _mm256_set1_epi64x((int64_t)low ^ INT64_MIN);
    __m256i widths = _mm256_set1_epi64x((int64_t)width ^ INT64_MIN);
    uint32_t whole = count & ~63U;
    for (uint32_t row = 0; row < whole; row += 64) {
        uint64_t outside = 0;
        for (uint32_t lane = 0; lane < 64; lane += 4) {
            __m256i loaded = _mm256_loadu_si256((const __m256i *)(values + row + lane));
            __m256i beyond = _mm256_cmpgt_epi64(_mm256_sub_epi64(loaded, lows), widths);
            outside |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(beyond)) << lane;
        }
        bitmap[row / 64] = ~outside;
    }
    return whole;
}

HOLO_AVX2 static uint32_t mark_flags_avx2(const uint8_t *flags, uint32_t count, uint64_t *bitmap)
{
    uint32_t whole = count & ~63U;
    for (uint32_t row = 0; row < whole; row += 32) {
        __m256i loaded = _mm256_loadu_si256((const __m256i *)(flags + row));
        uint32_t set =
            ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(loaded, _mm256_setzero_si256()));
        memcpy((char *)bitmap + row / 8, &set, sizeof set);
    }
    return whole;
}
#endif

void holo_selection_refine(HoloSelection *rows, const uint64_t *dense)
{
    if (holo_selects_all(rows))
        for (size_t word = 0; word < holo_words(rows->span); word++)
            rows->bits[word] &= dense[word];
#if HOLO_X86
    else if (holo_simd >= HOLO_SIMD_AVX2)
        refine_avx2(rows, dense);
#endif
    else
        refine(rows, dense, deposit);
    holo_selection_recount(rows);
}

HoloSelection holo_selection_first(const HoloSelection *rows, uint32_t count)
{
    HoloSelection first = *rows;
    if (rows->count > count) {
        HoloSelection dense;
        holo_select_all(&dense, count);
        holo_selection_refine(&first, dense.bits);
    }
    return first;
}

HoloSelection holo_selection_within(const HoloSelection *part, const HoloSelection *whole)
{
    HoloSelection dense;
    holo_compress_bits(whole, part->bits, dense.bits);
    dense.span = whole->count;
    dense.count = part->count;
    return dense;
}

void holo_compress_bits(const HoloSelection *rows, const uint64_t *from, uint64_t *to)
{
#if HOLO_X86
    if (holo_simd >= HOLO_SIMD_AVX2) {
        compress_bits_avx2(rows, from, to);
        return;
    }
#endif
    compress_bits(rows, from, to, extract);
}

/* Below this density, visiting the set bits beats a pass over every element. */
static bool wants_wide_pass(const HoloSelection *rows)
{
    return holo_simd == HOLO_SIMD_AVX512 && rows->count > rows->span / 32;
}

void holo_selection_positions(const HoloSelection *rows, uint16_t *positions)
{
#if HOLO_X86
    if (wants_wide_pass(rows)) {
        positions_avx512(rows, positions);
        return;
    }
#endif
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span))
        *positions++ = (uint16_t)row;
}

/* Packs the elements of every word from `first_word` on, behind those of the earlier words. */
HOLO_INLINE void compress_rest(const HoloSelection *rows, size_t first_word, const char *from,
                               char *to, size_t width)
{
    size_t words = holo_words(rows->span) - first_word;
    size_t filled = rows->count;
    if (first_word == 0)
        filled = 0;
    else if (words > 0)
        filled -= (size_t)__builtin_popcountll(rows->bits[first_word]);
    HOLO_FOR_EACH_BIT (row, rows->bits + first_word, words)
        memmove(to + width * filled++, from + width * (first_word * 64 + row), width);
}

void holo_compress_32(const HoloSelection *rows, const uint32_t *from, uint32_t *to)
{
    uint32_t words_done = 0;
#if HOLO_X86
    if (wants_wide_pass(rows))
        words_done = compress_32_avx512(rows, from, to);
#endif
    compress_rest(rows, words_done, (const char *)from, (char *)to, sizeof *from);
}

void holo_compress_64(const HoloSelection *rows, const int64_t *from, int64_t *to)
{
    uint32_t words_done = 0;
#if HOLO_X86
    if (wants_wide_pass(rows))
        words_done = compress_64_avx512(rows, from, to);
#endif
    compress_rest(rows, words_done, (const char *)from, (char *)to, sizeof *from);
}

void holo_mark_between(const int64_t *values, uint32_t count, int64_t low, int64_t high,
                       uint64_t *bitmap)
{
    if (low > high) {
        memset(bitmap, 0, holo_words(count) * sizeof *bitmap);
        return;
    }
    uint64_t width = (uint64_t)high - (uint64_t)low;
    uint32_t row = 0;
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512)
        row = mark_within_avx512(values, count, (uint64_t)low, width, bitmap);
    else if (holo_simd == HOLO_SIMD_AVX2)
        row = mark_within_avx2(values, count, (uint64_t)low, width, bitmap);
#endif
    for (; row < count; row += 64) {
        uint64_t bits = 0;
        for (uint32_t lane = 0; lane < HOLO_MIN(count - row, 64); lane++)
            bits |= (uint64_t)((uint64_t)values[row + lane] - (uint64_t)low <= width) << lane;
        bitmap[row / 64] = bits;
    }
}

void holo_mark_flags(const uint8_t *flags, uint32_t count, uint64_t *bitmap)
{
    uint32_t row = 0;
#if HOLO_X86
    if (holo_simd >= HOLO_SIMD_AVX2)
        row = mark_flags_avx2(flags, count, bitmap);
#endif
    for (; row < count; row += 64) {
        uint64_t bits = 0;
        for (uint32_t lane = 0; lane < HOLO_MIN(count - row, 64); lane++)
            bits |= (uint64_t)(flags[row + lane] != 0) << lane;
        bitmap[row / 64] = bits;
    }
}
