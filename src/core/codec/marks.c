#include "core/codec/marks.h"

#include "core/base/simd.h"
#include "core/codec/encoding.h"

static size_t bitmap_size(uint32_t span)
{
    return (span + 7) / 8;
}

/* Whether to list the marked rows, or the unmarked ones if they are fewer, in place of a bitmap. */
static bool is_listed(uint32_t marked, uint32_t span)
{
    return HOLO_MIN(marked, span - marked) * sizeof(uint16_t) * 2 < bitmap_size(span);
}

size_t holo_marks_size(uint32_t marked, uint32_t span)
{
    return 2 + (is_listed(marked, span) ? HOLO_MIN(marked, span - marked) * sizeof(uint16_t)
                                        : bitmap_size(span));
}

void holo_marks_invert(HoloSelection *marks)
{
    HoloSelection all;
    holo_select_all(&all, marks->span);
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        marks->bits[word] ^= all.bits[word];
    marks->count = marks->span - marks->count;
}

void holo_marks_write(HoloOutput *output, const HoloSelection *marks)
{
    holo_put_varint(output, marks->count);
    if (!is_listed(marks->count, marks->span)) {
        holo_put_bytes(output, marks->bits, bitmap_size(marks->span));
        return;
    }
    HoloSelection listed = *marks;
    if (marks->count > marks->span / 2)
        holo_marks_invert(&listed);
    uint16_t positions[HOLO_VECTOR_ROWS];
    holo_selection_positions(&listed, positions);
    holo_put_bytes(output, positions, listed.count * sizeof *positions);
}

void holo_marks_read(HoloInput *input, uint32_t span, HoloSelection *marks)
{
    uint64_t marked = holo_take_varint(input);
    holo_check_segment(marked <= span);
    holo_select_none(marks, span);
    if (is_listed((uint32_t)marked, span)) {
        for (uint64_t left = HOLO_MIN(marked, span - marked); left > 0; left--) {
            uint16_t position;
            memcpy(&position, holo_take_bytes(input, sizeof position), sizeof position);
            holo_check_segment(position < span);
            holo_set_bit(marks->bits, position);
        }
        if (marked > span / 2)
            holo_marks_invert(marks);
    } else {
        memcpy(marks->bits, holo_take_bytes(input, bitmap_size(span)), bitmap_size(span));
        holo_check_segment(span % 64 == 0 || marks->bits[span / 64] >> (span % 64) == 0);
    }
    holo_selection_recount(marks);
    holo_check_segment(marks->count == marked);
}

HOLO_INLINE HoloRank rank_in_list_body(const uint8_t *list, uint32_t count, uint32_t row)
{
    uint16_t before = 0;
    uint16_t equal = 0;
    for (size_t index = 0; index < count; index++) {
        uint16_t position;
        memcpy(&position, list + index * sizeof position, sizeof position);
        before += position < (uint16_t)row;
        equal |= position == (uint16_t)row;
    }
    return (HoloRank){.before = before, .is_marked = equal};
}
HOLO_DISPATCH(HoloRank, rank_in_list, (const uint8_t *list, uint32_t count, uint32_t row),
              (list, count, row))

HOLO_INLINE HoloRank rank_in_bitmap_body(const uint8_t *bitmap, uint32_t row)
{
    uint64_t last = holo_load_word(bitmap + (size_t)row / 64 * 8);
    uint32_t before = (uint32_t)__builtin_popcountll(last & holo_width_mask(row % 64));
    for (size_t word = 0; word < row / 64; word++)
        before += (uint32_t)__builtin_popcountll(holo_load_word(bitmap + word * 8));
    return (HoloRank){.before = before, .is_marked = last >> row % 64 & 1};
}
HOLO_DISPATCH(HoloRank, rank_in_bitmap, (const uint8_t *bitmap, uint32_t row), (bitmap, row))

HoloRank holo_marks_rank(HoloPeek *peek, uint32_t span, uint32_t row)
{
    uint64_t stored = holo_peek_varint(peek);
    holo_check_segment(stored <= span);
    uint32_t marked = (uint32_t)stored;
    HoloRank rank = {0};
    if (is_listed(marked, span)) {
        uint32_t listed = HOLO_MIN(marked, span - marked);
        if (listed > 0)
            rank = rank_in_list(holo_peek_at(peek, 0, listed * sizeof(uint16_t)), listed, row);
        holo_peek_skip(peek, listed * sizeof(uint16_t));
        holo_check_segment(rank.before <= row);
        if (marked > span / 2)
            rank = (HoloRank){.before = row - rank.before, .is_marked = !rank.is_marked};
    } else {
        rank = rank_in_bitmap(holo_peek_at(peek, 0, row / 8 + 1), row);
        holo_peek_skip(peek, bitmap_size(span));
    }
    rank.marked = marked;
    holo_check_segment(rank.before + rank.is_marked <= marked);
    return rank;
}

void holo_marks_among(const HoloSelection *rows, const HoloSelection *among, HoloSelection *out)
{
    if (holo_selects_all(among)) {
        *out = *rows;
    } else if (holo_selects_all(rows)) {
        holo_select_all(out, among->count);
    } else {
        holo_compress_bits(among, rows->bits, out->bits);
        out->span = among->count;
        holo_selection_recount(out);
    }
}

static inline unsigned group_marks(const HoloSelection *marks, size_t group)
{
    return ((const uint8_t *)marks->bits)[group];
}

#if HOLO_X86
HOLO_AVX512 static void spread_patches_avx512(const HoloSelection *marks, const int64_t *values,
                                              int64_t *out)
{
    size_t groups = bitmap_size(marks->span);
    for (size_t group = 0; group < groups; group++, out += HOLO_GROUP) {
        unsigned mask = group_marks(marks, group);
        _mm512_storeu_si512(out, _mm512_mask_expand_epi64(_mm512_loadu_si512(out), (__mmask8)mask,
                                                          _mm512_loadu_si512(values)));
        values += __builtin_popcount(mask);
    }
}

HOLO_AVX512 static void spread_runs_avx512(const HoloSelection *marks, const int64_t *values,
                                           int64_t *out)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    size_t groups = bitmap_size(marks->span);
    for (size_t group = 0; group < groups; group++, out += HOLO_GROUP) {
        unsigned mask = group_marks(marks, group);
        /* Byte i counts the marks of lanes 1 to i. */
        uint64_t ranks = _pdep_u64(mask & ~1U, each_byte) * each_byte;
        __m512i sources = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128((int64_t)ranks));
        __m512i runs = _mm512_loadu_si512(values - 1 + (mask & 1));
        _mm512_storeu_si512(out, _mm512_permutexvar_epi64(sources, runs));
        values += __builtin_popcount(mask);
    }
}

/* By the marks of four rows: how many lie before each row, and all ones for the marked rows. */
#define BEFORE(marks, row) ((int64_t)__builtin_popcount((marks) & ((1 << (row)) - 1)))
#define WORD_AT(rank) ((rank)*INT64_C(0x200000002) + (INT64_C(1) << 32))
#define QUAD(m)                                                                                    \
    {                                                                                              \
        {WORD_AT(BEFORE(m, 0)), WORD_AT(BEFORE(m, 1)), WORD_AT(BEFORE(m, 2)),                      \
         WORD_AT(BEFORE(m, 3))},                                                                   \
            {-((m)&1), -((m) >> 1 & 1), -((m) >> 2 & 1), -((m) >> 3 & 1)},                         \
            {0, 1 - BEFORE(m, 1), 2 - BEFORE(m, 2), 3 - BEFORE(m, 3)},                             \
    }

static const struct Quad {
    __m256i sources; /* as the halves of words that AVX2 permutes */
    __m256i is_marked;
    __m256i unmarked_before;
} quads[16] = {QUAD(0), QUAD(1), QUAD(2),  QUAD(3),  QUAD(4),  QUAD(5),  QUAD(6),  QUAD(7),
               QUAD(8), QUAD(9), QUAD(10), QUAD(11), QUAD(12), QUAD(13), QUAD(14), QUAD(15)};

HOLO_AVX2 static inline __m256i take_quad(const int64_t *values, unsigned mask)
{
    return _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)values),
                                       quads[mask].sources);
}

/* `fill` is the encoding whose rule the unmarked rows follow. */
HOLO_AVX2 HOLO_INLINE void spread_quads(const HoloSelection *marks, const int64_t *values,
                                        HoloEncoding fill, uint64_t next, int64_t *out)
{
    size_t groups = bitmap_size(marks->span);
    for (size_t group = 0; group < groups; group++)
        for (unsigned lane = 0; lane < HOLO_GROUP; lane += 4, out += 4) {
            unsigned mask = group_marks(marks, group) >> lane & 15;
            __m256i rows;
            if (fill == HOLO_RUNS) {
                rows = take_quad(values - 1 + (mask & 1), mask >> 1);
            } else {
                rows = fill == HOLO_PATCHED ? _mm256_loadu_si256((const __m256i *)out)
                                            : _mm256_add_epi64(_mm256_set1_epi64x((int64_t)next),
                                                               quads[mask].unmarked_before);
                rows = _mm256_blendv_epi8(rows, take_quad(values, mask), quads[mask].is_marked);
            }
            _mm256_storeu_si256((__m256i *)out, rows);
            values += __builtin_popcount(mask);
            next += 4 - (unsigned)__builtin_popcount(mask);
        }
}

HOLO_AVX2 static void spread_avx2(const HoloSelection *marks, const int64_t *values,
                                  HoloEncoding fill, uint64_t next, int64_t *out)
{
    if (fill == HOLO_RUNS)
        spread_quads(marks, values, HOLO_RUNS, 0, out);
    else if (fill == HOLO_PATCHED)
        spread_quads(marks, values, HOLO_PATCHED, 0, out);
    else
        spread_quads(marks, values, HOLO_COUNTED, next, out);
}

HOLO_AVX512 static void spread_repeats_avx512(const HoloSelection *marks, const int64_t *values,
                                              uint64_t next, int64_t *out)
{
    __m512i ramp = _mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0);
    size_t groups = bitmap_size(marks->span);
    for (size_t group = 0; group < groups; group++, out += HOLO_GROUP) {
        unsigned mask = group_marks(marks, group);
        __m512i counted = _mm512_add_epi64(ramp, _mm512_set1_epi64((int64_t)next));
        counted = _mm512_mask_expand_epi64(counted, (__mmask8)~mask, counted);
        _mm512_storeu_si512(
            out, _mm512_mask_expand_epi64(counted, (__mmask8)mask, _mm512_loadu_si512(values)));
        values += __builtin_popcount(mask);
        next += HOLO_GROUP - (unsigned)__builtin_popcount(mask);
    }
}
#endif

void holo_spread_patches(const HoloSelection *marks, const int64_t *values, int64_t *out)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512 && marks->count > marks->span / 64) {
        spread_patches_avx512(marks, values, out);
        return;
    }
    if (holo_simd == HOLO_SIMD_AVX2 && marks->count > marks->span / 6) {
        spread_avx2(marks, values, HOLO_PATCHED, 0, out);
        return;
    }
#endif
    HOLO_FOR_EACH_BIT (row, marks->bits, holo_words(marks->span))
        out[row] = *values++;
}

static void spread_runs_portable(const HoloSelection *marks, const int64_t *values, int64_t *out)
{
    size_t groups = bitmap_size(marks->span);
    for (size_t group = 0; group < groups; group++) {
        unsigned mask = group_marks(marks, group);
        for (unsigned lane = 0; lane < HOLO_GROUP; lane++) {
            values += mask >> lane & 1;
            *out++ = values[-1];
        }
    }
}

void holo_spread_runs(const HoloSelection *marks, const int64_t *values, int64_t *out)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512)
        spread_runs_avx512(marks, values, out);
    else if (holo_simd == HOLO_SIMD_AVX2)
        spread_avx2(marks, values, HOLO_RUNS, 0, out);
    else
#endif
        spread_runs_portable(marks, values, out);
}

void holo_spread_repeats(const HoloSelection *marks, const int64_t *values, uint64_t next,
                         int64_t *out)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512) {
        spread_repeats_avx512(marks, values, next, out);
        return;
    }
    if (holo_simd == HOLO_SIMD_AVX2) {
        spread_avx2(marks, values, HOLO_COUNTED, next, out);
        return;
    }
#endif
    HoloSelection counted = *marks;
    holo_marks_invert(&counted);
    HOLO_FOR_EACH_BIT (row, counted.bits, holo_words(counted.span))
        out[row] = (int64_t)next++;
    holo_spread_patches(marks, values, out);
}
