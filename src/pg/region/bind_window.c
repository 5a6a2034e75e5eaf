/* Window functions, and the clauses that amount to them. */
#include "pg/region/clauses.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/require.h"

typedef struct Windowing {
    const HoloScope *scope;
    HoloBound *bound;
    const WindowClause *clause;
    HoloStep *last;
    const WindowFunc *function;
} Windowing;

static HoloStep *window_over(const HoloBound *bound, int partition_count)
{
    HoloStep *window = holo_step(HOLO_STEP_WINDOW, list_make1(bound->join));
    window->number = partition_count;
    return window;
}

/* The first `partition_count` clauses partition it. */
static HoloStep *window_by(const HoloScope *scope, const HoloBound *bound, List *clauses,
                           int partition_count)
{
    HoloStep *window = window_over(bound, partition_count);
    ListCell *cell;
    foreach (cell, clauses)
        holo_add_sort_key(scope->binder, window,
                          holo_output_for(scope, bound->outputs, lfirst(cell)), lfirst(cell));
    return window;
}

/* The step before serves again if it differs by no more than a frame that nothing reads. */
static HoloStep *step_for(Windowing *windowing, bool reads_frame)
{
    const WindowClause *clause = windowing->clause;
    HoloStep *last = windowing->last;
    HoloStep *own = window_by(windowing->scope, windowing->bound,
                              list_concat_copy(clause->partitionClause, clause->orderClause),
                              list_length(clause->partitionClause));
    if (reads_frame || clause->startOffset != NULL || clause->endOffset != NULL)
        holo_bind_frame(windowing->scope, clause, own);
    if (!reads_frame)
        own->frame = NIL;
    if (last == NULL || last->number != own->number || !equal(last->keys, own->keys) ||
        !equal(last->details, own->details) ||
        (last->frame != NIL && own->frame != NIL &&
         (last->frame_options != own->frame_options || !equal(last->frame, own->frame)))) {
        windowing->bound->join = holo_join_of(own);
        return windowing->last = own;
    }
    if (reads_frame) {
        last->frame = own->frame;
        last->frame_options = own->frame_options;
    }
    return last;
}

/* The function at hand, with other arguments. `second` may be NULL. */
static Aggref *call_with(const WindowFunc *function, Oid type, Expr *first, Expr *second)
{
    Aggref *call = (Aggref *)holo_make_aggregate(function->winfnoid, type, first);
    if (second != NULL) {
        call->args = lappend(call->args, makeTargetEntry(second, 2, NULL, false));
        call->aggargtypes = lappend_oid(call->aggargtypes, exprType((Node *)second));
    }
    return call;
}

static Expr *define(Windowing *windowing, Aggref *call, bool reads_frame)
{
    return (Expr *)holo_define(windowing->scope->binder, step_for(windowing, reads_frame),
                               (Expr *)call);
}

static Expr *argument_of(const WindowFunc *function, int index)
{
    return index < list_length(function->args) ? list_nth(function->args, index) : NULL;
}

static Expr *positive_constant(const Windowing *windowing, Expr *expr)
{
    const Const *number = (Const *)expr;
    if (!IsA(expr, Const) || number->constisnull || DatumGetInt32(number->constvalue) <= 0)
        holo_refuse(windowing->scope->binder, "ntile or nth_value without a positive constant");
    return expr;
}

/*
 * PostgreSQL computes an argument only once it reaches a row, and the engine does so for all rows
 * first. They differ if the frames leave a row out, or if a limit or a cursor stops short.
 */
static void check_eager(const Windowing *windowing, List *exprs)
{
    if (holo_may_fail(exprs))
        holo_refuse(windowing->scope->binder, "a window's argument that might fail in unread rows");
}

static Expr *bind_aggregate(Windowing *windowing, const WindowFunc *function)
{
    Aggref *call =
        call_with(function, function->wintype, argument_of(function, 0), argument_of(function, 1));
    call->aggcollid = function->wincollid;
    call->inputcollid = function->inputcollid;
    call->aggfilter = function->aggfilter;
    if (!holo_can_aggregate(call)) {
        holo_decline_expr("a window of ", (Expr *)call);
        holo_refuse(windowing->scope->binder, "an aggregate");
    }
    check_eager(windowing, lappend(list_copy(function->args), function->aggfilter));
    return define(windowing, call, true);
}

static bool is_shift(Oid function)
{
    return function == F_LAG_ANYELEMENT || function == F_LAG_ANYELEMENT_INT4 ||
           function == F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE || function == F_LEAD_ANYELEMENT ||
           function == F_LEAD_ANYELEMENT_INT4 ||
           function == F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE;
}

/* An expression's value in the row that the function at hand picks. */
static Expr *pick(Windowing *windowing, Expr *expr)
{
    const WindowFunc *function = windowing->function;
    Aggref *call = call_with(function, exprType((Node *)expr), expr, argument_of(function, 1));
    call->aggcollid = exprCollation((Node *)expr);
    return define(windowing, call, !is_shift(function->winfnoid));
}

static Node *pick_columns(Node *node, void *windowing)
{
    if (node == NULL || IsA(node, Query))
        return node;
    return IsA(node, Var) ? (Node *)pick(windowing, (Expr *)node)
                          : expression_tree_mutator(node, pick_columns, windowing);
}

/* An argument that might fail is computed afterwards, from the columns of the picked row. */
static Expr *bind_pick(Windowing *windowing, const WindowFunc *function)
{
    Expr *value = argument_of(function, 0);
    Expr *distance = argument_of(function, 1);
    Expr *otherwise = argument_of(function, 2);
    windowing->function = function;
    if (!holo_accepts(distance))
        holo_refuse(windowing->scope->binder, "an expression");
    check_eager(windowing, list_make1(distance));
    if (otherwise == NULL && !holo_may_fail(value))
        return pick(windowing, value);
    if (!holo_accepts(list_make2(value, otherwise)))
        holo_refuse(windowing->scope->binder, "an expression");
    if (otherwise != NULL)
        otherwise = holo_choose(holo_is_not_null(distance), otherwise, NULL);
    CaseExpr *choice =
        (CaseExpr *)holo_choose(pick(windowing, (Expr *)makeBoolConst(true, false)),
                                (Expr *)pick_columns((Node *)value, windowing), otherwise);
    choice->casecollid = function->wincollid;
    return (Expr *)choice;
}

static Expr *bind_function(Windowing *windowing, const WindowFunc *function)
{
    if (function->winagg)
        return bind_aggregate(windowing, function);
    switch (function->winfnoid) {
    case F_NTILE:
        positive_constant(windowing, argument_of(function, 0));
        break;
    case F_ROW_NUMBER:
    case F_RANK_:
    case F_DENSE_RANK_:
    case F_PERCENT_RANK_:
    case F_CUME_DIST_:
        break;
    case F_NTH_VALUE:
        positive_constant(windowing, argument_of(function, 1));
        return bind_pick(windowing, function);
    case F_FIRST_VALUE:
    case F_LAST_VALUE:
        return bind_pick(windowing, function);
    default:
        if (!is_shift(function->winfnoid))
            holo_refuse(windowing->scope->binder, "this window function");
        return bind_pick(windowing, function);
    }
    return define(windowing, call_with(function, function->wintype, argument_of(function, 0), NULL),
                  false);
}

static Node *bind_functions(Node *node, void *argument)
{
    Windowing *windowing = argument;
    if (node == NULL || IsA(node, Query))
        return node;
    if (IsA(node, WindowFunc) && ((WindowFunc *)node)->winref == windowing->clause->winref)
        return (Node *)bind_function(windowing, (WindowFunc *)node);
    return expression_tree_mutator(node, bind_functions, argument);
}

static List *keys_of(const WindowClause *clause)
{
    return list_concat_unique(list_copy(clause->partitionClause), clause->orderClause);
}

/* PostgreSQL's order, which decides how rows come out, and how each window finds its peers. */
static int compare_windows(const ListCell *left, const ListCell *right)
{
    List *left_keys = keys_of(lfirst(left));
    List *right_keys = keys_of(lfirst(right));
    ListCell *left_key;
    ListCell *right_key;
    forboth (left_key, left_keys, right_key, right_keys) {
        const SortGroupClause *one = lfirst(left_key);
        const SortGroupClause *other = lfirst(right_key);
        if (one->tleSortGroupRef != other->tleSortGroupRef)
            return one->tleSortGroupRef > other->tleSortGroupRef ? -1 : 1;
        if (one->sortop != other->sortop)
            return one->sortop > other->sortop ? -1 : 1;
        if (one->nulls_first != other->nulls_first)
            return one->nulls_first ? -1 : 1;
    }
    return list_length(right_keys) - list_length(left_keys);
}

void holo_bind_windows(const HoloScope *scope, HoloBound *bound)
{
    Windowing windowing = {.scope = scope, .bound = bound};
    List *clauses = list_copy(scope->query->windowClause);
    list_sort(clauses, compare_windows);
    ListCell *cell;
    foreach (cell, clauses) {
        windowing.clause = lfirst(cell);
        bound->outputs = (List *)bind_functions((Node *)bound->outputs, &windowing);
    }
}

static Expr *row_number_in(HoloBinder *binder, HoloStep *window)
{
    return (Expr *)holo_define(binder, window, holo_make_aggregate(F_ROW_NUMBER, INT8OID, NULL));
}

void holo_bind_distinct_on(const HoloScope *scope, HoloBound *bound)
{
    HoloStep *compute = holo_step(HOLO_STEP_COMPUTE, list_make1(bound->join));
    holo_compute_fallible(scope->binder, compute, bound->outputs);
    if (compute->columns != NIL)
        bound->join = holo_join_of(compute);
    List *keys = scope->query->distinctClause;
    HoloStep *window =
        window_by(scope, bound, list_concat_unique(list_copy(keys), scope->query->sortClause),
                  list_length(keys));
    bound->join = holo_join_of(window);
    bound->join->conditions = list_make1(
        holo_call(F_INT8EQ, BOOLOID, row_number_in(scope->binder, window), holo_bigint(1)));
}

/* The left side's copies of a row come first, and so many of them are matched as the right has. */
void holo_bind_counted_rows(HoloBinder *binder, HoloBound *bound, const SetOperationStmt *operation,
                            Var *side)
{
    HoloStep *window = window_over(bound, list_length(bound->outputs));
    ListCell *key;
    ListCell *clause;
    forboth (key, bound->outputs, clause, operation->groupClauses)
        holo_add_sort_key(binder, window, lfirst(key), lfirst(clause));
    window->keys = lappend(window->keys, side);
    window->details = lappend(window->details, list_make2_int(false, false));
    holo_frame_partitions(window);

    Expr *matches =
        (Expr *)holo_define(binder, window, holo_make_aggregate(F_SUM_INT4, INT8OID, (Expr *)side));
    bound->join = holo_join_of(window);
    bound->join->conditions =
        list_make2(holo_call(F_INT4EQ, BOOLOID, (Expr *)side, holo_integer(0)),
                   holo_call(operation->op == SETOP_INTERSECT ? F_INT8LE : F_INT8GT, BOOLOID,
                             row_number_in(binder, window), matches));
}
