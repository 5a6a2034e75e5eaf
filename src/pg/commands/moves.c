/* The procedures holo.move_to_cold and holo.move_to_hot. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/cold/convert.h"
#include "pg/cold/rights.h"
#include "pg/cold/tier.h"
#include "pg/commands/targets.h"
#include "pg/store/maintain.h"
#include "pg/store/store.h"
#include "pg/tam/handler.h"

/* Outside a transaction block each step commits, so that no lock outlasts its need. */
typedef struct Call {
    Oid table;
    bool commits;
    MemoryContext lasting;
    MemoryContext for_leaf;
    List *exports;
} Call;

static Call start_call(FunctionCallInfo fcinfo, const char *name)
{
    holo_require_arguments(fcinfo, PG_NARGS(), name);
    PreventCommandIfReadOnly(name);
    holo_check_command(PG_GETARG_OID(0), name);

    Call call = {
        .table = PG_GETARG_OID(0),
        .commits = fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
                   !castNode(CallContext, fcinfo->context)->atomic && !IsSubTransaction(),
    };
    SPI_connect_ext(call.commits ? SPI_OPT_NONATOMIC : 0);
    call.lasting = CurrentMemoryContext;
    call.for_leaf = AllocSetContextCreate(call.lasting, "holo move", ALLOCSET_DEFAULT_SIZES);
    return call;
}

static void end_step(const Call *call)
{
    if (call->commits) {
        SPI_commit();
        EnsurePortalSnapshotExists();
    }
}

static void note_export(Call *call, const HoloHome *home)
{
    MemoryContextSwitchTo(call->lasting);
    call->exports = holo_add_export(call->exports, home);
    MemoryContextSwitchTo(call->for_leaf);
}

/* NULL if the table has been dropped, or converted to heap, since the last step. */
static Relation open_leaf(Oid leaf)
{
    Relation relation = try_relation_open(leaf, ShareUpdateExclusiveLock);
    if (relation == NULL || holo_is_holo_relation(relation))
        return relation;
    relation_close(relation, NoLock);
    return NULL;
}

static void release_space(const Call *call, Oid leaf)
{
    Relation relation = open_leaf(leaf);
    if (relation == NULL)
        return;
    if (holo_store_exists(relation))
        holo_release_space(relation, true);
    relation_close(relation, NoLock);
    end_step(call);
}

/* A foreign table's home is part of its definition. */
static void refuse_companion(Oid leaf)
{
    const HoloHome *home = holo_home_of(leaf);
    if (home != NULL && home->shown != home->relation)
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("the rows of foreign table \"%s\" cannot be moved",
                               get_rel_name(home->shown)),
                        errhint("Copy them with INSERT ... SELECT.")));
}

static void move_leaf_to_cold(Call *call, Oid leaf, Oid server)
{
    holo_check_may_move(leaf, server, GetUserId());
    holo_prepare_place(&holo_home_on(leaf, server, GetUserId())->place);
    holo_convert(leaf);
    end_step(call);

    Relation relation = open_leaf(leaf);
    if (relation == NULL)
        return;
    HoloHome *home = holo_home_on(leaf, server, GetUserId());
    note_export(call, holo_home_of(leaf));
    note_export(call, home);
    holo_move_to_cold(relation, home, NULL);
    relation_close(relation, NoLock);
    end_step(call);
    release_space(call, leaf);
}

static void move_leaf_to_hot(Call *call, Oid leaf, Oid server pg_attribute_unused())
{
    Relation relation = open_leaf(leaf);
    if (relation == NULL)
        return;
    note_export(call, holo_home_of(leaf));
    holo_move_to_hot(relation);
    relation_close(relation, NoLock);
    end_step(call);
    release_space(call, leaf);
}

static void move_leaves(Call *call, void (*move)(Call *, Oid, Oid), Oid server)
{
    refuse_companion(call->table);
    ListCell *cell;
    foreach (cell, holo_leaves(call->table)) {
        MemoryContextSwitchTo(call->for_leaf);
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
            move(call, lfirst_oid(cell), server);
        MemoryContextSwitchTo(call->lasting);
        MemoryContextReset(call->for_leaf);
    }
    holo_run_exports(call->exports);
    SPI_finish();
}

HOLO_SQL_FUNCTION(holo_sql_move_to_cold);
Datum holo_sql_move_to_cold(PG_FUNCTION_ARGS)
{
    Call call = start_call(fcinfo, "holo.move_to_cold()");
    Oid server = holo_usable_server(text_to_cstring(PG_GETARG_TEXT_PP(1)));
    holo_check_may_move(call.table, server, GetUserId());
    move_leaves(&call, move_leaf_to_cold, server);
    PG_RETURN_VOID();
}

HOLO_SQL_FUNCTION(holo_sql_move_to_hot);
Datum holo_sql_move_to_hot(PG_FUNCTION_ARGS)
{
    Call call = start_call(fcinfo, "holo.move_to_hot()");
    char kind = get_rel_relkind(call.table);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
        ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("\"%s\" is not a table that holo.move_to_cold could have moved",
                               get_rel_name(call.table)),
                        errhint("Copy its rows with INSERT ... SELECT.")));
    move_leaves(&call, move_leaf_to_hot, InvalidOid);
    PG_RETURN_VOID();
}
