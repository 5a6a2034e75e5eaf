/*
 * Ordering a region's joins. It happens as the region starts, when parameters are known and tables
 * can be sampled, so it needs no ANALYZE and a prepared plan never goes stale.
 */
#pragma once

#include "pg/query/input.h"
#include "pg/region/step.h"

/* What is known of each column, by number. */
typedef struct HoloColumnFacts {
    double distinct;   /* before any condition, but one that lists its values */
    double table_rows; /* before any condition */
} HoloColumnFacts;

/* Roughly, in nanoseconds a row: to store it, and to give a pair. */
#define HOLO_BUILD_COST 10.0
#define HOLO_PAIR_COST 3.0

/* Starts zeroed, but for any `inputs`. */
typedef struct HoloArranger {
    HoloInput **inputs;
    int column_count;
    HoloColumnFacts *facts;
    const HoloStep **numberings; /* by number */
} HoloArranger;

/* Turns every join of several inputs into pairs, and estimates rows. */
HoloStep *holo_arrange(HoloArranger *arranger, HoloStep *root);

/* A new column, for an expression over so many rows. */
Var *holo_add_column(HoloArranger *arranger, const Expr *expr, double rows);

/* Has an arranged aggregate start below its joins, if that pays. Returns the step for its place. */
HoloStep *holo_group_early(HoloArranger *arranger, HoloStep *groups);

/* The same for one join, whose inputs are arranged. */
HoloStep *holo_order_join(HoloStep *join, const HoloColumnFacts *facts);

/* Of an expression over `rows` rows. */
double holo_distinct_of(Expr *expr, double rows, const HoloColumnFacts *facts);

double holo_count_groups(List *keys, double rows, const HoloColumnFacts *facts);

/* The share of rows that are taken to pass. */
double holo_selectivity(Expr *condition, const HoloColumnFacts *facts);
