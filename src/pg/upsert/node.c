#include "pg/upsert/node.h"

#include "access/xact.h"
#include "executor/executor.h"

#include "pg/compat/plan.h"
#include "pg/upsert/interpose.h"
#include "pg/upsert/statement.h"

typedef struct Upsert {
    CustomScanState base;
    ModifyTableState *modify;
    bool takes_rows;
    int64 handed_on;

    TupleTableSlot *(*next)(void *context); /* NULL for the subplan */
    void *context;

    /* With RETURNING, the node runs above ModifyTable, and leaves it a row, or NULL, here. */
    ExecProcNodeMtd modify_table;
    bool is_holding;
    TupleTableSlot *held;
} Upsert;

static ExecutorStart_hook_type next_executor_start;

static TupleTableSlot *next_row(const Upsert *node)
{
    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(node->modify->ps.state);
    if (node->modify->ps.ps_ExprContext != NULL)
        ResetExprContext(node->modify->ps.ps_ExprContext);
    TupleTableSlot *row =
        node->next != NULL ? node->next(node->context) : ExecProcNode(outerPlanState(node));
    return TupIsNull(row) ? NULL : row;
}

/* EXPLAIN takes this node's count of rows for ModifyTable's input. */
static bool take(const Upsert *node, TupleTableSlot *row, TupleTableSlot **returned)
{
    if (!node->takes_rows || !holo_statement_take(node->modify, row, returned))
        return false;
    if (node->base.ss.ps.instrument != NULL)
        InstrUpdateTupleCount(node->base.ss.ps.instrument, 1);
    return true;
}

/* Makes the rows so far those of an earlier command, which the next may change. */
static void start_command(EState *estate)
{
    CommandCounterIncrement();
    estate->es_output_cid = estate->es_snapshot->curcid = GetCurrentCommandId(true);
}

static TupleTableSlot *next_untaken_row(CustomScanState *state)
{
    Upsert *node = (Upsert *)state;
    TupleTableSlot *row = node->is_holding ? node->held : next_row(node);
    TupleTableSlot *returned;
    while (node->modify_table == NULL && row != NULL && take(node, row, &returned))
        row = next_row(node);
    node->is_holding = false;
    node->handed_on += row != NULL;
    if (row != NULL && node->next != NULL)
        start_command(state->ss.ps.state);
    return row;
}

/* ModifyTable goes first if the statement has triggers, and last so that it finishes as usual. */
static TupleTableSlot *next_returned_row(PlanState *state)
{
    const ModifyTableState *modify = (ModifyTableState *)state;
    Upsert *node = (Upsert *)outerPlanState(state);
    if (modify->mt_done ||
        (modify->fireBSTriggers && modify->rootResultRelInfo->ri_TrigDesc != NULL))
        return node->modify_table(state);
    TupleTableSlot *returned;
    while ((node->held = next_row(node)) != NULL && take(node, node->held, &returned))
        if (returned != NULL)
            return returned;

    /* It resets the memory of its own expressions only, which holds nothing of this row. */
    node->is_holding = true;
    return node->modify_table(state);
}

static void explain(CustomScanState *state, List *ancestors pg_attribute_unused(),
                    ExplainState *output)
{
    if (output->analyze)
        ExplainPropertyInteger("Rows Handed On", NULL, ((Upsert *)state)->handed_on, output);
}

static Upsert *insert_node(ModifyTableState *modify)
{
    static const CustomExecMethods methods = {
        .CustomName = "HoloUpsert",
        .ExecCustomScan = next_untaken_row,
        .ExplainCustomScan = explain,
    };
    Upsert *node = (Upsert *)holo_interpose(&modify->ps, &methods, sizeof *node);
    node->modify = modify;
    return node;
}

static void consider(ModifyTableState *modify)
{
    if (modify->operation != CMD_INSERT && modify->operation != CMD_MERGE)
        return;
    MemoryContext previous = MemoryContextSwitchTo(modify->ps.state->es_query_cxt);
    if (holo_statement_prepare(modify)) {
        Upsert *node = insert_node(modify);
        node->takes_rows = true;
        holo_statement_read_ahead(modify, &node->base.ss.ps);
        if (((ModifyTable *)modify->ps.plan)->returningLists != NIL) {
            node->modify_table = modify->ps.ExecProcNodeReal;
            ExecSetExecProcNode(&modify->ps, next_returned_row);
        }
    }
    MemoryContextSwitchTo(previous);
}

void holo_upsert_redirect(ModifyTableState *modify, TupleTableSlot *(*next)(void *context),
                          void *context)
{
    PlanState *source = outerPlanState(modify);
    bool has_node = IsA(source, CustomScanState) &&
                    ((CustomScanState *)source)->methods->ExecCustomScan == next_untaken_row;
    MemoryContext previous = MemoryContextSwitchTo(modify->ps.state->es_query_cxt);
    Upsert *node = has_node ? (Upsert *)source : insert_node(modify);
    MemoryContextSwitchTo(previous);
    node->next = next;
    node->context = context;
}

static void start_executor(QueryDesc *query, int flags)
{
    next_executor_start(query, flags);
    if (IsA(query->planstate, ModifyTableState))
        consider((ModifyTableState *)query->planstate);
    ListCell *cell;
    foreach (cell, query->estate->es_auxmodifytables)
        if (lfirst(cell) != query->planstate)
            consider(lfirst(cell));
}

void holo_upsert_init(void)
{
    next_executor_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = start_executor;
}
