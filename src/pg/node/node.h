/* The plan nodes that scan one table, and may group or rank its rows. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/plan.h"
#include "core/exec/profile.h"

void holo_node_init(void);

/* Whether a node is a HoloScan whose rows the engine computes whole. */
bool holo_is_vector_scan(const PlanState *node);

/* Starts one, for the caller to run its plan. That lasts until the node is rescanned. */
HoloPlan *holo_vector_scan_open(PlanState *node, HoloProfile **profile);
