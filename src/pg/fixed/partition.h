/* Choosing the partitions that keys lie in, while planning. */
#pragma once

#include "postgres.h"

#include "nodes/pathnodes.h"
#include "utils/rel.h"

/*
 * Whether the last partition is a holo table: a quick test that spares heap tables the rest. It
 * answers `if_partitioned` if that partition has partitions of its own.
 */
bool holo_ends_in_holo_partition(Relation table, bool if_partitioned);

/* A partition, and the clauses with only its own part of any list of keys. */
typedef struct HoloShare {
    Oid table;
    List *clauses;
} HoloShare;

/*
 * The shares of the partitions to which the clauses confine the query, in their order. NIL if the
 * values are not known yet, or lie in none. It takes no lock on them.
 */
List *holo_share_among_partitions(Relation table, List *clauses, ParamListInfo parameters);
