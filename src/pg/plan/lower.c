#include "pg/plan/lower.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "pg/bridge/datum.h"
#include "pg/plan/aggregates.h"
#include "pg/plan/groups.h"
#include "pg/plan/translate.h"
#include "pg/translate/elements.h"

typedef struct Lowering {
    const HoloSpec *spec;
    PlanState *parent;
    HoloArena *arena;
    HoloTranslator *rows; /* for expressions over the scan's columns */
    List *attnums;

    HoloGroupKey *keys;
    HoloAggregate *aggregates;
    uint32_t aggregate_count;
} Lowering;

static Node *number_columns(Node *node, void *argument)
{
    Lowering *lowering = argument;
    if (node == NULL)
        return NULL;
    if (!IsA(node, Var))
        return expression_tree_mutator(node, number_columns, lowering);

    int attnum = ((Var *)node)->varattno;
    int column = 0;
    while (column < list_length(lowering->attnums) &&
           list_nth_int(lowering->attnums, column) != attnum)
        column++;
    if (column == list_length(lowering->attnums))
        lowering->attnums = lappend_int(lowering->attnums, attnum);
    return (Node *)holo_var_for((Expr *)node, (AttrNumber)(column + 1));
}

static HoloExprList translate_all(HoloTranslator *translator, List *exprs, HoloArena *arena)
{
    HoloExprList list = {HOLO_ARRAY(arena, const HoloExpr *, list_length(exprs)), 0};
    ListCell *cell;
    foreach (cell, exprs)
        list.items[list.count++] = holo_translate(translator, lfirst(cell));
    return list;
}

static HoloExprList lower_row_exprs(Lowering *lowering, List *exprs)
{
    return translate_all(lowering->rows, (List *)number_columns((Node *)exprs, lowering),
                         lowering->arena);
}

static HoloExprList lower_conditions(Lowering *lowering)
{
    List *conditions = (List *)number_columns((Node *)lowering->spec->conditions, lowering);
    HoloExprList list = {HOLO_ARRAY(lowering->arena, const HoloExpr *, list_length(conditions)), 0};
    ListCell *cell;
    foreach (cell, conditions)
        list.items[list.count++] = holo_translate_condition(lowering->rows, lfirst(cell));
    return list;
}

static const HoloExpr *lower_row_expr(Lowering *lowering, Expr *expr)
{
    return expr == NULL
               ? NULL
               : holo_translate(lowering->rows, (Expr *)number_columns((Node *)expr, lowering));
}

static HoloGroupKey lower_key(Lowering *lowering, Expr *expr)
{
    Expr *numbered = (Expr *)number_columns((Node *)expr, lowering);
    HoloDatumType type = holo_datum_type(exprType((Node *)expr));
    return (HoloGroupKey){holo_translate_key(lowering->rows, numbered),
                          type.type == HOLO_INT ? 8 * type.length : 64};
}

/* Returns the attribute number of its value. sum(x) and avg(x), for one, share an aggregate. */
static AttrNumber add_aggregate(Lowering *lowering, HoloAggregate wanted)
{
    uint32_t index = 0;
    for (; index < lowering->aggregate_count; index++) {
        const HoloAggregate *other = &lowering->aggregates[index];
        if (other->kind == wanted.kind && other->argument == wanted.argument &&
            other->filter == wanted.filter && other->distinct.expr == wanted.distinct.expr &&
            other->order.compare == wanted.order.compare &&
            other->order.context == wanted.order.context)
            break;
    }
    if (index == lowering->aggregate_count)
        lowering->aggregates[lowering->aggregate_count++] = wanted;
    return (AttrNumber)(list_length(lowering->spec->keys) + 2 * index + 1);
}

typedef struct AggrefParts {
    HoloAggregateParts parts;
    Lowering *lowering;
    const Aggref *aggref;
} AggrefParts;

static AttrNumber add_part(HoloAggregateParts *parts, HoloAggregate aggregate, Expr *argument)
{
    Lowering *lowering = ((AggrefParts *)parts)->lowering;
    const Aggref *aggref = ((AggrefParts *)parts)->aggref;
    aggregate.argument = lower_row_expr(lowering, argument);
    aggregate.filter = lower_row_expr(lowering, aggref->aggfilter);
    if (aggref->aggdistinct != NIL && aggregate.kind < HOLO_LEAST)
        aggregate.distinct = lower_key(lowering, argument);
    return add_aggregate(lowering, aggregate);
}

static Expr *lower_aggregate(Lowering *lowering, const Aggref *aggref)
{
    AggrefParts parts = {{add_part}, lowering, aggref};
    return holo_express_aggregate(aggref, &parts.parts);
}

/*
 * A key that the engine has normalized, such as 1.0 for 1.00, shows as one of the group's own
 * values. So does a column that is not a key but depends on the keys.
 */
static Expr *lower_group_column(Lowering *lowering, Expr *column)
{
    if (IsA(column, Aggref))
        return lower_aggregate(lowering, (Aggref *)column);
    const HoloExpr *value = lower_row_expr(lowering, column);
    for (int key = 0; key < list_length(lowering->spec->keys); key++)
        if (lowering->keys[key].expr == value)
            return (Expr *)holo_var_for(column, (AttrNumber)(key + 1));
    HoloAggregate any = {.kind = HOLO_ANY_VALUE, .argument = value};
    return (Expr *)holo_var_for(column, add_aggregate(lowering, any));
}

static void lower_groups(Lowering *lowering, HoloPlan *plan)
{
    const HoloSpec *spec = lowering->spec;
    HoloArena *arena = lowering->arena;
    ListCell *cell;
    lowering->keys = HOLO_ARRAY(arena, HoloGroupKey, list_length(spec->keys));
    foreach (cell, spec->keys)
        lowering->keys[foreach_current_index(cell)] = lower_key(lowering, lfirst(cell));

    List *columns = NIL;
    List *having = (List *)holo_over_groups((Expr *)spec->having, spec->keys, &columns);
    List *outputs = (List *)holo_over_groups((Expr *)spec->outputs, spec->keys, &columns);
    lowering->aggregates =
        HOLO_ARRAY(arena, HoloAggregate, HOLO_MOST_AGGREGATE_PARTS * list_length(columns));
    foreach (cell, columns)
        lfirst(cell) = lower_group_column(lowering, lfirst(cell));

    HoloTranslator *groups = holo_translator_create(lowering->parent, lowering->spec->user, arena);
    HoloAggregatePlan *aggregate = HOLO_NEW(arena, HoloAggregatePlan);
    *aggregate = (HoloAggregatePlan){
        .keys = lowering->keys,
        .key_count = list_length(spec->keys),
        .aggregates = lowering->aggregates,
        .aggregate_count = lowering->aggregate_count,
        .columns = translate_all(
            holo_translator_create(lowering->parent, lowering->spec->user, arena), columns, arena),
        .having = translate_all(groups, having, arena),
    };
    plan->aggregate = aggregate;
    plan->outputs = translate_all(groups, outputs, arena);
}

uint64 holo_evaluate_bound(Expr *expr, PlanState *parent, Oid user, uint64 if_null)
{
    bool is_null = true;
    Datum value = 0;
    if (expr != NULL)
        value = ExecEvalExprSwitchContext(
            holo_prepare_as(user, expr, parent->state->es_param_list_info), parent->ps_ExprContext,
            &is_null);
    return is_null ? if_null : (uint64)DatumGetInt64(value);
}

static void lower_order(Lowering *lowering, HoloPlan *plan)
{
    const HoloSpec *spec = lowering->spec;
    HoloSortKey *keys = HOLO_ZEROS(lowering->arena, HoloSortKey, list_length(spec->sort_keys));
    ListCell *cell;
    foreach (cell, spec->sort_keys) {
        HoloSortKey *key = &keys[plan->sort_key_count++];
        key->column = list_nth_int(lfirst(cell), HOLO_SORT_OUTPUT);
        key->descending = list_nth_int(lfirst(cell), HOLO_SORT_DESCENDING);
        key->nulls_first = list_nth_int(lfirst(cell), HOLO_SORT_NULLS_FIRST);
        Node *expr = list_nth(spec->outputs, (int)key->column);
        if (!holo_query_order_of(exprType(expr), exprCollation(expr), &key->order))
            elog(ERROR, "holo planned a sort of type %u, but cannot run it", exprType(expr));
    }
    plan->sort_keys = keys;

    /* The Limit node above has evaluated the same expressions, and refused negative values. */
    plan->limit = holo_evaluate_bound(spec->limit, lowering->parent, spec->user, PG_INT64_MAX) +
                  holo_evaluate_bound(spec->offset, lowering->parent, spec->user, 0);
    plan->limit = Max(plan->limit, 1);
}

static void add_join_keys(Lowering *lowering, HoloExprList *outputs)
{
    List *keys = (List *)number_columns((Node *)lowering->spec->join_keys, lowering);
    const HoloExpr **items =
        HOLO_ARRAY(lowering->arena, const HoloExpr *, outputs->count + list_length(keys));
    outputs->items = memcpy(items, outputs->items, outputs->count * sizeof(HoloExpr *));
    ListCell *cell;
    foreach (cell, keys)
        items[outputs->count++] = holo_translate_join_key(lowering->rows, lfirst(cell));
}

List *holo_lower(const HoloSpec *spec, PlanState *parent, HoloArena *arena, HoloPlan *plan)
{
    Lowering lowering = {
        .spec = spec,
        .parent = parent,
        .arena = arena,
        .rows = holo_translator_create(parent, spec->user, arena),
        .attnums = list_copy(spec->attnums),
    };
    *plan = (HoloPlan){.conditions = lower_conditions(&lowering)};
    List *outputs = spec->outputs;
    if (spec->has_row_ids)
        outputs = lappend(list_copy(outputs),
                          makeVar(1, SelfItemPointerAttributeNumber, INT8OID, -1, InvalidOid, 0));
    if (spec->is_grouped)
        lower_groups(&lowering, plan);
    else
        plan->outputs = lower_row_exprs(&lowering, outputs);
    if (spec->join_keys != NIL)
        add_join_keys(&lowering, &plan->outputs);
    if (spec->sort_keys != NIL)
        lower_order(&lowering, plan);
    plan->column_count = list_length(lowering.attnums);
    return lowering.attnums;
}
