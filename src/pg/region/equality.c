#include "pg/region/equality.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/bridge/datum.h"
#include "pg/plan/translate.h"
#include "pg/region/step.h"

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* Two columns with one modifier pad, or scale, their values alike. */
static bool have_one_form(const Expr *left, const Expr *right)
{
    return IsA(left, Var) && IsA(right, Var) &&
           exprTypmod((const Node *)left) == exprTypmod((const Node *)right);
}

static Expr *as_key(Expr *operand, Oid type, Oid collation)
{
    return (Expr *)makeRelabelType(operand, type, -1, collation, COERCE_IMPLICIT_CAST);
}

bool holo_is_equality(Expr *condition, HoloEquality *equality)
{
    const OpExpr *test = (OpExpr *)condition;
    if (!IsA(test, OpExpr) || list_length(test->args) != 2)
        return false;
    Expr *left = linitial(test->args);
    Expr *right = lsecond(test->args);
    Oid type = getBaseType(exprType((Node *)left));
    Oid other = getBaseType(exprType((Node *)right));
    *equality = (HoloEquality){.left = left, .right = right};
    if (is_integer(type) && is_integer(other))
        return get_op_opfamily_strategy(test->opno, INTEGER_BTREE_FAM_OID) == BTEqualStrategyNumber;
    if (type != other || test->opno != lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr)
        return false;

    HoloType held = holo_datum_type(type).type;
    if (held == HOLO_BYTES || held == HOLO_DECIMAL) {
        bool is_plain = have_one_form(left, right) &&
                        exprCollation((Node *)left) == test->inputcollid &&
                        exprCollation((Node *)right) == test->inputcollid;
        if (!is_plain)
            *equality = (HoloEquality){.left = as_key(left, type, test->inputcollid),
                                       .right = as_key(right, type, test->inputcollid)};
        equality->needs_test = !holo_key_is_word(equality->left);
    }
    return holo_expr_can_group(equality->left);
}

bool holo_is_equality_of(Expr *condition, const Bitmapset *left, const Bitmapset *right,
                         HoloEquality *equality)
{
    if (!holo_is_equality(condition, equality))
        return false;
    const Bitmapset *first = holo_columns_used(equality->left);
    const Bitmapset *second = holo_columns_used(equality->right);
    if (first == NULL || second == NULL)
        return false;
    if (bms_is_subset(first, left) && bms_is_subset(second, right))
        return true;
    *equality = (HoloEquality){equality->right, equality->left, equality->needs_test};
    return bms_is_subset(second, left) && bms_is_subset(first, right);
}

bool holo_is_key_of_postgres(const Expr *condition)
{
    const OpExpr *test = (const OpExpr *)condition;
    if (!IsA(test, OpExpr) || list_length(test->args) != 2)
        return false;
    Oid type = exprType(linitial(test->args));
    return holo_columns_used(linitial(test->args)) != NULL &&
           holo_columns_used(lsecond(test->args)) != NULL &&
           (op_hashjoinable(test->opno, type) || op_mergejoinable(test->opno, type));
}
