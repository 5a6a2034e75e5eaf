/* Writing bytes to a growing buffer, and reading them back with every bound checked. */
#pragma once

#include "core/base/error.h"
#include "core/base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

/* Starts as {memory}. */
typedef struct HoloOutput {
    HoloMemory *memory;
    HoloBuffer buffer;
    size_t size;
} HoloOutput;

/* Room for `length` more bytes, which count once the caller adds to `size`. */
static inline uint8_t *holo_output_room(HoloOutput *output, size_t length)
{
    if (output->size + length >= output->buffer.capacity)
        holo_buffer_reserve(&output->buffer, output->memory, output->size + length, output->size);
    return (uint8_t *)output->buffer.data + output->size;
}

static inline uint8_t *holo_output_extend(HoloOutput *output, size_t length)
{
    uint8_t *start = holo_output_room(output, length);
    output->size += length;
    return start;
}

static inline void holo_output_free(HoloOutput *output)
{
    holo_buffer_free(&output->buffer, output->memory);
    output->size = 0;
}

static inline void holo_put_bytes(HoloOutput *output, const void *data, size_t length)
{
    memcpy(holo_output_extend(output, length), data, length);
}

static inline void holo_put_byte(HoloOutput *output, unsigned byte)
{
    *holo_output_extend(output, 1) = (uint8_t)byte;
}

/* Seven bits a byte, lowest first; the top bit says that more follow. */
static inline void holo_put_varint(HoloOutput *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        holo_put_byte(output, value | 0x80);
    holo_put_byte(output, value);
}

/* The sign moves to the lowest bit, so that small negative numbers are short too. */
static inline void holo_put_signed(HoloOutput *output, int64_t value)
{
    holo_put_varint(output, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* HOLO_READ_SLACK must hold past `end`. */
typedef struct HoloInput {
    const uint8_t *next;
    const uint8_t *end;
} HoloInput;

static inline HoloInput holo_input(const void *data, size_t length)
{
    return (HoloInput){data, (const uint8_t *)data + length};
}

static inline size_t holo_input_left(const HoloInput *input)
{
    return (size_t)(input->end - input->next);
}

static inline void holo_check_segment(bool condition)
{
    holo_check_stored(condition, "column segment");
}

static inline const uint8_t *holo_take_bytes(HoloInput *input, size_t length)
{
    holo_check_segment(length <= holo_input_left(input));
    input->next += length;
    return input->next - length;
}

static inline unsigned holo_take_byte(HoloInput *input)
{
    return *holo_take_bytes(input, 1);
}

static inline uint64_t holo_take_varint(HoloInput *input)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        holo_check_segment(shift < 64);
        uint64_t byte = holo_take_byte(input);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline int64_t holo_to_signed(uint64_t varint)
{
    return (int64_t)(varint >> 1 ^ -(varint & 1));
}

static inline int64_t holo_take_signed(HoloInput *input)
{
    return holo_to_signed(holo_take_varint(input));
}

static inline uint64_t holo_load_word(const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline void holo_store_word(void *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* Copies whole cache lines, at least one: so it reads and writes up to this many bytes more. */
#define HOLO_COPY_SPILL 64

static inline void holo_copy_lines(void *to, const void *from, size_t length)
{
    size_t done = 0;
    do {
        char line[HOLO_COPY_SPILL];
        memcpy(line, (const char *)from + done, sizeof line);
        memcpy((char *)to + done, line, sizeof line);
        done += sizeof line;
    } while (done < length);
}
