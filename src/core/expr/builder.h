/* Bytes of a length that is not known beforehand, in an arena. */
#pragma once

#include "core/base/bits.h"
#include "core/vector/value.h"

typedef struct HoloBuilder {
    HoloArena *arena;
    char *data;
    size_t length;
    size_t capacity;
} HoloBuilder;

static inline HoloBuilder holo_builder(HoloArena *arena, size_t capacity)
{
    return (HoloBuilder){arena, holo_alloc_aligned(arena, capacity, 8), 0, capacity};
}

static inline void holo_build(HoloBuilder *builder, const void *data, size_t size)
{
    if (builder->length + size > builder->capacity) {
        builder->capacity = 2 * builder->capacity + size;
        builder->data = memcpy(holo_alloc_aligned(builder->arena, builder->capacity, 8),
                               builder->data, builder->length);
    }
    memcpy(builder->data + builder->length, data, size);
    builder->length += size;
}

static inline HoloBytes holo_built(const HoloBuilder *builder)
{
    return (HoloBytes){builder->data, builder->length};
}
