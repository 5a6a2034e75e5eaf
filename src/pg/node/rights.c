#include "pg/node/rights.h"

#include "catalog/objectaccess.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/compat/plan.h"

static bool check_function(Oid function, void *node)
{
    AclResult right = holo_may_call(function);
    if (right != ACLCHECK_OK)
        aclcheck_error(right, IsA(node, Aggref) ? OBJECT_AGGREGATE : OBJECT_FUNCTION,
                       get_func_name(function));
    InvokeFunctionExecuteHook(function);
    return false;
}

static bool check_node(Node *node, void *context)
{
    if (node == NULL)
        return false;
    /* Anyone may call a type's input, output and comparison functions in these ways. */
    if (!IsA(node, CoerceViaIO) && !IsA(node, RowCompareExpr))
        check_functions_in_node(node, check_function, node);
    return expression_tree_walker(node, check_node, context);
}

void holo_check_rights(Node *expr)
{
    check_node(expr, NULL);
}
