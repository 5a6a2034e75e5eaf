/* A writable foreign table's rows, by id, in its companion. */
#pragma once

#include "postgres.h"

#include "access/attmap.h"
#include "access/tableam.h"
#include "nodes/execnodes.h"

typedef struct HoloForeignRows {
    Relation foreign;
    Relation companion;
    TupleTableSlot *stored; /* of the companion */
    AttrMap *to_companion;
    AttrMap *to_foreign;
} HoloForeignRows;

/* They last as long as the executor's state, and need no end. */
HoloForeignRows *holo_foreign_rows(EState *estate, Relation foreign, LOCKMODE lock);

/* Puts a foreign table's row in `stored`, and returns that. */
TupleTableSlot *holo_rows_to_stored(HoloForeignRows *rows, TupleTableSlot *slot);

/* The reverse. The slot gets its own copy, with the row's id. */
void holo_rows_from_stored(HoloForeignRows *rows, TupleTableSlot *slot);

/* Puts a version that is known to exist in a slot of the foreign table. */
void holo_rows_fetch(HoloForeignRows *rows, ItemPointer tid, TupleTableSlot *slot);

/*
 * Locks a row in `stored`, waiting as `policy` says. At READ COMMITTED that is its latest version,
 * and `failure->traversed` tells whether it is another. Returns TM_Ok, or why the row is to be
 * skipped. Raises serialization failures, which speak of deletion if `is_write`.
 */
TM_Result holo_rows_lock(HoloForeignRows *rows, EState *estate, ItemPointerData tid,
                         LockTupleMode mode, LockWaitPolicy policy, bool is_write,
                         TM_FailureData *failure);
