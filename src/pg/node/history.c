#include "pg/node/history.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/tuplestore.h"

struct HoloHistory {
    HoloExecution *execution;
    Tuplestorestate *rows;
    TupleTableSlot *fresh;
    TupleTableSlot *stored;
    bool is_past_end;
};

HoloHistory *holo_history_begin(HoloExecution *execution, const HoloSpec *spec)
{
    MemoryContext outer = MemoryContextSwitchTo(execution->context);
    List *outputs = list_copy(spec->outputs);
    if (spec->has_row_ids)
        outputs = lappend(outputs, makeNullConst(INT8OID, -1, InvalidOid));
    TupleDesc descriptor = ExecTypeFromExprList(outputs);
    HoloHistory *history = palloc(sizeof *history);
    *history = (HoloHistory){
        .execution = execution,
        .rows = tuplestore_begin_heap(true, false, work_mem),
        .fresh = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual),
        .stored = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple),
    };
    MemoryContextSwitchTo(outer);
    return history;
}

void holo_history_end(HoloHistory *history)
{
    tuplestore_end(history->rows);
}

void holo_history_rewind(HoloHistory *history)
{
    tuplestore_rescan(history->rows);
    history->is_past_end = false;
}

static TupleTableSlot *record_next_row(HoloHistory *history)
{
    HoloExecution *execution = history->execution;
    TupleTableSlot *slot = ExecClearTuple(history->fresh);
    uint32 row;
    if (!holo_execution_next(execution, &row))
        return NULL;
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++) {
        slot->tts_values[i] = execution->datums[i][row];
        slot->tts_isnull[i] = execution->nulls[i][row];
    }
    tuplestore_puttupleslot(history->rows, ExecStoreVirtualTuple(slot));
    return slot;
}

TupleTableSlot *holo_history_step(HoloHistory *history, bool is_forward)
{
    /* A store that has just taken the current row stands past it. */
    if (!is_forward && tuplestore_ateof(history->rows) && !history->is_past_end)
        tuplestore_advance(history->rows, false);
    TupleTableSlot *slot = history->stored;
    if (tuplestore_gettupleslot(history->rows, is_forward, false, slot))
        slot_getallattrs(slot);
    else
        slot = is_forward ? record_next_row(history) : NULL;
    history->is_past_end = is_forward && slot == NULL;
    return slot;
}
