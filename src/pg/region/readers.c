#include "pg/region/readers.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "pg/region/step.h"
#include "pg/translate/shape.h"

typedef struct Readers {
    const CommonTableExpr *with;
    Index depth;      /* of the present query, below the one that has it */
    List *conditions; /* a list for each reader */
} Readers;

static bool has_variables(Node *node, void *context)
{
    return node != NULL &&
           (IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
            expression_tree_walker(node, has_variables, context));
}

/* Whether it compares a column of the entry with constants, and is never true for NULL. */
static bool is_restriction(Expr *condition, int entry)
{
    bool is_list = IsA(condition, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *)condition)->useOr;
    if (!IsA(condition, OpExpr) && !is_list)
        return false;
    List *operands = holo_operands_of(condition);
    const Var *column = holo_as_column(linitial(operands));
    return list_length(operands) == 2 && column != NULL && column->varno == entry &&
           column->varlevelsup == 0 && column->varattno > 0 &&
           !has_variables(lsecond(operands), NULL) &&
           !contain_volatile_functions((Node *)condition) &&
           func_strict(holo_function_of(condition));
}

static List *restrictions_of(Node *condition, int entry)
{
    if (!is_andclause(condition))
        return condition != NULL && is_restriction((Expr *)condition, entry) ? list_make1(condition)
                                                                             : NIL;
    List *restrictions = NIL;
    ListCell *cell;
    foreach (cell, ((BoolExpr *)condition)->args)
        restrictions = list_concat(restrictions, restrictions_of(lfirst(cell), entry));
    return restrictions;
}

static bool find_readers(Node *node, void *argument)
{
    Readers *readers = argument;
    if (node == NULL || !IsA(node, Query))
        return expression_tree_walker(node, find_readers, argument);
    Query *query = (Query *)node;
    ListCell *cell;
    foreach (cell, query->rtable) {
        const RangeTblEntry *entry = lfirst(cell);
        if (entry->rtekind != RTE_CTE || entry->ctelevelsup != readers->depth ||
            strcmp(entry->ctename, readers->with->ctename) != 0)
            continue;
        int index = foreach_current_index(cell) + 1;
        Node *own = copyObjectImpl(query->commandType == CMD_SELECT
                                       ? restrictions_of(query->jointree->quals, index)
                                       : NIL);
        ChangeVarNodes(own, index, 1, 0);
        readers->conditions = lappend(readers->conditions, own);
    }
    readers->depth++;
    query_tree_walker(query, find_readers, argument, 0);
    readers->depth--;
    return false;
}

/* What the readers together ask of a column, or NULL if one of them takes any value. */
static Expr *wanted_of_column(const Readers *readers, int column)
{
    List *choices = NIL;
    ListCell *reader;
    ListCell *cell;
    foreach (reader, readers->conditions) {
        List *own = NIL;
        foreach (cell, (List *)lfirst(reader))
            if (bms_is_member(column, holo_columns_used(lfirst(cell))))
                own = lappend(own, lfirst(cell));
        if (own == NIL)
            return NULL;
        choices = list_append_unique(choices, make_ands_explicit(own));
    }
    return list_length(choices) > 1 ? make_orclause(choices) : linitial(choices);
}

List *holo_conditions_of_readers(Query *owner, const CommonTableExpr *with)
{
    Readers readers = {.with = with};
    find_readers((Node *)owner, &readers);
    Bitmapset *columns = holo_columns_used(readers.conditions);
    List *conditions = NIL;
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;) {
        Expr *wanted = wanted_of_column(&readers, column);
        if (wanted != NULL)
            conditions = lappend(conditions, wanted);
    }
    return conditions;
}
