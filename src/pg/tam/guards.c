#include "pg/tam/callbacks.h"

#include "catalog/pg_am_d.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/plancat.h"

#include "pg/tam/handler.h"

static get_relation_info_hook_type next_relation_info;

/* A BRIN scan stops at the file's physical size, and so would lose rows. */
static void hide_brin_indexes(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
    if (next_relation_info != NULL)
        next_relation_info(root, relid, is_parent, rel);
    ListCell *cell;
    foreach (cell, rel->indexlist) {
        if (lfirst_node(IndexOptInfo, cell)->relam != BRIN_AM_OID)
            continue;
        Relation table = table_open(relid, NoLock);
        if (holo_is_holo_relation(table))
            rel->indexlist = foreach_delete_current(rel->indexlist, cell);
        table_close(table, NoLock);
    }
}

#if !HOLO_SCAN_ITERATES_BITMAP

static ExecutorStart_hook_type next_executor_start;

/* The executor would prefetch logical blocks, and fail on one that lies in a missing file. */
static bool stop_prefetching(PlanState *node, void *context)
{
    if (IsA(node, BitmapHeapScanState) &&
        holo_is_holo_relation(((ScanState *)node)->ss_currentRelation))
        ((BitmapHeapScanState *)node)->prefetch_maximum = 0;
    return planstate_tree_walker(node, stop_prefetching, context);
}

static void start_executor(QueryDesc *query, int flags)
{
    if (next_executor_start != NULL)
        next_executor_start(query, flags);
    else
        standard_ExecutorStart(query, flags);
    stop_prefetching(query->planstate, NULL);
}

#endif

void holo_guards_init(void)
{
    next_relation_info = get_relation_info_hook;
    get_relation_info_hook = hide_brin_indexes;
#if !HOLO_SCAN_ITERATES_BITMAP
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
#endif
}
