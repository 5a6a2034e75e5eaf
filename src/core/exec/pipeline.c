#include "core/exec/pipeline.h"

HoloArena *holo_worker_arena(HoloRun *run, int worker)
{
    if (run->arenas[worker] == NULL) {
        /* It lies in its own first block, where no other worker shares its cache line. */
        HoloArena first = holo_arena(run->memory);
        HoloArena *arena = HOLO_NEW(&first, HoloArena);
        *arena = first;
        run->arenas[worker] = arena;
    }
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

void holo_chunk_filter(HoloChunk *chunk, HoloExprList conditions)
{
    for (uint32_t i = 0; i < conditions.count && chunk->rows.count > 0; i++)
        holo_evaluate_filter(chunk->evaluator, conditions.items[i], &chunk->rows);
}

bool holo_any_can_fail(HoloExprList exprs)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        if (holo_expr_can_fail(exprs.items[i]))
            return true;
    return false;
}
