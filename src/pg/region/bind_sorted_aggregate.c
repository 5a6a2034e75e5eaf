/*
 * An aggregate that needs its values in order is computed by a window whose partitions are the
 * groups. One row of each gets the result, and the group takes its only value that is not NULL.
 * AGGKIND_ORDERED_SET tells such a call from one with OVER.
 */
#include "pg/region/clauses.h"

#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/translate.h"

bool holo_is_sorted_aggregate(const Aggref *call)
{
    switch (call->aggfnoid) {
    case F_ARRAY_AGG_ANYNONARRAY:
    case F_STRING_AGG_TEXT_TEXT:
    case F_STRING_AGG_BYTEA_BYTEA:
    case F_MODE:
    case F_PERCENTILE_DISC_FLOAT8_ANYELEMENT:
    case F_PERCENTILE_DISC__FLOAT8_ANYELEMENT:
    case F_PERCENTILE_CONT_FLOAT8_FLOAT8:
    case F_PERCENTILE_CONT__FLOAT8_FLOAT8:
    case F_PERCENTILE_CONT_FLOAT8_INTERVAL:
    case F_PERCENTILE_CONT__FLOAT8_INTERVAL:
        return true;
    default:
        return false;
    }
}

/* The delimiter or the fraction, or NULL. */
static Expr *second_argument(HoloBinder *binder, const Aggref *call)
{
    bool is_fraction = call->aggdirectargs != NIL;
    if (!is_fraction && list_length(call->aggargtypes) < 2)
        return NULL;
    Expr *second =
        is_fraction ? linitial(call->aggdirectargs) : lsecond_node(TargetEntry, call->args)->expr;
    if ((is_fraction || call->aggdistinct != NIL) && holo_columns_used(second) != NULL)
        holo_refuse(binder, "a fraction, or a delimiter with DISTINCT, that depends on a row");
    if (!holo_accepts(second))
        holo_refuse(binder, "an expression");
    return second;
}

static Expr *filtered(const Aggref *call, Expr *expr)
{
    return call->aggfilter != NULL ? holo_choose(call->aggfilter, expr, NULL) : expr;
}

/* The window below the groups serves again if it has the same keys. */
static HoloStep *window_for(const HoloScope *scope, HoloStep *groups, const Aggref *call)
{
    HoloStep *input = holo_first_input(groups);
    HoloStep *window = holo_step(HOLO_STEP_WINDOW, list_make1(input));
    window->number = list_length(groups->keys);
    holo_frame_partitions(window);
    ListCell *key;
    foreach (key, groups->keys) {
        Oid less = lookup_type_cache(exprType(lfirst(key)), TYPECACHE_LT_OPR)->lt_opr;
        holo_add_sort_key(scope->binder, window, lfirst(key), &(SortGroupClause){.sortop = less});
    }
    ListCell *clause;
    foreach (clause, call->aggdistinct != NIL ? call->aggdistinct : call->aggorder) {
        Expr *expr = (Expr *)get_sortgroupclause_expr(lfirst(clause), call->args);
        if (holo_columns_used(expr) != NULL ||
            (call->aggfilter != NULL && foreach_current_index(clause) == 0))
            holo_add_sort_key(scope->binder, window, filtered(call, expr), lfirst(clause));
    }

    HoloStep *last = holo_first_input(input);
    if (input->kind == HOLO_STEP_JOIN && last->kind == HOLO_STEP_WINDOW &&
        list_length(input->inputs) == 1 && input->conditions == NIL &&
        last->number == window->number && last->frame_options == window->frame_options &&
        equal(last->frame, window->frame) && equal(last->keys, window->keys) &&
        equal(last->details, window->details))
        return last;
    linitial(groups->inputs) = holo_join_of(window);
    return window;
}

Expr *holo_bind_sorted_aggregate(const HoloScope *scope, HoloStep *groups, const Aggref *call)
{
    Expr *value = holo_aggregate_argument(call);
    if (call->aggdistinct != NIL && !holo_key_is_as_stored(value))
        holo_refuse(scope->binder, "DISTINCT on values that can be equal without being the same");
    Aggref *own = (Aggref *)holo_make_aggregate(call->aggfnoid, call->aggtype, value);
    Expr *second = second_argument(scope->binder, call);
    if (second != NULL) {
        own->args = lappend(own->args, makeTargetEntry(second, 2, NULL, false));
        own->aggargtypes = lappend_oid(own->aggargtypes, exprType((Node *)second));
    }
    own->aggkind = AGGKIND_ORDERED_SET;
    own->aggfilter = call->aggfilter;
    own->aggcollid = call->aggcollid;
    own->aggdistinct = call->aggdistinct;
    return (Expr *)holo_define(scope->binder, window_for(scope, groups, call), (Expr *)own);
}
