#include "core/csv/crew.h"

#include <pthread.h>
#include <time.h>

/* How long a sleeper goes without noticing a cancel, or that another thread has failed. */
#define NAP_NANOSECONDS 10000000

struct HoloCrew {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t finished;
    HoloJob *queues[HOLO_JOB_KINDS];
    bool is_dismissed;
    HoloTask lead;
    void *argument;
};

HoloCrew *holo_crew_create(HoloArena *arena)
{
    HoloCrew *crew = HOLO_NEW(arena, HoloCrew);
    *crew = (HoloCrew){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .posted = PTHREAD_COND_INITIALIZER,
        .finished = PTHREAD_COND_INITIALIZER,
    };
    return crew;
}

/* Called with the lock, which it releases. Does the first job of a queue, or else naps. */
static void work_or_nap(HoloCrew *crew, HoloJobKind kind, pthread_cond_t *alarm)
{
    HoloJob *job = crew->queues[kind];
    if (job == NULL) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + NAP_NANOSECONDS;
        until =
            (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_timedwait(alarm, &crew->lock, &until);
        pthread_mutex_unlock(&crew->lock);
        holo_poll();
        return;
    }
    crew->queues[kind] = job->next;
    pthread_mutex_unlock(&crew->lock);

    job->task(job->argument);

    pthread_mutex_lock(&crew->lock);
    job->is_done = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->finished);
}

static void serve(HoloCrew *crew)
{
    for (;;) {
        holo_take_turn();
        pthread_mutex_lock(&crew->lock);
        if (crew->is_dismissed)
            break;
        work_or_nap(crew, crew->queues[HOLO_JOB_LONG] != NULL ? HOLO_JOB_LONG : HOLO_JOB_SHORT,
                    &crew->posted);
    }
    pthread_mutex_unlock(&crew->lock);
}

static void call_lead(void *argument)
{
    const HoloCrew *crew = argument;
    holo_host_call(crew->lead, crew->argument);
}

static void lead_and_dismiss(HoloCrew *crew)
{
    HoloStatus status;
    bool succeeded = holo_catch(call_lead, crew, &status);
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->posted);
    if (!succeeded)
        holo_reraise(&status);
}

static void take_part(void *crew, int worker)
{
    if (worker == 0)
        lead_and_dismiss(crew);
    else
        serve(crew);
}

void holo_crew_run(HoloCrew *crew, int workers, HoloTask lead, void *argument)
{
    crew->lead = lead;
    crew->argument = argument;
    crew->is_dismissed = false;
    holo_run_workers(workers, take_part, crew);
}

void holo_crew_post(HoloCrew *crew, HoloJob *job, HoloJobKind kind, HoloTask task, void *argument)
{
    *job = (HoloJob){.kind = kind, .task = task, .argument = argument};
    pthread_mutex_lock(&crew->lock);
    HoloJob **end = &crew->queues[kind];
    while (*end != NULL)
        end = &(*end)->next;
    *end = job;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->posted);
}

void holo_crew_await(HoloCrew *crew, HoloJob *job)
{
    for (pthread_mutex_lock(&crew->lock); !job->is_done; pthread_mutex_lock(&crew->lock))
        work_or_nap(crew, job->kind, &crew->finished);
    pthread_mutex_unlock(&crew->lock);
}
