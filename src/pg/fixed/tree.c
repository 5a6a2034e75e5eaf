#include "pg/fixed/tree.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "parser/parsetree.h"

#include "pg/compat/fixed.h"
#include "pg/fixed/insert.h"
#include "pg/fixed/lookup.h"
#include "pg/fixed/operand.h"
#include "pg/fixed/values.h"

/* The only executor parameter, which signals a recheck. */
#define RECHECK_PARAMETER 0

/* The table that the query names, once a partition has taken its place. */
#define PARTITIONED_TABLE (HOLO_FIXED_TABLE + 1)

/* It also fills in the functions of operators. */
static void note_dependencies(PlannerInfo *root, void *expr)
{
    extract_query_dependencies_walker(expr, root);
}

static Node *fold(PlannerInfo *root, Node *expr)
{
    if (expr == NULL || IsA(expr, Var))
        return expr;
    if (!holo_is_plain((Expr *)expr))
        expr = eval_const_expressions(root, expr);
    note_dependencies(root, expr);
    return expr;
}

/* Junk can only be a column to sort by, and the index gives that order. */
static List *fold_targets(PlannerInfo *root, List *targets)
{
    ListCell *cell;
    foreach (cell, targets) {
        TargetEntry *target = lfirst(cell);
        if (target->resjunk)
            targets = foreach_delete_current(targets, cell);
        else
            target->expr = (Expr *)fold(root, (Node *)target->expr);
    }
    return targets;
}

static void put_above(Plan *plan, Plan *input)
{
    plan->lefttree = input;
    plan->plan_node_id = input->plan_node_id + 1;
    plan->total_cost = input->total_cost;
    plan->plan_rows = input->plan_rows;
}

/* For a node that hands on its input's rows as they are. */
static List *refer_to_input(const Plan *input)
{
    List *targets = NIL;
    ListCell *cell;
    foreach (cell, input->targetlist) {
        TargetEntry *target = flatCopyTargetEntry(lfirst(cell));
        target->expr = (Expr *)makeVarFromTargetEntry(OUTER_VAR, target);
        targets = lappend(targets, target);
    }
    return targets;
}

static Plan *pass_rows(Plan *plan, Plan *input)
{
    put_above(plan, input);
    plan->targetlist = refer_to_input(input);
    return plan;
}

/* Its rights are those of the table that the query names. */
static RangeTblEntry *partition_entry(const RangeTblEntry *named, Oid partition, char kind)
{
    RangeTblEntry *entry = memcpy(makeNode(RangeTblEntry), named, sizeof *named);
    entry->relid = partition;
    entry->relkind = kind;
    holo_waive_permissions(entry);
    return entry;
}

/* The first partition takes the table's place, and the others come after the table. */
static void add_partitions(Query *query, const HoloFound *found)
{
    RangeTblEntry *named = linitial(query->rtable);
    query->rtable = NIL;
    ListCell *cell;
    foreach (cell, found->matches) {
        const HoloMatch *match = lfirst(cell);
        query->rtable =
            lappend(query->rtable, partition_entry(named, match->table, RELKIND_RELATION));
    }
    query->rtable = list_insert_nth(query->rtable, PARTITIONED_TABLE - 1, named);
    foreach (cell, found->passed)
        query->rtable = lappend(
            query->rtable, partition_entry(named, lfirst_oid(cell), RELKIND_PARTITIONED_TABLE));
}

static Plan *look_up(PlannerInfo *root, const HoloMatch *match, int64 limit)
{
    note_dependencies(root, match->conditions);
    note_dependencies(root, match->origin);
    note_dependencies(root, match->filters);
    convert_saop_to_hashed_saop((Node *)match->filters);
    return holo_lookup_plan(match, root->processed_tlist, limit);
}

static Plan *append_lookups(PlannerInfo *root, List *matches)
{
    Append *append = holo_make_append();
    ListCell *cell;
    foreach (cell, matches) {
        Plan *lookup = look_up(root, lfirst(cell), HOLO_NO_LIMIT);
        lookup->plan_node_id = append->plan.plan_node_id++;
        if (lookup->plan_node_id > 0)
            holo_lookup_move(lookup, PARTITIONED_TABLE + lookup->plan_node_id);
        append->appendplans = lappend(append->appendplans, lookup);
        append->plan.plan_rows += lookup->plan_rows;
        append->plan.total_cost += lookup->total_cost;
    }
    append->first_partial_plan = list_length(matches);
    append->plan.targetlist = refer_to_input(linitial(append->appendplans));
    return &append->plan;
}

static PlanRowMark *make_row_mark(const Query *query)
{
    const RowMarkClause *clause = linitial(query->rowMarks);
    PlanRowMark *mark = makeNode(PlanRowMark);
    mark->rti = mark->prti = HOLO_FIXED_TABLE;
    mark->rowmarkId = 1;
    mark->markType =
        select_rowmark_type(rt_fetch(HOLO_FIXED_TABLE, query->rtable), clause->strength);
    mark->allMarkTypes = 1 << mark->markType;
    mark->strength = clause->strength;
    mark->waitPolicy = clause->waitPolicy;
    return mark;
}

static Plan *lock_rows(PlannerInfo *root, Plan *input)
{
    LockRows *plan = makeNode(LockRows);
    plan->rowMarks = root->rowMarks;
    plan->epqParam = RECHECK_PARAMETER;
    return pass_rows(&plan->plan, input);
}

static Plan *limit_rows(const Query *query, Plan *input)
{
    Limit *plan = makeNode(Limit);
    plan->limitOffset = query->limitOffset;
    plan->limitCount = query->limitCount;
    plan->limitOption = LIMIT_OPTION_COUNT;
    return pass_rows(&plan->plan, input);
}

/* The limit that the lookup can apply itself. */
static int64 own_limit(const Query *query)
{
    NullableDatum count;
    if (query->limitCount == NULL || query->limitOffset != NULL || query->rowMarks != NIL ||
        !holo_planned_value((Expr *)query->limitCount, NULL, &count) || count.isnull)
        return HOLO_NO_LIMIT;
    return Max(DatumGetInt64(count.value), HOLO_NO_LIMIT);
}

static Plan *build_select(PlannerInfo *root, List *matches)
{
    Query *query = root->parse;
    query->limitOffset = fold(root, query->limitOffset);
    query->limitCount = fold(root, query->limitCount);
    bool is_single = list_length(matches) == 1;
    int64 limit = is_single ? own_limit(query) : HOLO_NO_LIMIT;
    Plan *plan =
        is_single ? look_up(root, linitial(matches), limit) : append_lookups(root, matches);
    if (root->rowMarks != NIL)
        plan = lock_rows(root, plan);
    if (limit == HOLO_NO_LIMIT && (query->limitCount != NULL || query->limitOffset != NULL))
        plan = limit_rows(query, plan);
    return plan;
}

/* The executor puts the EXCLUDED row where the inner side of a join would be. */
static bool redirect_excluded(Node *node, void *conflict)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var) && ((Var *)node)->varno == ((OnConflictExpr *)conflict)->exclRelIndex)
        ((Var *)node)->varno = INNER_VAR;
    return expression_tree_walker(node, redirect_excluded, conflict);
}

static void add_conflict_action(PlannerInfo *root, ModifyTable *plan, OnConflictExpr *conflict)
{
    conflict->arbiterElems = (List *)eval_const_expressions(root, (Node *)conflict->arbiterElems);
    conflict->arbiterWhere = (Node *)make_ands_implicit(
        canonicalize_qual((Expr *)eval_const_expressions(root, conflict->arbiterWhere), false));
    plan->onConflictAction = conflict->action;
    plan->onConflictSet = fold_targets(root, conflict->onConflictSet);
    plan->onConflictCols = extract_update_targetlist_colnos(plan->onConflictSet);
    plan->onConflictWhere = (Node *)make_ands_implicit(
        canonicalize_qual((Expr *)fold(root, conflict->onConflictWhere), false));
    plan->arbiterIndexes = infer_arbiter_indexes(root);
    plan->exclRelRTI = conflict->exclRelIndex;
    plan->exclRelTlist = conflict->exclRelTlist;
    redirect_excluded((Node *)plan->onConflictSet, conflict);
    redirect_excluded(plan->onConflictWhere, conflict);
}

static Plan *modify_rows(PlannerInfo *root, Plan *input)
{
    Query *query = root->parse;
    ModifyTable *plan = makeNode(ModifyTable);
    put_above(&plan->plan, input);
    bool is_of_partition = query->commandType != CMD_INSERT && list_length(query->rtable) > 1;
    plan->operation = query->commandType;
    plan->canSetTag = query->canSetTag;
    plan->nominalRelation = is_of_partition ? PARTITIONED_TABLE : HOLO_FIXED_TABLE;
    plan->rootRelation = is_of_partition ? PARTITIONED_TABLE : 0;
    plan->resultRelations = list_make1_int(HOLO_FIXED_TABLE);
    plan->fdwPrivLists = list_make1(NIL);
    plan->epqParam = RECHECK_PARAMETER;
    if (query->commandType == CMD_UPDATE)
        plan->updateColnosLists = list_make1(root->update_colnos);
    if (query->returningList != NIL) {
        plan->plan.targetlist = fold_targets(root, query->returningList);
        plan->returningLists = list_make1(plan->plan.targetlist);
        holo_set_returning_aliases(plan, query);
    } else {
        plan->plan.plan_rows = 0;
    }
    if (query->onConflict != NULL)
        add_conflict_action(root, plan, query->onConflict);
    return &plan->plan;
}

static PlannedStmt *wrap_plan(PlannerInfo *root, Plan *plan)
{
    const Query *query = root->parse;
    PlannedStmt *statement = makeNode(PlannedStmt);
    statement->commandType = query->commandType;
    statement->queryId = query->queryId;
    statement->hasReturning = query->returningList != NIL;
    statement->canSetTag = query->canSetTag;
    statement->planTree = plan;
    statement->rowMarks = root->rowMarks;
    statement->stmt_location = query->stmt_location;
    statement->stmt_len = query->stmt_len;
    holo_set_range_table(statement, query);
    if (query->commandType != CMD_SELECT)
        statement->resultRelations = list_make1_int(HOLO_FIXED_TABLE);
    if (query->commandType != CMD_SELECT || root->rowMarks != NIL)
        statement->paramExecTypes = list_make1_oid(InvalidOid);
    statement->invalItems = root->glob->invalItems;
    statement->relationOids = root->glob->relationOids;
    ListCell *cell;
    foreach (cell, query->rtable)
        statement->relationOids =
            lappend_oid(statement->relationOids, lfirst_node(RangeTblEntry, cell)->relid);
    return statement;
}

static void prepare_targets(PlannerInfo *root)
{
    Query *query = root->parse;
    query->targetList = fold_targets(root, query->targetList);
    if (query->rowMarks != NIL)
        root->rowMarks = list_make1(make_row_mark(query));
    preprocess_targetlist(root);
}

PlannedStmt *holo_build_by_key(PlannerInfo *root, const HoloFound *found)
{
    Query *query = root->parse;
    RangeTblEntry *named = linitial(query->rtable);
    named->inh = false;
    if (named->relkind == RELKIND_PARTITIONED_TABLE)
        add_partitions(query, found);
    prepare_targets(root);
    if (query->commandType == CMD_SELECT)
        return wrap_plan(root, build_select(root, found->matches));
    return wrap_plan(root,
                     modify_rows(root, look_up(root, linitial(found->matches), HOLO_NO_LIMIT)));
}

PlannedStmt *holo_build_insert(PlannerInfo *root, Relation table)
{
    const Query *query = root->parse;
    prepare_targets(root);

    /* The columns that the statement leaves out may be of a domain. */
    note_dependencies(root, root->processed_tlist);
    bool is_bare = table->rd_rel->relkind == RELKIND_RELATION && table->trigdesc == NULL &&
                   query->returningList == NIL && query->onConflict == NULL;
    return wrap_plan(root, is_bare ? holo_insert_plan(root->processed_tlist)
                                   : modify_rows(root, holo_values_plan(root->processed_tlist)));
}
