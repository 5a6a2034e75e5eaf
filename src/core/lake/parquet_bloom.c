/* Probing Parquet's split block Bloom filters. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/expr/calendar.h"
#include "core/lake/parquet_footer.h"

#define BLOCK_WORDS 8

/* Enough for the header, and for the whole filter of a column with few values. */
#define FIRST_READ 128

/* Seeing XXH64 allow for NULL, the static analyzer would suppose it here. */
static uint64_t hash_plain(const void *data, size_t length)
{
    if (data == NULL)
        __builtin_unreachable();
    return XXH64(data, length, 0);
}

/* The hash of the only plain value that reads as this one. False if there may be several. */
static bool hash_value(const HoloParquetNode *leaf, HoloLakeType type, HoloValue value,
                       uint64_t *hash)
{
    int64_t word = value.integer;
    switch (type.kind) {
    case HOLO_LAKE_TEXT:
    case HOLO_LAKE_BYTEA:
    case HOLO_LAKE_UUID:
        *hash = hash_plain(value.bytes.data, value.bytes.length);
        return true;
    case HOLO_LAKE_SMALLINT:
    case HOLO_LAKE_INTEGER:
    case HOLO_LAKE_BIGINT:
        break;
    case HOLO_LAKE_DATE:
        if (word <= INT32_MIN || word >= INT32_MAX)
            return false;
        word += HOLO_PARQUET_EPOCH_DAYS;
        break;
    case HOLO_LAKE_TIMESTAMP:
    case HOLO_LAKE_TIMESTAMPTZ:
        if (leaf->unit != HOLO_PARQUET_MICROS || word == INT64_MIN ||
            __builtin_sub_overflow(word, HOLO_UNIX_EPOCH, &word))
            return false;
        break;
    default:
        return false;
    }
    if (leaf->physical != HOLO_PARQUET_INT32 && leaf->physical != HOLO_PARQUET_INT64)
        return false;
    *hash = hash_plain(&word, leaf->width);
    return true;
}

/* The size of the filter that follows; 0 if it is damaged or of an unknown kind. */
static uint64_t read_header(HoloThrift *in)
{
    int32_t size = 0;
    int known_choices = 0;
    for (HoloThriftField field = holo_thrift_enter(in, HOLO_THRIFT_STRUCT);
         holo_thrift_next(in, &field);) {
        if (field.id == 1)
            size = holo_thrift_int32(in, field.type);
        else if (field.id >= 2 && field.id <= 4)
            known_choices += holo_thrift_choice(in, field.type) == 1;
        else
            holo_thrift_skip(in, field.type);
    }
    return !in->has_failed && known_choices == 3 && size > 0 ? (uint64_t)size : 0;
}

static bool block_has(const uint32_t *block, uint32_t key)
{
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint32_t has_all = 1;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        has_all &= block[i] >> (key * salts[i] >> 27);
    return has_all != 0;
}

bool holo_parquet_may_contain(const HoloParquetSlice *slice, HoloValue value)
{
    const HoloObject *object = slice->file->object;
    const HoloParquetNode *field = holo_parquet_slice_field(slice);
    const HoloParquetChunk *chunk = holo_parquet_slice_chunk(slice);
    uint64_t offset = chunk->bloom_offset;
    uint64_t hash;
    if (offset == 0 || offset >= object->size || chunk->refusal != NULL ||
        !holo_parquet_is_flat(field) || !hash_value(field, slice->type, value, &hash))
        return true;

    uint8_t head[FIRST_READ];
    size_t held = HOLO_MIN(sizeof head, object->size - offset);
    holo_object_read(object, (HoloByteRange){offset, held}, head);
    HoloThrift in = holo_thrift(head, held);
    uint64_t size = read_header(&in);
    uint64_t start = (uint64_t)(in.input.next - head);
    uint32_t block[BLOCK_WORDS];
    if (size == 0 || size % sizeof block != 0 ||
        !holo_parquet_is_within(object, (HoloByteRange){offset + start, size}))
        return true;
    start += ((hash >> 32) * (size / sizeof block) >> 32) * sizeof block;
    if (start + sizeof block <= held)
        memcpy(block, head + start, sizeof block);
    else
        holo_object_read(object, (HoloByteRange){offset + start, sizeof block}, block);
    return block_has(block, (uint32_t)hash);
}
