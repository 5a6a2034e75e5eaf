#include "core/expr/node.h"

enum {
    HOSTED_COST = 100,
    MAX_COST = 1 << 20,
};

HoloType holo_expr_type(const HoloExpr *expr)
{
    return expr->type;
}

bool holo_expr_is_column(const HoloExpr *expr, uint32_t *column)
{
    if (expr->kind == HOLO_EXPR_COLUMN)
        *column = expr->column;
    return expr->kind == HOLO_EXPR_COLUMN;
}

bool holo_expr_can_fail(const HoloExpr *expr)
{
    return expr->can_fail;
}

HoloExpr *holo_expr_create(HoloExprKind kind, HoloType type, const HoloExpr *const *arguments,
                           uint32_t count, HoloArena *arena)
{
    HoloExpr *expr = HOLO_NEW(arena, HoloExpr);
    expr->kind = kind;
    expr->type = type;
    expr->range = (HoloRange){INT64_MIN, INT64_MAX};
    expr->argument_count = count;
    expr->arguments = HOLO_ARRAY(arena, const HoloExpr *, count);
    for (uint32_t i = 0; i < count; i++)
        expr->arguments[i] = arguments[i];
    return expr;
}

static void absorb(HoloExpr *expr, const HoloExpr *argument)
{
    expr->can_fail |= argument->can_fail;
    expr->has_calls |= argument->has_calls;
    expr->has_many_columns |= argument->has_many_columns;
    expr->cost = HOLO_MIN(expr->cost + argument->cost, MAX_COST);
    if (argument->sole_column == NULL)
        return;
    if (expr->sole_column != NULL && expr->sole_column->column != argument->sole_column->column)
        expr->has_many_columns = true;
    expr->sole_column = argument->sole_column;
}

const HoloExpr *holo_expr_finish(HoloExpr *expr)
{
    if (expr->kind == HOLO_EXPR_CALL) {
        expr->has_calls = true;
        expr->cost = expr->kernel != NULL ? expr->kernel->cost : HOSTED_COST;
    }
    for (uint32_t i = 0; i < expr->argument_count; i++)
        absorb(expr, expr->arguments[i]);
    if (expr->has_many_columns)
        expr->sole_column = NULL;
    return expr;
}

const HoloExpr *holo_expr_column(HoloType type, uint32_t column, HoloRange range, HoloArena *arena)
{
    HoloExpr *expr = holo_expr_create(HOLO_EXPR_COLUMN, type, NULL, 0, arena);
    expr->column = column;
    expr->range = range;
    expr->sole_column = expr;
    return expr;
}

const HoloExpr *holo_expr_constant(HoloType type, const HoloValue *value, HoloArena *arena)
{
    HoloExpr *expr = holo_expr_create(HOLO_EXPR_CONSTANT, type, NULL, 0, arena);
    expr->constant = holo_vector_constant(type, value, 1, arena);
    expr->range = (HoloRange){expr->constant.min, expr->constant.max};
    return expr;
}

bool holo_expr_value(const HoloExpr *expr, HoloValue *value)
{
    if (expr->kind != HOLO_EXPR_CONSTANT || holo_vector_is_null(&expr->constant, 0))
        return false;
    *value = holo_vector_value(&expr->constant, 0);
    return true;
}
