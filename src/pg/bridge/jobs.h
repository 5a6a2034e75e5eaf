/* The background workers' queue, in shared memory. What does not fit is left to a sweep. */
#pragma once

#include "postgres.h"

#include "datatype/timestamp.h"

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
    int rate_kb;        /* per second; 0 for no limit */
    int max_backlog_kb; /* -1 to go by the table; 0 for no limit */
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

/* How far a table's upkeep is behind, in pages of its memtable and anchors. */
typedef struct HoloBacklog {
    uint32 pages;
    uint32 excused; /* those that gathered while upkeep could not take them */
    uint32 limit;   /* for the others; 0 while slowing the writers would not help */
    uint32 goal;    /* past which they are slowed a little; 0 for none */
    uint32 trigger; /* at this many, a visit is due at once; 0 before the first visit */

    /* The queue only keeps these. */
    int64 scans;
    TimestampTz scanned_until;
} HoloBacklog;

/* All zeros if the table has no job. */
HoloBacklog holo_job_backlog(HoloJob job);

/* For a worker. A visit that makes no report lifts the limit. */
void holo_report_backlog(HoloJob job, HoloBacklog backlog);

/* For a writer, after holo_add_job. */
void holo_raise_backlog(HoloJob job, uint32 pages);

/*
 * Work that time alone makes due, such as expiry. A job stays in the queue while it has an alarm,
 * which rings at `due`, or after a write, but then not before `quiet_until`.
 */
typedef struct HoloAlarm {
    TimestampTz due; /* 0 for no alarm */
    TimestampTz quiet_until;

    /* The queue only keeps these. */
    TimestampTz retry_at;
    int setbacks;
} HoloAlarm;

/*
 * Whether the job's alarm has rung, as it has for a new job and in a sweep. If so, gives the last
 * one, and the caller sets the next. Its own writes in between do not count.
 */
bool holo_alarm_has_rung(HoloJob job, HoloAlarm *alarm);
void holo_set_alarm(HoloJob job, HoloAlarm alarm);
