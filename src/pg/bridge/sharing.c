#include "pg/bridge/sharing.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"

#include "core/base/host.h"
#include "core/base/machine.h"
#include "pg/bridge/host.h"
#include "pg/bridge/settings.h"

/* A query is assured of this part of holo.total_memory, up to that many bytes. */
#define ASSURED_FRACTION 4
#define MOST_ASSURED_BYTES ((size_t)64 << 20)

/* A thread's vectors and buffers cannot spill, so a query with little memory gets few threads. */
#define MEMORY_PER_THREAD_KB (16 * 1024)

/* It may overdraw holo.max_memory by this part, or by that many bytes. */
#define OVERDRAFT_FRACTION 8
#define LEAST_OVERDRAFT_BYTES ((size_t)32 << 20)

/* After this many vectors a transaction is no short one, and lets those go first. */
#define POLLS_OF_SHORT_WORK 32

/* What some sessions hold now. */
typedef struct Usage {
    _Atomic int jobs;
    _Atomic int threads;
    _Atomic size_t memory;
} Usage;

typedef struct Role {
    Oid id;
    _Atomic int sessions; /* 0 if the slot is free */
    Usage usage;
} Role;

typedef struct Session {
    _Atomic int pid;
    _Atomic int64 delay_us;
    Usage usage;
} Session;

static Usage *server;
static Role *roles;
static Session *sessions; /* as PostgreSQL numbers its processes */
static LWLock *roles_lock;

static Role *own_role;
static Session *own_session;
static uint64 polls;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void leave(int code, Datum argument)
{
    own_session->pid = 0;
    if (own_role != NULL)
        own_role->sessions--;
}

/* There is a slot for each session, so one is free. */
static Role *join_role(Oid id)
{
    LWLockAcquire(roles_lock, LW_EXCLUSIVE);
    Role *found = roles;
    for (Role *role = roles; role < roles + MaxBackends; role++)
        if (role->id == id || (found->id != id && role->sessions == 0))
            found = role;
    found->id = id;
    found->sessions++;
    LWLockRelease(roles_lock);
    return found;
}

/* A role's settings apply from its login, so the role is the one that logged in. */
static void attend(void)
{
    if (own_session != NULL)
        return;
    on_shmem_exit(leave, 0);
    own_role = join_role(GetAuthenticatedUserId());
    own_session = &sessions[MyProc - ProcGlobal->allProcs];
    own_session->delay_us = 0;
    own_session->pid = MyProcPid;
}

static int lesser_limit(int limit, int other)
{
    return other > 0 ? Min(limit, other) : limit;
}

static int worker_limit(void)
{
    attend();
    const HoloSettings *set = &holo_settings;
    int threads =
        lesser_limit(lesser_limit(set->total_threads, set->role_threads), set->max_threads);
    int memory_kb =
        lesser_limit(lesser_limit(set->total_memory_kb, set->role_memory_kb), set->max_memory_kb);
    return Min(threads, Max(2, memory_kb / MEMORY_PER_THREAD_KB));
}

/*
 * A job may have whatever is free, and an equal part even if that is not. Those that have more then
 * find none free, and give it up.
 */
static int share_of(const Usage *usage, int limit, int held)
{
    int jobs = usage->jobs + (held == 0);
    return Max(limit / Max(jobs, 1), limit - (usage->threads - held));
}

static void trade(Usage *usage, int held, int granted)
{
    usage->jobs += (granted > 0) - (held > 0);
    usage->threads += granted - held;
}

/* Jobs that race may take too many between them, until their next polls. */
static int share_threads(int held, int wanted)
{
    int share = share_of(server, holo_settings.total_threads, held);
    if (holo_settings.role_threads > 0)
        share = Min(share, share_of(&own_role->usage, holo_settings.role_threads, held));
    int granted = Min(wanted, Max(share, 1));
    if (granted != held) {
        trade(server, held, granted);
        trade(&own_role->usage, held, granted);
        trade(&own_session->usage, held, granted);
    }
    return granted;
}

static void note_progress(void)
{
    if (++polls == POLLS_OF_SHORT_WORK)
        holo_machine_set_patient(true);
}

/* A worker stays patient throughout. */
static void end_transaction(XactEvent event, void *argument)
{
    if (polls >= POLLS_OF_SHORT_WORK && MyBackendType != B_BG_WORKER)
        holo_machine_set_patient(false);
    polls = 0;
}

HoloMemoryLimits holo_query_limits(void)
{
    attend();
    size_t total = (size_t)holo_settings.total_memory_kb * 1024;
    size_t own = (size_t)holo_settings.max_memory_kb * 1024;
    HoloMemoryLimits limits = {
        .own = own,
        .overdraft = Max(own / OVERDRAFT_FRACTION, LEAST_OVERDRAFT_BYTES),
        .total = {&server->memory, total, Min(total / ASSURED_FRACTION, MOST_ASSURED_BYTES)},
        .gauge = &own_session->usage.memory,
    };
    if (holo_settings.role_memory_kb > 0)
        limits.role = (HoloBudget){.used = &own_role->usage.memory,
                                   .limit = (size_t)holo_settings.role_memory_kb * 1024};
    return limits;
}

void holo_count_write_delay(int64 microseconds)
{
    attend();
    own_session->delay_us += microseconds;
}

HoloSessionUsage holo_session_usage(int index)
{
    const Session *session = &sessions[index];
    return (HoloSessionUsage){session->pid, session->usage.threads, session->usage.memory,
                              session->delay_us};
}

static void request_shared_memory(void)
{
    if (next_request_hook != NULL)
        next_request_hook();
    RequestAddinShmemSpace(sizeof(Usage) + MaxBackends * (sizeof(Role) + sizeof(Session)));
    RequestNamedLWLockTranche("HoloRoles", 1);
}

static void attach_shared_memory(void)
{
    if (next_startup_hook != NULL)
        next_startup_hook();
    server = holo_shared_struct("holo usage", sizeof(Usage));
    roles = holo_shared_struct("holo roles", MaxBackends * sizeof(Role));
    sessions = holo_shared_struct("holo sessions", MaxBackends * sizeof(Session));
    roles_lock = &GetNamedLWLockTranche("HoloRoles")->lock;
}

void holo_sharing_init(void)
{
    holo_host.worker_limit = worker_limit;
    holo_host.share_threads = share_threads;
    holo_host.note_progress = note_progress;
    RegisterXactCallback(end_transaction, NULL);
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_shared_memory;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach_shared_memory;
}
