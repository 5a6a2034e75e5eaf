/* Telling the planner which expressions the engine can run. */
#include "pg/plan/translate.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/translate/functions.h"
#include "pg/translate/shape.h"

/* The evaluator recurses on threads, where nothing checks the stack. */
#define MAX_DEPTH 200

typedef struct Survey {
    HoloSupport support;
    Expr *culprit;
    int depth;
    bool in_case;
} Survey;

static bool needs_the_plan(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_Aggref:
    case T_GroupingFunc:
    case T_WindowFunc:
    case T_SubLink:
    case T_SubPlan:
    case T_AlternativeSubPlan:
    case T_PlaceHolderVar:
    case T_CurrentOfExpr:
        return true;
    case T_Param:
        return ((Param *)node)->paramkind != PARAM_EXTERN &&
               ((Param *)node)->paramkind != PARAM_EXEC;
    default:
        return expression_tree_walker(node, needs_the_plan, unused);
    }
}

static HoloSupport support_of_constant(Expr *expr)
{
    Node *node = (Node *)expr;
    return IsA(expr, Const) || !(needs_the_plan(node, NULL) || contain_volatile_functions(node) ||
                                 expression_returns_set(node))
               ? HOLO_NATIVE
               : HOLO_UNSUPPORTED;
}

/* For operands that PostgreSQL may skip: evaluating them anyway must be harmless. */
static bool are_trivial(List *operands)
{
    ListCell *cell;
    foreach (cell, operands) {
        Node *operand = lfirst(cell);
        if (operand != NULL && !IsA(operand, Var) && !IsA(operand, Const) && !IsA(operand, Param))
            return false;
    }
    return true;
}

static bool cannot_host_all(Node *node, void *unused)
{
    return node != NULL && (IsA(node, CoerceToDomain) || !holo_can_host_node((Expr *)node) ||
                            expression_tree_walker(node, cannot_host_all, unused));
}

/* Whether holo_fallback_for can run the node. */
static bool can_host(Expr *expr)
{
    const SubscriptingRef *subscript = (SubscriptingRef *)expr;
    const RowCompareExpr *rows = (RowCompareExpr *)expr;
    switch (nodeTag(expr)) {
    case T_DistinctExpr:
    case T_NullIfExpr:
        return func_strict(holo_function_of(expr)) && holo_can_host_node(expr);
    case T_FuncExpr:
    case T_OpExpr:
    case T_ScalarArrayOpExpr:
    case T_CoerceViaIO:
        return holo_can_host_node(expr);
    case T_MinMaxExpr:
    case T_ArrayExpr:
    case T_RowExpr:
    case T_FieldSelect:
    case T_NullTest:
        return true;
    case T_ArrayCoerceExpr:
        return !cannot_host_all((Node *)((ArrayCoerceExpr *)expr)->elemexpr, NULL);
    case T_SubscriptingRef:
        return subscript->refassgnexpr == NULL;
    case T_RowCompareExpr:
        return are_trivial(rows->largs) && are_trivial(rows->rargs) && holo_can_host_node(expr);
    default:
        return false;
    }
}

/* Of a node that varies, apart from its operands. */
static HoloSupport support_of_node(Expr *expr, bool in_case)
{
    switch (nodeTag(expr)) {
    case T_Var:
        return ((Var *)expr)->varattno > 0 && ((Var *)expr)->varlevelsup == 0 ? HOLO_NATIVE
                                                                              : HOLO_UNSUPPORTED;
    case T_BoolExpr:
    case T_BooleanTest:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
    case T_RelabelType:
        return HOLO_NATIVE;
    case T_NullTest:
        return ((NullTest *)expr)->argisrow ? HOLO_HOSTED : HOLO_NATIVE;
    case T_ScalarArrayOpExpr:
        if (holo_expr_varies(lsecond(((ScalarArrayOpExpr *)expr)->args), in_case) &&
            holo_quantifier_for((ScalarArrayOpExpr *)expr, in_case) == NULL)
            return can_host(expr) ? HOLO_HOSTED : HOLO_UNSUPPORTED;
        break;
    default:
        break;
    }
    return holo_function_for(expr, in_case) != NULL ? HOLO_NATIVE
           : can_host(expr)                         ? HOLO_HOSTED
                                                    : HOLO_UNSUPPORTED;
}

static void survey_expr(Survey *survey, Expr *expr);

static void survey_case(Survey *survey, const CaseExpr *expr)
{
    bool in_case = survey->in_case;
    if (expr->arg != NULL)
        survey_expr(survey, expr->arg);
    ListCell *cell;
    foreach (cell, expr->args) {
        survey->in_case = in_case || expr->arg != NULL;
        survey_expr(survey, lfirst_node(CaseWhen, cell)->expr);
        survey->in_case = in_case;
        survey_expr(survey, lfirst_node(CaseWhen, cell)->result);
    }
    survey_expr(survey, expr->defresult);
}

static void survey_expr(Survey *survey, Expr *expr)
{
    bool varies = holo_expr_varies(expr, survey->in_case);
    HoloSupport support = survey->depth >= MAX_DEPTH ? HOLO_UNSUPPORTED
                          : varies                   ? support_of_node(expr, survey->in_case)
                                                     : support_of_constant(expr);
    if (support < survey->support) {
        survey->support = support;
        survey->culprit = expr;
    }
    if (!varies || survey->support == HOLO_UNSUPPORTED)
        return;

    check_stack_depth();
    survey->depth++;
    if (IsA(expr, CaseExpr)) {
        survey_case(survey, (CaseExpr *)expr);
    } else {
        List *operands = holo_operands_of(expr);
        ListCell *cell;
        foreach (cell, operands)
            survey_expr(survey, lfirst(cell));
    }
    survey->depth--;
}

HoloSupport holo_expr_support(Expr *expr, Expr **culprit)
{
    Survey survey = {.support = HOLO_NATIVE};
    survey_expr(&survey, expr);
    if (survey.support != HOLO_NATIVE && culprit != NULL)
        *culprit = survey.culprit;
    return survey.support;
}
