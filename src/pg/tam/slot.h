/* holo's slots: heap's, but also able to hold a flushed row and decode it on demand. */
#pragma once

#include "postgres.h"

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

#include "pg/store/reader.h"
#include "pg/store/row.h"

void holo_slots_init(void);
const TupleTableSlotOps *holo_slot_callbacks(Relation relation);

/*
 * From now on a flushed row has only these attributes, numbered as by pull_varattnos, and NULL in
 * the others. It may be called again, for the next row. A slot of another kind is left alone.
 */
void holo_slot_narrow(TupleTableSlot *slot, const Bitmapset *attributes);

/* The columns that a flushed row would have in the slot. */
HoloColumnSet holo_slot_columns(const TupleTableSlot *slot);

/* The row exists. The slot takes pins of its own. */
void holo_slot_store(TupleTableSlot *slot, const HoloRow *row);

/* Gives a row that heapam has just written its logical TID. */
void holo_slot_set_tid(TupleTableSlot *slot, ItemPointerData tid);

/* A row's xmin, as the system column shows it. */
TransactionId holo_slot_xmin(TupleTableSlot *slot);
