#include "pg/tam/callbacks.h"

#include "catalog/pg_am_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"

#include "pg/store/estimate.h"
#include "pg/tam/handler.h"
#include "pg/tam/presort.h"
#include "pg/tam/slot.h"

static get_relation_info_hook_type next_relation_info;
static ExecutorStart_hook_type next_executor_start;

/* A BRIN scan stops at the file's physical size, and so would lose rows. */
static void hide_brin_indexes(RelOptInfo *rel)
{
    ListCell *cell;
    foreach (cell, rel->indexlist)
        if (lfirst_node(IndexOptInfo, cell)->relam == BRIN_AM_OID)
            rel->indexlist = foreach_delete_current(rel->indexlist, cell);
}

/* An index build's work goes by rows, so it gets the workers that they would earn on heap. */
static void choose_builders(RelOptInfo *rel, Relation table)
{
    HoloEstimate estimate = holo_estimate(table);
    double bytes =
        (estimate.flushed_rows + estimate.memtable_rows) * holo_heap_row_size(table, NULL);
    int most =
        Min(max_parallel_maintenance_workers, maintenance_work_mem / HOLO_BUILDER_MEMORY - 1);
    rel->rel_parallel_workers = compute_parallel_worker(rel, bytes / BLCKSZ, -1, Max(most, 0));
}

static void adjust_relation(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
    if (next_relation_info != NULL)
        next_relation_info(root, relid, is_parent, rel);
    Relation table = table_open(relid, NoLock);
    if (holo_is_holo_relation(table)) {
        hide_brin_indexes(rel);

        /* Only the planning of an index build has a parent and no FROM clause. */
        if (is_parent && root->parse->jointree == NULL && rel->rel_parallel_workers == -1)
            choose_builders(rel, table);
    }
    table_close(table, NoLock);
}

/* The row goes no further than the node's own expressions, unless the target list has it all. */
static void narrow_scan(ScanState *scan, List *conditions, List *ordering)
{
    const Scan *plan = (Scan *)scan->ps.plan;
    Bitmapset *attributes = NULL;
    pull_varattnos((Node *)list_make4(plan->plan.targetlist, plan->plan.qual, conditions, ordering),
                   plan->scanrelid, &attributes);
    holo_slot_narrow(scan->ss_ScanTupleSlot, attributes);
}

static bool narrow_scans(PlanState *node, void *context)
{
    if ((IsA(node, IndexScanState) || IsA(node, BitmapHeapScanState)) &&
        holo_is_holo_relation(((ScanState *)node)->ss_currentRelation)) {
        if (IsA(node, IndexScanState)) {
            const IndexScan *plan = (IndexScan *)node->plan;
            narrow_scan((ScanState *)node, plan->indexqualorig, plan->indexorderbyorig);
        } else {
            narrow_scan((ScanState *)node, ((BitmapHeapScan *)node->plan)->bitmapqualorig, NIL);
        }
    }
    return planstate_tree_walker(node, narrow_scans, context);
}

static void start_executor(QueryDesc *query, int flags)
{
    if (next_executor_start != NULL)
        next_executor_start(query, flags);
    else
        standard_ExecutorStart(query, flags);
    narrow_scans(query->planstate, NULL);
}

void holo_guards_init(void)
{
    next_relation_info = get_relation_info_hook;
    get_relation_info_hook = adjust_relation;
    next_executor_start = ExecutorStart_hook;
    ExecutorStart_hook = start_executor;
}
