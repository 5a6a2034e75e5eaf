#include "pg/plan/upper_path.h"

#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "pg/plan/fetch_cost.h"
#include "pg/plan/fuse.h"
#include "pg/plan/groups.h"
#include "pg/plan/require.h"
#include "pg/plan/scan_path.h"
#include "pg/plan/sorting.h"

/* The engine's work to group or rank a row, as a share of one of PostgreSQL's operators. */
#define ROW_SHARE 0.1

/*
 * The planner takes costs within 1% as equal, and then prefers a sorted path. Each fused step is
 * never slower than PostgreSQL's own above the same scan, so it must be cheaper by more than that.
 */
#define FUSED_STEP_DISCOUNT 0.97

/* For fewer rows than this, the engine's sort saves nothing. */
#define FEWEST_SORTED_ROWS 1000

/*
 * The spec's expressions must not be in custom_exprs, where their Vars would be taken for the
 * node's own outputs. So the planner is told of their parameters and dependencies by hand.
 */
static Plan *plan_fusion(PlannerInfo *root, RelOptInfo *rel pg_attribute_unused(), CustomPath *path,
                         List *targets, List *clauses pg_attribute_unused(),
                         List *children pg_attribute_unused())
{
    CustomScan *scan = makeNode(CustomScan);
    scan->custom_private = copyObject(linitial_node(List, path->custom_private));
    scan->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = lsecond(path->custom_private);

    HoloSpec spec = holo_spec_from_list(scan->custom_private);
    scan->methods = GetCustomScanMethods(spec.is_grouped      ? HOLO_AGGREGATE_NODE
                                         : spec.limit != NULL ? HOLO_TOP_N_NODE
                                                              : HOLO_SORT_NODE,
                                         false);
    ListCell *cell;
    foreach (cell, copyObject(spec.outputs))
        scan->custom_scan_tlist =
            lappend(scan->custom_scan_tlist,
                    makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1),
                                    NULL, false));
    holo_declare_exprs(root, scan, holo_spec_exprs(&spec));
    return &scan->scan.plan;
}

static const CustomPathMethods fusion_path_methods = {
    .CustomName = "HoloFusion",
    .PlanCustomPath = plan_fusion,
};

static Path *make_fusion_path(const HoloFusion *fusion, RelOptInfo *rel, PathTarget *target,
                              double rows)
{
    CustomPath *custom = holo_make_path(rel, target, rows);
    custom->methods = &fusion_path_methods;
    custom->custom_private = list_make2(holo_spec_to_list(&fusion->spec), fusion->left_having);
    Path *path = &custom->path;
    holo_cost_scan(path, fusion->source, fusion->tuples);
    path->total_cost += holo_cost_of_records(fusion->spec.leaves);
    path->total_cost += fusion->source->rows * cpu_operator_cost * ROW_SHARE;
    if (fusion->spec.is_grouped)
        path->total_cost *= FUSED_STEP_DISCOUNT;
    if (fusion->spec.sort_keys != NIL)
        path->total_cost *= FUSED_STEP_DISCOUNT;
    path->startup_cost = path->total_cost;
    return path;
}

static void offer(RelOptInfo *rel, Path *path)
{
    if (holo_is_required())
        rel->pathlist = rel->partial_pathlist = NIL;
    add_path(rel, path);
}

static bool has_aggregation(const PlannerInfo *root)
{
    const Query *query = root->parse;
    return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
           root->hasHavingQual;
}

/* The scan, and the aggregation or DISTINCT that comes straight after it. */
static bool fuse_through_grouping(PlannerInfo *root, HoloFusion *fusion)
{
    const Query *query = root->parse;
    if (!holo_fuse_scan(root, fusion))
        return false;
    if (query->groupingSets != NIL)
        return holo_decline("grouping sets");
    if (has_aggregation(root))
        return holo_fuse_grouping(root, query->groupClause, (List *)query->havingQual, fusion);
    if (query->hasDistinctOn)
        return holo_decline("DISTINCT ON");
    return query->distinctClause == NIL ||
           holo_fuse_grouping(root, query->distinctClause, NIL, fusion);
}

static void add_grouping_path(PlannerInfo *root, RelOptInfo *rel)
{
    HoloFusion fusion;
    if (rel->pathlist == NIL)
        return;
    const Path *model = linitial(rel->pathlist);
    if (fuse_through_grouping(root, &fusion) &&
        holo_fuse_outputs(model->pathtarget->exprs, &fusion))
        offer(rel, make_fusion_path(&fusion, rel, model->pathtarget, model->rows));
}

static bool can_sort(const PlannerInfo *root)
{
    const Query *query = root->parse;
    return query->sortClause != NIL && query->commandType == CMD_SELECT && query->rowMarks == NIL &&
           !query->hasWindowFuncs && !(has_aggregation(root) && query->distinctClause != NIL);
}

static bool has_limit(const Query *query)
{
    const Const *limit = (Const *)query->limitCount;
    return limit != NULL && !(IsA(limit, Const) && limit->constisnull) &&
           query->limitOption != LIMIT_OPTION_WITH_TIES;
}

/*
 * Under a LIMIT, PostgreSQL computes a costly output only after the sort, and so only for the rows
 * that it returns. In place of such an output, this has what it is computed from.
 */
static List *outputs_before_sort(PlannerInfo *root, const PathTarget *target, List *keys)
{
    List *outputs = NIL;
    ListCell *cell;
    foreach (cell, target->exprs) {
        List *columns = NIL;
        if (get_pathtarget_sortgroupref(target, foreach_current_index(cell)) == 0 &&
            holo_is_put_off(lfirst(cell), root))
            holo_over_groups(lfirst(cell), keys, &columns);
        else
            columns = list_make1(lfirst(cell));
        outputs = list_concat(outputs, columns);
    }
    return outputs;
}

/* The sorted rows, or with a limit the first of them. NULL if the engine cannot. */
static Path *make_sort_path(PlannerInfo *root, RelOptInfo *rel, double rows)
{
    const Query *query = root->parse;
    PathTarget *target = root->upper_targets[UPPERREL_FINAL];
    HoloFusion fusion;
    if (!fuse_through_grouping(root, &fusion))
        return NULL;
    if (has_limit(query)) {
        fusion.spec.limit = (Expr *)query->limitCount;
        fusion.spec.offset = (Expr *)query->limitOffset;
    }
    List *outputs = has_limit(query) || root->tuple_fraction > 0
                        ? outputs_before_sort(root, target, fusion.spec.keys)
                        : target->exprs;
    if (!holo_fuse_outputs(outputs, &fusion) || !holo_fuse_order(root, &fusion))
        return NULL;
    Path *path = make_fusion_path(&fusion, rel, target, rows);
    path->pathkeys = root->sort_pathkeys;
    return path;
}

static void add_top_n_path(PlannerInfo *root, RelOptInfo *rel, const FinalPathExtraData *final)
{
    const Query *query = root->parse;
    double rows = ((const Path *)linitial(rel->pathlist))->rows + (double)Max(final->offset_est, 0);
    Path *path = make_sort_path(root, rel, rows);
    if (path != NULL)
        offer(rel,
              (Path *)create_limit_path(root, rel, path, query->limitOffset, query->limitCount,
                                        query->limitOption, final->offset_est, final->count_est));
}

/* What is not one table's rows or groups is a region's to sort, or else PostgreSQL's. */
static void add_full_sort_path(PlannerInfo *root, RelOptInfo *rel)
{
    int index;
    if (!can_sort(root) || has_limit(root->parse) || root->sort_pathkeys == NIL ||
        root->parse->hasTargetSRFs || !bms_get_singleton_member(root->all_baserels, &index) ||
        root->simple_rte_array[index]->rtekind != RTE_RELATION ||
        (root->simple_rel_array[index]->rows < FEWEST_SORTED_ROWS && !holo_is_required()))
        return;
    Path *path = make_sort_path(root, rel, ((const Path *)linitial(rel->pathlist))->rows);
    if (path != NULL)
        offer(rel, path);
}

/* The scan will project for itself if it can, so this only reports what it cannot. */
static void require_projection(const PlannerInfo *root)
{
    ListCell *cell;
    foreach (cell, root->upper_targets[UPPERREL_FINAL]->exprs)
        if (!IsA(lfirst(cell), Var))
            holo_accept_expr(lfirst(cell));
}

static void add_final_path(PlannerInfo *root, RelOptInfo *rel, const FinalPathExtraData *final)
{
    if (holo_is_required() && bms_membership(root->all_baserels) == BMS_MULTIPLE)
        holo_decline("a join");
    if (can_sort(root) && has_limit(root->parse))
        add_top_n_path(root, rel, final);
    else if (holo_is_required() && !has_aggregation(root) && root->parse->commandType == CMD_SELECT)
        require_projection(root);
}

/* Spares a short query the planning of a path that could not win. */
static bool has_unbeatable_path(const RelOptInfo *rel)
{
    return !holo_is_required() && rel->pathlist != NIL &&
           ((const Path *)linitial(rel->pathlist))->total_cost <
               HOLO_STARTUP_COST * FUSED_STEP_DISCOUNT * FUSED_STEP_DISCOUNT;
}

void holo_add_upper_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *rel, void *extra)
{
    if (rel->reloptkind != RELOPT_UPPER_REL || root->parse->setOperations != NULL ||
        has_unbeatable_path(rel) || !holo_query_scans_holo(root))
        return;
    if (stage == UPPERREL_GROUP_AGG ||
        (stage == UPPERREL_DISTINCT && !has_aggregation(root) && !root->parse->hasWindowFuncs))
        add_grouping_path(root, rel);
    else if (stage == UPPERREL_WINDOW)
        holo_decline("window functions");
    else if (stage == UPPERREL_ORDERED)
        add_full_sort_path(root, rel);
    else if (stage == UPPERREL_FINAL)
        add_final_path(root, rel, extra);
}
