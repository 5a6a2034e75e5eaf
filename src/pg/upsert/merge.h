/* MERGE, for the matched rows that nobody else is changing, and that are updated or left alone. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

typedef struct HoloMerger HoloMerger;

/* For one table or partition of a statement, or NULL if it needs PostgreSQL's own code. */
HoloMerger *holo_merger_create(ModifyTableState *modify, ResultRelInfo *table);

/* Takes a row of the join. Returns false, with no effect, if it must go to ModifyTable. */
bool holo_merge_row(HoloMerger *merger, TupleTableSlot *joined);
