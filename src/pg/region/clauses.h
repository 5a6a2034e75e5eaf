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

/* array_agg, string_agg or a percentile. The second gives a column that `groups` must then take. */
bool holo_is_sorted_aggregate(const Aggref *call);
Expr *holo_bind_sorted_aggregate(const HoloScope *scope, HoloStep *groups, const Aggref *call);

/* Has a step compute those outputs whose errors PostgreSQL raises even for rows that it drops. */
void holo_compute_fallible(HoloBinder *binder, HoloStep *step, List *outputs);

/* Makes each row's frame its whole partition. */
void holo_frame_partitions(HoloStep *window);

/* Gives a window's step the frame of a clause, whose keys it has. */
void holo_bind_frame(const HoloScope *scope, const WindowClause *clause, HoloStep *window);

/* Whether it is a call of unnest with no other set-returning function inside. */
bool holo_is_unnest(const Node *node);
bool holo_has_unknown_sets(Node *node, void *context);

/* An item of FROM. The step's columns are the entry's. */
bool holo_is_lateral_unnest(const RangeTblEntry *entry);
HoloStep *holo_bind_unnest(const HoloScope *scope, const RangeTblEntry *entry, HoloStep *input);

/* The calls in group keys come before grouping. The rest come after it, or even after the sort. */
void holo_unnest_keys(const HoloScope *scope, HoloBound *bound);
void holo_unnest_targets(const HoloScope *scope, HoloBound *bound);
bool holo_unnests_late(const HoloScope *scope, const HoloBound *bound);
