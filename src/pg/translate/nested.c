/* Functions of jsonb and of arrays. */
#include "pg/translate/functions.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "core/expr/arrays.h"
#include "core/expr/json.h"
#include "pg/translate/elements.h"

/* The node's kernel works on the elements of this expression. */
static const HoloExpr *bind_elements_of(const HoloBinding *binding, const void *array)
{
    HoloElements *elements = HOLO_NEW(binding->arena, HoloElements);
    binding->node->prepared = elements;
    holo_elements_of(exprType(array), binding->collation, elements);
    return binding->node;
}

static const HoloExpr *bind_last(const HoloBinding *binding)
{
    return bind_elements_of(binding, llast(binding->arguments));
}

static const HoloExpr *bind_result(const HoloBinding *binding)
{
    return bind_elements_of(binding, binding->call);
}

#define JSON(name, kind, variant, traits)                                                          \
    {                                                                                              \
        F_##name, variant, traits, &holo_json_##kind##_kernel, NULL                                \
    }
#define MEASURE(name, measure)                                                                     \
    {                                                                                              \
        F_##name, measure, 0, &holo_array_measure_kernel, NULL                                     \
    }
#define RELATION(name, relation)                                                                   \
    {                                                                                              \
        F_##name, relation, HOLO_EQUATED, &holo_array_relation_kernel, bind_last                   \
    }

const HoloFunction holo_nested_functions[] = {
    JSON(JSONB_OBJECT_FIELD, step, 0, 0),
    JSON(JSONB_OBJECT_FIELD_TEXT, step, HOLO_JSON_AS_TEXT, 0),
    JSON(JSONB_ARRAY_ELEMENT, step, 0, 0),
    JSON(JSONB_ARRAY_ELEMENT_TEXT, step, HOLO_JSON_AS_TEXT, 0),
    JSON(JSONB_EXTRACT_PATH, path, 0, 0),
    JSON(JSONB_EXTRACT_PATH_TEXT, path, HOLO_JSON_AS_TEXT, 0),
    JSON(JSONB_CONTAINS, contains, 0, 0),
    JSON(JSONB_CONTAINED, contains, 1, 0),
    JSON(JSONB_EXISTS, exists, HOLO_ONE_KEY, 0),
    JSON(JSONB_EXISTS_ANY, exists, HOLO_ANY_KEY, 0),
    JSON(JSONB_EXISTS_ALL, exists, HOLO_ALL_KEYS, 0),
    JSON(JSONB_TYPEOF, type, 0, 0),
    JSON(JSONB_ARRAY_LENGTH, length, 0, HOLO_CAN_FAIL),
    JSON(BOOL_JSONB, boolean, 0, HOLO_CAN_FAIL),
    JSON(INT2_JSONB, number, 0, HOLO_CAN_FAIL),
    JSON(INT4_JSONB, number, 0, HOLO_CAN_FAIL),
    JSON(INT8_JSONB, number, 0, HOLO_CAN_FAIL),
    JSON(NUMERIC_JSONB, number, 0, HOLO_CAN_FAIL),
    JSON(FLOAT4_JSONB, number, 4, HOLO_CAN_FAIL),
    JSON(FLOAT8_JSONB, number, 8, HOLO_CAN_FAIL),

    MEASURE(CARDINALITY, HOLO_CARDINALITY),
    MEASURE(ARRAY_NDIMS, HOLO_DIMENSION_COUNT),
    MEASURE(ARRAY_LENGTH, HOLO_DIMENSION_LENGTH),
    MEASURE(ARRAY_LOWER, HOLO_LOWER_BOUND),
    MEASURE(ARRAY_UPPER, HOLO_UPPER_BOUND),
    RELATION(ARRAYCONTAINS, HOLO_CONTAINS),
    RELATION(ARRAYCONTAINED, HOLO_IS_CONTAINED),
    RELATION(ARRAYOVERLAP, HOLO_OVERLAPS),
    {.oid = InvalidOid},
};

static bool is_array(Oid type)
{
    return holo_element_type_of(type, &(HoloElementType){0});
}

static const HoloFunction *subscript_for(const SubscriptingRef *subscript)
{
    static const HoloFunction of_document = {.kernel = &holo_json_subscript_kernel};
    static const HoloFunction of_array = {.kernel = &holo_array_subscript_kernel,
                                          .bind = bind_last};
    if (subscript->refassgnexpr != NULL || subscript->reflowerindexpr != NIL)
        return NULL;
    return subscript->refcontainertype == JSONBOID ? &of_document
           : is_array(subscript->refcontainertype) ? &of_array
                                                   : NULL;
}

static bool only_relabels(const ArrayCoerceExpr *cast)
{
    const RelabelType *each = (const RelabelType *)cast->elemexpr;
    return IsA(each, RelabelType) && IsA(each->arg, CaseTestExpr);
}

const HoloFunction *holo_nested_function_for(const Expr *expr)
{
    static const HoloFunction make = {
        .traits = HOLO_CAN_FAIL, .kernel = &holo_array_make_kernel, .bind = bind_result};
    static const HoloFunction relabel = {.kernel = &holo_array_relabel_kernel, .bind = bind_result};
    if (IsA(expr, SubscriptingRef))
        return subscript_for((const SubscriptingRef *)expr);
    if (!is_array(exprType((const Node *)expr)))
        return NULL;
    if (IsA(expr, ArrayExpr))
        return ((const ArrayExpr *)expr)->multidims ? NULL : &make;
    return only_relabels((const ArrayCoerceExpr *)expr) ? &relabel : NULL;
}
