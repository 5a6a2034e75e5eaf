/*
 * Slows the writers of a table whose upkeep is falling behind. A transaction pays for the pages
 * that it added once it has committed, when it has no lock or snapshot that upkeep or anyone else
 * could be waiting for.
 */
#pragma once

#include "pg/bridge/jobs.h"

/* Writers begin to slow at this part of the backlog's limit. */
#define HOLO_FREE_BACKLOG_FRACTION 4

/* For a transaction that is committing. */
void holo_throttle_charge(HoloJob job, uint32 added_pages);

void holo_throttle_init(void);
