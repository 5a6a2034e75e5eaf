/* Making a region of a query, before PostgreSQL's planner has seen it. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

#include "pg/region/step.h"

/*
 * PostgreSQL plans each input as a query of its own, one level below the region's. So privileges,
 * row-level security, partitions and indexes are its business, and any kind of table can be one.
 */
typedef struct HoloRegion {
    HoloStep *root;
    List *outputs; /* over the root's columns */
    List *queries; /* of the inputs, by number */

    /* What PostgreSQL computes in place of the query's targets. Its Vars number the outputs. */
    List *targets;
    List *dependencies; /* PlanInvalItems of the functions that were inlined */
} HoloRegion;

/*
 * For a query whose clauses are known. NULL if the engine cannot run all of it, which under
 * `require` is an error; or if one scan can, unless its rows are to be shared. It leaves the query
 * as it was.
 */
HoloRegion *holo_region_of(const Query *query, ParamListInfo parameters, bool is_shared);

/* Whether a level of a query uses only clauses that a region has steps for. */
bool holo_has_known_clauses(const Query *query);

/* Whether it reads a row of a query around it. */
bool holo_is_correlated(const Query *query);
