/* From arranged steps to the engine's operators, for one execution. */
#pragma once

#include "pg/plan/spec.h"
#include "pg/query/input.h"
#include "pg/region/step.h"

typedef struct HoloLowering {
    PlanState *parent;
    Oid user;
    HoloQueryRun *run;
    HoloInput **inputs;
    List **kept; /* the rows of the steps that number them */
} HoloLowering;

/* An operator, and the numbers of its columns in order. */
typedef struct HoloLowered {
    HoloOperator *source;
    List *columns;
} HoloLowered;

/* A join's filter, on its way down to the scans of a column. */
typedef struct HoloColumnFilter {
    HoloJoinFilter *filter;
    int column;
} HoloColumnFilter;

/* It gives at least the `wanted` columns. It may drop any row that one of `filters` would. */
HoloLowered holo_lower_step(const HoloLowering *lowering, HoloStep *step, const Bitmapset *wanted,
                            List *filters);
HoloLowered holo_lower_pair(const HoloLowering *lowering, HoloStep *pair, const Bitmapset *wanted,
                            List *filters);

HoloLowered holo_lower_window(const HoloLowering *lowering, const HoloStep *window,
                              const Bitmapset *wanted, List *filters);

HoloLowered holo_lower_numbering(const HoloLowering *lowering, const HoloStep *step,
                                 const Bitmapset *wanted, List *filters);
HoloLowered holo_lower_domain(const HoloLowering *lowering, const HoloStep *step);
HoloLowered holo_lower_gate(const HoloLowering *lowering, const HoloStep *step,
                            const Bitmapset *wanted, List *filters);

/* The last rank of a window that conditions on it let through, if later rows are of no use; or 0.
 */
uint32 holo_top_rows_of(const HoloStep *window, List *conditions);

/* The columns that a step's own expressions read, and those `passed_on`. */
HoloLowered holo_lower_first_input(const HoloLowering *lowering, const HoloStep *step,
                                   const Bitmapset *passed_on, List *filters);

/* A plan that sorts by a step's keys. Its outputs are these, and then any keys that they lack. */
HoloPlan *holo_sort_plan(const HoloLowering *lowering, const HoloStep *step,
                         const HoloLowered *input, List *outputs);

List *holo_column_numbers(List *columns);

/* Translates a spec's expressions, over the columns of an operator. */
HoloPlan *holo_plan_over(const HoloLowering *lowering, const HoloLowered *input, HoloSpec spec);

/* A copy of each filter that is on one of `columns`, for its counterpart if that is a column too.
 */
List *holo_filters_through(List *filters, List *columns, List *counterparts);
