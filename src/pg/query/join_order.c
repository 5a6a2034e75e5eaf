/* The cheapest tree of pairs: over every split of every set for a few inputs, and otherwise
 * greedily. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "port/pg_bitutils.h"

#include "core/exec/join_table.h"
#include "pg/query/bounds.h"
#include "pg/query/join_graph.h"
#include "pg/region/binder.h"
#include "pg/region/equality.h"

#define MOST_EXHAUSTIVE_INPUTS 10

/* Roughly, in nanoseconds a row. A table of more than CACHED_ROWS misses the cache. */
#define PROBE_COST 1.5
#define MISS_COST 3.0
#define CACHED_ROWS 100000.0

#define MANY_CANDIDATES 10

/* A join with no key is ruinous if an estimate of a few rows is wrong. */
#define DOUBT_ROWS 1000.0

typedef struct Tree {
    HoloInputSet set; /* 0 if it cannot be joined by itself */
    double rows;
    double cost;
    const struct Tree *probe;
    const struct Tree *build;
} Tree;

static const HoloVertex *vertex_of(const HoloJoinGraph *graph, const Tree *tree)
{
    return &graph->vertices[pg_rightmost_one_pos64(tree->set)];
}

static bool is_attached(const HoloJoinGraph *graph, const Tree *tree)
{
    return (tree->set & graph->inner) == 0;
}

/* How many pairs of rows must be looked at. Negative if the two cannot be joined so. */
static double pairs_of(const HoloJoinGraph *graph, const Tree *probe, const Tree *build,
                       double rows)
{
    if (!is_attached(graph, probe) && !is_attached(graph, build))
        return holo_share_key(graph, probe->set, build->set)
                   ? rows
                   : (probe->rows + DOUBT_ROWS) * (build->rows + DOUBT_ROWS);

    bool builds_attached = is_attached(graph, build);
    const Tree *outer = builds_attached ? probe : build;
    const HoloVertex *vertex = vertex_of(graph, builds_attached ? build : probe);
    HoloRole role = vertex->step->role;
    if (is_attached(graph, outer) || (vertex->needs & ~outer->set) != 0 ||
        (!builds_attached && vertex->step->mark != NULL))
        return -1;
    double candidates = vertex->step->rows / Max(vertex->key_distinct, 1);
    if (builds_attached && role != HOLO_LEFT) /* a row stops at its first match */
        candidates = vertex->key_distinct > 0 ? 1 : sqrt(candidates);
    return outer->rows * candidates;
}

/* Replaces `best`, which has the set and its rows, if this way of joining is cheaper. */
static void consider(const HoloJoinGraph *graph, const Tree *probe, const Tree *build, Tree *best)
{
    double pairs =
        probe->set != 0 && build->set != 0 ? pairs_of(graph, probe, build, best->rows) : -1;
    if (pairs < 0)
        return;
    double miss = MISS_COST * build->rows / (build->rows + CACHED_ROWS);
    double cost = probe->cost + build->cost + HOLO_BUILD_COST * build->rows +
                  (PROBE_COST + miss) * probe->rows +
                  (HOLO_PAIR_COST + miss) * Max(pairs, best->rows);
    if (best->probe == NULL || cost < best->cost)
        *best = (Tree){probe->set | build->set, best->rows, cost, probe, build};
}

static Tree leaf_of(const HoloJoinGraph *graph, int input)
{
    return (Tree){.set = holo_only(input), .rows = graph->vertices[input].step->rows};
}

static const Tree *search_all(const HoloJoinGraph *graph)
{
    HoloInputSet all = holo_only(graph->count) - 1;
    Tree *trees = palloc0((all + 1) * sizeof *trees);
    for (HoloInputSet set = 1; set <= all; set++) {
        if (pg_popcount64(set) == 1) {
            trees[set] = leaf_of(graph, pg_rightmost_one_pos64(set));
            continue;
        }
        trees[set].rows = holo_rows_of(graph, set);
        for (HoloInputSet part = (set - 1) & set; part != 0; part = (part - 1) & set)
            consider(graph, &trees[part], &trees[set & ~part], &trees[set]);
    }
    return &trees[all];
}

/* Each step takes the join that gives the fewest rows for those that go in. */
static const Tree *search_greedily(const HoloJoinGraph *graph)
{
    Tree *trees[64];
    int count = graph->count;
    for (int i = 0; i < count; i++)
        *(trees[i] = palloc(sizeof(Tree))) = leaf_of(graph, i);
    for (; count > 1; count--) {
        CHECK_FOR_INTERRUPTS();
        Tree *best = palloc0(sizeof *best);
        double best_growth = INFINITY;
        int places[2] = {0};
        for (int i = 0; i < count; i++)
            for (int other = 0; other < i; other++) {
                Tree tree = {.rows = holo_rows_of(graph, trees[i]->set | trees[other]->set)};
                consider(graph, trees[i], trees[other], &tree);
                consider(graph, trees[other], trees[i], &tree);
                if (tree.set == 0)
                    continue;
                double growth =
                    pairs_of(graph, tree.probe, tree.build, tree.rows) / tree.probe->rows;
                if (best->set == 0 || growth < best_growth) {
                    *best = tree;
                    best_growth = growth;
                    places[0] = other;
                    places[1] = i;
                }
            }
        trees[places[0]] = best;
        trees[places[1]] = trees[count - 1];
    }
    return trees[0];
}

static HoloStep *filter_of(HoloStep *step, List *conditions, double rows)
{
    HoloStep *filter = holo_filtered(step, holo_in_order_of_cost(conditions));
    filter->rows = Max(rows, 1);
    return filter;
}

/* Takes the role, and the conditions, of whichever side has one. */
static HoloStep *make_pair(HoloStep *probe, HoloStep *build, List *conditions)
{
    HoloStep *pair = holo_step(HOLO_STEP_PAIR, list_make2(probe, build));
    pair->builds_attached = probe->role == HOLO_INNER || probe->role == HOLO_FULL;
    const HoloStep *attached = pair->builds_attached ? build : probe;
    pair->joins_as = attached->role;
    pair->columns = attached->mark != NULL ? list_make1(attached->mark) : NIL;
    conditions = list_concat(list_concat_copy(probe->on, build->on), conditions);

    Bitmapset *probe_columns = holo_columns_given(probe);
    Bitmapset *build_columns = holo_columns_given(build);
    ListCell *cell;
    foreach (cell, conditions) {
        HoloEquality equality;
        bool is_key = list_length(pair->keys) < HOLO_MOST_JOIN_KEYS &&
                      holo_is_equality_of(lfirst(cell), probe_columns, build_columns, &equality);
        if (is_key) {
            pair->keys = lappend(pair->keys, equality.left);
            pair->exprs = lappend(pair->exprs, equality.right);
        }
        if (!is_key || equality.needs_test)
            pair->conditions = lappend(pair->conditions, lfirst(cell));
    }
    pair->conditions = holo_in_order_of_cost(pair->conditions);
    return pair;
}

/* Where each row has many candidates, it is best to store the side that inequalities can search. */
static void choose_sorted_side(HoloStep *pair)
{
    HoloStep *probe = linitial(pair->inputs);
    HoloStep *build = lsecond(pair->inputs);
    if (pair->keys != NIL && pair->pairs < MANY_CANDIDATES * (probe->rows + build->rows))
        return;
    int bounds = list_length(holo_bounds_on(build, pair->conditions));
    bool gives_pairs = pair->joins_as == HOLO_INNER || pair->joins_as == HOLO_LEFT;
    if (gives_pairs && list_length(holo_bounds_on(probe, pair->conditions)) > bounds) {
        List *keys = pair->keys;
        pair->keys = pair->exprs;
        pair->exprs = keys;
        pair->inputs = list_make2(build, probe);
        pair->builds_attached = build->role == HOLO_INNER;
        bounds = 1;
    }
    if (pair->keys == NIL && gives_pairs)
        pair->pairs = bounds > 0 ? pair->rows : probe->rows * build->rows;
    else if (bounds > 0 && pair->builds_attached && !gives_pairs)
        pair->pairs = probe->rows;
}

static HoloStep *steps_of(const HoloJoinGraph *graph, const Tree *tree)
{
    if (tree->probe == NULL)
        return vertex_of(graph, tree)->step;
    List *conditions = holo_conditions_between(graph, tree->probe->set, tree->build->set);
    bool is_inner = !is_attached(graph, tree->probe) && !is_attached(graph, tree->build);
    HoloStep *pair = make_pair(steps_of(graph, tree->probe), steps_of(graph, tree->build),
                               is_inner ? conditions : NIL);
    pair->rows = tree->rows;
    pair->pairs = pairs_of(graph, tree->probe, tree->build, tree->rows);
    choose_sorted_side(pair);
    return filter_of(pair, is_inner ? NIL : conditions, tree->rows);
}

static HoloStep *order_full_join(HoloStep *join)
{
    HoloStep *left = linitial(join->inputs);
    HoloStep *right = lsecond(join->inputs);
    HoloStep *pair =
        left->rows >= right->rows ? make_pair(left, right, NIL) : make_pair(right, left, NIL);
    pair->rows = Max(left->rows, right->rows);
    return pair;
}

HoloStep *holo_order_join(HoloStep *join, const HoloColumnFacts *facts)
{
    HoloStep *top = holo_first_input(join);
    if (list_length(join->inputs) > 1 && top->role != HOLO_FULL) {
        const HoloJoinGraph *graph = holo_join_graph(join, facts);
        top = steps_of(graph, graph->count <= MOST_EXHAUSTIVE_INPUTS ? search_all(graph)
                                                                     : search_greedily(graph));
    } else {
        top = top->role == HOLO_FULL ? order_full_join(join) : top;
        double rows = top->rows;
        ListCell *cell;
        foreach (cell, join->conditions)
            rows *= holo_selectivity(lfirst(cell), facts);
        top = filter_of(top, join->conditions, rows);
    }
    holo_pass_role(join, top);
    return top;
}
