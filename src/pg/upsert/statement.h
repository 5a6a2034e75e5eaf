/* Takes each row of an ON CONFLICT or a MERGE to the upserter or merger of its table. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

/* Whether any of a statement's rows might be taken. Call it before the statement runs. */
bool holo_statement_prepare(ModifyTableState *modify);

/* Whether it gains by being told of rows ahead. */
bool holo_statement_takes_batches(const ModifyTableState *modify);

/* The array and its rows stay as they are until the next call. */
void holo_statement_expect(ModifyTableState *modify, TupleTableSlot **rows, int count);

/*
 * Does with a row of the subplan what ModifyTable would, and sets `returned` to its RETURNING row
 * or NULL. Returns false if the row must go to ModifyTable after all.
 */
bool holo_statement_take(ModifyTableState *modify, TupleTableSlot *row, TupleTableSlot **returned);
