#include "pg/upsert/interpose.h"

#include "executor/executor.h"

typedef struct Interposed {
    CustomScan plan;
    CustomScanMethods plan_methods;
    CustomExecMethods methods;
    size_t size;
} Interposed;

static void begin(CustomScanState *state pg_attribute_unused(),
                  EState *estate pg_attribute_unused(), int flags pg_attribute_unused())
{
}

static void end(CustomScanState *state)
{
    ExecEndNode(outerPlanState(state));
}

static Node *create_state(CustomScan *plan)
{
    const Interposed *interposed = (Interposed *)plan;
    CustomScanState *state = palloc0(interposed->size);
    NodeSetTag(state, T_CustomScanState);
    state->methods = &interposed->methods;
    return (Node *)state;
}

CustomScanState *holo_interpose(PlanState *parent, const CustomExecMethods *methods, size_t size)
{
    PlanState *child = outerPlanState(parent);
    Interposed *interposed = palloc(sizeof *interposed);
    *interposed = (Interposed){
        .plan.scan.plan = {.type = T_CustomScan,
                           .startup_cost = child->plan->startup_cost,
                           .total_cost = child->plan->total_cost,
                           .plan_rows = child->plan->plan_rows,
                           .plan_width = child->plan->plan_width},
        .plan.methods = &interposed->plan_methods,
        .plan_methods = {methods->CustomName, create_state},
        .methods = *methods,
        .size = size,
    };
    interposed->methods.BeginCustomScan = begin;
    interposed->methods.EndCustomScan = end;

    EState *estate = parent->state;
    PlanState *state = ExecInitNode(&interposed->plan.scan.plan, estate, estate->es_top_eflags);
    state->resultopsfixed = false;
    outerPlanState(state) = child;
    outerPlanState(parent) = state;
    return (CustomScanState *)state;
}
