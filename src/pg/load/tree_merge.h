/*
 * Adds a batch of entries to a B-tree a leaf at a time, beside other readers and writers.
 *
 * It never waits for a transaction, and finds no row wrong. It declines any entry of a unique index
 * whose key another entry has, dead or alive, and index_insert then judges those. An entry is taken
 * only under the lock on the first page that its key could be on, which every rival must take too.
 */
#pragma once

#include "postgres.h"

#include "nodes/execnodes.h"

#include "core/vector/vector.h"

/* True of B-trees on plain columns, in orders that the core can follow. */
bool holo_tree_can_merge(Relation index, const IndexInfo *info);

/*
 * `columns` are flat: one for each of the index's, and then holo_tid_rank of the rows, which must
 * be stored already. Returns a bitmap, in the arena, of the rows that it has declined.
 */
const uint64 *holo_tree_merge(Relation index, Relation table, const HoloVector *columns,
                              HoloArena *arena);

/* Whether any of their keys may be in a unique index already, dead or alive. It adds no entry. */
bool holo_tree_may_have_any(Relation index, Relation table, const HoloVector *columns,
                            HoloArena *arena);
