#include "pg/plan/fetch_cost.h"

#include "access/amapi.h"
#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "pg/plan/scan_path.h"
#include "pg/store/estimate.h"

/* For one value, in units of cpu_tuple_cost: found alone, or decoded with its neighbours. */
#define LONE_VALUE_COST 15.0
#define NEIGHBOUR_VALUE_COST 0.5

/* Rows in order cost about this many lone ones to start with. */
#define LONE_ROWS 4

static double flushed_share(Oid table)
{
    Relation relation = table_open(table, NoLock);
    HoloEstimate estimate = holo_estimate(relation);
    table_close(relation, NoLock);
    return estimate.flushed_rows / Max(estimate.flushed_rows + estimate.memtable_rows, 1);
}

/* From 0 to 1: how closely the index's order follows the table's. */
static double locality_of(PlannerInfo *root, IndexPath *path)
{
    Cost startup;
    Cost total;
    Selectivity selectivity;
    double correlation;
    double pages;
    ((amcostestimate_function)path->indexinfo->amcostestimate)(root, path, 1, &startup, &total,
                                                               &selectivity, &correlation, &pages);
    return correlation * correlation;
}

static double cost_of_a_column(PlannerInfo *root, Path *path)
{
    Cost ignored;
    Selectivity selectivity;
    bool is_bitmap = path->pathtype == T_BitmapHeapScan;
    if (is_bitmap)
        cost_bitmap_tree_node(((BitmapHeapPath *)path)->bitmapqual, &ignored, &selectivity);
    else
        selectivity = ((IndexPath *)path)->indexselectivity;
    double rows = clamp_row_est(selectivity * path->parent->tuples);

    /* A statement that looks up one row keeps its index, and so its narrow predicate locks. */
    if (path->param_info == NULL)
        rows--;
    double lone_rows = rows;
    if (rows > LONE_ROWS)
        lone_rows -= (rows - LONE_ROWS) * (is_bitmap ? 0 : locality_of(root, (IndexPath *)path));
    return cpu_tuple_cost *
           (lone_rows * LONE_VALUE_COST + (rows - lone_rows) * NEIGHBOUR_VALUE_COST);
}

/* On a tiny table, the sequential scan that is now gone may have displaced a lookup by key. */
static void restore_index_paths(PlannerInfo *root, RelOptInfo *rel)
{
    if (rel->pathlist != NIL || rel->baserestrictinfo == NIL || rel->indexlist == NIL)
        return;
    Path scan = {.pathtarget = rel->reltarget};
    cost_seqscan(&scan, root, rel, NULL);
    if (scan.total_cost > HOLO_STARTUP_COST)
        return;
    create_index_paths(root, rel);
    rel->partial_pathlist = NIL;
}

void holo_cost_fetches(PlannerInfo *root, RelOptInfo *rel, int last_column)
{
    restore_index_paths(root, rel);
    List *paths = rel->pathlist;
    rel->pathlist = NIL;
    double share = -1;
    ListCell *cell;
    foreach (cell, paths) {
        Path *path = lfirst(cell);
        bool fetches = path->pathtype == T_IndexScan || path->pathtype == T_BitmapHeapScan;
        double cost = fetches ? last_column * cost_of_a_column(root, path) : 0;
        if (cost > 0 && share < 0)
            share = flushed_share(root->simple_rte_array[rel->relid]->relid);
        path->total_cost += share * cost;
        add_path(rel, path);
    }
}
