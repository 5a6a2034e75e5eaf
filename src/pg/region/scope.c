/* Columns, and the Vars that stand for them. */
#include "pg/region/subqueries.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "pg/compat/region.h"
#include "pg/plan/require.h"
#include "pg/translate/shape.h"

/* As its `location`, marks a SubLink as a closure. Its `subLinkId` is then the depth of its query.
 */
#define CLOSURE (-2)

void holo_refuse(HoloBinder *binder, const char *what)
{
    holo_decline(what);
    elog(DEBUG1, "holo could not vectorize %s", what);
    longjmp(binder->refusal, 1);
}

Var *holo_new_column(HoloBinder *binder, Oid type, int32 modifier, Oid collation)
{
    if (binder->column_count == PG_INT16_MAX)
        holo_refuse(binder, "so many columns");
    if (get_typlen(type) < -1 || type == INTERNALOID)
        holo_refuse(binder, "a column of a pseudo-type");
    return makeVar(1, (AttrNumber)++binder->column_count, type, modifier, collation, 0);
}

/* Keys rely on a column's type modifier, which not every expression enforces. */
Var *holo_define(HoloBinder *binder, HoloStep *step, Expr *expr)
{
    ListCell *column;
    ListCell *known;
    forboth (column, step->columns, known, step->exprs)
        if (equal(lfirst(known), expr))
            return lfirst(column);
    Node *node = (Node *)expr;
    Var *added = holo_new_column(binder, exprType(node), IsA(node, Var) ? exprTypmod(node) : -1,
                                 exprCollation(node));
    step->columns = lappend(step->columns, added);
    step->exprs = lappend(step->exprs, expr);
    return added;
}

static Node *resolve(Node *node, void *argument);

typedef struct OuterVars {
    Index level; /* of the node, below the query that the Vars are to be relative to */
    List *vars;
} OuterVars;

static bool add_outer_vars(Node *node, void *argument)
{
    OuterVars *outer = argument;
    if (node != NULL && IsA(node, Var) && ((Var *)node)->varlevelsup >= outer->level) {
        Var *var = copyObject((Var *)node);
        var->varlevelsup -= outer->level;
        outer->vars = list_append_unique(outer->vars, var);
    }
    if (node == NULL || !IsA(node, Query))
        return expression_tree_walker(node, add_outer_vars, argument);
    outer->level++;
    query_tree_walker((Query *)node, add_outer_vars, argument, 0);
    outer->level--;
    return false;
}

static List *outer_vars_of(const SubLink *link)
{
    OuterVars outer = {0};
    add_outer_vars(link->subselect, &outer);
    return outer.vars;
}

/* PostgreSQL runs an uncorrelated one once, when first needed. It moves up to the region's level.
 */
static Node *resolve_subquery(const HoloScope *scope, const SubLink *link)
{
    SubLink *copy = copyObjectImpl(link);
    copy->location = -1;
    if (link->testexpr == NULL && !holo_is_correlated((Query *)link->subselect)) {
        IncrementVarSublevelsUp((Node *)copy, -scope->depth, 0);
        return (Node *)copy;
    }
    scope->binder->has_closures = true;
    copy->location = CLOSURE;
    copy->subLinkId = scope->depth;
    copy->testexpr =
        resolve((Node *)list_make2(link->testexpr, outer_vars_of(link)), (void *)scope);
    return (Node *)copy;
}

bool holo_is_closure(const Node *node)
{
    return IsA(node, SubLink) && ((const SubLink *)node)->location == CLOSURE;
}

Node *holo_closure_test(const SubLink *closure)
{
    return linitial((List *)closure->testexpr);
}

HoloBound holo_bind_closure(HoloBinder *binder, const SubLink *closure, const Query *query)
{
    HoloScope around = {.binder = binder,
                        .depth = closure->subLinkId,
                        .outer_vars = outer_vars_of(closure),
                        .outer_values = lsecond((List *)closure->testexpr)};
    return holo_bind_query(binder, query, &around);
}

static Node *outer_value(const HoloScope *scope, const Var *var, Index levels_up)
{
    ListCell *name;
    ListCell *value;
    forboth (name, scope->outer_vars, value, scope->outer_values) {
        const Var *outer = lfirst(name);
        if (outer->varno == var->varno && outer->varattno == var->varattno &&
            outer->varlevelsup == levels_up)
            return copyObject(lfirst(value));
    }
    holo_refuse(scope->binder, "this reference to an outer query");
}

static Node *resolve_var(const HoloScope *scope, const Var *var)
{
    HoloBinder *binder = scope->binder;
    Index levels_up = var->varlevelsup;
    for (; levels_up > 0 && scope != NULL && scope->query != NULL; levels_up--)
        scope = scope->parent;
    if (scope == NULL)
        holo_refuse(binder, "a subquery that refers to a row of PostgreSQL's executor");

    if (scope->query == NULL)
        return outer_value(scope, var, levels_up);
    if (scope->inputs[var->varno] != NULL) {
        Var *own = makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0);
        return (Node *)copyObject(holo_define(binder, scope->inputs[var->varno], (Expr *)own));
    }
    const RangeTblEntry *entry = rt_fetch(var->varno, scope->query->rtable);
    List *aliases = holo_aliased_exprs(entry);
    List *exprs = aliases != NIL ? aliases : scope->outputs[var->varno];
    if (var->varattno <= 0 || var->varattno > list_length(exprs))
        holo_refuse(binder, var->varattno == 0 ? "a whole row of a subquery or join" : "LATERAL");
    Node *expr = list_nth(exprs, var->varattno - 1);
    return aliases != NIL ? resolve(expr, (void *)scope) : copyObject(expr);
}

static Node *resolve(Node *node, void *argument)
{
    const HoloScope *scope = argument;
    if (node == NULL || IsA(node, Query))
        return node;
    if (IsA(node, Var))
        return resolve_var(scope, (Var *)node);
    if (IsA(node, SubLink))
        return resolve_subquery(scope, (SubLink *)node);
    if (IsA(node, Aggref) && ((Aggref *)node)->agglevelsup > 0)
        holo_refuse(scope->binder, "an aggregate of an outer query");
    if (IsA(node, CurrentOfExpr))
        holo_refuse(scope->binder, "WHERE CURRENT OF");
    return expression_tree_mutator(node, resolve, argument);
}

static bool cannot_host(Oid function, void *context pg_attribute_unused())
{
    return !holo_can_host_function(function);
}

/* Whether it calls a function whose failure may leave something to clean up. */
static bool has_foreign_code(Node *node, void *context)
{
    return node != NULL && (check_functions_in_node(node, cannot_host, context) ||
                            expression_tree_walker(node, has_foreign_code, context));
}

/* PostgreSQL never folds a target that nothing reads, so such an error is left for it to raise. */
void *holo_simplify(HoloBinder *binder, void *expr)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    Node *volatile simplified = expr;
    volatile bool has_failed = false;
    /* A failure leaves catalog rows pinned, which an owner of its own can let go. */
    ResourceOwner folding = ResourceOwnerCreate(owner, "holo folding");
    CurrentResourceOwner = folding;
    PG_TRY();
    {
        simplified = eval_const_expressions(&binder->root, expr);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION ||
            has_foreign_code(expr, NULL)) {
            CurrentResourceOwner = owner;
            PG_RE_THROW();
        }
        FlushErrorState();
        has_failed = true;
    }
    PG_END_TRY();
    ResourceOwnerRelease(folding, RESOURCE_RELEASE_BEFORE_LOCKS, !has_failed, false);
    ResourceOwnerRelease(folding, RESOURCE_RELEASE_LOCKS, !has_failed, false);
    ResourceOwnerRelease(folding, RESOURCE_RELEASE_AFTER_LOCKS, !has_failed, false);
    CurrentResourceOwner = owner;
    ResourceOwnerDelete(folding);
    if (has_failed)
        longjmp(binder->refusal, 1);
    return simplified;
}

void *holo_resolve(const HoloScope *scope, const void *expr)
{
    return holo_simplify(scope->binder, resolve((Node *)expr, (void *)scope));
}

void holo_materialize(HoloBinder *binder, HoloBound *bound)
{
    HoloStep *compute = holo_step(HOLO_STEP_COMPUTE, list_make1(bound->join));
    Bitmapset *given = holo_columns_given(bound->join);
    ListCell *cell;
    foreach (cell, bound->outputs)
        if (!IsA(lfirst(cell), Var) || !holo_reads_only(lfirst(cell), given))
            lfirst(cell) = holo_define(binder, compute, lfirst(cell));
    if (compute->columns != NIL)
        bound->join = holo_join_of(compute);
}

/* `level` is how many queries lie between the node and the one whose rows are looked for. */
static bool reads_outer_row(Node *node, void *argument)
{
    Index *level = argument;
    if (node == NULL)
        return false;
    if ((IsA(node, Var) && ((Var *)node)->varlevelsup >= *level) ||
        (IsA(node, Aggref) && ((Aggref *)node)->agglevelsup >= *level) ||
        (IsA(node, GroupingFunc) && ((GroupingFunc *)node)->agglevelsup >= *level))
        return true;
    if (!IsA(node, Query))
        return expression_tree_walker(node, reads_outer_row, argument);
    return query_tree_walker((Query *)node, reads_outer_row, &(Index){*level + 1}, 0);
}

bool holo_is_correlated(const Query *query)
{
    return reads_outer_row((Node *)query, &(Index){0});
}

/* Policies refer to the entry's own rows, and to no others. */
bool holo_is_lateral(const RangeTblEntry *entry)
{
    RangeTblEntry bare = *entry;
    bare.securityQuals = NIL;
    return range_table_entry_walker(&bare, reads_outer_row, &(Index){0}, 0);
}
