#include "core/base/bits.h"
#include "core/base/simd.h"
#include "core/base/threads.h"
#include "core/codec/fsst.h"

#define SYMBOL_BYTES 8

/* Codes are decoded this many at a time, into room for their longest possible text. */
#define BATCH_CODES 2048
#define TEXT_SPILL 64

void holo_fsst_read_symbols(HoloFsstDecoder *decoder, HoloInput *input)
{
    unsigned count = holo_take_byte(input);
    holo_check_segment(count <= HOLO_FSST_SYMBOLS);
    memset(decoder->symbols, 0, sizeof decoder->symbols);
    memset(decoder->lengths, 0, sizeof decoder->lengths);
    memcpy(decoder->lengths, holo_take_bytes(input, count), count);
    for (unsigned code = 0; code < count; code++) {
        holo_check_segment(decoder->lengths[code] <= SYMBOL_BYTES);
        decoder->symbols[code] = holo_load_word(holo_take_bytes(input, decoder->lengths[code]));
    }
    decoder->symbols[HOLO_FSST_CODE_OF_FF] = 0xFF;
    decoder->lengths[HOLO_FSST_CODE_OF_FF] = 1;
    decoder->has_planes = false;
}

static inline bool has_escape(uint64_t codes)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    return ((~codes - each_byte) & codes & each_byte << 7) != 0;
}

static inline char *put_symbol(const HoloFsstDecoder *decoder, unsigned code, char *to)
{
    size_t length = decoder->lengths[code];
    holo_store_word(to, decoder->symbols[code]);
    return to + length;
}

/* Returns the end of the text, and may write a word past it. */
static inline char *decode_string(const HoloFsstDecoder *decoder, HoloBytes string, char *to)
{
    const uint8_t *codes = (const uint8_t *)string.data;
    for (size_t at = 0; at < string.length;) {
        uint64_t word = holo_load_word(codes + at);
        size_t left = string.length - at;
        uint64_t past_end = left < 8 ? UINT64_MAX << 8 * left : 0;
        if (!has_escape(word & ~past_end)) {
            /* Escapes have no length, so they pad the last word. */
            word |= past_end;
            for (unsigned shift = 0; shift < 64; shift += 8)
                to = put_symbol(decoder, word >> shift & 0xFF, to);
            at += 8;
            continue;
        }
        for (; codes[at] != HOLO_FSST_ESCAPE; at++)
            to = put_symbol(decoder, codes[at], to);
        *to++ = (char)codes[at + 1];
        at += 2;
    }
    return to;
}

static char *decode_each(const HoloFsstDecoder *decoder, HoloBytes *strings, uint32_t count,
                         char *to)
{
    for (uint32_t index = 0; index < count; index++) {
        char *end = decode_string(decoder, strings[index], to);
        strings[index] = (HoloBytes){to, (size_t)(end - to)};
        to = end;
    }
    return to;
}

#if HOLO_X86
#define MASK_PLANE SYMBOL_BYTES

static void make_planes(HoloFsstDecoder *decoder)
{
    for (unsigned code = 0; code < 256; code++) {
        for (unsigned plane = 0; plane < SYMBOL_BYTES; plane++)
            decoder->planes[plane][code] = (uint8_t)(decoder->symbols[code] >> 8 * plane);
        decoder->planes[MASK_PLANE][code] = (uint8_t)((1U << decoder->lengths[code]) - 1);
    }
    decoder->has_planes = true;
}

HOLO_AVX512 HOLO_INLINE __m512i look_up(const uint8_t *plane, __m512i codes, __mmask64 is_high)
{
    const __m512i *table = (const __m512i *)plane;
    return _mm512_mask_blend_epi8(is_high, _mm512_permutex2var_epi8(table[0], codes, table[1]),
                                  _mm512_permutex2var_epi8(table[2], codes, table[3]));
}

/* Turns eight planes of 64 bytes into 64 words. It works within each quarter of a register. */
HOLO_AVX512 HOLO_INLINE void transpose(__m512i *rows)
{
    __m512i pairs[8];
    __m512i quads[8];
    for (size_t pair = 0; pair < 4; pair++) {
        pairs[pair] = _mm512_unpacklo_epi8(rows[2 * pair], rows[2 * pair + 1]);
        pairs[4 + pair] = _mm512_unpackhi_epi8(rows[2 * pair], rows[2 * pair + 1]);
    }
    for (size_t half = 0; half < 8; half += 4)
        for (size_t quad = 0; quad < 2; quad++) {
            const __m512i *from = pairs + half + 2 * quad;
            quads[half + quad] = _mm512_unpacklo_epi16(from[0], from[1]);
            quads[half + 2 + quad] = _mm512_unpackhi_epi16(from[0], from[1]);
        }
    for (size_t row = 0; row < 8; row += 2) {
        rows[row] = _mm512_unpacklo_epi32(quads[row], quads[row + 1]);
        rows[row + 1] = _mm512_unpackhi_epi32(quads[row], quads[row + 1]);
    }
}

/* The first pass: for each code, a mask of the bytes that it yields. codes[-1] exists. */
HOLO_AVX512 static void find_masks(const HoloFsstDecoder *decoder, const uint8_t *codes,
                                   size_t size, uint64_t *masks)
{
    for (size_t at = 0; at <= size; at += 64) {
        __m512i line = _mm512_loadu_si512(codes + at);
        __mmask64 is_literal =
            _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(codes + at - 1), _mm512_set1_epi8(-1));
        __m512i found = look_up(decoder->planes[MASK_PLANE], line, _mm512_movepi8_mask(line));
        _mm512_storeu_si512(masks + at / 8,
                            _mm512_mask_mov_epi8(found, is_literal, _mm512_set1_epi8(1)));
    }
}

/* The second pass. It notes where the text of each eight codes starts. */
HOLO_AVX512 static void write_text(const HoloFsstDecoder *decoder, const uint8_t *codes,
                                   size_t size, const uint64_t *masks, uint32_t *starts, char *to)
{
    /* Deals pairs of codes out to the quarters, so that the transposed words come out in order. */
    __m512i deal = _mm512_set_epi16(31, 27, 23, 19, 15, 11, 7, 3, 30, 26, 22, 18, 14, 10, 6, 2, 29,
                                    25, 21, 17, 13, 9, 5, 1, 28, 24, 20, 16, 12, 8, 4, 0);
    size_t written = 0;
    for (size_t at = 0; at <= size; at += 64) {
        __m512i line = _mm512_permutexvar_epi16(deal, _mm512_loadu_si512(codes + at));
        __m512i before = _mm512_permutexvar_epi16(deal, _mm512_loadu_si512(codes + at - 1));
        __mmask64 is_high = _mm512_movepi8_mask(line);
        __m512i rows[SYMBOL_BYTES];
        for (size_t plane = 0; plane < SYMBOL_BYTES; plane++)
            rows[plane] = look_up(decoder->planes[plane], line, is_high);
        rows[0] = _mm512_mask_mov_epi8(rows[0],
                                       _mm512_cmpeq_epi8_mask(before, _mm512_set1_epi8(-1)), line);
        transpose(rows);
        for (size_t row = 0; row < 8; row++) {
            uint64_t mask = masks[at / 8 + row];
            starts[at / 8 + row] = (uint32_t)written;
            _mm512_storeu_si512(to + written,
                                _mm512_mask_compress_epi8(rows[row], mask, rows[row]));
            written += (size_t)__builtin_popcountll(mask);
        }
    }
}

/* Decodes the strings as one stream, so that no branch depends on their lengths. */
HOLO_AVX512 static char *decode_together(HoloFsstDecoder *decoder, HoloBytes *strings,
                                         uint32_t count, char *to)
{
    _Alignas(64) uint8_t lines[64 + BATCH_CODES + 64];
    _Alignas(64) uint64_t masks[BATCH_CODES / 8 + 8];
    uint32_t starts[BATCH_CODES / 8 + 8];
    uint8_t *codes = lines + 64;
    size_t size = 0;
    codes[-1] = 0;
    for (uint32_t index = 0; index < count; index++) {
        holo_copy_lines(codes + size, strings[index].data, strings[index].length);
        size += strings[index].length;
    }
    memset(codes + size, HOLO_FSST_ESCAPE, 64);

    if (!decoder->has_planes)
        make_planes(decoder);
    find_masks(decoder, codes, size, masks);
    write_text(decoder, codes, size, masks, starts, to);

    size_t at = 0;
    size_t start = 0;
    for (uint32_t index = 0; index < count; index++) {
        at += strings[index].length;
        size_t end =
            starts[at / 8] + (size_t)__builtin_popcountll(_bzhi_u64(masks[at / 8], at % 8 * 8));
        strings[index] = (HoloBytes){to + start, end - start};
        start = end;
    }
    return to + start;
}
#endif

/* Returns the end of the text, and may write TEXT_SPILL bytes past it. */
static char *decode_batch(HoloFsstDecoder *decoder, HoloBytes *strings, uint32_t count,
                          size_t codes, char *to)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512 && codes >= (decoder->has_planes ? 48 : 512))
        return decode_together(decoder, strings, count, to);
#endif
    (void)codes;
    return decode_each(decoder, strings, count, to);
}

/* A little more than the text takes, since a literal is counted as a symbol too. */
static size_t bound_text(const HoloFsstDecoder *decoder, HoloBytes string)
{
    const uint8_t *codes = (const uint8_t *)string.data;
    size_t length = 0;
    for (size_t at = 0; at < string.length; at++)
        length += decoder->lengths[codes[at]] + (codes[at] == HOLO_FSST_ESCAPE);
    return length;
}

/* Decodes a string that is too long for one batch, and never parts an escape from its literal. */
static char *decode_long(HoloFsstDecoder *decoder, HoloBytes *string, char *start)
{
    char *to = start;
    for (size_t at = 0; at < string->length;) {
        holo_poll();
        HoloBytes piece = {string->data + at, HOLO_MIN(string->length - at, BATCH_CODES)};
        if (piece.length > 1 && (uint8_t)piece.data[piece.length - 1] == HOLO_FSST_ESCAPE)
            piece.length--;
        at += piece.length;
        to = decode_batch(decoder, &piece, 1, piece.length, to);
    }
    *string = (HoloBytes){start, (size_t)(to - start)};
    return to;
}

void holo_fsst_decode(HoloFsstDecoder *decoder, HoloBytes *strings, uint32_t count,
                      HoloArena *arena)
{
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        size_t codes = 0;
        while (end < count && codes + strings[end].length <= BATCH_CODES)
            codes += strings[end++].length;
        size_t room = end > first ? SYMBOL_BYTES * codes : bound_text(decoder, strings[end]);
        char *to = holo_alloc_aligned(arena, room + TEXT_SPILL, 1);
        /* The arena gets back the room that the text did not need. */
        arena->next = end > first ? decode_batch(decoder, strings + first, end - first, codes, to)
                                  : decode_long(decoder, &strings[end++], to);
    }
}
