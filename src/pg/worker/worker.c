#include "pg/worker/worker.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/base/machine.h"
#include "pg/cold/catalog.h"
#include "pg/tam/options.h"
#include "pg/worker/visit.h"

/* After this long a worker makes way, so that one busy database cannot starve the others. */
#define TURN_MS 10000

/* No setting of the database may stop upkeep, or redirect the code that it calls. */
static void override_settings(void)
{
    static const char *const overrides[][2] = {
        {"search_path", ""},
        {"zero_damaged_pages", "off"},
        {"lock_timeout", "0"},
        {"transaction_timeout", "0"},
        {"default_transaction_isolation", "read committed"},
        {"default_transaction_read_only", "off"},
        {"synchronous_commit", "local"},
    };
    for (size_t i = 0; i < lengthof(overrides); i++)
        if (GetConfigOption(overrides[i][0], true, false) != NULL)
            SetConfigOption(overrides[i][0], overrides[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

/* DROP DATABASE WITH (FORCE) ends only processes whose role its user may signal. */
static void let_database_owner_signal(void)
{
    StartTransactionCommand();
    HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    if (tuple == NULL)
        elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
    MyProc->roleId = ((Form_pg_database)GETSTRUCT(tuple))->datdba;
    ReleaseSysCache(tuple);
    CommitTransactionCommand();
}

static void connect_to(Oid database)
{
    /*
     * With this flag PostgreSQL treats the process as it does autovacuum: it is ended for DROP
     * DATABASE and the like, and cancelled when it keeps someone waiting for a lock.
     */
    MyProc->statusFlags |= PROC_IS_AUTOVACUUM;
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
    override_settings();
    let_database_owner_signal();
}

/* The list is in the caller's memory context. */
static List *list_tables(void)
{
    MemoryContext caller = CurrentMemoryContext;
    List *tables = NIL;
    StartTransactionCommand();
    Oid method = holo_access_method();
    if (OidIsValid(method)) {
        Relation catalog = table_open(RelationRelationId, AccessShareLock);
        TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
        MemoryContextSwitchTo(caller);
        for (HeapTuple tuple; (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL;)
            if (((Form_pg_class)GETSTRUCT(tuple))->relam == method)
                tables = lappend_oid(tables, ((Form_pg_class)GETSTRUCT(tuple))->oid);
        table_endscan(scan);
        table_close(catalog, AccessShareLock);
        tables = lappend_oid(tables, holo_catalog_table("cold_homes"));
    }
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);
    return tables;
}

/* Only tables that have work left take room in the queue. */
static HoloOutcome sweep_database(void)
{
    List *tables = list_tables();
    ListCell *cell;
    foreach (cell, tables)
        if (holo_visit_table(lfirst_oid(cell)) != HOLO_JOB_DONE)
            holo_add_job((HoloJob){.database = MyDatabaseId, .relation = lfirst_oid(cell)});
    list_free(tables);
    return HOLO_JOB_DONE;
}

/* A short pause costs less than a new process would. */
static bool claim_next(HoloTicket ticket, HoloJob *job)
{
    long wait_ms;
    if (holo_claim_job(ticket, MyDatabaseId, job, &wait_ms))
        return true;
    if (wait_ms < 0 || wait_ms > HOLO_SHORT_PAUSE_MS)
        return false;
    pg_usleep(wait_ms * 1000);
    return holo_claim_job(ticket, MyDatabaseId, job, NULL);
}

void holo_worker_main(Datum argument pg_attribute_unused())
{
    HoloAssignment assignment;
    memcpy(&assignment, MyBgworkerEntry->bgw_extra, sizeof assignment);

    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    connect_to(assignment.job.database);
    holo_machine_set_patient(true);

    TimestampTz started = GetCurrentTimestamp();
    HoloJob job = assignment.job;
    do {
        HoloOutcome outcome =
            OidIsValid(job.relation) ? holo_visit_table(job.relation) : sweep_database();
        holo_release_job(assignment.ticket, outcome);
    } while (!TimestampDifferenceExceeds(started, GetCurrentTimestamp(), TURN_MS) &&
             claim_next(assignment.ticket, &job));
}
