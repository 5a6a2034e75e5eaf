/* The HoloLookup node, which returns the rows that a probe finds. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "pg/fixed/match.h"

#define HOLO_NO_LIMIT (-1)

void holo_lookup_init(void);

Plan *holo_lookup_plan(const HoloMatch *match, List *targets, int64 limit);

/* Has it read another entry of the range table. */
void holo_lookup_move(Plan *plan, Index table);

bool holo_is_lookup(const Plan *plan);

/* Whether the lookup has no filter and returns bare columns, so that nothing needs compiling. */
bool holo_lookup_is_bare(const Plan *plan);

/* In place of ExecInitNode, for a bare lookup with no instrumentation. */
PlanState *holo_lookup_start_bare(Plan *plan, EState *estate);
