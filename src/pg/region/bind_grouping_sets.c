/*
 * Each row is repeated for each set, with NULLs for the keys that the set lacks, and one aggregate
 * groups by the keys and the set's number. If every aggregate can be made of its own partial
 * results, the rows are first grouped by all the keys, and only those groups are repeated.
 *
 * An empty set has a group even if there are no rows. So it gets one more row, whose arguments are
 * all NULL, which every aggregate ignores; array_agg by way of a FILTER.
 */
#include "pg/region/clauses.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_agg.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"

#include "pg/plan/build.h"
#include "pg/region/partials.h"

typedef struct Sets {
    HoloPartials partials;
    const HoloScope *scope;
    HoloStep *input;
    HoloStep *partial; /* or NULL */
    HoloStep *expansion;
    HoloStep *groups;
    List *sets; /* for each variant of the expansion: the references of its keys */

    /* Keys are found as they were written, since simplifying can make two look alike. */
    List *written_keys;
    List *stand_ins; /* what each PARAM_EXEC stands for: the keys, then calls of GROUPING */

    List *arguments; /* of aggregates, with their columns of the expansion */
    List *argument_columns;
} Sets;

static Var *add_column(const Sets *sets, Expr *like, List *values)
{
    Node *node = (Node *)like;
    Var *column = holo_new_column(sets->scope->binder, exprType(node),
                                  IsA(node, Var) ? exprTypmod(node) : -1, exprCollation(node));
    sets->expansion->columns = lappend(sets->expansion->columns, column);
    ListCell *variant;
    ListCell *value;
    forboth (variant, sets->expansion->exprs, value, values)
        lfirst(variant) = lappend(lfirst(variant), lfirst(value));
    return column;
}

static Var *add_key(const Sets *sets, Expr *like, List *values)
{
    Var *column = add_column(sets, like, values);
    sets->groups->keys = lappend(sets->groups->keys, column);
    return holo_define(sets->scope->binder, sets->groups, (Expr *)column);
}

static int set_count(const Sets *sets)
{
    return list_length(sets->sets) - sets->expansion->number;
}

static Expr *add_argument(Sets *sets, Expr *argument)
{
    ListCell *cell;
    foreach (cell, sets->arguments)
        if (equal(lfirst(cell), argument))
            return list_nth(sets->argument_columns, foreach_current_index(cell));
    List *values = NIL;
    foreach (cell, sets->sets)
        values = lappend(values, foreach_current_index(cell) < set_count(sets)
                                     ? argument
                                     : holo_null_like(argument));
    sets->arguments = lappend(sets->arguments, argument);
    sets->argument_columns = lappend(sets->argument_columns, add_column(sets, argument, values));
    return llast(sets->argument_columns);
}

static void list_sets(Sets *sets)
{
    const Query *query = sets->scope->query;
    List *all = expand_grouping_sets(query->groupingSets, query->groupDistinct, -1);
    List *numbers = NIL;
    for (int i = list_length(all) - 1; i >= 0; i--) {
        numbers = lappend(numbers, holo_integer(list_length(sets->sets)));
        sets->sets = lappend(sets->sets, list_nth(all, i));
    }
    for (int i = 0; i < list_length(all); i++)
        if (list_nth(sets->sets, i) == NIL) {
            numbers = lappend(numbers, holo_integer(i));
            sets->sets = lappend(sets->sets, NIL);
            sets->expansion->number++;
        }
    while (list_length(sets->expansion->exprs) < list_length(sets->sets))
        sets->expansion->exprs = lappend(sets->expansion->exprs, NIL);
    add_key(sets, holo_integer(0), numbers);
}

static Node *without_join_aliases(Node *node, void *query)
{
    if (node == NULL || IsA(node, Query))
        return node;
    const Var *var = (Var *)node;
    if (IsA(node, Var) && var->varlevelsup == 0 && var->varattno > 0) {
        const RangeTblEntry *entry = rt_fetch(var->varno, ((Query *)query)->rtable);
        if (entry->rtekind == RTE_JOIN)
            return without_join_aliases(list_nth(entry->joinaliasvars, var->varattno - 1), query);
    }
    return expression_tree_mutator(node, without_join_aliases, query);
}

static void bind_key(Sets *sets, SortGroupClause *clause, List *targets)
{
    const HoloScope *scope = sets->scope;
    Expr *written = holo_output_for(scope, targets, clause);
    if (!contain_var_clause((Node *)written) || list_member(sets->written_keys, written))
        holo_refuse(scope->binder, "a constant or repeated key of grouping sets");
    Expr *key = holo_join_subqueries(scope, sets->input, holo_resolve(scope, written), true);
    holo_group_key(scope->binder, key, clause);
    if (sets->partial != NULL) {
        sets->partial->keys = list_append_unique(sets->partial->keys, key);
        key = (Expr *)holo_define(scope->binder, sets->partial, key);
    }
    List *values = NIL;
    ListCell *cell;
    foreach (cell, sets->sets)
        values = lappend(values, list_member_int(lfirst(cell), (int)clause->tleSortGroupRef)
                                     ? key
                                     : holo_null_like(key));
    sets->written_keys = lappend(sets->written_keys, written);
    sets->stand_ins = lappend(sets->stand_ins, add_key(sets, key, values));
}

static Var *bind_grouping_call(const Sets *sets, const GroupingFunc *call)
{
    List *values = NIL;
    ListCell *set;
    ListCell *reference;
    foreach (set, sets->sets) {
        int32 absent = 0;
        foreach (reference, call->refs)
            absent = absent * 2 + !list_member_int(lfirst(set), lfirst_int(reference));
        values = lappend(values, holo_integer(absent));
    }
    return holo_define(sets->scope->binder, sets->groups,
                       (Expr *)add_column(sets, holo_integer(0), values));
}

static Node *stand_in_for(const Node *node, int index)
{
    Param *parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXEC;
    parameter->paramid = index;
    parameter->paramtype = exprType(node);
    parameter->paramtypmod = exprTypmod(node);
    parameter->paramcollid = exprCollation(node);
    return (Node *)parameter;
}

static Node *hide_keys(Node *node, void *argument)
{
    Sets *sets = argument;
    if (node == NULL || IsA(node, Query) || IsA(node, Aggref))
        return node;
    ListCell *cell;
    foreach (cell, sets->written_keys)
        if (equal(lfirst(cell), node))
            return stand_in_for(node, foreach_current_index(cell));
    if (IsA(node, GroupingFunc) && ((GroupingFunc *)node)->agglevelsup == 0) {
        sets->stand_ins = lappend(sets->stand_ins, bind_grouping_call(sets, (GroupingFunc *)node));
        return stand_in_for(node, list_length(sets->stand_ins) - 1);
    }
    if (IsA(node, Var) || IsA(node, GroupingFunc))
        holo_refuse(sets->scope->binder, "a column that is not a key of the grouping sets");
    return expression_tree_mutator(node, hide_keys, argument);
}

static bool needs_all_rows(Node *node, void *context)
{
    if (node != NULL && IsA(node, Aggref))
        return !holo_has_partials((Aggref *)node);
    return node != NULL && expression_tree_walker(node, needs_all_rows, context);
}

static Expr *of_finest_groups(HoloPartials *partials, Aggref *call)
{
    Sets *sets = (Sets *)partials;
    return add_argument(sets,
                        (Expr *)holo_define(sets->scope->binder, sets->partial, (Expr *)call));
}

static Expr *of_sets(HoloPartials *partials, Aggref *call)
{
    const Sets *sets = (Sets *)partials;
    return (Expr *)holo_define(sets->scope->binder, sets->groups, (Expr *)call);
}

static Expr *aggregate_rows(Sets *sets, const Aggref *call)
{
    Aggref *own = call->args != NIL
                      ? copyObjectImpl(call)
                      : (Aggref *)holo_make_aggregate(F_COUNT_ANY, INT8OID, holo_integer(1));
    ListCell *cell;
    foreach (cell, own->args) {
        TargetEntry *argument = lfirst(cell);
        if (foreach_current_index(cell) == 0 || holo_columns_used(argument->expr) != NULL)
            argument->expr = add_argument(sets, argument->expr);
    }
    if (call->aggfilter != NULL)
        own->aggfilter = add_argument(sets, call->aggfilter);
    else if (call->aggfnoid == F_ARRAY_AGG_ANYNONARRAY)
        own->aggfilter = add_argument(sets, (Expr *)makeBoolConst(true, false));
    return (Expr *)holo_define(sets->scope->binder, sets->groups,
                               holo_is_sorted_aggregate(own)
                                   ? holo_bind_sorted_aggregate(sets->scope, sets->groups, own)
                                   : (Expr *)own);
}

static Node *over_groups(Node *node, void *argument)
{
    Sets *sets = argument;
    if (node == NULL || IsA(node, Query))
        return node;
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC)
        return copyObjectImpl(list_nth(sets->stand_ins, ((Param *)node)->paramid));
    if (!IsA(node, Aggref))
        return expression_tree_mutator(node, over_groups, argument);
    Aggref *call = holo_join_subqueries(sets->scope, sets->input, node, true);

    return (Node *)(sets->partial != NULL ? holo_combine_partials(&sets->partials, call)
                                          : aggregate_rows(sets, call));
}

static void *bind_over_groups(Sets *sets, void *written)
{
    return over_groups(holo_resolve(sets->scope, hide_keys(written, sets)), sets);
}

void holo_bind_grouping_sets(const HoloScope *scope, HoloBound *bound)
{
    Query *query = unconstify(Query *, scope->query);
    if (contain_volatile_functions(query->havingQual))
        holo_refuse(scope->binder, "a volatile condition");
    List *targets =
        (List *)without_join_aliases((Node *)get_tlist_exprs(query->targetList, true), query);
    Node *having = without_join_aliases(query->havingQual, query);

    Sets sets = {{of_finest_groups, of_sets}, .scope = scope, .input = bound->join};
    if (!needs_all_rows((Node *)list_make2(targets, having), NULL))
        sets.partial = holo_step(HOLO_STEP_AGGREGATE, list_make1(sets.input));
    sets.expansion =
        holo_step(HOLO_STEP_EXPAND, list_make1(sets.partial != NULL ? sets.partial : sets.input));
    sets.groups = holo_step(HOLO_STEP_AGGREGATE, list_make1(sets.expansion));
    list_sets(&sets);
    ListCell *cell;
    foreach (cell, query->groupClause)
        bind_key(&sets, lfirst(cell), targets);

    bound->join = holo_join_of(sets.groups);
    ListCell *target;
    foreach (target, targets)
        bound->outputs = lappend(bound->outputs, bind_over_groups(&sets, lfirst(target)));
    holo_add_condition(bound->join, bind_over_groups(&sets, having));
}
