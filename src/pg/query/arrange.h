/*
 * Ordering a region's joins. It happens as the region starts, when parameters are known and tables
 * can be sampled, so it needs no ANALYZE and a prepared plan never goes stale.
 */
#pragma once

#include "pg/query/input.h"
#include "pg/region/step.h"

/* What is known of each column, by number. */
typedef struct HoloColumnFacts {
    double distinct;   /* before any condition */
    double table_rows; /* likewise */
} HoloColumnFacts;

/* Turns every join of several inputs into pairs, and estimates rows. `inputs` may be NULL. */
HoloStep *holo_arrange(HoloStep *root, HoloInput **inputs);

/* The same for one join, whose inputs are arranged. */
HoloStep *holo_order_join(HoloStep *join, const HoloColumnFacts *facts);

/* Of an expression over `rows` rows. */
double holo_distinct_of(Expr *expr, double rows, const HoloColumnFacts *facts);

/* The share of rows that are taken to pass. */
double holo_selectivity(Expr *condition, const HoloColumnFacts *facts);
