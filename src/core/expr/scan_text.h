/* Searching and measuring text. All of it may read HOLO_READ_SLACK past the end. */
#pragma once

#include "core/vector/value.h"

#define HOLO_NOT_FOUND SIZE_MAX

/* The offset of the first `needle` at or after `from`, which is within the text or at its end. */
size_t holo_search(HoloBytes text, size_t from, HoloBytes needle);

/* Whether it has no NUL, and each of its characters of UTF-8 is as long as its first byte says. */
bool holo_is_well_formed(HoloBytes text);

/* Of UTF-8. */
size_t holo_count_characters(HoloBytes text);

/* The offset that lies `count` characters of UTF-8 after `from`, or HOLO_NOT_FOUND past the end. */
size_t holo_skip_characters(HoloBytes text, size_t from, size_t count);

/* The offset of the last `count` characters of UTF-8, or HOLO_NOT_FOUND if there are fewer. */
size_t holo_last_characters(HoloBytes text, size_t count);

/* Whether any byte is `least`, which is not ASCII, or greater. */
bool holo_has_byte_from(HoloBytes text, uint8_t least);

static inline bool holo_continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Reads the character at `*at` and moves past it, which for invalid text may be past the end. */
static inline uint32_t holo_read_character(const char *text, size_t *at)
{
    const uint8_t *bytes = (const uint8_t *)text + *at;
    unsigned length = 1U + (bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t character = length == 1 ? bytes[0] : bytes[0] & (0x7FU >> length);
    for (unsigned i = 1; i < length; i++)
        character = character << 6 | (bytes[i] & 0x3F);
    *at += length;
    return character;
}

static inline HoloBytes holo_slice(HoloBytes text, size_t from, size_t to)
{
    return (HoloBytes){text.data + from, to - from};
}

/* The first texts, at least one, that lie end to end, as one text. `taken` gets their number. */
static inline HoloBytes holo_stretch_of(const HoloBytes *texts, uint32_t count, uint32_t *taken)
{
    const char *end = texts[0].data;
    uint32_t row = 0;
    for (; row < count && texts[row].data == end; row++)
        end = texts[row].data + texts[row].length;
    *taken = row;
    return (HoloBytes){texts[0].data, (size_t)(end - texts[0].data)};
}
