/*
 * Describing as much of a query as one node can run: a table's scan, then its grouping, then its
 * order. Each step returns false, or raises under `require`, if the engine cannot take it.
 */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/plan/spec.h"

typedef struct HoloFusion {
    HoloSpec spec;
    RelOptInfo *source;
    double tuples;     /* in its leaves */
    List *left_having; /* that PostgreSQL must apply to the node's rows */
} HoloFusion;

/* Whether this level of the query scans any holo table. */
bool holo_query_scans_holo(const PlannerInfo *root);

bool holo_fuse_scan(PlannerInfo *root, HoloFusion *fusion);

/* `clauses` are those of GROUP BY or DISTINCT. */
bool holo_fuse_grouping(PlannerInfo *root, List *clauses, List *having, HoloFusion *fusion);

/* Adds outputs from which PostgreSQL can compute the expressions; where it can, themselves. */
bool holo_fuse_outputs(List *exprs, HoloFusion *fusion);

/* The query's ORDER BY, with any limit and offset that the spec has been given. */
bool holo_fuse_order(PlannerInfo *root, HoloFusion *fusion);
