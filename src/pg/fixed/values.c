#include "pg/fixed/values.h"

#include "executor/executor.h"
#include "nodes/extensible.h"
#include "optimizer/optimizer.h"

typedef struct Values {
    CustomScanState base;
    bool is_done;
} Values;

static void begin(CustomScanState *node pg_attribute_unused(), EState *estate pg_attribute_unused(),
                  int flags pg_attribute_unused())
{
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    Values *values = (Values *)node;
    if (values->is_done)
        return NULL;
    values->is_done = true;

    /* A table with no columns needs no projection. */
    ProjectionInfo *projection = node->ss.ps.ps_ProjInfo;
    return projection != NULL ? ExecProject(projection)
                              : ExecStoreAllNullTuple(node->ss.ss_ScanTupleSlot);
}

static void end(CustomScanState *node pg_attribute_unused())
{
}

static void rescan(CustomScanState *node)
{
    ((Values *)node)->is_done = false;
}

static const CustomExecMethods state_methods = {
    .CustomName = "HoloValues",
    .BeginCustomScan = begin,
    .ExecCustomScan = next_row,
    .EndCustomScan = end,
    .ReScanCustomScan = rescan,
};

static Node *create_state(CustomScan *plan pg_attribute_unused())
{
    Values *values = (Values *)newNode(sizeof(Values), T_CustomScanState);
    values->base.methods = &state_methods;
    return (Node *)values;
}

static const CustomScanMethods plan_methods = {
    .CustomName = "HoloValues",
    .CreateCustomScanState = create_state,
};

void holo_values_init(void)
{
    RegisterCustomScanMethods(&plan_methods);
}

Plan *holo_values_plan(List *targets)
{
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = &plan_methods;
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.plan_rows = 1;
    scan->scan.plan.total_cost = cpu_tuple_cost;
    return &scan->scan.plan;
}

bool holo_is_values(const Plan *plan)
{
    return IsA(plan, CustomScan) && ((const CustomScan *)plan)->methods == &plan_methods;
}
