#include "pg/kv/kv.h"

#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "utils/guc.h"

#include "pg/bridge/host.h"
#include "pg/kv/locks.h"
#include "pg/kv/reaper.h"
#include "pg/kv/server.h"
#include "pg/kv/shared.h"
#include "pg/kv/transaction.h"

#define RESTART_SECONDS 1

/* How long one command may hold up a worker's other clients, before it is put off. */
#define LOCK_TIMEOUT "10ms"

HOLO_EXPORT void holo_kv_server_main(Datum number);
HOLO_EXPORT void holo_kv_reaper_main(Datum argument);

static void unlock_at_exit(int code pg_attribute_unused(), Datum argument pg_attribute_unused())
{
    holo_kv_unlock_all();
}

void holo_kv_server_main(Datum number)
{
    holo_kv_worker = DatumGetInt32(number);
    holo_kv_connect();
    SetConfigOption("lock_timeout", LOCK_TIMEOUT, PGC_SUSET, PGC_S_OVERRIDE);
    on_shmem_exit(unlock_at_exit, 0);
    holo_kv_serve();
}

void holo_kv_reaper_main(Datum argument pg_attribute_unused())
{
    holo_kv_connect();
    SetConfigOption("search_path", "", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("lock_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("synchronous_commit", "local", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_read_only", "off", PGC_SUSET, PGC_S_OVERRIDE);
    /* Any role with all rights on holo.kv can add a trigger, which would run as a superuser. */
    SetConfigOption("session_replication_role", "replica", PGC_SUSET, PGC_S_OVERRIDE);
    holo_kv_reap();
}

static void register_worker(const char *name, const char *function, BgWorkerStartTime start,
                            int number)
{
    BackgroundWorker worker = {
        .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
        .bgw_start_time = start,
        .bgw_restart_time = RESTART_SECONDS,
        .bgw_library_name = "holo",
        .bgw_main_arg = Int32GetDatum(number),
    };
    strlcpy(worker.bgw_name, name, sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, name, sizeof worker.bgw_type);
    strlcpy(worker.bgw_function_name, function, sizeof worker.bgw_function_name);
    RegisterBackgroundWorker(&worker);
}

void holo_kv_init(void)
{
    holo_kv_settings_init();
    if (holo_kv_settings.port == 0 || IsBinaryUpgrade)
        return;
    holo_kv_shared_init();
    for (int i = 0; i < holo_kv_settings.workers; i++)
        register_worker("holo kv worker", "holo_kv_server_main", BgWorkerStart_ConsistentState, i);
    register_worker("holo kv expiry", "holo_kv_reaper_main", BgWorkerStart_RecoveryFinished, 0);
}
