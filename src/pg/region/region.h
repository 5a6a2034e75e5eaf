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
    Query *unread;      /* just a range table, of the relations that are named but are no input */
    bool has_rival;     /* PostgreSQL's own plan, so that its cost must cover its joins */
    List *dependencies; /* PlanInvalItems of the functions that were inlined */
} HoloRegion;

/*
 * What the query around does with the result. PostgreSQL takes conditions into a subquery and drops
 * the values that it does not need. It cannot do that with a region, so that part must not fail.
 */
typedef enum HoloUse {
    HOLO_USES_ALL,
    HOLO_SHARES_ROWS, /* all of them, as a WITH query that is read several times */
    HOLO_USES_SOME_VALUES,
    HOLO_USES_SOME_ROWS, /* and some values */
} HoloUse;

/*
 * For a query whose clauses are known. NULL if the engine cannot run all of it, which under
 * `require` is an error; or if one scan can, unless its rows are to be shared. It leaves the query
 * as it was. It may leave out rows that fail any of `wanted`, whose Vars number the targets.
 */
HoloRegion *holo_region_of(const Query *query, ParamListInfo parameters, HoloUse use, List *wanted);

/* Whether a level of a query uses only clauses that a region has steps for. */
bool holo_has_known_clauses(const Query *query);

/* Whether it reads a row of a query around it. */
bool holo_is_correlated(const Query *query);

/* Replaces the expressions of a tree of steps, always in the same order. */
void holo_rewrite_steps(HoloStep *step, Node *(*rewrite)(Node *expr, void *context), void *context);
