/* Judging conditions from zones, without reading any rows. */
#include "core/expr/kernel.h"

#define ANY_OUTCOME (HOLO_FALSE | HOLO_TRUE | HOLO_UNKNOWN)

/* The one argument that is not a constant, if no other is NULL either; otherwise NULL. */
static const HoloExpr *varying_argument(const HoloExpr *call)
{
    const HoloExpr *varying = NULL;
    for (uint32_t i = 0; i < call->argument_count; i++) {
        HoloValue unused;
        if (holo_expr_value(call->arguments[i], &unused))
            continue;
        if (varying != NULL)
            return NULL;
        varying = call->arguments[i];
    }
    return varying;
}

/* Carries bounds through a rising function, by running its kernel on them. */
static bool map_bounds(const HoloExpr *call, const HoloExpr *varying, HoloZone *zone)
{
    enum {
        MAX_ARGUMENTS = 3,
    };
    int64_t bounds[2] = {zone->min.integer, zone->max.integer};
    if (!zone->has_bounds || call->argument_count > MAX_ARGUMENTS ||
        !call->kernel->rises(call, bounds[0], bounds[1]))
        return false;
    HoloVector arguments[MAX_ARGUMENTS];
    for (uint32_t i = 0; i < call->argument_count; i++)
        arguments[i] = call->arguments[i] != varying
                           ? call->arguments[i]->constant
                           : (HoloVector){.type = HOLO_INT, .count = 2, .ints = bounds};
    int64_t mapped[2] = {0};
    HoloCall run = {.expr = call, .arguments = arguments, .count = 2, .ints = mapped};
    call->kernel->run(&run);
    zone->min.integer = mapped[0];
    zone->max.integer = mapped[1];
    return (run.declined[0] & 3) == 0;
}

/* False if nothing is known. If true, evaluating `expr` on the zone's rows cannot fail. */
static bool zone_of(const HoloExpr *expr, HoloZones *zones, HoloZone *zone)
{
    if (expr->kind == HOLO_EXPR_COLUMN) {
        *zone = zones->zone(zones, expr->column);
        return true;
    }
    if (expr->kernel == NULL || expr->kernel->rises == NULL)
        return false;
    const HoloExpr *varying = varying_argument(expr);
    return varying != NULL && varying->type == HOLO_INT && zone_of(varying, zones, zone) &&
           (!zone->has_values || map_bounds(expr, varying, zone));
}

static unsigned anything(const HoloExpr *expr)
{
    return ANY_OUTCOME | (expr->can_fail ? HOLO_FAILURE : 0);
}

static unsigned outcomes_of_call(const HoloExpr *call, HoloZones *zones)
{
    if (call->kernel == NULL || call->kernel->judge == NULL)
        return anything(call);
    const HoloExpr *varying = varying_argument(call);
    HoloZone zone;
    if (varying == NULL || !zone_of(varying, zones, &zone))
        return anything(call);
    unsigned outcomes = zone.has_nulls ? HOLO_UNKNOWN : 0;
    if (!zone.has_values)
        return outcomes;
    bool has_filters = varying->kind == HOLO_EXPR_COLUMN && zones->may_contain != NULL;
    return outcomes | call->kernel->judge(call, &zone, has_filters ? zones : NULL);
}

static unsigned outcomes_of_column(const HoloExpr *column, HoloZones *zones)
{
    HoloZone zone = zones->zone(zones, column->column);
    unsigned outcomes = zone.has_nulls ? HOLO_UNKNOWN : 0;
    if (zone.has_values && !(zone.has_bounds && zone.min.integer != 0))
        outcomes |= HOLO_FALSE;
    if (zone.has_values && !(zone.has_bounds && zone.max.integer == 0))
        outcomes |= HOLO_TRUE;
    return outcomes;
}

static unsigned outcomes_of(const HoloExpr *expr, HoloZones *zones);

static unsigned outcomes_of_connective(const HoloExpr *expr, HoloZones *zones)
{
    unsigned decisive = expr->kind == HOLO_EXPR_AND ? HOLO_FALSE : HOLO_TRUE;
    unsigned neutral = decisive ^ (HOLO_FALSE | HOLO_TRUE);
    unsigned outcomes = neutral;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        unsigned operand = outcomes_of(expr->arguments[i], zones);
        if ((operand & (neutral | HOLO_UNKNOWN)) == 0)
            return (outcomes & HOLO_FAILURE) | operand;
        outcomes = (outcomes & operand & neutral) | ((outcomes | operand) & ~neutral);
    }
    return outcomes;
}

static unsigned outcomes_of(const HoloExpr *expr, HoloZones *zones)
{
    HoloValue value;
    HoloZone zone;
    unsigned inner;
    switch (expr->kind) {
    case HOLO_EXPR_COLUMN:
        return outcomes_of_column(expr, zones);
    case HOLO_EXPR_CONSTANT:
        return !holo_expr_value(expr, &value) ? HOLO_UNKNOWN
               : value.integer != 0           ? HOLO_TRUE
                                              : HOLO_FALSE;
    case HOLO_EXPR_CALL:
        return outcomes_of_call(expr, zones);
    case HOLO_EXPR_AND:
    case HOLO_EXPR_OR:
        return outcomes_of_connective(expr, zones);
    case HOLO_EXPR_NOT:
        inner = outcomes_of(expr->arguments[0], zones);
        return (inner & (HOLO_UNKNOWN | HOLO_FAILURE)) |
               ((inner & HOLO_TRUE) != 0 ? HOLO_FALSE : 0) |
               ((inner & HOLO_FALSE) != 0 ? HOLO_TRUE : 0);
    case HOLO_EXPR_IS:
        inner = outcomes_of(expr->arguments[0], zones);
        return (inner & HOLO_FAILURE) | ((inner & (unsigned)expr->variant) != 0 ? HOLO_TRUE : 0) |
               ((inner & ANY_OUTCOME & ~(unsigned)expr->variant) != 0 ? HOLO_FALSE : 0);
    case HOLO_EXPR_IS_NULL:
        if (!zone_of(expr->arguments[0], zones, &zone))
            return anything(expr);
        return (zone.has_nulls ? HOLO_TRUE : 0) | (zone.has_values ? HOLO_FALSE : 0);
    default:
        return anything(expr);
    }
}

HoloVerdict holo_expr_judge(const HoloExpr *condition, HoloZones *zones)
{
    unsigned outcomes = outcomes_of(condition, zones);
    if ((outcomes & (HOLO_TRUE | HOLO_FAILURE)) == 0)
        return HOLO_NO_ROWS;
    return outcomes == HOLO_TRUE ? HOLO_ALL_ROWS : HOLO_SOME_ROWS;
}
