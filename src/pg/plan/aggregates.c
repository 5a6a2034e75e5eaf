#include "pg/plan/aggregates.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/compat/plan.h"
#include "pg/plan/build.h"
#include "pg/plan/groups.h"
#include "pg/translate/elements.h"
#include "pg/translate/shape.h"

/* Up to this precision, the squares and roots of a variance meet none of numeric's limits. */
#define MOST_SPREAD_DIGITS 100

#define SUM_INTERVAL                                                                               \
    (HOLO_HAS_INFINITE_INTERVALS ? HOLO_SUM_INTERVAL_OR_INFINITY : HOLO_SUM_INTERVAL)

typedef struct Total {
    Oid function;
    HoloAggregateKind kind;
    bool is_divided; /* by its count, as PostgreSQL's final function would */
} Total;

static const Total totals[] = {
    {F_COUNT_, HOLO_COUNT, false},
    {F_COUNT_ANY, HOLO_COUNT, false},
    {F_SUM_INT2, HOLO_SUM_INT, false},
    {F_SUM_INT4, HOLO_SUM_INT, false},
    {F_SUM_INT8, HOLO_SUM_LONG, false},
    {F_SUM_FLOAT4, HOLO_SUM_REAL, false},
    {F_SUM_FLOAT8, HOLO_SUM_DOUBLE, false},
    {F_SUM_NUMERIC, HOLO_SUM_DECIMAL, false},
    {F_SUM_INTERVAL, SUM_INTERVAL, false},
    {F_AVG_INT2, HOLO_SUM_INT, true},
    {F_AVG_INT4, HOLO_SUM_INT, true},
    {F_AVG_INT8, HOLO_SUM_LONG, true},
    {F_AVG_FLOAT4, HOLO_AVERAGE_DOUBLE, false},
    {F_AVG_FLOAT8, HOLO_AVERAGE_DOUBLE, false},
    {F_AVG_NUMERIC, HOLO_SUM_DECIMAL, true},
    {F_AVG_INTERVAL, SUM_INTERVAL, true},
    {F_BIT_AND_INT2, HOLO_ALL_BITS, false},
    {F_BIT_AND_INT4, HOLO_ALL_BITS, false},
    {F_BIT_AND_INT8, HOLO_ALL_BITS, false},
    {F_BIT_OR_INT2, HOLO_ANY_BITS, false},
    {F_BIT_OR_INT4, HOLO_ANY_BITS, false},
    {F_BIT_OR_INT8, HOLO_ANY_BITS, false},
    {F_BIT_XOR_INT2, HOLO_ODD_BITS, false},
    {F_BIT_XOR_INT4, HOLO_ODD_BITS, false},
    {F_BIT_XOR_INT8, HOLO_ODD_BITS, false},
    {F_REGR_COUNT, HOLO_COUNT, false},
    {F_REGR_SXX, HOLO_COMOMENTS, false},
    {F_REGR_SYY, HOLO_COMOMENTS, false},
    {F_REGR_SXY, HOLO_COMOMENTS, false},
    {F_REGR_AVGX, HOLO_COMOMENTS, false},
    {F_REGR_AVGY, HOLO_COMOMENTS, false},
    {F_REGR_R2, HOLO_COMOMENTS, false},
    {F_REGR_SLOPE, HOLO_COMOMENTS, false},
    {F_REGR_INTERCEPT, HOLO_COMOMENTS, false},
    {F_COVAR_POP, HOLO_COMOMENTS, false},
    {F_COVAR_SAMP, HOLO_COMOMENTS, false},
    {F_CORR, HOLO_COMOMENTS, false},
};

static const Total *find_total(Oid function)
{
    for (size_t i = 0; i < lengthof(totals); i++)
        if (totals[i].function == function)
            return &totals[i];
    return NULL;
}

typedef struct Spread {
    const char *name;
    bool is_of_sample;
    bool is_rooted;
    Oid of_numerics;
} Spread;

static const Spread spreads[] = {
    {"variance", true, false, F_VAR_SAMP_NUMERIC},
    {"var_samp", true, false, F_VAR_SAMP_NUMERIC},
    {"var_pop", false, false, F_VAR_POP_NUMERIC},
    {"stddev", true, true, F_STDDEV_SAMP_NUMERIC},
    {"stddev_samp", true, true, F_STDDEV_SAMP_NUMERIC},
    {"stddev_pop", false, true, F_STDDEV_POP_NUMERIC},
};

static const Spread *find_spread(Oid function)
{
    const char *name = function < FirstGenbkiObjectId ? get_func_name(function) : "";
    for (size_t i = 0; i < lengthof(spreads); i++)
        if (strcmp(spreads[i].name, name) == 0)
            return &spreads[i];
    return NULL;
}

static bool takes_pairs(const Aggref *aggref)
{
    return list_length(aggref->args) == 2 && find_total(aggref->aggfnoid) != NULL;
}

Expr *holo_aggregate_argument(const Aggref *aggref)
{
    Expr *first = aggref->args != NIL ? linitial_node(TargetEntry, aggref->args)->expr : NULL;
    return takes_pairs(aggref) ? holo_call(F_POINT_FLOAT8_FLOAT8, POINTOID, first,
                                           lsecond_node(TargetEntry, aggref->args)->expr)
                               : first;
}

static Oid sort_operator_of(Oid function)
{
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for aggregate %u", function);
    Oid sort_operator = ((Form_pg_aggregate)GETSTRUCT(tuple))->aggsortop;
    ReleaseSysCache(tuple);
    return sort_operator;
}

/* min, max, bool_and, bool_or and every: the built-in aggregates that have a sort operator. */
static bool classify_extreme(const Aggref *aggref, HoloAggregate *aggregate)
{
    if (aggref->aggfnoid >= FirstGenbkiObjectId || list_length(aggref->args) != 1)
        return false;
    Oid type = exprType((Node *)holo_aggregate_argument(aggref));
    Oid sort_operator = sort_operator_of(aggref->aggfnoid);
    const TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    aggregate->kind = sort_operator == entry->lt_opr ? HOLO_LEAST : HOLO_GREATEST;
    return OidIsValid(sort_operator) &&
           (sort_operator == entry->lt_opr || sort_operator == entry->gt_opr) &&
           holo_query_order_of(type, aggref->inputcollid, &aggregate->order);
}

bool holo_is_extreme(const Aggref *aggref)
{
    return classify_extreme(aggref, &(HoloAggregate){0});
}

/* The most digits that a number may have on both sides of its point together, or else too many. */
static int count_digits(Expr *expr)
{
    const int too_many = MOST_SPREAD_DIGITS + 1;
    const int integer_digits = 19;
    Oid function = holo_function_of(expr);
    if (exprType((Node *)expr) != NUMERICOID || function == F_NUMERIC_INT2 ||
        function == F_NUMERIC_INT4 || function == F_NUMERIC_INT8)
        return integer_digits;
    if (IsA(expr, Const) && !((Const *)expr)->constisnull)
        return (int)strlen(OidOutputFunctionCall(F_NUMERIC_OUT, ((Const *)expr)->constvalue));
    if (function == F_NUMERIC_ADD || function == F_NUMERIC_SUB || function == F_NUMERIC_MUL) {
        check_stack_depth();
        List *operands = holo_operands_of(expr);
        int digits = count_digits(linitial(operands)) + count_digits(lsecond(operands)) + 1;
        return Min(digits, too_many);
    }
    int32 typmod = exprTypmod((Node *)expr) - VARHDRSZ;
    int32 precision = typmod >> 16;
    return typmod >= 0 && (typmod & 0x7FF) <= precision ? precision : too_many;
}

static bool can_spread(const Aggref *aggref)
{
    return aggref->aggdistinct == NIL &&
           count_digits(holo_aggregate_argument(aggref)) <= MOST_SPREAD_DIGITS;
}

bool holo_can_aggregate(const Aggref *aggref)
{
    if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL || aggref->aggvariadic ||
        aggref->agglevelsup != 0 || aggref->aggsplit != AGGSPLIT_SIMPLE)
        return false;
    if (find_total(aggref->aggfnoid) != NULL)
        return aggref->aggdistinct == NIL ||
               holo_can_group_by(holo_aggregate_argument(aggref), linitial(aggref->aggdistinct));
    return holo_is_extreme(aggref) || (find_spread(aggref->aggfnoid) != NULL && can_spread(aggref));
}

static Expr *compute(Oid function, Expr *first, Expr *second)
{
    return holo_call(function, NUMERICOID, first, second);
}

static Expr *part(int attnum, Oid type)
{
    return (Expr *)makeVar(1, (AttrNumber)attnum, type, -1, InvalidOid, 0);
}

static Expr *express_total(const Aggref *aggref, const Total *total, HoloAggregateParts *parts)
{
    AttrNumber column =
        parts->add(parts, (HoloAggregate){.kind = total->kind}, holo_aggregate_argument(aggref));
    Expr *count = part(column + 1, INT8OID);
    if (total->kind == HOLO_COMOMENTS)
        return holo_call(total->function, FLOAT8OID, part(column, BYTEAOID), NULL);
    if (!total->is_divided)
        return part(column, aggref->aggtype);
    if (aggref->aggtype == INTERVALOID)
        return holo_call(F_INTERVAL_DIV, INTERVALOID, part(column, INTERVALOID),
                         holo_call(F_FLOAT8_INT8, FLOAT8OID, count, NULL));
    Expr *sum = part(column, total->kind == HOLO_SUM_INT ? INT8OID : NUMERICOID);
    return compute(F_NUMERIC_DIV, holo_as_numeric(sum), holo_as_numeric(count));
}

/* The root at the variance's own scale. Twice as many digits first make rounding twice harmless. */
static Expr *exact_root(Expr *variance)
{
    Expr *scale = holo_call(F_SCALE, INT4OID, variance, NULL);
    Expr *finer = holo_call(F_INT4PL, INT4OID, holo_call(F_INT4PL, INT4OID, scale, scale),
                            holo_integer(MOST_SPREAD_DIGITS + 4));
    Expr *root = compute(F_SQRT_NUMERIC, compute(F_ROUND_NUMERIC_INT4, variance, finer), NULL);
    return compute(F_ROUND_NUMERIC_INT4, root, scale);
}

/* For sums of any size. */
static Expr *long_spread(const Spread *spread, Expr *count, Expr *sum, Expr *squares)
{
    Expr *n = holo_as_numeric(count);
    Expr *freedom = compute(F_NUMERIC_SUB, n, holo_as_numeric(holo_integer(spread->is_of_sample)));
    Expr *scatter = compute(F_NUMERIC_SUB, compute(F_NUMERIC_MUL, n, squares),
                            compute(F_NUMERIC_MUL, sum, sum));
    Expr *variance = compute(F_NUMERIC_DIV, scatter, compute(F_NUMERIC_MUL, n, freedom));
    Expr *zero = holo_as_numeric(holo_integer(0));
    /* NaN has no scale to round its root to. */
    Expr *is_nan = holo_call(F_NUMERIC_EQ, BOOLOID, scatter, compute(F_NUMERIC_ADD, scatter, n));
    return holo_choose(holo_call(F_NUMERIC_LE, BOOLOID, scatter, zero), zero,
                       spread->is_rooted ? holo_choose(is_nan, scatter, exact_root(variance))
                                         : variance);
}

static Expr *express_exact_spread(const Spread *spread, Expr *argument, HoloAggregateParts *parts,
                                  Expr **count)
{
    Oid type = exprType((Node *)argument);
    bool is_narrow = type == INT2OID || type == INT4OID;
    Expr *value =
        is_narrow ? holo_call(type == INT2OID ? F_INT8_INT2 : F_INT8_INT4, INT8OID, argument, NULL)
                  : holo_as_numeric(argument);
    Expr *square = is_narrow ? holo_call(F_INT8MUL, INT8OID, value, value)
                             : compute(F_NUMERIC_MUL, value, value);
    HoloAggregate total = {.kind = is_narrow ? HOLO_SUM_LONG : HOLO_SUM_DECIMAL};
    AttrNumber column = parts->add(parts, total, value);
    Expr *sum = part(column, NUMERICOID);
    Expr *squares = part(parts->add(parts, total, square), NUMERICOID);
    *count = part(column + 1, INT8OID);

    CoalesceExpr *either = makeNode(CoalesceExpr);
    either->coalescetype = NUMERICOID;
    either->args =
        list_make2(makeFuncExpr(spread->of_numerics, NUMERICOID, list_make3(*count, sum, squares),
                                InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL),
                   long_spread(spread, *count, sum, squares));
    return (Expr *)either;
}

static Expr *express_spread(const Aggref *aggref, const Spread *spread, HoloAggregateParts *parts)
{
    Expr *argument = holo_aggregate_argument(aggref);
    Expr *result;
    Expr *count;
    if (aggref->aggtype == NUMERICOID) {
        result = express_exact_spread(spread, argument, parts, &count);
    } else {
        HoloAggregateKind kind = spread->is_of_sample ? HOLO_SAMPLE_VARIANCE : HOLO_VARIANCE;
        AttrNumber column = parts->add(parts, (HoloAggregate){.kind = kind}, argument);
        result = part(column, FLOAT8OID);
        count = part(column + 1, INT8OID);
        if (spread->is_rooted)
            result = holo_call(F_DSQRT, FLOAT8OID, result, NULL);
    }
    return holo_choose(holo_call(F_INT84LE, BOOLOID, count, holo_integer(spread->is_of_sample)),
                       (Expr *)makeNullConst(aggref->aggtype, -1, InvalidOid), result);
}

Expr *holo_express_aggregate(const Aggref *aggref, HoloAggregateParts *parts)
{
    const Total *total = find_total(aggref->aggfnoid);
    HoloAggregate extreme = {0};
    if (total != NULL)
        return express_total(aggref, total, parts);
    if (classify_extreme(aggref, &extreme))
        return (Expr *)holo_var_for((const Expr *)aggref,
                                    parts->add(parts, extreme, holo_aggregate_argument(aggref)));
    return express_spread(aggref, find_spread(aggref->aggfnoid), parts);
}
