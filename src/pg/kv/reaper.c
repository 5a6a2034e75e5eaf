/*
 * It takes no locks on keys. Every change of a key writes the key's own row, so a command that
 * crosses a deletion fails to serialize, and runs again.
 */
#include "pg/kv/reaper.h"

#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "core/base/clock.h"
#include "pg/kv/command.h"
#include "pg/kv/members.h"
#include "pg/kv/table.h"
#include "pg/kv/transaction.h"
#include "pg/worker/visit.h"

#define KEYS_PER_PASS 200000
#define KEYS_PER_TRANSACTION 500
#define LEAST_PAUSE_MS 1000

/* Searching takes at most this share of a core, unless there is more to delete than a pass takes.
 */
#define PAUSE_PER_SEARCH 50

typedef struct Pass {
    int64 now;
    Datum slots[KEYS_PER_PASS];
    int count;
    List *spread; /* the rows of deleted keys that have members */
} Pass;

static void take_slot(void *context, const Datum *values, const bool *nulls pg_attribute_unused())
{
    Pass *pass = context;
    pass->slots[pass->count++] = values[0];
}

static void take_deleted(void *context, const Datum *values, const bool *nulls)
{
    Pass *pass = context;
    if (nulls[2])
        return;
    HoloKvRow *row = palloc0(sizeof *row);
    row->id.slot = DatumGetInt64(values[0]);
    row->key = holo_kv_bytes_of(values[1]);
    pass->spread = lappend(pass->spread, row);
}

static void search(Pass *pass)
{
    pass->count = 0;
    pass->now = holo_kv_clock();
    holo_kv_begin();
    if (holo_kv_table_exists())
        holo_kv_sql(&(HoloKvStatement){
            .text = "SELECT slot FROM holo.kv WHERE expires < $1 LIMIT $2",
            .mode = HOLO_KV_READS_ALL,
            HOLO_KV_PARAMETERS(HOLO_KV_INT8(pass->now), HOLO_KV_INT8(KEYS_PER_PASS)),
            .take = take_slot,
            .context = pass,
        });
    holo_kv_commit();
}

static void delete_keys(Pass *pass, int first, int count)
{
    holo_kv_begin();
    ArrayType *slots = construct_array(pass->slots + first, count, INT8OID, sizeof(int64),
                                       FLOAT8PASSBYVAL, TYPALIGN_DOUBLE);
    pass->spread = NIL;
    holo_kv_sql(&(HoloKvStatement){
        .text = "DELETE FROM holo.kv WHERE slot = ANY ($1) AND expires < $2"
                " RETURNING slot, key, members",
        .mode = HOLO_KV_WRITES,
        HOLO_KV_PARAMETERS({INT8ARRAYOID, PointerGetDatum(slots), false}, HOLO_KV_INT8(pass->now)),
        .take = take_deleted,
        .context = pass,
    });
    ListCell *cell;
    foreach (cell, pass->spread)
        holo_kv_delete_members(lfirst(cell));
    holo_kv_commit();
}

void holo_kv_reap(void)
{
    Pass *pass = MemoryContextAlloc(TopMemoryContext, sizeof *pass);
    for (;;) {
        uint64 started = holo_nanoseconds();
        search(pass);
        long pause_ms = (long)((holo_nanoseconds() - started) / 1000000 * PAUSE_PER_SEARCH);
        for (int i = 0; i < pass->count; i += KEYS_PER_TRANSACTION)
            delete_keys(pass, i, Min(KEYS_PER_TRANSACTION, pass->count - i));
        pgstat_report_stat(true);
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        pass->count == KEYS_PER_PASS ? 0 : Max(pause_ms, LEAST_PAUSE_MS),
                        PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        holo_reload_settings();
    }
}
