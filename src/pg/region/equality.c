#include "pg/region/equality.h"

#include "access/stratnum.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/bridge/datum.h"
#include "pg/plan/build.h"
#include "pg/plan/translate.h"
#include "pg/region/step.h"
#include "pg/translate/shape.h"

#define FIRST_KEYED_YEAR 1
#define LAST_KEYED_YEAR 100000

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool is_float(Oid type)
{
    return type == FLOAT4OID || type == FLOAT8OID;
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

/* Whether the operator is the ordinary equality of a family of types that are held alike. */
static bool equates_within(const OpExpr *test, Oid type)
{
    Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    return get_op_opfamily_strategy(test->opno, family) == BTEqualStrategyNumber;
}

static bool has_own_keys(const OpExpr *test, Oid type, HoloEquality *equality)
{
    HoloType held = holo_datum_type(type).type;
    if (held == HOLO_BYTES || held == HOLO_DECIMAL) {
        Expr *left = equality->left;
        Expr *right = equality->right;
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

static Expr *instant(Oid type, int year)
{
    int days = date2j(year, 1, 1) - POSTGRES_EPOCH_JDATE;
    return (Expr *)(type == DATEOID
                        ? makeConst(type, -1, InvalidOid, sizeof(DateADT), DateADTGetDatum(days),
                                    false, true)
                        : makeConst(type, -1, InvalidOid, sizeof(Timestamp),
                                    TimestampGetDatum(days * USECS_PER_DAY), false, true));
}

/* The value if it lies between the starts of two years, and otherwise the nearer of those. */
static Expr *clamped(Expr *value, Oid type, int first_year, int last_year)
{
    Oid less = get_opcode(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr);
    Expr *first = instant(type, first_year);
    Expr *last = instant(type, last_year);
    return holo_choose(holo_call(less, BOOLOID, value, first), first,
                       holo_choose(holo_call(less, BOOLOID, last, value), last, value));
}

/* A cast could overflow, so times far from ours share the keys at the two ends. */
static Expr *as_time_key(Expr *value, Oid type, Oid common)
{
    if (type != common) {
        Oid cast = common == TIMESTAMPOID ? F_TIMESTAMP_DATE
                   : type == DATEOID      ? F_TIMESTAMPTZ_DATE
                                          : F_TIMESTAMPTZ_TIMESTAMP;
        value = holo_call(cast, common,
                          clamped(value, type, FIRST_KEYED_YEAR - 1, LAST_KEYED_YEAR + 1), NULL);
    }
    return clamped(value, common, FIRST_KEYED_YEAR, LAST_KEYED_YEAR);
}

static Expr *hash_of(Oid function, Expr *value, Oid collation)
{
    return (Expr *)makeFuncExpr(function, INT4OID, list_make1(value), InvalidOid, collation,
                                COERCE_EXPLICIT_CALL);
}

static bool has_derived_keys(const OpExpr *test, Oid type, Oid other, HoloEquality *equality)
{
    Expr *left = linitial(test->args);
    Expr *right = lsecond(test->args);
    *equality = (HoloEquality){.needs_test = true, .is_derived = true};
    if (type != other && equates_within(test, DATEOID)) {
        Oid common =
            type == TIMESTAMPTZOID || other == TIMESTAMPTZOID ? TIMESTAMPTZOID : TIMESTAMPOID;
        equality->left = as_time_key(left, type, common);
        equality->right = as_time_key(right, other, common);
        return true;
    }
    Oid hashes[2];
    if (!op_hashjoinable(test->opno, type) || !op_strict(test->opno) ||
        !get_op_hash_functions(test->opno, &hashes[0], &hashes[1]) ||
        !holo_can_host_function(hashes[0]) || !holo_can_host_function(hashes[1]))
        return false;
    equality->left = hash_of(hashes[0], left, test->inputcollid);
    equality->right = hash_of(hashes[1], right, test->inputcollid);
    return true;
}

bool holo_is_equality(Expr *condition, HoloEquality *equality)
{
    const OpExpr *test = (OpExpr *)condition;
    if (!IsA(test, OpExpr) || list_length(test->args) != 2)
        return false;
    *equality = (HoloEquality){.left = linitial(test->args), .right = lsecond(test->args)};
    Oid type = getBaseType(exprType((Node *)equality->left));
    Oid other = getBaseType(exprType((Node *)equality->right));
    if ((is_integer(type) && is_integer(other)) || (is_float(type) && is_float(other)))
        return equates_within(test, type);
    return (type == other && test->opno == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr &&
            has_own_keys(test, type, equality)) ||
           has_derived_keys(test, type, other, equality);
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
    *equality =
        (HoloEquality){equality->right, equality->left, equality->needs_test, equality->is_derived};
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
