/* Takes each row of an ON CONFLICT or a MERGE to the upserter or merger of its table. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

/* Whether any of a statement's rows might be taken. Call it before the statement runs. */
bool holo_statement_prepare(ModifyTableState *modify);

/* Has the input of `taker`, a node under ModifyTable, probed for in batches if it can be. */
void holo_statement_read_ahead(ModifyTableState *modify, PlanState *taker);

/*
 * Does with a row of the subplan what ModifyTable would, and sets `returned` to its RETURNING row
 * or NULL. Returns false if the row must go to ModifyTable after all.
 */
bool holo_statement_take(ModifyTableState *modify, TupleTableSlot *row, TupleTableSlot **returned);
