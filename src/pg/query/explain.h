/* A region's steps in EXPLAIN, one to a line. */
#pragma once

#include "pg/compat/plan.h"
#include "pg/region/step.h"

/* `names` are those of HOLO_REGION_NAMES. */
void holo_explain_steps(HoloStep *root, List *names, ExplainState *explain);
