/*
 * Aggregating below joins. A part of the joins that gives all the arguments is grouped by those of
 * its columns that anything above reads, so that the rest work on groups rather than rows.
 */
#include "pg/query/arrange.h"

#include "nodes/nodeFuncs.h"

#include "pg/bridge/datum.h"
#include "pg/plan/aggregates.h"
#include "pg/plan/translate.h"
#include "pg/region/binder.h"
#include "pg/region/partials.h"

#define LEAST_ROWS 2000

/* Estimates are rough, so it must promise to spare this share of the work. */
#define LEAST_SAVING 0.25

/* Roughly, in nanoseconds. */
#define ROW_COST 2.0
#define WORD_COST 1.0
#define STRING_COST 8.0
#define GROUP_COST 25.0
#define MISS_COST 20.0
#define CACHED_GROUPS 30000.0

/* A step below the aggregate, and what lies between them. */
typedef struct Place {
    ListCell *cell;
    Bitmapset *needed;
    double cost; /* that goes by the step's rows */
    bool is_nullable;
} Place;

typedef struct Search {
    const HoloColumnFacts *facts;
    List *calls;
    Bitmapset *arguments;
    bool ignores_padding; /* no call counts a row whose columns are all NULL */
    double groups;
    double saving;
    Place best;
} Search;

static double cost_of_row(List *keys, List *calls)
{
    double cost = ROW_COST + WORD_COST * list_length(calls);
    ListCell *cell;
    foreach (cell, keys)
        cost +=
            holo_datum_type(exprType(lfirst(cell))).type == HOLO_BYTES ? STRING_COST : WORD_COST;
    return cost;
}

static double cost_of_misses(double groups)
{
    return MISS_COST * groups / (groups + CACHED_GROUPS);
}

static bool are_as_stored(List *keys)
{
    ListCell *cell;
    foreach (cell, keys)
        if (!holo_key_is_as_stored(lfirst(cell)))
            return false;
    return true;
}

static void consider(Search *search, Place place)
{
    const HoloStep *step = lfirst(place.cell);
    List *keys = holo_vars_given(step, place.needed);
    if (step->rows < LEAST_ROWS || keys == NIL || !are_as_stored(keys) ||
        (place.is_nullable && !search->ignores_padding))
        return;
    double groups = holo_count_groups(keys, step->rows, search->facts);
    double misses = Max(cost_of_misses(groups) - cost_of_misses(search->groups), 0);
    double saving = (1 - groups / step->rows) * place.cost - groups * GROUP_COST -
                    step->rows * (cost_of_row(keys, search->calls) + misses);
    if (saving > Max(search->saving, LEAST_SAVING * place.cost)) {
        search->saving = saving;
        search->best = place;
    }
}

static void search_below(Search *search, Place above)
{
    const HoloStep *step = lfirst(above.cell);
    if ((step->kind != HOLO_STEP_PAIR && step->kind != HOLO_STEP_JOIN) ||
        step->joins_as == HOLO_FULL)
        return;
    Bitmapset *needed = bms_add_members(
        holo_columns_used(list_make3(step->keys, step->exprs, step->conditions)), above.needed);
    ListCell *cell;
    foreach (cell, step->inputs) {
        const HoloStep *input = lfirst(cell);
        if ((input->role != HOLO_INNER && input->role != HOLO_LEFT) ||
            !bms_is_subset(search->arguments, holo_columns_given(input)))
            continue;
        double storing = foreach_current_index(cell) > 0 ? HOLO_BUILD_COST * input->rows : 0;
        Place place = {cell, needed, above.cost + HOLO_PAIR_COST * step->rows + storing,
                       above.is_nullable || input->role == HOLO_LEFT};
        consider(search, place);
        search_below(search, place);
    }
}

typedef struct Stages {
    HoloPartials partials;
    HoloArranger *arranger;
    HoloStep *early;
    HoloStep *late;
} Stages;

static Expr *define(HoloArranger *arranger, HoloStep *step, Aggref *call)
{
    Var *column = holo_add_column(arranger, (Expr *)call, step->rows);
    step->columns = lappend(step->columns, column);
    step->exprs = lappend(step->exprs, call);
    return (Expr *)column;
}

static Expr *of_rows(HoloPartials *self, Aggref *call)
{
    return define(((Stages *)self)->arranger, ((Stages *)self)->early, call);
}

static Expr *of_groups(HoloPartials *self, Aggref *call)
{
    return define(((Stages *)self)->arranger, ((Stages *)self)->late, call);
}

/* Its keys keep their numbers. */
static HoloStep *group_at(Place place, const HoloColumnFacts *facts)
{
    HoloStep *rows = lfirst(place.cell);
    HoloStep *early = lfirst(place.cell) = holo_step(HOLO_STEP_AGGREGATE, list_make1(rows));
    holo_pass_role(rows, early);
    early->keys = holo_vars_given(rows, place.needed);
    early->columns = list_copy(early->keys);
    early->exprs = list_copy(early->keys);
    early->rows = holo_count_groups(early->keys, rows->rows, facts);
    return early;
}

static HoloStep *split(HoloArranger *arranger, HoloStep *groups, Place place)
{
    Stages stages = {{of_rows, of_groups}, arranger, group_at(place, arranger->facts), groups};
    HoloStep *results = holo_step(HOLO_STEP_COMPUTE, list_make1(groups));
    holo_pass_role(groups, results);
    results->rows = groups->rows;
    List *columns = groups->columns;
    List *exprs = groups->exprs;
    groups->columns = groups->exprs = NIL;
    ListCell *column;
    ListCell *expr;
    forboth (column, columns, expr, exprs) {
        bool is_call = IsA(lfirst(expr), Aggref);
        Expr *value =
            is_call ? holo_combine_partials(&stages.partials, lfirst(expr)) : lfirst(expr);
        HoloStep *step = is_call ? results : groups;
        step->columns = lappend(step->columns, lfirst(column));
        step->exprs = lappend(step->exprs, value);
    }
    return results;
}

HoloStep *holo_group_early(HoloArranger *arranger, HoloStep *groups)
{
    Search search = {.facts = arranger->facts, .ignores_padding = true, .groups = groups->rows};
    List *others = list_copy(groups->keys);
    if (holo_first_input(groups)->inputs == NIL || holo_first_input(groups)->rows < LEAST_ROWS)
        return groups;
    ListCell *cell;
    foreach (cell, groups->exprs) {
        const Aggref *call = lfirst(cell);
        if (!IsA(call, Aggref)) {
            others = lappend(others, lfirst(cell));
            continue;
        }
        if (!holo_has_partials(call))
            return groups;
        search.calls = lappend(search.calls, lfirst(cell));
        search.ignores_padding &= call->aggfilter == NULL && call->args != NIL &&
                                  holo_as_column(holo_aggregate_argument(call)) != NULL;
    }
    search.arguments = holo_columns_used(search.calls);
    double cost = holo_first_input(groups)->rows * cost_of_row(groups->keys, search.calls);
    search_below(&search,
                 (Place){list_head(groups->inputs), holo_columns_used(others), .cost = cost});

    /* Rows that the joins would drop are now aggregated too. */
    bool has_room = arranger->column_count + 4 * list_length(search.calls) < PG_INT16_MAX;
    return search.saving > 0 && has_room && !holo_may_fail(search.calls)
               ? split(arranger, groups, search.best)
               : groups;
}
