/* The inequalities by which a join can search its stored side. */
#pragma once

#include "pg/region/step.h"

typedef struct HoloComparison {
    Expr *own;
    Expr *other;
    bool is_upper; /* `own` must be the less */
    bool is_strict;
} HoloComparison;

/* Of a pair's conditions, in the order in which they are tested, if `side` is stored. */
List *holo_bounds_on(const HoloStep *side, List *conditions);
