#include "core/lake/parquet_runs.h"

#include "core/base/bits.h"
#include "core/base/simd.h"

/* Going back to a number passes about this many others. */
#define MARK_SPACING 2048

/* Four bytes hold a number of up to this many bits, wherever in its first byte it starts. */
#define WIDEST_IN_LANE 25

typedef struct Mark {
    uint32_t first;
    uint32_t offset;
} Mark;

typedef uint32_t Lanes8 __attribute__((vector_size(32)));
typedef uint32_t Lanes16 __attribute__((vector_size(64)));

typedef void (*Unpack)(const uint8_t *from, size_t bit, unsigned width, uint32_t count,
                       uint32_t *out);

static void check(bool condition)
{
    holo_check_stored(condition, "run of levels or codes");
}

void holo_runs_open(HoloParquetRuns *runs, HoloInput input, unsigned width)
{
    check(width <= 32);
    *runs = (HoloParquetRuns){.start = input.next,
                              .input = input,
                              .width = width,
                              .marks = {runs->marks.memory, runs->marks.buffer, 0}};
}

void holo_runs_free(HoloParquetRuns *runs)
{
    holo_output_free(&runs->marks);
}

static __attribute__((noinline)) void add_mark(HoloParquetRuns *runs)
{
    Mark mark = {runs->end, (uint32_t)(runs->input.next - runs->start)};
    holo_put_bytes(&runs->marks, &mark, sizeof mark);
    runs->next_mark = runs->end + MARK_SPACING;
}

HOLO_INLINE void enter_next_run(HoloParquetRuns *runs)
{
    if (runs->end >= runs->next_mark)
        add_mark(runs);
    uint64_t head = holo_take_varint(&runs->input);
    uint64_t count = HOLO_MIN(head >> 1, INT32_MAX);
    size_t left = holo_input_left(&runs->input);
    if ((head & 1) == 0) {
        size_t size = (runs->width + 7) / 8;
        runs->packed = NULL;
        runs->value = (uint32_t)(holo_load_word(holo_take_bytes(&runs->input, size)) &
                                 ((UINT64_C(1) << 8 * size) - 1));
    } else if (count * runs->width <= left) {
        runs->packed = holo_take_bytes(&runs->input, count * runs->width);
        count *= 8;
    } else {
        /* Some writers do not pad their last run. */
        runs->packed = holo_take_bytes(&runs->input, left);
        count = left * 8 / runs->width;
    }
    runs->first = runs->end;
    runs->end = (uint32_t)HOLO_MIN(runs->end + count, INT32_MAX);
}

static void return_to_mark(HoloParquetRuns *runs, uint32_t index)
{
    const Mark *marks = runs->marks.buffer.data;
    size_t low = 0;
    for (size_t high = runs->marks.size / sizeof *marks; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(marks[middle].first <= index ? &low : &high) = middle;
    }
    runs->input.next = runs->start + marks[low].offset;
    runs->first = runs->end = marks[low].first;
}

HOLO_INLINE void seek(HoloParquetRuns *runs, uint32_t index)
{
    bool has_mark_ahead = runs->end + MARK_SPACING < HOLO_MIN(index, runs->next_mark);
    if (index < runs->first || has_mark_ahead)
        return_to_mark(runs, index);
    while (index >= runs->end)
        enter_next_run(runs);
}

static inline uint32_t number_at(const uint8_t *from, size_t bit, unsigned width)
{
    return (uint32_t)(holo_load_word(from + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1));
}

static inline void unpack_portable(const uint8_t *from, size_t bit, unsigned width, uint32_t count,
                                   uint32_t *out)
{
    for (uint32_t i = 0; i < count; i++, bit += width)
        out[i] = number_at(from, bit, width);
}

HOLO_INLINE void repeat(uint32_t value, uint32_t count, uint32_t *out)
{
    Lanes16 repeats = (Lanes16){0} + value;
    size_t done = 0;
    do {
        memcpy(out + done, &repeats, sizeof repeats);
        done += HOLO_RUNS_SPILL;
    } while (done < count);
}

HOLO_INLINE void copy_run(Unpack unpack, const HoloParquetRuns *runs, unsigned width,
                          size_t skipped, uint32_t count, uint32_t *out)
{
    if (runs->packed != NULL)
        unpack(runs->packed, skipped * width, width, count, out);
    else
        repeat(runs->value, count, out);
}

/*
 * Writers end a run at every change of value, so many are a few numbers long. This takes those with
 * a head of one byte that end before `end`, and leaves an empty run as the current one.
 */
HOLO_INLINE void copy_short_runs(HoloParquetRuns *runs, unsigned width, uint32_t end, uint32_t *out)
{
    size_t size = 1 + (width + 7) / 8;
    uint64_t mask = (UINT64_C(1) << 8 * (size - 1)) - 1;
    HoloInput input = runs->input;
    uint32_t room = end - runs->end;
    for (; holo_input_left(&input) >= size; input.next += size) {
        uint64_t word = holo_load_word(input.next);
        uint32_t count = (uint8_t)word >> 1;
        if ((word & 0x81) != 0 || count >= room)
            break;
        repeat((uint32_t)(word >> 8 & mask), count, out);
        out += count;
        room -= count;
    }
    runs->input = input;
    runs->first = runs->end = end - room;
}

HOLO_INLINE void read_with(Unpack unpack, HoloParquetRuns *runs, uint32_t first, uint32_t count,
                           uint32_t *out)
{
    seek(runs, first);
    unsigned width = runs->width;
    uint32_t end = first + count;
    copy_run(unpack, runs, width, first - runs->first, HOLO_MIN(end, runs->end) - first, out);

    /* Later runs start on a byte, so the compiler prepares their shuffles just once. */
    while (runs->end < end) {
        copy_short_runs(runs, width, end, out + (runs->end - first));
        enter_next_run(runs);
        copy_run(unpack, runs, width, 0, HOLO_MIN(end, runs->end) - runs->first,
                 out + (runs->first - first));
    }
}

#if HOLO_X86
#define EACH_BYTE 0x01010101U
#define BYTE_RAMP 0x03020100U

/* Eight numbers take `width` bytes, so each lane has the same offset and shift in every step. */
HOLO_AVX512 static inline void unpack_avx512(const uint8_t *from, size_t bit, unsigned width,
                                             uint32_t count, uint32_t *out)
{
    Lanes16 bits = (Lanes16){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * width +
                   (uint32_t)(bit % 8);
    __m512i sources = (__m512i)(bits / 8 * EACH_BYTE + BYTE_RAMP);
    uint32_t mask = (1U << width) - 1;
    from += bit / 8;
    for (size_t done = 0; done < count; done += 16, from += 2 * width) {
        Lanes16 words = (Lanes16)_mm512_permutexvar_epi8(sources, _mm512_loadu_si512(from));
        _mm512_storeu_si512(out + done, (__m512i)(words >> bits % 8 & mask));
    }
}

/* AVX2 shuffles within 16 bytes, so the upper four numbers have a load of their own. */
HOLO_AVX2 static inline void unpack_avx2(const uint8_t *from, size_t bit, unsigned width,
                                         uint32_t count, uint32_t *out)
{
    Lanes8 bits = (Lanes8){0, 1, 2, 3, 4, 5, 6, 7} * width + (uint32_t)(bit % 8);
    uint32_t upper = bits[4] / 8;
    Lanes8 offsets = bits / 8 - (Lanes8){0, 0, 0, 0, upper, upper, upper, upper};
    __m256i sources = (__m256i)(offsets * EACH_BYTE + BYTE_RAMP);
    uint32_t mask = (1U << width) - 1;
    from += bit / 8;
    for (size_t done = 0; done < count; done += 8, from += width) {
        __m256i halves =
            _mm256_loadu2_m128i((const __m128i *)(from + upper), (const __m128i *)from);
        Lanes8 words = (Lanes8)_mm256_shuffle_epi8(halves, sources);
        _mm256_storeu_si256((__m256i *)(out + done), (__m256i)(words >> bits % 8 & mask));
    }
}

HOLO_AVX512 static void read_avx512(HoloParquetRuns *runs, uint32_t first, uint32_t count,
                                    uint32_t *out)
{
    read_with(unpack_avx512, runs, first, count, out);
}

HOLO_AVX2 static void read_avx2(HoloParquetRuns *runs, uint32_t first, uint32_t count,
                                uint32_t *out)
{
    read_with(unpack_avx2, runs, first, count, out);
}
#endif

void holo_runs_read(HoloParquetRuns *runs, uint32_t first, uint32_t count, uint32_t *out)
{
#if HOLO_X86
    if (runs->width <= WIDEST_IN_LANE && holo_simd == HOLO_SIMD_AVX512)
        read_avx512(runs, first, count, out);
    else if (runs->width <= WIDEST_IN_LANE && holo_simd == HOLO_SIMD_AVX2)
        read_avx2(runs, first, count, out);
    else
#endif
        read_with(unpack_portable, runs, first, count, out);
}

void holo_runs_pick(HoloParquetRuns *runs, uint32_t first, const uint16_t *positions,
                    uint32_t count, uint32_t *out)
{
    seek(runs, first + positions[0]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = first + positions[i];
        while (index >= runs->end)
            enter_next_run(runs);
        out[i] =
            runs->packed == NULL
                ? runs->value
                : number_at(runs->packed, (size_t)(index - runs->first) * runs->width, runs->width);
    }
}

bool holo_runs_repeat(HoloParquetRuns *runs, uint32_t first, uint32_t count, uint32_t *value)
{
    seek(runs, first);
    *value = runs->value;
    return runs->packed == NULL && runs->end - first >= count;
}

/* A piece of this many bits fits one load, wherever in its first byte it starts. */
#define PIECE_BITS 56

static inline void put_bits(uint64_t *to, size_t bit, uint64_t piece, size_t left)
{
    piece &= (UINT64_C(1) << HOLO_MIN(left, PIECE_BITS)) - 1;
    to[bit / 64] |= piece << bit % 64;
    to[bit / 64 + 1] |= piece >> 1 >> (63 - bit % 64);
}

void holo_copy_bits(const void *from, size_t from_bit, uint64_t *to, size_t to_bit, size_t count)
{
    const uint8_t *bytes = (const uint8_t *)from + from_bit / 8;
    for (size_t done = 0; done < count; done += PIECE_BITS)
        put_bits(to, to_bit + done, holo_load_word(bytes + done / 8) >> from_bit % 8, count - done);
}

void holo_runs_read_bits(HoloParquetRuns *runs, uint32_t count, uint64_t *bitmap)
{
    memset(bitmap, 0, (holo_words(count) + 1) * sizeof *bitmap);
    for (uint32_t first = 0; first < count; first = runs->end) {
        seek(runs, first);
        uint32_t length = HOLO_MIN(count, runs->end) - first;
        check(runs->packed != NULL || runs->value <= 1);
        if (runs->packed != NULL)
            holo_copy_bits(runs->packed, 0, bitmap, first, length);
        else if (runs->value == 1)
            for (size_t done = 0; done < length; done += PIECE_BITS)
                put_bits(bitmap, first + done, UINT64_MAX, length - done);
    }
}
