#include "pg/region/step.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#define NODE_NAME "HoloStep"

HoloStep *holo_step(HoloStepKind kind, List *inputs)
{
    HoloStep *step = (HoloStep *)newNode(sizeof *step, T_ExtensibleNode);
    step->node.extnodename = NODE_NAME;
    step->kind = kind;
    step->inputs = inputs;
    return step;
}

void holo_step_rewrite(HoloStep *step, Node *(*rewrite)(Node *expr, void *context), void *context)
{
    step->exprs = (List *)rewrite((Node *)step->exprs, context);
    step->conditions = (List *)rewrite((Node *)step->conditions, context);
    step->keys = (List *)rewrite((Node *)step->keys, context);
    step->frame = (List *)rewrite((Node *)step->frame, context);
    step->on = (List *)rewrite((Node *)step->on, context);
    step->limit = (Expr *)rewrite((Node *)step->limit, context);
    step->offset = (Expr *)rewrite((Node *)step->offset, context);
}

static Node *copy_expr(Node *expr, void *context pg_attribute_unused())
{
    return copyObject(expr);
}

static void copy_step(ExtensibleNode *to, const ExtensibleNode *from)
{
    HoloStep *step = (HoloStep *)to;
    *step = *(const HoloStep *)from;
    step->node.extnodename = NODE_NAME;
    step->inputs = copyObject(step->inputs);
    step->columns = copyObject(step->columns);
    step->details = copyObject(step->details);
    step->listed = list_copy(step->listed);
    step->mark = copyObject(step->mark);
    holo_step_rewrite(step, copy_expr, NULL);
}

static bool is_same_step(const ExtensibleNode *left, const ExtensibleNode *right)
{
    return left == right;
}

/* For debug_print_plan. The node is not parallel-safe, so no plan is read back. */
static void write_step(StringInfo out, const ExtensibleNode *node)
{
    const HoloStep *step = (const HoloStep *)node;
    appendStringInfo(out, " :kind %d :role %d :columns %s :inputs %s", step->kind, step->role,
                     nodeToString(step->columns), nodeToString(step->inputs));
}

static void read_step(ExtensibleNode *node pg_attribute_unused())
{
    elog(ERROR, "a step of a holo plan cannot be read back");
}

void holo_steps_init(void)
{
    static const ExtensibleNodeMethods methods = {NODE_NAME,    sizeof(HoloStep), copy_step,
                                                  is_same_step, write_step,       read_step};
    RegisterExtensibleNodeMethods(&methods);
}

void holo_pass_role(HoloStep *from, HoloStep *to)
{
    if (from == to)
        return;
    to->role = from->role;
    to->on = from->on;
    to->mark = from->mark;
    to->may_fail = from->may_fail;
    from->may_fail = false;
    from->role = HOLO_INNER;
    from->on = NIL;
    from->mark = NULL;
}

HoloStep *holo_filtered(HoloStep *step, List *conditions)
{
    if (conditions == NIL)
        return step;
    HoloStep *filter = holo_step(HOLO_STEP_JOIN, list_make1(step));
    filter->conditions = conditions;
    holo_pass_role(step, filter);
    return filter;
}

bool holo_shows_columns(HoloRole role)
{
    return role == HOLO_INNER || role == HOLO_LEFT || role == HOLO_SINGLE || role == HOLO_FULL;
}

static List *all_vars_given(const HoloStep *step)
{
    check_stack_depth();
    List *columns = step->kind != HOLO_STEP_PAIR ? list_copy(step->columns) : NIL;
    if (step->kind == HOLO_STEP_AGGREGATE || holo_has_variants(step))
        return columns;
    ListCell *cell;
    foreach (cell, step->inputs) {
        const HoloStep *input = lfirst(cell);
        if (holo_shows_columns(input->role))
            columns = list_concat(columns, all_vars_given(input));
        else if (input->mark != NULL)
            columns = lappend(columns, input->mark);
    }
    return columns;
}

Bitmapset *holo_columns_given(const HoloStep *step)
{
    return holo_columns_used(all_vars_given(step));
}

List *holo_vars_given(const HoloStep *step, const Bitmapset *wanted)
{
    List *columns = NIL;
    ListCell *cell;
    foreach (cell, all_vars_given(step))
        if (bms_is_member(lfirst_node(Var, cell)->varattno, wanted))
            columns = lappend(columns, lfirst(cell));
    return columns;
}

Bitmapset *holo_columns_defined(const HoloStep *step)
{
    check_stack_depth();
    Bitmapset *columns = holo_columns_used(list_make2(step->columns, step->mark));
    ListCell *cell;
    foreach (cell, step->inputs)
        columns = bms_join(columns, holo_columns_defined(lfirst(cell)));
    return columns;
}

int holo_last_column(const HoloStep *step)
{
    int last = bms_prev_member(holo_columns_defined(step), -1);
    return Max(last, 0);
}

Bitmapset *holo_inputs_read_by(const HoloStep *join, const Expr *expr)
{
    Bitmapset *columns = holo_columns_used(expr);
    Bitmapset *inputs = NULL;
    ListCell *cell;
    foreach (cell, join->inputs) {
        const HoloStep *input = lfirst(cell);
        if (bms_overlap(columns,
                        bms_join(holo_columns_given(input), holo_columns_used(input->mark))))
            inputs = bms_add_member(inputs, foreach_current_index(cell));
    }
    return inputs;
}

/* A subquery that is left in an expression reads no column. */
static bool add_columns(Node *node, void *columns)
{
    if (node != NULL && IsA(node, Var))
        *(Bitmapset **)columns = bms_add_member(*(Bitmapset **)columns, ((Var *)node)->varattno);
    return node != NULL && expression_tree_walker(node, add_columns, columns);
}

Bitmapset *holo_columns_used(const void *expr)
{
    Bitmapset *columns = NULL;
    add_columns((Node *)expr, &columns);
    return columns;
}

Var *holo_as_column(Expr *expr)
{
    while (IsA(expr, RelabelType))
        expr = ((RelabelType *)expr)->arg;
    return IsA(expr, Var) ? (Var *)expr : NULL;
}

typedef struct Substitution {
    List *columns;
    List *counterparts;
} Substitution;

static Node *substitute(Node *node, void *argument)
{
    if (node == NULL || IsA(node, Query))
        return copyObject(node);
    const Substitution *substitution = argument;
    ListCell *column;
    ListCell *counterpart;
    if (IsA(node, Var))
        forboth (column, substitution->columns, counterpart, substitution->counterparts)
            if (lfirst_node(Var, column)->varattno == ((Var *)node)->varattno)
                return copyObject(lfirst(counterpart));
    return expression_tree_mutator(node, substitute, argument);
}

void *holo_substitute(const void *expr, List *columns, List *counterparts)
{
    return substitute((Node *)expr, &(Substitution){columns, counterparts});
}

/* An input's own belong to its child plan. */
List *holo_step_exprs(const HoloStep *step)
{
    check_stack_depth();
    List *exprs = list_make2(step->on, step->frame);
    if (step->kind != HOLO_STEP_INPUT)
        exprs = lappend(exprs, list_make5(step->exprs, step->conditions, step->keys, step->limit,
                                          step->offset));
    ListCell *cell;
    foreach (cell, step->inputs)
        exprs = list_concat(exprs, holo_step_exprs(lfirst(cell)));
    return exprs;
}

List *holo_steps_of_kind(HoloStep *step, HoloStepKind kind)
{
    check_stack_depth();
    List *steps = step->kind == kind ? list_make1(step) : NIL;
    ListCell *cell;
    foreach (cell, step->inputs)
        steps = list_concat(steps, holo_steps_of_kind(lfirst(cell), kind));
    return steps;
}
