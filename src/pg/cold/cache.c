#include "pg/cold/cache.h"

#include <limits.h>
#include <sys/stat.h>

#include "access/xact.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "core/lake/fetch.h"
#include "core/lake/http.h"
#include "pg/bridge/host.h"
#include "pg/bridge/settings.h"

/* Base backups skip whatever has a name that starts so. */
#define FOLDER_NAME "pgsql_tmp_holo"

#define DEFAULT_SIZE_MB 4096

static int size_mb = DEFAULT_SIZE_MB;
static char *directory;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void assign_size(int megabytes, void *extra)
{
    holo_cache.size = (uint64)megabytes << 20;
}

static bool check_directory(char **value, void **extra, GucSource source)
{
    if (strlen(*value) >= MAXPGPATH)
        GUC_check_errdetail("The path is too long.");
    return strlen(*value) < MAXPGPATH;
}

static void request_shared_memory(void)
{
    if (next_request_hook != NULL)
        next_request_hook();
    RequestAddinShmemSpace(sizeof(HoloCacheState));
}

static void attach_shared_memory(void)
{
    if (next_startup_hook != NULL)
        next_startup_hook();
    holo_cache.state = holo_shared_struct("holo cache", sizeof(HoloCacheState));
    if (holo_cache.folder == NULL)
        holo_cache.folder = MemoryContextStrdup(
            TopMemoryContext, psprintf("%s/" FOLDER_NAME, *directory != '\0' ? directory : "."));
}

void holo_cache_init(void)
{
    DefineCustomIntVariable("holo.cache_size", "Sets the disk space of the cache of cold data.",
                            "0 turns the cache off.", &size_mb, DEFAULT_SIZE_MB, 0, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_MB, NULL, assign_size, NULL);
    DefineCustomStringVariable("holo.cache_directory", "Sets where the cache of cold data lies.",
                               "It is in the folder " FOLDER_NAME " there. Empty means the data "
                               "directory.",
                               &directory, "", PGC_POSTMASTER, GUC_SUPERUSER_ONLY, check_directory,
                               NULL, NULL);
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_shared_memory;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach_shared_memory;
}

static void end_transaction(XactEvent event, void *unused)
{
    holo_fetch_settle();
}

static void end_subtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
                               void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        holo_fetch_settle();
}

static void stop_requests(int code, Datum unused)
{
    holo_requests_stop();
}

/* PostgreSQL would fill the process's table of descriptors with its own files. */
static void reserve_descriptors(void)
{
    int wanted = HOLO_MOST_CONNECTIONS + HOLO_CACHE_OPEN_FILES + 3 * holo_settings.total_threads;
    for (int i = 0; i < Min(wanted, max_safe_fds / 4); i++)
        ReserveExternalFD();
}

void holo_cache_attach(void)
{
    static bool is_attached;
    if (is_attached)
        return;
    is_attached = true;
    holo_cache.flavor = (uint64)PG_MAJORVERSION_NUM << 32 | (uint64)GetDatabaseEncoding();
    reserve_descriptors();
    RegisterXactCallback(end_transaction, NULL);
    RegisterSubXactCallback(end_subtransaction, NULL);
    on_proc_exit(stop_requests, 0);
    if (*directory != '\0' && size_mb > 0 && MakePGDirectory(holo_cache.folder) != 0 &&
        errno != EEXIST)
        ereport(LOG, (errcode_for_file_access(),
                      errmsg("could not create holo's cache \"%s\": %m", holo_cache.folder),
                      errhint("Create \"holo.cache_directory\", and let the server write there.")));
    holo_cache_trim();
}

HOLO_SQL_FUNCTION(holo_sql_clear_cache);
Datum holo_sql_clear_cache(PG_FUNCTION_ARGS)
{
    holo_fetch_settle();
    holo_cache_clear();
    PG_RETURN_VOID();
}
