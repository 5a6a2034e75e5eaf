/* What operators share: each pushes chunks of rows into the next, on several workers at once. */
#pragma once

#include "core/base/clock.h"
#include "core/exec/plan.h"
#include "core/exec/profile.h"

/* One execution of a plan. */
typedef struct HoloQueryRun {
    HoloMemory *memory;
    int workers;
    HoloArena **arenas;   /* of each worker, or NULL until it has run */
    HoloProfile *profile; /* or NULL */
} HoloQueryRun;

/* It lives in `memory`. `profile` may be NULL. */
HoloQueryRun *holo_query_run_create(HoloMemory *memory, HoloProfile *profile);

/* Notes the threads and memory that it has used, and the traffic since `before`, in any profile. */
void holo_query_run_tally(const HoloQueryRun *run, const HoloTraffic *before);

/* Lasts as long as the run. Only that worker may use it while a job runs. */
HoloArena *holo_worker_arena(HoloQueryRun *run, int worker);

/* The surviving rows of the batch that `evaluator` is on. */
typedef struct HoloChunk {
    int worker;
    HoloEvaluator *evaluator;
    HoloArena *arena;         /* reset with the next batch */
    HoloZones *zones;         /* of the batch, or NULL */
    HoloZones *segment_zones; /* set with those, and cheaper to ask */
    HoloSelection rows;
} HoloChunk;

/* Moves the chunk to a batch, with every row selected. */
void holo_chunk_begin(HoloChunk *chunk, HoloBatch *batch);

/* An array in the chunk's arena. */
HoloVector *holo_chunk_evaluate(HoloChunk *chunk, HoloExprList exprs);

/*
 * For a batch whose rows repeat the chunk's: the values of its selected `rows`. `origins` has the
 * place of each of its rows among the chunk's selected ones, and never decreases.
 */
HoloVector holo_chunk_repeat(const HoloChunk *chunk, const HoloExpr *expr, const uint16_t *origins,
                             const HoloSelection *rows, HoloArena *arena);

/* Applies the conditions in order. */
void holo_chunk_filter(HoloChunk *chunk, HoloExprList conditions);

/*
 * Moves rows from `pending` to the chunk's selection, and runs a task on them: all of them, or some
 * from before the first that fails. So a reader who stops short of an error never sees it.
 */
void holo_chunk_take_sound_rows(HoloChunk *chunk, HoloSelection *pending, void (*task)(void *),
                                void *argument);

bool holo_any_can_fail(HoloExprList exprs);

/* Hidden ones included. */
uint64_t holo_plan_segment_rows(const HoloPlan *plan);

struct HoloMorsel;

typedef struct HoloSink {
    /* Takes at least one row. It may change the selection. */
    void (*consume)(struct HoloSink *self, HoloChunk *chunk);

    /*
     * A sink that keeps only the best rows by some column of its input says so here, so that a
     * scan can read the best segments first and drop hopeless rows before it filters them.
     */
    const HoloSortKey *preference;
    bool (*may_keep)(struct HoloSink *self, int worker, HoloZone zone);
    void (*narrow)(struct HoloSink *self, HoloChunk *chunk);

    /* Optional. A sink may take all the rows of a segment from the summaries of its columns. */
    bool (*can_summarize)(struct HoloSink *self, const struct HoloMorsel *morsel);
    void (*summarize)(struct HoloSink *self, int worker, const struct HoloMorsel *morsel);
} HoloSink;

/* Rows of a result, which last until the next are asked for. A count of zero is the end. */
typedef struct HoloRows {
    const HoloVector *columns;
    uint32_t count;
} HoloRows;

/* Outputs for the chunk's rows that depend on `arena` alone. */
HoloRows holo_chunk_copy(HoloChunk *chunk, HoloExprList outputs, HoloArena *arena);

typedef struct HoloResult {
    HoloRows (*next)(struct HoloResult *self);
} HoloResult;

/* For HOLO_PROFILE. */
static inline uint64_t holo_profile_clock(const HoloQueryRun *run)
{
    return run->profile != NULL && run->profile->is_timed ? holo_nanoseconds() : 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOLO_TALLY(run, counter, amount)                                                           \
    ((run)->profile != NULL ? (void)((run)->profile->counter += (amount)) : (void)0)

/* Charges an operator with some rows, and the time since `start`. */
#define HOLO_PROFILE(run, name, start, row_count)                                                  \
    (HOLO_TALLY(run, name.rows, row_count),                                                        \
     HOLO_TALLY(run, name.nanoseconds, holo_profile_clock(run) - (start)))
// NOLINTEND(bugprone-macro-parentheses)
