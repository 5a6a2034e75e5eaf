#include "pg/plan/sorting.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "pg/plan/require.h"
#include "pg/translate/elements.h"

/* PostgreSQL computes a target that costs no more than this before it sorts. */
#define MOST_EAGER_OPERATORS 10

List *holo_sort_direction(Expr *key, const SortGroupClause *clause)
{
    Oid type = exprType((Node *)key);
    const TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    HoloOrder order;
    if ((clause->sortop == entry->lt_opr || clause->sortop == entry->gt_opr) &&
        holo_query_order_of(type, exprCollation((Node *)key), &order))
        return list_make2_int(clause->sortop == entry->gt_opr, clause->nulls_first);
    holo_decline_expr("sorting by ", key);
    return NIL;
}

bool holo_is_put_off(Expr *output, PlannerInfo *root)
{
    QualCost cost;
    cost_qual_eval_node(&cost, (Node *)output, root);
    return cost.per_tuple > MOST_EAGER_OPERATORS * cpu_operator_cost;
}
