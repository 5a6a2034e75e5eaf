#include "pg/translate/shape.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

static bool varies_walker(Node *node, void *in_case)
{
    if (node == NULL)
        return false;
    if (IsA(node, Var) || (IsA(node, CaseTestExpr) && *(bool *)in_case))
        return true;
    return expression_tree_walker(node, varies_walker, in_case);
}

bool holo_expr_varies(Expr *expr, bool in_case)
{
    return varies_walker((Node *)expr, &in_case);
}

/*
 * PostgreSQL's own stable functions run no queries, but for those that map tables to XML. Of an
 * extension's, only the immutable ones can be trusted not to.
 */
bool holo_can_host_function(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for function %u", function);
    Form_pg_proc form = (Form_pg_proc)GETSTRUCT(tuple);
    bool is_internal = form->prolang == INTERNALlanguageId;
    bool can_host = !form->proretset && (form->provolatile == PROVOLATILE_IMMUTABLE
                                             ? is_internal || form->prolang == ClanguageId
                                             : form->provolatile == PROVOLATILE_STABLE &&
                                                   is_internal && form->prorettype != XMLOID);
    ReleaseSysCache(tuple);
    return can_host;
}

static bool cannot_host(Oid function, void *unused pg_attribute_unused())
{
    return !holo_can_host_function(function);
}

bool holo_can_host_node(Expr *expr)
{
    return !check_functions_in_node((Node *)expr, cannot_host, NULL);
}

static bool collect_operand(Node *node, void *operands)
{
    if (node != NULL && IsA(node, List))
        return expression_tree_walker(node, collect_operand, operands);
    if (node != NULL)
        *(List **)operands = lappend(*(List **)operands, node);
    return false;
}

Expr *holo_subscripted_match(Expr *expr)
{
    const SubscriptingRef *element = (SubscriptingRef *)expr;
    if (!IsA(expr, SubscriptingRef) || element->refassgnexpr != NULL ||
        element->reflowerindexpr != NIL || list_length(element->refupperindexpr) != 1 ||
        !IsA(linitial(element->refupperindexpr), Const))
        return NULL;
    Oid function = holo_function_of(element->refexpr);
    return function == F_REGEXP_MATCH_TEXT_TEXT || function == F_REGEXP_MATCH_TEXT_TEXT_TEXT
               ? element->refexpr
               : NULL;
}

Oid holo_collation_of(Expr *expr)
{
    Expr *match = holo_subscripted_match(expr);
    return exprInputCollation((Node *)(match != NULL ? match : expr));
}

List *holo_operands_of(Expr *expr)
{
    if (holo_subscripted_match(expr) != NULL)
        expr = holo_subscripted_match(expr);
    if (IsA(expr, FuncExpr))
        return ((FuncExpr *)expr)->args;
    if (IsA(expr, OpExpr))
        return ((OpExpr *)expr)->args;
    /* Its other child is applied to each element. */
    if (IsA(expr, ArrayCoerceExpr))
        return list_make1(((ArrayCoerceExpr *)expr)->arg);
    List *operands = NIL;
    expression_tree_walker((Node *)expr, collect_operand, &operands);
    return operands;
}

static Node *replace_operand(Node *node, void *operands)
{
    if (node == NULL)
        return NULL;
    ListCell *cell;
    foreach (cell, (List *)operands) {
        if (lfirst(cell) != node || IsA(node, Const))
            continue;
        Param *param = makeNode(Param);
        param->paramkind = PARAM_EXEC;
        param->paramid = foreach_current_index(cell);
        param->paramtype = exprType(node);
        param->paramtypmod = exprTypmod(node);
        param->paramcollid = exprCollation(node);
        param->location = -1;
        return (Node *)param;
    }
    return expression_tree_mutator(node, replace_operand, operands);
}

Expr *holo_with_operands_as_params(Expr *expr)
{
    return (Expr *)expression_tree_mutator((Node *)expr, replace_operand, holo_operands_of(expr));
}

Oid holo_function_of(Expr *expr)
{
    switch (nodeTag(expr)) {
    case T_FuncExpr:
        return ((FuncExpr *)expr)->funcid;
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
        set_opfuncid((OpExpr *)expr);
        return ((OpExpr *)expr)->opfuncid;
    case T_ScalarArrayOpExpr:
        set_sa_opfuncid((ScalarArrayOpExpr *)expr);
        return ((ScalarArrayOpExpr *)expr)->opfuncid;
    default:
        return InvalidOid;
    }
}
