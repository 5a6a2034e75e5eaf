/* What the sort of one table and the sorts of a region are planned by alike. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"

/*
 * Whether a key descends and has its NULLs first, as an IntList. If the engine would compare it
 * otherwise, it is declined, and the result is NIL.
 */
List *holo_sort_direction(Expr *key, const SortGroupClause *clause);

/* Whether PostgreSQL, under a LIMIT, computes an output only after its sort. `root` may be NULL. */
bool holo_is_put_off(Expr *output, PlannerInfo *root);
