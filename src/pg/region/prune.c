#include "pg/region/binder.h"

#include "miscadmin.h"

/* The orders of more inputs than this cannot be told apart by one word. */
#define MOST_JOIN_INPUTS 64

/* Drops those of some definitions whose columns are not wanted. */
static List *wanted_of(List *definitions, List *columns, const Bitmapset *wanted)
{
    List *kept = NIL;
    ListCell *definition;
    ListCell *column;
    forboth (definition, definitions, column, columns)
        if (bms_is_member(lfirst_node(Var, column)->varattno, wanted))
            kept = lappend(kept, lfirst(definition));
    return kept;
}

static void check(HoloBinder *binder, void *exprs, const Bitmapset *given)
{
    if (!holo_reads_only(exprs, given))
        holo_refuse(binder, "a subquery that is correlated in this place");
    if (!holo_accepts(exprs))
        holo_refuse(binder, "an expression");
}

static bool is_removable(const HoloStep *input, const Bitmapset *wanted)
{
    return input->mark != NULL
               ? !bms_is_member(input->mark->varattno, wanted)
               : input->role == HOLO_SINGLE && !bms_overlap(holo_columns_given(input), wanted);
}

/* An input's conditions read only those before it, and its domain is that of one of those. */
static void prune_join(HoloBinder *binder, HoloStep *join, Bitmapset *wanted)
{
    wanted = bms_union(wanted, holo_columns_used(join->conditions));
    for (int i = list_length(join->inputs) - 1; i >= 0; i--) {
        HoloStep *input = list_nth(join->inputs, i);
        if (is_removable(input, wanted))
            join->inputs = list_delete_nth_cell(join->inputs, i);
        else
            wanted = bms_join(wanted, holo_columns_used(input->on));
    }
    if (list_length(join->inputs) > MOST_JOIN_INPUTS)
        holo_refuse(binder, "a join of so many tables");

    Bitmapset *given = holo_columns_given(join);
    check(binder, join->conditions, given);
    for (int i = list_length(join->inputs) - 1; i >= 0; i--) {
        HoloStep *input = list_nth(join->inputs, i);
        check(binder, input->on, bms_union(given, holo_columns_given(input)));
        holo_prune(binder, input, wanted);
    }
}

static void prune_variants(HoloBinder *binder, HoloStep *step, const Bitmapset *wanted)
{
    ListCell *cell;
    foreach (cell, step->exprs)
        lfirst(cell) = wanted_of(lfirst(cell), step->columns, wanted);
    step->columns = wanted_of(step->columns, step->columns, wanted);
    foreach (cell, step->inputs) {
        List *exprs = step->kind == HOLO_STEP_UNION
                          ? list_nth(step->exprs, foreach_current_index(cell))
                          : step->exprs;
        check(binder, exprs, holo_columns_given(lfirst(cell)));
        holo_prune(binder, lfirst(cell), holo_columns_used(exprs));
    }
}

/* Its conditions go to PostgreSQL, in the terms of its own table. */
static void prune_input(HoloBinder *binder, HoloStep *input)
{
    if (!holo_reads_only(input->conditions, holo_columns_given(input)))
        holo_refuse(binder, "a subquery that is correlated in this place");
    input->conditions = holo_substitute(input->conditions, input->columns, input->exprs);
}

void holo_prune(HoloBinder *binder, HoloStep *step, Bitmapset *wanted)
{
    check_stack_depth();
    if (step->kind == HOLO_STEP_JOIN) {
        prune_join(binder, step, wanted);
        return;
    }
    if (holo_has_variants(step)) {
        prune_variants(binder, step, wanted);
        return;
    }
    if (step->kind == HOLO_STEP_INPUT)
        prune_input(binder, step);
    if (step->kind == HOLO_STEP_DOMAIN || step->kind == HOLO_STEP_GATE)
        binder->read_numbers = bms_add_member(binder->read_numbers, step->number);
    if (step->kind == HOLO_STEP_NUMBER && !bms_is_member(step->number, binder->read_numbers)) {
        step->kind = HOLO_STEP_COMPUTE;
        step->columns = step->keys = step->conditions = NIL;
    }
    if (step->exprs != NIL) {
        step->exprs = wanted_of(step->exprs, step->columns, wanted);
        step->columns = wanted_of(step->columns, step->columns, wanted);
    }
    if (step->inputs == NIL)
        return;

    if (step->kind == HOLO_STEP_WINDOW && step->exprs == NIL) {
        step->kind = HOLO_STEP_COMPUTE;
        step->keys = step->frame = NIL;
    }
    List *exprs = list_make5(step->exprs, step->keys, step->limit, step->offset, step->frame);
    exprs = lappend(exprs, step->conditions);
    check(binder, exprs, holo_columns_given(holo_first_input(step)));
    holo_prune(binder, holo_first_input(step),
               bms_join(holo_columns_used(exprs), bms_copy(wanted)));
}
