/* The handler of the wrapper holo_s3, and its own scan: the engine's, with no conditions. */
#include "postgres.h"

#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"

#include "pg/bridge/host.h"
#include "pg/foreign/modify.h"
#include "pg/foreign/rows.h"
#include "pg/node/execution.h"
#include "pg/node/sample.h"
#include "pg/plan/foreign_path.h"

typedef struct RowScan {
    HoloSpec spec;
    CurrentOfExpr *cursor;
    List *leaves;
    HoloExecution *execution;
    HoloForeignRows *rows; /* for WHERE CURRENT OF */
    bool is_done;
} RowScan;

static void begin_scan(ForeignScanState *node, int flags pg_attribute_unused())
{
    const List *private = ((ForeignScan *)node->ss.ps.plan)->fdw_private;
    RowScan *scan = palloc(sizeof *scan);
    *scan = (RowScan){
        .spec = holo_spec_from_list(linitial(private)),
        .cursor = lsecond(private),
        .leaves = list_make1(holo_leaf_open(RelationGetRelid(node->ss.ss_currentRelation))),
    };
    scan->spec.user = GetUserId();
    node->fdw_state = scan;
}

static void stop_scan(ForeignScanState *node)
{
    RowScan *scan = node->fdw_state;
    if (scan->execution != NULL)
        holo_execution_close(scan->execution);
    scan->execution = NULL;
    scan->is_done = false;
}

static void end_scan(ForeignScanState *node)
{
    stop_scan(node);
    holo_leaf_close(linitial(((RowScan *)node->fdw_state)->leaves));
}

static void fetch_current_row(ForeignScanState *node, TupleTableSlot *slot)
{
    RowScan *scan = node->fdw_state;
    EState *estate = node->ss.ps.state;
    Relation foreign = node->ss.ss_currentRelation;
    ItemPointerData tid;
    scan->is_done = true;
    if (!execCurrentOf(scan->cursor, node->ss.ps.ps_ExprContext, RelationGetRelid(foreign), &tid))
        return;
    if (scan->rows == NULL)
        scan->rows = holo_foreign_rows(estate, foreign, AccessShareLock);
    Relation companion = scan->rows->companion;
    TableScanDesc versions = table_beginscan_tid(companion, estate->es_snapshot);
    table_tuple_get_latest_tid(versions, &tid);
    table_endscan(versions);
    if (table_tuple_fetch_row_version(companion, &tid, estate->es_snapshot, scan->rows->stored))
        holo_rows_from_stored(scan->rows, slot);
}

static void fetch_next_row(ForeignScanState *node, TupleTableSlot *slot)
{
    RowScan *scan = node->fdw_state;
    if (scan->execution == NULL)
        scan->execution = holo_execution_open(&scan->spec, scan->leaves, &node->ss.ps, NULL);
    HoloExecution *execution = scan->execution;
    uint32 row;
    if (!holo_execution_next(execution, &row)) {
        stop_scan(node);
        scan->is_done = true;
        return;
    }
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
    ListCell *cell;
    foreach (cell, scan->spec.outputs) {
        int place = lfirst_node(Var, cell)->varattno - 1;
        slot->tts_values[place] = execution->datums[foreach_current_index(cell)][row];
        slot->tts_isnull[place] = execution->nulls[foreach_current_index(cell)][row];
    }
    ExecStoreVirtualTuple(slot);
    slot->tts_tableOid = scan->spec.relation;
    if (scan->spec.has_row_ids)
        slot->tts_tid = holo_tid_of_output(execution->datums[list_length(scan->spec.outputs)][row]);
}

static TupleTableSlot *next_row(ForeignScanState *node)
{
    const RowScan *scan = node->fdw_state;
    TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
    if (!scan->is_done)
        (scan->cursor != NULL ? fetch_current_row : fetch_next_row)(node, slot);
    return slot;
}

HOLO_SQL_FUNCTION(holo_foreign_handler);
Datum holo_foreign_handler(FunctionCallInfo fcinfo pg_attribute_unused())
{
    FdwRoutine *routine = makeNode(FdwRoutine);
    holo_install_foreign_planning(routine);
    holo_install_foreign_writes(routine);
    routine->BeginForeignScan = begin_scan;
    routine->IterateForeignScan = next_row;
    routine->ReScanForeignScan = stop_scan;
    routine->EndForeignScan = end_scan;
    routine->AnalyzeForeignTable = holo_prepare_sample;
    PG_RETURN_POINTER(routine);
}
