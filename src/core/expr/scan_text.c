#include "core/expr/scan_text.h"

#include "core/base/bits.h"
#include "core/base/simd.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

#if HOLO_X86
/* Checking candidates is quadratic at worst, so longer needles are left to memmem. */
#define MAX_PROBED_NEEDLE 64

/* A bit for each of 64 bytes. */
typedef uint64_t (*Marker)(const char *bytes, char operand);

HOLO_AVX512 static inline uint64_t mark_equal_avx512(const char *bytes, char wanted)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(wanted));
}

HOLO_AVX512 static inline uint64_t mark_greater_avx512(const char *bytes, char bound)
{
    return _mm512_cmpgt_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(bound));
}

#define MARK_HALVES(compare, bytes, operand)                                                       \
    (MARK_HALF(compare, bytes, operand) | MARK_HALF(compare, (bytes) + 32, operand) << 32)
#define MARK_HALF(compare, bytes, operand)                                                         \
    (uint64_t)(uint32_t) _mm256_movemask_epi8(                                                     \
        compare(_mm256_loadu_si256((const __m256i *)(bytes)), _mm256_set1_epi8(operand)))

HOLO_AVX2 static inline uint64_t mark_equal_avx2(const char *bytes, char wanted)
{
    return MARK_HALVES(_mm256_cmpeq_epi8, bytes, wanted);
}

HOLO_AVX2 static inline uint64_t mark_greater_avx2(const char *bytes, char bound)
{
    return MARK_HALVES(_mm256_cmpgt_epi8, bytes, bound);
}

HOLO_INLINE uint64_t first_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Looks at three of the needle's bytes in 64 places at once, and at the rest only if they match. */
HOLO_INLINE size_t probe(HoloBytes text, size_t from, HoloBytes needle, Marker mark_equal)
{
    /* The first byte of a multibyte character tells little. */
    size_t first = needle.length > 1 && holo_continues_character(needle.data[1]);
    size_t middle = needle.length / 2;
    size_t last = needle.length - 1;
    size_t end = text.length - last;
    for (size_t at = from; at < end; at += 64) {
        uint64_t candidates = mark_equal(text.data + at + first, needle.data[first]) &
                              mark_equal(text.data + at + middle, needle.data[middle]) &
                              mark_equal(text.data + at + last, needle.data[last]) &
                              first_bits(end - at);
        for (; candidates != 0; candidates &= candidates - 1) {
            size_t start = at + (size_t)__builtin_ctzll(candidates);
            if (needle.length <= 1 || memcmp(text.data + start, needle.data, needle.length) == 0)
                return start;
        }
    }
    return HOLO_NOT_FOUND;
}

HOLO_AVX512 static size_t search_avx512(HoloBytes text, size_t from, HoloBytes needle)
{
    return probe(text, from, needle, mark_equal_avx512);
}

HOLO_AVX2 static size_t search_avx2(HoloBytes text, size_t from, HoloBytes needle)
{
    return probe(text, from, needle, mark_equal_avx2);
}

/* As signed bytes, those that continue a character are the least. */
HOLO_INLINE size_t count_starts(HoloBytes text, Marker mark_greater)
{
    size_t count = 0;
    for (size_t at = 0; at < text.length; at += 64)
        count += (size_t)__builtin_popcountll(mark_greater(text.data + at, (char)0xBF) &
                                              first_bits(text.length - at));
    return count;
}

HOLO_AVX512 static size_t count_avx512(HoloBytes text)
{
    return count_starts(text, mark_greater_avx512);
}

HOLO_AVX2 static size_t count_avx2(HoloBytes text)
{
    return count_starts(text, mark_greater_avx2);
}

HOLO_INLINE bool check_form(HoloBytes text, Marker mark_greater)
{
    uint64_t owed = 0; /* bytes that must continue a character of the previous 64 */
    for (size_t at = 0; at < text.length; at += 64) {
        const char *bytes = text.data + at;
        uint64_t unusual = ~mark_greater(bytes, 0) & first_bits(text.length - at);
        if ((unusual | owed) == 0)
            continue;
        uint64_t two = unusual & mark_greater(bytes, (char)0xBF);
        uint64_t three = unusual & mark_greater(bytes, (char)0xDF);
        uint64_t four = unusual & mark_greater(bytes, (char)0xEF);
        uint64_t invalid = unusual & mark_greater(bytes, (char)0xF7); /* and NUL */
        if (invalid != 0 || (unusual & ~two) != (owed | two << 1 | three << 2 | four << 3))
            return false;
        owed = two >> 63 | three >> 62 | four >> 61;
    }
    return owed == 0;
}

HOLO_AVX512 static bool check_form_avx512(HoloBytes text)
{
    return check_form(text, mark_greater_avx512);
}

HOLO_AVX2 static bool check_form_avx2(HoloBytes text)
{
    return check_form(text, mark_greater_avx2);
}
#endif

size_t holo_search(HoloBytes text, size_t from, HoloBytes needle)
{
    if (needle.length > text.length - from)
        return HOLO_NOT_FOUND;
    if (needle.length == 0)
        return from;
#if HOLO_X86
    if (holo_simd != HOLO_SIMD_PORTABLE && needle.length <= MAX_PROBED_NEEDLE)
        return holo_simd == HOLO_SIMD_AVX512 ? search_avx512(text, from, needle)
                                             : search_avx2(text, from, needle);
#endif
    const char *found = memmem(text.data + from, text.length - from, needle.data, needle.length);
    return found != NULL ? (size_t)(found - text.data) : HOLO_NOT_FOUND;
}

/* Subtracting one sets the top bit of a NUL. */
static bool is_plain_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return ((word | (word - EACH_BYTE(1))) & EACH_BYTE(0x80)) == 0;
}

bool holo_is_well_formed(HoloBytes text)
{
#if HOLO_X86
    if (holo_simd != HOLO_SIMD_PORTABLE)
        return holo_simd == HOLO_SIMD_AVX512 ? check_form_avx512(text) : check_form_avx2(text);
#endif
    size_t at = 0;
    while (at + 8 <= text.length && is_plain_word(text.data + at))
        at += 8;
    int owed = 0;
    for (; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte == 0 || byte > 0xF7 || holo_continues_character(text.data[at]) != (owed > 0))
            return false;
        owed = owed > 0 ? owed - 1 : (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    }
    return owed == 0;
}

/* How many characters start in eight bytes. */
static size_t starts_in_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (((~word >> 7 | word >> 6) & EACH_BYTE(1)) * EACH_BYTE(1)) >> 56;
}

size_t holo_count_characters(HoloBytes text)
{
#if HOLO_X86
    if (holo_simd != HOLO_SIMD_PORTABLE)
        return holo_simd == HOLO_SIMD_AVX512 ? count_avx512(text) : count_avx2(text);
#endif
    size_t count = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8)
        count += starts_in_word(text.data + at);
    for (; at < text.length; at++)
        count += !holo_continues_character(text.data[at]);
    return count;
}

size_t holo_skip_characters(HoloBytes text, size_t from, size_t count)
{
    size_t at = from;
    for (; count >= 8 && at + 8 <= text.length; at += 8)
        count -= starts_in_word(text.data + at);
    for (; at < text.length; at++)
        if (!holo_continues_character(text.data[at]) && count-- == 0)
            return at;
    return count == 0 ? at : HOLO_NOT_FOUND;
}

size_t holo_last_characters(HoloBytes text, size_t count)
{
    size_t at = text.length;
    while (count > 0 && at > 0)
        count -= !holo_continues_character(text.data[--at]);
    return count == 0 ? at : HOLO_NOT_FOUND;
}

/* Adding 0x100 - least to a byte's low bits carries into its top bit, for the bytes in question. */
bool holo_has_byte_from(HoloBytes text, uint8_t least)
{
    uint64_t found = 0;
    for (size_t at = 0; at < text.length; at += 8) {
        uint64_t word;
        memcpy(&word, text.data + at, sizeof word);
        word <<= 8 * (8 - HOLO_MIN(text.length - at, 8));
        found |= word & ((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x100 - least));
    }
    return (found & EACH_BYTE(0x80)) != 0;
}
