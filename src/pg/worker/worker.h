/* A background process that works on one database's tables while any is due, then exits. */
#pragma once

#include "postgres.h"

#include "pg/bridge/host.h"
#include "pg/bridge/jobs.h"

/* What the launcher passes in bgw_extra. It has claimed the job with the ticket. */
typedef struct HoloAssignment {
    HoloJob job;
    HoloTicket ticket;
} HoloAssignment;

HOLO_EXPORT void holo_worker_main(Datum argument);
