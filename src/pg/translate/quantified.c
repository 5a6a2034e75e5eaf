/* IN, ANY and ALL over an array. */
#include "pg/translate/translator.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "core/expr/compare.h"
#include "pg/bridge/datum.h"
#include "pg/translate/functions.h"
#include "pg/translate/shape.h"

/* Other operators than = and <> get a node for each element, up to this many. */
#define MAX_EXPANDED 256

typedef struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    Datum *datums;
    bool *nulls;
    int count;
} Elements;

static Elements elements_of(HoloValue bytes, HoloArena *arena)
{
    Datum datum = holo_value_to_datum((HoloDatumType){HOLO_BYTES, -1}, bytes, arena);
    ArrayType *array = (ArrayType *)DatumGetPointer(datum);
    Elements elements = {.type = ARR_ELEMTYPE(array)};
    char alignment;
    get_typlenbyvalalign(elements.type, &elements.length, &elements.by_value, &alignment);
    deconstruct_array(array, elements.type, elements.length, elements.by_value, alignment,
                      &elements.datums, &elements.nulls, &elements.count);
    return elements;
}

static const HoloExpr *as_set(const HoloExpr *scalar, const Elements *elements,
                              HoloSetOptions options, HoloArena *arena)
{
    HoloDatumType type = holo_datum_type(elements->type);
    HoloValue *values = HOLO_ARRAY(arena, HoloValue, elements->count);
    uint32 count = 0;
    for (int i = 0; i < elements->count; i++) {
        options.has_null |= elements->nulls[i];
        if (!elements->nulls[i])
            values[count++] = holo_value_from_datum(type, elements->datums[i], arena);
    }
    HoloExpr *node = holo_expr_create(HOLO_EXPR_CALL, HOLO_INT, &scalar, 1, arena);
    node->kernel = &holo_member_kernel;
    node->prepared = holo_set_create(options, values, count, arena);
    return holo_expr_finish(node);
}

static const HoloExpr *as_connective(HoloTranslator *translator, const ScalarArrayOpExpr *expr,
                                     const HoloExpr *scalar, const Elements *elements)
{
    const HoloExpr **tests = HOLO_ARRAY(translator->arena, const HoloExpr *, elements->count);
    for (int i = 0; i < elements->count; i++) {
        Const *element = makeConst(elements->type, -1, expr->inputcollid, elements->length,
                                   elements->datums[i], elements->nulls[i], elements->by_value);
        Expr *test = make_opclause(expr->opno, BOOLOID, false, linitial(expr->args),
                                   (Expr *)element, InvalidOid, expr->inputcollid);
        const HoloExpr *operands[] = {scalar, holo_translate(translator, (Expr *)element)};
        tests[i] = holo_translate_call(translator, test, operands);
    }
    return holo_translate_logic(translator, expr->useOr ? HOLO_EXPR_OR : HOLO_EXPR_AND, tests,
                                (uint32)elements->count);
}

/* Returns NULL if it must be hosted. */
static const HoloExpr *as_native(HoloTranslator *translator, ScalarArrayOpExpr *expr,
                                 const HoloExpr *const *operands)
{
    const HoloFunction *function = holo_function_for((Expr *)expr, translator->case_value != NULL);
    HoloValue array;
    if (function == NULL || !holo_expr_value(operands[1], &array))
        return NULL;
    Elements elements = elements_of(array, translator->arena);
    if (elements.count == 0)
        return operands[0]->can_fail ? NULL
                                     : as_connective(translator, expr, operands[0], &elements);

    HoloSetOptions options = {.type = operands[0]->type, .is_negated = !expr->useOr};
    if (holo_is_plain_equality(function, &options.is_padded) &&
        expr->useOr == (function->variant == HOLO_EQUAL))
        return as_set(operands[0], &elements, options, translator->arena);
    return elements.count <= MAX_EXPANDED ? as_connective(translator, expr, operands[0], &elements)
                                          : NULL;
}

const HoloExpr *holo_translate_quantified(HoloTranslator *translator, ScalarArrayOpExpr *expr,
                                          const HoloExpr *const *operands)
{
    HoloRecipe recipe = {
        .kind = HOLO_EXPR_CALL, .source = (Expr *)expr, .arguments = operands, .argument_count = 2};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL)
        *known = as_native(translator, expr, operands);
    return *known != NULL ? *known : holo_translate_call(translator, (Expr *)expr, operands);
}
