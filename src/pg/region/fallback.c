#include "pg/region/fallback.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "pg/compat/region.h"
#include "pg/plan/groups.h"

typedef struct Redirection {
    const Query *original;
    Query *joins;
    Index depth; /* of the node, below the query */
} Redirection;

static AttrNumber target_for(Query *joins, Var *own)
{
    ListCell *cell;
    foreach (cell, joins->targetList)
        if (equal(lfirst_node(TargetEntry, cell)->expr, own))
            return lfirst_node(TargetEntry, cell)->resno;
    AttrNumber number = (AttrNumber)(list_length(joins->targetList) + 1);
    joins->targetList =
        lappend(joins->targetList,
                makeTargetEntry((Expr *)own, number, psprintf("column%d", number), false));
    return number;
}

static Node *redirect(Node *node, void *argument)
{
    const Redirection *redirection = argument;
    if (node == NULL)
        return NULL;
    Redirection deeper = {redirection->original, redirection->joins, redirection->depth + 1};
    if (IsA(node, Query))
        return (Node *)query_tree_mutator((Query *)node, redirect, &deeper, 0);
    if (!IsA(node, Var) || ((Var *)node)->varlevelsup != redirection->depth)
        return expression_tree_mutator(node, redirect, argument);

    Var *var = copyObject((Var *)node);
    if (holo_is_group_entry(rt_fetch(var->varno, redirection->original->rtable))) {
        ChangeVarNodes((Node *)var, var->varno, 2, (int)var->varlevelsup);
        return (Node *)var;
    }
    var->varlevelsup = 0;
    Var *column = holo_var_for((Expr *)var, target_for(redirection->joins, var));
    column->varlevelsup = redirection->depth;
    return (Node *)column;
}

static bool is_plain(Node *condition)
{
    return !checkExprHasSubLink(condition) && !contain_volatile_functions(condition);
}

static void split_conditions(Node *condition, List **plain, List **others)
{
    ListCell *cell;
    if (is_andclause(condition))
        foreach (cell, ((BoolExpr *)condition)->args)
            split_conditions(lfirst(cell), plain, others);
    else if (condition != NULL && is_plain(condition))
        *plain = lappend(*plain, condition);
    else if (condition != NULL)
        *others = lappend(*others, condition);
}

static Query *joins_of(Query *copy, List *conditions)
{
    Query *joins = makeNode(Query);
    joins->commandType = CMD_SELECT;
    joins->rtable = copy->rtable;
    holo_pass_permissions(copy, joins);
    joins->hasSubLinks = copy->hasSubLinks;
    joins->hasRowSecurity = copy->hasRowSecurity;
    joins->jointree =
        makeFromExpr(copy->jointree->fromlist,
                     conditions != NIL ? (Node *)make_ands_explicit(conditions) : NULL);
    return joins;
}

/* The joins go down a level, away from the query's WITH clause. */
static bool deepen_references(Node *node, void *argument)
{
    Index depth = *(Index *)argument;
    if (node == NULL)
        return false;
    if (IsA(node, RangeTblEntry)) {
        RangeTblEntry *entry = (RangeTblEntry *)node;
        entry->ctelevelsup += entry->rtekind == RTE_CTE && entry->ctelevelsup + 1 >= depth;
        return false;
    }
    return IsA(node, Query) ? query_tree_walker((Query *)node, deepen_references,
                                                &(Index){depth + 1}, QTW_EXAMINE_RTES_BEFORE)
                            : expression_tree_walker(node, deepen_references, argument);
}

bool holo_split_off_joins(const Query *query, HoloSplit *split)
{
    List *from = query->jointree->fromlist;
    if (query->rowMarks != NIL || from == NIL ||
        (list_length(from) == 1 && !IsA(linitial(from), JoinExpr)))
        return false;

    Query *rest = copyObjectImpl(query);
    List *plain = NIL;
    List *others = NIL;
    split_conditions(rest->jointree->quals, &plain, &others);
    Query *joins = joins_of(rest, plain);

    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_SUBQUERY;
    rest->rtable = list_make1(entry);
    if (holo_is_group_entry(llast(joins->rtable))) {
        rest->rtable = lappend(rest->rtable, llast(joins->rtable));
        joins->rtable = list_delete_last(joins->rtable);
    }
    deepen_references((Node *)joins, &(Index){0});
    RangeTblRef *reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    rest->jointree = makeFromExpr(list_make1(reference),
                                  others != NIL ? (Node *)make_ands_explicit(others) : NULL);
    Redirection redirection = {query, joins, 0};
    rest = query_tree_mutator(rest, redirect, &redirection, 0);

    entry = linitial(rest->rtable);
    entry->eref = makeAlias("holo", NIL);
    ListCell *cell;
    foreach (cell, joins->targetList)
        entry->eref->colnames =
            lappend(entry->eref->colnames, makeString(lfirst_node(TargetEntry, cell)->resname));
    *split = (HoloSplit){joins, rest};
    return true;
}
