#include "core/exec/tape.h"

#include "core/base/threads.h"

HoloTape *holo_tape_create(const HoloExpr *expr, HoloArena *arena)
{
    if (expr == NULL)
        return NULL;
    HoloTape *tape = HOLO_NEW(arena, HoloTape);
    tape->expr = expr;
    tape->evaluator = expr->kind != HOLO_EXPR_COLUMN ? holo_evaluator_create(arena) : NULL;
    tape->current = tape->pages;
    for (int i = 0; i < HOLO_TAPE_PAGES; i++)
        tape->pages[i].arena = holo_arena(arena->memory);
    return tape;
}

void holo_tape_rewind(HoloTape *tape, const HoloStretch *stretch, uint32_t count)
{
    if (tape == NULL)
        return;
    tape->stretch = stretch;
    tape->count = count;
    for (int i = 0; i < HOLO_TAPE_PAGES; i++) {
        tape->pages[i].values.count = 0;
        if (count == 0)
            holo_arena_free(&tape->pages[i].arena);
    }
}

typedef struct Load {
    HoloTape *tape;
    HoloPage *page;
    uint32_t count;
} Load;

static void load_page(void *argument)
{
    const Load *load = argument;
    const HoloTape *tape = load->tape;
    HoloPage *page = load->page;
    HoloStretchBatch batch = holo_stretch_batch(tape->stretch, page->first, load->count);
    HoloSelection rows;
    holo_select_all(&rows, load->count);
    HoloVector values;
    if (tape->evaluator == NULL) {
        values = batch.batch.read(&batch.batch, tape->expr->column, &rows, &page->arena);
    } else {
        holo_evaluator_begin(tape->evaluator, &batch.batch);
        values = holo_evaluate(tape->evaluator, tape->expr, &rows);
        values = holo_vector_copy(&values, &page->arena);
    }
    page->values = holo_vector_flatten(&values, &page->arena);
}

/* Where some row fails, the page starts at the wanted one, and ends before the failure. */
static void fill_page(HoloTape *tape, HoloPage *page, uint32_t row)
{
    holo_poll();
    holo_arena_reset(&page->arena);
    page->values.count = 0;
    page->first = row - row % HOLO_VECTOR_ROWS;
    Load load = {tape, page, HOLO_MIN(tape->count - page->first, HOLO_VECTOR_ROWS)};
    HoloStatus status;
    while (!holo_catch(load_page, &load, &status)) {
        if (!status.is_data_error || load.count == 1)
            holo_reraise(&status);
        load.count = page->first < row ? page->first + load.count - row : load.count / 2;
        page->first = row;
    }
}

const HoloPage *holo_tape_turn(HoloTape *tape, uint32_t row)
{
    HoloPage *page = tape->pages;
    HoloPage *oldest = page;
    for (; page < tape->pages + HOLO_TAPE_PAGES && row - page->first >= page->values.count; page++)
        oldest = page->last_use < oldest->last_use ? page : oldest;
    if (page == tape->pages + HOLO_TAPE_PAGES)
        fill_page(tape, page = oldest, row);
    page->last_use = ++tape->clock;
    return tape->current = page;
}
