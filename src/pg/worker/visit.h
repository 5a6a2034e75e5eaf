/* One step of upkeep on one table, or one round of the cold tier's, in a background worker. */
#pragma once

#include "postgres.h"

#include "pg/bridge/jobs.h"

/* Runs its own transactions, and logs any error. The table may be gone, or not be holo's. */
HoloOutcome holo_visit_table(Oid table);

/* Rereads postgresql.conf if this process has had a SIGHUP. */
void holo_reload_settings(void);
