/* What the layouts of segments add to the cost of reading rows, which PostgreSQL cannot know. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/* Adds the cost of fetching so many columns to the relation's index and bitmap scans. */
void holo_cost_fetches(PlannerInfo *root, RelOptInfo *rel, int column_count);

/* What a scan of some tables, given by OID, costs more for the segments that lie only in rows. */
Cost holo_cost_of_records(List *tables);
