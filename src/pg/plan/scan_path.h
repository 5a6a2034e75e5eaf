/* The path that scans and filters one holo table. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/* A little more than a lookup by key, which therefore keeps its index on the smallest table. */
#define HOLO_STARTUP_COST 10.0

/* Whether it is a plain scan of a holo table, with no children. */
bool holo_is_holo_scan(const RangeTblEntry *entry);

/* Puts a vectorized scan in place of the sequential ones. */
void holo_add_scan_path(PlannerInfo *root, RelOptInfo *rel);

/* Sets what a path costs that filters all of a relation and gives `path->rows`. */
void holo_cost_scan(Path *path, const RelOptInfo *rel, double tuples);

/* A CustomPath that is not parameterized, sorted or parallel. */
CustomPath *holo_make_path(RelOptInfo *rel, PathTarget *target, double rows);
