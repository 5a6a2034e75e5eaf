#include "pg/plan/fuse.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/groups.h"
#include "pg/plan/require.h"
#include "pg/plan/scan_path.h"
#include "pg/plan/sorting.h"

/* Each takes up to four attribute numbers, which have 15 bits. */
#define MOST_GROUP_COLUMNS 4096

bool holo_query_scans_holo(const PlannerInfo *root)
{
    for (int index = 1; index < root->simple_rel_array_size; index++) {
        RelOptInfo *rel = root->simple_rel_array[index];
        if (rel != NULL && IS_SIMPLE_REL(rel) && !IS_DUMMY_REL(rel) &&
            holo_is_holo_scan(root->simple_rte_array[index]))
            return true;
    }
    return false;
}

/* Every member of a tree of partitions or children that the planner has not ruled out. */
static bool find_leaves(const PlannerInfo *root, HoloFusion *fusion)
{
    for (int index = 1; index < root->simple_rel_array_size; index++) {
        RelOptInfo *rel = root->simple_rel_array[index];
        const RangeTblEntry *entry = root->simple_rte_array[index];
        if (rel == NULL || entry->inh || IS_DUMMY_REL(rel) ||
            (rel != fusion->source && !bms_equal(rel->top_parent_relids, fusion->source->relids)))
            continue;
        if (!holo_is_holo_scan(entry))
            return holo_decline("a step over both holo tables and others");
        fusion->spec.leaves = lappend_oid(fusion->spec.leaves, entry->relid);
        fusion->tuples += rel->tuples;
    }
    return fusion->spec.leaves != NIL;
}

typedef struct RankedClause {
    Node *clause; /* a RestrictInfo, or one of HAVING's bare expressions */
    int position;
    int64 level;
    Cost cost;
} RankedClause;

static int compare_ranks(const ListCell *left_cell, const ListCell *right_cell)
{
    const RankedClause *left = lfirst(left_cell);
    const RankedClause *right = lfirst(right_cell);
    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    if (left->cost != right->cost)
        return left->cost < right->cost ? -1 : 1;
    return left->position - right->position;
}

/*
 * The order in which a scan of PostgreSQL's would apply them, so that the same rows meet the same
 * errors: by security level, from which a cheap leakproof clause is
 * exempt, and then by cost.
 */
static List *order_clauses(PlannerInfo *root, List *clauses)
{
    List *ranked = NIL;
    ListCell *cell;
    foreach (cell, clauses) {
        Node *node = lfirst(cell);
        QualCost cost;
        cost_qual_eval_node(&cost, node, root);
        RankedClause *rank = palloc(sizeof *rank);
        *rank = (RankedClause){node, foreach_current_index(cell), 0, cost.per_tuple};
        if (IsA(node, RestrictInfo)) {
            const RestrictInfo *info = (RestrictInfo *)node;
            bool is_exempt = info->leakproof && cost.per_tuple < 10 * cpu_operator_cost;

            rank->level = is_exempt ? 0 : (int64)info->security_level;
        }
        ranked = lappend(ranked, rank);
    }
    list_sort(ranked, compare_ranks);
    foreach (cell, ranked)
        lfirst(cell) = ((RankedClause *)lfirst(cell))->clause;
    return ranked;
}

static bool accept_all(List *exprs)
{
    ListCell *cell;
    foreach (cell, exprs)
        if (!holo_accept_expr(lfirst(cell)))
            return false;
    return true;
}

bool holo_fuse_scan(PlannerInfo *root, HoloFusion *fusion)
{
    int index;
    *fusion = (HoloFusion){0};
    if (!bms_get_singleton_member(root->all_baserels, &index))
        return holo_decline("a join");
    const RangeTblEntry *entry = root->simple_rte_array[index];
    if (entry->rtekind != RTE_RELATION)
        return holo_decline("a step over UNION ALL");
    if (root->parse->hasTargetSRFs)
        return holo_decline("a set-returning function");
    fusion->source = root->simple_rel_array[index];
    fusion->spec.relation = entry->relid;
    List *clauses = order_clauses(root, fusion->source->baserestrictinfo);
    fusion->spec.guards = extract_actual_clauses(clauses, true);
    fusion->spec.conditions = extract_actual_clauses(clauses, false);
    return !IS_DUMMY_REL(fusion->source) && find_leaves(root, fusion) &&
           accept_all(fusion->spec.guards) && accept_all(fusion->spec.conditions);
}

static bool accept_aggregate(Aggref *aggref)
{
    if (!holo_can_aggregate(aggref))
        return holo_decline_expr(aggref->aggorder != NIL      ? "ORDER BY within "
                                 : aggref->aggdistinct != NIL ? "DISTINCT within "
                                                              : "",
                                 (Expr *)aggref);
    Expr *argument = holo_aggregate_argument(aggref);
    return (argument == NULL || holo_accept_expr(argument)) &&
           (aggref->aggfilter == NULL || holo_accept_expr(aggref->aggfilter));
}

/* The keys, aggregates and Vars that an expression is computed from. */
static bool accept_columns(List *columns)
{
    if (list_length(columns) > MOST_GROUP_COLUMNS)
        return holo_decline("so many aggregates");
    ListCell *cell;
    foreach (cell, columns) {
        Expr *column = lfirst(cell);
        if (IsA(column, GroupingFunc))
            return holo_decline("GROUPING");
        if (!(IsA(column, Aggref) ? accept_aggregate((Aggref *)column) : holo_accept_expr(column)))
            return false;
    }
    return true;
}

bool holo_fuse_grouping(PlannerInfo *root, List *clauses, List *having, HoloFusion *fusion)
{
    HoloSpec *spec = &fusion->spec;
    spec->is_grouped = true;
    ListCell *cell;
    foreach (cell, clauses) {
        Expr *key = (Expr *)get_sortgroupclause_expr(lfirst(cell), root->processed_tlist);
        if (!holo_accept_expr(key))
            return false;
        if (!holo_can_group_by(key, lfirst(cell)))
            return holo_decline_expr("grouping by ", key);
        spec->keys = lappend(spec->keys, key);
    }

    List *columns = NIL;
    having = order_clauses(root, having);
    if (accept_all((List *)holo_over_groups((Expr *)having, spec->keys, &columns))) {
        spec->having = having;
    } else {
        fusion->left_having = having;
        spec->outputs = columns;
    }
    return accept_columns(columns);
}

bool holo_fuse_outputs(List *exprs, HoloFusion *fusion)
{
    HoloSpec *spec = &fusion->spec;
    List *all_columns = NIL;
    ListCell *cell;
    foreach (cell, exprs) {
        List *columns = NIL;
        Expr *over_columns = holo_over_groups(lfirst(cell), spec->keys, &columns);
        /* Where rows are left for PostgreSQL to filter, computing on them could fail needlessly. */
        if (holo_accept_expr(over_columns) && columns != NIL && fusion->left_having == NIL)
            spec->outputs = list_append_unique(spec->outputs, lfirst(cell));
        else
            spec->outputs = list_concat_unique(spec->outputs, columns);
        all_columns = list_concat_unique(all_columns, columns);
    }
    return accept_columns(all_columns);
}

static bool fuse_sort_key(Expr *expr, const SortGroupClause *clause, HoloSpec *spec)
{
    List *direction = holo_sort_direction(expr, clause);
    List *columns = NIL;
    if (direction == NIL || !holo_accept_expr(holo_over_groups(expr, spec->keys, &columns)))
        return false;
    spec->sort_keys =
        lappend(spec->sort_keys, lcons_int(holo_place_in(&spec->outputs, expr), direction));
    return true;
}

bool holo_fuse_order(PlannerInfo *root, HoloFusion *fusion)
{
    const Query *query = root->parse;
    Node *bounds = (Node *)list_make2(fusion->spec.limit, fusion->spec.offset);
    if (fusion->left_having != NIL || contain_volatile_functions(bounds) ||
        contain_subplans(bounds))
        return false;
    ListCell *cell;
    foreach (cell, query->sortClause) {
        Expr *expr = (Expr *)get_sortgroupclause_expr(lfirst(cell), root->processed_tlist);
        if (!fuse_sort_key(expr, lfirst(cell), &fusion->spec))
            return false;
    }
    return true;
}
