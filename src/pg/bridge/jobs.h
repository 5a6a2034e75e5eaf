/* The background workers' queue, in shared memory. What does not fit is left to a sweep. */
#pragma once

#include "postgres.h"

/* A table; or with no `relation` a sweep of a database; or with neither, of all databases. */
typedef struct HoloJob {
    Oid database;
    Oid relation;
} HoloJob;

#define HOLO_SHORT_PAUSE_MS 50

typedef enum HoloOutcome {
    HOLO_JOB_DONE,
    HOLO_JOB_MORE,   /* due again at once, behind the others */
    HOLO_JOB_SOON,   /* due again after HOLO_SHORT_PAUSE_MS at most */
    HOLO_JOB_LATER,  /* due again after a pause that grows, or after a write */
    HOLO_JOB_FAILED, /* due again after a pause that grows, whatever is written */
} HoloOutcome;

/* Names the holder of a claim. Never zero. */
typedef uint64 HoloTicket;

typedef struct HoloUpkeepSettings {
    bool enabled;
    int workers;
    int delay_ms;
    int rate_kb; /* per second; 0 for no limit */
} HoloUpkeepSettings;

extern HoloUpkeepSettings holo_upkeep_settings;

#define HOLO_MAX_UPKEEP_WORKERS 64

/* Defines the settings and asks for shared memory. */
void holo_jobs_init(void);

/* From now on the caller's latch is set when a job is added or comes due sooner. Voids claims. */
void holo_listen_for_jobs(void);

void holo_add_job(HoloJob job);
HoloTicket holo_new_ticket(void);

/*
 * Claims the job that has been due longest, in `database` unless that is InvalidOid. With none
 * due, returns false, and in `wait_ms`, unless NULL, how long until one is or else -1.
 */
bool holo_claim_job(HoloTicket ticket, Oid database, HoloJob *job, long *wait_ms);

/* Ends the ticket's claim, if it has one. A write during the claim keeps the job alive. */
void holo_release_job(HoloTicket ticket, HoloOutcome outcome);
