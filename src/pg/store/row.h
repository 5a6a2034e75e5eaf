/* One version of a row, wherever it lies, and which snapshots see it. */
#pragma once

#include "pg/store/run.h"

typedef enum HoloPlace {
    HOLO_NOWHERE, /* no snapshot sees such a row */
    HOLO_OPEN,
    HOLO_SEALED,
    HOLO_FLUSHED,
} HoloPlace;

typedef struct HoloRow {
    HoloPlace place;
    HoloManifest *manifest;
    ItemPointerData tid; /* logical */

    /* In the memtable. The pin keeps an open page from being sealed. */
    Buffer buffer;
    ItemPointerData physical;

    HoloPosition position; /* once flushed */
} HoloRow;

/*
 * Pins whatever holds the row with this TID. On an open page the offset may be one of no tuple.
 * Whatever the outcome, release the row afterwards.
 */
void holo_row_locate(Relation relation, const ItemPointerData *tid, HoloRow *row);

/*
 * The same for a TID from an index, which may be a HOT root's. On an open page it stays at the
 * root. Elsewhere, a chain has only one row left, and it moves to that.
 */
void holo_row_locate_root(Relation relation, const ItemPointerData *tid, HoloRow *row);

void holo_row_release(HoloRow *row);

/* Moves to another tuple of the same page. */
static inline void holo_row_set_offset(HoloRow *row, OffsetNumber offset)
{
    row->tid.ip_posid = offset;
    row->physical.ip_posid = offset;
}

/*
 * As heapam's test, with its reports to a dirty snapshot and to serializable transactions.
 * `is_dead`, unless NULL, receives whether no snapshot sees the row.
 */
bool holo_row_is_visible(const HoloRow *row, Snapshot snapshot, bool *is_dead);

/* The same as of when the row was located, which must have been just now. It is quicker. */
bool holo_row_was_visible(const HoloRow *row, Snapshot snapshot, bool *is_dead);

/* Takes the predicate lock that holo_row_note_write looks for, wherever the row then lies. */
void holo_row_note_read(const HoloRow *row, Snapshot snapshot);
void holo_row_note_write(Relation relation, ItemPointerData tid);

typedef struct HoloFate {
    HTSV_Result state;

    /* Of the open tuple or the anchor, if the row has either. */
    bool has_header;
    ItemPointerData physical;
    HeapTupleHeaderData header;
} HoloFate;

/* As HeapTupleSatisfiesVacuum. Callers that know of no anchors save a lookup by saying so. */
void holo_row_fate(const HoloRow *row, TransactionId oldest, bool may_be_anchored, HoloFate *fate);

/* The greatest offset that a logical block may have; 0 if it has no rows. */
OffsetNumber holo_block_last_offset(Relation relation, BlockNumber block);
