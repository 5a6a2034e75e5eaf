#include "pg/plan/scan_path.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "nodes/extensible.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "pg/compat/plan.h"
#include "pg/foreign/options.h"
#include "pg/plan/fetch_cost.h"
#include "pg/plan/foreign_path.h"
#include "pg/plan/require.h"
#include "pg/plan/spec.h"
#include "pg/tam/handler.h"

/* The engine's work on a row, as a share of the row executor's. */
#define TUPLE_SHARE 0.01
#define OPERATOR_SHARE 0.04

bool holo_is_holo_scan(const RangeTblEntry *entry)
{
    if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample != NULL ||
        entry->relkind == RELKIND_PARTITIONED_TABLE)
        return false;
    Relation relation = table_open(entry->relid, NoLock);
    bool is_holo = entry->relkind == RELKIND_FOREIGN_TABLE
                       ? holo_plans_foreign_table(relation)
                       : holo_is_holo_relation(relation) && RelationIsScannable(relation);
    table_close(relation, NoLock);
    return is_holo;
}

void holo_cost_scan(Path *path, const RelOptInfo *rel, double tuples)
{
    Cost per_tuple =
        cpu_tuple_cost * TUPLE_SHARE + rel->baserestrictcost.per_tuple * OPERATOR_SHARE;
    path->startup_cost = HOLO_STARTUP_COST + rel->baserestrictcost.startup;
    path->total_cost = path->startup_cost + per_tuple * tuples + cpu_tuple_cost * path->rows;
    if (!enable_seqscan)
        holo_disable_path(path);
}

CustomPath *holo_make_path(RelOptInfo *rel, PathTarget *target, double rows)
{
    CustomPath *path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = target;
    path->path.rows = rows;
    return path;
}

/* As pull_varattnos gives them. */
static Bitmapset *attributes_of(const RelOptInfo *rel)
{
    Bitmapset *attributes = NULL;
    pull_varattnos((Node *)rel->reltarget->exprs, rel->relid, &attributes);
    ListCell *cell;
    foreach (cell, rel->baserestrictinfo)
        pull_varattnos((Node *)lfirst_node(RestrictInfo, cell)->clause, rel->relid, &attributes);
    return attributes;
}

static bool has_attribute(const Bitmapset *attributes, int attnum)
{
    return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, attributes);
}

static bool needs_transaction_columns(const Bitmapset *attributes)
{
    return has_attribute(attributes, MinTransactionIdAttributeNumber) ||
           has_attribute(attributes, MinCommandIdAttributeNumber) ||
           has_attribute(attributes, MaxTransactionIdAttributeNumber) ||
           has_attribute(attributes, MaxCommandIdAttributeNumber);
}

/*
 * The clauses come in PostgreSQL's order, which row-level security relies on. The engine's run
 * first, so one may pass a clause that stays with PostgreSQL only if it is leakproof.
 */
static void split_clauses(List *clauses, List **taken, List **left)
{
    ListCell *cell;
    foreach (cell, extract_actual_clauses(clauses, false)) {
        Expr *clause = lfirst(cell);
        if (holo_accept_expr(clause) && (*left == NIL || !contain_leaked_vars((Node *)clause)))
            *taken = lappend(*taken, clause);
        else
            *left = lappend(*left, clause);
    }
}

HoloSpec holo_scan_spec(const PlannerInfo *root, const RelOptInfo *rel)
{
    const RangeTblEntry *entry = root->simple_rte_array[rel->relid];
    /* A query on one table may be a cursor's, and WHERE CURRENT OF asks its scan for the row. */
    bool wants_ids = has_attribute(attributes_of(rel), SelfItemPointerAttributeNumber) ||
                     (bms_membership(root->all_baserels) == BMS_SINGLETON && !root->parse->hasAggs);
    return (HoloSpec){
        .relation = entry->relid,
        .leaves = list_make1_oid(entry->relid),
        .has_row_ids = wants_ids && (entry->relkind != RELKIND_FOREIGN_TABLE ||
                                     holo_foreign_table(entry->relid).format == HOLO_FORMAT_OWN),
    };
}

static Plan *plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                       List *clauses, List *children pg_attribute_unused())
{
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = GetCustomScanMethods(HOLO_SCAN_NODE, false);
    scan->flags = path->flags;
    scan->scan.scanrelid = rel->relid;
    scan->scan.plan.targetlist = targets;
    split_clauses(clauses, &scan->custom_exprs, &scan->scan.plan.qual);

    HoloSpec spec = holo_scan_spec(root, rel);
    scan->custom_private = holo_spec_to_list(&spec);
    return &scan->scan.plan;
}

static const CustomPathMethods scan_path_methods = {
    .CustomName = HOLO_SCAN_NODE,
    .PlanCustomPath = plan_scan,
};

static bool is_current_of(const RelOptInfo *rel)
{
    ListCell *cell;
    foreach (cell, rel->baserestrictinfo)
        if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
            return true;
    return false;
}

static int count_columns(const RelOptInfo *rel, const Bitmapset *attributes)
{
    int count = 0;
    for (int attnum = 1; attnum <= rel->max_attr; attnum++)
        count += has_attribute(attributes, attnum) || has_attribute(attributes, 0);
    return count;
}

void holo_add_scan_path(PlannerInfo *root, RelOptInfo *rel)
{
    const Bitmapset *attributes = attributes_of(rel);
    if (is_current_of(rel))
        return;
    if (!bms_is_empty(rel->lateral_relids)) {
        holo_decline("a scan with a lateral reference");
        return;
    }
    if (needs_transaction_columns(attributes)) {
        holo_decline("a scan of xmin, xmax, cmin or cmax");
        return;
    }

    /* PostgreSQL's own scans decode every column of every row, whatever their cost says. */
    ListCell *cell;
    foreach (cell, rel->pathlist)
        if (((Path *)lfirst(cell))->pathtype == T_SeqScan || IsA(lfirst(cell), ForeignPath))
            rel->pathlist = foreach_delete_current(rel->pathlist, cell);
    rel->partial_pathlist = NIL;
    holo_cost_fetches(root, rel, count_columns(rel, attributes));

    CustomPath *path = holo_make_path(rel, rel->reltarget, rel->rows);
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
    path->methods = &scan_path_methods;
    holo_cost_scan(&path->path, rel, rel->tuples);
    path->path.total_cost +=
        holo_cost_of_records(list_make1_oid(root->simple_rte_array[rel->relid]->relid));
    add_path(rel, &path->path);
}
