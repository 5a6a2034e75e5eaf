#include "pg/plan/groups.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "utils/typcache.h"

#include "pg/plan/translate.h"

bool holo_can_group_by(Expr *expr, const SortGroupClause *clause)
{
    return holo_expr_can_group(expr) &&
           clause->eqop == lookup_type_cache(exprType((Node *)expr), TYPECACHE_EQ_OPR)->eq_opr;
}

Var *holo_var_for(const Expr *expr, AttrNumber attnum)
{
    const Node *node = (const Node *)expr;
    return makeVar(1, attnum, exprType(node), exprTypmod(node), exprCollation(node), 0);
}

int holo_place_in(List **exprs, void *expr)
{
    ListCell *cell;
    foreach (cell, *exprs)
        if (equal(lfirst(cell), expr))
            return foreach_current_index(cell);
    *exprs = lappend(*exprs, expr);
    return list_length(*exprs) - 1;
}

typedef struct GroupColumns {
    List *keys;
    List **columns;
} GroupColumns;

static Node *replace_group_columns(Node *node, void *argument)
{
    GroupColumns *context = argument;
    if (node == NULL)
        return NULL;
    bool is_key = !IsA(node, Const) && list_member(context->keys, node);
    if (!is_key && !IsA(node, Aggref) && !IsA(node, Var) && !IsA(node, GroupingFunc) &&
        !IsA(node, PlaceHolderVar))
        return expression_tree_mutator(node, replace_group_columns, context);

    return (Node *)holo_var_for((Expr *)node,
                                (AttrNumber)(holo_place_in(context->columns, node) + 1));
}

Expr *holo_over_groups(Expr *expr, List *keys, List **columns)
{
    return (Expr *)replace_group_columns((Node *)expr, &(GroupColumns){keys, columns});
}
