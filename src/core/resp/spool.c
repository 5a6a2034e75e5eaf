#include "core/resp/spool.h"

#include <stdlib.h>

#include "core/base/error.h"

#define LEAST_CAPACITY 1024

static size_t total_capacity;

bool holo_spool_try_reserve(HoloSpool *buffer, size_t extra)
{
    if (extra >= HOLO_SPOOL_LIMIT - buffer->length)
        return false;
    size_t capacity = buffer->capacity > 0 ? buffer->capacity : LEAST_CAPACITY;
    while (capacity <= buffer->length + extra)
        capacity *= 2;
    if (capacity == buffer->capacity)
        return true;
    char *data = realloc(buffer->data, capacity);
    if (data == NULL)
        return false;
    total_capacity += capacity - buffer->capacity;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void holo_spool_grow(HoloSpool *buffer, size_t extra)
{
    if (extra >= HOLO_SPOOL_LIMIT - buffer->length)
        holo_raise(HOLO_LIMIT_EXCEEDED, "reply exceeds %zu MB", HOLO_SPOOL_LIMIT >> 20);
    if (!holo_spool_try_reserve(buffer, extra))
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
}

void holo_spool_compact(HoloSpool *buffer, size_t *used)
{
    size_t rest = buffer->length - *used;
    if (*used == 0 || rest > *used)
        return;
    memcpy(buffer->data, buffer->data + *used, rest);
    buffer->length = rest;
    *used = 0;
}

void holo_spool_free(HoloSpool *buffer)
{
    total_capacity -= buffer->capacity;
    free(buffer->data);
    *buffer = (HoloSpool){0};
}

size_t holo_spools_size(void)
{
    return total_capacity;
}
