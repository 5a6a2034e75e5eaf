#include "pg/bridge/host.h"

#include "lib/ilist.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "core/base/host.h"
#include "core/base/threads.h"
#include "pg/bridge/sharing.h"
#include "pg/bridge/temp_files.h"

/* What all the nodes of one query hold now. */
typedef struct QueryUsage {
    dlist_node link;
    MemoryContext context;
    MemoryContextCallback on_end;
    _Atomic size_t memory;
} QueryUsage;

static dlist_head queries = DLIST_STATIC_INIT(queries);

static int sqlstate_of(HoloCode code)
{
    switch (code) {
    case HOLO_OUT_OF_MEMORY:
    case HOLO_QUERY_MEMORY_LIMIT:
    case HOLO_ROLE_MEMORY_LIMIT:
    case HOLO_TOTAL_MEMORY_LIMIT:
        return ERRCODE_OUT_OF_MEMORY;
    case HOLO_CORRUPT:
        return ERRCODE_DATA_CORRUPTED;
    case HOLO_IO_ERROR:
        return ERRCODE_IO_ERROR;
    case HOLO_DISK_FULL:
        return ERRCODE_DISK_FULL;
    case HOLO_NOT_FOUND:
        return ERRCODE_UNDEFINED_FILE;
    case HOLO_WRONG_KEY:
        return ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION;
    case HOLO_DENIED:
        return ERRCODE_INSUFFICIENT_PRIVILEGE;
    case HOLO_UNREACHABLE:
        return ERRCODE_FDW_UNABLE_TO_ESTABLISH_CONNECTION;
    case HOLO_CHANGED:
        return ERRCODE_T_R_SERIALIZATION_FAILURE;
    case HOLO_INVALID:
        return ERRCODE_INVALID_PARAMETER_VALUE;
    case HOLO_UNSUPPORTED:
        return ERRCODE_FEATURE_NOT_SUPPORTED;
    case HOLO_LIMIT_EXCEEDED:
        return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
    case HOLO_OUT_OF_RANGE:
        return ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE;
    case HOLO_TIME_OUT_OF_RANGE:
        return ERRCODE_DATETIME_VALUE_OUT_OF_RANGE;
    default:
        return ERRCODE_INTERNAL_ERROR;
    }
}

/* A message may quote a file's bytes, or have been cut within a character. */
static char *valid_text(const char *message)
{
    char *text = pstrdup(message);
    char *end = text + strlen(text);
    for (char *next = text; next < end;) {
        next += pg_encoding_verifymbstr(GetDatabaseEncoding(), next, (int)(end - next));
        if (next < end)
            *next = '?';
    }
    return text;
}

static void report(const HoloStatus *status)
{
    HoloCode code = status->code;
    if (code == HOLO_HOST_ERROR)
        ReThrowError(status->host_error);
    const char *name = code == HOLO_QUERY_MEMORY_LIMIT   ? "holo.max_memory"
                       : code == HOLO_ROLE_MEMORY_LIMIT  ? "holo.role_memory"
                       : code == HOLO_TOTAL_MEMORY_LIMIT ? "holo.total_memory"
                                                         : NULL;
    if (name != NULL)
        ereport(ERROR, (errcode(sqlstate_of(code)),
                        errmsg("query needs more memory than \"%s\" allows", name),
                        errdetail_internal("%s", status->message),
                        errhint("Raise \"%s\", or set \"holo.enable_vectorized\" to off.", name)));
    ereport(ERROR,
            (errcode(sqlstate_of(code)), errmsg_internal("%s", valid_text(status->message))));
}

static void abandon_workers(int code pg_attribute_unused(), Datum argument pg_attribute_unused())
{
    holo_abandon_workers();
}

static void capture_error(HoloStatus *status)
{
    ErrorData *error = CopyErrorData();
    FlushErrorState();
    *status = (HoloStatus){
        .code = HOLO_HOST_ERROR,
        .is_data_error = ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION,
        .host_error = error,
    };
}

static bool guard(HoloTask task, void *argument, HoloStatus *status)
{
    MemoryContext context = CurrentMemoryContext;
    volatile bool succeeded = true;

    /* A FATAL error frees the query's memory without unwinding, so the threads must stop first. */
    before_shmem_exit(abandon_workers, 0);
    PG_TRY();
    {
        task(argument);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        capture_error(status);
        succeeded = false;
    }
    PG_END_TRY();
    cancel_before_shmem_exit(abandon_workers, 0);
    return succeeded;
}

static void check_interrupts(void *unused pg_attribute_unused())
{
    CHECK_FOR_INTERRUPTS();
}

static void destroy_memory(void *memory)
{
    holo_memory_destroy(memory);
}

static HoloMemory *memory_in_context(MemoryContext context, HoloMemoryLimits limits)
{
    MemoryContextCallback *callback = MemoryContextAlloc(context, sizeof *callback);
    *callback = (MemoryContextCallback){.func = destroy_memory, .arg = holo_memory_create(limits)};
    MemoryContextRegisterResetCallback(context, callback);
    return callback->arg;
}

static void forget_query(void *query)
{
    dlist_delete(&((QueryUsage *)query)->link);
}

static QueryUsage *usage_of_query(MemoryContext context)
{
    dlist_iter each;
    dlist_foreach (each, &queries) {
        QueryUsage *query = dlist_container(QueryUsage, link, each.cur);
        if (query->context == context)
            return query;
    }
    QueryUsage *query = MemoryContextAllocZero(context, sizeof *query);
    query->context = context;
    query->on_end = (MemoryContextCallback){.func = forget_query, .arg = query};
    MemoryContextRegisterResetCallback(context, &query->on_end);
    dlist_push_head(&queries, &query->link);
    return query;
}

HoloMemory *holo_query_memory(MemoryContext context)
{
    HoloMemoryLimits limits = holo_query_limits();
    limits.own_used = &usage_of_query(MemoryContextGetParent(context))->memory;
    return memory_in_context(context, limits);
}

HoloMemory *holo_context_memory(MemoryContext context)
{
    return memory_in_context(context, (HoloMemoryLimits){0});
}

void *holo_shared_struct(const char *name, size_t size)
{
    bool found;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void *shared = ShmemInitStruct(name, size, &found);
    if (!found)
        memset(shared, 0, size);
    LWLockRelease(AddinShmemInitLock);
    return shared;
}

void holo_host_init(void)
{
    holo_host = (HoloHost){
        .report = report,
        .guard = guard,
        .interrupt_pending = &InterruptPending,
        .check_interrupts = check_interrupts,
    };
    holo_temp_files_init();
    holo_sharing_init();
}
