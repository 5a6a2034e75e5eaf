#include "core/exec/filter.h"

/* Reading the clock is not free, so after a first lesson only some chunks are timed. */
#define FIRST_LESSON_CHUNKS 8
#define CHUNKS_PER_SAMPLE 8

typedef struct Condition {
    const HoloExpr *expr;
    bool can_fail;
    bool holds_for_segment;
    bool holds_for_vector;
    double nanoseconds;
    double rows_dropped;
} Condition;

struct HoloFilter {
    Condition *conditions;
    uint32_t count;
    uint64_t chunks;
};

HoloFilter *holo_filter_create(HoloExprList conditions, HoloArena *arena)
{
    HoloFilter *filter = HOLO_NEW(arena, HoloFilter);
    filter->conditions = HOLO_ZEROS(arena, Condition, conditions.count);
    filter->count = conditions.count;
    for (uint32_t i = 0; i < conditions.count; i++) {
        filter->conditions[i].expr = conditions.items[i];
        filter->conditions[i].can_fail = holo_expr_can_fail(conditions.items[i]);
    }
    return filter;
}

bool holo_filter_enter_segment(HoloFilter *filter, HoloZones *zones)
{
    for (uint32_t i = 0; i < filter->count; i++) {
        HoloVerdict verdict = holo_expr_judge(filter->conditions[i].expr, zones);
        if (verdict == HOLO_NO_ROWS)
            return false;
        filter->conditions[i].holds_for_segment = verdict == HOLO_ALL_ROWS;
    }
    return true;
}

bool holo_filter_passes_segment(const HoloFilter *filter)
{
    for (uint32_t i = 0; i < filter->count; i++)
        if (!filter->conditions[i].holds_for_segment)
            return false;
    return true;
}

bool holo_filter_enter_vector(HoloFilter *filter, HoloZones *zones)
{
    for (uint32_t i = 0; i < filter->count; i++) {
        Condition *condition = &filter->conditions[i];
        HoloVerdict verdict =
            condition->holds_for_segment ? HOLO_ALL_ROWS : holo_expr_judge(condition->expr, zones);
        if (verdict == HOLO_NO_ROWS)
            return false;
        condition->holds_for_vector = verdict == HOLO_ALL_ROWS;
    }
    return true;
}

void holo_filter_enter_rows(HoloFilter *filter)
{
    for (uint32_t i = 0; i < filter->count; i++)
        filter->conditions[i].holds_for_vector = false;
}

static double cost_of_a_drop(const Condition *condition)
{
    return condition->nanoseconds / (condition->rows_dropped + 1);
}

/*
 * Nothing moves past a condition that can fail. So it sees the rows that PostgreSQL would show it,
 * which keeps errors repeatable and row-level security tight.
 */
static void reorder(HoloFilter *filter)
{
    for (uint32_t i = filter->count - 1; i > 0; i--) {
        Condition earlier = filter->conditions[i - 1];
        Condition later = filter->conditions[i];
        if (!earlier.can_fail && !later.can_fail &&
            cost_of_a_drop(&later) < cost_of_a_drop(&earlier)) {
            filter->conditions[i - 1] = later;
            filter->conditions[i] = earlier;
        }
    }
}

void holo_filter_apply(HoloFilter *filter, HoloChunk *chunk)
{
    uint64_t seen = filter->chunks++;
    bool learns =
        filter->count > 1 && (seen < FIRST_LESSON_CHUNKS || seen % CHUNKS_PER_SAMPLE == 0);
    uint64_t clock = learns ? holo_nanoseconds() : 0;
    for (uint32_t i = 0; i < filter->count && chunk->rows.count > 0; i++) {
        Condition *condition = &filter->conditions[i];
        if (condition->holds_for_vector)
            continue;
        uint32_t before = chunk->rows.count;
        holo_evaluate_filter(chunk->evaluator, condition->expr, &chunk->rows);
        if (learns) {
            uint64_t now = holo_nanoseconds();
            condition->nanoseconds += (double)(now - clock);
            condition->rows_dropped += before - chunk->rows.count;
            clock = now;
        }
    }
    if (learns)
        reorder(filter);
}
