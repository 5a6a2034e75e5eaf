#include "pg/upsert/statement.h"

#include "access/xact.h"
#include "executor/execPartition.h"
#include "executor/nodeModifyTable.h"

#include "pg/compat/load.h"
#include "pg/tam/handler.h"
#include "pg/tam/options.h"
#include "pg/upsert/conflict.h"
#include "pg/upsert/merge.h"
#include "pg/upsert/repeatable.h"

/* A holo table has no wrapper, so its upserter or merger is kept in that place. Or else this is. */
static char unsuited;

static void *state_of(ModifyTableState *modify, ResultRelInfo *table)
{
    if (!holo_is_holo_relation(table->ri_RelationDesc))
        return NULL;
    if (table->ri_FdwState == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(modify->ps.state->es_query_cxt);
        void *state = modify->operation == CMD_MERGE ? (void *)holo_merger_create(modify, table)
                                                     : (void *)holo_upserter_create(modify, table);
        table->ri_FdwState = state != NULL ? state : &unsuited;
        MemoryContextSwitchTo(previous);
    }
    return table->ri_FdwState != &unsuited ? table->ri_FdwState : NULL;
}

static bool prepare_upsert(ModifyTableState *modify)
{
    const ModifyTable *plan = (ModifyTable *)modify->ps.plan;
    Relation relation = modify->resultRelInfo->ri_RelationDesc;
    bool is_routed = modify->mt_partition_tuple_routing != NULL;
    if (is_routed ? !holo_manages(RelationGetRelid(relation)) : !holo_is_holo_relation(relation))
        return false;
    return list_length(outerPlan(plan)->targetlist) == RelationGetNumberOfAttributes(relation) &&
           holo_is_repeatable((Node *)plan->onConflictSet) &&
           holo_is_repeatable(plan->onConflictWhere) &&
           (is_routed || state_of(modify, modify->resultRelInfo) != NULL);
}

static bool prepare_merge(ModifyTableState *modify)
{
    if (((ModifyTable *)modify->ps.plan)->returningLists != NIL)
        return false;
    for (int i = 0; i < modify->mt_nrels; i++)
        if (state_of(modify, &modify->resultRelInfo[i]) != NULL)
            return true;
    return false;
}

/* EXPLAIN alone sets up no transition tables, so the triggers are asked. */
static bool has_transition_tables(const ModifyTableState *modify)
{
    const TriggerDesc *triggers = modify->rootResultRelInfo->ri_TrigDesc;
    return triggers != NULL && (triggers->trig_insert_new_table ||
                                triggers->trig_update_old_table || triggers->trig_update_new_table);
}

bool holo_statement_prepare(ModifyTableState *modify)
{
    if (IsolationIsSerializable() || has_transition_tables(modify))
        return false;
    if (modify->operation == CMD_MERGE)
        return prepare_merge(modify);
    return ((ModifyTable *)modify->ps.plan)->onConflictAction != ONCONFLICT_NONE &&
           prepare_upsert(modify);
}

void holo_statement_read_ahead(ModifyTableState *modify, PlanState *taker)
{
    if (modify->mt_nrels > 1 || modify->rootResultRelInfo != modify->resultRelInfo ||
        modify->mt_partition_tuple_routing != NULL)
        return;
    void *state = state_of(modify, modify->resultRelInfo);
    if (modify->operation == CMD_MERGE)
        holo_merger_read_ahead(state, outerPlanState(taker));
    else
        holo_upserter_read_ahead(state, taker);
}

static ResultRelInfo *route(ModifyTableState *modify, TupleTableSlot **row)
{
    if (modify->mt_partition_tuple_routing == NULL)
        return modify->resultRelInfo;
    EState *estate = modify->ps.state;
    ResultRelInfo *table = ExecFindPartition(modify, modify->resultRelInfo,
                                             modify->mt_partition_tuple_routing, *row, estate);
    TupleConversionMap *map = holo_root_to_partition_map(table, estate);
    if (map != NULL)
        *row = execute_attr_map_slot(map->attrMap, *row, table->ri_PartitionTupleSlot);
    return table;
}

static bool take_upsert(ModifyTableState *modify, TupleTableSlot *row, TupleTableSlot **returned)
{
    TupleTableSlot *routed = row;
    ResultRelInfo *table = route(modify, &routed);
    HoloUpserter *upserter = state_of(modify, table);
    TupleTableSlot *written;
    if (upserter == NULL || !holo_upsert_row(upserter, routed, &written))
        return false;
    if (written != NULL && table->ri_projectReturning != NULL) {
        table->ri_projectReturning->pi_exprContext->ecxt_scantuple = written;
        table->ri_projectReturning->pi_exprContext->ecxt_outertuple = row;
        *returned = ExecProject(table->ri_projectReturning);
    }
    return true;
}

static bool take_merge(ModifyTableState *modify, TupleTableSlot *row)
{
    ResultRelInfo *table = modify->resultRelInfo;
    if (AttributeNumberIsValid(modify->mt_resultOidAttno)) {
        bool is_unmatched;
        Datum oid = ExecGetJunkAttribute(row, (AttrNumber)modify->mt_resultOidAttno, &is_unmatched);
        if (is_unmatched)
            return false;
        table = ExecLookupResultRelByOid(modify, DatumGetObjectId(oid), false, false);
    }
    HoloMerger *merger = state_of(modify, table);
    return merger != NULL && holo_merge_row(merger, row);
}

bool holo_statement_take(ModifyTableState *modify, TupleTableSlot *row, TupleTableSlot **returned)
{
    *returned = NULL;
    return modify->operation == CMD_MERGE ? take_merge(modify, row)
                                          : take_upsert(modify, row, returned);
}
