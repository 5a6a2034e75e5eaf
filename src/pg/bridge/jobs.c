#include "pg/bridge/jobs.h"

#include <limits.h>

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#define MAX_JOBS 4096

/* Past so many jobs, a new alarm is for a sweep of its database. */
#define MAX_JOBS_WITH_ALARMS 3072

/* A job that must wait, or that fails, pauses for the delay times a growing power of two. */
#define MAX_DOUBLINGS_WHILE_WAITING 4
#define MAX_DOUBLINGS_WHILE_FAILING 8

/* The backlog that brings on a first visit. */
#define FIRST_TRIGGER_PAGES 256

typedef struct Entry {
    HoloJob job;
    TimestampTz due;
    HoloTicket claim;
    int setbacks;
    bool failed;
    bool added;    /* since it was last claimed */
    bool reported; /* likewise */
    HoloBacklog backlog;

    HoloAlarm alarm;
    bool is_written; /* since the alarm last rang */
    bool has_rung;
    int answerer; /* the process that is to set the next alarm */
} Entry;

typedef struct Queue {
    LWLock *lock; /* guards this and the entries */
    Latch *listener;
    HoloTicket last_ticket;
} Queue;

HoloUpkeepSettings holo_upkeep_settings = {
    .enabled = true,
    .workers = 2,
    .delay_ms = 1000,
    .rate_kb = 128 * 1024,
    .max_backlog_kb = -1,
};

static Queue *queue;
static HTAB *entries;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static TimestampTz after_delay(int doublings)
{
    return TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
                                       (int64)holo_upkeep_settings.delay_ms << doublings);
}

/* One entry is always left for the sweep of all databases. */
static Entry *find_or_create(HoloJob job)
{
    Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    if (entry != NULL)
        return entry;
    if (hash_get_num_entries(entries) >= MAX_JOBS - 1)
        job = (HoloJob){0};

    bool found;
    entry = hash_search(entries, &job, HASH_ENTER, &found);
    if (!found)
        *entry = (Entry){.job = job, .due = DT_NOEND};
    return entry;
}

static bool is_added(HoloJob job)
{
    LWLockAcquire(queue->lock, LW_SHARED);
    const Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    bool added = entry != NULL && entry->added && entry->is_written;
    LWLockRelease(queue->lock);
    return added;
}

void holo_add_job(HoloJob job)
{
    if (is_added(job))
        return;

    TimestampTz due = after_delay(0);
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = find_or_create(job);
    Latch *listener = entry->added ? NULL : queue->listener;
    entry->added = true;
    entry->is_written |= entry->answerer != MyProcPid;
    if (!entry->failed) {
        entry->due = Min(entry->due, due);
        entry->setbacks = 0;
    }
    LWLockRelease(queue->lock);
    if (listener != NULL)
        SetLatch(listener);
}

HoloBacklog holo_job_backlog(HoloJob job)
{
    LWLockAcquire(queue->lock, LW_SHARED);
    const Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    HoloBacklog backlog = entry != NULL ? entry->backlog : (HoloBacklog){0};
    LWLockRelease(queue->lock);
    return backlog;
}

void holo_report_backlog(HoloJob job, HoloBacklog backlog)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    if (entry != NULL) {
        entry->backlog = backlog;
        entry->reported = true;
    }
    LWLockRelease(queue->lock);
}

/* A trigger fires once, so that a table which upkeep cannot help is not visited for each commit. */
void holo_raise_backlog(HoloJob job, uint32 pages)
{
    Latch *listener = NULL;
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    if (entry != NULL) {
        HoloBacklog *backlog = &entry->backlog;
        backlog->pages = pages;
        if (pages >= (backlog->trigger != 0 ? backlog->trigger : FIRST_TRIGGER_PAGES) &&
            entry->claim == 0 && !entry->failed) {
            backlog->trigger = PG_UINT32_MAX;
            entry->due = Min(entry->due, GetCurrentTimestamp());
            listener = queue->listener;
        }
    }
    LWLockRelease(queue->lock);
    if (listener != NULL)
        SetLatch(listener);
}

HoloTicket holo_new_ticket(void)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    HoloTicket ticket = ++queue->last_ticket;
    LWLockRelease(queue->lock);
    return ticket;
}

/* Among the entries with that claim, which may be none, in one database or in any. */
static Entry *soonest(HoloTicket claim, Oid database)
{
    Entry *best = NULL;
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, entries);
    for (Entry *entry = hash_seq_search(&scan); entry != NULL; entry = hash_seq_search(&scan))
        if (entry->claim == claim && (!OidIsValid(database) || entry->job.database == database) &&
            (best == NULL || entry->due < best->due))
            best = entry;
    return best;
}

static TimestampTz ringing_time(const Entry *entry)
{
    TimestampTz due = entry->alarm.due != 0 ? entry->alarm.due : DT_NOEND;
    return entry->is_written ? Min(due, entry->alarm.quiet_until) : due;
}

static void ring_if_due(Entry *entry)
{
    if (ringing_time(entry) > GetCurrentTimestamp())
        return;
    entry->has_rung = true;
    entry->is_written = false;
    entry->alarm.due = 0;
}

bool holo_claim_job(HoloTicket ticket, Oid database, HoloJob *job, long *wait_ms)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = soonest(0, database);
    long wait =
        entry != NULL ? TimestampDifferenceMilliseconds(GetCurrentTimestamp(), entry->due) : -1;
    if (wait == 0) {
        entry->claim = ticket;
        entry->added = entry->reported = false;
        ring_if_due(entry);
        *job = entry->job;
    }
    LWLockRelease(queue->lock);
    if (wait_ms != NULL)
        *wait_ms = wait;
    return wait == 0;
}

static void reschedule(Entry *entry, HoloOutcome outcome)
{
    entry->claim = 0;
    entry->failed = outcome == HOLO_JOB_FAILED;
    if (!entry->reported)
        entry->backlog.limit = 0;
    if (outcome == HOLO_JOB_DONE && !entry->added) {
        entry->due = DT_NOEND;
    } else if (outcome == HOLO_JOB_DONE || outcome == HOLO_JOB_MORE) {
        entry->setbacks = 0;
        entry->due = outcome == HOLO_JOB_MORE ? GetCurrentTimestamp() : after_delay(0);
    } else if (outcome == HOLO_JOB_SOON) {
        entry->setbacks = 0;
        entry->due = Min(after_delay(0),
                         TimestampTzPlusMilliseconds(GetCurrentTimestamp(), HOLO_SHORT_PAUSE_MS));
    } else {
        int most = entry->failed ? MAX_DOUBLINGS_WHILE_FAILING : MAX_DOUBLINGS_WHILE_WAITING;
        int doublings = entry->added && !entry->failed ? 0 : Min(entry->setbacks, most);
        entry->due = after_delay(doublings);
        entry->setbacks = doublings + 1;
    }
    if (entry->alarm.due != 0)
        entry->due = Min(entry->due, Max(ringing_time(entry), after_delay(0)));
    if (entry->due == DT_NOEND)
        hash_search(entries, &entry->job, HASH_REMOVE, NULL);
}

void holo_release_job(HoloTicket ticket, HoloOutcome outcome)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = soonest(ticket, InvalidOid);
    if (entry != NULL)
        reschedule(entry, outcome);
    LWLockRelease(queue->lock);
}

bool holo_alarm_has_rung(HoloJob job, HoloAlarm *alarm)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    bool has_rung = entry == NULL || entry->claim == 0 || entry->has_rung;
    *alarm = entry != NULL ? entry->alarm : (HoloAlarm){0};
    if (entry != NULL && has_rung)
        entry->answerer = MyProcPid;
    LWLockRelease(queue->lock);
    return has_rung;
}

/* A sweep's alarm stands for several tables, so the earliest counts. */
static Entry *entry_for_alarm(HoloJob job, HoloAlarm *alarm)
{
    if (hash_get_num_entries(entries) >= MAX_JOBS_WITH_ALARMS)
        job.relation = InvalidOid;
    Entry *entry = find_or_create(job);
    if (entry->alarm.due != 0)
        *alarm = (HoloAlarm){.due = Min(alarm->due, entry->alarm.due)};
    return entry;
}

void holo_set_alarm(HoloJob job, HoloAlarm alarm)
{
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    Entry *entry = hash_search(entries, &job, HASH_FIND, NULL);
    if (entry == NULL && alarm.due != 0)
        entry = entry_for_alarm(job, &alarm);
    if (entry != NULL) {
        entry->alarm = alarm;
        entry->has_rung = false;
        entry->answerer = 0;
    }
    Latch *listener = NULL;
    if (entry != NULL && entry->claim == 0 && alarm.due != 0) {
        entry->due = Min(entry->due, alarm.due);
        listener = queue->listener;
    }
    LWLockRelease(queue->lock);
    if (listener != NULL)
        SetLatch(listener);
}

void holo_listen_for_jobs(void)
{
    HASH_SEQ_STATUS scan;
    LWLockAcquire(queue->lock, LW_EXCLUSIVE);
    queue->listener = MyLatch;
    hash_seq_init(&scan, entries);
    for (Entry *entry = hash_seq_search(&scan); entry != NULL; entry = hash_seq_search(&scan))
        entry->claim = 0;
    LWLockRelease(queue->lock);
}

static void request_queue(void)
{
    if (next_request_hook != NULL)
        next_request_hook();
    RequestAddinShmemSpace(add_size(sizeof(Queue), hash_estimate_size(MAX_JOBS, sizeof(Entry))));
    RequestNamedLWLockTranche("HoloJobs", 1);
}

static void attach_queue(void)
{
    if (next_startup_hook != NULL)
        next_startup_hook();
    bool found;
    HASHCTL shape = {.keysize = sizeof(HoloJob), .entrysize = sizeof(Entry)};
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    queue = ShmemInitStruct("holo job queue", sizeof(Queue), &found);
    if (!found)
        *queue = (Queue){.lock = &GetNamedLWLockTranche("HoloJobs")->lock};
    entries = ShmemInitHash("holo jobs", MAX_JOBS, MAX_JOBS, &shape, HASH_ELEM | HASH_BLOBS);
    LWLockRelease(AddinShmemInitLock);
}

static void define_settings(void)
{
    HoloUpkeepSettings *settings = &holo_upkeep_settings;
    DefineCustomBoolVariable("holo.enable_upkeep", "Flushes and compacts in the background.",
                             "Off in a session, it keeps that session's writes from starting any.",
                             &settings->enabled, settings->enabled, PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.upkeep_workers", "Sets the workers that may run at once.", NULL,
                            &settings->workers, settings->workers, 1, HOLO_MAX_UPKEEP_WORKERS,
                            PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.upkeep_delay", "Sets the time from a write to a worker's visit.",
                            NULL, &settings->delay_ms, settings->delay_ms, 10, 3600 * 1000,
                            PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
    DefineCustomIntVariable("holo.upkeep_rate", "Sets how much a worker may write in a second.",
                            "0 means no limit.", &settings->rate_kb, settings->rate_kb, 0, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "holo.max_backlog", "Sets how far a table's writers may get ahead of its flushes.",
        "-1 goes by the table's size, and 0 means no limit.", &settings->max_backlog_kb,
        settings->max_backlog_kb, -1, INT_MAX, PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
}

void holo_jobs_init(void)
{
    define_settings();
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_queue;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach_queue;
}
