/* A window's step as an operator. */
#include "pg/query/operators.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "core/exec/steps.h"
#include "core/exec/window.h"
#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/groups.h"
#include "pg/query/array_packer.h"
#include "pg/translate/shape.h"

typedef struct Functions {
    HoloAggregateParts parts;
    const Aggref *call;
    List *stored; /* the expressions that are sorted */
    HoloWindowFunction *items;
    uint32 count;
} Functions;

static uint32 store(Functions *functions, Expr *expr)
{
    return expr != NULL ? (uint32)holo_place_in(&functions->stored, expr) : HOLO_NO_COLUMN;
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
    const Aggref *call = functions->call;
    if (call->aggfilter != NULL)
        argument =
            holo_choose(call->aggfilter, argument != NULL ? argument : holo_integer(1), NULL);
    return add_function(functions,
                        (HoloWindowFunction){.kind = HOLO_FRAME_AGGREGATE,
                                             .argument = store(functions, argument),
                                             .aggregate = aggregate.kind,
                                             .order = aggregate.order,
                                             .prefers_first = call->aggtype == BPCHAROID});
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
        {.oid = F_PERCENTILE_DISC_FLOAT8_ANYELEMENT, .kind = HOLO_DISCRETE_PERCENTILE},
        {.oid = F_PERCENTILE_CONT_FLOAT8_FLOAT8, .kind = HOLO_CONTINUOUS_PERCENTILE},
    };
    for (size_t i = 0; i < lengthof(known); i++)
        if (known[i].oid == oid) {
            *function = (HoloWindowFunction){.kind = known[i].kind,
                                             .argument = HOLO_NO_COLUMN,
                                             .distance = HOLO_NO_COLUMN,
                                             .number = known[i].number};
            return true;
        }
    return false;
}

static HoloValue constant_of(const Aggref *call)
{
    const Const *constant = castNode(Const, llast_node(TargetEntry, call->args)->expr);
    if (constant->consttype == FLOAT8OID)
        return (HoloValue){.real = DatumGetFloat8(constant->constvalue)};
    const char *delimiter = TextDatumGetCString(constant->constvalue);
    return (HoloValue){.bytes = {delimiter, strlen(delimiter)}};
}

/* The call, as an expression over the results of the functions that it needs. */
static Expr *express(Functions *functions, const Aggref *call)
{
    HoloWindowFunction function;
    functions->call = call;
    if (!classify(call->aggfnoid, &function))
        return holo_express_aggregate(call, &functions->parts);
    if (function.kind >= HOLO_SHIFTED_VALUE)
        function.argument = store(functions, holo_aggregate_argument(call));
    function.drops_repeats = call->aggdistinct != NIL;
    if (function.kind == HOLO_PACKED_VALUES) {
        function.packer = holo_array_packer(exprType((Node *)holo_aggregate_argument(call)));
        function.presence = store(
            functions,
            call->aggfilter != NULL ? holo_choose(call->aggfilter, holo_integer(1), NULL) : NULL);
    } else if (function.kind > HOLO_FRAME_AGGREGATE) {
        function.constant = constant_of(call);
    } else if (function.kind == HOLO_NTILE || list_length(call->args) > 1) {
        Expr *number = llast_node(TargetEntry, call->args)->expr;
        if (IsA(number, Const) && !((Const *)number)->constisnull)
            function.number *= DatumGetInt32(((Const *)number)->constvalue);
        else
            function.distance = store(functions, number);
    }
    return (Expr *)holo_var_for((const Expr *)call, add_function(functions, function));
}

static HoloFrameEdge lower_edge(Functions *functions, const HoloStep *window, int side)
{
    int options = window->frame_options;
    if (options &
        (side == 0 ? FRAMEOPTION_START_UNBOUNDED_PRECEDING : FRAMEOPTION_END_UNBOUNDED_FOLLOWING))
        return (HoloFrameEdge){.kind = HOLO_EDGE_UNBOUNDED};
    Expr *offset = list_nth(window->frame, side);
    if (offset != NULL && (options & FRAMEOPTION_RANGE))
        return (HoloFrameEdge){HOLO_EDGE_VALUE, .column = store(functions, offset)};
    return (HoloFrameEdge){
        .kind = options & FRAMEOPTION_ROWS ? HOLO_EDGE_ROWS : HOLO_EDGE_GROUPS,
        .offset = offset != NULL ? DatumGetInt64(castNode(Const, offset)->constvalue) : 0};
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
    Functions functions = {{add_aggregate}, .stored = list_copy(kept)};
    functions.items =
        palloc(sizeof *functions.items * HOLO_MOST_AGGREGATE_PARTS * list_length(window->exprs));
    List *outputs = list_copy(kept);
    ListCell *cell;
    foreach (cell, window->exprs)
        outputs = lappend(outputs, express(&functions, lfirst(cell)));

    HoloWindowPlan *plan = palloc(sizeof *plan);
    *plan = (HoloWindowPlan){.partition_count = window->number,
                             .functions = functions.items,
                             .function_count = functions.count,
                             .top = window->top,
                             .keeps_order = window->keeps_order};
    if (window->frame != NIL) {
        plan->edges[0] = lower_edge(&functions, window, 0);
        plan->edges[1] = lower_edge(&functions, window, 1);
        plan->measure = store(&functions, lthird(window->frame));
    }
    plan->sort = holo_sort_plan(lowering, window, &input, functions.stored);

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
