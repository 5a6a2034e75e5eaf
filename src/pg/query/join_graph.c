#include "pg/query/join_graph.h"

#include <math.h>

#include "catalog/pg_opfamily_d.h"
#include "access/stratnum.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"

#include "pg/region/equality.h"

/* However few rows an anti join seems to leave, it is taken to leave this share. */
#define LEAST_UNMATCHED_SHARE 0.1

/* Counts of distinct values that differ by less may be those of the same keys. */
#define UNUSED_KEYS_FACTOR 2.0

#define FOR_EACH_INPUT(index, set) HOLO_FOR_EACH_BIT (index, &(HoloInputSet){set}, 1)

static HoloInputSet inputs_of(const HoloJoinGraph *graph, const void *expr)
{
    Bitmapset *columns = holo_columns_used(expr);
    HoloInputSet set = 0;
    for (int i = 0; i < graph->count; i++)
        if (bms_overlap(columns, graph->vertices[i].columns))
            set |= holo_only(i);
    return set;
}

/* The outer rows' keys are taken to be spread over as many values as their columns have. */
static void describe_attached(HoloJoinGraph *graph, int index, const HoloColumnFacts *facts)
{
    HoloVertex *vertex = &graph->vertices[index];
    const HoloStep *step = vertex->step;
    vertex->needs = inputs_of(graph, step->on) & ~holo_only(index);
    Bitmapset *others = bms_difference(holo_columns_used(step->on), vertex->columns);
    double domain = 1;
    double share = 1;
    ListCell *cell;
    foreach (cell, step->on) {
        HoloEquality equality;
        if (!holo_is_equality_of(lfirst(cell), vertex->columns, others, &equality)) {
            share *= sqrt(holo_selectivity(lfirst(cell), facts));
            continue;
        }
        double own = holo_distinct_of(equality.left, step->rows, facts);
        vertex->key_distinct = Min(Max(vertex->key_distinct, 1) * own, step->rows);
        domain = Max(domain, Max(own, holo_distinct_of(equality.right, INFINITY, facts)));
    }
    double matches = step->rows / Max(domain, vertex->key_distinct) * share;
    double matched = Min(matches, 1) * share;
    vertex->rows = step->role == HOLO_SEMI   ? matched
                   : step->role == HOLO_ANTI ? Max(1 - matched, LEAST_UNMATCHED_SHARE)
                   : step->role == HOLO_LEFT ? Max(matches, 1)
                                             : 1;
}

static HoloKeyClass *class_of(const HoloJoinGraph *graph, int input, const Expr *column)
{
    ListCell *cell;
    foreach (cell, graph->classes)
        if (equal(((HoloKeyClass *)lfirst(cell))->members[input], column))
            return lfirst(cell);
    return NULL;
}

static HoloKeyClass *class_for(HoloJoinGraph *graph, int input, Expr *column, const OpExpr *test,
                               const HoloColumnFacts *facts)
{
    HoloKeyClass *class = class_of(graph, input, column);
    if (class != NULL)
        return class;
    class = palloc0(sizeof *class);
    class->inputs = holo_only(input);
    class->members[input] = column;
    class->distinct[input] = holo_distinct_of(column, INFINITY, facts);
    class->test = test;
    return class;
}

static bool is_on_integers(const OpExpr *test)
{
    return op_in_opfamily(test->opno, INTEGER_BTREE_FAM_OID);
}

static bool compare_alike(const OpExpr *left, const OpExpr *right)
{
    return (left->opno == right->opno && left->inputcollid == right->inputcollid) ||
           (is_on_integers(left) && is_on_integers(right));
}

/* Returns false if the equality must stay a condition of its own. */
static bool add_to_class(HoloJoinGraph *graph, const HoloEdge *edge, const HoloColumnFacts *facts)
{
    const OpExpr *test = (OpExpr *)edge->condition;
    bool mixes_types = edge->sides[0] != 0 && !is_on_integers(test) &&
                       exprType(linitial(test->args)) != exprType(lsecond(test->args));
    if (edge->sides[0] == 0 || mixes_types || (edge->inputs & ~graph->inner) != 0 ||
        holo_as_column(linitial(test->args)) == NULL || holo_as_column(lsecond(test->args)) == NULL)
        return false;
    HoloKeyClass *left =
        class_for(graph, pg_rightmost_one_pos64(edge->sides[0]), linitial(test->args), test, facts);
    HoloKeyClass *right =
        class_for(graph, pg_rightmost_one_pos64(edge->sides[1]), lsecond(test->args), test, facts);
    if (!compare_alike(left->test, test) || !compare_alike(right->test, test) ||
        (left != right && (left->inputs & right->inputs) != 0))
        return false;

    FOR_EACH_INPUT(input, right->inputs)
    {
        left->members[input] = right->members[input];
        left->distinct[input] = right->distinct[input];
    }
    left->inputs |= right->inputs;
    graph->classes = list_append_unique_ptr(list_delete_ptr(graph->classes, right), left);
    return true;
}

static void add_condition(HoloJoinGraph *graph, Expr *condition, const HoloColumnFacts *facts)
{
    HoloEdge *edge = palloc(sizeof *edge);
    *edge = (HoloEdge){.condition = condition,
                       .inputs = inputs_of(graph, condition),
                       .selectivity = holo_selectivity(condition, facts)};
    HoloEquality equality;
    if (holo_is_equality(condition, &equality)) {
        HoloInputSet left = inputs_of(graph, equality.left);
        HoloInputSet right = inputs_of(graph, equality.right);
        if (left != 0 && right != 0 && (left & right) == 0) {
            edge->sides[0] = left;
            edge->sides[1] = right;
        }
    }
    if (edge->inputs == 0)
        edge->inputs = graph->inner;
    if (!add_to_class(graph, edge, facts))
        graph->edges = lappend(graph->edges, edge);
}

/*
 * A table may have many more keys than the others use, as a calendar does. A condition on it then
 * tends to ask for those that they do use.
 */
static void complete_class(HoloJoinGraph *graph, HoloKeyClass *class)
{
    double fewest = INFINITY;
    FOR_EACH_INPUT(input, class->inputs)
    {
        fewest = Min(fewest, class->distinct[input]);
    }
    FOR_EACH_INPUT(input, class->inputs)
    {
        HoloVertex *vertex = &graph->vertices[input];
        vertex->neighbours |= class->inputs;
        if (class->distinct[input] > UNUSED_KEYS_FACTOR * fewest)
            class->distinct[input] =
                Max(Min(class->distinct[input], vertex->rows * UNUSED_KEYS_FACTOR),
                    UNUSED_KEYS_FACTOR * fewest);
    }
}

/* The columns of a composite key have no more combinations than their table has rows. */
static void correct_composite_key(HoloJoinGraph *graph, int left, int right,
                                  const HoloColumnFacts *facts)
{
    HoloInputSet both = holo_only(left) | holo_only(right);
    double assumed = 1;
    double largest = 1;
    double rows = INFINITY;
    int count = 0;
    ListCell *cell;
    foreach (cell, graph->classes) {
        const HoloKeyClass *class = lfirst(cell);
        if ((class->inputs & both) != both)
            continue;
        double distinct = Max(class->distinct[left], class->distinct[right]);
        assumed *= distinct;
        largest = Max(largest, distinct);
        rows = Min(facts[holo_as_column(class->members[left])->varattno].table_rows,
                   facts[holo_as_column(class->members[right])->varattno].table_rows);
        count++;
    }
    if (count < 2 || assumed <= Max(rows, largest))
        return;
    HoloEdge *correction = palloc(sizeof *correction);
    *correction =
        (HoloEdge){.condition = NULL, .inputs = both, .selectivity = assumed / Max(rows, largest)};
    graph->corrections = lappend(graph->corrections, correction);
}

static int compare_corrections(const ListCell *left, const ListCell *right)
{
    double one = ((const HoloEdge *)lfirst(left))->selectivity;
    double other = ((const HoloEdge *)lfirst(right))->selectivity;
    return (one < other) - (one > other);
}

HoloJoinGraph *holo_join_graph(const HoloStep *join, const HoloColumnFacts *facts)
{
    HoloJoinGraph *graph = palloc0(sizeof *graph);
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *step = lfirst(cell);
        if (step->role == HOLO_INNER)
            graph->inner |= holo_only(graph->count);
        graph->vertices[graph->count++] =
            (HoloVertex){step, bms_join(holo_columns_given(step), holo_columns_used(step->mark)),
                         .rows = step->rows};
    }
    foreach (cell, join->conditions)
        add_condition(graph, lfirst(cell), facts);
    foreach (cell, graph->classes)
        complete_class(graph, lfirst(cell));
    for (int i = 0; i < graph->count; i++) {
        if ((graph->inner & holo_only(i)) == 0)
            describe_attached(graph, i, facts);
        for (int other = 0; other < i; other++)
            correct_composite_key(graph, i, other, facts);
    }
    list_sort(graph->corrections, compare_corrections);
    return graph;
}

/* Of a class's columns, the one with the fewest values is taken to have its values in all. */
double holo_rows_of(const HoloJoinGraph *graph, HoloInputSet set)
{
    double rows = 1;
    FOR_EACH_INPUT(input, set)
    rows = Min(rows * graph->vertices[input].rows, 1e250);
    ListCell *cell;
    foreach (cell, graph->classes) {
        const HoloKeyClass *class = lfirst(cell);
        double fewest = 0;
        FOR_EACH_INPUT(input, class->inputs & set)
        {
            rows /= fewest > 0 ? Max(fewest, class->distinct[input]) : 1;
            fewest = fewest > 0 ? Min(fewest, class->distinct[input]) : class->distinct[input];
        }
    }
    foreach (cell, graph->edges)
        if ((((HoloEdge *)lfirst(cell))->inputs & ~set) == 0)
            rows *= ((HoloEdge *)lfirst(cell))->selectivity;

    /* Three inputs that share a composite key are joined by it twice, not three times. */
    HoloInputSet corrected = 0;
    foreach (cell, graph->corrections) {
        const HoloEdge *correction = lfirst(cell);
        if ((correction->inputs & ~set) != 0 || (correction->inputs & ~corrected) == 0)
            continue;
        rows *= correction->selectivity;
        corrected |= correction->inputs;
    }
    return Max(rows, 1);
}

bool holo_share_key(const HoloJoinGraph *graph, HoloInputSet left, HoloInputSet right)
{
    FOR_EACH_INPUT(input, left)
    if ((graph->vertices[input].neighbours & right) != 0)
        return true;
    ListCell *cell;
    foreach (cell, graph->edges) {
        const HoloInputSet *sides = ((HoloEdge *)lfirst(cell))->sides;
        if (sides[0] != 0 && (((sides[0] & ~left) | (sides[1] & ~right)) == 0 ||
                              ((sides[0] & ~right) | (sides[1] & ~left)) == 0))
            return true;
    }
    return false;
}

/* The member of the largest input: a filter on it spares the most. */
static Expr *member_in(const HoloJoinGraph *graph, const HoloKeyClass *class, HoloInputSet set)
{
    int best = pg_rightmost_one_pos64(class->inputs & set);
    FOR_EACH_INPUT(input, class->inputs & set)
    if (graph->vertices[input].rows > graph->vertices[best].rows)
        best = (int)input;
    return class->members[best];
}

static Expr *equality_of(const HoloKeyClass *class, Expr *left, Expr *right)
{
    OpExpr *test = makeNode(OpExpr);
    *test = *class->test;
    test->args = list_make2(left, right);
    if (is_on_integers(test)) {
        test->opno =
            get_opfamily_member(INTEGER_BTREE_FAM_OID, getBaseType(exprType((Node *)left)),
                                getBaseType(exprType((Node *)right)), BTEqualStrategyNumber);
        test->opfuncid = get_opcode(test->opno);
    }
    return (Expr *)test;
}

List *holo_conditions_between(const HoloJoinGraph *graph, HoloInputSet left, HoloInputSet right)
{
    List *conditions = NIL;
    ListCell *cell;
    foreach (cell, graph->classes) {
        const HoloKeyClass *class = lfirst(cell);
        if ((class->inputs & left) != 0 && (class->inputs & right) != 0)
            conditions = lappend(conditions, equality_of(class, member_in(graph, class, left),
                                                         member_in(graph, class, right)));
    }
    foreach (cell, graph->edges) {
        const HoloEdge *edge = lfirst(cell);
        bool was_applied = ((edge->inputs & ~left) == 0 && pg_popcount64(left) > 1) ||
                           ((edge->inputs & ~right) == 0 && pg_popcount64(right) > 1);
        if ((edge->inputs & ~(left | right)) == 0 && !was_applied)
            conditions = lappend(conditions, edge->condition);
    }
    return conditions;
}
