#include "pg/region/binder.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/plan/groups.h"
#include "pg/plan/translate.h"
#include "pg/translate/shape.h"

static Var *output_for(HoloRegion *region, Expr *expr)
{
    return holo_var_for(expr, (AttrNumber)(holo_place_in(&region->outputs, expr) + 1));
}

static Node *over_outputs(Node *node, void *region)
{
    if (node == NULL || IsA(node, Query))
        return node;
    return IsA(node, Var) ? (Node *)output_for(region, (Expr *)node)
                          : expression_tree_mutator(node, over_outputs, region);
}

/* A column forgets the modifier of its expression, which clients and new tables are told of. */
static Expr *typed_as(Expr *expr, const Node *model)
{
    return (Expr *)applyRelabelType((Node *)expr, exprType(model), exprTypmod(model),
                                    exprCollation(model), COERCE_IMPLICIT_CAST, -1, false);
}

/* What the engine cannot compute, PostgreSQL does from the columns that it reads. */
static void choose_outputs(HoloRegion *region, const Query *query, List *exprs)
{
    ListCell *cell;
    ListCell *expr;
    forboth (cell, query->targetList, expr, exprs) {
        TargetEntry *target = flatCopyTargetEntry(lfirst(cell));
        if (target->resjunk)
            continue;
        bool is_computed = holo_columns_used(lfirst(expr)) != NULL && holo_accepts(lfirst(expr));
        target->expr = typed_as(is_computed ? (Expr *)output_for(region, lfirst(expr))
                                            : (Expr *)over_outputs(lfirst(expr), region),
                                (Node *)target->expr);
        target->ressortgroupref = 0;
        region->targets = lappend(region->targets, target);
    }
}

/* Whether it is no more than a scan, which may be grouped and then sorted. */
static bool is_one_scan(const HoloStep *step)
{
    if (step->kind == HOLO_STEP_SORT)
        step = holo_first_input(step);
    if (step->kind == HOLO_STEP_JOIN && list_length(step->inputs) == 1)
        step = holo_first_input(step);
    if (step->kind == HOLO_STEP_AGGREGATE)
        step = holo_first_input(step);
    return step->kind == HOLO_STEP_INPUT;
}

/* They refer to WITH queries as from the region's level, and are now one below it. */
static bool deepen_subqueries(Node *node, void *context)
{
    if (node != NULL && IsA(node, SubLink))
        IncrementVarSublevelsUp(node, 1, 0);
    return node != NULL && expression_tree_walker(node, deepen_subqueries, context);
}

/* How many values of a column a condition lets through, or 0 if it does not list them. */
static int count_listed(Expr *condition, const Var *column)
{
    int count = 0;
    ListCell *cell;
    if (is_orclause(condition)) {
        foreach (cell, ((BoolExpr *)condition)->args) {
            int own = count_listed(lfirst(cell), column);
            if (own == 0)
                return 0;
            count += own;
        }
        return count;
    }
    const ScalarArrayOpExpr *list = (ScalarArrayOpExpr *)condition;
    bool is_list = IsA(list, ScalarArrayOpExpr) && list->useOr;
    if ((!is_list && !IsA(condition, OpExpr)) ||
        get_oprrest(is_list ? list->opno : ((OpExpr *)condition)->opno) != F_EQSEL)
        return 0;
    List *operands = holo_operands_of(condition);
    const Const *value = llast(operands);
    if (!equal(holo_as_column(linitial(operands)), column) || holo_columns_used(value) != NULL)
        return 0;
    if (!is_list || !IsA(value, Const) || value->constisnull)
        return !is_list;
    const ArrayType *array = DatumGetArrayTypeP(value->constvalue);
    return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

static void note_listed_values(HoloStep *input)
{
    ListCell *column;
    ListCell *cell;
    foreach (column, input->exprs) {
        int count = 0;
        foreach (cell, input->conditions)
            count = count > 0 ? count : count_listed(lfirst(cell), lfirst(column));
        input->listed = lappend_int(input->listed, count);
    }
}

static Query *complete_query(Query *query, HoloStep *input)
{
    note_listed_values(input);
    ListCell *cell;
    foreach (cell, input->exprs)
        query->targetList =
            lappend(query->targetList,
                    makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1),
                                    psprintf("column%d", foreach_current_index(cell) + 1), false));

    if (input->conditions != NIL)
        query->jointree->quals = (Node *)make_ands_explicit(input->conditions);
    deepen_subqueries(query->jointree->quals, NULL);
    query->hasSubLinks = true;
    input->conditions = NIL;
    return query;
}

/* A region would skip a target for the rows before OFFSET, and may repeat its subqueries. */
static bool would_miscount_calls(const Query *query)
{
    Node *targets = (Node *)query->targetList;
    return (query->limitOffset != NULL || checkExprHasSubLink(targets)) &&
           contain_volatile_functions(targets);
}

static bool computes_too_much(const HoloBinder *binder, const HoloRegion *region, HoloUse use)
{
    if (use != HOLO_USES_SOME_VALUES && use != HOLO_USES_SOME_ROWS)
        return false;
    return binder->has_fallible_subquery || holo_may_fail(region->outputs) ||
           holo_may_fail(get_tlist_exprs(region->targets, false)) ||
           (use == HOLO_USES_SOME_ROWS && holo_step_may_fail(binder, region->root));
}

static bool numbers_sorted_rows(HoloStep *step)
{
    ListCell *numbering;
    ListCell *sort;
    foreach (numbering, holo_steps_of_kind(step, HOLO_STEP_NUMBER))
        foreach (sort, holo_steps_of_kind(lfirst(numbering), HOLO_STEP_SORT))
            if (((HoloStep *)lfirst(sort))->keys != NIL)
                return true;
    return false;
}

/* A dependent join runs for all its rows, but a bare LIMIT lets only the first in order reach it.
 */
static bool outruns_limit(HoloStep *root)
{
    ListCell *cell;
    foreach (cell, holo_steps_of_kind(root, HOLO_STEP_SORT)) {
        HoloStep *step = lfirst(cell);
        if (step->keys == NIL && step->limit != NULL && numbers_sorted_rows(step))
            return true;
    }
    return false;
}

static Node *over_targets(Node *node, void *outputs)
{
    if (node != NULL && IsA(node, Var))
        return copyObject(list_nth(outputs, ((Var *)node)->varattno - 1));
    return expression_tree_mutator(node, over_targets, outputs);
}

/* PostgreSQL computes all the rows, so none may be left out that could raise an error. */
static List *harmless_conditions(HoloBinder *binder, const HoloBound *bound, List *wanted)
{
    if (wanted == NIL || holo_step_may_fail(binder, bound->join) || holo_may_fail(bound->outputs))
        return NIL;
    List *harmless = NIL;
    ListCell *cell;
    foreach (cell, wanted) {
        Expr *condition = holo_simplify(binder, over_targets(lfirst(cell), bound->outputs));
        if (!holo_may_fail(condition) && holo_expr_support(condition, NULL) == HOLO_NATIVE)
            harmless = list_concat(harmless, make_ands_implicit(condition));
    }
    return harmless;
}

static HoloRegion *make_region(HoloBinder *binder, const Query *query, HoloUse use, List *wanted)
{
    HoloRegion *region = palloc0(sizeof *region);
    HoloBound bound = holo_bind_query(binder, query, NULL);
    holo_join_result(binder, &bound);
    choose_outputs(region, query, bound.outputs);
    region->root = holo_push_down(binder, bound.join, harmless_conditions(binder, &bound, wanted));
    if (is_one_scan(region->root) && use != HOLO_SHARES_ROWS && !binder->has_closures)
        return NULL;
    holo_prune(binder, region->root, holo_columns_used(region->outputs));
    if (would_miscount_calls(query))
        holo_refuse(binder, "a volatile target beside OFFSET or a subquery");
    if (computes_too_much(binder, region, use) ||
        (binder->has_fallible_subquery && outruns_limit(region->root)))
        holo_refuse(binder, "a subquery that might fail for values that are not needed");

    ListCell *cell;
    foreach (cell, holo_steps_of_kind(region->root, HOLO_STEP_INPUT)) {
        HoloStep *input = lfirst(cell);
        region->queries = lappend(region->queries,
                                  complete_query(list_nth(binder->queries, input->number), input));
        input->number = foreach_current_index(cell);
    }
    region->unread = binder->unread;
    region->dependencies = binder->global.invalItems;
    return region;
}

HoloRegion *holo_region_of(const Query *query, ParamListInfo parameters, HoloUse use, List *wanted)
{
    HoloBinder *binder = palloc0(sizeof *binder);
    binder->global = (PlannerGlobal){.type = T_PlannerGlobal, .boundParams = parameters};
    binder->root = (PlannerInfo){
        .type = T_PlannerInfo, .parse = unconstify(Query *, query), .glob = &binder->global};
    binder->unread = makeNode(Query);
    if (setjmp(binder->refusal) != 0)
        return NULL;
    return make_region(binder, query, use, wanted);
}

void holo_rewrite_steps(HoloStep *step, Node *(*rewrite)(Node *expr, void *context), void *context)
{
    holo_step_rewrite(step, rewrite, context);
    ListCell *cell;
    foreach (cell, step->inputs)
        holo_rewrite_steps(lfirst(cell), rewrite, context);
}
