#include "pg/kv/prefixes.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/bridge/host.h"
#include "pg/kv/sql.h"

typedef struct Prefix {
    HoloBytes text;
    Oid table;
} Prefix;

static MemoryContext context;
static List *prefixes;
static Oid catalog_id;
static uint64 changes = 1;
static uint64 loaded_changes;

static void invalidate(Datum argument pg_attribute_unused(), Oid relid)
{
    changes += !OidIsValid(relid) || relid == catalog_id;
}

static void load(void)
{
    if (context == NULL) {
        context = AllocSetContextCreate(TopMemoryContext, "holo kv prefixes", ALLOCSET_SMALL_SIZES);
        CacheRegisterRelcacheCallback(invalidate, 0);
    }
    MemoryContextReset(context);
    prefixes = NIL;
    Relation catalog = table_openrv(makeRangeVar("holo", "kv_exposed", -1), AccessShareLock);
    catalog_id = RelationGetRelid(catalog);
    uint64 known_changes = changes;
    Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, latest, 0, NULL);
    for (HeapTuple tuple; (tuple = systable_getnext(scan)) != NULL;) {
        bool is_null;
        MemoryContext previous = MemoryContextSwitchTo(context);
        Prefix *prefix = palloc(sizeof *prefix);
        prefix->text =
            holo_kv_bytes_of(heap_getattr(tuple, 1, RelationGetDescr(catalog), &is_null));
        prefix->table =
            DatumGetObjectId(heap_getattr(tuple, 2, RelationGetDescr(catalog), &is_null));
        prefixes = lappend(prefixes, prefix);
        MemoryContextSwitchTo(previous);
    }
    systable_endscan(scan);
    UnregisterSnapshot(latest);
    table_close(catalog, AccessShareLock);
    loaded_changes = known_changes;
}

Oid holo_kv_match_prefix(int db, HoloBytes key, HoloBytes *rest)
{
    if (db != 0)
        return InvalidOid;
    if (loaded_changes != changes)
        load();
    Oid table = InvalidOid;
    *rest = key;
    ListCell *cell;
    foreach (cell, prefixes) {
        const Prefix *prefix = lfirst(cell);
        size_t length = prefix->text.length;
        if (length <= key.length && key.length - length < rest->length &&
            memcmp(key.data, prefix->text.data, length) == 0 &&
            SearchSysCacheExists1(RELOID, ObjectIdGetDatum(prefix->table))) {
            table = prefix->table;
            *rest = (HoloBytes){key.data + length, key.length - length};
        }
    }
    return table;
}

HOLO_SQL_FUNCTION(holo_sql_kv_exposed_changed);
Datum holo_sql_kv_exposed_changed(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_TRIGGER(fcinfo))
        ereport(ERROR, (errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                        errmsg("holo.kv_exposed_changed must be called as a trigger")));
    CacheInvalidateRelcache(((TriggerData *)fcinfo->context)->tg_relation);
    return PointerGetDatum(NULL);
}
