#include "pg/foreign/rows.h"

#include "access/table.h"
#include "access/tupconvert.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "pg/compat/foreign.h"
#include "pg/foreign/companion.h"

HoloForeignRows *holo_foreign_rows(EState *estate, Relation foreign, LOCKMODE lock)
{
    MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);
    Relation opened = holo_open_companion(foreign, lock);
    /* The executor closes what it has opened for triggers. */
    Relation companion =
        ExecGetTriggerResultRel(estate, RelationGetRelid(opened), NULL)->ri_RelationDesc;
    table_close(opened, NoLock);
    HoloForeignRows *rows = palloc(sizeof *rows);
    *rows = (HoloForeignRows){
        .foreign = foreign,
        .companion = companion,
        .stored = table_slot_create(companion, &estate->es_tupleTable),
        .to_companion = holo_map_by_name(RelationGetDescr(foreign), RelationGetDescr(companion)),
        .to_foreign = holo_map_by_name(RelationGetDescr(companion), RelationGetDescr(foreign)),
    };
    MemoryContextSwitchTo(outer);
    return rows;
}

TupleTableSlot *holo_rows_to_stored(HoloForeignRows *rows, TupleTableSlot *slot)
{
    return execute_attr_map_slot(rows->to_companion, slot, rows->stored);
}

void holo_rows_from_stored(HoloForeignRows *rows, TupleTableSlot *slot)
{
    ExecMaterializeSlot(execute_attr_map_slot(rows->to_foreign, rows->stored, slot));
    slot->tts_tid = rows->stored->tts_tid;
    slot->tts_tableOid = RelationGetRelid(rows->foreign);
}

void holo_rows_fetch(HoloForeignRows *rows, ItemPointer tid, TupleTableSlot *slot)
{
    if (!table_tuple_fetch_row_version(rows->companion, tid, SnapshotAny, rows->stored))
        elog(ERROR, "could not fetch a row of foreign table \"%s\"",
             RelationGetRelationName(rows->foreign));
    holo_rows_from_stored(rows, slot);
}

TM_Result holo_rows_lock(HoloForeignRows *rows, EState *estate, ItemPointerData tid,
                         LockTupleMode mode, LockWaitPolicy policy, bool is_write,
                         TM_FailureData *failure)
{
    uint8 flags = (is_write ? 0 : TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS) |
                  (IsolationUsesXactSnapshot() ? 0 : TUPLE_LOCK_FLAG_FIND_LAST_VERSION);
    TM_Result result = table_tuple_lock(rows->companion, &tid, estate->es_snapshot, rows->stored,
                                        estate->es_output_cid, mode, policy, flags, failure);
    if ((result == TM_Updated || result == TM_Deleted) && IsolationUsesXactSnapshot())
        ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                        errmsg("could not serialize access due to concurrent %s",
                               result == TM_Deleted && is_write ? "delete" : "update")));
    if (result != TM_Ok && result != TM_Deleted && result != TM_SelfModified &&
        result != TM_WouldBlock)
        elog(ERROR, "unexpected status %u on locking a row of foreign table \"%s\"", result,
             RelationGetRelationName(rows->foreign));
    return result;
}
