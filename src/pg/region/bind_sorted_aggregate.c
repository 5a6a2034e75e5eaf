/*
 * An aggregate that needs its values in order is computed by a window whose partitions are the
 * groups. One row of each gets the result, and the group takes its only value that is not NULL.
 */
#include "pg/region/clauses.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"

#include "pg/plan/aggregates.h"
#include "pg/plan/build.h"
#include "pg/plan/translate.h"

bool holo_is_sorted_aggregate(const Aggref *call)
{
    return call->aggfnoid == F_ARRAY_AGG_ANYNONARRAY || call->aggfnoid == F_STRING_AGG_TEXT_TEXT ||
           call->aggfnoid == F_PERCENTILE_CONT_FLOAT8_FLOAT8 ||
           call->aggfnoid == F_PERCENTILE_DISC_FLOAT8_ANYELEMENT;
}

/* The delimiter or the fraction. */
static Expr *constant_of(HoloBinder *binder, const Aggref *call)
{
    bool is_fraction = call->aggdirectargs != NIL;
    Const *constant = is_fraction ? linitial(call->aggdirectargs)
                                  : (Const *)lsecond_node(TargetEntry, call->args)->expr;
    if (!IsA(constant, Const) || constant->constisnull ||
        (is_fraction &&
         !(DatumGetFloat8(constant->constvalue) >= 0 && DatumGetFloat8(constant->constvalue) <= 1)))
        holo_refuse(binder, "a delimiter or fraction that is not a valid constant");
    return (Expr *)constant;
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
    ListCell *clause;
    forboth (key, groups->keys, clause, scope->query->groupClause)
        holo_add_sort_key(scope->binder, window, lfirst(key), lfirst(clause));
    foreach (clause, call->aggdistinct != NIL ? call->aggdistinct : call->aggorder) {
        Expr *expr = (Expr *)get_sortgroupclause_expr(lfirst(clause), call->args);
        if (!IsA(expr, Const))
            holo_add_sort_key(scope->binder, window, filtered(call, expr), lfirst(clause));
    }

    HoloStep *last = holo_first_input(input);
    if (last->kind == HOLO_STEP_WINDOW && list_length(input->inputs) == 1 &&
        input->conditions == NIL && last->number == window->number &&
        last->frame_options == window->frame_options && equal(last->frame, window->frame) &&
        equal(last->keys, window->keys) && equal(last->details, window->details))
        return last;
    linitial(groups->inputs) = holo_join_of(window);
    return window;
}

Expr *holo_bind_sorted_aggregate(const HoloScope *scope, HoloStep *groups, const Aggref *call)
{
    Expr *value = filtered(call, holo_aggregate_argument(call));
    if (call->aggdistinct != NIL && !holo_key_is_as_stored(value))
        holo_refuse(scope->binder, "DISTINCT on values that can be equal without being the same");
    Aggref *own = (Aggref *)holo_make_aggregate(call->aggfnoid, call->aggtype, value);
    if (call->aggfnoid == F_ARRAY_AGG_ANYNONARRAY) {
        own->aggfilter = call->aggfilter;
    } else {
        Expr *constant = constant_of(scope->binder, call);
        own->args = lappend(own->args, makeTargetEntry(constant, 2, NULL, false));
        own->aggargtypes = lappend_oid(own->aggargtypes, exprType((Node *)constant));
    }
    own->aggcollid = call->aggcollid;
    own->aggdistinct = call->aggdistinct;
    return (Expr *)holo_define(scope->binder, window_for(scope, groups, call), (Expr *)own);
}
