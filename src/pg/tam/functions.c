/* holo.flush and holo.compact. */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/compat/store.h"
#include "pg/store/maintain.h"
#include "pg/tam/handler.h"

typedef void (*Task)(Relation relation);

/* The owner is checked before any lock is asked for. */
static void check_target(Oid relid, const char *function)
{
    PreventCommandDuringRecovery(function);
    PreventCommandIfParallelMode(function);
    char *name = get_rel_name(relid);
    if (name == NULL)
        ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
                        errmsg("relation with OID %u does not exist", relid)));
    if (!holo_owns_relation(relid, GetUserId()))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), name);
}

/* Returns false if the relation is no holo table. One that was dropped meanwhile needs nothing. */
static bool run_on(Oid relid, Task task)
{
    Relation relation = try_relation_open(relid, ShareUpdateExclusiveLock);
    if (relation == NULL)
        return true;
    bool is_holo = holo_is_holo_relation(relation);
    if (is_holo && RELATION_IS_OTHER_TEMP(relation))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot access temporary tables of other sessions")));
    if (is_holo) {
        MemoryContext context =
            AllocSetContextCreate(CurrentMemoryContext, "holo maintenance", ALLOCSET_DEFAULT_SIZES);
        MemoryContext previous = MemoryContextSwitchTo(context);
        task(relation);
        MemoryContextSwitchTo(previous);
        MemoryContextDelete(context);
    }
    relation_close(relation, NoLock);
    return is_holo;
}

static void run(Oid relid, const char *function, Task task)
{
    check_target(relid, function);
    if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE) {
        LockRelationOid(relid, AccessShareLock);
        ListCell *cell;
        foreach (cell, find_all_inheritors(relid, NoLock, NULL))
            if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
                run_on(lfirst_oid(cell), task);
    } else if (!run_on(relid, task)) {
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" is not a holo table", get_rel_name(relid)),
                        get_rel_relkind(relid) == RELKIND_RELATION
                            ? errhint("Use ALTER TABLE ... SET ACCESS METHOD holo to make it one.")
                            : 0));
    }
}

HOLO_SQL_FUNCTION(holo_sql_flush);
Datum holo_sql_flush(PG_FUNCTION_ARGS)
{
    run(PG_GETARG_OID(0), "holo.flush()", holo_flush);
    PG_RETURN_VOID();
}

HOLO_SQL_FUNCTION(holo_sql_compact);
Datum holo_sql_compact(PG_FUNCTION_ARGS)
{
    run(PG_GETARG_OID(0), "holo.compact()", holo_compact);
    PG_RETURN_VOID();
}
