#include "pg/translate/hosted.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "pg/bridge/datum.h"
#include "pg/plan/translate.h"
#include "pg/translate/shape.h"

struct HoloHosting {
    MemoryContext context;
    EState *estate;
    Oid user;
    MemoryContext row_context; /* made when first needed */
};

typedef struct Hosted {
    HoloFallback fallback;
    HoloHosting *hosting;
    Expr *expr;

    /* Set when first called. */
    ExprState *state;
    ExprContext *frame;
    HoloDatumType result_type;
    List *operands;
} Hosted;

HoloHosting *holo_hosting_create(PlanState *parent, Oid user)
{
    HoloHosting *hosting = palloc(sizeof *hosting);
    *hosting = (HoloHosting){CurrentMemoryContext, parent->state, user, NULL};
    return hosting;
}

ExprState *holo_prepare_as(Oid user, Expr *expr, ParamListInfo params)
{
    Oid caller;
    int security;
    GetUserIdAndSecContext(&caller, &security);
    SetUserIdAndSecContext(user, security | SECURITY_LOCAL_USERID_CHANGE);
    ExprState *volatile state = NULL;
    PG_TRY();
    {
        state = ExecInitExprWithParams(expr, params);
    }
    PG_FINALLY();
    {
        SetUserIdAndSecContext(caller, security);
    }
    PG_END_TRY();
    return state;
}

/* With no parent plan, so that the JIT is not spent on it. `operands` become its parameters. */
static void prepare(Hosted *hosted, Expr *expr, List *operands)
{
    HoloHosting *hosting = hosted->hosting;
    if (hosting->row_context == NULL)
        hosting->row_context =
            AllocSetContextCreate(hosting->context, "holo hosted row", ALLOCSET_DEFAULT_SIZES);

    /* Not registered with the executor, which would keep one for each rescan. */
    ExprContext *frame = makeNode(ExprContext);
    frame->ecxt_estate = hosting->estate;
    frame->ecxt_per_query_memory = hosting->context;
    frame->ecxt_per_tuple_memory = hosting->row_context;
    frame->ecxt_param_list_info = hosting->estate->es_param_list_info;
    frame->ecxt_param_exec_vals = operands == NIL
                                      ? hosting->estate->es_param_exec_vals
                                      : palloc0(sizeof(ParamExecData) * list_length(operands));
    hosted->frame = frame;
    hosted->operands = operands;
    hosted->result_type = holo_datum_type(exprType((Node *)expr));
    hosted->state = holo_prepare_as(hosting->user, expr, frame->ecxt_param_list_info);
}

/* Returns false for NULL. */
static bool compute(Hosted *hosted, HoloArena *arena, HoloValue *value)
{
    bool is_null;
    MemoryContext outer = MemoryContextSwitchTo(hosted->hosting->row_context);
    Datum datum = ExecEvalExpr(hosted->state, hosted->frame, &is_null);
    *value = is_null ? holo_blank_value(hosted->result_type.type)
                     : holo_value_from_datum(hosted->result_type, datum, arena);
    MemoryContextSwitchTo(outer);
    MemoryContextReset(hosted->hosting->row_context);
    return !is_null;
}

typedef struct Column {
    ParamExecData *param;
    Datum *datums;
    bool *nulls;
} Column;

/* Returns how many operands are not written into the expression as constants. */
static int convert_operands(const Hosted *hosted, const HoloVector *vectors, HoloArena *arena,
                            Column *columns)
{
    int count = 0;
    ListCell *cell;
    foreach (cell, hosted->operands) {
        if (IsA(lfirst(cell), Const))
            continue;
        const HoloVector *vector = &vectors[foreach_current_index(cell)];
        Column *column = &columns[count++];
        *column = (Column){&hosted->frame->ecxt_param_exec_vals[foreach_current_index(cell)],
                           HOLO_ARRAY(arena, Datum, vector->count),
                           HOLO_ARRAY(arena, bool, vector->count)};
        holo_vector_to_datums(holo_datum_type(exprType(lfirst(cell))), vector, arena,
                              column->datums, column->nulls);
    }
    return count;
}

static HoloVector call_hosted(HoloFallback *self, const HoloVector *arguments, uint32 count,
                              HoloArena *arena)
{
    Hosted *hosted = (Hosted *)self;
    if (hosted->state == NULL) {
        MemoryContext outer = MemoryContextSwitchTo(hosted->hosting->context);
        prepare(hosted, holo_with_operands_as_params(hosted->expr), holo_operands_of(hosted->expr));
        MemoryContextSwitchTo(outer);
    }
    Column *columns = HOLO_ARRAY(arena, Column, list_length(hosted->operands));
    int column_count = convert_operands(hosted, arguments, arena, columns);

    HoloType type = hosted->result_type.type;
    void *elements = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    HoloVector result = {.type = type, .count = count, .values = elements};
    for (uint32 row = 0; row < count; row++) {
        CHECK_FOR_INTERRUPTS();
        for (Column *column = columns; column < columns + column_count; column++) {
            column->param->value = column->datums[row];
            column->param->isnull = column->nulls[row];
        }
        HoloValue value;
        if (!compute(hosted, arena, &value)) {
            holo_set_bit(nulls, row);
            result.nulls = nulls;
        }
        holo_store_value(type, elements, row, value);
    }
    holo_vector_measure(&result);
    return result;
}

HoloFallback *holo_fallback_for(HoloHosting *hosting, Expr *expr, HoloArena *arena)
{
    Hosted *hosted = HOLO_NEW(arena, Hosted);
    hosted->fallback.call = call_hosted;
    hosted->hosting = hosting;
    hosted->expr = expr;
    return &hosted->fallback;
}

const HoloExpr *holo_constant_of(Oid type, Datum datum, bool is_null, HoloArena *arena)
{
    HoloDatumType held = holo_datum_type(type);
    if (is_null)
        return holo_expr_constant(held.type, NULL, arena);
    HoloValue value = holo_value_from_datum(held, datum, arena);
    return holo_expr_constant(held.type, &value, arena);
}

/* Several threads may have asked before the first got its answer. */
static HoloVector settle(HoloFallback *self, const HoloVector *arguments, uint32 count,
                         HoloArena *arena)
{
    if (self->settled == NULL) {
        HoloArena lasting = holo_arena(arena->memory);
        HoloVector *value = HOLO_NEW(&lasting, HoloVector);
        *value = call_hosted(self, arguments, count, &lasting);
        self->settled = value;
    }
    return *self->settled;
}

static bool may_run_queries(Node *node, void *estate)
{
    if (node == NULL)
        return false;
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC)
        return ((EState *)estate)->es_param_exec_vals[((Param *)node)->paramid].execPlan != NULL;
    return IsA(node, CoerceToDomain) || !holo_can_host_node((Expr *)node) ||
           expression_tree_walker(node, may_run_queries, estate);
}

static const HoloExpr *fold_now(Hosted *hosted, HoloArena *arena)
{
    HoloValue value;
    bool has_value = compute(hosted, arena, &value);
    return holo_expr_constant(hosted->result_type.type, has_value ? &value : NULL, arena);
}

/* Errors that a function raises for its arguments, and that leave nothing to clean up. */
static bool is_about_arguments(int sqlstate)
{
    int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
           category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
           category == ERRCODE_INVALID_SCHEMA_NAME || category == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

/* Returns NULL if it fails. */
static const HoloExpr *try_to_fold(Hosted *hosted, HoloArena *arena)
{
    MemoryContext context = CurrentMemoryContext;
    const HoloExpr *volatile constant = NULL;
    PG_TRY();
    {
        constant = fold_now(hosted, arena);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        if (!is_about_arguments(geterrcode()))
            PG_RE_THROW();
        FlushErrorState();
    }
    PG_END_TRY();
    return constant;
}

const HoloExpr *holo_fold(HoloHosting *hosting, Expr *expr, bool is_conditional, HoloArena *arena)
{
    Hosted *hosted = (Hosted *)holo_fallback_for(hosting, expr, arena);
    prepare(hosted, expr, NIL);

    /* A query's error cannot be put off. So it runs now, as for an index scan, or when reached. */
    hosted->fallback.runs_queries = may_run_queries((Node *)expr, hosting->estate);
    if (hosted->fallback.runs_queries) /* an InitPlan's result outlives a rescan */
        hosted->frame->ecxt_per_query_memory = hosting->estate->es_query_cxt;
    const HoloExpr *constant = !hosted->fallback.runs_queries ? try_to_fold(hosted, arena)
                               : is_conditional               ? NULL
                                                              : fold_now(hosted, arena);
    if (constant != NULL)
        return constant;
    HoloExpr *call = holo_expr_create(HOLO_EXPR_CALL, hosted->result_type.type, NULL, 0, arena);
    hosted->fallback.call = settle;
    call->fallback = &hosted->fallback;
    call->can_fail = true;
    return holo_expr_finish(call);
}
