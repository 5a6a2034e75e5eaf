#include "pg/upsert/repeatable.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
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

static bool is_suspect(Oid function, void *context pg_attribute_unused())
{
    return function >= FirstNormalObjectId || func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* Users' code, which a domain may call too, could fail with the session in any state. */
static bool has_suspect(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, SubPlan) || IsA(node, NextValueExpr) || IsA(node, CoerceToDomain))
        return true;
    return check_functions_in_node(node, is_suspect, context) ||
           expression_tree_walker(node, has_suspect, context);
}

/* Adds what a node computes besides its qual and target list. False if that is not known. */
static bool add_parts(const Plan *plan, List **expressions, List **children)
{
    void *own = NULL;
    switch (nodeTag(plan)) {
    case T_ValuesScan:
        own = ((const ValuesScan *)plan)->values_lists;
        break;
    case T_FunctionScan:
        own = ((const FunctionScan *)plan)->functions;
        break;
    case T_IndexScan:
        own = list_make2(((const IndexScan *)plan)->indexqualorig,
                         ((const IndexScan *)plan)->indexorderbyorig);
        break;
    case T_BitmapIndexScan:
        own = ((const BitmapIndexScan *)plan)->indexqualorig;
        break;
    case T_NestLoop:
        own = ((const Join *)plan)->joinqual;
        break;
    case T_HashJoin:
        own = list_make2(((const Join *)plan)->joinqual, ((const HashJoin *)plan)->hashclauses);
        break;
    case T_MergeJoin:
        own = list_make2(((const Join *)plan)->joinqual, ((const MergeJoin *)plan)->mergeclauses);
        break;
    case T_SubqueryScan:
        *children = list_make1(((const SubqueryScan *)plan)->subplan);
        break;
    case T_Append:
        *children = ((const Append *)plan)->appendplans;
        break;
    case T_CustomScan: /* holo's engine computes nothing that is volatile */
        own = ((const CustomScan *)plan)->custom_exprs;
        *children = ((const CustomScan *)plan)->custom_plans;
        if (strncmp(((const CustomScan *)plan)->methods->CustomName, "Holo", strlen("Holo")) != 0)
            return false;
        break;
    case T_Agg:
    case T_BitmapHeapScan:
    case T_Hash:
    case T_Material:
    case T_ProjectSet:
    case T_SeqScan:
    case T_Sort:
    case T_Unique:
        break;
    case T_Result:
        own = ((const Result *)plan)->resconstantqual;
        break;
    default:
        return false;
    }
    *expressions = lappend(*expressions, own);
    return true;
}

/* With `is_first`, the node runs once, and has given its first row before any is written. */
static bool may_run_early(const Plan *plan, bool is_first)
{
    if (plan == NULL)
        return true;
    check_stack_depth();
    List *expressions = list_make2(plan->targetlist, plan->qual);
    List *children = NIL;
    bool is_done_early = is_first && (IsA(plan, Sort) || IsA(plan, FunctionScan));
    if ((!is_done_early && (plan->initPlan != NIL || !add_parts(plan, &expressions, &children))) ||
        has_suspect((Node *)expressions, NULL))
        return false;
    if (is_done_early)
        return true;
    ListCell *cell;
    foreach (cell, children)
        if (!may_run_early(lfirst(cell), is_first && list_length(children) == 1))
            return false;
    return may_run_early(outerPlan(plan), is_first) && may_run_early(innerPlan(plan), false);
}

bool holo_may_run_early(const Plan *plan)
{
    return may_run_early(plan, true);
}
