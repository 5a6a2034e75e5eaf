#include "core/exec/pipeline.h"

#include "core/base/error.h"
#include "core/base/threads.h"

/* An arena lies in its own first block, where no other worker shares its cache line. */
static HoloArena *create_arena(HoloMemory *memory)
{
    HoloArena first = holo_arena(memory);
    HoloArena *arena = HOLO_NEW(&first, HoloArena);
    *arena = first;
    return arena;
}

HoloQueryRun *holo_query_run_create(HoloMemory *memory, HoloProfile *profile)
{
    HoloArena *arena = create_arena(memory);
    int workers = holo_worker_limit();
    HoloQueryRun *run = HOLO_NEW(arena, HoloQueryRun);
    *run = (HoloQueryRun){memory, workers, HOLO_ZEROS(arena, HoloArena *, workers), profile};
    run->arenas[0] = arena;
    return run;
}

void holo_query_run_tally(const HoloQueryRun *run, const HoloTraffic *before)
{
    if (run->profile == NULL)
        return;
    holo_traffic_add_since(&run->profile->traffic, before);
    int threads = 0;
    for (int worker = 0; worker < run->workers; worker++)
        threads += run->arenas[worker] != NULL;
    run->profile->threads = HOLO_MAX(run->profile->threads, threads);
    run->profile->peak_memory = HOLO_MAX(run->profile->peak_memory, holo_memory_peak(run->memory));
}

HoloArena *holo_worker_arena(HoloQueryRun *run, int worker)
{
    if (run->arenas[worker] == NULL)
        run->arenas[worker] = create_arena(run->memory);
    return run->arenas[worker];
}

void holo_chunk_begin(HoloChunk *chunk, HoloBatch *batch)
{
    chunk->arena = holo_evaluator_begin(chunk->evaluator, batch);
    chunk->zones = NULL;
    holo_select_all(&chunk->rows, batch->count);
}

HoloVector *holo_chunk_evaluate(HoloChunk *chunk, HoloExprList exprs)
{
    HoloVector *vectors = HOLO_ARRAY(chunk->arena, HoloVector, exprs.count);
    for (uint32_t i = 0; i < exprs.count; i++)
        vectors[i] = holo_evaluate(chunk->evaluator, exprs.items[i], &chunk->rows);
    return vectors;
}

HoloVector holo_chunk_repeat(const HoloChunk *chunk, const HoloExpr *expr, const uint16_t *origins,
                             const HoloSelection *rows, HoloArena *arena)
{
    HoloSelection dense;
    holo_select_none(&dense, chunk->rows.count);
    uint16_t *places = HOLO_ARRAY(arena, uint16_t, rows->count);
    uint32_t count = 0;
    int last = -1;
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span)) {
        dense.count += origins[row] != last;
        last = origins[row];
        holo_set_bit(dense.bits, (size_t)last);
        places[count++] = (uint16_t)(dense.count - 1);
    }
    HoloSelection wanted = chunk->rows;
    holo_selection_refine(&wanted, dense.bits);
    HoloVector values = holo_evaluate(chunk->evaluator, expr, &wanted);
    return holo_vector_gather(&values, places, count, arena);
}

HoloRows holo_chunk_copy(HoloChunk *chunk, HoloExprList outputs, HoloArena *arena)
{
    const HoloVector *vectors = holo_chunk_evaluate(chunk, outputs);
    HoloVector *copies = HOLO_ARRAY(arena, HoloVector, outputs.count);
    for (uint32_t i = 0; i < outputs.count; i++)
        copies[i] = holo_vector_copy(&vectors[i], arena);
    return (HoloRows){copies, chunk->rows.count};
}

void holo_chunk_filter(HoloChunk *chunk, HoloExprList conditions)
{
    for (uint32_t i = 0; i < conditions.count && chunk->rows.count > 0; i++)
        holo_evaluate_filter(chunk->evaluator, conditions.items[i], &chunk->rows);
}

void holo_chunk_take_sound_rows(HoloChunk *chunk, HoloSelection *pending, void (*task)(void *),
                                void *argument)
{
    HoloSelection taken = chunk->rows = *pending;
    HoloStatus status;
    while (!holo_catch(task, argument, &status)) {
        if (!status.is_data_error || taken.count == 1)
            holo_reraise(&status);
        taken = chunk->rows = holo_selection_first(&taken, taken.count / 2);
    }
    holo_selection_remove(pending, taken.bits);
}

bool holo_any_can_fail(HoloExprList exprs)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        if (holo_expr_can_fail(exprs.items[i]))
            return true;
    return false;
}

uint64_t holo_plan_segment_rows(const HoloPlan *plan)
{
    uint64_t rows = 0;
    for (uint32_t table = 0; table < plan->table_count; table++)
        for (uint32_t i = 0; i < plan->tables[table]->segment_count; i++)
            rows += holo_segment_rows(plan->tables[table]->segments[i].segment);
    return rows;
}
