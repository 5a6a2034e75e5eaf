#include "core/lake/parquet_write_values.h"

#include "core/codec/bitpack.h"

/* A run interrupts packed numbers only if it stands for this many bits: zstd finds shorter ones. */
#define MIN_RUN_BITS 256

#define DELTA_MINIBLOCK 32
#define DELTA_MINIBLOCKS 4
#define DELTA_BLOCK (DELTA_MINIBLOCK * DELTA_MINIBLOCKS)

/* Packs numbers lowest bit first, into room that has a word to spare. */
typedef struct Packer {
    uint8_t *next;
    uint64_t word;
    unsigned bits;
} Packer;

static Packer begin_packing(HoloOutput *output, size_t size)
{
    uint8_t *start = memset(holo_output_room(output, size + sizeof(uint64_t)), 0, size);
    output->size += size;
    return (Packer){.next = start};
}

static inline void pack(Packer *packer, uint64_t number, unsigned width)
{
    packer->word |= number << packer->bits;
    holo_store_word(packer->next, packer->word);
    packer->bits += width;
    if (packer->bits >= 64) {
        packer->next += sizeof packer->word;
        packer->bits -= 64;
        packer->word = packer->bits == 0 ? 0 : number >> (width - packer->bits);
        holo_store_word(packer->next, packer->word);
    }
}

static void put_packed_run(HoloOutput *output, const uint32_t *numbers, uint32_t count,
                           unsigned width)
{
    if (count == 0)
        return;
    size_t groups = (count + 7) / 8;
    holo_put_varint(output, groups << 1 | 1);
    Packer packer = begin_packing(output, groups * width);
    for (uint32_t index = 0; index < count; index++)
        pack(&packer, numbers[index], width);
}

void holo_parquet_put_hybrid(HoloOutput *output, const uint32_t *numbers, uint32_t count,
                             unsigned width)
{
    uint32_t written = 0;
    uint32_t min_run = HOLO_MAX(MIN_RUN_BITS / width, 8);
    for (uint32_t next = 0; next < count;) {
        uint32_t end = next + 1;
        while (end < count && numbers[end] == numbers[next])
            end++;
        if (end - next < min_run && (end < count || next > written)) {
            /* A packed run holds whole groups of eight. */
            next += 8;
            continue;
        }
        put_packed_run(output, numbers + written, next - written, width);
        holo_put_varint(output, (uint64_t)(end - next) << 1);
        holo_put_bytes(output, &numbers[next], (width + 7) / 8);
        written = next = end;
    }
    put_packed_run(output, numbers + written, count - written, width);
}

static void put_miniblock(HoloOutput *output, const int64_t *deltas, uint32_t count, int64_t least,
                          size_t width_place)
{
    uint64_t all = 0;
    for (uint32_t index = 0; index < count; index++)
        all |= (uint64_t)deltas[index] - (uint64_t)least;
    unsigned width = holo_bit_width(all);
    ((uint8_t *)output->buffer.data)[width_place] = (uint8_t)width;
    Packer packer = begin_packing(output, (size_t)width * DELTA_MINIBLOCK / 8);
    for (uint32_t index = 0; index < count; index++)
        pack(&packer, (uint64_t)deltas[index] - (uint64_t)least, width);
}

/* The differences wrap around at the width of the type. */
static void put_delta_block(HoloOutput *output, const int64_t *previous, uint32_t count,
                            bool is_narrow)
{
    int64_t deltas[DELTA_BLOCK];
    for (uint32_t index = 0; index < count; index++) {
        uint64_t delta = (uint64_t)previous[index + 1] - (uint64_t)previous[index];
        deltas[index] = is_narrow ? (int32_t)delta : (int64_t)delta;
    }
    int64_t least = holo_find_range(deltas, count).min;
    holo_put_signed(output, least);
    size_t widths = output->size;
    memset(holo_output_extend(output, DELTA_MINIBLOCKS), 0, DELTA_MINIBLOCKS);
    for (uint32_t first = 0; first < count; first += DELTA_MINIBLOCK)
        put_miniblock(output, deltas + first, HOLO_MIN(count - first, DELTA_MINIBLOCK), least,
                      widths + first / DELTA_MINIBLOCK);
}

static void put_deltas(HoloOutput *output, const HoloVector *values, bool is_narrow)
{
    holo_put_varint(output, (uint64_t)DELTA_BLOCK);
    holo_put_varint(output, DELTA_MINIBLOCKS);
    holo_put_varint(output, values->count);
    holo_put_signed(output, values->count > 0 ? values->ints[0] : 0);
    for (uint32_t first = 1; first < values->count; first += DELTA_BLOCK)
        put_delta_block(output, values->ints + first - 1,
                        HOLO_MIN(values->count - first, DELTA_BLOCK), is_narrow);
}

static inline uint64_t bits_of(const HoloVector *values, size_t index, HoloParquetPhysical physical)
{
    if (physical != HOLO_PARQUET_FLOAT)
        return holo_load_word(&values->ints[index]);
    float narrow = (float)values->floats[index];
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

static void put_numbers(HoloOutput *output, const HoloVector *values, HoloParquetPhysical physical,
                        bool is_split)
{
    size_t count = values->count;
    size_t width = physical == HOLO_PARQUET_INT32 || physical == HOLO_PARQUET_FLOAT ? 4 : 8;
    uint8_t *to = begin_packing(output, count * width).next;
    if (!is_split)
        for (size_t index = 0; index < count; index++)
            holo_store_word(to + index * width, bits_of(values, index, physical));
    else
        for (size_t byte = 0; byte < width; byte++)
            for (size_t index = 0; index < count; index++)
                *to++ = (uint8_t)(bits_of(values, index, physical) >> 8 * byte);
}

static void put_booleans(HoloOutput *output, const HoloVector *values)
{
    Packer packer = begin_packing(output, (values->count + 7) / 8);
    for (uint32_t index = 0; index < values->count; index++)
        pack(&packer, values->ints[index] != 0, 1);
}

static void put_strings(HoloOutput *output, const HoloVector *values, bool has_lengths)
{
    for (uint32_t index = 0; index < values->count; index++) {
        uint32_t length = (uint32_t)values->bytes[index].length;
        if (has_lengths)
            holo_put_bytes(output, &length, sizeof length);
        holo_put_bytes(output, values->bytes[index].data, length);
    }
}

void holo_parquet_put_values(HoloOutput *output, HoloParquetEncoding encoding,
                             HoloParquetPhysical physical, const HoloVector *values)
{
    if (encoding == HOLO_PARQUET_DELTA_BINARY_PACKED)
        put_deltas(output, values, physical == HOLO_PARQUET_INT32);
    else if (values->type == HOLO_BYTES)
        put_strings(output, values, physical == HOLO_PARQUET_BYTE_ARRAY);
    else if (physical == HOLO_PARQUET_BOOLEAN)
        put_booleans(output, values);
    else
        put_numbers(output, values, physical, encoding == HOLO_PARQUET_BYTE_STREAM_SPLIT);
}
