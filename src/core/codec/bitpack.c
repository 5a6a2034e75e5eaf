#include "core/codec/bitpack.h"

#include "core/base/bits.h"
#include "core/base/simd.h"

/* Divides multiples of a number by one multiplication, with the inverse of its odd part. */
typedef struct Divisor {
    uint64_t inverse;
    unsigned shift;
    uint64_t largest_quotient;
} Divisor;

static Divisor make_divisor(uint64_t step)
{
    unsigned shift = (unsigned)__builtin_ctzll(step);
    uint64_t odd = step >> shift;
    uint64_t inverse = odd; /* right in 3 bits, and each of Newton's steps doubles that */
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return (Divisor){inverse, shift, UINT64_MAX / step};
}

/* Past largest_quotient if the value is no multiple. */
static inline uint64_t divide(Divisor divisor, uint64_t value)
{
    uint64_t product = value * divisor.inverse;
    return product >> divisor.shift | product << (-divisor.shift & 63);
}

static uint64_t common_divisor(uint64_t left, uint64_t right)
{
    while (right != 0) {
        uint64_t rest = left % right;
        left = right;
        right = rest;
    }
    return left;
}

HOLO_INLINE HoloRange find_range_body(const int64_t *values, uint32_t count)
{
    int64_t min = values[0];
    int64_t max = values[0];
    for (uint32_t index = 0; index < count; index++) {
        min = HOLO_MIN(min, values[index]);
        max = HOLO_MAX(max, values[index]);
    }
    return (HoloRange){min, max};
}
HOLO_DISPATCH(HoloRange, find_range, (const int64_t *values, uint32_t count), (values, count))

HoloRange holo_find_range(const int64_t *values, uint32_t count)
{
    return find_range(values, count);
}

/* Whether one unaligned word holds any number of this width. */
static bool is_loadable(unsigned width)
{
    return width <= 58 || width == 60 || width == 64;
}

HoloFrame holo_find_frame(const int64_t *values, uint32_t count, HoloRange range)
{
    uint64_t span = (uint64_t)range.max - (uint64_t)range.min;
    if (span == 0)
        return (HoloFrame){range.min, 1, 0};
    uint64_t step = span;
    Divisor divisor = make_divisor(step);
    for (uint32_t index = 0; index < count && step > 1; index++) {
        uint64_t offset = (uint64_t)values[index] - (uint64_t)range.min;
        if (divide(divisor, offset) > divisor.largest_quotient) {
            step = common_divisor(step, offset);
            divisor = make_divisor(step);
        }
    }
    unsigned width = holo_bit_width(span / step);
    while (!is_loadable(width))
        width++;
    return (HoloFrame){range.min, step, width};
}

void holo_frame_numbers(HoloFrame frame, const int64_t *values, uint32_t count, uint64_t *numbers)
{
    Divisor divisor = make_divisor(frame.step);
    for (size_t index = 0; index < count; index++)
        numbers[index] = divide(divisor, (uint64_t)values[index] - (uint64_t)frame.base);
}

static size_t body_size(unsigned width, uint32_t count)
{
    return ((size_t)count * width + 7) / 8;
}

size_t holo_packed_size(HoloFrame frame, uint32_t count)
{
    uint64_t magnitude = (uint64_t)(frame.base ^ (frame.base >> 63));
    return 3 + holo_bit_width(magnitude) / 7 + body_size(frame.width, count);
}

HOLO_INLINE void pack_numbers_body(uint8_t *to, HoloFrame frame, const int64_t *values,
                                   uint32_t count)
{
    Divisor divisor = make_divisor(frame.step);
    uint64_t pending = 0;
    unsigned filled = 0;
    for (uint32_t index = 0; index < count; index++) {
        uint64_t number = divide(divisor, (uint64_t)values[index] - (uint64_t)frame.base);
        pending |= number << filled;
        filled += frame.width;
        if (filled >= 64) {
            holo_store_word(to, pending);
            to += sizeof pending;
            filled -= 64;
            pending = number >> 1 >> (frame.width - filled - 1);
        }
    }
    holo_store_word(to, pending);
}
HOLO_DISPATCH(void, pack_numbers,
              (uint8_t * to, HoloFrame frame, const int64_t *values, uint32_t count),
              (to, frame, values, count))

void holo_pack(HoloOutput *output, HoloFrame frame, const int64_t *values, uint32_t count)
{
    holo_put_byte(output, frame.width);
    holo_put_signed(output, frame.base);
    if (frame.width == 0)
        return;
    holo_put_varint(output, frame.step);
    size_t size = body_size(frame.width, count);
    pack_numbers(holo_output_room(output, size + sizeof(uint64_t)), frame, values, count);
    output->size += size;
}

HOLO_INLINE void take_frame(HoloInput *input, HoloFrame *frame)
{
    frame->width = holo_take_byte(input);
    holo_check_segment(is_loadable(frame->width));
    frame->base = holo_take_signed(input);
    frame->step = frame->width > 0 ? holo_take_varint(input) : 1;
}

static const uint8_t *take_packed(HoloInput *input, uint32_t count, HoloFrame *frame)
{
    take_frame(input, frame);
    return holo_take_bytes(input, body_size(frame->width, count));
}

static inline int64_t value_at(const uint8_t *from, HoloFrame frame, uint64_t mask, size_t index)
{
    size_t bit = index * frame.width;
    uint64_t number = holo_load_word(from + bit / 8) >> (bit % 8) & mask;
    return (int64_t)((uint64_t)frame.base + frame.step * number);
}

/* A group takes `width` bytes, so each of its lanes has the same offset and shift in all groups. */
static void unpack_portable(const uint8_t *from, HoloFrame frame, uint32_t count, int64_t *out)
{
    uint64_t mask = holo_width_mask(frame.width);
    for (size_t first = 0; first < count; first += HOLO_GROUP, from += frame.width)
        for (size_t lane = 0; lane < HOLO_GROUP; lane++)
            out[first + lane] = value_at(from, frame, mask, lane);
}

#if HOLO_X86
#define EACH_BYTE UINT64_C(0x0101010101010101)
#define BYTE_RAMP UINT64_C(0x0706050403020100)

typedef uint64_t Words4 __attribute__((vector_size(32)));
typedef uint64_t Words8 __attribute__((vector_size(64)));

HOLO_AVX512 static void unpack_avx512(const uint8_t *from, HoloFrame frame, uint32_t count,
                                      int64_t *out)
{
    Words8 bits = (Words8){0, 1, 2, 3, 4, 5, 6, 7} * frame.width;
    __m512i sources = (__m512i)(bits / 8 * EACH_BYTE + BYTE_RAMP);
    uint64_t mask = holo_width_mask(frame.width);
#pragma GCC unroll 4
    for (size_t first = 0; first < count; first += HOLO_GROUP, from += frame.width) {
        Words8 words = (Words8)_mm512_permutexvar_epi8(sources, _mm512_loadu_si512(from));
        words = words >> bits % 8 & mask;
        if (frame.step != 1)
            words *= frame.step;
        _mm512_storeu_si512(out + first, (__m512i)(words + (uint64_t)frame.base));
    }
}

/* AVX2 shuffles within 16 bytes, so each pair of numbers has a load of its own. */
HOLO_AVX2 static void unpack_avx2(const uint8_t *from, HoloFrame frame, uint32_t count,
                                  int64_t *out)
{
    Words4 bits[2] = {(Words4){0, 1, 2, 3} * frame.width, (Words4){4, 5, 6, 7} * frame.width};
    size_t starts[4] = {0, bits[0][2] / 8, bits[1][0] / 8, bits[1][2] / 8};
    __m256i sources[2];
    for (size_t half = 0; half < 2; half++) {
        size_t low = starts[2 * half];
        size_t high = starts[2 * half + 1];
        sources[half] =
            (__m256i)((bits[half] / 8 - (Words4){low, low, high, high}) * EACH_BYTE + BYTE_RAMP);
    }
    uint64_t mask = holo_width_mask(frame.width);
    for (size_t first = 0; first < count; first += HOLO_GROUP, from += frame.width)
        for (size_t half = 0; half < 2; half++) {
            __m256i pairs = _mm256_loadu2_m128i((const __m128i *)(from + starts[2 * half + 1]),
                                                (const __m128i *)(from + starts[2 * half]));
            Words4 words = (Words4)_mm256_shuffle_epi8(pairs, sources[half]);
            words = words >> bits[half] % 8 & mask;
            if (frame.step != 1)
                words *= frame.step;
            _mm256_storeu_si256((__m256i *)(out + first + 4 * half),
                                (__m256i)(words + (uint64_t)frame.base));
        }
}
#endif

static void unpack(const uint8_t *from, HoloFrame frame, uint32_t count, int64_t *out)
{
#if HOLO_X86
    if (holo_simd == HOLO_SIMD_AVX512)
        unpack_avx512(from, frame, count, out);
    else if (holo_simd == HOLO_SIMD_AVX2)
        unpack_avx2(from, frame, count, out);
    else
#endif
        unpack_portable(from, frame, count, out);
}

void holo_unpack(HoloInput *input, uint32_t count, int64_t *out)
{
    HoloFrame frame;
    const uint8_t *from = take_packed(input, count, &frame);
    unpack(from, frame, count, out);
}

void holo_unpack_at(HoloInput *input, uint32_t count, const uint16_t *positions, uint32_t wanted,
                    int64_t *out)
{
    HoloFrame frame;
    const uint8_t *from = take_packed(input, count, &frame);
    uint64_t mask = holo_width_mask(frame.width);
    for (uint32_t index = 0; index < wanted; index++)
        out[index] = value_at(from, frame, mask, positions[index]);
}

HoloPacked holo_packed_pass(HoloPeek *peek, uint32_t count)
{
    HoloPacked packed;
    HoloInput head = holo_peek(peek, 1 + 2 * HOLO_VARINT_BYTES);
    const uint8_t *start = head.next;
    take_frame(&head, &packed.frame);
    peek->next += (size_t)(head.next - start);
    packed.numbers = *peek;
    holo_peek_skip(peek, body_size(packed.frame.width, count));
    packed.numbers.end = peek->next;
    return packed;
}

int64_t holo_packed_value(const HoloPacked *packed, uint32_t index)
{
    HoloFrame frame = packed->frame;
    if (frame.width == 0)
        return frame.base;
    size_t bit = (size_t)index * frame.width;
    const uint8_t *from = holo_peek_at(&packed->numbers, bit / 8, (bit % 8 + frame.width + 7) / 8);
    uint64_t number = holo_load_word(from) >> (bit % 8) & holo_width_mask(frame.width);
    return (int64_t)((uint64_t)frame.base + frame.step * number);
}

/* A multiple of HOLO_GROUP that stays in the nearest cache. */
#define SUMMED_AT_ONCE 256

HOLO_INLINE uint64_t add_all_body(const int64_t *values, uint32_t count)
{
    uint64_t sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += (uint64_t)values[index];
    return sum;
}
HOLO_DISPATCH(uint64_t, add_all, (const int64_t *values, uint32_t count), (values, count))

uint64_t holo_packed_sum(const HoloPacked *packed, uint32_t count)
{
    HoloFrame numbers = {0, 1, packed->frame.width};
    uint64_t sum = 0;
    for (uint32_t first = 0; numbers.width > 0 && first < count; first += SUMMED_AT_ONCE) {
        _Alignas(64) int64_t values[SUMMED_AT_ONCE];
        uint32_t taken = HOLO_MIN(count - first, SUMMED_AT_ONCE);
        unpack(holo_peek_at(&packed->numbers, body_size(numbers.width, first),
                            body_size(numbers.width, taken)),
               numbers, taken, values);
        sum += add_all(values, taken);
    }
    return (uint64_t)packed->frame.base * count + packed->frame.step * sum;
}
