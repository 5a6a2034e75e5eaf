#include "core/exec/collect.h"

typedef struct Piece {
    struct Piece *next;
    HoloRows rows;
} Piece;

typedef struct Collector {
    HoloSink sink;
    HoloResult result;
    HoloQueryRun *run;
    HoloExprList outputs;
    Piece *_Atomic pieces;
} Collector;

static void consume(HoloSink *sink, HoloChunk *chunk)
{
    Collector *collector = (Collector *)sink;
    uint64_t start = holo_profile_clock(collector->run);
    HoloArena *arena = holo_worker_arena(collector->run, chunk->worker);
    Piece *piece = HOLO_NEW(arena, Piece);
    piece->rows = holo_chunk_copy(chunk, collector->outputs, arena);
    piece->next = atomic_exchange(&collector->pieces, piece);
    HOLO_PROFILE(collector->run, output, start, chunk->rows.count);
}

static HoloRows next_rows(HoloResult *result)
{
    Collector *collector = HOLO_CONTAINER(result, Collector, result);
    Piece *piece = collector->pieces;
    if (piece == NULL)
        return (HoloRows){0};
    collector->pieces = piece->next;
    return piece->rows;
}

HoloSink *holo_collect_create(HoloQueryRun *run, HoloExprList outputs, HoloResult **result)
{
    Collector *collector = HOLO_NEW(holo_worker_arena(run, 0), Collector);
    collector->sink.consume = consume;
    collector->result.next = next_rows;
    collector->run = run;
    collector->outputs = outputs;
    *result = &collector->result;
    return &collector->sink;
}
