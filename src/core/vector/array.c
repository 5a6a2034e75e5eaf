/*
 * An array has three words: its number of dimensions, where its data starts if it has a bitmap, and
 * its elements' type. Then come its bounds, any bitmap, and the elements that are not NULL.
 */
#include "core/vector/array.h"

#include "core/base/error.h"
#include "core/vector/decimal.h"

enum {
    WORD = sizeof(uint32_t), /* also the size of the varlena header, which offsets count */
    HEADER = 3 * WORD,
    DATA_ALIGNMENT = 8,
};

/* As PostgreSQL's limits. */
#define MOST_BYTES (((size_t)1 << 30) - 1 - WORD)
#define MOST_ELEMENTS ((UINT32_C(1) << 27) - 1)

static size_t align_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & -alignment;
}

static size_t bounds_size(uint32_t dimension_count)
{
    return (size_t)2 * WORD * dimension_count;
}

static size_t data_start(uint32_t dimension_count, size_t bitmap_bits)
{
    return align_up(WORD + HEADER + bounds_size(dimension_count) + (bitmap_bits + 7) / 8,
                    DATA_ALIGNMENT) -
           WORD;
}

bool holo_array_open(HoloBytes stored, HoloArray *array)
{
    uint32_t header[2];
    if (stored.length < HEADER)
        return false;
    memcpy(header, stored.data, sizeof header);
    if (header[0] > HOLO_MOST_DIMENSIONS || stored.length < HEADER + bounds_size(header[0]))
        return false;
    *array = (HoloArray){.dimension_count = header[0], .bounds = stored.data + HEADER};
    uint64_t count = array->dimension_count > 0;
    for (uint32_t i = 0; i < array->dimension_count && count <= MOST_ELEMENTS; i++)
        count *= (uint32_t)holo_array_bound(array, i);
    size_t least = data_start(array->dimension_count, header[1] != 0 ? count : 0);
    size_t start = header[1] != 0 ? (size_t)header[1] - WORD : least;
    if (count > MOST_ELEMENTS || start < least || start > stored.length)
        return false;
    array->count = (uint32_t)count;
    if (header[1] != 0)
        array->present = (const uint8_t *)array->bounds + bounds_size(array->dimension_count);
    array->data = (HoloBytes){stored.data + start, stored.length - start};
    return true;
}

HoloValue holo_element_value(const HoloElementType *type, HoloBytes element, HoloArena *arena)
{
    if (type->type == HOLO_BYTES)
        return (HoloValue){.bytes = element};
    if (type->type == HOLO_DECIMAL)
        return (HoloValue){.decimal = holo_decimal_from_stored(element, arena)};
    if (type->type == HOLO_FLOAT && type->length == sizeof(float)) {
        float single;
        memcpy(&single, element.data, sizeof single);
        return (HoloValue){.real = single};
    }
    uint64_t word;
    memcpy(&word, element.data, sizeof word);
    int unused_bits = 64 - 8 * type->length;
    return (HoloValue){.integer = (int64_t)(word << unused_bits) >> unused_bits};
}

/* A value's bytes in an array, without their header. A word's are put in `room`. */
static HoloBytes stored_form(const HoloElementType *type, HoloValue value, HoloValue *room,
                             HoloArena *arena)
{
    if (type->type == HOLO_BYTES)
        return value.bytes;
    if (type->type == HOLO_DECIMAL)
        return holo_decimal_to_stored(value.decimal, arena);
    *room = value;
    if (type->type == HOLO_FLOAT && type->length == sizeof(float))
        memcpy(room, &(float){(float)value.real}, sizeof(float));
    return (HoloBytes){(const char *)room, (size_t)type->length};
}

/* Returns the size of the elements, and writes them if `to` is not NULL. */
static size_t write_elements(const HoloElementType *type, const HoloVector *values, char *to,
                             HoloArena *scratch)
{
    size_t size = 0;
    size_t header_size = type->length < 0 ? WORD : 0;
    for (uint32_t row = 0; row < values->count; row++) {
        if (holo_vector_is_null(values, row))
            continue;
        HoloValue room;
        if (type->type == HOLO_DECIMAL)
            holo_arena_reset(scratch);
        HoloBytes bytes = stored_form(type, holo_vector_value(values, row), &room, scratch);
        if (to != NULL && header_size > 0)
            memcpy(to + size, &(uint32_t){(uint32_t)(WORD + bytes.length) << 2}, WORD);
        if (to != NULL)
            memcpy(to + size + header_size, bytes.data, bytes.length);
        size += align_up(header_size + bytes.length, type->alignment);
    }
    return size;
}

static bool has_nulls(const HoloVector *values)
{
    uint64_t any = 0;
    for (size_t word = 0; values->nulls != NULL && word < holo_words(values->count); word++)
        any |= values->nulls[word];
    return any != 0;
}

HoloBytes holo_array_pack(const HoloElementType *type, const HoloVector *values,
                          const HoloArray *shape, HoloArena *arena)
{
    uint32_t bounds[] = {values->count, 1};
    HoloArray line = {.dimension_count = values->count > 0, .bounds = (const char *)bounds};
    shape = shape != NULL && values->count > 0 ? shape : &line;
    uint32_t bitmap_bits = has_nulls(values) ? values->count : 0;
    size_t start = data_start(shape->dimension_count, bitmap_bits);
    HoloArena scratch = holo_arena(arena->memory);
    size_t size = start + write_elements(type, values, NULL, &scratch);
    if (values->count > MOST_ELEMENTS || size > MOST_BYTES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "an array would be larger than 1 GB");

    char *array = holo_alloc_zero(arena, size);
    uint32_t header[] = {shape->dimension_count, bitmap_bits > 0 ? (uint32_t)start + WORD : 0,
                         type->oid};
    memcpy(array, header, HEADER);
    memcpy(array + HEADER, shape->bounds, bounds_size(shape->dimension_count));
    uint8_t *present = (uint8_t *)array + HEADER + bounds_size(shape->dimension_count);
    for (uint32_t row = 0; row < bitmap_bits; row++)
        present[row / 8] |= !holo_vector_is_null(values, row) << row % 8;
    write_elements(type, values, array + start, &scratch);
    holo_arena_free(&scratch);
    return (HoloBytes){array, size};
}
