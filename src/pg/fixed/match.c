#include "pg/fixed/match.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

/* A prefix that may have more rows than this is worth planning: a scan could be quicker. */
#define MOST_PREFIX_ROWS 1000

#define ASSUMED_LIST_LENGTH 10

/* Putting the filters in order takes quadratic time. */
#define MOST_CLAUSES 100

/* An OR that stands for several lists is a clause for each of them. */
typedef struct Clause {
    Expr *original;
    Expr *comparison; /* or NULL */
    bool is_used;
} Clause;

typedef struct Matcher {
    Relation table;
    const Query *query;
    List *clauses;
    Relation index;
    HoloMatch *match;
} Matcher;

static bool is_key(Relation index)
{
    Form_pg_index form = index->rd_index;
    return index->rd_rel->relam == BTREE_AM_OID && form->indisunique && form->indisvalid &&
           heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL) &&
           (!form->indcheckxmin ||
            TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
                                  TransactionXmin));
}

static bool has_collation(Relation index, int column, Oid collation)
{
    return !OidIsValid(index->rd_indcollation[column]) ||
           index->rd_indcollation[column] == collation;
}

/* Its strategy is invalid unless the index's column can answer the comparison. */
static HoloTerm term_of(Relation index, int column, const Expr *comparison)
{
    HoloComparison parts = holo_comparison_parts(comparison);
    Oid family = index->rd_opfamily[column];
    if (parts.column != index->rd_index->indkey.values[column] ||
        !has_collation(index, column, parts.collation) || !op_in_opfamily(parts.operator, family))
        return (HoloTerm){0};
    int strategy;
    Oid left;
    Oid right;
    get_op_opfamily_properties(parts.operator, family, false, &strategy, &left, &right);
    return (HoloTerm){.strategy = left == index->rd_opcintype[column] ? strategy : InvalidStrategy,
                      .type = right};
}

/* A search has one list, unless they are parallel ones from the same OR. */
static bool may_add_list(const Matcher *matcher, const Clause *clause)
{
    return matcher->match->search.listed == 0 || clause->original == matcher->match->origin;
}

/* Adds the first clause of this kind whose strategy lies between two others. */
static const Clause *add_term(Matcher *matcher, int column, NodeTag kind, StrategyNumber least,
                              StrategyNumber greatest)
{
    HoloMatch *match = matcher->match;
    ListCell *cell;
    foreach (cell, matcher->clauses) {
        Clause *clause = lfirst(cell);
        if (clause->is_used || clause->comparison == NULL || nodeTag(clause->comparison) != kind ||
            (kind == T_ScalarArrayOpExpr && !may_add_list(matcher, clause)))
            continue;
        HoloTerm term = term_of(matcher->index, column, clause->comparison);
        if (term.strategy < least || term.strategy > greatest)
            continue;
        clause->is_used = true;
        match->search.terms[match->search.term_count++] = term;
        match->conditions = lappend(match->conditions, clause->comparison);
        return clause;
    }
    return NULL;
}

static bool add_equality(Matcher *matcher, int column)
{
    if (add_term(matcher, column, T_OpExpr, BTEqualStrategyNumber, BTEqualStrategyNumber) != NULL)
        return true;
    const Clause *list = add_term(matcher, column, T_ScalarArrayOpExpr, BTEqualStrategyNumber,
                                  BTEqualStrategyNumber);
    if (list == NULL)
        return false;
    matcher->match->search.listed |= (uint32)1 << column;
    if (is_orclause(list->original))
        matcher->match->origin = list->original;
    return true;
}

static void add_terms(Matcher *matcher)
{
    int width = IndexRelationGetNumberOfKeyAttributes(matcher->index);
    int column = 0;
    while (column < width && add_equality(matcher, column))
        column++;
    matcher->match->search.equal_count = column;
    if (column == 0 || column == width)
        return;
    add_term(matcher, column, T_OpExpr, BTGreaterEqualStrategyNumber, BTGreaterStrategyNumber);
    add_term(matcher, column, T_OpExpr, BTLessStrategyNumber, BTLessEqualStrategyNumber);
}

/* In which direction the index's column gives this order, if in either. */
static ScanDirection direction_for(Relation index, int column, const SortGroupClause *order,
                                   const Expr *key)
{
    if (holo_column_of(key) == InvalidAttrNumber ||
        holo_column_of(key) != index->rd_index->indkey.values[column] ||
        !has_collation(index, column, exprCollation((const Node *)key)))
        return NoMovementScanDirection;
    int strategy = get_op_opfamily_strategy(order->sortop, index->rd_opfamily[column]);
    if (strategy != BTLessStrategyNumber && strategy != BTGreaterStrategyNumber)
        return NoMovementScanDirection;
    int16 options = index->rd_indoption[column];
    bool is_backward = (strategy == BTGreaterStrategyNumber) != ((options & INDOPTION_DESC) != 0);
    return is_backward ? BackwardScanDirection : ForwardScanDirection;
}

static bool has_one_value(const HoloSearch *search, int column)
{
    return column < search->equal_count && !holo_is_listed(search, column);
}

static bool is_order_moot(const Matcher *matcher, const SortGroupClause *order, const Expr *key)
{
    for (int i = 0; i < matcher->match->search.equal_count; i++)
        if (has_one_value(&matcher->match->search, i) &&
            !ScanDirectionIsNoMovement(direction_for(matcher->index, i, order, key)))
            return true;
    return false;
}

/* A column that the search sets equal to something has no NULLs to put in order. */
static bool places_nulls(const Matcher *matcher, int column, const SortGroupClause *order,
                         ScanDirection direction)
{
    bool are_first = (matcher->index->rd_indoption[column] & INDOPTION_NULLS_FIRST) != 0;
    return column < matcher->match->search.equal_count ||
           order->nulls_first == (are_first != ScanDirectionIsBackward(direction));
}

static bool choose_direction(Matcher *matcher)
{
    HoloSearch *search = &matcher->match->search;
    ScanDirection chosen = NoMovementScanDirection;
    int column = 0;
    ListCell *cell;
    foreach (cell, matcher->query->sortClause) {
        SortGroupClause *order = lfirst(cell);
        const Expr *key = get_sortgroupclause_tle(order, matcher->query->targetList)->expr;
        if (is_order_moot(matcher, order, key))
            continue;
        while (has_one_value(search, column))
            column++;
        if (column == IndexRelationGetNumberOfKeyAttributes(matcher->index))
            return false;
        ScanDirection direction = direction_for(matcher->index, column, order, key);
        if (ScanDirectionIsNoMovement(direction) ||
            (!ScanDirectionIsNoMovement(chosen) && direction != chosen) ||
            !places_nulls(matcher, column, order, direction))
            return false;
        chosen = direction;
        column++;
    }
    search->direction = ScanDirectionIsNoMovement(chosen) ? ForwardScanDirection : chosen;
    return true;
}

/* The share of the rows that a column's most common value has. */
static double greatest_share(Relation table, AttrNumber column, double rows)
{
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(RelationGetRelid(table)),
                                      Int16GetDatum(column), BoolGetDatum(false));
    if (!HeapTupleIsValid(tuple))
        return DEFAULT_EQ_SEL;
    double distinct = ((Form_pg_statistic)GETSTRUCT(tuple))->stadistinct;
    double share =
        distinct == 0 ? DEFAULT_EQ_SEL : 1 / Max(distinct > 0 ? distinct : -distinct * rows, 1);
    AttStatsSlot common;
    if (get_attstatsslot(&common, tuple, STATISTIC_KIND_MCV, InvalidOid, ATTSTATSSLOT_NUMBERS)) {
        share = Max(share, common.numbers[0]);
        free_attstatsslot(&common);
    }
    ReleaseSysCache(tuple);
    return share;
}

/* It does not depend on the values, so that a generic plan is as good as a custom one. */
static double prefix_rows(const Matcher *matcher)
{
    double total = matcher->table->rd_rel->reltuples;
    if (total <= 0) {
        BlockNumber pages;
        double all_visible;
        estimate_rel_size(matcher->table, NULL, &pages, &total, &all_visible);
    }
    double rows = total;
    for (int i = 0; i < matcher->match->search.equal_count; i++)
        rows *= greatest_share(matcher->table, matcher->index->rd_index->indkey.values[i], total);
    return clamp_row_est(rows);
}

static int list_size(const HoloMatch *match)
{
    if (match->search.listed == 0)
        return 1;
    int term = pg_rightmost_one_pos32(match->search.listed);
    Expr *list = holo_comparison_parts(list_nth(match->conditions, term)).operand;
    if (IsA(list, ArrayExpr))
        return list_length(((ArrayExpr *)list)->elements);
    if (!IsA(list, Const) || ((Const *)list)->constisnull)
        return ASSUMED_LIST_LENGTH;
    ArrayType *array = DatumGetArrayTypeP(((Const *)list)->constvalue);
    return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

static bool is_whole_key(const Matcher *matcher)
{
    return matcher->match->search.equal_count ==
           IndexRelationGetNumberOfKeyAttributes(matcher->index);
}

/* A limit bounds the work only if no filter throws rows away. */
static bool is_worth_probing(const Matcher *matcher)
{
    HoloMatch *match = matcher->match;
    match->rows = clamp_row_est(list_size(match));
    if (is_whole_key(matcher))
        return true;
    match->rows *= prefix_rows(matcher);
    bool has_filters = match->search.term_count < list_length(matcher->clauses);
    return match->rows <= MOST_PREFIX_ROWS || (matcher->query->limitCount != NULL && !has_filters);
}

static Cost cost_of(Node *clause)
{
    QualCost cost;
    cost_qual_eval_node(&cost, clause, NULL);
    return cost.per_tuple;
}

/* PostgreSQL's order, on which a clause that guards another against an error depends. */
static List *insert_by_cost(List *filters, Expr *clause)
{
    int position = list_length(filters);
    while (position > 0 && cost_of(list_nth(filters, position - 1)) > cost_of((Node *)clause))
        position--;
    return list_insert_nth(filters, position, clause);
}

static bool match_index(Matcher *matcher)
{
    HoloMatch *match = matcher->match;
    match->table = RelationGetRelid(matcher->table);
    match->index = RelationGetRelid(matcher->index);
    match->search.term_count = 0;
    match->search.listed = 0;
    match->conditions = match->filters = NIL;
    match->origin = NULL;
    ListCell *cell;
    foreach (cell, matcher->clauses)
        ((Clause *)lfirst(cell))->is_used = false;
    add_terms(matcher);
    if (match->search.equal_count == 0 || !choose_direction(matcher) || !is_worth_probing(matcher))
        return false;
    foreach (cell, matcher->clauses) {
        const Clause *clause = lfirst(cell);
        if (!clause->is_used && !list_member_ptr(match->filters, clause->original))
            match->filters = insert_by_cost(match->filters, clause->original);
    }
    return true;
}

static void add_clause(Matcher *matcher, Expr *original, Expr *comparison)
{
    Clause *clause = palloc(sizeof *clause);
    *clause = (Clause){.original = original, .comparison = comparison};
    matcher->clauses = lappend(matcher->clauses, clause);
}

/* False if it has no column: PostgreSQL tests such a clause once, even if there is no row. */
static bool read_clause(Matcher *matcher, Expr *clause)
{
    List *lists = holo_as_parallel_lists(clause);
    ListCell *cell;
    foreach (cell, lists)
        add_clause(matcher, clause, lfirst(cell));
    if (lists == NIL)
        add_clause(matcher, clause, holo_as_comparison(clause));
    return ((Clause *)llast(matcher->clauses))->comparison != NULL ||
           contain_var_clause((Node *)clause);
}

bool holo_match_key(Relation table, const Query *query, List *clauses, HoloMatch *match)
{
    HoloMatch candidate;
    Matcher matcher = {.table = table, .query = query, .match = &candidate};
    if (list_length(clauses) > MOST_CLAUSES)
        return false;
    ListCell *cell;
    foreach (cell, clauses)
        if (!read_clause(&matcher, lfirst(cell)))
            return false;
    LOCKMODE lock = rt_fetch(HOLO_FIXED_TABLE, query->rtable)->rellockmode;
    bool found = false;
    foreach (cell, RelationGetIndexList(table)) {
        matcher.index = index_open(lfirst_oid(cell), lock);
        if (is_key(matcher.index) && match_index(&matcher) &&
            (!found || candidate.rows < match->rows)) {
            *match = candidate;
            found = true;
        }
        index_close(matcher.index, NoLock);
        if (found && match->rows <= 1)
            break;
    }
    return found;
}
