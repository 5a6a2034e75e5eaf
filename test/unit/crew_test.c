/* Jobs posted to a crew are each done once, and a failure on either side ends the run. */
#include "check.h"
#include "core/csv/crew.h"

#define JOBS 500

typedef struct Trial {
    HoloCrew *crew;
    int workers;
    int failing_job;
    bool lead_fails;
    HoloJob jobs[JOBS];
    int runs[JOBS];
} Trial;

static void count_run(void *runs)
{
    ++*(int *)runs;
}

static void fail(void *unused)
{
    (void)unused;
    holo_raise(HOLO_IO_ERROR, "failed");
}

static void lead(void *argument)
{
    Trial *trial = argument;
    for (int index = 0; index < JOBS; index++)
        holo_crew_post(trial->crew, &trial->jobs[index], index % HOLO_JOB_KINDS,
                       index == trial->failing_job ? fail : count_run, &trial->runs[index]);
    if (trial->lead_fails)
        fail(NULL);
    for (int index = JOBS - 1; index >= 0; index--) {
        holo_crew_await(trial->crew, &trial->jobs[index]);
        CHECK(trial->runs[index] == 1);
    }
}

static void run(void *argument)
{
    Trial *trial = argument;
    holo_crew_run(trial->crew, trial->workers, lead, trial);
}

static HoloCode outcome_of(Trial trial, HoloArena *arena)
{
    HoloStatus status;
    trial.crew = holo_crew_create(arena);
    return holo_catch(run, &trial, &status) ? HOLO_OK : status.code;
}

int main(void)
{
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){0});
    HoloArena arena = holo_arena(memory);
    for (int workers = 1; workers <= 4; workers++) {
        Trial trial = {.workers = workers, .failing_job = -1};
        CHECK(outcome_of(trial, &arena) == HOLO_OK);
        trial.lead_fails = true;
        CHECK(outcome_of(trial, &arena) == HOLO_IO_ERROR);
        trial = (Trial){.workers = workers, .failing_job = 7};
        CHECK(outcome_of(trial, &arena) == HOLO_IO_ERROR);
    }
    holo_memory_destroy(memory);
    return 0;
}
