#include "pg/upsert/repeatable.h"

#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool has_effects(Oid function, void *context pg_attribute_unused())
{
    return function != F_CLOCK_TIMESTAMP && function != F_GEN_RANDOM_UUID &&
           func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* A subquery's plan could hide anything, and a row's xmax would show that it is not yet locked. */
static bool could_tell(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, SubPlan) || IsA(node, NextValueExpr) ||
        (IsA(node, Var) && ((Var *)node)->varattno < 0))
        return true;
    return check_functions_in_node(node, has_effects, context) ||
           expression_tree_walker(node, could_tell, context);
}

bool holo_is_repeatable(Node *expressions)
{
    return !could_tell(expressions, NULL);
}
