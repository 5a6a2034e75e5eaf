/* MD5, as RFC 1321 defines it. PostgreSQL's own allocates, so threads cannot call it. */
#include "core/expr/text.h"

#include "core/expr/kernel.h"

enum {
    BLOCK_BYTES = 64,
    DIGITS = 32,
};

static void digest_block(uint32_t state[4], const char *block)
{
    /* 2^32 times the absolute sine of 1, 2, 3 and so on. */
    static const uint32_t sines[64] = {
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
        0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
        0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
        0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
        0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
        0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
        0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
        0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
        0xeb86d391};
    static const int turns[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const int first_words[4] = {0, 1, 5, 0};
    static const int word_strides[4] = {1, 5, 3, 7};
    uint32_t words[16];
    memcpy(words, block, sizeof words);
    uint32_t a = state[0];
    uint32_t b = state[1];
    uint32_t c = state[2];
    uint32_t d = state[3];
#pragma GCC unroll 64
    for (int step = 0; step < 64; step++) {
        int round = step / 16;
        uint32_t sum = round == 0   ? d ^ (b & (c ^ d))
                       : round == 1 ? c ^ (d & (b ^ c))
                       : round == 2 ? b ^ c ^ d
                                    : c ^ (b | ~d);
        sum += a + sines[step] + words[(first_words[round] + word_strides[round] * step) % 16];
        int turn = turns[round][step % 4];
        a = d;
        d = c;
        c = b;
        b += sum << turn | sum >> (32 - turn);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

HOLO_INLINE bool md5_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    if (text.length > HOLO_MAX_TEXT_BYTES)
        return false;
    holo_poll_for(text.length);
    uint32_t state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    size_t rest = text.length % BLOCK_BYTES;
    for (size_t at = 0; at < text.length - rest; at += BLOCK_BYTES)
        digest_block(state, text.data + at);

    char tail[2 * BLOCK_BYTES] = {0};
    memcpy(tail, text.data + text.length - rest, rest);
    tail[rest] = (char)0x80;
    uint64_t bits = text.length * 8;
    size_t end = rest + sizeof bits < BLOCK_BYTES ? BLOCK_BYTES : sizeof tail;
    memcpy(tail + end - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < end; at += BLOCK_BYTES)
        digest_block(state, tail + at);

    char digits[DIGITS];
    for (size_t at = 0; at < DIGITS; at++)
        digits[at] = "0123456789abcdef"[state[at / 8] >> (4 * ((at % 8) ^ 1)) & 15];
    call->bytes[row] = holo_bytes_copy(call->arena, digits, DIGITS);
    return true;
}
HOLO_BY_ROW(md5)

const HoloKernel holo_md5_kernel = {.run = md5, .cost = 120};
