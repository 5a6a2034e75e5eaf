/* Assembling a nested field from its leaves, as the text of arrays or of jsonb. */
#pragma once

#include "core/lake/parquet_cursor.h"

/* The longest text of one value. PostgreSQL's jsonb and arrays end at 256 MB and 1 GB. */
#define HOLO_PARQUET_MAX_NESTED_TEXT ((size_t)256 << 20)

/* Starts as {.text = {memory}}. */
typedef struct HoloNestedReader {
    const HoloParquetNode *field;
    bool is_array;
    HoloLeafCursor *cursors;
    uint32_t cursor_count;
    HoloOutput text;
} HoloNestedReader;

void holo_nested_reader_free(HoloNestedReader *reader);

/* Reads nothing yet. */
void holo_nested_reader_open(HoloNestedReader *reader, const HoloParquetSlice *slice);

/* The rows selected among those of the group from `first_row` on. All of it lies in `arena`. */
HoloVector holo_nested_reader_read(HoloNestedReader *reader, uint64_t first_row,
                                   const HoloSelection *rows, HoloArena *arena);
