/* One execution of a spec, read row by row as Datums. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/query.h"
#include "pg/bridge/datum.h"
#include "pg/node/leaf.h"
#include "pg/plan/spec.h"

typedef struct HoloExecution {
    MemoryContext context;
    HoloSpec spec;
    PlanState *parent;
    HoloProfile *profile;
    List *leaves; /* as HoloLeafs */

    /* Plain results from many files come in rounds, so that a LIMIT opens few. */
    MemoryContext round;
    HoloPlan plan;
    HoloQuery *query;
    bool is_done;

    /* The current rows, column by column. */
    HoloArena arena;
    HoloDatumType *types;
    Datum **datums;
    bool **nulls;
    uint32 row_count;
    uint32 next_row;
} HoloExecution;

/* Reads parameters, and starts on the spec's leaves, as HoloLeafs. `profile` may be NULL. */
HoloExecution *holo_execution_open(const HoloSpec *spec, List *leaves, PlanState *parent,
                                   HoloProfile *profile);

/* Replaces the current rows, or returns false at the end. */
bool holo_execution_fetch(HoloExecution *execution);

/* Moves to the next row, and gives its place among the current ones. Returns false at the end. */
static inline bool holo_execution_next(HoloExecution *execution, uint32 *row)
{
    if (execution->next_row == execution->row_count && !holo_execution_fetch(execution))
        return false;
    *row = execution->next_row++;
    return true;
}

/* The row id that a spec with `has_row_ids` gives as its last output. */
static inline ItemPointerData holo_tid_of_output(Datum output)
{
    ItemPointerData tid;
    ItemPointerSet(&tid, (BlockNumber)(DatumGetInt64(output) >> 16),
                   (OffsetNumber)DatumGetInt64(output));
    return tid;
}

void holo_execution_close(HoloExecution *execution);
