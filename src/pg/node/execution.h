/* One execution of a spec, read row by row as Datums. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/query.h"
#include "pg/bridge/datum.h"
#include "pg/plan/spec.h"

typedef struct HoloExecution {
    MemoryContext context; /* of all that it has */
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

/* Reads parameters, and starts on the spec's leaves, as open Relations. `profile` may be NULL. */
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

void holo_execution_close(HoloExecution *execution);
