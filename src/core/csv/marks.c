#include "core/csv/marks.h"

#include "core/base/bits.h"
#include "core/base/simd.h"

#define WORD_BYTES 64

/* Offsets are written this many at a time, so that few words need a second round. */
#define OFFSET_BURST 8

typedef struct Sought {
    char delimiter;
    char quote;
    char escape;
    uint64_t high_bytes; /* all ones if they are sought, else zero */
} Sought;

static uint64_t mark_word_portable(const char *data, Sought sought)
{
    uint8_t flags[WORD_BYTES];
    uint8_t high_bit = (uint8_t)sought.high_bytes & 0x80;
    for (int at = 0; at < WORD_BYTES; at++) {
        char byte = data[at];
        flags[at] = (byte == sought.delimiter) | (byte == sought.quote) | (byte == sought.escape) |
                    (byte == '\n') | (byte == '\r') | (byte == '\0') |
                    (((uint8_t)byte & high_bit) != 0);
    }
    uint64_t word = 0;
    for (int at = 0; at < WORD_BYTES; at += 8) {
        uint64_t eight;
        memcpy(&eight, flags + at, sizeof eight);
        /* The product gathers the low bit of each byte in its top byte. */
        word |= (eight * UINT64_C(0x0102040810204080)) >> 56 << at;
    }
    return word;
}

#if HOLO_X86
HOLO_AVX2 static inline uint64_t mark_word_avx2(const char *data, Sought sought)
{
    uint64_t word = 0;
    for (int at = 0; at < WORD_BYTES; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(data + at));
        __m256i hits = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(sought.delimiter)) |
                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(sought.quote)) |
                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(sought.escape)) |
                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')) |
                       _mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()) |
                       (bytes & _mm256_set1_epi8((char)sought.high_bytes));
        word |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << at;
    }
    return word;
}

HOLO_AVX512 static inline uint64_t mark_word_avx512(const char *data, Sought sought)
{
    __m512i bytes = _mm512_loadu_si512(data);
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(sought.delimiter)) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(sought.quote)) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(sought.escape)) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\r')) |
           _mm512_testn_epi8_mask(bytes, bytes) | (_mm512_movepi8_mask(bytes) & sought.high_bytes);
}
#else
#define mark_word_avx2 mark_word_portable
#define mark_word_avx512 mark_word_portable
#endif

HOLO_INLINE void list_bits(const uint64_t *bitmap, size_t words, uint32_t *offsets)
{
    for (size_t index = 0; index < words; index++) {
        uint64_t word = bitmap[index];
        uint32_t *end = offsets + __builtin_popcountll(word);
        do {
            for (int burst = 0; burst < OFFSET_BURST; burst++) {
                unsigned bit = (unsigned)__builtin_ctzll(word | UINT64_C(1) << 63);
                *offsets++ = (uint32_t)index * WORD_BYTES + bit;
                word &= word - 1;
            }
        } while (word != 0);
        offsets = end;
    }
}

HOLO_INLINE uint32_t *find_offsets(HoloBytes input, Sought sought, HoloArena *arena,
                                   uint64_t (*mark_word)(const char *, Sought))
{
    size_t words = holo_words(input.length);
    uint64_t *bitmap = HOLO_ARRAY(arena, uint64_t, words);
    size_t count = 0;
    for (size_t index = 0; index < words; index++) {
        size_t left = input.length - index * WORD_BYTES;
        uint64_t word = mark_word(input.data + index * WORD_BYTES, sought);
        bitmap[index] = left < WORD_BYTES ? word & ((UINT64_C(1) << left) - 1) : word;
        count += (size_t)__builtin_popcountll(bitmap[index]);
    }
    uint32_t *offsets = HOLO_ARRAY(arena, uint32_t, count + OFFSET_BURST);
    list_bits(bitmap, words, offsets);
    offsets[count] = (uint32_t)input.length;
    return offsets;
}

HOLO_AVX512 static uint32_t *find_offsets_avx512(HoloBytes input, Sought sought, HoloArena *arena)
{
    return find_offsets(input, sought, arena, mark_word_avx512);
}

HOLO_AVX2 static uint32_t *find_offsets_avx2(HoloBytes input, Sought sought, HoloArena *arena)
{
    return find_offsets(input, sought, arena, mark_word_avx2);
}

HoloCsvMarks holo_csv_mark(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena)
{
    bool is_good = format->charset == HOLO_CSV_SINGLE_BYTE ||
                   (format->charset == HOLO_CSV_UTF8 && holo_csv_is_utf8(input));
    Sought sought = {format->delimiter, format->quote, format->escape, is_good ? 0 : UINT64_MAX};
    return (HoloCsvMarks){
        .offsets = holo_simd == HOLO_SIMD_AVX512 ? find_offsets_avx512(input, sought, arena)
                   : holo_simd == HOLO_SIMD_AVX2
                       ? find_offsets_avx2(input, sought, arena)
                       : find_offsets(input, sought, arena, mark_word_portable),
        .line_feeds = (uint32_t)holo_csv_count_byte(input.data, input.length, '\n'),
    };
}

/* Each byte of a vector keeps a count of its own, for as many rounds as it can hold. */
HOLO_INLINE size_t count_byte_body(const char *data, size_t length, char byte)
{
    size_t count = 0;
    while (length >= WORD_BYTES) {
        uint8_t lanes[WORD_BYTES] = {0};
        for (int round = 0; round < UINT8_MAX && length >= WORD_BYTES; round++) {
            for (int lane = 0; lane < WORD_BYTES; lane++)
                lanes[lane] += data[lane] == byte;
            data += WORD_BYTES;
            length -= WORD_BYTES;
        }
        for (int lane = 0; lane < WORD_BYTES; lane++)
            count += lanes[lane];
    }
    for (size_t at = 0; at < length; at++)
        count += data[at] == byte;
    return count;
}
HOLO_DISPATCH(size_t, count_byte, (const char *data, size_t length, char byte),
              (data, length, byte))

size_t holo_csv_count_byte(const char *data, size_t length, char byte)
{
    return count_byte(data, length, byte);
}

/* Whether a byte is wrong in UTF-8 depends on nothing but the three bytes before it. */
HOLO_INLINE uint8_t has_utf8_fault_body(const uint8_t *bytes, size_t from, size_t until)
{
    uint8_t faults = 0;
    for (size_t at = from; at < until; at++) {
        uint8_t byte = bytes[at];
        uint8_t before = bytes[at - 1];
        uint8_t must_continue =
            (before >= 0xC0) | (bytes[at - 2] >= 0xE0) | (bytes[at - 3] >= 0xF0);
        uint8_t is_overlong = ((byte & 0xFE) == 0xC0) | ((before == 0xE0) & (byte < 0xA0)) |
                              ((before == 0xF0) & (byte < 0x90));
        uint8_t is_no_character =
            ((before == 0xED) & (byte > 0x9F)) | ((before == 0xF4) & (byte > 0x8F)) | (byte > 0xF4);
        faults |= (must_continue ^ ((byte & 0xC0) == 0x80)) | is_overlong | is_no_character;
    }
    return faults;
}
HOLO_DISPATCH(uint8_t, has_utf8_fault, (const uint8_t *bytes, size_t from, size_t until),
              (bytes, from, until))

bool holo_csv_is_utf8(HoloBytes input)
{
    /* The two ends are checked in copies that have ASCII beyond them. */
    size_t edge = HOLO_MIN(input.length, 3);
    uint8_t head[6] = {0};
    uint8_t tail[4] = {0};
    memcpy(head + 3, input.data, edge);
    memcpy(tail + 3 - edge, input.data + input.length - edge, edge);
    return (has_utf8_fault_body(head, 3, 3 + edge) | has_utf8_fault_body(tail, 3, 4) |
            has_utf8_fault((const uint8_t *)input.data, 3, input.length)) == 0;
}
