#include "pg/cold/catalog.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/tam/options.h"

#define MOST_ARGUMENTS 16

/* The row is allocated outside SPI's memory, and holds no pointer to a TOAST table. */
static HoloCatalogRow *copy_row(HeapTuple tuple, TupleDesc descriptor)
{
    HoloCatalogRow *row = palloc(sizeof *row);
    row->values = palloc(descriptor->natts * sizeof *row->values);
    row->nulls = palloc(descriptor->natts * sizeof *row->nulls);
    heap_deform_tuple(heap_copytuple(tuple), descriptor, row->values, row->nulls);
    for (int i = 0; i < descriptor->natts; i++)
        if (!row->nulls[i] && TupleDescAttr(descriptor, i)->attlen == -1)
            row->values[i] = PointerGetDatum(PG_DETOAST_DATUM(row->values[i]));
    return row;
}

typedef struct KeptPlan {
    const char *sql;
    SPIPlanPtr plan;
} KeptPlan;

/* Some queries run for each of a table's partitions, and planning would be most of their cost. */
static SPIPlanPtr plan_of(const char *sql, int count, Oid *types)
{
    static List *kept_plans;
    ListCell *cell;
    foreach (cell, kept_plans)
        if (((KeptPlan *)lfirst(cell))->sql == sql)
            return ((KeptPlan *)lfirst(cell))->plan;

    SPIPlanPtr plan = SPI_prepare(sql, count, types);
    if (plan == NULL || SPI_keepplan(plan) != 0)
        elog(ERROR, "could not prepare \"%s\"", sql);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    KeptPlan *kept = palloc(sizeof *kept);
    *kept = (KeptPlan){sql, plan};
    kept_plans = lappend(kept_plans, kept);
    MemoryContextSwitchTo(caller);
    return plan;
}

static List *execute(const char *sql, const HoloArgument *arguments)
{
    Oid types[MOST_ARGUMENTS];
    Datum values[MOST_ARGUMENTS];
    int count = 0;
    for (; OidIsValid(arguments[count].type); count++) {
        Assert(count < MOST_ARGUMENTS);
        types[count] = arguments[count].type;
        values[count] = arguments[count].value;
    }

    MemoryContext caller = CurrentMemoryContext;
    SPI_connect();
    PushActiveSnapshot(GetLatestSnapshot());
    if (SPI_execute_snapshot(plan_of(sql, count, types), values, NULL, GetLatestSnapshot(),
                             InvalidSnapshot, false, true, 0) < 0)
        elog(ERROR, "could not run \"%s\"", sql);

    MemoryContextSwitchTo(caller);
    List *rows = NIL;
    for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_processed; i++)
        rows = lappend(rows, copy_row(SPI_tuptable->vals[i], SPI_tuptable->tupdesc));
    PopActiveSnapshot();
    SPI_finish();
    return rows;
}

HoloIdentityChange holo_become(Oid role)
{
    HoloIdentityChange change;
    GetUserIdAndSecContext(&change.user, &change.security);
    SetUserIdAndSecContext(role, change.security | SECURITY_RESTRICTED_OPERATION);
    change.settings_level = NewGUCNestLevel();
    holo_set_locally("search_path", "pg_catalog, pg_temp");
    return change;
}

void holo_set_locally(const char *setting, const char *value)
{
    set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void holo_revert(HoloIdentityChange change)
{
    AtEOXact_GUC(false, change.settings_level);
    SetUserIdAndSecContext(change.user, change.security);
}

List *holo_catalog_query(const char *sql, const HoloArgument *arguments)
{
    HoloIdentityChange change = holo_become(BOOTSTRAP_SUPERUSERID);
    List *rows = execute(sql, arguments);
    holo_revert(change);
    return rows;
}

Oid holo_catalog_table(const char *name)
{
    return OidIsValid(holo_access_method())
               ? get_relname_relid(name, get_namespace_oid("holo", false))
               : InvalidOid;
}
