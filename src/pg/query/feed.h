/* The tuples of any plan, as an operator. The host reads them between phases. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/operator.h"

HoloOperator *holo_feed_operator(HoloQueryRun *run, PlanState *plan);
