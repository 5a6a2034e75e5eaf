/*
 * A view's memtable rows as batches of vectors. A backend keeps them, within a bound, for as long
 * as they provably show what a new reading would.
 */
#pragma once

#include "core/exec/table.h"
#include "pg/store/view.h"

typedef struct HoloBatches HoloBatches;

/* A TID as the vector engine holds it. */
static inline int64 holo_engine_row_id(BlockNumber block, OffsetNumber offset)
{
    return (int64)block << 16 | offset;
}

/* It lies in the current memory context and in `memory`. The view and columns must outlive it. */
HoloBatches *holo_batches_open(const HoloView *view, const HoloTableColumn *columns,
                               int column_count, HoloMemory *memory);

/* As HoloTable.next_rows. */
HoloBatch *holo_batches_next(HoloBatches *batches);
void holo_batches_close(HoloBatches *batches);
