#include "pg/query/presorted.h"

/* The window that has left a sort's input in its order already, or NULL. */
static HoloStep *presorting_window(const HoloStep *sort)
{
    HoloStep *step = holo_first_input(sort);
    while (step->kind == HOLO_STEP_COMPUTE || step->kind == HOLO_STEP_JOIN)
        step = holo_first_input(step);
    int count = list_length(sort->keys);
    return count > 0 && step->kind == HOLO_STEP_WINDOW &&
                   equal(sort->keys, list_truncate(list_copy(step->keys), count)) &&
                   equal(sort->details, list_truncate(list_copy(step->details), count))
               ? step
               : NULL;
}

HoloStep *holo_skip_needless_sort(HoloStep *sort)
{
    HoloStep *window = presorting_window(sort);
    if (window == NULL)
        return sort;
    window->keeps_order = true;
    HoloStep *input = holo_first_input(sort);
    if (sort->exprs != NIL) {
        input = holo_step(HOLO_STEP_COMPUTE, list_make1(input));
        input->exprs = sort->exprs;
        input->columns = sort->columns;
        input->rows = holo_first_input(sort)->rows;
    }
    if (sort->limit == NULL && sort->offset == NULL) {
        holo_pass_role(sort, input);
        return input;
    }
    sort->inputs = list_make1(input);
    sort->keys = sort->details = sort->exprs = sort->columns = NIL;
    return sort;
}
