#include "pg/region/rewrite.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

#include "pg/plan/require.h"
#include "pg/plan/scan_path.h"
#include "pg/region/clauses.h"
#include "pg/region/fallback.h"
#include "pg/region/path.h"
#include "pg/region/readers.h"
#include "pg/region/with.h"
#include "pg/tam/options.h"

/* A plan of PostgreSQL's that costs no more than this ends before a region could be planned. */
#define NEGLIGIBLE_COST 200.0

typedef struct Survey {
    int item_count; /* of all FROM clauses */
    bool has_steps; /* that one scan does not run */
    bool has_holo;
    bool has_shared_rows;
    bool has_lazy_rows; /* a WITH query that must not be read ahead */
    bool has_indexes;
} Survey;

static bool has_index(Oid table)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
    bool found = HeapTupleIsValid(row) && ((Form_pg_class)GETSTRUCT(row))->relhasindex;
    if (HeapTupleIsValid(row))
        ReleaseSysCache(row);
    return found;
}

/* Only a partitioned table's own partitions are looked at, and none is locked yet. */
static bool is_holo(const RangeTblEntry *entry)
{
    RangeTblEntry alone = *entry;
    alone.inh = false;
    if (entry->relkind != RELKIND_PARTITIONED_TABLE)
        return entry->relkind != RELKIND_VIEW && holo_is_holo_scan(&alone);
    ListCell *cell;
    if (holo_manages(entry->relid))
        return true;
    foreach (cell, find_inheritance_children(entry->relid, NoLock))
        if (holo_manages(lfirst_oid(cell)))
            return true;
    return false;
}

static bool survey_shape(Node *node, void *argument)
{
    Survey *survey = argument;
    if (node == NULL)
        return false;
    survey->item_count += IsA(node, RangeTblRef);
    survey->has_steps |= IsA(node, Aggref) && holo_is_sorted_aggregate((Aggref *)node);
    survey->has_steps |= holo_is_unnest(node);
    if (!IsA(node, Query))
        return expression_tree_walker(node, survey_shape, argument);
    const Query *query = (Query *)node;
    survey->has_steps |= query->hasWindowFuncs || query->groupingSets != NIL ||
                         query->hasDistinctOn || (query->hasAggs && query->distinctClause != NIL);
    return query_tree_walker((Query *)node, survey_shape, argument, 0);
}

static bool survey_tables(Node *node, void *argument)
{
    Survey *survey = argument;
    if (node == NULL)
        return false;
    if (IsA(node, CommonTableExpr)) {
        Query *with = (Query *)((CommonTableExpr *)node)->ctequery;
        survey->has_lazy_rows |= with->commandType == CMD_SELECT && holo_must_be_lazy(with);
    }
    if (IsA(node, RangeTblEntry)) {
        const RangeTblEntry *entry = (RangeTblEntry *)node;
        survey->has_shared_rows |= entry->rtekind == RTE_CTE;
        if (entry->rtekind == RTE_RELATION) {
            survey->has_holo = survey->has_holo || is_holo(entry);
            survey->has_indexes = survey->has_indexes || has_index(entry->relid) ||
                                  entry->relkind == RELKIND_PARTITIONED_TABLE;
        }
        return false;
    }
    return IsA(node, Query)
               ? query_tree_walker((Query *)node, survey_tables, argument, QTW_EXAMINE_RTES_BEFORE)
               : expression_tree_walker(node, survey_tables, argument);
}

typedef struct Rewriter {
    ParamListInfo parameters;
    bool has_lazy_rows;
    int region_count;
    bool has_rival; /* a plan of PostgreSQL's own may be the faster one */

    /* The query whose parts are being rewritten. */
    Query *owner;
    HoloUse use_of_from;
} Rewriter;

static Query *rewrite_query(Rewriter *rewriter, Query *query, HoloUse use, List *wanted);

static Node *rewrite_within(Node *node, void *argument)
{
    if (node == NULL)
        return NULL;
    if (IsA(node, CommonTableExpr)) {
        CommonTableExpr *with = (CommonTableExpr *)node;
        HoloUse use = with->cterefcount > 1 ? HOLO_SHARES_ROWS : HOLO_USES_ALL;
        if (!with->cterecursive)
            with->ctequery = (Node *)rewrite_query(
                argument, (Query *)with->ctequery, use,
                holo_conditions_of_readers(((Rewriter *)argument)->owner, with));
        return node;
    }
    if (IsA(node, SubLink)) {
        SubLink *link = copyObject((SubLink *)node);
        link->testexpr = rewrite_within(link->testexpr, argument);
        link->subselect = (Node *)rewrite_query(
            argument, (Query *)link->subselect,
            link->subLinkType == EXISTS_SUBLINK ? HOLO_USES_SOME_VALUES : HOLO_USES_ALL, NIL);
        return (Node *)link;
    }
    return IsA(node, Query) ? (Node *)rewrite_query(argument, (Query *)node,
                                                    ((Rewriter *)argument)->use_of_from, NIL)
                            : expression_tree_mutator(node, rewrite_within, argument);
}

/* `whole` is the query that it is a part of, or itself. */
static Query *rewrite_parts(Rewriter *rewriter, Query *query, Query *whole)
{
    HoloUse outer = rewriter->use_of_from;
    Query *owner = rewriter->owner;
    rewriter->owner = whole;
    rewriter->use_of_from = query->commandType == CMD_INSERT ? HOLO_USES_ALL : HOLO_USES_SOME_ROWS;
    query = query_tree_mutator(query, rewrite_within, rewriter, QTW_DONT_COPY_QUERY);
    rewriter->use_of_from = outer;
    rewriter->owner = owner;
    return query;
}

/* Its inputs and subqueries may hold regions of their own. */
static Query *install(Rewriter *rewriter, HoloRegion *region, Query *original)
{
    ListCell *cell;
    foreach (cell, region->queries)
        rewrite_parts(rewriter, lfirst(cell), lfirst(cell));
    holo_rewrite_steps(region->root, rewrite_within, rewriter);
    region->outputs = (List *)rewrite_within((Node *)region->outputs, rewriter);
    region->targets = (List *)rewrite_within((Node *)region->targets, rewriter);
    Query *owner = rewriter->owner;
    rewriter->owner = original;
    rewrite_within((Node *)original->cteList, rewriter);
    rewriter->owner = owner;
    rewriter->has_rival |=
        holo_steps_of_kind(region->root, HOLO_STEP_GATE) != NIL && !holo_is_required();
    region->has_rival = rewriter->has_rival;
    rewriter->region_count++;
    return holo_query_for_region(region, original);
}

static bool is_worth_a_region(Query *query, bool is_shared)
{
    Survey survey = {0};
    survey_shape((Node *)query, &survey);
    if (survey.item_count < 2 && !survey.has_steps && !is_shared)
        return false;
    survey_tables((Node *)query, &survey);
    return survey.has_holo || survey.has_shared_rows;
}

/* One WITH query may read another, so any of them is taken to be the lazy one. */
static bool may_read_lazy_rows(const Rewriter *rewriter, Query *query)
{
    Survey survey = {0};
    if (rewriter->has_lazy_rows)
        survey_tables((Node *)query, &survey);
    return survey.has_shared_rows;
}

static Query *rewrite_query(Rewriter *rewriter, Query *query, HoloUse use, List *wanted)
{
    check_stack_depth();
    if (!is_worth_a_region(query, use == HOLO_SHARES_ROWS))
        return query;
    if (query->commandType != CMD_SELECT || holo_is_correlated(query) ||
        may_read_lazy_rows(rewriter, query))
        return rewrite_parts(rewriter, query, query);
    if (holo_has_known_clauses(query)) {
        HoloRegion *region = holo_region_of(query, rewriter->parameters, use, wanted);
        if (region != NULL)
            return install(rewriter, region, query);
    }

    HoloSplit split;
    if (holo_split_off_joins(query, &split)) {
        HoloRegion *region =
            holo_region_of(split.joins, rewriter->parameters, Max(use, HOLO_USES_SOME_VALUES), NIL);
        if (region != NULL) {
            rewrite_parts(rewriter, split.rest, query);
            linitial_node(RangeTblEntry, split.rest->rtable)->subquery =
                install(rewriter, region, split.joins);
            return split.rest;
        }
    }
    return rewrite_parts(rewriter, query, query);
}

/* PostgreSQL's own plan can be the faster one by an index, or by a subquery that stops early. */
PlannedStmt *holo_plan_statement(planner_hook_type plan, Query *query, const char *text,
                                 int options, ParamListInfo parameters)
{
    Survey survey = {0};
    survey_shape((Node *)query, &survey);
    if (survey.item_count > 1 || survey.has_steps)
        survey_tables((Node *)query, &survey);
    if (!survey.has_holo)
        return plan(query, text, options, parameters);

    PlannedStmt *own = NULL;
    if (survey.has_indexes && !holo_is_required()) {
        own = plan(copyObject(query), text, options, parameters);
        if (own->planTree->total_cost <= NEGLIGIBLE_COST)
            return own;
    }
    Rewriter rewriter = {
        .parameters = parameters, .has_lazy_rows = survey.has_lazy_rows, .has_rival = own != NULL};
    Query *rewritten = copyObject(query);
    holo_settle_with_queries(rewritten);
    rewritten = rewrite_query(&rewriter, rewritten, HOLO_USES_ALL, NIL);
    if (rewriter.region_count == 0)
        return own != NULL ? own : plan(query, text, options, parameters);
    PlannedStmt *regional = plan(rewritten, text, options, parameters);
    if (own == NULL && rewriter.has_rival && regional->planTree->total_cost > NEGLIGIBLE_COST)
        own = plan(query, text, options, parameters);
    return own != NULL && own->planTree->total_cost < regional->planTree->total_cost ? own
                                                                                     : regional;
}
