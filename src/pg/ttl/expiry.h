/*
 * One pass over a table's expired rows, in a background worker. Its chores, each in a transaction,
 * find the rows, delete them in batches, and work out when the next pass is due.
 */
#pragma once

#include "pg/bridge/jobs.h"
#include "pg/cold/chore.h"

/* The pass lies in the current memory context. A process has one at a time. */
HoloChore holo_start_expiry(Oid table);

/* Reports the rows that were kept, and makes the last alarm the next. True if more is due at once.
 */
bool holo_finish_expiry(HoloAlarm *alarm);
