/*
 * An expression's values along a stretch, of which only a few pages are in memory. It raises an
 * error only for a row that is asked for.
 */
#pragma once

#include "core/exec/stretch.h"

/* A page, and all that it points to, lasts until so many others have been asked for. */
#define HOLO_TAPE_PAGES 4

typedef struct HoloPage {
    uint32_t first;
    HoloVector values; /* flat */
    uint64_t last_use;
    HoloArena arena;
} HoloPage;

typedef struct HoloTape {
    const HoloExpr *expr;
    const HoloStretch *stretch;
    uint32_t count;
    HoloEvaluator *evaluator;
    uint64_t clock;
    HoloPage *current;
    HoloPage pages[HOLO_TAPE_PAGES];
} HoloTape;

/* NULL if `expr` is. */
HoloTape *holo_tape_create(const HoloExpr *expr, HoloArena *arena);

/* Moves to the first `count` rows of a stretch, or with none frees its pages. It may be NULL. */
void holo_tape_rewind(HoloTape *tape, const HoloStretch *stretch, uint32_t count);

const HoloPage *holo_tape_turn(HoloTape *tape, uint32_t row);

static inline const HoloPage *holo_tape_page(HoloTape *tape, uint32_t row)
{
    const HoloPage *page = tape->current;
    return row - page->first < page->values.count ? page : holo_tape_turn(tape, row);
}

/* False for NULL. */
static inline bool holo_tape_value(HoloTape *tape, uint32_t row, HoloValue *value)
{
    const HoloPage *page = holo_tape_page(tape, row);
    *value = holo_vector_value(&page->values, row - page->first);
    return !holo_vector_is_null(&page->values, row - page->first);
}
