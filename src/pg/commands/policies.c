/* The functions that set and drop policies, and holo.adopt_cold. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type_d.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "pg/bridge/host.h"
#include "pg/cold/catalog.h"
#include "pg/cold/cleanup.h"
#include "pg/cold/policy.h"
#include "pg/cold/rights.h"
#include "pg/commands/targets.h"

/* The first `required` arguments must not be NULL. Returns the table, locked. */
static Oid start_command(FunctionCallInfo fcinfo, int required, const char *name)
{
    holo_require_arguments(fcinfo, required, name);
    Oid table = PG_GETARG_OID(0);
    holo_check_command(table, name);
    LockRelationOid(table, ShareUpdateExclusiveLock);
    holo_check_owner(table, GetUserId());
    return table;
}

HOLO_SQL_FUNCTION(holo_sql_set_cold_policy);
Datum holo_sql_set_cold_policy(PG_FUNCTION_ARGS)
{
    Oid table = start_command(fcinfo, 3, "holo.set_cold_policy()");
    Oid server = holo_usable_server(text_to_cstring(PG_GETARG_TEXT_PP(1)));
    holo_check_may_move(table, server, GetUserId());
    Relation relation = relation_open(table, NoLock);
    holo_set_cold_policy(relation, server, PG_GETARG_INTERVAL_P(2));
    relation_close(relation, NoLock);
    PG_RETURN_VOID();
}

HOLO_SQL_FUNCTION(holo_sql_set_partition_policy);
Datum holo_sql_set_partition_policy(PG_FUNCTION_ARGS)
{
    holo_set_partition_policy(start_command(fcinfo, 2, "holo.set_partition_policy()"),
                              PG_GETARG_INTERVAL_P(1),
                              PG_ARGISNULL(2) ? NULL : PG_GETARG_INTERVAL_P(2));
    PG_RETURN_VOID();
}

static Datum drop_policy(FunctionCallInfo fcinfo, const char *name, const char *sql)
{
    Oid table = start_command(fcinfo, 1, name);
    PG_RETURN_BOOL(holo_catalog_query(sql, HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(table)})) !=
                   NIL);
}

HOLO_SQL_FUNCTION(holo_sql_drop_cold_policy);
Datum holo_sql_drop_cold_policy(PG_FUNCTION_ARGS)
{
    return drop_policy(fcinfo, "holo.drop_cold_policy()",
                       "DELETE FROM holo.cold_policies WHERE relation = $1 RETURNING 1");
}

HOLO_SQL_FUNCTION(holo_sql_drop_partition_policy);
Datum holo_sql_drop_partition_policy(PG_FUNCTION_ARGS)
{
    return drop_policy(fcinfo, "holo.drop_partition_policy()",
                       "DELETE FROM holo.partition_policies WHERE relation = $1 RETURNING 1");
}

HOLO_SQL_FUNCTION(holo_sql_adopt_cold);
Datum holo_sql_adopt_cold(PG_FUNCTION_ARGS)
{
    PreventCommandDuringRecovery("holo.adopt_cold()");
    holo_wake_cold_upkeep();
    PG_RETURN_INT32(holo_adopt());
}

/* A trigger, so that a restore starts the workers too. */
HOLO_SQL_FUNCTION(holo_sql_wake_cold_upkeep);
Datum holo_sql_wake_cold_upkeep(PG_FUNCTION_ARGS)
{
    holo_wake_cold_upkeep();
    return PointerGetDatum(NULL);
}
