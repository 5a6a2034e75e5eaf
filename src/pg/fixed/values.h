/* The HoloValues node: the one row of an INSERT that needs PostgreSQL's ModifyTable. */
#pragma once

#include "postgres.h"

#include "nodes/plannodes.h"

void holo_values_init(void);
Plan *holo_values_plan(List *targets);
bool holo_is_values(const Plan *plan);
