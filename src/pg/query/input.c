#include "pg/query/input.h"

#include "executor/executor.h"
#include "executor/instrument.h"

#include "core/exec/steps.h"
#include "core/exec/survey.h"
#include "pg/bridge/datum.h"
#include "pg/node/node.h"
#include "pg/query/feed.h"
#include "pg/query/node.h"

/* So many partitions are sampled. */
#define SAMPLED_SCANS 4

/* The share of rows that a condition is taken to pass if it cannot be tried. */
#define UNTRIED_SHARE 0.3

typedef struct VectorScan {
    PlanState *node;
    HoloPlan *plan;
    HoloProfile *profile;
} VectorScan;

static bool has_only_columns(const PlanState *node)
{
    ListCell *cell;
    foreach (cell, node->plan->targetlist) {
        const Var *column = (Var *)lfirst_node(TargetEntry, cell)->expr;
        if (!IsA(column, Var) || column->varattno <= 0)
            return false;
    }
    return node->qual == NULL;
}

static int column_of_target(const PlanState *node, int target)
{
    return castNode(Var, list_nth_node(TargetEntry, node->plan->targetlist, target)->expr)
               ->varattno -
           1;
}

/* The region whose rows a plan reads, as they are, from a WITH query; otherwise NULL. */
static PlanState *shared_region(const PlanState *plan)
{
    PlanState *region = IsA(plan, CteScanState) ? ((CteScanState *)plan)->cteplanstate : NULL;
    return region != NULL && holo_is_region(region) && has_only_columns(plan) &&
                   has_only_columns(region)
               ? region
               : NULL;
}

void holo_input_begin(PlanState *plan)
{
    if (shared_region(plan) != NULL)
        holo_region_share(shared_region(plan));
}

/* The nodes that a plan is made of, if all are scans; otherwise NIL. */
static List *scans_of(PlanState *plan)
{
    if (!IsA(plan, AppendState))
        return holo_is_vector_scan(plan) ? list_make1(plan) : NIL;
    const AppendState *partitions = (AppendState *)plan;
    List *scans = NIL;
    for (int i = 0; i < partitions->as_nplans; i++) {
        List *own = scans_of(partitions->appendplans[i]);
        if (own == NIL)
            return NIL;
        scans = list_concat(scans, own);
    }
    return scans;
}

HoloInput *holo_input_open(HoloQueryRun *run, PlanState *plan)
{
    if (plan->chgParam != NULL)
        ExecReScan(plan);
    HoloInput *input = palloc(sizeof *input);
    *input = (HoloInput){run, plan, scans_of(plan)};
    ListCell *cell;
    foreach (cell, input->scans) {
        VectorScan *scan = palloc(sizeof *scan);
        scan->node = lfirst(cell);
        scan->plan = holo_vector_scan_open(scan->node, &scan->profile);
        lfirst(cell) = scan;
    }
    return input;
}

double holo_input_table_rows(const HoloInput *input)
{
    double rows = 0;
    ListCell *cell;
    foreach (cell, input->scans)
        rows += (double)holo_plan_segment_rows(((VectorScan *)lfirst(cell))->plan);
    return rows;
}

static double sample(const HoloInput *input, const HoloPlan *plan)
{
    double rows = holo_sample_rows(input->run, plan);
    for (uint32 i = 0; i < plan->conditions.count; i++)
        rows *= holo_expr_can_fail(plan->conditions.items[i]) ? UNTRIED_SHARE : 1;
    return rows;
}

double holo_input_rows(const HoloInput *input)
{
    int count = list_length(input->scans);
    int sampled = Min(count, SAMPLED_SCANS);
    double seen = 0;
    double passed = 0;
    for (int i = 0; i < sampled; i++) {
        const HoloPlan *plan =
            ((VectorScan *)list_nth(input->scans, (2 * i + 1) * count / (2 * sampled)))->plan;
        double rows = sample(input, plan);
        if (rows < 0)
            return rows;
        seen += (double)holo_plan_segment_rows(plan);
        passed += rows;
    }
    return seen > 0 ? passed / seen * holo_input_table_rows(input) : -1;
}

double holo_input_distinct(const HoloInput *input, int column)
{
    HoloDistinct distinct = {0};
    ListCell *cell;
    foreach (cell, input->scans) {
        const HoloPlan *plan = ((VectorScan *)lfirst(cell))->plan;
        uint32_t stored;
        if (holo_expr_is_column(plan->outputs.items[column], &stored))
            holo_survey_column(&distinct, plan, stored);
    }
    return holo_distinct_count(&distinct);
}

double *holo_input_estimate_shared(const HoloInput *input, double *rows)
{
    PlanState *region = shared_region(input->plan);
    if (region == NULL)
        return NULL;
    const double *outputs = holo_region_estimate(region, rows);
    int count = list_length(input->plan->plan->targetlist);
    double *distinct = palloc(count * sizeof *distinct);
    for (int i = 0; i < count; i++)
        distinct[i] = outputs[column_of_target(region, column_of_target(input->plan, i))];
    return distinct;
}

void holo_input_add_filter(HoloInput *input, int column, HoloJoinFilter *filter)
{
    HoloArena *arena = holo_worker_arena(input->run, 0);
    ListCell *cell;
    foreach (cell, input->scans) {
        HoloPlan *plan = ((VectorScan *)lfirst(cell))->plan;
        const HoloExpr *key = plan->outputs.items[column];
        if (holo_expr_type(key) == HOLO_BYTES)
            key = holo_expr_digest(key, arena);
        uint32 count = plan->conditions.count;
        const HoloExpr **items = HOLO_ARRAY(arena, const HoloExpr *, count + 1);
        memcpy(items, plan->conditions.items, count * sizeof(HoloExpr *));
        items[count] = holo_join_filter_test(filter, key, arena);
        plan->conditions = (HoloExprList){items, count + 1};
    }
}

static const HoloRowStore *fetch_shared_rows(void *region)
{
    return holo_region_rows(region);
}

static HoloOperator *read_shared(const HoloInput *input, PlanState *region)
{
    HoloArena *arena = holo_worker_arena(input->run, 0);
    TupleDesc descriptor = ExecGetResultType(input->plan);
    HoloExprList columns = {HOLO_ARRAY(arena, const HoloExpr *, descriptor->natts),
                            descriptor->natts};
    for (int i = 0; i < descriptor->natts; i++)
        columns.items[i] =
            holo_expr_column(holo_datum_type(TupleDescAttr(descriptor, i)->atttypid).type,
                             column_of_target(region, column_of_target(input->plan, i)),
                             holo_range_of_width(sizeof(int64)), arena);
    return holo_compute_operator(holo_store_operator(input->run, fetch_shared_rows, region),
                                 columns);
}

HoloOperator *holo_input_operator(HoloInput *input)
{
    if (shared_region(input->plan) != NULL)
        return read_shared(input, shared_region(input->plan));
    if (input->scans == NIL)
        return holo_feed_operator(input->run, input->plan);

    int count = list_length(input->scans);
    HoloOperator **sources = palloc(count * sizeof(HoloOperator *));
    for (int i = 0; i < count; i++) {
        const VectorScan *scan = list_nth(input->scans, i);
        sources[i] = holo_compute_operator(
            holo_scan_operator(input->run, scan->plan, scan->profile), scan->plan->outputs);
    }
    return count > 1 ? holo_union_operator(input->run, sources, count) : sources[0];
}

static void count_run(PlanState *node, double rows)
{
    InstrStartNode(node->instrument);
    InstrStopNode(node->instrument, rows - node->instrument->ntuples);
    InstrEndLoop(node->instrument);
}

void holo_input_instrument(const HoloInput *input)
{
    double total = 0;
    ListCell *cell;
    foreach (cell, input->scans) {
        const VectorScan *scan = lfirst(cell);
        total += (double)scan->profile->filter.rows;
        count_run(scan->node, (double)scan->profile->filter.rows);
    }
    if (input->scans != NIL && IsA(input->plan, AppendState))
        count_run(input->plan, total);
}
