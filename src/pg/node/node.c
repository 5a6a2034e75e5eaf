#include "pg/node/node.h"

#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "utils/rel.h"

#include "pg/node/execution.h"
#include "pg/node/explain.h"
#include "pg/node/history.h"
#include "pg/node/rights.h"
#include "pg/plan/translate.h"

typedef struct NodeState {
    CustomScanState base;
    HoloSpec spec;
    List *leaves;             /* as HoloLeafs */
    HoloExecution *execution; /* only from the first row to the last */
    bool is_done;
    HoloProfile *profile;

    /* The engine's outputs go into the scan slot or, where it projects, into the result slot. */
    bool projects;
    int *places;

    ExprState *guard;
    ExprState *recheck;

    bool scrolls;
    HoloHistory *history;
} NodeState;

static bool can_project(const NodeState *state)
{
    const PlanState *node = &state->base.ss.ps;
    if (node->ps_ProjInfo == NULL || node->qual != NULL || node->state->es_epq_active != NULL)
        return false;
    ListCell *cell;
    foreach (cell, node->plan->targetlist) {
        Expr *culprit;
        if (holo_expr_support(lfirst_node(TargetEntry, cell)->expr, &culprit) != HOLO_NATIVE)
            return false;
    }
    return true;
}

static void output_targets(NodeState *state)
{
    ListCell *cell;
    foreach (cell, state->base.ss.ps.plan->targetlist)
        state->spec.outputs = lappend(state->spec.outputs, lfirst_node(TargetEntry, cell)->expr);
}

/* The columns that PostgreSQL's filter and projection read. The slot's others stay NULL. */
static void output_needed_columns(NodeState *state)
{
    const Scan *scan = (Scan *)state->base.ss.ps.plan;
    state->spec.outputs =
        holo_columns_read((Node *)list_make2(scan->plan.targetlist, scan->plan.qual),
                          scan->scanrelid, RelationGetDescr(state->base.ss.ss_currentRelation));
    state->places = palloc(list_length(state->spec.outputs) * sizeof *state->places);
    ListCell *cell;
    foreach (cell, state->spec.outputs)
        state->places[foreach_current_index(cell)] = lfirst_node(Var, cell)->varattno - 1;
}

/* A recheck at READ COMMITTED gives the node rows in the table's own kind of slot. */
static void prepare_recheck(NodeState *state)
{
    ScanState *scan = &state->base.ss;
    Relation relation = scan->ss_currentRelation;
    ExecInitScanTupleSlot(scan->ps.state, scan, RelationGetDescr(relation),
                          table_slot_callbacks(relation));
    scan->ps.scanopsfixed = false;
    ExecAssignScanProjectionInfo(scan);
    scan->ps.qual = ExecInitQual(scan->ps.plan->qual, &scan->ps);
    state->recheck = ExecInitQual(state->spec.conditions, &scan->ps);
}

/* A plain scan's target list is settled only after holo has planned it. */
static void begin_plain_scan(NodeState *state)
{
    ScanState *scan = &state->base.ss;
    state->spec.conditions = ((CustomScan *)scan->ps.plan)->custom_exprs;
    state->projects = can_project(state);
    if (state->projects)
        output_targets(state);
    else
        output_needed_columns(state);
    if (scan->ps.state->es_epq_active != NULL)
        prepare_recheck(state);
    ExecClearTuple(ExecStoreAllNullTuple(scan->ss_ScanTupleSlot));
    scan->ss_ScanTupleSlot->tts_tableOid = state->spec.relation;
}

static void begin_node(CustomScanState *node, EState *estate, int flags)
{
    NodeState *state = (NodeState *)node;
    const CustomScan *plan = (CustomScan *)node->ss.ps.plan;
    state->spec = holo_spec_from_list(plan->custom_private);
    state->spec.user = GetUserId();
    /* The range table has them locked. */
    ListCell *cell;
    foreach (cell, state->spec.leaves)
        state->leaves = lappend(state->leaves, holo_leaf_open(lfirst_oid(cell)));
    state->scrolls = (flags & EXEC_FLAG_BACKWARD) != 0;
    if (plan->scan.scanrelid != 0)
        begin_plain_scan(state);
    holo_check_rights((Node *)holo_spec_exprs(&state->spec));
    state->guard = ExecInitQual(state->spec.guards, &node->ss.ps);
    if (estate->es_instrument != 0) {
        state->profile = palloc0(sizeof *state->profile);
        state->profile->is_timed = (estate->es_instrument & INSTRUMENT_TIMER) != 0;
    }
}

static void store_output(NodeState *state, TupleTableSlot *slot, int output, Datum value,
                         bool is_null)
{
    if (output < list_length(state->spec.outputs)) {
        int place = state->places != NULL ? state->places[output] : output;
        slot->tts_values[place] = value;
        slot->tts_isnull[place] = is_null;
        return;
    }
    state->base.ss.ss_ScanTupleSlot->tts_tid = holo_tid_of_output(value);
}

static bool store_next_row(NodeState *state, TupleTableSlot *slot)
{
    HoloExecution *execution = state->execution;
    int count = (int)execution->plan.outputs.count;
    if (state->history != NULL) {
        bool is_forward = !ScanDirectionIsBackward(state->base.ss.ps.state->es_direction);
        const TupleTableSlot *row = holo_history_step(state->history, is_forward);
        for (int i = 0; row != NULL && i < count; i++)
            store_output(state, slot, i, row->tts_values[i], row->tts_isnull[i]);
        return row != NULL;
    }
    uint32 row;
    if (!holo_execution_next(execution, &row))
        return false;
    for (int i = 0; i < count; i++)
        store_output(state, slot, i, execution->datums[i][row], execution->nulls[i][row]);
    return true;
}

static void start_execution(NodeState *state)
{
    PlanState *node = &state->base.ss.ps;
    HoloSpec spec = state->spec;
    List *leaves = state->leaves;
    if (!ExecQual(state->guard, node->ps_ExprContext))
        spec.conditions = leaves = NIL;
    state->execution = holo_execution_open(&spec, leaves, node, state->profile);
    if (state->scrolls)
        state->history = holo_history_begin(state->execution, &spec);
}

static void stop_execution(NodeState *state)
{
    if (state->history != NULL)
        holo_history_end(state->history);
    if (state->execution != NULL)
        holo_execution_close(state->execution);
    state->history = NULL;
    state->execution = NULL;
}

static TupleTableSlot *fill_slot(NodeState *state, TupleTableSlot *slot)
{
    if (state->is_done)
        return ExecClearTuple(slot);
    if (state->execution == NULL)
        start_execution(state);
    TupleTableSlot *scan_slot = state->base.ss.ss_ScanTupleSlot;
    ExecClearTuple(slot);
    if (!store_next_row(state, slot)) {
        ExecClearTuple(scan_slot);
        /* Its memory is free for the next partition, or the next step of the plan. */
        state->is_done = !state->scrolls;
        if (state->is_done)
            stop_execution(state);
        return slot;
    }
    ExecStoreVirtualTuple(slot);
    /* WHERE CURRENT OF looks for the row's id there, even if the engine has projected. */
    if (TTS_EMPTY(scan_slot))
        ExecStoreVirtualTuple(scan_slot);
    return slot;
}

static TupleTableSlot *next_scan_row(ScanState *scan)
{
    return fill_slot((NodeState *)scan, scan->ss_ScanTupleSlot);
}

static bool recheck_row(ScanState *scan, TupleTableSlot *slot)
{
    /* Older minor releases ask this of any node with no table of its own, for each of its rows. */
    if (scan->ss_currentRelation == NULL)
        return !TTS_EMPTY(fill_slot((NodeState *)scan, slot));
    scan->ps.ps_ExprContext->ecxt_scantuple = slot;
    return ExecQualAndReset(((NodeState *)scan)->recheck, scan->ps.ps_ExprContext);
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    NodeState *state = (NodeState *)node;
    if (state->projects)
        return fill_slot(state, node->ss.ps.ps_ResultTupleSlot);
    return ExecScan(&node->ss, next_scan_row, recheck_row);
}

static void end_node(CustomScanState *node)
{
    NodeState *state = (NodeState *)node;
    stop_execution(state);
    ListCell *cell;
    foreach (cell, state->leaves)
        holo_leaf_close(lfirst(cell));
}

static void rescan_node(CustomScanState *node)
{
    NodeState *state = (NodeState *)node;
    /* A flush may have changed the rows' order, which a rewound cursor must not notice. */
    if (state->history != NULL && node->ss.ps.chgParam == NULL)
        holo_history_rewind(state->history);
    else
        stop_execution(state);
    state->is_done = false;
    ExecScanReScan(&node->ss);
}

static void explain_files(List *leaves, ExplainState *explain)
{
    HoloFileCounts files = {0};
    ListCell *cell;
    foreach (cell, leaves)
        if (((HoloLeaf *)lfirst(cell))->files != NULL)
            holo_file_scan_count(((HoloLeaf *)lfirst(cell))->files, &files);
    if (files.listed == 0)
        return;
    ExplainPropertyUInteger("Files Listed", NULL, files.listed, explain);
    ExplainPropertyUInteger("Files Opened", NULL, files.opened, explain);
}

static void explain_node(CustomScanState *node, List *ancestors pg_attribute_unused(),
                         ExplainState *explain)
{
    const NodeState *state = (NodeState *)node;
    holo_explain_spec(&state->spec, node->ss.ss_currentRelation == NULL, explain);
    if (explain->analyze && state->profile != NULL)
        holo_explain_profile(&state->spec, state->profile, explain);
    if (explain->analyze)
        explain_files(state->leaves, explain);
}

bool holo_is_vector_scan(const PlanState *node)
{
    if (!IsA(node, CustomScanState) ||
        ((CustomScanState *)node)->methods->ExecCustomScan != next_row)
        return false;
    const NodeState *state = (const NodeState *)node;
    return state->base.ss.ss_currentRelation != NULL && node->qual == NULL &&
           (state->projects || node->ps_ProjInfo == NULL);
}

HoloPlan *holo_vector_scan_open(PlanState *node, HoloProfile **profile)
{
    NodeState *state = (NodeState *)node;
    if (node->chgParam != NULL)
        ExecReScan(node);
    state->spec.has_row_ids = false;
    state->spec.is_input = true;
    start_execution(state);
    *profile = state->profile;
    return &state->execution->plan;
}

static Node *create_node(CustomScan *plan);

#define NODE_KIND(name)                                                                            \
    {                                                                                              \
        .plan = {.CustomName = (name), .CreateCustomScanState = create_node}, .execution = {       \
            .CustomName = (name),                                                                  \
            .BeginCustomScan = begin_node,                                                         \
            .ExecCustomScan = next_row,                                                            \
            .EndCustomScan = end_node,                                                             \
            .ReScanCustomScan = rescan_node,                                                       \
            .ExplainCustomScan = explain_node,                                                     \
        }                                                                                          \
    }

/* They differ in name alone. */
static const struct NodeKind {
    CustomScanMethods plan;
    CustomExecMethods execution;
} kinds[] = {NODE_KIND(HOLO_SCAN_NODE), NODE_KIND(HOLO_AGGREGATE_NODE), NODE_KIND(HOLO_TOP_N_NODE),
             NODE_KIND(HOLO_SORT_NODE)};

static Node *create_node(CustomScan *plan)
{
    NodeState *state = (NodeState *)newNode(sizeof(NodeState), T_CustomScanState);
    state->base.methods = &((const struct NodeKind *)plan->methods)->execution;
    return (Node *)state;
}

void holo_node_init(void)
{
    for (size_t i = 0; i < lengthof(kinds); i++)
        RegisterCustomScanMethods(&kinds[i].plan);
}
