#include "pg/plan/build.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

Expr *holo_call(Oid function, Oid result_type, Expr *first, Expr *second)
{
    List *arguments = second != NULL ? list_make2(first, second) : list_make1(first);
    return (Expr *)makeFuncExpr(function, result_type, arguments, InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CALL);
}

Expr *holo_integer(int32 value)
{
    return (Expr *)makeConst(INT4OID, -1, InvalidOid, sizeof value, Int32GetDatum(value), false,
                             true);
}

Expr *holo_bigint(int64 value)
{
    return (Expr *)makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false,
                             FLOAT8PASSBYVAL);
}

Expr *holo_null_like(const Expr *expr)
{
    return (Expr *)makeNullConst(exprType((const Node *)expr), -1,
                                 exprCollation((const Node *)expr));
}

Expr *holo_as_numeric(Expr *expr)
{
    switch (exprType((Node *)expr)) {
    case INT2OID:
        return holo_call(F_NUMERIC_INT2, NUMERICOID, expr, NULL);
    case INT4OID:
        return holo_call(F_NUMERIC_INT4, NUMERICOID, expr, NULL);
    case INT8OID:
        return holo_call(F_NUMERIC_INT8, NUMERICOID, expr, NULL);
    default:
        return expr;
    }
}

Expr *holo_choose(Expr *condition, Expr *if_true, Expr *otherwise)
{
    CaseWhen *branch = makeNode(CaseWhen);
    branch->expr = condition;
    branch->result = if_true;
    CaseExpr *choice = makeNode(CaseExpr);
    choice->casetype = exprType((Node *)if_true);
    choice->casecollid = exprCollation((Node *)if_true);
    choice->args = list_make1(branch);
    choice->defresult = otherwise != NULL ? otherwise : holo_null_like(if_true);
    return (Expr *)choice;
}

Expr *holo_is_not_null(Expr *expr)
{
    NullTest *test = makeNode(NullTest);
    test->arg = expr;
    test->nulltesttype = IS_NOT_NULL;
    test->location = -1;
    return (Expr *)test;
}
