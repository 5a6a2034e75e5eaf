/* A child plan of a region, as an operator. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/join_filter.h"

/*
 * holo's own scans hand over their tables, and a region that is a WITH query its rows. Any other
 * plan is read tuple by tuple.
 */
typedef struct HoloInput {
    HoloQueryRun *run;
    PlanState *plan;
    List *scans; /* of a table, or of its partitions */
} HoloInput;

/* At the start of the executor. */
void holo_input_begin(PlanState *plan);

/* It lives in the current memory context. */
HoloInput *holo_input_open(HoloQueryRun *run, PlanState *plan);

/* These give a negative number, or 0 distinct values, where the planner's guess must do. */
double holo_input_table_rows(const HoloInput *input);
double holo_input_rows(const HoloInput *input);
double holo_input_distinct(const HoloInput *input, int column);

/*
 * If it reads a shared region, sets `rows` to that one's own estimate, and returns those of each
 * column's distinct values. Otherwise NULL.
 */
double *holo_input_estimate_shared(const HoloInput *input, double *rows);

/* Drops rows early by a column, which holds a key as it is, if the input can. */
void holo_input_add_filter(HoloInput *input, int column, HoloJoinFilter *filter);

/* Its columns are the plan's targets. */
HoloOperator *holo_input_operator(HoloInput *input);

/* Has EXPLAIN ANALYZE show the scans that were read past the executor. */
void holo_input_instrument(const HoloInput *input);
