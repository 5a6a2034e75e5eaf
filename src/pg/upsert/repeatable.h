/* What may be computed sooner or more often than PostgreSQL would, since nothing could tell. */
#pragma once

#include "postgres.h"

#include "nodes/plannodes.h"

/* Whether expressions of a plan may be computed before their row is locked, and again afterwards.
 */
bool holo_is_repeatable(Node *expressions);

/*
 * Whether a plan's rows may be asked for before the earlier ones are written, and those still be
 * written if it then fails on bad data.
 */
bool holo_may_run_early(const Plan *plan);
