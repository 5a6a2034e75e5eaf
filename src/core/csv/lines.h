/*
 * Where lines end. A line ends with the first LF that is neither quoted nor escaped: PostgreSQL
 * either agrees or raises an error, unless it meets the end-of-data marker or lines end in CR. Each
 * input starts at the start of a line.
 */
#pragma once

#include "core/csv/format.h"

/* The length of the first line, with its ending; 0 if it has none. */
size_t holo_csv_first_line(const HoloCsvFormat *format, HoloBytes input);

/* The length of all the lines that have an ending, or of the whole tuples of the binary format. */
size_t holo_csv_whole_lines(const HoloCsvFormat *format, HoloBytes input);

static inline HoloBytes holo_csv_after(HoloBytes input, size_t offset)
{
    return (HoloBytes){input.data + offset, input.length - offset};
}
