#include "pg/worker/launcher.h"

#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/bridge/wakeup.h"
#include "pg/worker/visit.h"
#include "pg/worker/worker.h"

#define RESTART_SECONDS 5

HOLO_EXPORT void holo_launcher_main(Datum argument);

typedef struct Worker {
    BackgroundWorkerHandle *handle;
    HoloTicket ticket;
} Worker;

static Worker workers[HOLO_MAX_UPKEEP_WORKERS];
static int worker_count;

static BackgroundWorker describe(const char *name, const char *function)
{
    BackgroundWorker worker = {
        .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
        .bgw_start_time = BgWorkerStart_RecoveryFinished,
        .bgw_restart_time = BGW_NEVER_RESTART,
        .bgw_library_name = "holo",
    };
    strlcpy(worker.bgw_name, name, sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, name, sizeof worker.bgw_type);
    strlcpy(worker.bgw_function_name, function, sizeof worker.bgw_function_name);
    return worker;
}

static void sweep_databases(void)
{
    StartTransactionCommand();
    Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
    TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
    for (HeapTuple tuple; (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL;) {
        Form_pg_database database = (Form_pg_database)GETSTRUCT(tuple);
        if (database->datallowconn)
            holo_add_job((HoloJob){.database = database->oid});
    }
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
    CommitTransactionCommand();
}

static bool database_exists(Oid database)
{
    StartTransactionCommand();
    HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(database));
    bool exists = tuple != NULL && !database_is_invalid_form((Form_pg_database)GETSTRUCT(tuple));
    if (tuple != NULL)
        ReleaseSysCache(tuple);
    CommitTransactionCommand();
    return exists;
}

static bool start_worker(HoloAssignment assignment)
{
    BackgroundWorker worker = describe("holo worker", "holo_worker_main");
    worker.bgw_notify_pid = MyProcPid;
    memcpy(worker.bgw_extra, &assignment, sizeof assignment);

    MemoryContextSwitchTo(TopMemoryContext);
    if (!RegisterDynamicBackgroundWorker(&worker, &workers[worker_count].handle))
        return false;
    workers[worker_count++].ticket = assignment.ticket;
    return true;
}

/* A worker that still holds a claim died before it finished. */
static void reap_workers(void)
{
    for (int i = worker_count - 1; i >= 0; i--) {
        pid_t pid;
        if (GetBackgroundWorkerPid(workers[i].handle, &pid) != BGWH_STOPPED)
            continue;
        holo_release_job(workers[i].ticket, HOLO_JOB_FAILED);
        pfree(workers[i].handle);
        workers[i] = workers[--worker_count];
    }
}

/* Parallel queries may hold every slot for a while, so only the first refusal is logged. */
static void warn_of_no_slot(bool refused)
{
    static bool was_refused;
    if (refused && !was_refused)
        ereport(WARNING, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                          errmsg("holo upkeep is waiting for a background worker slot"),
                          errhint("Raise \"max_worker_processes\".")));
    was_refused = refused;
}

/* Returns the milliseconds until there is more to do, or -1 to wait for a signal. */
static long dispatch_jobs(void)
{
    while (holo_upkeep_settings.enabled && worker_count < holo_upkeep_settings.workers) {
        HoloAssignment assignment = {.ticket = holo_new_ticket()};
        long wait_ms;
        if (!holo_claim_job(assignment.ticket, InvalidOid, &assignment.job, &wait_ms))
            return wait_ms;

        if (!OidIsValid(assignment.job.database))
            sweep_databases();
        if (!database_exists(assignment.job.database)) {
            holo_release_job(assignment.ticket, HOLO_JOB_DONE);
            continue;
        }
        bool started = start_worker(assignment);
        warn_of_no_slot(!started && worker_count == 0);
        if (!started) {
            holo_release_job(assignment.ticket, HOLO_JOB_MORE);
            return holo_upkeep_settings.delay_ms;
        }
    }
    return -1;
}

void holo_launcher_main(Datum argument pg_attribute_unused())
{
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(NULL, NULL, 0);
    holo_listen_for_jobs();

    /* Writes from before a restart, or from while upkeep was off, have left no note. */
    bool was_enabled = false;
    while (!ShutdownRequestPending) {
        if (holo_upkeep_settings.enabled && !was_enabled)
            holo_add_job((HoloJob){0});
        was_enabled = holo_upkeep_settings.enabled;

        reap_workers();
        long wait_ms = dispatch_jobs();
        (void)WaitLatch(MyLatch,
                        WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (wait_ms < 0 ? 0 : WL_TIMEOUT),
                        wait_ms, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        holo_reload_settings();
    }

    /* Any other status would keep the postmaster from starting it again. */
    proc_exit(1);
}

void holo_launcher_init(void)
{
    holo_jobs_init();
    holo_wakeup_init();

    /* pg_upgrade must find each file as it left it. */
    if (IsBinaryUpgrade)
        return;
    BackgroundWorker launcher = describe("holo launcher", "holo_launcher_main");
    launcher.bgw_restart_time = RESTART_SECONDS;
    RegisterBackgroundWorker(&launcher);
}
