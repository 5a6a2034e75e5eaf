/* The passes that look at every byte of the input. */
#pragma once

#include "core/csv/format.h"

/* The offsets of the bytes that are not plain data, in order, and then the input's length. */
typedef struct HoloCsvMarks {
    const uint32_t *offsets;
    uint32_t line_feeds;
} HoloCsvMarks;

/*
 * Marks delimiters, quotes, escapes, CR, LF and NUL. Unless all the input is good in the format's
 * charset, it marks every byte past ASCII too.
 */
HoloCsvMarks holo_csv_mark(const HoloCsvFormat *format, HoloBytes input, HoloArena *arena);

size_t holo_csv_count_byte(const char *data, size_t length, char byte);

bool holo_csv_is_utf8(HoloBytes input);
