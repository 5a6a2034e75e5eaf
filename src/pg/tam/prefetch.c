/*
 * Where the executor prefetches for a bitmap scan, it takes logical blocks for physical ones, and
 * fails on one that would lie in a missing file.
 */
#include "pg/tam/callbacks.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "pg/tam/handler.h"

#if HOLO_SCAN_ITERATES_BITMAP

void holo_prefetch_init(void)
{
}

#else

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;

static bool stop_prefetching(PlanState *node, void *found)
{
    if (IsA(node, BitmapHeapScanState) &&
        holo_is_holo_relation(((ScanState *)node)->ss_currentRelation)) {
        ((BitmapHeapScanState *)node)->prefetch_maximum = 0;
        *(bool *)found = true;
    }
    return planstate_tree_walker(node, stop_prefetching, found);
}

static void start_executor(QueryDesc *query, int flags)
{
    next_start(query, flags);
    bool found;
    stop_prefetching(query->planstate, &found);
}

/* A recheck at READ COMMITTED makes its own copies of the subqueries' nodes, as it runs. */
static bool may_copy_bitmap_scan(const QueryDesc *query)
{
    const PlannedStmt *statement = query->plannedstmt;
    if (statement->commandType == CMD_SELECT && statement->rowMarks == NIL &&
        !statement->hasModifyingCTE)
        return false;
    bool found = false;
    ListCell *cell;
    foreach (cell, query->estate->es_subplanstates)
        if (lfirst(cell) != NULL)
            stop_prefetching(lfirst(cell), &found);
    return found;
}

/* Runs a call with the setting that such copies take their distance from at 0. */
#define WITHOUT_PREFETCHING(query, call)                                                           \
    do {                                                                                           \
        int concurrency = effective_io_concurrency;                                                \
        if (concurrency == 0 || !may_copy_bitmap_scan(query)) {                                    \
            call;                                                                                  \
            break;                                                                                 \
        }                                                                                          \
        effective_io_concurrency = 0;                                                              \
        PG_TRY();                                                                                  \
        call;                                                                                      \
        PG_FINALLY();                                                                              \
        effective_io_concurrency = concurrency;                                                    \
        PG_END_TRY();                                                                              \
    } while (0)

static void run_executor(QueryDesc *query, ScanDirection direction, uint64 count, bool is_once)
{
    WITHOUT_PREFETCHING(query, next_run(query, direction, count, is_once));
}

static void finish_executor(QueryDesc *query)
{
    WITHOUT_PREFETCHING(query, next_finish(query));
}

void holo_prefetch_init(void)
{
    next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    next_finish = ExecutorFinish_hook != NULL ? ExecutorFinish_hook : standard_ExecutorFinish;
    ExecutorStart_hook = start_executor;
    ExecutorRun_hook = run_executor;
    ExecutorFinish_hook = finish_executor;
}

#endif
