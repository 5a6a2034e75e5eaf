/* What the files that bind the clauses after WHERE share. Each extends a HoloBound. */
#pragma once

#include "pg/region/binder.h"

Expr *holo_output_for(const HoloScope *scope, List *outputs, SortGroupClause *clause);

/* These two refuse a key that the engine would compare otherwise. */
Expr *holo_group_key(HoloBinder *binder, Expr *expr, const SortGroupClause *clause);
void holo_add_sort_key(HoloBinder *binder, HoloStep *sort, Expr *key,
                       const SortGroupClause *clause);

/* With HAVING. It resolves the outputs itself. */
void holo_bind_grouping_sets(const HoloScope *scope, HoloBound *bound);

void holo_bind_windows(const HoloScope *scope, HoloBound *bound);
void holo_bind_distinct_on(const HoloScope *scope, HoloBound *bound);

/* INTERSECT ALL or EXCEPT ALL, given the rows of both sides with `side` as 0 or 1. */
void holo_bind_counted_rows(HoloBinder *binder, HoloBound *bound, const SetOperationStmt *operation,
                            Var *side);

/* Gives a window's step the frame of a clause, whose keys it has. */
void holo_bind_frame(const HoloScope *scope, const WindowClause *clause, HoloStep *window);
