#include "pg/fixed/executor.h"

#include "postgres.h"

#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "pg/compat/fixed.h"
#include "pg/fixed/lookup.h"
#include "pg/fixed/send.h"

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;

static bool may_start_bare(const QueryDesc *query, int flags)
{
    const Plan *plan = query->plannedstmt->planTree;
    return holo_is_lookup(plan) && holo_lookup_is_bare(plan) && query->instrument_options == 0 &&
           (flags & ~EXEC_FLAG_SKIP_TRIGGERS) == 0;
}

/* It leaves a state that PostgreSQL's own functions can run, explain and end. */
static void start_bare(QueryDesc *query)
{
    EState *estate = CreateExecutorState();
    query->estate = estate;
    MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);
    estate->es_plannedstmt = query->plannedstmt;
    estate->es_param_list_info = query->params;
    estate->es_sourceText = query->sourceText;
    estate->es_queryEnv = query->queryEnv;
    estate->es_top_eflags = EXEC_FLAG_SKIP_TRIGGERS;
    estate->es_snapshot = RegisterSnapshot(query->snapshot);
    holo_admit_range_table(estate, query->plannedstmt);
    query->planstate = holo_lookup_start_bare(query->plannedstmt->planTree, estate);
    query->tupDesc = query->planstate->ps_ResultTupleDesc;
    MemoryContextSwitchTo(previous);
}

/* The hook of a library that was loaded earlier must run, and it starts the executor itself. */
static void start_executor(QueryDesc *query, int flags)
{
    if (next_start != NULL)
        next_start(query, flags);
    else if (may_start_bare(query, flags))
        start_bare(query);
    else
        standard_ExecutorStart(query, flags);
}

/* After an error the portal is dead, and nothing looks at its receiver. */
static void run_executor(QueryDesc *query, ScanDirection direction,
                         uint64 count HOLO_RUN_ONCE_PARAMETER)
{
    DestReceiver *receiver = query->dest;
    if (holo_is_lookup(query->plannedstmt->planTree))
        query->dest = holo_quick_receiver(query);
    next_run(query, direction, count HOLO_RUN_ONCE_ARGUMENT);
    query->dest = receiver;
}

void holo_fixed_executor_init(void)
{
    next_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = run_executor;
}
