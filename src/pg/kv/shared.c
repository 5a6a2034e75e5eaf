#include "pg/kv/shared.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "pg/bridge/host.h"

#define NAME "holo kv"

HoloKvShared *holo_kv_shared;
int holo_kv_worker;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void request(void)
{
    if (next_request_hook != NULL)
        next_request_hook();
    RequestAddinShmemSpace(sizeof(HoloKvShared));
    RequestNamedLWLockTranche(NAME, 1);
}

static void attach(void)
{
    if (next_startup_hook != NULL)
        next_startup_hook();
    holo_kv_shared = holo_shared_struct(NAME, sizeof(HoloKvShared));
    holo_kv_shared->listen_lock = &GetNamedLWLockTranche(NAME)->lock;
}

void holo_kv_shared_init(void)
{
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request;
    next_startup_hook = shmem_startup_hook;
    shmem_startup_hook = attach;
}
