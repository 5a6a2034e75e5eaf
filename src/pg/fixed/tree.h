/* The nodes of a fixed plan, in the form in which PostgreSQL's planner would leave them. */
#pragma once

#include "postgres.h"

#include "nodes/plannodes.h"

#include "pg/fixed/match.h"

typedef struct HoloFound {
    /* One for the table, or for each partition. Only a SELECT with no order or lock has several. */
    List *matches;
    List *passed; /* the OIDs of the partitioned tables between it and them */
} HoloFound;

/*
 * The root has only a query, which is of a fixed shape and may be changed, and a global part, which
 * receives what the plan depends on.
 */
PlannedStmt *holo_build_by_key(PlannerInfo *root, const HoloFound *found);
PlannedStmt *holo_build_insert(PlannerInfo *root, Relation table);
