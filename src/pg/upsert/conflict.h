/* INSERT ... ON CONFLICT, for the rows that meet no other transaction and raise no conflict error.
 */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

typedef struct HoloUpserter HoloUpserter;

/* For one table or partition of a statement, or NULL if it needs PostgreSQL's own code. */
HoloUpserter *holo_upserter_create(ModifyTableState *modify, ResultRelInfo *table);

/* Has it probe in batches for the rows that come to a node, if they can be read ahead. */
void holo_upserter_read_ahead(HoloUpserter *upserter, PlanState *taker);

/*
 * Upserts a row that has the table's columns. Returns false, with no effect that matters, if the
 * row must go to ModifyTable. Otherwise sets `written` to the stored row, or to NULL if there is
 * none.
 */
bool holo_upsert_row(HoloUpserter *upserter, TupleTableSlot *input, TupleTableSlot **written);
