/* Finding where closures and lateral inputs are to be joined, and which rows reach them. */
#include "pg/region/subqueries.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/plan/build.h"

static bool list_closures(Node *node, void *list)
{
    if (node == NULL || !holo_is_closure(node))
        return expression_tree_walker(node, list_closures, list);
    *(List **)list = lappend(*(List **)list, node);
    return false;
}

static List *closures_in(const void *expr)
{
    List *closures = NIL;
    list_closures((Node *)expr, &closures);
    return closures;
}

bool holo_has_closures(const void *expr)
{
    return closures_in(expr) != NIL;
}

/* The site of a part that rows reach only if they pass a test. */
static HoloSite behind(const HoloSite *site, Expr *test)
{
    HoloSite part = *site;
    if (!site->is_unsure)
        part.guard = site->guard != NULL ? holo_choose(site->guard, test, NULL) : test;
    return part;
}

/* The operands of AND, OR or COALESCE. */
static List *join_in_turn(const HoloSite *site, const Node *node, List *operands)
{
    HoloSite rest = *site;
    List *joined = NIL;
    ListCell *cell;
    foreach (cell, operands) {
        Expr *operand = holo_join_closures(&rest, lfirst(cell));
        joined = lappend(joined, operand);
        rest = behind(&rest, IsA(node, CoalesceExpr) ? make_notclause(holo_is_not_null(operand))
                             : is_orclause(node)     ? holo_boolean_test(operand, IS_NOT_TRUE)
                                                     : holo_boolean_test(operand, IS_NOT_FALSE));
    }
    return joined;
}

/* Whether a row takes the last of the branches so far, or else whether it takes none. */
static Expr *takes_branch(const CaseExpr *choice, bool takes_last)
{
    Expr *otherwise = (Expr *)makeBoolConst(!takes_last, false);
    CaseExpr *test = (CaseExpr *)holo_choose(NULL, otherwise, otherwise);
    test->arg = choice->arg;
    test->args = copyObject(choice->args);
    ListCell *cell;
    foreach (cell, test->args)
        lfirst_node(CaseWhen, cell)->result =
            (Expr *)makeBoolConst(takes_last && lnext(test->args, cell) == NULL, false);
    return (Expr *)test;
}

static Expr *join_in_branch(const HoloSite *site, const CaseExpr *choice, bool takes_last,
                            Expr *part)
{
    if (choice->args == NIL || !holo_has_closures(part))
        return holo_join_closures(site, part);
    HoloSite branch = behind(site, takes_branch(choice, takes_last));
    return holo_join_closures(&branch, part);
}

static Node *join_in_case(const HoloSite *site, const CaseExpr *original)
{
    CaseExpr *choice = makeNode(CaseExpr);
    *choice = *original;
    choice->arg = holo_join_closures(site, original->arg);
    choice->args = NIL;
    ListCell *cell;
    foreach (cell, original->args) {
        CaseWhen *branch = makeNode(CaseWhen);
        branch->expr = join_in_branch(site, choice, false, lfirst_node(CaseWhen, cell)->expr);
        choice->args = lappend(choice->args, branch);
        branch->result = join_in_branch(site, choice, true, lfirst_node(CaseWhen, cell)->result);
    }
    choice->defresult = join_in_branch(site, choice, false, original->defresult);
    return (Node *)choice;
}

static Expr *value_of(const HoloSite *site, SubLink *closure)
{
    if (site->only != NULL && !holo_reads_only(closure, site->only))
        return (Expr *)closure;
    Bitmapset *at_hand = bms_join(holo_columns_given(site->join), holo_columns_used(closure));
    ListCell *cell;
    foreach (cell, *site->known) {
        List *known = lfirst(cell);
        if (equal(linitial(known), closure) &&
            (lsecond(known) == NULL || equal(lsecond(known), site->guard)) &&
            holo_reads_only(lthird(known), at_hand))
            return copyObjectImpl(lthird(known));
    }
    HoloSite own = *site;
    own.only = NULL;
    Expr *value = holo_join_closure(&own, closure);
    *site->known = lappend(*site->known, list_make3(closure, site->guard, value));
    return value;
}

static Node *join_closures(Node *node, void *site)
{
    if (!holo_has_closures(node))
        return node;
    if (holo_is_closure(node))
        return (Node *)value_of(site, (SubLink *)node);
    if (IsA(node, CaseExpr))
        return join_in_case(site, (CaseExpr *)node);
    if (IsA(node, BoolExpr))
        return (Node *)makeBoolExpr(((BoolExpr *)node)->boolop,
                                    join_in_turn(site, node, ((BoolExpr *)node)->args), -1);
    if (IsA(node, CoalesceExpr)) {
        CoalesceExpr *choice = (CoalesceExpr *)copyObject(node);
        choice->args = join_in_turn(site, node, choice->args);
        return (Node *)choice;
    }
    if (!IsA(node, Aggref) || ((Aggref *)node)->aggfilter == NULL)
        return expression_tree_mutator(node, join_closures, site);
    Aggref *call = (Aggref *)copyObject(node);
    call->aggfilter = holo_join_closures(site, call->aggfilter);
    HoloSite passed = behind(site, call->aggfilter);
    call->args = holo_join_closures(&passed, call->args);
    return (Node *)call;
}

void *holo_join_closures(const HoloSite *site, void *expr)
{
    return join_closures(expr, (void *)site);
}

/* Makes a join of the first inputs of another, with the conditions that need no others. */
static HoloStep *split_off(HoloStep *join, int count)
{
    HoloStep *first = holo_step(HOLO_STEP_JOIN, list_truncate(list_copy(join->inputs), count));
    Bitmapset *later = bms_difference(holo_columns_given(join), holo_columns_given(first));
    ListCell *cell;
    foreach (cell, join->conditions)
        if (!bms_overlap(holo_columns_used(lfirst(cell)), later))
            first->conditions = lappend(first->conditions, lfirst(cell));
    join->conditions = list_difference_ptr(join->conditions, first->conditions);
    join->inputs = lcons(first, list_copy_tail(join->inputs, count));
    return first;
}

/* As in PostgreSQL, a lateral subquery that only filters is an ordinary side of an outer join. */
static void lift_correlation(HoloStep *input)
{
    List *correlation = input->role == HOLO_LEFT ? holo_correlation_of(input) : NIL;
    if (correlation == NIL || holo_has_closures(correlation) ||
        !holo_is_closed_without(input, input, correlation))
        return;
    input->conditions = list_difference_ptr(input->conditions, correlation);
    input->on = list_concat(input->on, correlation);
}

/* The call of unnest that an input is nothing more than; otherwise NULL. */
static HoloStep *bare_unnest(const HoloBinder *binder, HoloStep *input)
{
    if (input->role == HOLO_LEFT && input->on == NIL && input->conditions == NIL &&
        list_length(input->inputs) == 1)
        input = holo_first_input(input);
    return input->kind == HOLO_STEP_UNNEST && input->role == HOLO_INNER &&
                   holo_is_one_row(binder, holo_first_input(input))
               ? input
               : NULL;
}

static void join_lateral(HoloBinder *binder, HoloStep *join, int index)
{
    HoloStep *input = list_nth(join->inputs, index);
    HoloStep *outer = split_off(join, index);
    HoloStep *unnest = bare_unnest(binder, input);
    if (unnest != NULL) {
        unnest->keeps_empty = input->role == HOLO_LEFT;
        unnest->inputs = list_make1(outer);
        join->inputs = lcons(unnest, list_copy_tail(join->inputs, 2));
        return;
    }
    holo_join_all_closures(binder, outer);
    holo_join_all_closures(binder, input);
    HoloDependent dependent =
        holo_make_dependent(&(HoloSite){.binder = binder, .join = outer}, input, false);
    holo_pass_role(input, dependent.step);
    lsecond(join->inputs) = dependent.step;
    List **conditions =
        dependent.step->role == HOLO_INNER ? &join->conditions : &dependent.step->on;
    *conditions = list_concat(*conditions, dependent.link);
}

/* From the last, since the inputs before it go into a join of their own. */
static void join_last_lateral(HoloBinder *binder, HoloStep *join)
{
    for (int i = list_length(join->inputs) - 1; binder->has_laterals && i > 0; i--) {
        HoloStep *input = list_nth(join->inputs, i);
        lift_correlation(input);
        if (bms_overlap(holo_columns_used(holo_free_columns(input)), holo_columns_given(join))) {
            join_lateral(binder, join, i);
            return;
        }
    }
}

/* A closure of an outer join's condition is joined to the one side that it reads. */
static void join_in_outer_condition(HoloBinder *binder, HoloStep *join, int index)
{
    HoloStep *input = list_nth(join->inputs, index);
    if (input->kind == HOLO_STEP_JOIN) {
        HoloSite site = {binder, input, .is_unsure = true, .only = holo_columns_given(input),
                         .known = &(List *){NIL}};
        input->on = site.only != NULL ? holo_join_closures(&site, input->on) : input->on;
    }
    if (!holo_has_closures(input->on))
        return;
    if (bms_overlap(holo_columns_used(closures_in(input->on)), holo_columns_given(input)))
        holo_refuse(binder, "a subquery that reads both sides of an outer join");
    HoloStep *outer = holo_first_input(join);
    if (input->role != HOLO_FULL) {
        outer = holo_step(HOLO_STEP_JOIN, list_truncate(list_copy(join->inputs), index));
        join->inputs = lcons(outer, list_copy_tail(join->inputs, index));
    }
    HoloSite site = {binder, outer, .is_unsure = true, .known = &(List *){NIL}};
    input->on = holo_join_closures(&site, input->on);
}

/* Takes out the conditions with closures that read only some columns, or any for NULL. */
static List *take_closures(List **conditions, const Bitmapset *columns)
{
    List *taken = NIL;
    ListCell *cell;
    foreach (cell, *conditions)
        if (holo_has_closures(lfirst(cell)) &&
            (columns == NULL || holo_reads_only(lfirst(cell), columns)))
            taken = lappend(taken, lfirst(cell));
    *conditions = taken != NIL ? list_difference_ptr(*conditions, taken) : *conditions;
    return taken;
}

/* Conditions with closures come after the others, each for the rows that the earlier ones left. */
static List *join_in_join(HoloBinder *binder, HoloStep *join)
{
    join_last_lateral(binder, join);
    List *known = NIL;
    ListCell *cell;
    foreach (cell, join->inputs) {
        HoloStep *input = lfirst(cell);
        Bitmapset *own = input->role == HOLO_LEFT && input->kind == HOLO_STEP_JOIN
                             ? holo_columns_given(input)
                             : NULL;
        if (own != NULL)
            input->conditions = list_concat(input->conditions, take_closures(&input->on, own));
        known = holo_join_all_closures(binder, input);
    }
    known = list_length(join->inputs) == 1 ? known : NIL;
    foreach (cell, list_copy(join->inputs))
        for (int i = 0; holo_has_closures(((HoloStep *)lfirst(cell))->on); i++)
            if (list_nth(join->inputs, i) == lfirst(cell))
                join_in_outer_condition(binder, join, i);

    HoloSite site = {binder, join, .known = &known};
    foreach (cell, take_closures(&join->conditions, NULL)) {
        if (holo_join_as_condition(&site, lfirst(cell)))
            continue;
        Node *condition = holo_join_closures(&site, lfirst(cell));
        join->conditions = lappend(join->conditions, condition);
    }
    return known;
}

/* Joins the closures of an expression over the rows of the step in a cell. */
static void *join_above(HoloBinder *binder, ListCell *input, void *expr, List **known)
{
    if (!holo_has_closures(expr))
        return expr;
    if (((HoloStep *)lfirst(input))->kind != HOLO_STEP_JOIN)
        lfirst(input) = holo_join_of(lfirst(input));
    return holo_join_closures(&(HoloSite){binder, lfirst(input), .known = known}, expr);
}

List *holo_join_all_closures(HoloBinder *binder, HoloStep *step)
{
    check_stack_depth();
    if (!binder->has_closures && !binder->has_laterals)
        return NIL;
    if (step->kind == HOLO_STEP_JOIN)
        return join_in_join(binder, step);
    if (holo_has_closures(list_make2(step->limit, step->offset)))
        holo_refuse(binder, "this subquery in LIMIT or OFFSET");
    List *known = NIL;
    ListCell *input;
    foreach (input, step->kind != HOLO_STEP_GATE ? step->inputs : NIL) {
        known = holo_join_all_closures(binder, lfirst(input));
        step->keys = join_above(binder, input, step->keys, &known);
        step->frame = join_above(binder, input, step->frame, &known);
        void **exprs = step->kind == HOLO_STEP_UNION
                           ? &lfirst(list_nth_cell(step->exprs, foreach_current_index(input)))
                           : (void **)&step->exprs;
        *exprs = join_above(binder, input, *exprs, &known);
    }
    return step->kind == HOLO_STEP_AGGREGATE || holo_has_variants(step) ? NIL : known;
}

void *holo_join_subqueries(const HoloScope *scope, HoloStep *join, void *expr, bool is_reached)
{
    if (!holo_has_closures(expr))
        return expr;
    List *known = holo_join_all_closures(scope->binder, join);
    return holo_join_closures(
        &(HoloSite){scope->binder, join, .is_unsure = !is_reached, .known = &known}, expr);
}

static bool relays_rows(const HoloStep *step)
{
    return step->kind == HOLO_STEP_COMPUTE || step->kind == HOLO_STEP_SORT ||
           step->kind == HOLO_STEP_WINDOW ||
           (step->kind == HOLO_STEP_JOIN && list_length(step->inputs) == 1);
}

void holo_repeat_order(const HoloBinder *binder, HoloStep *sort, const HoloStep *step)
{
    while (relays_rows(step) && step->keys == NIL)
        step = holo_first_input(step);
    if (relays_rows(step)) {
        sort->keys = list_concat_copy(sort->keys, step->keys);
        sort->details = list_concat_copy(sort->details, step->details);
    }
    if (step->kind != HOLO_STEP_UNNEST)
        return;
    const HoloStep *rows = holo_first_input(step);
    if (rows->kind == HOLO_STEP_JOIN && list_length(rows->inputs) == 1)
        rows = holo_first_input(rows);
    if (holo_is_one_row(binder, rows)) {
        sort->keys = lappend(sort->keys, llast(step->columns));
        sort->details = lappend(sort->details, list_make2_int(false, false));
    }
}

/* A join loses the rows' order. So it goes below the sorts that drop none, and repeats any other.
 */
void holo_join_result(HoloBinder *binder, HoloBound *bound)
{
    List *known = holo_join_all_closures(binder, bound->join);
    if (!holo_has_closures(bound->outputs))
        return;
    List *top = list_make1(bound->join);
    ListCell *place = list_head(top);
    for (const HoloStep *step = lfirst(place);
         relays_rows(step) && step->conditions == NIL && step->limit == NULL &&
         step->offset == NULL &&
         !bms_overlap(holo_columns_used(bound->outputs), holo_columns_used(step->columns));
         step = lfirst(place))
        place = list_head(step->inputs);

    HoloStep *join = holo_join_of(lfirst(place));
    HoloStep *sort = holo_step(HOLO_STEP_SORT, list_make1(join));
    holo_repeat_order(binder, sort, join);
    bound->outputs = holo_join_closures(&(HoloSite){binder, join, .known = &known}, bound->outputs);
    lfirst(place) = sort->keys != NIL && list_length(join->inputs) > 1 ? sort : join;
    bound->join = linitial(top);
}

typedef struct Freedom {
    Bitmapset *defined;
    List *columns;
} Freedom;

static bool add_free_columns(Node *node, void *argument)
{
    Freedom *freedom = argument;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_walker(node, add_free_columns, argument);
    if (!bms_is_member(((Var *)node)->varattno, freedom->defined))
        freedom->columns = lappend(freedom->columns, node);
    freedom->defined = bms_add_member(freedom->defined, ((Var *)node)->varattno);
    return false;
}

List *holo_free_columns(const HoloStep *step)
{
    Freedom freedom = {.defined = holo_columns_defined(step)};
    HoloStep bare = *step;
    bare.on = NIL;
    add_free_columns((Node *)holo_step_exprs(&bare), &freedom);
    return freedom.columns;
}

List *holo_correlation_of(const HoloStep *join)
{
    Bitmapset *own = holo_columns_given(join);
    List *correlation = NIL;
    ListCell *cell;
    foreach (cell, join->conditions)
        if (!holo_reads_only(lfirst(cell), own))
            correlation = lappend(correlation, lfirst(cell));
    return correlation;
}

bool holo_is_closed_without(const HoloStep *step, HoloStep *join, List *correlation)
{
    List *all = join->conditions;
    join->conditions = list_difference_ptr(all, correlation);
    bool is_closed = holo_free_columns(step) == NIL;
    join->conditions = all;
    return is_closed;
}
