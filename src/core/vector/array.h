/* Arrays in PostgreSQL's stored form, without the varlena header and at any alignment. */
#pragma once

#include "core/base/bits.h"
#include "core/vector/vector.h"

#define HOLO_MOST_DIMENSIONS 6

typedef struct HoloElementType {
    uint32_t oid;
    HoloType type;
    int16_t length; /* -1 if it varies */
    uint8_t alignment;
} HoloElementType;

/* An array, and a place among its elements. */
typedef struct HoloArray {
    uint32_t dimension_count;
    uint32_t count;
    const char *bounds;     /* each dimension's length, then each one's lower bound */
    const uint8_t *present; /* a bit for each element, or NULL if all are */
    HoloBytes data;
    uint32_t next;
    size_t offset; /* of that element in `data` */
} HoloArray;

/* False if the bytes are no array: a NULL row's element, or damage. */
bool holo_array_open(HoloBytes stored, HoloArray *array);

/* Number i of `bounds`. */
static inline int32_t holo_array_bound(const HoloArray *array, size_t index)
{
    int32_t bound;
    memcpy(&bound, array->bounds + index * sizeof bound, sizeof bound);
    return bound;
}

/* Strips the header from a value of varying length at the start of `room`. Gives its whole size. */
static inline bool holo_read_varlena(HoloBytes room, HoloBytes *contents, size_t *size)
{
    uint32_t header;
    memcpy(&header, room.data, sizeof header);
    size_t header_size = (header & 1) != 0 ? 1 : sizeof header;
    *size = (header & 1) != 0 ? (header & 0xFF) >> 1 : header >> 2;
    *contents = (HoloBytes){room.data + header_size, *size - header_size};
    return *size >= header_size && *size <= room.length && (header & 3) != 2;
}

/*
 * Reads the next element, of which there must be one. Its bytes have no header, and their `data` is
 * NULL for SQL's NULL. False for damage.
 */
static inline bool holo_array_next(HoloArray *array, const HoloElementType *type,
                                   HoloBytes *element)
{
    uint32_t index = array->next++;
    if (array->present != NULL && (array->present[index / 8] >> index % 8 & 1) == 0) {
        *element = (HoloBytes){0};
        return true;
    }
    if (array->offset > array->data.length)
        return false;
    HoloBytes room = {array->data.data + array->offset, array->data.length - array->offset};
    size_t size = (size_t)type->length;
    *element = (HoloBytes){room.data, size};
    bool fits = type->length > 0 ? size <= room.length : holo_read_varlena(room, element, &size);
    array->offset += (size + type->alignment - 1) & -(size_t)type->alignment;
    return fits;
}

/* An element that is not NULL as a value. Only a large decimal needs the arena. */
HoloValue holo_element_value(const HoloElementType *type, HoloBytes element, HoloArena *arena);

/*
 * An array of all the rows of a flat vector. It has the dimensions of `shape`, if that is not NULL,
 * and otherwise one that starts from 1.
 */
HoloBytes holo_array_pack(const HoloElementType *type, const HoloVector *values,
                          const HoloArray *shape, HoloArena *arena);
