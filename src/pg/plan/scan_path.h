/* The path that scans and filters one holo table. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/plan/spec.h"

/* A little more than a lookup by key, which therefore keeps its index on the smallest table. */
#define HOLO_STARTUP_COST 10.0

/* Whether it is a plain scan of a holo table or one of holo's foreign tables, with no children. */
bool holo_is_holo_scan(const RangeTblEntry *entry);

/* Puts a vectorized scan in place of the sequential ones. */
void holo_add_scan_path(PlannerInfo *root, RelOptInfo *rel);

/* The scan of one table, as yet with no conditions or outputs. */
HoloSpec holo_scan_spec(const PlannerInfo *root, const RelOptInfo *rel);

/* Sets what a path costs that filters all of a relation and gives `path->rows`. */
void holo_cost_scan(Path *path, const RelOptInfo *rel, double tuples);

/* A CustomPath that is not parameterized, sorted or parallel. */
CustomPath *holo_make_path(RelOptInfo *rel, PathTarget *target, double rows);
