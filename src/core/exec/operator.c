#include "core/exec/operator.h"

#include "core/base/threads.h"

/* With fewer rows than this, waking a thread costs more than it saves. */
#define ROWS_WORTH_THREADS 20000

static void charge(const HoloOperator *source, uint64_t start)
{
    if (source->profile != NULL)
        source->profile->nanoseconds += holo_profile_clock(source->run) - start;
}

void holo_open(HoloOperator *source)
{
    holo_poll();
    source->open(source);
}

HoloChunk *holo_next(HoloOperator *source, int lane)
{
    if (lane >= source->lanes)
        return NULL;
    if (source->profile == NULL)
        return source->next(source, lane);
    uint64_t start = holo_profile_clock(source->run);
    HoloChunk *chunk = source->next(source, lane);
    source->profile->rows += chunk != NULL ? chunk->rows.count : 0;
    charge(source, start);
    return chunk;
}

bool holo_advance(HoloOperator *source)
{
    holo_poll();
    return source->advance(source);
}

bool holo_no_more_phases(HoloOperator *self HOLO_UNUSED)
{
    return false;
}

typedef struct Drain {
    HoloOperator *source;
    HoloSink *sink;
} Drain;

static void drain_lane(void *argument, uint32_t lane, int worker HOLO_UNUSED)
{
    const Drain *drain = argument;
    for (HoloChunk *chunk; (chunk = holo_next(drain->source, (int)lane)) != NULL;)
        drain->sink->consume(drain->sink, chunk);
}

void holo_drain(HoloOperator *source, HoloSink *sink)
{
    holo_open(source);
    do
        holo_run_each(source->lanes, (uint32_t)source->lanes, drain_lane, &(Drain){source, sink});
    while (holo_advance(source));
}

int holo_lanes_for(const HoloQueryRun *run, uint64_t rows, uint64_t morsels)
{
    return rows < ROWS_WORTH_THREADS ? 1 : (int)HOLO_MIN((uint64_t)run->workers, morsels);
}

HoloLanes holo_lanes(HoloQueryRun *run, size_t state_size)
{
    return (HoloLanes){HOLO_ZEROS(holo_worker_arena(run, 0), HoloChunk *, run->workers),
                       state_size};
}

void *holo_lane(HoloQueryRun *run, const HoloLanes *lanes, int lane)
{
    if (lanes->states[lane] == NULL) {
        HoloArena *arena = holo_worker_arena(run, lane);
        HoloChunk *chunk = holo_alloc_zero(arena, lanes->size);
        chunk->worker = lane;
        chunk->evaluator = holo_evaluator_create(arena);
        lanes->states[lane] = chunk;
    }
    return lanes->states[lane];
}
