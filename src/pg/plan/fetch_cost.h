/* What it costs an index scan to put rows together from columns, which PostgreSQL cannot know. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/* Adds that cost to the relation's paths. A row is decoded up to its `last_column`. */
void holo_cost_fetches(PlannerInfo *root, RelOptInfo *rel, int last_column);
