/* Several lanes run in rounds, which grow while the host keeps reading. Between them all are
 * parked. */
#include "core/base/threads.h"
#include "core/exec/steps.h"

#define MOST_CHUNKS_PER_ROUND 32

typedef struct Lane {
    HoloArena arena;
    bool has_ended;
    uint32_t count;
    uint32_t given;
    HoloRows pieces[MOST_CHUNKS_PER_ROUND];
} Lane;

typedef struct Reader {
    HoloResult result;
    HoloOperator *source;
    HoloExprList outputs;
    bool is_open;
    bool is_done;
    uint32_t round_chunks;
    Lane *lanes;
} Reader;

static void fill_lane(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    const Reader *reader = argument;
    Lane *lane = &reader->lanes[index];
    holo_arena_reset(&lane->arena);
    lane->count = lane->given = 0;
    size_t share = holo_memory_room(lane->arena.memory) / 4 / (size_t)reader->source->lanes;
    while (!lane->has_ended && lane->count < reader->round_chunks &&
           (lane->count == 0 || lane->arena.size < share)) {
        HoloChunk *chunk = holo_next(reader->source, (int)index);
        lane->has_ended = chunk == NULL;
        if (chunk != NULL)
            lane->pieces[lane->count++] = holo_chunk_copy(chunk, reader->outputs, &lane->arena);
    }
}

static HoloRows next_of_round(Reader *reader)
{
    int count = reader->source->lanes;
    for (;;) {
        bool has_more = false;
        for (Lane *lane = reader->lanes; lane < reader->lanes + count; lane++) {
            if (lane->given < lane->count)
                return lane->pieces[lane->given++];
            has_more |= !lane->has_ended;
        }
        if (!has_more)
            return (HoloRows){0};
        reader->round_chunks = HOLO_MIN(2 * reader->round_chunks + 1, MOST_CHUNKS_PER_ROUND);
        holo_run_each(count, (uint32_t)count, fill_lane, reader);
    }
}

static HoloRows next_of_phase(Reader *reader)
{
    if (reader->source->lanes > 1)
        return next_of_round(reader);
    HoloChunk *chunk = holo_next(reader->source, 0);
    return chunk != NULL
               ? (HoloRows){holo_chunk_evaluate(chunk, reader->outputs), chunk->rows.count}
               : (HoloRows){0};
}

static HoloRows next_rows(HoloResult *result)
{
    Reader *reader = (Reader *)result;
    if (!reader->is_open)
        holo_open(reader->source);
    reader->is_open = true;
    while (!reader->is_done) {
        HoloRows rows = next_of_phase(reader);
        if (rows.count > 0)
            return rows;
        for (int lane = 0; lane < reader->source->lanes; lane++)
            reader->lanes[lane].has_ended = false;
        reader->is_done = !holo_advance(reader->source);
    }
    return (HoloRows){0};
}

HoloResult *holo_result_of(HoloOperator *source, HoloExprList outputs)
{
    HoloQueryRun *run = source->run;
    HoloArena *arena = holo_worker_arena(run, 0);
    Reader *reader = HOLO_NEW(arena, Reader);
    *reader =
        (Reader){{next_rows}, source, outputs, .lanes = HOLO_ZEROS(arena, Lane, run->workers)};
    for (int lane = 0; lane < run->workers; lane++)
        reader->lanes[lane].arena = holo_arena(run->memory);
    return &reader->result;
}
