/* From a spec to the plan that the engine runs, for one execution. */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/exec/plan.h"
#include "pg/plan/spec.h"

/*
 * Fills all of the plan but its tables, in the current memory context and `arena`. Returns the
 * attribute numbers, in the spec's relation, of the columns that those tables must supply.
 */
List *holo_lower(const HoloSpec *spec, PlanState *parent, HoloArena *arena, HoloPlan *plan);

/* The value of LIMIT or OFFSET, which may be absent. */
uint64 holo_evaluate_bound(Expr *expr, PlanState *parent, Oid user, uint64 if_null);
