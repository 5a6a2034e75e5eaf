/* Reading a statement's input a batch ahead of its writes, in such a way that nothing can tell. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "pg/upsert/forecast.h"

typedef struct HoloReadAhead {
    PlanState *source;
    TupleTableSlot *rows[HOLO_UPSERT_BATCH];
    int count;
    bool is_at_end;
    ErrorData *error; /* that the row after these raised */
} HoloReadAhead;

/* Whether a plan neither sees what the statement writes nor has effects, and is safe to abandon. */
bool holo_may_read_ahead(const Plan *source);

/*
 * Replaces the rows by the next batch, which is empty at the end. An error in the input is raised
 * only by the call after the one that gave the rows before it.
 */
void holo_read_ahead(HoloReadAhead *ahead);
