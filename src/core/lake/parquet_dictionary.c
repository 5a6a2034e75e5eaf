#include "core/lake/parquet_dictionary.h"

#include "core/base/simd.h"

/* Two registers of AVX-512 hold this many words, and one instruction picks among them. */
#define REGISTER_ENTRIES 16

static const HoloBytes *strings_of(const HoloDictionary *self)
{
    return ((const HoloParquetDictionary *)self)->entries.bytes;
}

static void fetch(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                  HoloArena *arena HOLO_UNUSED, HoloBytes *out)
{
    const HoloBytes *strings = strings_of(self);
    for (uint32_t i = 0; i < count; i++)
        out[i] = strings[codes[i]];
}

static void measure(HoloDictionary *self, const uint32_t *codes, uint32_t count, int64_t *out)
{
    const HoloBytes *strings = strings_of(self);
    for (uint32_t i = 0; i < count; i++)
        out[i] = (int64_t)strings[codes[i]].length;
}

static bool find(HoloDictionary *self, HoloBytes value, uint32_t *code)
{
    const HoloBytes *strings = strings_of(self);
    uint32_t found = 0;
    for (uint32_t i = 0; i < self->count; i++)
        if (holo_bytes_equal(strings[i], value)) {
            *code = i;
            found++;
        }
    /* The format does not forbid repeats, though writers avoid them. */
    if (found > 1)
        self->find = NULL;
    return found > 0;
}

HoloParquetDictionary holo_parquet_dictionary(HoloMemory *memory)
{
    return (HoloParquetDictionary){.plain = {.memory = memory}, .arena = holo_arena(memory)};
}

void holo_parquet_dictionary_free(HoloParquetDictionary *dictionary)
{
    holo_buffer_free(&dictionary->page, dictionary->arena.memory);
    holo_plain_free(&dictionary->plain);
    holo_arena_free(&dictionary->arena);
    dictionary->dictionary.identity = 0;
}

void holo_parquet_dictionary_load(HoloParquetDictionary *dictionary, HoloPager *pages,
                                  const HoloParquetConversion *conversion)
{
    holo_arena_reset(&dictionary->arena);
    HoloRawPage page = holo_pager_read_dictionary(pages, &dictionary->page);
    holo_check_stored(page.entry_count > 0, "dictionary page");
    int encoding =
        page.encoding == HOLO_PARQUET_PLAIN_DICTIONARY ? HOLO_PARQUET_PLAIN : page.encoding;
    holo_plain_open(&dictionary->plain, conversion->leaf, encoding, page.values, page.entry_count);
    bool is_ascii;
    dictionary->entries = holo_parquet_convert(conversion, &dictionary->plain, 0, NULL,
                                               page.entry_count, &dictionary->arena, &is_ascii);
    dictionary->dictionary = (HoloDictionary){.identity = holo_dictionary_identity(),
                                              .count = page.entry_count,
                                              .fetch = fetch,
                                              .measure = measure,
                                              .find = find,
                                              .is_ascii = is_ascii};
}

HOLO_INLINE uint32_t greatest_code_body(const uint32_t *codes, uint32_t count)
{
    uint32_t greatest = 0;
    for (uint32_t i = 0; i < count; i++)
        greatest = HOLO_MAX(greatest, codes[i]);
    return greatest;
}
HOLO_DISPATCH(uint32_t, greatest_code, (const uint32_t *codes, uint32_t count), (codes, count))

static void check_code(const HoloParquetDictionary *dictionary, uint32_t code)
{
    holo_check_stored(code < dictionary->dictionary.count, "dictionary code");
}

#if HOLO_X86
HOLO_AVX512 static void look_up_in_registers(const int64_t *entries, uint32_t entry_count,
                                             const uint32_t *codes, uint32_t count, int64_t *out)
{
    __m512i low = _mm512_loadu_si512(entries);
    __m512i high = entry_count > 8 ? _mm512_loadu_si512(entries + 8) : low;
    for (size_t i = 0; i < count; i += 8) {
        __m512i wide = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(codes + i)));
        _mm512_storeu_si512(out + i, _mm512_permutex2var_epi64(low, wide, high));
    }
}
#endif

static void look_up(const int64_t *entries, const uint32_t *codes, uint32_t count,
                    int64_t *restrict out)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        out[i] = entries[codes[i]];
}

HoloVector holo_parquet_dictionary_decode(HoloParquetDictionary *dictionary, const uint32_t *codes,
                                          uint32_t count, HoloArena *arena)
{
    uint32_t greatest = greatest_code(codes, count);
    check_code(dictionary, greatest);
    HoloVector vector = dictionary->entries;
    vector.count = count;
    if (vector.type == HOLO_BYTES) {
        vector.dictionary = &dictionary->dictionary;
        vector.codes = codes;
        return vector;
    }
    int64_t *words = HOLO_ARRAY(arena, int64_t, count + 8);
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512 && greatest < REGISTER_ENTRIES)
        look_up_in_registers(vector.ints, greatest + 1, codes, count, words);
    else
#endif
        look_up(vector.ints, codes, count, words);
    vector.ints = words;
    return vector;
}

HoloValue holo_parquet_dictionary_entry(const HoloParquetDictionary *dictionary, uint32_t code)
{
    check_code(dictionary, code);
    return holo_vector_value(&dictionary->entries, code);
}
