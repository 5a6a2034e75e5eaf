/* holo.flush and holo.compact. */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/cold/cleanup.h"
#include "pg/cold/tier.h"
#include "pg/commands/targets.h"
#include "pg/store/maintain.h"
#include "pg/tam/handler.h"

typedef struct Task {
    const char *name;
    void (*hot)(Relation relation);
    void (*cold)(Relation relation, const HoloHome *home);
} Task;

/* A foreign table's rows are in another table. */
static Oid storage_of(Oid table)
{
    if (get_rel_relkind(table) != RELKIND_FOREIGN_TABLE)
        return table;
    LockRelationOid(table, AccessShareLock);
    const HoloHome *home = holo_home_of(table);
    return home != NULL ? home->relation : table;
}

static void run_in_own_memory(const Task *task, Relation relation, const HoloHome *home)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo maintenance", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    if (home != NULL)
        task->cold(relation, home);
    else
        task->hot(relation);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

/* Returns false if the relation is no holo table. One that was dropped meanwhile needs nothing. */
static bool run_on(Oid table, const Task *task, List **exports)
{
    Relation relation = try_relation_open(storage_of(table), ShareUpdateExclusiveLock);
    if (relation == NULL)
        return true;
    bool is_holo = holo_is_holo_relation(relation);
    if (is_holo && RELATION_IS_OTHER_TEMP(relation))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot access temporary tables of other sessions")));
    const HoloHome *home = is_holo ? holo_home_of(RelationGetRelid(relation)) : NULL;
    if (home != NULL)
        PreventCommandIfReadOnly(task->name);
    if (is_holo) {
        run_in_own_memory(task, relation, home);
        *exports = holo_add_export(*exports, home);
    }
    /* The export may wait for a transaction that will want this table next. */
    relation_close(relation, home != NULL ? ShareUpdateExclusiveLock : NoLock);
    return is_holo;
}

/* Returns whether any table was cold. */
static bool run(Oid table, const Task *task)
{
    holo_check_command(table, task->name);
    List *exports = NIL;
    ListCell *cell;
    foreach (cell, holo_leaves(table))
        if (!run_on(lfirst_oid(cell), task, &exports) && lfirst_oid(cell) == table)
            ereport(ERROR,
                    (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                     errmsg("\"%s\" is not a holo table", get_rel_name(table)),
                     get_rel_relkind(table) == RELKIND_RELATION
                         ? errhint("Use ALTER TABLE ... SET ACCESS METHOD holo to make it one.")
                         : 0));
    holo_run_exports(exports);
    return exports != NIL;
}

HOLO_SQL_FUNCTION(holo_sql_flush);
Datum holo_sql_flush(PG_FUNCTION_ARGS)
{
    run(PG_GETARG_OID(0), &(Task){"holo.flush()", holo_flush, holo_flush_cold});
    PG_RETURN_VOID();
}

HOLO_SQL_FUNCTION(holo_sql_compact);
Datum holo_sql_compact(PG_FUNCTION_ARGS)
{
    if (run(PG_GETARG_OID(0), &(Task){"holo.compact()", holo_compact, holo_compact_cold}))
        holo_warn_of_unadopted();
    PG_RETURN_VOID();
}
