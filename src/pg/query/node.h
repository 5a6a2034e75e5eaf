/* The plan node that runs a region. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/row_store.h"

void holo_query_node_init(void);

bool holo_is_region(const PlanState *node);

/* Before it runs: has it keep its rows, so that it is computed once for all who read it. */
void holo_region_share(PlanState *node);

/* Orders a shared region's joins. Gives its estimated rows, and each output's distinct values. */
double *holo_region_estimate(PlanState *node, double *rows);

/* The outputs of a shared region. They last until it is rescanned. */
const HoloRowStore *holo_region_rows(PlanState *node);
