/* Choosing the one partition that a key lies in, while planning. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"
#include "utils/rel.h"

/*
 * Whether the last partition is a holo table: a quick test that spares heap tables the rest. It
 * answers `if_partitioned` if that partition has partitions of its own.
 */
bool holo_ends_in_holo_partition(Relation table, bool if_partitioned);

/*
 * Opens the partition to which the clauses confine the query, and puts it in the table's place in a
 * new range table. NULL if there is no such partition with the table's own column numbers.
 */
Relation holo_descend_partitions(PlannerInfo *root, Relation table, List *clauses);
