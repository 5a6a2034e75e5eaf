/* Encoding one column of a segment. Safe on threads. */
#pragma once

#include "core/segment/field_writer.h"

/* What encoding a column of strings in columns has found out, for encoding it in rows next. */
typedef struct HoloColumnMemo {
    HoloArena arena; /* the rest starts zeroed, and lies in it */
    HoloDistinct distinct;
    HoloCodedStrings coded;
} HoloColumnMemo;

typedef struct HoloColumnTask {
    const HoloVector *column;
    HoloMemory *memory;
    HoloColumnMemo *memo; /* NULL unless both layouts are written */

    /* Its results: the entry, and HOLO_PART_COUNT parts, which the caller must free. */
    HoloStoredColumn *stored;
    HoloOutput *parts;
} HoloColumnTask;

void holo_column_encode(HoloColumnTask task);

/* The same for a segment in rows, in which no inline string is longer than `inline_limit`. */
HoloFieldContents holo_field_encode(HoloColumnTask task, size_t inline_limit);
