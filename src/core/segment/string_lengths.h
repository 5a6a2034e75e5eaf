/* The lengths of a dictionary's strings, which lie apart so that measuring reads no text. */
#pragma once

#include "core/segment/directory.h"
#include "core/segment/window.h"

/* It resets `scratch`. */
void holo_string_lengths_write(HoloOutput *output, const HoloBytes *strings, uint32_t count,
                               HoloArena *scratch);

/* Starts with its window's memory. They are decoded a vector's worth at a time. */
typedef struct HoloStringLengths {
    HoloWindow window;
    uint32_t count;
    uint64_t decoded_chunks;
    HoloBuffer table; /* where each chunk ends, and then the lengths */
} HoloStringLengths;

/* Reads nothing yet. */
void holo_string_lengths_open(HoloStringLengths *lengths, const HoloSegmentFile *file,
                              const HoloSegmentColumn *column);
void holo_string_lengths_free(HoloStringLengths *lengths);
void holo_string_lengths_read(HoloStringLengths *lengths, const uint32_t *codes, uint32_t count,
                              int64_t *out);
