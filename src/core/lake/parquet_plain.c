#include "core/lake/parquet_plain.h"

#include "core/base/simd.h"
#include "core/lake/parquet_delta.h"
#include "core/lake/parquet_pages.h"
#include "core/lake/parquet_runs.h"

static void check(bool condition)
{
    holo_check_stored(condition, "page");
}

static void take_as_is(HoloParquetPlain *plain, HoloInput input)
{
    plain->data = (uint8_t *)input.next;
    plain->size = holo_input_left(&input);
}

static uint8_t *make_room(HoloParquetPlain *plain, uint64_t size)
{
    if (size > HOLO_PARQUET_MAX_PAGE_BYTES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a page of more than %u MB",
                   HOLO_PARQUET_MAX_PAGE_BYTES >> 20);
    plain->size = size;
    return plain->data = holo_buffer_reserve(&plain->decoded, plain->memory, size, 0);
}

static uint32_t *reserve_starts(HoloParquetPlain *plain, size_t arrays)
{
    size_t size = arrays * ((size_t)plain->count + 1) * sizeof(uint32_t);
    uint32_t *starts = holo_buffer_reserve(&plain->starts, plain->memory, size, 0);
    starts[0] = 0;
    return starts;
}

static void open_plain(HoloParquetPlain *plain, HoloInput input)
{
    take_as_is(plain, input);
    if (plain->leaf->physical == HOLO_PARQUET_BYTE_ARRAY) {
        plain->gap = sizeof(uint32_t);
        plain->measured = 0;
        check(plain->count <= plain->size / plain->gap);
        reserve_starts(plain, 1);
    } else if (plain->leaf->physical == HOLO_PARQUET_BOOLEAN) {
        check(plain->count <= plain->size * 8);
    } else {
        check(plain->count <= plain->size / plain->leaf->width);
    }
}

static void open_boolean_runs(HoloParquetPlain *plain, HoloInput input)
{
    holo_take_bytes(&input, sizeof(uint32_t));
    void *bitmap = make_room(plain, (holo_words(plain->count) + 1) * sizeof(uint64_t));
    HoloParquetRuns runs = {.marks.memory = plain->memory};
    holo_runs_open(&runs, input, 1);
    holo_runs_read_bits(&runs, plain->count, bitmap);
    holo_runs_free(&runs);
}

HOLO_INLINE void interleave(const uint8_t *restrict from, size_t count, size_t width,
                            uint8_t *restrict to)
{
    for (size_t i = 0; i < count; i++)
        for (size_t stream = 0; stream < width; stream++)
            to[i * width + stream] = from[stream * count + i];
}

HOLO_INLINE void join_streams_body(const uint8_t *from, size_t count, size_t width, uint8_t *to)
{
    if (width == 4)
        interleave(from, count, 4, to);
    else if (width == 8)
        interleave(from, count, 8, to);
    else
        interleave(from, count, width, to);
}
HOLO_DISPATCH(void, join_streams, (const uint8_t *from, size_t count, size_t width, uint8_t *to),
              (from, count, width, to))

static void open_streams(HoloParquetPlain *plain, HoloInput input)
{
    uint64_t size = (uint64_t)plain->count * plain->leaf->width;
    check(size == holo_input_left(&input));
    join_streams(input.next, plain->count, plain->leaf->width, make_room(plain, size));
}

/* Turns the lengths that follow starts[0] into ends, and returns their sum. */
static uint64_t add_up_lengths(uint32_t *starts, uint32_t count)
{
    uint64_t total = 0;
    for (size_t i = 1; i <= count; i++) {
        total += starts[i];
        starts[i] = (uint32_t)total;
    }
    return total;
}

static void open_lengths(HoloParquetPlain *plain, HoloInput input)
{
    uint32_t *starts = reserve_starts(plain, 1);
    holo_parquet_read_lengths(&input, plain->count, starts + 1);
    take_as_is(plain, input);
    check(add_up_lengths(starts, plain->count) <= plain->size);
}

static void open_prefixes(HoloParquetPlain *plain, HoloInput input)
{
    uint32_t count = plain->count;
    uint32_t *starts = reserve_starts(plain, 2);
    uint32_t *shared = starts + count + 1;
    holo_parquet_read_lengths(&input, count, shared);
    holo_parquet_read_lengths(&input, count, starts + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t length = (uint64_t)shared[i] + starts[i + 1];
        check(shared[i] <= starts[i] && length <= INT32_MAX &&
              (plain->leaf->width == 0 || length == plain->leaf->width));
        starts[i + 1] = (uint32_t)length;
    }
    uint8_t *to = make_room(plain, add_up_lengths(starts, count));
    for (size_t i = 0, previous = 0; i < count; previous = starts[i++]) {
        size_t rest = starts[i + 1] - starts[i] - shared[i];
        memcpy(to + starts[i], to + previous, shared[i]);
        memcpy(to + starts[i] + shared[i], holo_take_bytes(&input, rest), rest);
    }
}

void holo_plain_open(HoloParquetPlain *plain, const HoloParquetNode *leaf, int encoding,
                     HoloInput input, uint32_t count)
{
    HoloParquetPhysical physical = leaf->physical;
    plain->leaf = leaf;
    plain->count = count;
    plain->gap = 0;
    plain->measured = count;
    if (encoding == HOLO_PARQUET_PLAIN || count == 0)
        open_plain(plain, input);
    else if (encoding == HOLO_PARQUET_RLE && physical == HOLO_PARQUET_BOOLEAN)
        open_boolean_runs(plain, input);
    else if (encoding == HOLO_PARQUET_BYTE_STREAM_SPLIT && leaf->width > 0)
        open_streams(plain, input);
    else if (encoding == HOLO_PARQUET_DELTA_BINARY_PACKED &&
             (physical == HOLO_PARQUET_INT32 || physical == HOLO_PARQUET_INT64))
        holo_parquet_read_deltas(input, count, leaf->width,
                                 make_room(plain, (uint64_t)count * leaf->width));
    else if (encoding == HOLO_PARQUET_DELTA_LENGTH_BYTE_ARRAY &&
             physical == HOLO_PARQUET_BYTE_ARRAY)
        open_lengths(plain, input);
    else if (encoding == HOLO_PARQUET_DELTA_BYTE_ARRAY && physical >= HOLO_PARQUET_BYTE_ARRAY)
        open_prefixes(plain, input);
    else
        holo_raise(HOLO_UNSUPPORTED, "unsupported encoding number %d", encoding);
}

void holo_plain_free(HoloParquetPlain *plain)
{
    holo_buffer_free(&plain->decoded, plain->memory);
    holo_buffer_free(&plain->starts, plain->memory);
}

typedef enum WordKind {
    BIT,
    SIGNED_32,
    UNSIGNED_32,
    FLOAT_32,
    ANY_64,
} WordKind;

HOLO_INLINE int64_t word_at(WordKind kind, const uint8_t *data, size_t index)
{
    if (kind == BIT)
        return data[index / 8] >> index % 8 & 1;
    if (kind == ANY_64)
        return (int64_t)holo_load_word(data + index * sizeof(uint64_t));
    if (kind == FLOAT_32) {
        float narrow;
        memcpy(&narrow, data + index * sizeof narrow, sizeof narrow);
        return (HoloValue){.real = narrow}.integer;
    }
    uint32_t half;
    memcpy(&half, data + index * sizeof half, sizeof half);
    return kind == SIGNED_32 ? (int32_t)half : (int64_t)half;
}

HOLO_INLINE void load_kind(WordKind kind, const uint8_t *data, size_t first,
                           const uint16_t *positions, uint32_t count, int64_t *restrict out)
{
    if (positions == NULL)
        for (size_t i = 0; i < count; i++)
            out[i] = word_at(kind, data, first + i);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = word_at(kind, data, first + positions[i]);
}

HOLO_INLINE void load_words_body(const HoloParquetPlain *plain, uint32_t first,
                                 const uint16_t *positions, uint32_t count, int64_t *out)
{
    const HoloParquetNode *leaf = plain->leaf;
    if (leaf->width == sizeof(uint64_t))
        load_kind(ANY_64, plain->data, first, positions, count, out);
    else if (leaf->physical == HOLO_PARQUET_BOOLEAN)
        load_kind(BIT, plain->data, first, positions, count, out);
    else if (leaf->physical == HOLO_PARQUET_FLOAT)
        load_kind(FLOAT_32, plain->data, first, positions, count, out);
    else if (leaf->is_unsigned)
        load_kind(UNSIGNED_32, plain->data, first, positions, count, out);
    else
        load_kind(SIGNED_32, plain->data, first, positions, count, out);
}
HOLO_DISPATCH(void, load_words,
              (const HoloParquetPlain *plain, uint32_t first, const uint16_t *positions,
               uint32_t count, int64_t *out),
              (plain, first, positions, count, out))

void holo_plain_words(const HoloParquetPlain *plain, uint32_t first, const uint16_t *positions,
                      uint32_t count, int64_t *out)
{
    load_words(plain, first, positions, count, out);
}

static void measure_up_to(HoloParquetPlain *plain, uint32_t end)
{
    uint32_t *starts = plain->starts.data;
    uint8_t *data = plain->data;
    size_t size = plain->size;
    size_t index = plain->measured;
    for (size_t at = starts[index]; index < end; starts[++index] = (uint32_t)at) {
        uint32_t length;
        memcpy(&length, data + at, sizeof length);
        size_t next = at + sizeof length + length;
        if (next > size)
            break;
        memset(data + at, ' ', sizeof length);
        at = next;
    }
    plain->measured = (uint32_t)index;
    check(index >= end);
}

void holo_plain_bytes(HoloParquetPlain *plain, uint32_t first, const uint16_t *positions,
                      uint32_t count, HoloBytes *out)
{
    const char *data = (const char *)plain->data;
    size_t width = plain->leaf->width;
    if (width > 0) {
        for (size_t i = 0; i < count; i++)
            out[i] =
                (HoloBytes){data + width * (first + (positions != NULL ? positions[i] : i)), width};
        return;
    }
    measure_up_to(plain, first + (positions != NULL ? positions[count - 1] + 1U : count));
    const uint32_t *starts = (const uint32_t *)plain->starts.data + first;
    uint32_t gap = plain->gap;
    for (size_t i = 0; i < count; i++) {
        size_t at = positions != NULL ? positions[i] : i;
        out[i] = (HoloBytes){data + starts[at] + gap, starts[at + 1] - starts[at] - gap};
    }
}
