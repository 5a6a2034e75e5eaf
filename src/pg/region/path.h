/*
 * A region hides from PostgreSQL's planner as a list of VALUES, whose last column points to it.
 * When the planner asks for that relation's paths, the region's node is the only one.
 */
#pragma once

#include "pg/region/region.h"

#define HOLO_REGION_NODE "HoloQuery"

/* The query that stands for the region of `original`. */
Query *holo_query_for_region(HoloRegion *region, Query *original);

/* Does nothing unless the entry is a region's. */
void holo_set_region_path(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry);

/* The elements of the plan node's custom_private. */
typedef enum HoloRegionField {
    HOLO_REGION_ROOT,
    HOLO_REGION_OUTPUTS,
    HOLO_REGION_NAMES, /* for each input: its own, and then its columns' */
} HoloRegionField;
