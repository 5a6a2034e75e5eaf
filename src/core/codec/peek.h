/* Reading a few scattered bytes of something stored, without bringing in what lies between. */
#pragma once

#include "core/codec/stream.h"

/* Gives stored bytes in place where it can. For one thread. */
typedef struct HoloViewer {
    /*
     * At least one byte, verified; or it raises. HOLO_READ_SLACK holds for them, and they last as
     * long as both the viewer and `arena`, in which they lie if they had to be copied.
     */
    const uint8_t *(*view)(struct HoloViewer *self, uint64_t offset, size_t length,
                           HoloArena *arena);

    /* Where a byte lies, if that is known at once; otherwise NULL. What follows may be read
     * as a hint, up to HOLO_READ_SLACK bytes, but need not be the next stored bytes. */
    const void *(*address)(struct HoloViewer *self, uint64_t offset);
} HoloViewer;

/* As HoloInput, but skipping costs nothing. */
typedef struct HoloPeek {
    HoloViewer *viewer;
    HoloArena *arena;
    uint64_t next;
    uint64_t end;
} HoloPeek;

/* The next bytes, up to `most`. They stay next. */
static inline HoloInput holo_peek(const HoloPeek *peek, size_t most)
{
    size_t length = peek->end - peek->next < most ? peek->end - peek->next : most;
    holo_check_segment(length > 0);
    return holo_input(peek->viewer->view(peek->viewer, peek->next, length, peek->arena), length);
}

static inline void holo_peek_skip(HoloPeek *peek, size_t length)
{
    holo_check_segment(length <= peek->end - peek->next);
    peek->next += length;
}

/* Exactly `length` bytes, which start `distance` after the next. */
static inline const uint8_t *holo_peek_at(const HoloPeek *peek, size_t distance, size_t length)
{
    holo_check_segment(distance + length <= peek->end - peek->next);
    return peek->viewer->view(peek->viewer, peek->next + distance, length, peek->arena);
}

/* The most bytes that a varint takes. */
#define HOLO_VARINT_BYTES 10

static inline unsigned holo_peek_byte(HoloPeek *peek)
{
    unsigned byte = *holo_peek_at(peek, 0, 1);
    peek->next++;
    return byte;
}

static inline uint64_t holo_peek_varint(HoloPeek *peek)
{
    HoloInput input = holo_peek(peek, HOLO_VARINT_BYTES);
    const uint8_t *start = input.next;
    uint64_t value = holo_take_varint(&input);
    peek->next += (size_t)(input.next - start);
    return value;
}

static inline void holo_prefetch_stored(HoloViewer *viewer, uint64_t offset)
{
    __builtin_prefetch(viewer->address(viewer, offset));
}
