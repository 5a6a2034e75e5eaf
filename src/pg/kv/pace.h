/* holo.kv_rate_limit, over all of a role's connections. */
#pragma once

#include "postgres.h"

/* The limit that ALTER ROLE gives the role in this database, or -1. Within a transaction. */
int holo_kv_role_rate_limit(Oid role);

/* Books one command. Returns the time, in nanoseconds like `now`, from which it may run. */
uint64 holo_kv_pace(Oid role, int limit, uint64 now);
