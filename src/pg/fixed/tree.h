/* The nodes of a fixed plan, in the form in which PostgreSQL's planner would leave them. */
#pragma once

#include "postgres.h"

#include "nodes/plannodes.h"

#include "pg/fixed/match.h"

/*
 * The root has only a query, which is of a fixed shape and may be changed, and a global part, which
 * receives what the plan depends on. An INSERT has no match.
 */
PlannedStmt *holo_build_statement(PlannerInfo *root, const HoloMatch *match);
