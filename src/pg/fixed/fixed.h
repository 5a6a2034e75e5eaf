/* Fixed plans: statements by key, planned without the planner. docs/serving.md describes them. */
#pragma once

#include "postgres.h"

#include "optimizer/planner.h"

/* Call it before holo's other executor hooks are installed, so that those run around its own. */
void holo_fixed_init(void);

/* NULL, with the query unchanged, if it needs the general path. `next` is the hook to be skipped.
 */
PlannedStmt *holo_fixed_plan(planner_hook_type next, Query *query, const char *text, int options,
                             ParamListInfo parameters);
