/*
 * Probing for a batch of keys. An upsert's time goes in waiting for memory, so each step is taken
 * for all the keys together, and the waits overlap.
 */
#pragma once

#include "pg/upsert/seeker.h"

#define HOLO_UPSERT_BATCH 32

/*
 * Finds for each row a place at which holo_seeker_descend may start, or an invalid one, and has
 * the CPU fetch what its upsert will touch: of a flushed row, the columns of `old` unless that is
 * NULL.
 */
void holo_forecast(HoloSeeker *seeker, Relation table, TupleTableSlot *old, TupleTableSlot **rows,
                   int count, ItemPointerData *places);
