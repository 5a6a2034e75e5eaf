/* Comparison operators. */
#include "pg/translate/functions.h"

#include "catalog/pg_collation.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "core/expr/arrays.h"
#include "core/expr/compare.h"
#include "pg/translate/elements.h"

static const HoloExpr *bind_order(const HoloBinding *binding, Oid collation)
{
    HoloOrder *order = HOLO_NEW(binding->arena, HoloOrder);
    binding->node->prepared = order;
    return holo_query_order_of(exprType(linitial(binding->arguments)), collation, order)
               ? binding->node
               : NULL;
}

static const HoloExpr *bind_ordered(const HoloBinding *binding)
{
    return bind_order(binding, binding->collation);
}

static const HoloExpr *bind_padded_equality(const HoloBinding *binding)
{
    return bind_order(binding, C_COLLATION_OID);
}

static const HoloExpr *bind_nested_equality(const HoloBinding *binding)
{
    HoloOrder *order = HOLO_NEW(binding->arena, HoloOrder);
    *order = holo_equality_order_of(exprType(linitial(binding->arguments)));
    binding->node->prepared = order;
    return binding->node;
}

/* `name` is the start of the functions' names, which end in EQ, NE and so on. */
#define COMPARISON(oid, relations, traits, bind)                                                   \
    {                                                                                              \
        oid, relations, traits, &holo_compare_kernel, bind                                         \
    }
#define EQUALITIES(name, end, traits, bind)                                                        \
    COMPARISON(F_##name##EQ##end, HOLO_EQUAL, traits, bind),                                       \
        COMPARISON(F_##name##NE##end, HOLO_LESS | HOLO_GREATER, traits, bind)
#define INEQUALITIES(name, end, traits, bind)                                                      \
    COMPARISON(F_##name##LT##end, HOLO_LESS, traits, bind),                                        \
        COMPARISON(F_##name##LE##end, HOLO_LESS | HOLO_EQUAL, traits, bind),                       \
        COMPARISON(F_##name##GT##end, HOLO_GREATER, traits, bind),                                 \
        COMPARISON(F_##name##GE##end, HOLO_GREATER | HOLO_EQUAL, traits, bind)
#define BOUND(name, end, bind) EQUALITIES(name, end, 0, bind), INEQUALITIES(name, end, 0, bind)
#define PLAIN(name) BOUND(name, , NULL)

const HoloFunction holo_comparisons[] = {
    PLAIN(INT4),
    PLAIN(INT8),
    PLAIN(INT2),
    PLAIN(INT24),
    PLAIN(INT42),
    PLAIN(INT48),
    PLAIN(INT84),
    PLAIN(INT28),
    PLAIN(INT82),
    EQUALITIES(TEXT, , HOLO_DETERMINISTIC, NULL),
    INEQUALITIES(TEXT_, , HOLO_ORDERED, bind_ordered),
    PLAIN(DATE_),
    PLAIN(TIMESTAMP_),
    PLAIN(TIMESTAMPTZ_),
    BOUND(DATE_, _TIMESTAMP, holo_bind_mixed_times),
    BOUND(DATE_, _TIMESTAMPTZ, holo_bind_mixed_times),
    BOUND(TIMESTAMP_, _DATE, holo_bind_mixed_times),
    BOUND(TIMESTAMP_, _TIMESTAMPTZ, holo_bind_mixed_times),
    BOUND(TIMESTAMPTZ_, _DATE, holo_bind_mixed_times),
    BOUND(TIMESTAMPTZ_, _TIMESTAMP, holo_bind_mixed_times),
    PLAIN(NUMERIC_),
    PLAIN(FLOAT8),
    PLAIN(FLOAT4),
    PLAIN(FLOAT48),
    PLAIN(FLOAT84),
    PLAIN(BOOL),
    PLAIN(TIME_),
    PLAIN(UUID_),
    PLAIN(BYTEA),
    PLAIN(CASH_),
    EQUALITIES(BPCHAR, , HOLO_DETERMINISTIC, bind_padded_equality),
    INEQUALITIES(BPCHAR, , HOLO_ORDERED, bind_ordered),
    BOUND(INTERVAL_, , bind_ordered),
    EQUALITIES(JSONB_, , 0, bind_nested_equality),
    INEQUALITIES(JSONB_, , HOLO_ORDERED, bind_ordered),
    EQUALITIES(ARRAY_, , HOLO_EQUATED, bind_nested_equality),
    INEQUALITIES(ARRAY_, , HOLO_ORDERED, bind_ordered),
    EQUALITIES(ENUM_, , 0, NULL),
    EQUALITIES(CHAR, , 0, NULL),
    EQUALITIES(OID, , 0, NULL),
    {.oid = InvalidOid},
};

bool holo_is_plain_equality(const HoloFunction *function, bool *is_padded)
{
    *is_padded = function->bind == bind_padded_equality;
    return function->kernel == &holo_compare_kernel && (function->bind == NULL || *is_padded) &&
           (function->variant == HOLO_EQUAL || function->variant == (HOLO_LESS | HOLO_GREATER));
}

/* The comparison's own binder finds the order. */
static const HoloExpr *bind_quantifier(const HoloBinding *binding)
{
    HoloExpr *node = binding->node;
    const HoloFunction *comparison = holo_function_for(binding->call, false);
    HoloElements *elements = HOLO_NEW(binding->arena, HoloElements);
    if (!holo_element_type_of(exprType(lsecond(binding->arguments)), &elements->type) ||
        (comparison->bind != NULL && comparison->bind(binding) == NULL))
        return NULL;
    if (node->prepared != NULL)
        elements->order = *(const HoloOrder *)node->prepared;
    node->prepared = elements;
    node->variant =
        comparison->variant | (((ScalarArrayOpExpr *)binding->call)->useOr ? 0 : HOLO_FOR_ALL);
    return node;
}

const HoloFunction *holo_quantifier_for(ScalarArrayOpExpr *expr, bool in_case)
{
    static const HoloFunction quantifier = {.kernel = &holo_array_quantifier_kernel,
                                            .bind = bind_quantifier};
    const HoloFunction *comparison = holo_function_for((Expr *)expr, in_case);
    return comparison != NULL && comparison->kernel == &holo_compare_kernel &&
                   comparison->bind != holo_bind_mixed_times
               ? &quantifier
               : NULL;
}

const HoloFunction *holo_extreme_for(const MinMaxExpr *expr)
{
    static const HoloFunction extremes[] = {
        [IS_GREATEST] = {InvalidOid, HOLO_GREATER, HOLO_ORDERED, &holo_extreme_kernel,
                         bind_ordered},
        [IS_LEAST] = {InvalidOid, HOLO_LESS, HOLO_ORDERED, &holo_extreme_kernel, bind_ordered},
    };
    return &extremes[expr->op];
}
