/* MERGE, for the matched rows that nobody else is changing, and that are updated or left alone. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

typedef struct HoloMerger HoloMerger;

/* For one table or partition of a statement, or NULL if it needs PostgreSQL's own code. */
HoloMerger *holo_merger_create(ModifyTableState *modify, ResultRelInfo *table);

/* Has it probe in batches ahead of the statement's join, if that looks rows up by key. */
void holo_merger_read_ahead(const HoloMerger *merger, PlanState *join);

/* Takes a row of the join. Returns false, with no effect, if it must go to ModifyTable. */
bool holo_merge_row(HoloMerger *merger, TupleTableSlot *joined);
