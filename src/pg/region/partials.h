/* Aggregates that can be computed for finer groups first, with the very same result. */
#pragma once

#include "postgres.h"

#include "nodes/primnodes.h"

/* Whether it is an extreme, or without DISTINCT a count or an exact sum or average. */
bool holo_has_partials(const Aggref *call);

/* Each has a step compute an aggregate, and returns its column. */
typedef struct HoloPartials {
    Expr *(*of_rows)(struct HoloPartials *self, Aggref *call);
    Expr *(*of_groups)(struct HoloPartials *self, Aggref *call);
} HoloPartials;

/* The call's result, over the columns that `of_groups` gave. */
Expr *holo_combine_partials(HoloPartials *partials, const Aggref *call);
