#include "pg/region/with.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

typedef struct Inlining {
    const CommonTableExpr *with;
    Index depth; /* of the present query, below the one that has it */
} Inlining;

static void become_subquery(RangeTblEntry *entry, const Inlining *inlining)
{
    Query *copy = copyObject((Query *)inlining->with->ctequery);
    IncrementVarSublevelsUp((Node *)copy, (int)inlining->depth, 1);
    *entry = (RangeTblEntry){.type = T_RangeTblEntry,
                             .rtekind = RTE_SUBQUERY,
                             .subquery = copy,
                             .alias = entry->alias,
                             .eref = entry->eref,
                             .inFromCl = entry->inFromCl};
}

static bool inline_references(Node *node, void *argument)
{
    const Inlining *inlining = argument;
    if (node == NULL)
        return false;
    if (IsA(node, RangeTblEntry)) {
        RangeTblEntry *entry = (RangeTblEntry *)node;
        if (entry->rtekind == RTE_CTE && entry->ctelevelsup == inlining->depth &&
            strcmp(entry->ctename, inlining->with->ctename) == 0)
            become_subquery(entry, inlining);
        return false;
    }
    Inlining deeper = {inlining->with, inlining->depth + 1};
    return IsA(node, Query) ? query_tree_walker((Query *)node, inline_references, &deeper,
                                                QTW_EXAMINE_RTES_AFTER)
                            : expression_tree_walker(node, inline_references, argument);
}

/* Whether it changes or locks rows, or is part of a recursion. */
static bool has_effects(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, RangeTblEntry))
        return ((RangeTblEntry *)node)->self_reference;
    if (!IsA(node, Query))
        return expression_tree_walker(node, has_effects, context);
    Query *query = (Query *)node;
    return query->commandType != CMD_SELECT || query->rowMarks != NIL ||
           query_tree_walker(query, has_effects, context, QTW_EXAMINE_RTES_BEFORE);
}

bool holo_must_be_lazy(Query *query)
{
    return has_effects((Node *)query, NULL) || contain_volatile_functions((Node *)query);
}

static bool is_inlined(const CommonTableExpr *with)
{
    bool is_wanted = with->ctematerialized == CTEMaterializeNever ||
                     (with->ctematerialized == CTEMaterializeDefault && with->cterefcount == 1);
    return is_wanted && !holo_must_be_lazy((Query *)with->ctequery);
}

/* One that nothing refers to is never planned, so it must need no privileges either. */
static void settle_list(Query *query)
{
    ListCell *cell;
    foreach (cell, query->cteList) {
        CommonTableExpr *with = lfirst(cell);
        bool is_unused =
            with->cterefcount == 0 && ((Query *)with->ctequery)->commandType == CMD_SELECT;
        if (!is_unused && !is_inlined(with)) {
            with->ctematerialized = CTEMaterializeAlways;
            continue;
        }
        query->cteList = foreach_delete_current(query->cteList, cell);
        Inlining inlining = {with, 0};
        query_tree_walker(query, inline_references, &inlining, QTW_EXAMINE_RTES_AFTER);
    }
}

static bool settle(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (!IsA(node, Query))
        return expression_tree_walker(node, settle, context);
    settle_list((Query *)node);
    return query_tree_walker((Query *)node, settle, context, 0);
}

void holo_settle_with_queries(Query *query)
{
    settle((Node *)query, NULL);
}
