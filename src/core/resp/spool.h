/* Growing buffers for a connection's bytes. Unlike the core's other memory, they are malloc's. */
#pragma once

#include "core/vector/value.h"

#define HOLO_SPOOL_LIMIT ((size_t)512 << 20)

/* Zeroed, it is empty. */
typedef struct HoloSpool {
    char *data;
    size_t length;
    size_t capacity;
} HoloSpool;

/* Makes room for `extra` more bytes. False if that would pass the limit, or memory is short. */
bool holo_spool_try_reserve(HoloSpool *buffer, size_t extra);

/* The same, but it raises instead. */
void holo_spool_grow(HoloSpool *buffer, size_t extra);

/* Where the next bytes go. The caller adds what it writes to the length. */
static inline char *holo_spool_room(HoloSpool *buffer, size_t extra)
{
    if (buffer->capacity - buffer->length <= extra)
        holo_spool_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void holo_spool_append(HoloSpool *buffer, const void *data, size_t length)
{
    memcpy(holo_spool_room(buffer, length), data, length);
    buffer->length += length;
}

/*
 * Drops the first `*used` bytes, and zeroes that count, unless more than as many would have to
 * move. So a buffer that is used from the front costs linear time.
 */
void holo_spool_compact(HoloSpool *buffer, size_t *used);

void holo_spool_free(HoloSpool *buffer);

/* What all of this process's buffers take. */
size_t holo_spools_size(void);
