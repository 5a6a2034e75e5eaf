/*
 * A table's rows, one at a time and in either direction. They come in units: the vectors of each
 * part, and then the memtable's pages.
 */
#pragma once

#include "postgres.h"

#include "port/atomics.h"

#include "pg/store/reader.h"
#include "pg/store/row.h"
#include "pg/store/view.h"

typedef struct HoloCursor {
    HoloView view;
    HoloRow row; /* the current one; the cursor owns its pins */

    uint32 *first_units; /* of each of the view's parts, and then of the memtable */
    uint32 unit_count;
    int64 unit; /* -1 outside the table */
    int item;
    int item_count;
    uint16 items[HOLO_VECTOR_ROWS]; /* rows of the vector, or offsets in the page */

    pg_atomic_uint64 *shared_next; /* of a parallel scan; NULL otherwise */
    int64 claimed_end;

    BufferAccessStrategy strategy;
    MemoryContext context;
    HoloReader *identities;
    bool has_roots;
    OffsetNumber roots[HOLO_BLOCK_ROWS];
} HoloCursor;

/* As holo_view_open. Its memory is a child of the current context. */
HoloCursor *holo_cursor_open(HoloManifest *manifest, Snapshot snapshot);
void holo_cursor_close(HoloCursor *cursor);
void holo_cursor_rewind(HoloCursor *cursor);

/* Moves by 1 or -1. From outside the table it enters at the end that the step leads from. */
bool holo_cursor_step(HoloCursor *cursor, int step);

/* Moves to a row of one of the view's parts, visible or not. */
void holo_cursor_visit(HoloCursor *cursor, HoloPosition position);

/* Moves to just before a unit's rows, and steps through them alone. */
void holo_cursor_enter(HoloCursor *cursor, uint32 unit);
bool holo_cursor_step_within(HoloCursor *cursor, int step);

/* The TID under which indexes know the current row. */
ItemPointerData holo_cursor_root(HoloCursor *cursor);
