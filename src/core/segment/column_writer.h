/* Encoding one column of a segment. Safe on threads. */
#pragma once

#include "core/codec/stream.h"
#include "core/segment/format.h"

/* Fills the column's entry, and its HOLO_PART_COUNT parts, which the caller must free. */
void holo_column_encode(const HoloVector *column, HoloMemory *memory, HoloStoredColumn *stored,
                        HoloOutput *parts);
