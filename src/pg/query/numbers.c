/* The steps of dependent joins as operators. All read the rows that one of them keeps. */
#include "pg/query/operators.h"

#include "core/exec/gate.h"
#include "core/exec/numbering.h"
#include "core/exec/overflow.h"
#include "core/exec/steps.h"
#include "pg/plan/groups.h"

/* It is filled by whichever reader is the first to open. */
typedef struct Kept {
    int number;
    HoloOperator *source;
    HoloExprList columns;
    const HoloRowStore *store;
} Kept;

static Kept *kept_for(const HoloLowering *lowering, const HoloStep *step)
{
    ListCell *cell;
    foreach (cell, *lowering->kept)
        if (((Kept *)lfirst(cell))->number == step->number)
            return lfirst(cell);
    Kept *kept = palloc0(sizeof *kept);
    kept->number = step->number;
    *lowering->kept = lappend(*lowering->kept, kept);
    return kept;
}

static const HoloRowStore *fetch_rows(void *argument)
{
    Kept *kept = argument;
    if (kept->store == NULL)
        kept->store = holo_row_store_keep(kept->source, kept->columns, 0);
    return kept->store;
}

static HoloOperator *read_rows(const HoloLowering *lowering, const HoloStep *step)
{
    return holo_store_operator(lowering->run, fetch_rows, kept_for(lowering, step));
}

static const HoloExpr *own_column(const HoloLowering *lowering, HoloNumberingColumn column)
{
    return holo_expr_column(HOLO_INT, column, holo_range_of_width(sizeof(int64)),
                            holo_worker_arena(lowering->run, 0));
}

/* The numbers of the columns of kept rows, given a step's number and the columns after it. */
static List *numbers_of(List *columns)
{
    return list_insert_nth_int(holo_column_numbers(columns), HOLO_IS_FIRST, 0);
}

HoloLowered holo_lower_numbering(const HoloLowering *lowering, const HoloStep *step,
                                 const Bitmapset *wanted, List *filters)
{
    HoloLowered input = holo_lower_first_input(lowering, step, wanted, filters);
    List *columns = list_concat_copy(
        step->keys, holo_vars_given(holo_first_input(step),
                                    bms_difference(wanted, holo_columns_used(step->keys))));
    HoloExprList all =
        holo_plan_over(lowering, &input,
                       (HoloSpec){.outputs = list_concat_copy(columns, step->conditions)})
            ->outputs;
    uint32 count = list_length(columns);
    Kept *kept = kept_for(lowering, step);
    kept->source = holo_numbering_operator(input.source, (HoloExprList){all.items, count},
                                           list_length(step->keys),
                                           (HoloExprList){all.items + count, all.count - count});

    HoloArena *arena = holo_worker_arena(lowering->run, 0);
    kept->columns.items = HOLO_ARRAY(arena, const HoloExpr *, HOLO_FIRST_NUMBERED_COLUMN + count);
    kept->columns.items[HOLO_NUMBER] = own_column(lowering, HOLO_NUMBER);
    kept->columns.items[HOLO_IS_FIRST] = own_column(lowering, HOLO_IS_FIRST);
    kept->columns.count = HOLO_FIRST_NUMBERED_COLUMN;
    for (uint32 i = 0; i < count; i++)
        kept->columns.items[kept->columns.count++] = all.items[i];
    kept->columns = holo_columns_like(kept->columns, arena);
    return (HoloLowered){read_rows(lowering, step),
                         numbers_of(list_concat_copy(step->columns, columns))};
}

static HoloOperator *read_first_rows(const HoloLowering *lowering, const HoloStep *step)
{
    const HoloExpr **is_first = palloc(sizeof(HoloExpr *));
    *is_first = own_column(lowering, HOLO_IS_FIRST);
    return holo_filter_operator(read_rows(lowering, step), (HoloExprList){is_first, 1});
}

HoloLowered holo_lower_domain(const HoloLowering *lowering, const HoloStep *step)
{
    return (HoloLowered){read_first_rows(lowering, step), numbers_of(step->columns)};
}

HoloLowered holo_lower_gate(const HoloLowering *lowering, const HoloStep *step,
                            const Bitmapset *wanted, List *filters)
{
    HoloLowered input = holo_lower_first_input(lowering, step, wanted, filters);
    input.source =
        holo_gate_operator(input.source, holo_witness_operator(read_first_rows(lowering, step)));
    return input;
}
