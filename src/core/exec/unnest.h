/* A row for each element of some arrays. */
#pragma once

#include "core/exec/operator.h"
#include "core/vector/array.h"

typedef struct HoloUnnestPlan {
    HoloExprList columns; /* that it repeats */
    HoloExprList arrays;  /* read side by side, the shorter ones ending in NULLs */
    const HoloElementType *types;
    bool keeps_empty; /* a row with no elements, once, with NULL for its place too */
} HoloUnnestPlan;

/* Its columns are the plan's, an element of each array, and the place of those, from 1. */
HoloOperator *holo_unnest_operator(HoloOperator *source, const HoloUnnestPlan *plan);
