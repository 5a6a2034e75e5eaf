#include "pg/plan/require.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/regproc.h"

#include "pg/bridge/settings.h"

bool holo_is_required(void)
{
    return holo_settings.enable_vectorized == HOLO_VECTORIZED_REQUIRE;
}

bool holo_decline(const char *what)
{
    if (holo_is_required())
        ereport(ERROR,
                (errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("could not vectorize %s", what),
                 errhint("Set \"holo.enable_vectorized\" to on to have PostgreSQL run it.")));
    return false;
}

static const char *describe(Expr *expr)
{
    switch (nodeTag(expr)) {
    case T_Aggref:
        return psprintf("aggregate %s", format_procedure(((Aggref *)expr)->aggfnoid));
    case T_FuncExpr:
        return psprintf("function %s", format_procedure(((FuncExpr *)expr)->funcid));
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        return psprintf("operator %s", format_operator(((OpExpr *)expr)->opno));
    case T_ScalarArrayOpExpr:
        return psprintf("operator %s on an array",
                        format_operator(((ScalarArrayOpExpr *)expr)->opno));
    case T_SubPlan:
    case T_AlternativeSubPlan:
        return "a subquery";
    case T_Var:
        if (((Var *)expr)->varattno <= 0)
            return "a system column or whole-row reference";
        break;
    default:
        break;
    }
    return psprintf("an expression of type %s", format_type_be(exprType((Node *)expr)));
}

bool holo_decline_expr(const char *what, Expr *culprit)
{
    return holo_is_required() && holo_decline(psprintf("%s%s", what, describe(culprit)));
}

bool holo_accept_expr(Expr *expr)
{
    Expr *culprit = expr;
    HoloSupport support = holo_expr_support(expr, &culprit);
    if (support != HOLO_NATIVE)
        holo_decline_expr("", culprit);
    return support != HOLO_UNSUPPORTED;
}
