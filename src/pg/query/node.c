#include "pg/query/node.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "core/exec/overflow.h"
#include "core/exec/steps.h"
#include "pg/bridge/datum.h"
#include "pg/bridge/host.h"
#include "pg/node/explain.h"
#include "pg/node/rights.h"
#include "pg/query/arrange.h"
#include "pg/query/explain.h"
#include "pg/query/operators.h"
#include "pg/region/path.h"

/* One execution. */
typedef struct Run {
    HoloLowering lowering;
    HoloArranger arranger;
    HoloStep *steps;
    HoloResult *result;       /* or NULL if it is only arranged */
    const HoloRowStore *kept; /* of a shared region */

    /* The current rows, column by column. */
    HoloArena arena;
    Datum **datums;
    bool **nulls;
    uint32 row_count;
    uint32 next_row;
} Run;

typedef struct NodeState {
    CustomScanState base;
    Oid user;
    bool is_shared;
    bool is_done;
    HoloProfile *profile;
    MemoryContext context; /* of the run, if there is one */
    Run *run;
} NodeState;

static void *field_of(const NodeState *state, HoloRegionField field)
{
    return list_nth(((CustomScan *)state->base.ss.ps.plan)->custom_private, field);
}

static void begin_node(CustomScanState *node, EState *estate, int flags)
{
    NodeState *state = (NodeState *)node;
    state->user = GetUserId();
    holo_check_rights((Node *)list_make2(holo_step_exprs(field_of(state, HOLO_REGION_ROOT)),
                                         field_of(state, HOLO_REGION_OUTPUTS)));
    ListCell *cell;
    foreach (cell, ((CustomScan *)node->ss.ps.plan)->custom_plans) {
        PlanState *child = ExecInitNode(lfirst(cell), estate, flags & ~EXEC_FLAG_REWIND);
        node->custom_ps = lappend(node->custom_ps, child);
        holo_input_begin(child);
    }
    if (estate->es_instrument != 0) {
        state->profile = palloc0(sizeof *state->profile);
        state->profile->is_timed = (estate->es_instrument & INSTRUMENT_TIMER) != 0;
    }
}

/* Opens the inputs and orders the joins. It leaves the run's memory context current. */
static Run *arrange_run(NodeState *state)
{
    PlanState *node = &state->base.ss.ps;
    state->context =
        AllocSetContextCreate(node->state->es_query_cxt, "holo query", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(state->context);
    HoloMemory *memory = holo_query_memory(state->context);
    Run *run = palloc0(sizeof *run);
    run->arena = holo_arena(memory);
    run->lowering = (HoloLowering){node, state->user, holo_query_run_create(memory, state->profile),
                                   palloc(list_length(state->base.custom_ps) * sizeof(HoloInput *)),
                                   palloc0(sizeof(List *))};
    ListCell *cell;
    foreach (cell, state->base.custom_ps)
        run->lowering.inputs[foreach_current_index(cell)] =
            holo_input_open(run->lowering.run, lfirst(cell));
    run->arranger.inputs = run->lowering.inputs;
    run->steps =
        holo_arrange(&run->arranger, copyObject((HoloStep *)field_of(state, HOLO_REGION_ROOT)));
    return state->run = run;
}

static const HoloRowStore *kept_rows(void *run)
{
    return ((Run *)run)->kept;
}

static void start_run(const NodeState *state, Run *run)
{
    List *exprs = field_of(state, HOLO_REGION_OUTPUTS);
    HoloLowered top = holo_lower_step(&run->lowering, run->steps, holo_columns_used(exprs), NIL);
    HoloExprList outputs =
        holo_plan_over(&run->lowering, &top, (HoloSpec){.outputs = exprs})->outputs;
    if (state->is_shared) {
        run->kept = holo_row_store_keep(top.source, outputs, 0);
        top.source = holo_store_operator(run->lowering.run, kept_rows, run);
        outputs = holo_row_store_columns(run->kept);
    }
    run->result = holo_result_of(top.source, outputs);
    run->datums = palloc(outputs.count * sizeof *run->datums);
    run->nulls = palloc(outputs.count * sizeof *run->nulls);
}

/* Starts the run if need be and, if `reads`, replaces its current rows. */
static void work(NodeState *state, bool reads)
{
    MemoryContext outer = CurrentMemoryContext;
    HoloTraffic before = holo_traffic_now();
    Run *run = state->run != NULL ? state->run : arrange_run(state);
    MemoryContextSwitchTo(state->context);
    if (run->result == NULL)
        start_run(state, run);
    if (reads) {
        HoloRows rows = run->result->next(run->result);
        TupleDesc descriptor = state->base.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
        holo_arena_reset(&run->arena);
        for (int i = 0; rows.count > 0 && i < descriptor->natts; i++) {
            run->datums[i] = HOLO_ARRAY(&run->arena, Datum, rows.count);
            run->nulls[i] = HOLO_ARRAY(&run->arena, bool, rows.count);
            holo_vector_to_datums(holo_datum_type(TupleDescAttr(descriptor, i)->atttypid),
                                  &rows.columns[i], &run->arena, run->datums[i], run->nulls[i]);
        }
        run->row_count = rows.count;
        run->next_row = 0;
        state->is_done = rows.count == 0;
    }
    holo_query_run_tally(run->lowering.run, &before);
    MemoryContextSwitchTo(outer);
}

static void stop_run(NodeState *state)
{
    if (state->context != NULL)
        MemoryContextDelete(state->context);
    state->context = NULL;
    state->run = NULL;
}

static TupleTableSlot *next_scan_row(ScanState *scan)
{
    NodeState *state = (NodeState *)scan;
    TupleTableSlot *slot = ExecClearTuple(scan->ss_ScanTupleSlot);
    if (!state->is_done && (state->run == NULL || state->run->next_row == state->run->row_count))
        work(state, true);
    if (state->is_done) {
        if (!state->is_shared && state->profile == NULL)
            stop_run(state);
        return slot;
    }
    Run *run = state->run;
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++) {
        slot->tts_values[i] = run->datums[i][run->next_row];
        slot->tts_isnull[i] = run->nulls[i][run->next_row];
    }
    run->next_row++;
    return ExecStoreVirtualTuple(slot);
}

/* Older minor releases ask this of a node with no table of its own, for each row of a recheck. */
static bool recheck_row(ScanState *scan, TupleTableSlot *slot pg_attribute_unused())
{
    return !TTS_EMPTY(next_scan_row(scan));
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    return ExecScan(&node->ss, next_scan_row, recheck_row);
}

static void end_node(CustomScanState *node)
{
    stop_run((NodeState *)node);
    ListCell *cell;
    foreach (cell, node->custom_ps)
        ExecEndNode(lfirst(cell));
}

static void rescan_node(CustomScanState *node)
{
    NodeState *state = (NodeState *)node;
    stop_run(state);
    state->is_done = false;
    ListCell *cell;
    foreach (cell, node->custom_ps) {
        if (node->ss.ps.chgParam != NULL)
            UpdateChangedParamSet(lfirst(cell), node->ss.ps.chgParam);
        ExecReScan(lfirst(cell));
    }
    ExecScanReScan(&node->ss);
}

/* Without ANALYZE no table is opened, so the order shown goes by the planner's estimates alone. */
static void explain_node(CustomScanState *node, List *ancestors pg_attribute_unused(),
                         ExplainState *explain)
{
    const NodeState *state = (NodeState *)node;
    HoloStep *steps = state->run != NULL
                          ? state->run->steps
                          : holo_arrange(&(HoloArranger){0},
                                         copyObject((HoloStep *)field_of(state, HOLO_REGION_ROOT)));
    holo_explain_steps(steps, field_of(state, HOLO_REGION_NAMES), explain);
    if (state->run == NULL || state->profile == NULL || !explain->analyze)
        return;
    holo_explain_resources(state->profile, explain);
    for (int i = 0; i < list_length(node->custom_ps); i++)
        holo_input_instrument(state->run->lowering.inputs[i]);
}

static const CustomExecMethods execution_methods = {
    .CustomName = HOLO_REGION_NODE,
    .BeginCustomScan = begin_node,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_node,
    .ReScanCustomScan = rescan_node,
    .ExplainCustomScan = explain_node,
};

bool holo_is_region(const PlanState *node)
{
    return IsA(node, CustomScanState) &&
           ((const CustomScanState *)node)->methods == &execution_methods;
}

void holo_region_share(PlanState *node)
{
    ((NodeState *)node)->is_shared = true;
}

double *holo_region_estimate(PlanState *node, double *rows)
{
    NodeState *state = (NodeState *)node;
    if (node->chgParam != NULL)
        ExecReScan(node);
    MemoryContext outer = CurrentMemoryContext;
    const Run *run = state->run != NULL ? state->run : arrange_run(state);
    MemoryContextSwitchTo(outer);
    *rows = run->kept != NULL ? (double)Max(run->kept->rows, 1) : run->steps->rows;
    List *outputs = field_of(state, HOLO_REGION_OUTPUTS);
    double *distinct = palloc(list_length(outputs) * sizeof *distinct);
    ListCell *cell;
    foreach (cell, outputs)
        distinct[foreach_current_index(cell)] =
            holo_distinct_of(lfirst(cell), *rows, run->arranger.facts);
    return distinct;
}

const HoloRowStore *holo_region_rows(PlanState *node)
{
    NodeState *state = (NodeState *)node;
    if (node->chgParam != NULL)
        ExecReScan(node);
    if (state->run != NULL && state->run->result != NULL)
        return state->run->kept;
    if (node->instrument != NULL)
        InstrStartNode(node->instrument);
    work(state, false);
    if (node->instrument != NULL)
        InstrStopNode(node->instrument, (double)state->run->kept->rows);
    return state->run->kept;
}

static Node *create_node(CustomScan *plan pg_attribute_unused())
{
    NodeState *state = (NodeState *)newNode(sizeof(NodeState), T_CustomScanState);
    state->base.methods = &execution_methods;
    return (Node *)state;
}

void holo_query_node_init(void)
{
    static const CustomScanMethods methods = {HOLO_REGION_NODE, create_node};
    RegisterCustomScanMethods(&methods);
    holo_steps_init();
}

HOLO_SQL_FUNCTION(holo_sql_refuse_several_rows);
Datum holo_sql_refuse_several_rows(PG_FUNCTION_ARGS)
{
    ereport(ERROR, (errcode(ERRCODE_CARDINALITY_VIOLATION),
                    errmsg("more than one row returned by a subquery used as an expression")));
}
