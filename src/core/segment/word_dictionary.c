#include "core/segment/word_dictionary.h"

#include "core/base/simd.h"
#include "core/codec/bitpack.h"

/* As many words as two AVX-512 registers hold. */
#define FEW_WORDS 16

void holo_word_dictionary_open(HoloWordDictionary *dictionary, const HoloSegmentFile *file,
                               const HoloSegmentColumn *column)
{
    dictionary->file = file;
    dictionary->start = column->part_starts[HOLO_PART_WORDS];
    dictionary->count = column->stored->part_sizes[HOLO_PART_WORDS] / sizeof(int64_t);
    memset(dictionary->loaded_pages, 0, sizeof dictionary->loaded_pages);
}

void holo_word_dictionary_free(HoloWordDictionary *dictionary)
{
    holo_buffer_free(&dictionary->words, dictionary->memory);
}

/* Loads the missing pages from `page` to `last`, with one read for each stretch of them. */
static void load_pages(HoloWordDictionary *dictionary, size_t page, size_t last)
{
    for (; page <= last; page++) {
        if (holo_bit(dictionary->loaded_pages, page))
            continue;
        size_t end = page + 1;
        while (end <= last && !holo_bit(dictionary->loaded_pages, end))
            end++;
        size_t first = page * HOLO_PAGE_WORDS;
        size_t count = HOLO_MIN(end * HOLO_PAGE_WORDS, dictionary->count) - first;
        dictionary->file->read(dictionary->file, dictionary->start + first * sizeof(int64_t),
                               count * sizeof(int64_t), (int64_t *)dictionary->words.data + first);
        for (; page < end; page++)
            holo_set_bit(dictionary->loaded_pages, page);
    }
}

#if HOLO_X86
HOLO_AVX512 static void look_up_few(const int64_t *words, int64_t *codes, uint32_t count)
{
    __m512i low = _mm512_loadu_si512(words);
    __m512i high = _mm512_loadu_si512(words + HOLO_GROUP);
    for (size_t first = 0; first < count; first += HOLO_GROUP)
        _mm512_storeu_si512(
            codes + first, _mm512_permutex2var_epi64(low, _mm512_loadu_si512(codes + first), high));
}
#endif

/* Only the low halves count, here and in the lookups: those compare fast on every CPU. */
HOLO_INLINE HoloRange bound_codes_body(const int64_t *codes, uint32_t count)
{
    uint32_t min = UINT32_MAX;
    uint32_t max = 0;
    for (size_t index = 0; index < count; index++) {
        min = HOLO_MIN(min, (uint32_t)codes[index]);
        max = HOLO_MAX(max, (uint32_t)codes[index]);
    }
    return (HoloRange){min, max};
}
HOLO_DISPATCH(HoloRange, bound_codes, (const int64_t *codes, uint32_t count), (codes, count))

void holo_word_dictionary_decode(HoloWordDictionary *dictionary, int64_t *codes, uint32_t count)
{
    HoloRange range = bound_codes(codes, count);
    holo_check_segment(range.max < dictionary->count);
    /* A lookup of one row needs no room for the others' words. */
    if (count == 1 && !holo_bit(dictionary->loaded_pages, (size_t)range.min / HOLO_PAGE_WORDS)) {
        dictionary->file->read(dictionary->file,
                               dictionary->start + (uint64_t)range.min * sizeof *codes,
                               sizeof *codes, codes);
        return;
    }
    size_t size = HOLO_MAX(dictionary->count, FEW_WORDS) * sizeof(int64_t);
    const int64_t *words = holo_buffer_reserve(&dictionary->words, dictionary->memory, size, 0);
    size_t first = (size_t)range.min / HOLO_PAGE_WORDS;
    size_t last = (size_t)range.max / HOLO_PAGE_WORDS;
    if (count > last - first)
        load_pages(dictionary, first, last);
    else
        for (uint32_t index = 0; index < count; index++)
            load_pages(dictionary, (uint32_t)codes[index] / HOLO_PAGE_WORDS,
                       (uint32_t)codes[index] / HOLO_PAGE_WORDS);
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512 && range.max < FEW_WORDS) {
        look_up_few(words, codes, count);
        return;
    }
#endif
#pragma GCC unroll 8
    for (size_t index = 0; index < count; index++)
        codes[index] = words[(uint32_t)codes[index]];
}
