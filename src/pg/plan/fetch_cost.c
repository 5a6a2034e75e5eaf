#include "pg/plan/fetch_cost.h"

#include "access/amapi.h"
#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "pg/plan/scan_path.h"
#include "pg/store/estimate.h"
#include "pg/tam/handler.h"

/* For one value, in units of cpu_tuple_cost: found alone, or decoded with its neighbours. */
#define LONE_COLD_VALUE_COST 15.0
#define LONE_COLUMN_VALUE_COST 4.0
#define LONE_RECORD_VALUE_COST 0.5
#define NEIGHBOUR_VALUE_COST 0.5

/* For a scan to read one byte of a record, in the same units. */
#define RECORD_BYTE_COST 0.003

/* Rows in order cost about this many lone ones to start with. */
#define LONE_ROWS 4

/* What a value costs on average, over all the table's rows. Those in the memtable cost nothing. */
typedef struct ValueCosts {
    double lone;
    double neighbour;
} ValueCosts;

static HoloEstimate estimate_of(Oid table)
{
    Relation relation = table_open(table, NoLock);
    HoloEstimate estimate =
        holo_is_holo_relation(relation) ? holo_estimate(relation) : (HoloEstimate){0};
    table_close(relation, NoLock);
    return estimate;
}

static ValueCosts value_costs(Oid table)
{
    HoloEstimate estimate = estimate_of(table);
    double unit = cpu_tuple_cost / Max(estimate.flushed_rows + estimate.memtable_rows, 1);
    double column_rows = estimate.flushed_rows - estimate.cold_rows - estimate.record_rows;
    return (ValueCosts){
        .lone = unit *
                (estimate.cold_rows * LONE_COLD_VALUE_COST + column_rows * LONE_COLUMN_VALUE_COST +
                 estimate.record_rows * LONE_RECORD_VALUE_COST),
        .neighbour = unit * estimate.flushed_rows * NEIGHBOUR_VALUE_COST,
    };
}

Cost holo_cost_of_records(List *tables)
{
    double bytes = 0;
    ListCell *cell;
    foreach (cell, tables)
        bytes += estimate_of(lfirst_oid(cell)).record_bytes;
    return cpu_tuple_cost * RECORD_BYTE_COST * bytes;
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

static double cost_of_a_column(PlannerInfo *root, Path *path, ValueCosts costs)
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
    return lone_rows * costs.lone + (rows - lone_rows) * costs.neighbour;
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

void holo_cost_fetches(PlannerInfo *root, RelOptInfo *rel, int column_count)
{
    restore_index_paths(root, rel);
    List *paths = rel->pathlist;
    rel->pathlist = NIL;
    ValueCosts costs = {0};
    if (paths != NIL)
        costs = value_costs(root->simple_rte_array[rel->relid]->relid);
    ListCell *cell;
    foreach (cell, paths) {
        Path *path = lfirst(cell);
        if (path->pathtype == T_IndexScan || path->pathtype == T_BitmapHeapScan)
            path->total_cost += column_count * cost_of_a_column(root, path, costs);
        add_path(rel, path);
    }
}
