/* Paths that fuse a scan with the grouping and the top-N above it. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/* For create_upper_paths_hook. */
void holo_add_upper_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *rel, void *extra);
