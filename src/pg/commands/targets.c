#include "pg/commands/targets.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "pg/cold/export.h"
#include "pg/cold/rights.h"

void holo_require_arguments(FunctionCallInfo fcinfo, int count, const char *command)
{
    for (int i = 0; i < count; i++)
        if (PG_ARGISNULL(i))
            ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                            errmsg("argument %d of %s must not be null", i + 1, command)));
}

void holo_check_command(Oid table, const char *command)
{
    PreventCommandDuringRecovery(command);
    PreventCommandIfParallelMode(command);
    holo_check_owner(table, GetUserId());
}

List *holo_leaves(Oid table)
{
    if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE)
        return list_make1_oid(table);
    LockRelationOid(table, AccessShareLock);
    List *leaves = find_all_inheritors(table, NoLock, NULL);
    ListCell *cell;
    foreach (cell, leaves)
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
            leaves = foreach_delete_current(leaves, cell);
    return leaves;
}

List *holo_add_export(List *exports, const HoloHome *home)
{
    if (home == NULL)
        return exports;
    HoloExportTarget target = {holo_home_root(home), home->place.server};
    ListCell *cell;
    foreach (cell, exports)
        if (memcmp(lfirst(cell), &target, sizeof target) == 0)
            return exports;
    return lappend(exports, memcpy(palloc(sizeof target), &target, sizeof target));
}

void holo_run_exports(List *exports)
{
    ListCell *cell;
    foreach (cell, exports) {
        const HoloExportTarget *target = lfirst(cell);
        holo_export(target->root, &target->server);
    }
}
