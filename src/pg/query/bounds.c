#include "pg/query/bounds.h"

#include "access/stratnum.h"
#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/region/binder.h"
#include "pg/region/equality.h"

#define MOST_BOUNDS 4

/* Types whose words compare alike share a number. 0 if its words are not in its order. */
static Oid kind_of_number(const Expr *expr)
{
    Oid type = getBaseType(exprType((const Node *)expr));
    switch (type) {
    case INT2OID:
    case INT4OID:
        return INT8OID;
    case FLOAT4OID:
        return FLOAT8OID;
    case INT8OID:
    case FLOAT8OID:
    case NUMERICOID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return type;
    default:
        return InvalidOid;
    }
}

static HoloComparison *comparison_of(const OpExpr *test, const Bitmapset *columns)
{
    if (!IsA(test, OpExpr) || list_length(test->args) != 2)
        return NULL;
    bool is_first = bms_overlap(holo_columns_used(linitial(test->args)), columns);
    Expr *own = list_nth(test->args, !is_first);
    Expr *other = list_nth(test->args, is_first);
    Oid kind = kind_of_number(own);
    if (!OidIsValid(kind) || kind != kind_of_number(other) || holo_columns_used(own) == NULL ||
        !holo_reads_only(own, columns) || bms_overlap(holo_columns_used(other), columns))
        return NULL;
    int strategy = get_op_opfamily_strategy(
        test->opno, lookup_type_cache(kind, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
    if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
        return NULL;
    HoloComparison *comparison = palloc(sizeof *comparison);
    *comparison =
        (HoloComparison){own, other, (strategy < BTEqualStrategyNumber) == is_first,
                         strategy == BTLessStrategyNumber || strategy == BTGreaterStrategyNumber};
    return comparison;
}

/* A stored value is computed for all rows, and the other for those that the earlier bounds leave.
 */
List *holo_bounds_on(const HoloStep *side, List *conditions)
{
    Bitmapset *columns = conditions != NIL ? holo_columns_given(side) : NULL;
    List *bounds = NIL;
    bool is_first_test = true; /* but for keys and bounds */
    ListCell *cell;
    foreach (cell, conditions) {
        HoloComparison *comparison = comparison_of(lfirst(cell), columns);
        Bitmapset *others = bms_difference(holo_columns_used(lfirst(cell)), columns);
        if (comparison != NULL && list_length(bounds) < MOST_BOUNDS &&
            !holo_may_fail(comparison->own) && (is_first_test || !holo_may_fail(comparison->other)))
            bounds = lappend(bounds, comparison);
        else if (!holo_is_equality_of(lfirst(cell), columns, others, &(HoloEquality){0}))
            is_first_test = false;
    }
    return bounds;
}
