#include "pg/fixed/fixed.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/guc.h"

#include "pg/bridge/observers.h"
#include "pg/compat/fixed.h"
#include "pg/fixed/executor.h"
#include "pg/fixed/insert.h"
#include "pg/fixed/lookup.h"
#include "pg/fixed/partition.h"
#include "pg/fixed/tree.h"
#include "pg/fixed/values.h"
#include "pg/tam/handler.h"

typedef struct Finder {
    const Query *query;
    ParamListInfo parameters;
    HoloFound found;
} Finder;

static bool is_enabled = true;

/* Whether the planner hooks that were installed before holo's have no say in a plan. */
static bool may_skip_hooks;

void holo_fixed_init(void)
{
    DefineCustomBoolVariable("holo.enable_fixed_plans",
                             "Plans lookups and writes by key without the planner.", NULL,
                             &is_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    may_skip_hooks = planner_hook == NULL || holo_follows_only_observers();
    holo_probes_init();
    holo_lookup_init();
    holo_values_init();
    holo_insert_init();
    holo_fixed_executor_init();
}

static bool has_only_one_step(const Query *query)
{
    return !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
           !query->hasSubLinks && query->cteList == NIL && query->groupClause == NIL &&
           query->groupingSets == NIL && query->havingQual == NULL && query->windowClause == NIL &&
           query->distinctClause == NIL && query->setOperations == NULL &&
           query->limitOption != LIMIT_OPTION_WITH_TIES && query->withCheckOptions == NIL;
}

static bool has_fixed_shape(const Query *query)
{
    int entries = query->onConflict != NULL && query->onConflict->exclRelIndex != 0 ? 2 : 1;
    if (list_length(query->rtable) != entries || !has_only_one_step(query))
        return false;
    const RangeTblEntry *entry = rt_fetch(HOLO_FIXED_TABLE, query->rtable);
    if (entry->rtekind != RTE_RELATION || entry->securityQuals != NIL || entry->tablesample != NULL)
        return false;
    switch (query->commandType) {
    case CMD_INSERT:
        return query->jointree->fromlist == NIL && query->jointree->quals == NULL;
    case CMD_SELECT:
    case CMD_UPDATE:
    case CMD_DELETE:
        return list_length(query->jointree->fromlist) == 1 && query->jointree->quals != NULL &&
               enable_indexscan;
    default:
        return false;
    }
}

/* A cursor that does not say NO SCROLL may scroll, as far as its plan can. */
static bool may_scroll(int options)
{
    return (options & (CURSOR_OPT_SCROLL | CURSOR_OPT_FAST_PLAN)) != 0 &&
           (options & CURSOR_OPT_NO_SCROLL) == 0;
}

static bool is_plain_holo_table(Relation table)
{
    return holo_is_holo_relation(table) && !RELATION_IS_OTHER_TEMP(table) &&
           (RelationIsPermanent(table) || !RecoveryInProgress());
}

static bool is_candidate(const Query *query, Relation table)
{
    bool is_insert = query->commandType == CMD_INSERT;
    bool reads_children = !is_insert && rt_fetch(HOLO_FIXED_TABLE, query->rtable)->inh;
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        return (is_insert || reads_children) && holo_ends_in_holo_partition(table, reads_children);
    return is_plain_holo_table(table) && (is_insert || table->rd_rel->relhasindex) &&
           !(reads_children && table->rd_rel->relhassubclass);
}

/* A partition's whole row is of another type than its table's. */
static bool has_whole_row(const Query *query)
{
    Bitmapset *columns = NULL;
    pull_varattnos((Node *)list_make3(query->targetList, query->returningList, query->jointree),
                   HOLO_FIXED_TABLE, &columns);
    return bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, columns);
}

static bool match_table(Finder *finder, Relation table, List *clauses);

static bool match_partition(Finder *finder, Relation parent, const HoloShare *share)
{
    LOCKMODE lock = rt_fetch(HOLO_FIXED_TABLE, finder->query->rtable)->rellockmode;
    Relation partition = try_table_open(share->table, lock);
    if (partition == NULL)
        return false;
    if (partition->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        finder->found.passed = lappend_oid(finder->found.passed, share->table);
    bool matches = holo_same_columns(RelationGetDescr(parent), RelationGetDescr(partition)) &&
                   match_table(finder, partition, share->clauses);
    table_close(partition, NoLock);
    return matches;
}

static bool match_partitions(Finder *finder, Relation table, List *clauses)
{
    const Query *query = finder->query;
    List *shares = holo_share_among_partitions(table, clauses, finder->parameters);
    if (list_length(shares) > 1 &&
        (query->commandType != CMD_SELECT || query->sortClause != NIL || query->rowMarks != NIL))
        return false;
    ListCell *cell;
    foreach (cell, shares)
        if (!match_partition(finder, table, lfirst(cell)))
            return false;
    return shares != NIL;
}

static bool match_table(Finder *finder, Relation table, List *clauses)
{
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        return match_partitions(finder, table, clauses);
    HoloMatch *match = palloc(sizeof *match);
    finder->found.matches = lappend(finder->found.matches, match);
    return is_plain_holo_table(table) && holo_match_key(table, finder->query, clauses, match);
}

static PlannedStmt *plan_on_table(const Query *query, Relation table, ParamListInfo parameters)
{
    Query own = *query;
    PlannerGlobal global = {.type = T_PlannerGlobal, .boundParams = parameters};
    PlannerInfo root = {.type = T_PlannerInfo, .parse = &own, .glob = &global, .query_level = 1};
    if (query->commandType == CMD_INSERT)
        return holo_build_insert(&root, table);
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && has_whole_row(query))
        return NULL;
    Finder finder = {.query = query, .parameters = parameters};
    return match_table(&finder, table, holo_split_condition(&root, query->jointree->quals))
               ? holo_build_by_key(&root, &finder.found)
               : NULL;
}

/* pg_stat_statements counts a statement as planned if one with its id passes through its hook. */
static void report_planning(planner_hook_type next, const Query *query, const char *text)
{
    const char *is_tracked = GetConfigOption("pg_stat_statements.track_planning", true, false);
    if (is_tracked == NULL || strcmp(is_tracked, "on") != 0)
        return;
    Query *empty = makeNode(Query);
    empty->commandType = CMD_SELECT;
    empty->jointree = makeFromExpr(NIL, NULL);
    empty->queryId = query->queryId;
    empty->stmt_location = query->stmt_location;
    empty->stmt_len = query->stmt_len;
    next(empty, text, 0, NULL);
}

PlannedStmt *holo_fixed_plan(planner_hook_type next, Query *query, const char *text, int options,
                             ParamListInfo parameters)
{
    if (!is_enabled || !may_skip_hooks || may_scroll(options) || !has_fixed_shape(query))
        return NULL;
    Relation table = table_open(rt_fetch(HOLO_FIXED_TABLE, query->rtable)->relid, NoLock);
    PlannedStmt *statement = is_candidate(query, table) && !holo_has_virtual_columns(table)
                                 ? plan_on_table(query, table, parameters)
                                 : NULL;
    table_close(table, NoLock);
    if (statement != NULL && next != standard_planner)
        report_planning(next, query, text);
    return statement;
}
