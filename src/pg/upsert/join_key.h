/* Batched probes for a MERGE that looks its target up by a unique key, in a nested loop. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

/*
 * If `join` is such a loop, reads its outer rows ahead and probes for them, so that its own lookups
 * find all in the CPU's cache. `old` is as for holo_forecast.
 */
void holo_probe_ahead_of_join(PlanState *join, const ResultRelInfo *table, TupleTableSlot *old);
