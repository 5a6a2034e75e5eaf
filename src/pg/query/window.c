/* A window's step as an operator. */
#include "pg/query/window.h"

#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "core/exec/steps.h"
#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/groups.h"
#include "pg/plan/translate.h"
#include "pg/region/binder.h"
#include "pg/translate/elements.h"
#include "pg/translate/shape.h"

typedef struct Functions {
    HoloAggregateParts parts;
    const Aggref *call;
    HoloWindowInputs inputs;
    HoloWindowFunction *items;
    uint32 count;
} Functions;

Expr *holo_store_input(HoloWindowInputs *inputs, Expr *expr)
{
    return (Expr *)holo_var_for(expr, (AttrNumber)(holo_place_in(&inputs->stored, expr) + 1));
}

Const *holo_window_constant(const HoloWindowInputs *inputs, Expr *expr)
{
    PlanState *parent = inputs->lowering->parent;
    Oid type = getBaseType(exprType((Node *)expr));
    Const *constant = makeNullConst(type, -1, InvalidOid);
    ExprState *state =
        holo_prepare_as(inputs->lowering->user, expr, parent->state->es_param_list_info);
    Datum value = ExecEvalExprSwitchContext(state, parent->ps_ExprContext, &constant->constisnull);
    if (!constant->constisnull)
        constant->constvalue = datumCopy(value, constant->constbyval, constant->constlen);
    return constant;
}

static const HoloExpr *column_for(Functions *functions, Expr *expr)
{
    return holo_translate(functions->inputs.translator, holo_store_input(&functions->inputs, expr));
}

static Node *store_columns(Node *node, void *inputs)
{
    return node != NULL && IsA(node, Var) ? (Node *)holo_store_input(inputs, (Expr *)node)
                                          : expression_tree_mutator(node, store_columns, inputs);
}

/* What might fail is computed after the sort, and only as frames reach its rows. */
static const HoloExpr *input_for(Functions *functions, Expr *expr)
{
    if (expr == NULL)
        return NULL;
    if (holo_columns_used(expr) != NULL &&
        (functions->call->aggkind != AGGKIND_NORMAL || !holo_may_fail(expr)))
        return column_for(functions, expr);
    return holo_translate(functions->inputs.translator,
                          (Expr *)store_columns((Node *)expr, &functions->inputs));
}

static Expr *filtered(const Aggref *call, Expr *expr)
{
    return call->aggfilter != NULL
               ? holo_choose(call->aggfilter, expr != NULL ? expr : holo_integer(1), NULL)
               : expr;
}

/* No column of a region has a negative number. */
static AttrNumber number_of_result(uint32 function)
{
    return (AttrNumber)(-2 * ((int)function + 1));
}

static AttrNumber add_function(Functions *functions, HoloWindowFunction function)
{
    functions->items[functions->count] = function;
    return number_of_result(functions->count++);
}

/* Every aggregate ignores NULLs, so a FILTER need only make more of them. */
static AttrNumber add_aggregate(HoloAggregateParts *parts, HoloAggregate aggregate, Expr *argument)
{
    Functions *functions = (Functions *)parts;
    HoloWindowFunction function = {.kind = HOLO_FRAME_AGGREGATE,
                                   .argument =
                                       input_for(functions, filtered(functions->call, argument)),
                                   .aggregate = aggregate.kind,
                                   .order = aggregate.order,
                                   .prefers_first = functions->call->aggtype == BPCHAROID};
    for (uint32 i = 0; aggregate.kind < HOLO_LEAST && i < functions->count; i++) {
        const HoloWindowFunction *other = &functions->items[i];
        if (other->kind == function.kind && other->aggregate == function.aggregate &&
            other->argument == function.argument)
            return number_of_result(i);
    }
    return add_function(functions, function);
}

/* False for one of the engine's own aggregates. */
static bool classify(Oid oid, HoloWindowFunction *function)
{
    static const struct {
        Oid oid;
        HoloWindowKind kind;
        int number;
    } known[] = {
        {.oid = F_ROW_NUMBER, .kind = HOLO_ROW_NUMBER},
        {.oid = F_RANK_, .kind = HOLO_RANK},
        {.oid = F_DENSE_RANK_, .kind = HOLO_DENSE_RANK},
        {.oid = F_PERCENT_RANK_, .kind = HOLO_PERCENT_RANK},
        {.oid = F_CUME_DIST_, .kind = HOLO_CUME_DIST},
        {F_NTILE, HOLO_NTILE, 1},
        {F_LAG_ANYELEMENT, HOLO_SHIFTED_VALUE, -1},
        {F_LAG_ANYELEMENT_INT4, HOLO_SHIFTED_VALUE, -1},
        {F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE, HOLO_SHIFTED_VALUE, -1},
        {F_LEAD_ANYELEMENT, HOLO_SHIFTED_VALUE, 1},
        {F_LEAD_ANYELEMENT_INT4, HOLO_SHIFTED_VALUE, 1},
        {F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE, HOLO_SHIFTED_VALUE, 1},
        {F_FIRST_VALUE, HOLO_NTH_VALUE, 1},
        {F_NTH_VALUE, HOLO_NTH_VALUE, 1},
        {.oid = F_LAST_VALUE, .kind = HOLO_LAST_VALUE},
        {.oid = F_ARRAY_AGG_ANYNONARRAY, .kind = HOLO_PACKED_VALUES},
        {.oid = F_STRING_AGG_TEXT_TEXT, .kind = HOLO_CONCATENATION},
        {.oid = F_STRING_AGG_BYTEA_BYTEA, .kind = HOLO_CONCATENATION},
        {.oid = F_MODE, .kind = HOLO_MODE},
        {.oid = F_PERCENTILE_DISC__FLOAT8_ANYELEMENT, .kind = HOLO_DISCRETE_PERCENTILE},
        {.oid = F_PERCENTILE_DISC_FLOAT8_ANYELEMENT, .kind = HOLO_DISCRETE_PERCENTILE},
        {.oid = F_PERCENTILE_CONT_FLOAT8_FLOAT8, .kind = HOLO_CONTINUOUS_PERCENTILE},
        {.oid = F_PERCENTILE_CONT__FLOAT8_FLOAT8, .kind = HOLO_CONTINUOUS_PERCENTILE},
        {.oid = F_PERCENTILE_CONT_FLOAT8_INTERVAL, .kind = HOLO_CONTINUOUS_PERCENTILE},
        {.oid = F_PERCENTILE_CONT__FLOAT8_INTERVAL, .kind = HOLO_CONTINUOUS_PERCENTILE},
    };
    for (size_t i = 0; i < lengthof(known); i++)
        if (known[i].oid == oid) {
            *function = (HoloWindowFunction){.kind = known[i].kind, .number = known[i].number};
            return true;
        }
    return false;
}

static void refuse_count(const HoloWindowFunction *function)
{
    bool is_ntile = function->kind == HOLO_NTILE;
    ereport(ERROR,
            (errcode(is_ntile ? ERRCODE_INVALID_ARGUMENT_FOR_NTILE
                              : ERRCODE_INVALID_ARGUMENT_FOR_NTH_VALUE),
             errmsg("argument of %s must be greater than zero", is_ntile ? "ntile" : "nth_value")));
}

/* Both complete a function, or return false if it is NULL for every row. */
static bool lower_positional(Functions *functions, HoloWindowFunction *function)
{
    const Aggref *call = functions->call;
    if (function->kind >= HOLO_SHIFTED_VALUE)
        function->argument = column_for(functions, holo_aggregate_argument(call));
    if (function->kind != HOLO_NTILE && list_length(call->args) < 2)
        return true;
    Expr *count = llast_node(TargetEntry, call->args)->expr;
    if (holo_columns_used(count) != NULL) {
        function->second = column_for(functions, count);
        return true;
    }
    const Const *constant = holo_window_constant(&functions->inputs, count);
    function->number *= DatumGetInt32(constant->constvalue);
    if (function->kind != HOLO_SHIFTED_VALUE && function->number <= 0)
        function->refuse = refuse_count;
    return !constant->constisnull;
}

static bool lower_collector(Functions *functions, HoloWindowFunction *function)
{
    const Aggref *call = functions->call;
    Node *value = (Node *)holo_aggregate_argument(call);
    Expr *second = list_length(call->args) > 1 ? lsecond_node(TargetEntry, call->args)->expr : NULL;
    function->argument = input_for(functions, filtered(call, (Expr *)value));
    function->is_once = call->aggkind != AGGKIND_NORMAL;
    function->drops_repeats = call->aggdistinct != NIL;
    holo_query_order_of(exprType(value), exprCollation(value), &function->order);
    if (function->kind == HOLO_PACKED_VALUES ||
        (second != NULL && type_is_array(exprType((Node *)second)))) {
        HoloElementType *elements = palloc(sizeof *elements);
        holo_element_type_of(call->aggtype, elements);
        function->elements = elements;
    }
    if (function->kind < HOLO_MODE)
        function->second = input_for(functions, filtered(call, second));
    if (function->kind <= HOLO_MODE)
        return true;

    const Const *fractions = holo_window_constant(&functions->inputs, second);
    if (!fractions->constisnull)
        holo_lower_percentile(&functions->inputs, exprType(value), fractions, function);
    return !fractions->constisnull;
}

/* The call, as an expression over the results of the functions that it needs. */
static Expr *express(Functions *functions, const HoloStep *window, const Aggref *call)
{
    HoloWindowFunction function;
    functions->call = call;
    if (!classify(call->aggfnoid, &function))
        return holo_express_aggregate(call, &functions->parts);
    if (!(function.kind > HOLO_FRAME_AGGREGATE ? lower_collector : lower_positional)(functions,
                                                                                     &function))
        return holo_null_like((const Expr *)call);

    /* With no keys there is a group even of no rows, and so a fraction to refuse. */
    if (function.is_once && function.refuse != NULL && function.shape == NULL &&
        window->number == 0)
        function.refuse(&function);
    return (Expr *)holo_var_for((const Expr *)call, add_function(functions, function));
}

/* The most that a condition lets a column be, or 0. */
static int64 bound_on(const Var *column, Expr *condition)
{
    Oid function = holo_function_of(condition);
    bool is_narrow = function == F_INT84LE || function == F_INT84LT || function == F_INT84EQ;
    if (!is_narrow && function != F_INT8LE && function != F_INT8LT && function != F_INT8EQ)
        return 0;
    const Const *bound = lsecond(holo_operands_of(condition));
    if (!equal(linitial(holo_operands_of(condition)), column) || !IsA(bound, Const) ||
        bound->constisnull)
        return 0;
    return is_narrow ? DatumGetInt32(bound->constvalue) : DatumGetInt64(bound->constvalue);
}

/* Ranks depend on no later row. An input that is computed might owe an error for a dropped one. */
uint32 holo_top_rows_of(const HoloStep *window, List *conditions)
{
    int64 top = 0;
    ListCell *column;
    ListCell *call;
    ListCell *condition;
    forboth (column, window->columns, call, window->exprs) {
        Oid function = lfirst_node(Aggref, call)->aggfnoid;
        if (function != F_ROW_NUMBER && function != F_RANK_)
            return 0;
        foreach (condition, conditions)
            top = top > 0 ? top : bound_on(lfirst(column), lfirst(condition));
    }
    bool is_computed = holo_first_input(window)->kind == HOLO_STEP_COMPUTE;
    return top > 0 && top < PG_INT32_MAX && !is_computed ? (uint32)top : 0;
}

/* A filter on a key that partitions the rows drops whole partitions. */
HoloLowered holo_lower_window(const HoloLowering *lowering, const HoloStep *window,
                              const Bitmapset *wanted, List *filters)
{
    List *partition = list_truncate(list_copy(window->keys), window->number);
    HoloLowered input = holo_lower_first_input(lowering, window, wanted,
                                               holo_filters_through(filters, partition, partition));
    List *kept = holo_vars_given(holo_first_input(window), wanted);
    HoloTranslator *translator = holo_translator_create(lowering->parent, lowering->user,
                                                        holo_worker_arena(lowering->run, 0));
    Functions functions = {{add_aggregate}, .inputs = {lowering, list_copy(kept), translator}};
    functions.items =
        palloc(sizeof *functions.items * HOLO_MOST_AGGREGATE_PARTS * list_length(window->exprs));
    List *outputs = list_copy(kept);
    ListCell *cell;
    foreach (cell, window->exprs)
        outputs = lappend(outputs, express(&functions, window, lfirst(cell)));

    HoloWindowPlan *plan = palloc(sizeof *plan);
    *plan = (HoloWindowPlan){.partition_count = window->number,
                             .functions = functions.items,
                             .function_count = functions.count,
                             .top = window->top,
                             .keeps_order = window->keeps_order};
    if (window->frame != NIL)
        holo_lower_frame(&functions.inputs, window, plan);
    plan->sort = holo_sort_plan(lowering, window, &input, functions.inputs.stored);

    HoloLowered results = {holo_window_operator(input.source, plan), holo_column_numbers(kept)};
    while ((uint32)list_length(results.columns) < plan->sort->outputs.count)
        results.columns = lappend_int(results.columns, 0);
    for (uint32 i = 0; i < functions.count; i++)
        results.columns = list_concat(results.columns,
                                      list_make2_int(number_of_result(i), number_of_result(i) + 1));
    const HoloPlan *final = holo_plan_over(lowering, &results, (HoloSpec){.outputs = outputs});
    return (HoloLowered){holo_compute_operator(results.source, final->outputs),
                         holo_column_numbers(list_concat(kept, window->columns))};
}
