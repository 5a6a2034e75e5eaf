/* Window functions, and the clauses that amount to them. */
#include "pg/region/clauses.h"

#include "access/transam.h"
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
    List *later_clauses;
    bool has_frame; /* some function of the clause reads it */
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

static Expr *constant_argument(HoloBinder *binder, Expr *expr)
{
    if (holo_columns_used(expr) != NULL || !holo_accepts(expr))
        holo_refuse(binder, "an offset or a count that is not the same for every row");
    return expr;
}

static void bind_frame(const HoloScope *scope, const WindowClause *clause, HoloStep *window)
{
    if (Max(clause->startInRangeFunc, clause->endInRangeFunc) >= FirstGenbkiObjectId)
        holo_refuse(scope->binder, "a RANGE frame with an offset of this type");
    window->frame =
        list_make2(constant_argument(scope->binder, holo_resolve(scope, clause->startOffset)),
                   constant_argument(scope->binder, holo_resolve(scope, clause->endOffset)));
    window->frame_options = clause->frameOptions & ~(FRAMEOPTION_NONDEFAULT | FRAMEOPTION_BETWEEN);
}

void holo_frame_partitions(HoloStep *window)
{
    window->frame = list_make2(NULL, NULL);
    window->frame_options = FRAMEOPTION_ROWS | FRAMEOPTION_START_UNBOUNDED_PRECEDING |
                            FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
}

/* Whether a bad offset that no function reads is an error depends on PostgreSQL's version. */
static void check_unread_offset(const HoloScope *scope, const WindowClause *clause, Node *written)
{
    const Const *offset = holo_resolve(scope, written);
    if (offset != NULL &&
        (!IsA(offset, Const) || offset->constisnull ||
         (!(clause->frameOptions & FRAMEOPTION_RANGE) && DatumGetInt64(offset->constvalue) < 0)))
        holo_refuse(scope->binder, "a frame that no function reads, and that may not be valid");
}

/* The step before serves again if it differs by no more than a frame that nothing reads. */
static HoloStep *step_for(Windowing *windowing, bool reads_frame)
{
    const WindowClause *clause = windowing->clause;
    HoloStep *last = windowing->last;
    HoloStep *own = window_by(windowing->scope, windowing->bound,
                              list_concat_copy(clause->partitionClause, clause->orderClause),
                              list_length(clause->partitionClause));
    windowing->has_frame |= reads_frame;
    if (reads_frame)
        bind_frame(windowing->scope, clause, own);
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

static List *keys_of(const WindowClause *clause)
{
    return list_concat_unique(list_copy(clause->partitionClause), clause->orderClause);
}

/* PostgreSQL does not sort again for such a window, and so reads its input only as far as needed.
 */
static bool has_streaming_successor(const Windowing *windowing)
{
    ListCell *cell;
    foreach (cell, windowing->later_clauses) {
        List *keys = keys_of(lfirst(cell));
        if (equal(keys, list_truncate(keys_of(windowing->clause), list_length(keys))))
            return true;
    }
    return false;
}

/* A condition on one of these lets PostgreSQL stop computing the rest of a partition. */
static bool has_rising_function(Node *node, void *context)
{
    if (node == NULL || !IsA(node, WindowFunc))
        return node != NULL && expression_tree_walker(node, has_rising_function, context);
    const WindowFunc *function = (WindowFunc *)node;
    return function->winagg ? function->winfnoid == F_COUNT_ || function->winfnoid == F_COUNT_ANY
                            : function->args == NIL || function->winfnoid == F_NTILE;
}

static bool has_conditions(const Query *query)
{
    const FromExpr *from = query->jointree;
    return from->quals != NULL || list_length(from->fromlist) > 1 ||
           (from->fromlist != NIL && IsA(linitial(from->fromlist), JoinExpr));
}

/* Whether the engine might compute the window for rows that PostgreSQL would never reach. */
static bool may_overrun(const Windowing *windowing)
{
    bool is_limited = false;
    bool is_filtered = false;
    for (const HoloScope *scope = windowing->scope; scope != NULL; scope = scope->parent) {
        if (scope->query == NULL)
            continue;
        is_limited |= scope->query->limitCount != NULL;
        is_filtered |= scope != windowing->scope && has_conditions(scope->query);
    }
    return (is_limited && has_streaming_successor(windowing)) ||
           (is_filtered && has_rising_function((Node *)windowing->scope->query->targetList, NULL));
}

static Expr *bind_aggregate(Windowing *windowing, const WindowFunc *function)
{
    Aggref *call =
        call_with(function, function->wintype, argument_of(function, 0), argument_of(function, 1));
    call->aggcollid = function->wincollid;
    call->inputcollid = function->inputcollid;
    call->aggfilter = function->aggfilter;
    if (!holo_can_aggregate(call) && !holo_is_sorted_aggregate(call)) {
        holo_decline_expr("a window of ", (Expr *)call);
        holo_refuse(windowing->scope->binder, "an aggregate");
    }
    if (!holo_accepts(function->args))
        holo_refuse(windowing->scope->binder, "an expression");
    if (may_overrun(windowing) &&
        holo_may_fail(lappend(list_copy(function->args), function->aggfilter)))
        holo_refuse(windowing->scope->binder, "a window's argument that might fail in unread rows");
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
    if (holo_columns_used(distance) != NULL && holo_may_fail(distance))
        holo_refuse(windowing->scope->binder, "a distance that might fail in unread rows");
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
        constant_argument(windowing->scope->binder, argument_of(function, 0));
        break;
    case F_ROW_NUMBER:
    case F_RANK_:
    case F_DENSE_RANK_:
    case F_PERCENT_RANK_:
    case F_CUME_DIST_:
        break;
    case F_NTH_VALUE:
        constant_argument(windowing->scope->binder, argument_of(function, 1));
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
        windowing.later_clauses = list_copy_tail(clauses, foreach_current_index(cell) + 1);
        windowing.has_frame = false;
        bound->outputs = (List *)bind_functions((Node *)bound->outputs, &windowing);
        if (windowing.has_frame)
            continue;
        check_unread_offset(scope, windowing.clause, windowing.clause->startOffset);
        check_unread_offset(scope, windowing.clause, windowing.clause->endOffset);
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
