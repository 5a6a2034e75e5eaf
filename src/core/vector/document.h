/*
 * jsonb in PostgreSQL's stored form, without the varlena header and at any alignment.
 *
 * A container is a header, an entry for each item, and the items' contents in the same order. An
 * object's items are its keys, the shortest first, and then their values. A document that is a
 * scalar is an array of one. Everything is read with bounds: the value may be damaged.
 */
#pragma once

#include "core/vector/array.h"

/* All but the last two are stored. */
typedef enum HoloJsonKind {
    HOLO_JSON_STRING,
    HOLO_JSON_NUMBER,
    HOLO_JSON_FALSE,
    HOLO_JSON_TRUE,
    HOLO_JSON_NULL,
    HOLO_JSON_CONTAINER,
    HOLO_JSON_ABSENT,
    HOLO_JSON_UNREADABLE,
} HoloJsonKind;

typedef struct HoloJson {
    HoloJsonKind kind;
    HoloBytes contents; /* a number's are those of a stored numeric */
} HoloJson;

typedef struct HoloJsonContainer {
    uint32_t count; /* of elements or of pairs */
    bool is_object;
    bool is_scalar;
    const char *entries;
    HoloBytes contents;
} HoloJsonContainer;

/* A place among a container's items. */
typedef struct HoloJsonPlace {
    uint32_t index;
    size_t offset;
} HoloJsonPlace;

enum {
    HOLO_JSON_SIZE_MASK = 0x0FFFFFFF, /* of a header's count, and an entry's length or end */
    HOLO_JSON_IS_SCALAR = 0x10000000,
    HOLO_JSON_IS_OBJECT = 0x20000000,
    HOLO_JSON_IS_ARRAY = 0x40000000,
};

static inline uint32_t holo_json_item_count(const HoloJsonContainer *container)
{
    return container->count << container->is_object;
}

/* False for damage. */
static inline bool holo_json_open(HoloBytes stored, HoloJsonContainer *container)
{
    uint32_t header;
    memcpy(&header, stored.data, sizeof header);
    container->count = header & HOLO_JSON_SIZE_MASK;
    container->is_object = (header & HOLO_JSON_IS_OBJECT) != 0;
    container->is_scalar = (header & HOLO_JSON_IS_SCALAR) != 0;
    container->entries = stored.data + sizeof header;
    size_t start = sizeof header * (1 + (size_t)holo_json_item_count(container));
    if (start > stored.length || (container->is_scalar && container->count != 1))
        return false;
    container->contents = (HoloBytes){stored.data + start, stored.length - start};
    return true;
}

static inline uint32_t holo_json_entry(const HoloJsonContainer *container, uint32_t index)
{
    uint32_t entry;
    memcpy(&entry, container->entries + sizeof entry * index, sizeof entry);
    return entry;
}

/* An entry with its top bit set gives its end, and any other its length. */
static inline HoloJsonPlace holo_json_seek(const HoloJsonContainer *container, uint32_t index)
{
    HoloJsonPlace place = {index, 0};
    for (uint32_t entry = 0; index > 0 && entry >> 31 == 0;) {
        entry = holo_json_entry(container, --index);
        place.offset += entry & HOLO_JSON_SIZE_MASK;
    }
    return place;
}

/* The item at a place, which moves on. Numbers and containers start on a word. */
static inline HoloJson holo_json_next(const HoloJsonContainer *container, HoloJsonPlace *place)
{
    uint32_t entry = holo_json_entry(container, place->index++);
    HoloJsonKind kind = (HoloJsonKind)(entry >> 28 & 7);
    bool is_padded = kind == HOLO_JSON_NUMBER || kind == HOLO_JSON_CONTAINER;
    size_t start = is_padded ? (place->offset + 3) & ~(size_t)3 : place->offset;
    size_t end = (entry & HOLO_JSON_SIZE_MASK) + (entry >> 31 != 0 ? 0 : place->offset);
    place->offset = end;
    if (start > end || end > container->contents.length || kind > HOLO_JSON_CONTAINER)
        return (HoloJson){HOLO_JSON_UNREADABLE, holo_empty_bytes};
    HoloJson item = {kind, {container->contents.data + start, end - start}};
    size_t size;
    if (kind == HOLO_JSON_NUMBER && (!holo_read_varlena(item.contents, &item.contents, &size) ||
                                     item.contents.length == 0 || item.contents.length % 2 != 0))
        return (HoloJson){HOLO_JSON_UNREADABLE, holo_empty_bytes};
    return item;
}

static inline HoloJson holo_json_item(const HoloJsonContainer *container, uint32_t index)
{
    HoloJsonPlace place = holo_json_seek(container, index);
    return holo_json_next(container, &place);
}

/* What a document stands for: its scalar, or else itself. */
HoloJson holo_json_of(HoloBytes stored);

/* The reverse. A container is not copied. */
HoloBytes holo_json_document(HoloJson item, HoloArena *arena);

/* An object's value for a key. */
HoloJson holo_json_field(const HoloJsonContainer *object, HoloBytes key);

/* An array's element, counted from 0, or from its end if negative. */
HoloJson holo_json_element(const HoloJsonContainer *array, int64_t index);
