/* One step of upkeep on one table, in a background worker. */
#pragma once

#include "postgres.h"

#include "pg/bridge/jobs.h"

/* Runs its own transaction, and logs any error. The table may be gone, or not be holo's. */
HoloOutcome holo_visit_table(Oid table);

/* Rereads postgresql.conf if this process has had a SIGHUP. */
void holo_reload_settings(void);
