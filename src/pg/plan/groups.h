/* Expressions over groups. */
#pragma once

#include "postgres.h"

#include "nodes/parsenodes.h"

/* Whether a clause of GROUP BY or DISTINCT compares as the engine would. */
bool holo_can_group_by(Expr *expr, const SortGroupClause *clause);

/*
 * Rewrites an expression over groups, so that each key, aggregate and other Var in it becomes a Var
 * numbered by its place in `columns`. Those that are not in that list yet are added.
 */
Expr *holo_over_groups(Expr *expr, List *keys, List **columns);

/* A Var that stands for the value of an expression. */
Var *holo_var_for(const Expr *expr, AttrNumber attnum);

/* Where an expression stands in a list, to which it is added if need be. */
int holo_place_in(List **exprs, void *expr);
