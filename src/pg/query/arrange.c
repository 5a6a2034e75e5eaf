#include "pg/query/arrange.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/plan/groups.h"
#include "pg/query/presorted.h"
#include "pg/region/equality.h"

/* For an array of which nothing is known. */
#define DEFAULT_ELEMENTS 10

/* For a condition of which nothing is known. */
#define DEFAULT_SELECTIVITY 0.3

double holo_distinct_of(Expr *expr, double rows, const HoloColumnFacts *facts)
{
    if (holo_as_column(expr) != NULL)
        return Max(facts[holo_as_column(expr)->varattno].distinct, 1);
    double distinct = 1;
    Bitmapset *columns = holo_columns_used(expr);
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        distinct *= Max(facts[column].distinct, 1);
    return Max(Min(distinct, rows), 1);
}

double holo_selectivity(Expr *condition, const HoloColumnFacts *facts)
{
    HoloEquality equality;
    if (!holo_is_equality(condition, &equality))
        return DEFAULT_SELECTIVITY;
    double left = holo_distinct_of(equality.left, INFINITY, facts);
    double right = holo_distinct_of(equality.right, INFINITY, facts);
    Expr *more_varied = left > right ? equality.left : equality.right;
    bool joins =
        holo_columns_used(equality.left) != NULL && holo_columns_used(equality.right) != NULL;

    /* An expression, such as a time's day, may have far fewer values than its columns have. */
    return 1 / (joins && !equality.is_derived && holo_as_column(more_varied) == NULL
                    ? Min(left, right)
                    : Max(left, right));
}

/* Rows in the memtable are not sampled, so where they are most the planner's guess is the better.
 */
static void estimate_input(const HoloArranger *arranger, HoloStep *step)
{
    const HoloInput *input = arranger->inputs != NULL ? arranger->inputs[step->number] : NULL;
    double flushed = input != NULL ? holo_input_table_rows(input) : 0;
    bool is_flushed = flushed > Max(step->table_rows / 2, 0);
    double sampled = is_flushed ? holo_input_rows(input) : -1;
    if (sampled >= 0)
        step->rows = sampled;
    step->table_rows = Max(Max(step->table_rows, flushed), step->rows);
    double *shared = input != NULL ? holo_input_estimate_shared(input, &step->rows) : NULL;
    if (shared != NULL)
        step->table_rows = step->rows;

    ListCell *cell;
    foreach (cell, step->columns) {
        int index = foreach_current_index(cell);
        double distinct = list_nth_int(step->listed, index);
        if (distinct <= 0)
            distinct = shared != NULL ? shared[index]
                       : is_flushed   ? holo_input_distinct(input, index)
                                      : 0;
        if (distinct <= 0)
            distinct = list_nth_int(step->details, index);
        arranger->facts[lfirst_node(Var, cell)->varattno] = (HoloColumnFacts){
            distinct > 0 ? Min(distinct, step->table_rows) : step->table_rows, step->table_rows};
    }
}

/* Keys tend to depend on one another, so each after the most varied counts for less. */
double holo_count_groups(List *keys, double rows, const HoloColumnFacts *facts)
{
    double most = 1;
    double product = 1;
    ListCell *cell;
    foreach (cell, keys) {
        double distinct = holo_distinct_of(lfirst(cell), rows, facts);
        most = Max(most, distinct);
        product = Min(product * distinct, 1e100);
    }
    return keys == NIL ? 1 : Min(most * sqrt(product / most), rows);
}

static void estimate_columns(const HoloArranger *arranger, const HoloStep *step, List *exprs)
{
    ListCell *column;
    ListCell *expr;
    forboth (column, step->columns, expr, exprs) {
        HoloColumnFacts *facts = &arranger->facts[lfirst_node(Var, column)->varattno];
        double distinct = IsA(lfirst(expr), Aggref)
                              ? step->rows
                              : holo_distinct_of(lfirst(expr), step->rows, arranger->facts);
        *facts = (HoloColumnFacts){Max(facts->distinct, distinct), Max(step->rows, distinct)};
    }
}

static void estimate_domain(const HoloArranger *arranger, HoloStep *step)
{
    const HoloStep *numbering = arranger->numberings[step->number];
    step->rows = arranger->facts[step->number].distinct;
    estimate_columns(arranger, step, list_concat_copy(numbering->columns, numbering->keys));
}

/* For columns that a step makes up. */
static void assume_distinct(const HoloArranger *arranger, const HoloStep *step, double distinct)
{
    ListCell *cell;
    foreach (cell, step->columns)
        arranger->facts[lfirst_node(Var, cell)->varattno] = (HoloColumnFacts){distinct, step->rows};
}

static HoloStep *arrange(HoloArranger *arranger, HoloStep *step)
{
    check_stack_depth();
    double rows = 0;
    ListCell *cell;
    foreach (cell, step->inputs) {
        lfirst(cell) = arrange(arranger, lfirst(cell));
        rows += ((HoloStep *)lfirst(cell))->rows;
    }
    const Const *limit = (Const *)step->limit;
    switch (step->kind) {
    case HOLO_STEP_INPUT:
        estimate_input(arranger, step);
        break;
    case HOLO_STEP_JOIN:
        return holo_order_join(step, arranger->facts);
    case HOLO_STEP_NUMBER:
        arranger->numberings[step->number] = step;
        step->rows = rows;
        assume_distinct(arranger, step, holo_count_groups(step->keys, rows, arranger->facts));
        break;
    case HOLO_STEP_DOMAIN:
        estimate_domain(arranger, step);
        break;
    case HOLO_STEP_UNNEST:
        step->rows = rows * DEFAULT_ELEMENTS;
        assume_distinct(arranger, step, rows);
        break;
    case HOLO_STEP_UNION:
    case HOLO_STEP_EXPAND:
        step->rows =
            step->kind == HOLO_STEP_UNION ? rows : rows * (list_length(step->exprs) - step->number);
        foreach (cell, step->exprs)
            estimate_columns(arranger, step, lfirst(cell));
        break;
    default:
        step->rows = step->kind == HOLO_STEP_AGGREGATE
                         ? holo_count_groups(step->keys, rows, arranger->facts)
                         : rows;
        if (limit != NULL && IsA(limit, Const) && !limit->constisnull)
            step->rows = Min(rows, (double)DatumGetInt64(limit->constvalue));
        estimate_columns(arranger, step, step->exprs);
    }
    step->rows = Max(step->rows, 1);
    if (step->kind == HOLO_STEP_SORT)
        return holo_skip_needless_sort(step);
    return step->kind == HOLO_STEP_AGGREGATE ? holo_group_early(arranger, step) : step;
}

/* Queries do rely on the order that windows leave rows in, up to the next join, grouping or sort.
 */
static void note_order(HoloStep *step, bool is_seen)
{
    check_stack_depth();
    step->keeps_order |= is_seen;
    bool relays = step->kind == HOLO_STEP_COMPUTE || step->kind == HOLO_STEP_JOIN ||
                  step->kind == HOLO_STEP_UNION || step->kind == HOLO_STEP_UNNEST;
    bool sees =
        step->kind == HOLO_STEP_WINDOW || (step->kind == HOLO_STEP_SORT && step->keys == NIL);
    ListCell *cell;
    foreach (cell, step->inputs)
        note_order(lfirst(cell), sees || (relays && is_seen));
}

HoloStep *holo_arrange(HoloArranger *arranger, HoloStep *root)
{
    arranger->column_count = holo_last_column(root);
    arranger->facts = palloc0((arranger->column_count + 1) * sizeof(HoloColumnFacts));
    arranger->numberings = palloc0((arranger->column_count + 1) * sizeof(HoloStep *));
    root = arrange(arranger, root);
    note_order(root, true);
    return root;
}

Var *holo_add_column(HoloArranger *arranger, const Expr *expr, double rows)
{
    int number = ++arranger->column_count;
    arranger->facts = repalloc(arranger->facts, (number + 1) * sizeof(HoloColumnFacts));
    arranger->facts[number] = (HoloColumnFacts){rows, rows};
    return holo_var_for(expr, (AttrNumber)number);
}
