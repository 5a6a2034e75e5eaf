/* PostgreSQL's aggregates in terms of the engine's. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

#include "core/exec/plan.h"

/* Whether the engine can compute it, its argument and FILTER aside. */
bool holo_can_aggregate(const Aggref *aggref);

/* NULL for count(*). The two of a regression make one point. */
Expr *holo_aggregate_argument(const Aggref *aggref);

/* Whether it is min, max or their like, whose result is one of its values. */
bool holo_is_extreme(const Aggref *aggref);

typedef struct HoloAggregateParts {
    /*
     * Has the engine compute an aggregate, of which `kind` and `order` are set, with the Aggref's
     * FILTER and DISTINCT. Returns the attribute number of its value; its count has the next.
     */
    AttrNumber (*add)(struct HoloAggregateParts *self, HoloAggregate aggregate, Expr *argument);
} HoloAggregateParts;

#define HOLO_MOST_AGGREGATE_PARTS 2

/* What PostgreSQL's final function would compute, as an expression over the parts. */
Expr *holo_express_aggregate(const Aggref *aggref, HoloAggregateParts *parts);
