/*
 * PostgreSQL leaves a foreign table's concurrent writers to its wrapper, but calls that only after
 * it has computed the new row and fired BEFORE triggers. So a *gate* between the plan and
 * ModifyTable locks each row first, and runs the plan again on one that has changed, as heap does.
 */
#include "pg/foreign/modify.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "utils/lsyscache.h"

#include "pg/compat/foreign.h"
#include "pg/compat/store.h"
#include "pg/foreign/companion.h"
#include "pg/foreign/options.h"
#include "pg/foreign/rows.h"

typedef struct Gate {
    dlist_node link;
    MemoryContextCallback on_end;
    ModifyTableState *modify;
    ExecProcNodeMtd next_row; /* the plan's own */
    AttrNumber id_column;     /* of the plan's rows */
} Gate;

/* A result relation's ri_FdwState. */
typedef struct Writer {
    HoloForeignRows *rows;
    const Gate *gate; /* NULL if it only inserts */
    CommandId command;
} Writer;

static dlist_head gates = DLIST_STATIC_INIT(gates);

static Gate *gate_of(const PlanState *plan)
{
    dlist_iter each;
    dlist_foreach (each, &gates) {
        Gate *gate = dlist_container(Gate, link, each.cur);
        if (outerPlanState(gate->modify) == plan)
            return gate;
    }
    return NULL;
}

static ItemPointerData row_id(const Gate *gate, TupleTableSlot *row)
{
    bool is_null;
    Datum id = ExecGetJunkAttribute(row, gate->id_column, &is_null);
    if (is_null)
        elog(ERROR, "ctid is NULL");
    return *(ItemPointer)DatumGetPointer(id);
}

/* A row that this very command has changed is left alone. */
static void check_own_change(const EState *estate, const TM_FailureData *failure, CmdType command)
{
    if (failure->cmax != estate->es_output_cid)
        ereport(ERROR, (errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
                        errmsg("tuple to be %s was already modified by an operation triggered by "
                               "the current command",
                               command == CMD_DELETE ? "deleted" : "updated"),
                        errhint("Consider using an AFTER trigger instead of a BEFORE trigger to "
                                "propagate changes to other rows.")));
}

/* ModifyTable must find its own note of the last table as it left it. */
static ResultRelInfo *table_of_row(ModifyTableState *modify, TupleTableSlot *row)
{
    if (!AttributeNumberIsValid(modify->mt_resultOidAttno))
        return modify->resultRelInfo;
    bool is_null;
    Oid oid = DatumGetObjectId(ExecGetJunkAttribute(row, modify->mt_resultOidAttno, &is_null));
    return oid == modify->mt_lastResultOid ? &modify->resultRelInfo[modify->mt_lastResultIndex]
                                           : ExecLookupResultRelByOid(modify, oid, false, false);
}

/* Returns the plan's row for the version that is now locked, or none if it is to be skipped. */
static TupleTableSlot *lock_latest(const Gate *gate, ResultRelInfo *table, TupleTableSlot *row)
{
    ModifyTableState *modify = gate->modify;
    HoloForeignRows *rows = ((Writer *)table->ri_FdwState)->rows;
    TM_FailureData failure;
    TM_Result result = holo_rows_lock(rows, modify->ps.state, row_id(gate, row),
                                      modify->operation == CMD_DELETE ? LockTupleExclusive
                                                                      : LockTupleNoKeyExclusive,
                                      LockWaitBlock, true, &failure);
    if (result == TM_SelfModified)
        check_own_change(modify->ps.state, &failure, modify->operation);
    if (result != TM_Ok || !failure.traversed)
        return result == TM_Ok ? row : NULL;

    EPQState *recheck = &modify->mt_epqstate;
    EvalPlanQualSetSlot(recheck, row);
    TupleTableSlot *latest = EvalPlanQualSlot(recheck, rows->foreign, table->ri_RangeTableIndex);
    holo_rows_from_stored(rows, latest);
    return EvalPlanQual(recheck, rows->foreign, table->ri_RangeTableIndex, latest);
}

static bool is_writable(Relation relation)
{
    return holo_foreign_table(RelationGetRelid(relation)).format == HOLO_FORMAT_OWN;
}

static int allowed_commands(Relation relation)
{
    return is_writable(relation) ? 1 << CMD_INSERT | 1 << CMD_UPDATE | 1 << CMD_DELETE : 0;
}

/* A deletion that no trigger sees can wait for a conflict, which spares the lock. */
static bool needs_lock(const ModifyTableState *modify, const ResultRelInfo *table)
{
    const TriggerDesc *triggers = table->ri_TrigDesc;
    return table->ri_FdwRoutine != NULL &&
           table->ri_FdwRoutine->IsForeignRelUpdatable == allowed_commands &&
           (modify->operation != CMD_DELETE ||
            (triggers != NULL &&
             (triggers->trig_delete_before_row || triggers->trig_delete_after_row)));
}

static TupleTableSlot *next_locked_row(PlanState *plan)
{
    const Gate *gate = gate_of(plan);
    for (;;) {
        TupleTableSlot *row = gate->next_row(plan);
        if (TupIsNull(row))
            return row;
        ResultRelInfo *table = table_of_row(gate->modify, row);
        if (needs_lock(gate->modify, table))
            row = lock_latest(gate, table, row);
        if (!TupIsNull(row))
            return row;
    }
}

static void forget_gate(void *gate)
{
    dlist_delete(&((Gate *)gate)->link);
}

static const Gate *install_gate(ModifyTableState *modify)
{
    PlanState *plan = outerPlanState(modify);
    Gate *gate = gate_of(plan);
    if (gate != NULL)
        return gate;
    gate = MemoryContextAlloc(modify->ps.state->es_query_cxt, sizeof *gate);
    *gate = (Gate){
        .on_end = {.func = forget_gate, .arg = gate},
        .modify = modify,
        .next_row = plan->ExecProcNodeReal,
        .id_column = ExecFindJunkAttributeInTlist(plan->plan->targetlist, "ctid"),
    };
    MemoryContextRegisterResetCallback(modify->ps.state->es_query_cxt, &gate->on_end);
    dlist_push_head(&gates, &gate->link);
    ExecSetExecProcNode(plan, next_locked_row);
    return gate;
}

/* A partition that an UPDATE changes may also receive its rows. */
static void begin_insert(ModifyTableState *modify, ResultRelInfo *table)
{
    if (table->ri_FdwState != NULL)
        return;
    Writer *writer = MemoryContextAllocZero(modify->ps.state->es_query_cxt, sizeof *writer);
    writer->rows = holo_foreign_rows(modify->ps.state, table->ri_RelationDesc, RowExclusiveLock);
    /* COPY has no plan, and does not set the executor's. */
    writer->command =
        modify->ps.plan != NULL ? modify->ps.state->es_output_cid : GetCurrentCommandId(true);
    table->ri_FdwState = writer;
}

/* A recheck initializes the query's WITH clauses, but runs none that writes. */
static void begin_modify(ModifyTableState *modify, ResultRelInfo *table,
                         List *private pg_attribute_unused(), int index pg_attribute_unused(),
                         int flags)
{
    if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0 || modify->ps.state->es_epq_active != NULL)
        return;
    begin_insert(modify, table);
    if (modify->operation != CMD_INSERT)
        ((Writer *)table->ri_FdwState)->gate = install_gate(modify);
}

/* PostgreSQL checks neither for a foreign table. */
static void check_row(EState *estate, ResultRelInfo *table, TupleTableSlot *slot, CmdType command)
{
    Relation relation = table->ri_RelationDesc;
    if (relation->rd_rel->relispartition && !ExecPartitionCheck(table, slot, estate, false)) {
        if (command == CMD_INSERT || table->ri_RootResultRelInfo == NULL)
            ExecPartitionCheckEmitError(table, slot, estate);
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot move a row out of foreign partition \"%s\"",
                               RelationGetRelationName(relation)),
                        errhint("Delete the row, and insert its new version.")));
    }
    if (relation->rd_att->constr != NULL)
        ExecConstraints(table, slot, estate);
}

static TupleTableSlot *insert_row(EState *estate, ResultRelInfo *table, TupleTableSlot *slot,
                                  TupleTableSlot *plan_row pg_attribute_unused())
{
    const Writer *writer = table->ri_FdwState;
    HoloForeignRows *rows = writer->rows;
    check_row(estate, table, slot, CMD_INSERT);
    table_tuple_insert(rows->companion, holo_rows_to_stored(rows, slot), writer->command, 0, NULL);
    slot->tts_tid = rows->stored->tts_tid;
    return slot;
}

/* The row is locked, so only a BEFORE trigger can have changed it since. */
static bool is_written(const EState *estate, TM_Result result, const TM_FailureData *failure,
                       CmdType command)
{
    if (result == TM_SelfModified)
        check_own_change(estate, failure, command);
    else if (result != TM_Ok)
        elog(ERROR, "unexpected status %u on changing a locked row", result);
    return result == TM_Ok;
}

static TupleTableSlot *update_row(EState *estate, ResultRelInfo *table, TupleTableSlot *slot,
                                  TupleTableSlot *plan_row)
{
    const Writer *writer = table->ri_FdwState;
    HoloForeignRows *rows = writer->rows;
    check_row(estate, table, slot, CMD_UPDATE);
    ItemPointerData id = row_id(writer->gate, plan_row);
    TM_FailureData failure;
    LockTupleMode mode;
    HoloUpdateIndexes indexes;
    TM_Result result = table_tuple_update(rows->companion, &id, holo_rows_to_stored(rows, slot),
                                          estate->es_output_cid, estate->es_snapshot,
                                          InvalidSnapshot, true, &failure, &mode, &indexes);
    slot->tts_tid = rows->stored->tts_tid;
    return is_written(estate, result, &failure, CMD_UPDATE) ? slot : NULL;
}

static TupleTableSlot *delete_row(EState *estate, ResultRelInfo *table, TupleTableSlot *slot,
                                  TupleTableSlot *plan_row)
{
    const Writer *writer = table->ri_FdwState;
    ItemPointerData id;
    TM_FailureData failure;
    TM_Result result;
    for (;;) {
        id = row_id(writer->gate, plan_row);
        result = table_tuple_delete(writer->rows->companion, &id, estate->es_output_cid,
                                    estate->es_snapshot, InvalidSnapshot, true, &failure, false);
        if (result != TM_Updated && result != TM_Deleted)
            break;
        plan_row = lock_latest(writer->gate, table, plan_row);
        if (TupIsNull(plan_row))
            return NULL;
    }
    if (!is_written(estate, result, &failure, CMD_DELETE))
        return NULL;
    if (table->ri_projectReturning != NULL)
        holo_rows_fetch(writer->rows, &id, slot);
    return slot;
}

static void add_row_id(PlannerInfo *root, Index index, RangeTblEntry *entry pg_attribute_unused(),
                       Relation relation pg_attribute_unused())
{
    add_row_identity_var(
        root, makeVar((int)index, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0), index,
        "ctid");
}

/* Rows that nobody can change need no lock. */
static RowMarkType mark_type(RangeTblEntry *entry, LockClauseStrength strength)
{
    static const RowMarkType types[] = {
        [LCS_NONE] = ROW_MARK_REFERENCE,      [LCS_FORKEYSHARE] = ROW_MARK_KEYSHARE,
        [LCS_FORSHARE] = ROW_MARK_SHARE,      [LCS_FORNOKEYUPDATE] = ROW_MARK_NOKEYEXCLUSIVE,
        [LCS_FORUPDATE] = ROW_MARK_EXCLUSIVE,
    };
    return holo_is_writable_foreign_table(entry->relid) ? types[strength] : ROW_MARK_COPY;
}

static void refetch_row(EState *estate, ExecRowMark *mark, Datum id, TupleTableSlot *slot,
                        bool *is_updated)
{
    static const LockTupleMode modes[] = {
        [ROW_MARK_EXCLUSIVE] = LockTupleExclusive,
        [ROW_MARK_NOKEYEXCLUSIVE] = LockTupleNoKeyExclusive,
        [ROW_MARK_SHARE] = LockTupleShare,
        [ROW_MARK_KEYSHARE] = LockTupleKeyShare,
    };
    /* A mark outlives the rechecks that use it. */
    while (estate->es_epq_active != NULL)
        estate = estate->es_epq_active->parentestate;
    bool locks = mark->markType != ROW_MARK_REFERENCE;
    if (mark->ermExtra == NULL)
        mark->ermExtra =
            holo_foreign_rows(estate, mark->relation, locks ? RowShareLock : AccessShareLock);
    ItemPointer tid = (ItemPointer)DatumGetPointer(id);
    TM_FailureData failure;
    if (!locks) {
        holo_rows_fetch(mark->ermExtra, tid, slot);
    } else if (holo_rows_lock(mark->ermExtra, estate, *tid, modes[mark->markType], mark->waitPolicy,
                              false, &failure) == TM_Ok) {
        holo_rows_from_stored(mark->ermExtra, slot);
        mark->curCtid = slot->tts_tid;
        *is_updated = failure.traversed;
    }
}

static void truncate_tables(List *tables, DropBehavior behavior pg_attribute_unused(),
                            bool restarts pg_attribute_unused())
{
    List *companions = NIL;
    List *oids = NIL;
    List *logged = NIL;
    ListCell *cell;
    foreach (cell, tables) {
        Relation foreign = lfirst(cell);
        if (!is_writable(foreign))
            ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                            errmsg("foreign table \"%s\" does not allow truncates",
                                   RelationGetRelationName(foreign))));
        if (!OidIsValid(holo_companion_of(RelationGetRelid(foreign))))
            holo_create_companion(RelationGetRelid(foreign));
        Relation companion = holo_open_companion(foreign, AccessExclusiveLock);
        CheckTableNotInUse(companion, "TRUNCATE");
        companions = lappend(companions, companion);
        oids = lappend_oid(oids, RelationGetRelid(companion));
        if (RelationIsLogicallyLogged(companion))
            logged = lappend_oid(logged, RelationGetRelid(companion));
    }
    holo_truncate_tables(companions, oids, logged);
    foreach (cell, companions)
        table_close(lfirst(cell), NoLock);
}

void holo_install_foreign_writes(FdwRoutine *routine)
{
    routine->IsForeignRelUpdatable = allowed_commands;
    routine->AddForeignUpdateTargets = add_row_id;
    routine->BeginForeignModify = begin_modify;
    routine->BeginForeignInsert = begin_insert;
    routine->ExecForeignInsert = insert_row;
    routine->ExecForeignUpdate = update_row;
    routine->ExecForeignDelete = delete_row;
    routine->ExecForeignTruncate = truncate_tables;
    routine->GetForeignRowMarkType = mark_type;
    routine->RefetchForeignRow = refetch_row;
}
