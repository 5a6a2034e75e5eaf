/* Policies: ageing into the cold tier, and the making and dropping of time partitions. */
#pragma once

#include "postgres.h"

#include "datatype/timestamp.h"

#include "pg/cold/chore.h"

/* Queries queue behind an exclusive lock, so the background asks briefly, and again next round. */
#define HOLO_POLICY_LOCK_TIMEOUT "200ms"

/* Each replaces the table's policy of its kind. The caller has checked the user's rights. */
void holo_set_cold_policy(Relation relation, Oid server, const Interval *older_than);

/* `keep` is NULL for ever. Creates the first partitions at once. */
void holo_set_partition_policy(Oid parent, const Interval *every, const Interval *keep);

List *holo_cold_policy_chores(void);
List *holo_partition_policy_chores(void);
