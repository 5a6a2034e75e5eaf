#include "pg/kv/locks.h"

#include "catalog/pg_class_d.h"
#include "storage/lmgr.h"
#include "utils/guc.h"

#include "core/base/hash.h"
#include "core/resp/spool.h"
#include "pg/kv/shared.h"

static LOCKMODE gate = NoLock;

/* The numbers of the stripes that this worker holds. */
static HoloSpool held;

uint32 holo_kv_stripe(HoloBytes key)
{
    return holo_hash_bytes(key.data, key.length) % HOLO_KV_STRIPES;
}

bool holo_kv_is_locking(void)
{
    return gate != NoLock;
}

bool holo_kv_enter_gate(bool alone)
{
    if (gate != NoLock)
        return !alone || gate == ExclusiveLock;
    if (holo_kv_settings.workers == 1) {
        gate = ExclusiveLock;
        return true;
    }

    /* The wait is only for other workers' commits. Nothing else locks relation 0 as an object. */
    LOCKMODE mode = alone ? ExclusiveLock : RowShareLock;
    int settings = NewGUCNestLevel();
    set_config_option("lock_timeout", "0", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                      false);
    LockDatabaseObject(RelationRelationId, InvalidOid, 0, mode);
    AtEOXact_GUC(false, settings);
    gate = mode;
    return true;
}

bool holo_kv_try_lock(HoloBytes key)
{
    if (gate == ExclusiveLock)
        return true;
    uint32 stripe = holo_kv_stripe(key);
    uint8 own = (uint8)(holo_kv_worker + 1);
    uint8 owner = 0;
    holo_spool_room(&held, sizeof stripe);
    if (!__atomic_compare_exchange_n(&holo_kv_shared->owners[stripe], &owner, own, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return owner == own;
    holo_spool_append(&held, &stripe, sizeof stripe);
    return true;
}

void holo_kv_unlock_all(void)
{
    const uint32 *stripes = (const uint32 *)held.data;
    for (size_t i = 0; i < held.length / sizeof *stripes; i++)
        __atomic_store_n(&holo_kv_shared->owners[stripes[i]], 0, __ATOMIC_RELEASE);
    held.length = 0;
    gate = NoLock;
}
