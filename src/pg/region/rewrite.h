/* Finding the regions of a statement, and choosing between its plan with them and without. */
#pragma once

#include "postgres.h"

#include "optimizer/planner.h"

/* `plan` is the planner that comes after holo's. */
PlannedStmt *holo_plan_statement(planner_hook_type plan, Query *query, const char *text,
                                 int options, ParamListInfo parameters);
