#include "pg/translate/translator.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/bridge/datum.h"
#include "pg/bridge/settings.h"
#include "pg/translate/functions.h"
#include "pg/translate/shape.h"

HoloTranslator *holo_translator_create(PlanState *parent, Oid user, HoloArena *arena)
{
    HoloTranslator *translator = HOLO_NEW(arena, HoloTranslator);
    translator->arena = arena;
    translator->context = CurrentMemoryContext;
    translator->is_conditional = true;
    translator->hosting = holo_hosting_create(parent, user);
    return translator;
}

static HoloRange range_of_type(HoloDatumType held)
{
    return holo_range_of_width(held.type == HOLO_INT ? held.length : (int)sizeof(int64));
}

static const HoloExpr *translate_var(HoloTranslator *translator, const Var *var)
{
    HoloDatumType held = holo_datum_type(var->vartype);
    uint32 column = (uint32)var->varattno - 1;
    HoloRecipe recipe = {
        .kind = HOLO_EXPR_COLUMN, .type = held.type, .detail = column, .collation = var->vartype};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL)
        *known = holo_expr_column(held.type, column, range_of_type(held), translator->arena);
    return *known;
}

static const HoloExpr *shared_constant(HoloTranslator *translator, const HoloExpr *node)
{
    if (node->kind != HOLO_EXPR_CONSTANT)
        return node;
    HoloRecipe recipe = {.kind = HOLO_EXPR_CONSTANT, .type = node->type, .constant = node};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL)
        *known = node;
    return *known;
}

static const HoloExpr *translate_constant(HoloTranslator *translator, Expr *expr)
{
    const Const *literal = (Const *)expr;
    if (IsA(expr, Const))
        return shared_constant(translator,
                               holo_constant_of(literal->consttype, literal->constvalue,
                                                literal->constisnull, translator->arena));
    HoloRecipe recipe = {.kind = HOLO_EXPR_CALL,
                         .detail = IsA(expr, Param) ? (uint32)((Param *)expr)->paramid : 0,
                         .source = expr};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL || ((*known)->kind != HOLO_EXPR_CONSTANT && !translator->is_conditional))
        *known =
            shared_constant(translator, holo_fold(translator->hosting, expr,
                                                  translator->is_conditional, translator->arena));
    return *known;
}

static const HoloExpr *make_logic(HoloTranslator *translator, HoloExprKind kind, unsigned variant,
                                  const HoloExpr *const *arguments, uint32 count)
{
    HoloType type = kind == HOLO_EXPR_CASE ? arguments[count - 1]->type : HOLO_INT;
    HoloRecipe recipe = {
        .kind = kind, .detail = variant, .arguments = arguments, .argument_count = count};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL) {
        HoloExpr *node = holo_expr_create(kind, type, arguments, count, translator->arena);
        node->variant = (int)variant;
        *known = holo_expr_finish(node);
    }
    return *known;
}

const HoloExpr *holo_translate_logic(HoloTranslator *translator, HoloExprKind kind,
                                     const HoloExpr *const *arguments, uint32 count)
{
    return make_logic(translator, kind, 0, arguments, count);
}

static const HoloExpr *negation(HoloTranslator *translator, const HoloExpr *node)
{
    return holo_translate_logic(translator, HOLO_EXPR_NOT, &node, 1);
}

static const HoloExpr *null_test(HoloTranslator *translator, const HoloExpr *node, bool wants_null)
{
    const HoloExpr *is_null = holo_translate_logic(translator, HOLO_EXPR_IS_NULL, &node, 1);
    return wants_null ? is_null : negation(translator, is_null);
}

/* The planner took the call for native, but its constants turned out to be beyond the kernel. */
static void refuse_if_required(const HoloFunction *function, const HoloExpr *node)
{
    for (uint32 i = 0; i < node->argument_count; i++) {
        const HoloExpr *argument = node->arguments[i];
        bool is_null = argument->kind == HOLO_EXPR_CONSTANT && argument->constant.nulls != NULL;
        if (is_null || (argument->kind == HOLO_EXPR_CALL && argument->argument_count == 0))
            return;
    }
    if (holo_settings.enable_vectorized == HOLO_VECTORIZED_REQUIRE)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("function %s cannot be vectorized for these arguments",
                               get_func_name(function->oid)),
                        errhint("Set \"holo.enable_vectorized\" to on to let PostgreSQL run it.")));
}

static HoloExpr *hosted_node(HoloTranslator *translator, Expr *call, const HoloRecipe *recipe)
{
    HoloDatumType held = holo_datum_type(exprType((Node *)call));
    HoloExpr *node = holo_expr_create(HOLO_EXPR_CALL, held.type, recipe->arguments,
                                      recipe->argument_count, translator->arena);
    node->range = range_of_type(held);
    node->fallback = holo_fallback_for(translator->hosting, call, translator->arena);
    node->can_fail = true;
    return node;
}

static const HoloExpr *make_call(HoloTranslator *translator, Expr *call,
                                 const HoloFunction *function, const HoloRecipe *recipe)
{
    if (function == NULL)
        return holo_expr_finish(hosted_node(translator, call, recipe));

    HoloExpr *node = hosted_node(translator, call, recipe);
    node->kernel = function->kernel;
    node->variant = function->variant;
    node->can_fail = (function->traits & HOLO_CAN_FAIL) != 0;
    HoloBinding binding = {node,
                           call,
                           holo_operands_of(call),
                           recipe->collation,
                           translator->arena,
                           translator->context};
    const HoloExpr *bound = function->bind != NULL ? function->bind(&binding) : node;
    if (bound != NULL)
        return bound == node ? holo_expr_finish(node) : bound;
    node = hosted_node(translator, call, recipe);
    refuse_if_required(function, node);
    return holo_expr_finish(node);
}

const HoloExpr *holo_translate_call(HoloTranslator *translator, Expr *call,
                                    const HoloExpr *const *operands)
{
    bool in_case = translator->case_value != NULL;
    const HoloFunction *function = IsA(call, ScalarArrayOpExpr)
                                       ? holo_quantifier_for((ScalarArrayOpExpr *)call, in_case)
                                       : holo_function_for(call, in_case);
    bool has_fixed_types = function != NULL && !IsA(call, ScalarArrayOpExpr) &&
                           OidIsValid(holo_function_of(call)) &&
                           (function->traits & HOLO_PRINTABLE) == 0;
    HoloRecipe recipe = {.kind = HOLO_EXPR_CALL,
                         .detail = holo_function_of(call),
                         .collation = holo_collation_of(call),
                         .source = has_fixed_types ? NULL : call,
                         .arguments = operands,
                         .argument_count = (uint32)list_length(holo_operands_of(call))};
    const HoloExpr **known = holo_known_node(translator, &recipe);
    if (*known == NULL)
        *known = make_call(translator, call, function, &recipe);
    return *known;
}

/* If `is_lazy`, rows may skip all but the first. */
static const HoloExpr **translate_list(HoloTranslator *translator, List *exprs, bool is_lazy)
{
    const HoloExpr **nodes = HOLO_ARRAY(translator->arena, const HoloExpr *, list_length(exprs));
    bool was_conditional = translator->is_conditional;
    ListCell *cell;
    foreach (cell, exprs) {
        nodes[foreach_current_index(cell)] = holo_translate(translator, lfirst(cell));
        translator->is_conditional |= is_lazy;
    }
    translator->is_conditional = was_conditional;
    return nodes;
}

static const HoloExpr *translate_bool(HoloTranslator *translator, const BoolExpr *expr)
{
    static const HoloExprKind kinds[] = {
        [AND_EXPR] = HOLO_EXPR_AND, [OR_EXPR] = HOLO_EXPR_OR, [NOT_EXPR] = HOLO_EXPR_NOT};
    return holo_translate_logic(translator, kinds[expr->boolop],
                                translate_list(translator, expr->args, true),
                                (uint32)list_length(expr->args));
}

static const HoloExpr *translate_boolean_test(HoloTranslator *translator, const BooleanTest *test)
{
    static const unsigned outcomes[] = {
        [IS_TRUE] = HOLO_TRUE,       [IS_NOT_TRUE] = HOLO_FALSE | HOLO_UNKNOWN,
        [IS_FALSE] = HOLO_FALSE,     [IS_NOT_FALSE] = HOLO_TRUE | HOLO_UNKNOWN,
        [IS_UNKNOWN] = HOLO_UNKNOWN, [IS_NOT_UNKNOWN] = HOLO_TRUE | HOLO_FALSE,
    };
    const HoloExpr *tested = holo_translate(translator, test->arg);
    return make_logic(translator, HOLO_EXPR_IS, outcomes[test->booltesttype], &tested, 1);
}

static const HoloExpr *translate_case(HoloTranslator *translator, const CaseExpr *expr)
{
    const HoloExpr *outer_value = translator->case_value;
    const HoloExpr *value = expr->arg != NULL ? holo_translate(translator, expr->arg) : outer_value;
    bool was_conditional = translator->is_conditional;
    const HoloExpr **parts =
        HOLO_ARRAY(translator->arena, const HoloExpr *, 2 * list_length(expr->args) + 1);
    uint32 count = 0;
    ListCell *cell;
    foreach (cell, expr->args) {
        translator->case_value = value;
        parts[count++] = holo_translate(translator, lfirst_node(CaseWhen, cell)->expr);
        translator->case_value = outer_value;
        translator->is_conditional = true;
        parts[count++] = holo_translate(translator, lfirst_node(CaseWhen, cell)->result);
    }
    parts[count++] = holo_translate(translator, expr->defresult);
    translator->is_conditional = was_conditional;
    return holo_translate_logic(translator, HOLO_EXPR_CASE, parts, count);
}

static const HoloExpr *translate_coalesce(HoloTranslator *translator, const CoalesceExpr *expr)
{
    const HoloExpr **values = translate_list(translator, expr->args, true);
    size_t last = (size_t)list_length(expr->args) - 1;
    const HoloExpr **parts = HOLO_ARRAY(translator->arena, const HoloExpr *, 2 * last + 1);
    for (size_t i = 0; i < last; i++) {
        parts[2 * i] = null_test(translator, values[i], false);
        parts[2 * i + 1] = values[i];
    }
    parts[2 * last] = values[last];
    return holo_translate_logic(translator, HOLO_EXPR_CASE, parts, (uint32)(2 * last + 1));
}

/* The plain comparison within IS DISTINCT FROM or NULLIF. */
static const HoloExpr *translate_equality(HoloTranslator *translator, const OpExpr *expr,
                                          const HoloExpr *const *operands)
{
    OpExpr *equality = makeNode(OpExpr);
    *equality = *expr;
    equality->xpr.type = T_OpExpr;
    equality->opresulttype = BOOLOID;
    equality->opcollid = InvalidOid;
    return holo_translate_call(translator, (Expr *)equality, operands);
}

static const HoloExpr *translate_distinct(HoloTranslator *translator, const OpExpr *expr)
{
    const HoloExpr **operands = translate_list(translator, expr->args, false);
    const HoloExpr *equal_values[] = {translate_equality(translator, expr, operands),
                                      null_test(translator, operands[0], false),
                                      null_test(translator, operands[1], false)};
    const HoloExpr *both_null[] = {null_test(translator, operands[0], true),
                                   null_test(translator, operands[1], true)};
    const HoloExpr *same[] = {holo_translate_logic(translator, HOLO_EXPR_AND, equal_values, 3),
                              holo_translate_logic(translator, HOLO_EXPR_AND, both_null, 2)};
    return negation(translator, holo_translate_logic(translator, HOLO_EXPR_OR, same, 2));
}

static const HoloExpr *translate_nullif(HoloTranslator *translator, const OpExpr *expr)
{
    const HoloExpr **operands = translate_list(translator, expr->args, false);
    const HoloExpr *null = holo_expr_constant(operands[0]->type, NULL, translator->arena);
    const HoloExpr *parts[] = {translate_equality(translator, expr, operands),
                               shared_constant(translator, null), operands[0]};
    return holo_translate_logic(translator, HOLO_EXPR_CASE, parts, 3);
}

/* PostgreSQL computes no subscript of a NULL. */
static const HoloExpr *translate_subscript(HoloTranslator *translator, Expr *expr)
{
    List *exprs = holo_operands_of(expr);
    bool was_conditional = translator->is_conditional;
    translator->is_conditional = true;
    const HoloExpr **operands = translate_list(translator, exprs, false);
    translator->is_conditional = was_conditional;
    const HoloExpr *element = holo_translate_call(translator, expr, operands);
    bool can_fail = false;
    for (int i = 0; i < list_length(exprs) - 1; i++)
        can_fail |= operands[i]->can_fail;
    if (!can_fail)
        return element;
    const HoloExpr *null = holo_expr_constant(element->type, NULL, translator->arena);
    const HoloExpr *parts[] = {null_test(translator, operands[list_length(exprs) - 1], true),
                               shared_constant(translator, null), element};
    return holo_translate_logic(translator, HOLO_EXPR_CASE, parts, 3);
}

const HoloExpr *holo_translate(HoloTranslator *translator, Expr *expr)
{
    check_stack_depth();
    if (!holo_expr_varies(expr, translator->case_value != NULL))
        return translate_constant(translator, expr);
    switch (nodeTag(expr)) {
    case T_Var:
        return translate_var(translator, (Var *)expr);
    case T_CaseTestExpr:
        return translator->case_value;
    case T_RelabelType:
        return holo_translate(translator, ((RelabelType *)expr)->arg);
    case T_BoolExpr:
        return translate_bool(translator, (BoolExpr *)expr);
    case T_BooleanTest:
        return translate_boolean_test(translator, (BooleanTest *)expr);
    case T_CaseExpr:
        return translate_case(translator, (CaseExpr *)expr);
    case T_CoalesceExpr:
        return translate_coalesce(translator, (CoalesceExpr *)expr);
    case T_DistinctExpr:
        return translate_distinct(translator, (OpExpr *)expr);
    case T_NullIfExpr:
        return translate_nullif(translator, (OpExpr *)expr);
    case T_SubscriptingRef:
        if (holo_subscripted_match(expr) == NULL)
            return translate_subscript(translator, expr);
        break;
    default:
        break;
    }
    const HoloExpr **operands = translate_list(translator, holo_operands_of(expr), false);
    if (IsA(expr, ScalarArrayOpExpr))
        return holo_translate_quantified(translator, (ScalarArrayOpExpr *)expr, operands);
    if (IsA(expr, NullTest) && !((NullTest *)expr)->argisrow)
        return null_test(translator, operands[0], ((NullTest *)expr)->nulltesttype == IS_NULL);
    return holo_translate_call(translator, expr, operands);
}

const HoloExpr *holo_translate_condition(HoloTranslator *translator, Expr *expr)
{
    translator->is_conditional = false;
    const HoloExpr *condition = holo_translate(translator, expr);
    translator->is_conditional = true;
    return condition;
}
