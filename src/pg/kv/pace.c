#include "pg/kv/pace.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "pg/kv/shared.h"

/* A role that has been idle may run this much ahead of its rate. */
#define BURST_NS 100000000

static int find_limit(Datum settings)
{
    static const char prefix[] = "holo.kv_rate_limit=";
    ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(settings), 0, NULL);
    Datum setting;
    bool is_null;
    int limit = -1;
    while (array_iterate(iterator, &setting, &is_null)) {
        const char *line = is_null ? "" : TextDatumGetCString(setting);
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            (void)parse_int(line + strlen(prefix), &limit, 0, NULL);
    }
    return limit;
}

int holo_kv_role_rate_limit(Oid role)
{
    int limit = -1;
    Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
    for (HeapTuple tuple; (tuple = systable_getnext(scan)) != NULL;) {
        Form_pg_db_role_setting scope = (Form_pg_db_role_setting)GETSTRUCT(tuple);
        bool is_here = scope->setdatabase == MyDatabaseId;
        if (scope->setrole != role || (!is_here && OidIsValid(scope->setdatabase)))
            continue;
        bool is_null;
        Datum settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
                                      RelationGetDescr(catalog), &is_null);
        int found = is_null ? -1 : find_limit(settings);
        if (found >= 0 && (is_here || limit < 0))
            limit = found;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return limit;
}

/* Once every place is taken, roles share. */
static HoloKvPace *pace_of(Oid role)
{
    for (uint32 i = 0;; i++) {
        HoloKvPace *pace = &holo_kv_shared->paces[(role + i) % HOLO_KV_PACED_ROLES];
        uint32 holder = pg_atomic_read_u32(&pace->role);
        if (holder == InvalidOid && pg_atomic_compare_exchange_u32(&pace->role, &holder, role))
            return pace;
        if (holder == role || i == HOLO_KV_PACED_ROLES)
            return pace;
    }
}

uint64 holo_kv_pace(Oid role, int limit, uint64 now)
{
    HoloKvPace *pace = pace_of(role);
    uint64 paid_until = pg_atomic_read_u64(&pace->paid_until);
    uint64 start;
    do
        start = Max(paid_until, now - BURST_NS);
    while (!pg_atomic_compare_exchange_u64(&pace->paid_until, &paid_until,
                                           start + 1000000000 / limit));
    return start;
}
