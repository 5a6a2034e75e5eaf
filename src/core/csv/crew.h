/*
 * Jobs that the host's thread posts and later awaits, while the pool's threads do them. A job that
 * no thread has begun is done by the host when it awaits it, so all works with no threads too.
 */
#pragma once

#include <stdatomic.h>

#include "core/base/memory.h"
#include "core/base/threads.h"

/* Threads take long jobs first. The host, while it waits, helps only with jobs of the same kind. */
typedef enum HoloJobKind {
    HOLO_JOB_LONG,
    HOLO_JOB_SHORT,
    HOLO_JOB_KINDS,
} HoloJobKind;

typedef struct HoloJob {
    HoloJobKind kind;
    HoloTask task;
    void *argument;
    struct HoloJob *next;
    _Atomic bool is_done;
} HoloJob;

typedef struct HoloCrew HoloCrew;

HoloCrew *holo_crew_create(HoloArena *arena);

/*
 * Runs `lead` on the host's thread, where it may call the host freely, and up to `workers` - 1
 * threads beside it. When it returns no job is running, though some may still be posted.
 */
void holo_crew_run(HoloCrew *crew, int workers, HoloTask lead, void *argument);

/* The job must stay where it is until it is done. Host's thread only. */
void holo_crew_post(HoloCrew *crew, HoloJob *job, HoloJobKind kind, HoloTask task, void *argument);
void holo_crew_await(HoloCrew *crew, HoloJob *job);
