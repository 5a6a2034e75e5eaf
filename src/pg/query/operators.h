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

/* Translates a spec's expressions, over the columns of an operator. */
HoloPlan *holo_plan_over(const HoloLowering *lowering, const HoloLowered *input, HoloSpec spec);

/* A copy of each filter that is on one of `columns`, for its counterpart if that is a column too.
 */
List *holo_filters_through(List *filters, List *columns, List *counterparts);
