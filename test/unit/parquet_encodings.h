/* Parquet's encodings as the specification words them, a bit at a time, with random choices. */
#pragma once

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "core/base/bits.h"
#include "core/codec/stream.h"
#include "core/lake/parquet_format.h"
#include "core/vector/value.h"
#include "unit/check.h"

static inline HoloBytes bytes_of(const HoloOutput *output)
{
    return output->size > 0 ? (HoloBytes){output->buffer.data, output->size} : holo_empty_bytes;
}

static inline void put_all(HoloOutput *output, HoloBytes bytes)
{
    holo_put_bytes(output, bytes.data, bytes.length);
}

static inline void put_sized(HoloOutput *output, HoloBytes bytes)
{
    holo_put_bytes(output, &bytes.length, sizeof(uint32_t));
    put_all(output, bytes);
}

/* Fills up to `padded` numbers with zeros. */
static inline void put_packed(HoloOutput *output, const uint64_t *numbers, size_t count,
                              size_t padded, unsigned width, bool is_backward)
{
    size_t size = (padded * width + 7) / 8;
    uint8_t *to = memset(holo_output_extend(output, size), 0, size);
    for (size_t bit = 0; bit < count * width; bit++)
        if (numbers[bit / width] >> (is_backward ? width - 1 - bit % width : bit % width) & 1)
            to[bit / 8] |= 1 << (is_backward ? 7 - bit % 8 : bit % 8);
}

static inline void put_runs(HoloOutput *output, const uint64_t *numbers, size_t count,
                            unsigned width, uint64_t *random)
{
    for (size_t at = 0, length; at < count; at += length) {
        for (length = 1; at + length < count && numbers[at + length] == numbers[at];)
            length++;
        if (length >= 8 || random_below(random, 4) == 0) {
            holo_put_varint(output, length << 1);
            holo_put_bytes(output, &numbers[at], (width + 7) / 8);
            continue;
        }
        size_t groups = 1 + random_below(random, UINT64_C(1) << random_below(random, 10));
        length = HOLO_MIN(groups * 8, count - at);
        groups = (length + 7) / 8;
        holo_put_varint(output, groups << 1 | 1);
        put_packed(output, numbers + at, length, groups * 8, width, false);
    }
}

/* The numbers are signed, and have `bits` bits: 32 or 64. */
static inline void put_deltas(HoloOutput *output, const uint64_t *numbers, size_t count,
                              unsigned bits, uint64_t *random)
{
    enum {
        BLOCK = 256,
    };
    size_t miniblocks = (size_t)1 << random_below(random, 4);
    size_t size = BLOCK / miniblocks;
    holo_put_varint(output, BLOCK);
    holo_put_varint(output, miniblocks);
    holo_put_varint(output, count);
    holo_put_signed(output, count > 0 ? (int64_t)numbers[0] : 0);
    for (size_t first = 1; first < count; first += BLOCK) {
        size_t taken = HOLO_MIN(BLOCK, count - first);
        uint64_t deltas[BLOCK];
        int64_t least = INT64_MAX;
        for (size_t i = 0; i < taken; i++) {
            deltas[i] = numbers[first + i] - numbers[first + i - 1];
            least = HOLO_MIN(least, bits == 32 ? (int32_t)deltas[i] : (int64_t)deltas[i]);
        }
        uint8_t widths[BLOCK] = {0};
        for (size_t i = 0; i < taken; i++) {
            deltas[i] = (deltas[i] - (uint64_t)least) & UINT64_MAX >> (64 - bits);
            widths[i / size] = (uint8_t)HOLO_MAX(widths[i / size], holo_bit_width(deltas[i]));
        }
        holo_put_signed(output, least);
        for (size_t i = 0; i < miniblocks; i++)
            holo_put_byte(output, i * size < taken ? widths[i] : random_below(random, 256));
        for (size_t at = 0; at < taken; at += size)
            put_packed(output, deltas + at, HOLO_MIN(size, taken - at), size, widths[at / size],
                       false);
    }
}

static inline void put_delta_strings(HoloOutput *output, const HoloBytes *strings, size_t count,
                                     bool has_prefixes, uint64_t *random, HoloArena *arena)
{
    uint64_t *shared = HOLO_ZEROS(arena, uint64_t, count);
    uint64_t *rest = HOLO_ZEROS(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        while (has_prefixes && i > 0 &&
               shared[i] < HOLO_MIN(strings[i].length, strings[i - 1].length) &&
               strings[i].data[shared[i]] == strings[i - 1].data[shared[i]])
            shared[i]++;
        rest[i] = strings[i].length - shared[i];
    }
    if (has_prefixes)
        put_deltas(output, shared, count, 32, random);
    put_deltas(output, rest, count, 32, random);
    for (size_t i = 0; i < count; i++)
        holo_put_bytes(output, strings[i].data + shared[i], rest[i]);
}

static inline void put_compressed(HoloOutput *output, HoloParquetCodec codec, HoloBytes plain)
{
    size_t size = plain.length * 2 + 128;
    char *to = (char *)holo_output_room(output, size);
    if (codec == HOLO_PARQUET_SNAPPY) {
        CHECK(snappy_compress(plain.data, plain.length, to, &size) == SNAPPY_OK);
    } else if (codec == HOLO_PARQUET_GZIP) {
        CHECK(compress2((Bytef *)to, &size, (const Bytef *)plain.data, plain.length, 1) == Z_OK);
    } else if (codec == HOLO_PARQUET_ZSTD) {
        size = ZSTD_compress(to, size, plain.data, plain.length, 1);
    } else if (codec == HOLO_PARQUET_LZ4_HADOOP) {
        int stored = LZ4_compress_default(plain.data, to + 8, (int)plain.length, (int)size - 8);
        uint32_t sizes[] = {__builtin_bswap32(plain.length), __builtin_bswap32(stored)};
        memcpy(to, sizes, sizeof sizes);
        size = sizeof sizes + (size_t)stored;
    } else {
        memcpy(to, plain.data, size = plain.length);
    }
    output->size += size;
}

/* Thrift. A field has its id written out, so that nothing need be remembered of the one before. */
static inline void put_field(HoloOutput *output, int id, HoloThriftType type)
{
    holo_put_byte(output, type);
    holo_put_signed(output, id);
}

static inline void put_number(HoloOutput *output, int id, uint64_t number)
{
    put_field(output, id, HOLO_THRIFT_I64);
    holo_put_signed(output, (int64_t)number);
}

static inline void put_binary(HoloOutput *output, HoloBytes bytes)
{
    holo_put_varint(output, bytes.length);
    put_all(output, bytes);
}

static inline void put_list(HoloOutput *output, int id, HoloThriftType element, size_t count)
{
    put_field(output, id, HOLO_THRIFT_LIST);
    holo_put_byte(output, HOLO_MIN(count, 15) << 4 | element);
    if (count >= 15)
        holo_put_varint(output, count);
}

static inline void put_stop(HoloOutput *output)
{
    holo_put_byte(output, HOLO_THRIFT_STOP);
}

static inline void put_choice(HoloOutput *output, int id)
{
    put_field(output, id, HOLO_THRIFT_STRUCT);
    put_stop(output);
    put_stop(output);
}
