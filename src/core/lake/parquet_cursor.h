/* A walk over the entries of one leaf of a nested field: their levels, and their values. */
#pragma once

#include "core/lake/parquet_values.h"

typedef struct HoloLeafCursor {
    HoloParquetColumn column; /* open it, and then call holo_cursor_forget */
    HoloPageValues values;

    /* The page that is loaded, if `entry_count` is not 0. */
    HoloPagePlace place;
    uint32_t page_number;
    uint32_t entry_count;
    uint32_t value_count;
    HoloBuffer levels;
    const uint8_t *repetitions;
    const uint8_t *definitions;
    HoloBuffer row_starts;

    uint32_t entry;
    uint32_t value;

    /* Some values of the page, from `batch_start` on. */
    HoloVector batch;
    uint32_t batch_start;
    HoloArena batch_arena;
} HoloLeafCursor;

HoloLeafCursor holo_leaf_cursor(HoloMemory *memory);
void holo_cursor_free(HoloLeafCursor *cursor);
void holo_cursor_forget(HoloLeafCursor *cursor);

/* Moves to the first entry of a row of the group. */
void holo_cursor_seek(HoloLeafCursor *cursor, uint64_t row);

/* Of the current entry. The first is 0 once the row is over. */
unsigned holo_cursor_repetition(HoloLeafCursor *cursor);
unsigned holo_cursor_definition(HoloLeafCursor *cursor);

/* Both move past the current entry. The value lasts until the next call on the cursor. */
HoloValue holo_cursor_take(HoloLeafCursor *cursor);
void holo_cursor_skip(HoloLeafCursor *cursor);
