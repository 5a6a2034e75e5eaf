#include "pg/region/path.h"

#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "pg/compat/region.h"
#include "pg/plan/groups.h"
#include "pg/plan/scan_path.h"
#include "pg/query/arrange.h"

/* The engine's work on a row that it joins or groups, as a share of the row executor's on a tuple.
 */
#define ROW_SHARE 0.2

/*
 * When the planner merges a level around a region, it renumbers the references to WITH queries that
 * it can see. So the inputs are in the range table, from here on, and the subqueries of the steps
 * are in a list of values, where it also plans them.
 */
#define FIRST_INPUT 3

static Node *list_subqueries(Node *node, void *list)
{
    if (node == NULL || !IsA(node, SubLink))
        return expression_tree_mutator(node, list_subqueries, list);
    *(List **)list = lappend(*(List **)list, node);
    return node;
}

static Node *take_subqueries(Node *node, void *list)
{
    if (node == NULL || !IsA(node, SubLink))
        return expression_tree_mutator(node, take_subqueries, list);
    Node *planned = linitial(*(List **)list);
    *(List **)list = list_delete_first(*(List **)list);
    return planned;
}

static Alias *alias_of(const char *name, int column_count)
{
    Alias *alias = makeAlias(name, NIL);
    for (int i = 1; i <= column_count; i++)
        alias->colnames = lappend(alias->colnames, makeString(psprintf("column%d", i)));
    return alias;
}

static RangeTblEntry *entry_for_subquery(Query *query)
{
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = query;
    entry->eref = alias_of("*HOLO INPUT*", ExecCleanTargetListLength(query->targetList));
    return entry;
}

static void add_value(RangeTblEntry *entry, List **row, Const *value)
{
    *row = lappend(*row, value);
    entry->coltypes = lappend_oid(entry->coltypes, value->consttype);
    entry->coltypmods = lappend_int(entry->coltypmods, value->consttypmod);
    entry->colcollations = lappend_oid(entry->colcollations, value->constcollid);
}

/* With two rows, it is not taken for constants. */
static RangeTblEntry *entry_for_region(HoloRegion *region)
{
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_VALUES;
    List *row = NIL;
    ListCell *cell;
    foreach (cell, region->outputs)
        add_value(entry, &row,
                  makeNullConst(exprType(lfirst(cell)), exprTypmod(lfirst(cell)),
                                exprCollation(lfirst(cell))));
    add_value(entry, &row,
              makeConst(INTERNALOID, -1, InvalidOid, sizeof(Datum), PointerGetDatum(region), false,
                        true));
    List *subqueries = NIL;
    holo_rewrite_steps(region->root, list_subqueries, &subqueries);
    list_subqueries((Node *)region->outputs, &subqueries);
    entry->values_lists = list_make2(row, subqueries);
    entry->eref = alias_of("holo", list_length(row));
    return entry;
}

/*
 * The original stays in the range table, unplanned, where the planner looks for what is unsafe in
 * parallel. OFFSET 0 keeps the query at its level, which references to WITH queries count on.
 */
Query *holo_query_for_region(HoloRegion *region, Query *original)
{
    Query *query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->querySource = original->querySource;
    query->queryId = original->queryId;
    query->canSetTag = original->canSetTag;
    query->stmt_location = original->stmt_location;
    query->stmt_len = original->stmt_len;
    query->hasRecursive = original->hasRecursive;
    query->hasRowSecurity = original->hasRowSecurity;
    query->hasSubLinks = true;
    query->cteList = original->cteList;
    query->targetList = region->targets;
    query->limitOffset =
        (Node *)makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, true);
    query->limitOption = LIMIT_OPTION_COUNT;

    Query *unplanned = memcpy(palloc(sizeof *unplanned), original, sizeof *original);
    unplanned->cteList = NIL;
    query->rtable = list_make2(entry_for_region(region), entry_for_subquery(unplanned));
    ListCell *cell;
    foreach (cell, region->queries)
        query->rtable = lappend(query->rtable, entry_for_subquery(lfirst(cell)));
    query->rtable = list_concat(query->rtable, region->unread->rtable);
    holo_pass_permissions(region->unread, query);
    RangeTblRef *reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    query->jointree = makeFromExpr(list_make1(reference), NULL);
    return query;
}

/* Statistics that holo's own tables can do without. */
static void note_statistics(HoloStep *input, PlannerInfo *subroot)
{
    input->table_rows = 0;
    for (int i = 1; i < subroot->simple_rel_array_size; i++)
        if (subroot->simple_rel_array[i] != NULL)
            input->table_rows = Max(input->table_rows, subroot->simple_rel_array[i]->tuples);
    input->details = NIL;
    ListCell *cell;
    foreach (cell, subroot->parse->targetList) {
        VariableStatData statistics;
        bool is_default;
        examine_variable(subroot, (Node *)lfirst_node(TargetEntry, cell)->expr, 0, &statistics);
        double distinct = get_variable_numdistinct(&statistics, &is_default);
        ReleaseVariableStats(statistics);
        input->details =
            lappend_int(input->details, is_default ? 0 : (int)Min(distinct, PG_INT32_MAX));
    }
}

/* As a subquery of the region's query, though none that its join tree names. */
static Path *plan_input(PlannerInfo *root, int index, HoloStep *input)
{
    Query *query = planner_rt_fetch(index, root)->subquery;
    RelOptInfo *rel = build_simple_rel(root, index, NULL);
    rel->reloptkind = RELOPT_OTHER_MEMBER_REL;
    ListCell *cell;
    foreach (cell, query->targetList)
        rel->reltarget->exprs =
            lappend(rel->reltarget->exprs, makeVarFromTargetEntry(index, lfirst(cell)));

    rel->subroot = holo_plan_subquery(root, copyObject(query));
    Path *path = fetch_upper_rel(rel->subroot, UPPERREL_FINAL, NULL)->cheapest_total_path;
    rel->rows = input->rows = path->rows;
    note_statistics(input, rel->subroot);
    return (Path *)holo_subquery_path(root, rel, path);
}

static Plan *plan_region(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                         List *clauses pg_attribute_unused(), List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = GetCustomScanMethods(HOLO_REGION_NODE, false);
    scan->scan.plan.targetlist = targets;
    scan->custom_plans = children;
    scan->custom_private = path->custom_private;

    List *outputs = list_nth(scan->custom_private, HOLO_REGION_OUTPUTS);
    ListCell *cell;
    foreach (cell, outputs) {
        AttrNumber number = (AttrNumber)(foreach_current_index(cell) + 1);
        Var *column = holo_var_for(lfirst(cell), number);
        column->varno = (int)rel->relid;
        column->varnosyn = rel->relid;
        scan->custom_scan_tlist =
            lappend(scan->custom_scan_tlist, makeTargetEntry((Expr *)column, number, NULL, false));
    }
    holo_declare_exprs(
        root, scan,
        lappend(holo_step_exprs(list_nth(scan->custom_private, HOLO_REGION_ROOT)), outputs));
    return &scan->scan.plan;
}

static const CustomPathMethods region_path_methods = {
    .CustomName = HOLO_REGION_NODE,
    .PlanCustomPath = plan_region,
};

static List *names_of(const Query *query)
{
    RangeTblEntry *entry = query->rtable != NIL ? linitial(query->rtable) : NULL;
    List *names = list_make1(makeString(entry != NULL ? entry->eref->aliasname : "one row"));
    ListCell *cell;
    foreach (cell, query->targetList) {
        const Var *column = (Var *)lfirst_node(TargetEntry, cell)->expr;
        names = lappend(names, makeString(get_rte_attribute_name(entry, column->varattno)));
    }
    return names;
}

static HoloRegion *region_of_entry(const RangeTblEntry *entry)
{
    const Const *last = entry->rtekind == RTE_VALUES && entry->values_lists != NIL &&
                                linitial(entry->values_lists) != NIL
                            ? llast(linitial(entry->values_lists))
                            : NULL;
    return last != NULL && IsA(last, Const) && last->consttype == INTERNALOID && !last->constisnull
               ? (HoloRegion *)DatumGetPointer(last->constvalue)
               : NULL;
}

/* A holo scan hands over vectors, and so is spared the tuples that its cost includes. */
static Cost cost_of_input(const Path *input)
{
    const Path *scan = ((const SubqueryScanPath *)input)->subpath;
    double share = IsA(scan, CustomPath) || IsA(scan, AppendPath) ? ROW_SHARE - 1 : 1;
    return Max(scan->total_cost + share * cpu_tuple_cost * scan->rows, 0);
}

/* An input's cost covers joins that give about as many rows as they take, but no more. */
static Cost cost_of_pairs(const HoloStep *top)
{
    HoloArranger arranger = {0};
    double pairs = 0;
    ListCell *cell;
    foreach (cell,
             holo_steps_of_kind(holo_arrange(&arranger, copyObjectImpl(top)), HOLO_STEP_PAIR)) {
        const HoloStep *pair = lfirst(cell);
        pairs += Max(pair->pairs - holo_first_input(pair)->rows -
                         ((HoloStep *)lsecond(pair->inputs))->rows,
                     0);
    }
    return pairs * ROW_SHARE * cpu_tuple_cost;
}

/* Rough, and for PostgreSQL's steps above alone. */
static double guess_rows(const HoloStep *step)
{
    double rows = step->rows;
    ListCell *cell;
    foreach (cell, step->inputs) {
        double own = guess_rows(lfirst(cell));
        rows = step->kind == HOLO_STEP_UNION ? rows + own : Max(rows, own);
    }
    if (step->kind == HOLO_STEP_AGGREGATE)
        return step->keys == NIL ? 1 : clamp_row_est(rows / 10);
    const Const *limit = (Const *)step->limit;
    return limit != NULL && IsA(limit, Const) && !limit->constisnull
               ? clamp_row_est(Min(rows, (double)DatumGetInt64(limit->constvalue)))
               : rows;
}

/* The planner may plan one subquery twice, so the region itself stays as it is. */
void holo_set_region_path(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
    const HoloRegion *region = region_of_entry(entry);
    if (region == NULL)
        return;
    HoloStep *top = copyObject(region->root);
    CustomPath *path = holo_make_path(rel, rel->reltarget, 0);
    path->methods = &region_path_methods;
    path->path.total_cost = HOLO_STARTUP_COST;
    List *names = NIL;
    ListCell *cell;
    foreach (cell, holo_steps_of_kind(top, HOLO_STEP_INPUT)) {
        Query *query = list_nth(region->queries, foreach_current_index(cell));
        Path *input = plan_input(root, FIRST_INPUT + foreach_current_index(cell), lfirst(cell));
        path->custom_paths = lappend(path->custom_paths, input);
        path->path.total_cost += cost_of_input(input);
        names = lappend(names, names_of(query));
    }
    List *planned = list_copy(lsecond(entry->values_lists));
    holo_rewrite_steps(top, take_subqueries, &planned);
    path->custom_private =
        list_make3(top, take_subqueries((Node *)region->outputs, &planned), names);
    root->glob->invalItems = list_concat(root->glob->invalItems, copyObject(region->dependencies));

    if (region->has_rival)
        path->path.total_cost += cost_of_pairs(top);
    rel->rows = path->path.rows = guess_rows(top);
    path->path.startup_cost = path->path.total_cost;
    rel->pathlist = list_make1(path);
    rel->partial_pathlist = NIL;
    rel->consider_parallel = false;
}
