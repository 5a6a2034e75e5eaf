/* Encoding one column of a segment. Safe on threads. */
#pragma once

#include "core/segment/field_writer.h"

/* Fills the column's entry, and its HOLO_PART_COUNT parts, which the caller must free. */
void holo_column_encode(const HoloVector *column, HoloMemory *memory, HoloStoredColumn *stored,
                        HoloOutput *parts);

/* The same for a segment in rows, in which no inline string is longer than `inline_limit`. */
HoloFieldContents holo_field_encode(const HoloVector *column, size_t inline_limit,
                                    HoloMemory *memory, HoloStoredColumn *stored,
                                    HoloOutput *parts);
