#include "core/base/threads.h"

#include <signal.h>

#include "core/base/bits.h"
#include "core/base/clock.h"
#include "core/base/host.h"
#include "core/base/machine.h"
#include "core/base/simd.h"

/* As deep as the backend's own stack may go by default, with room to spare. */
#define THREAD_STACK_BYTES ((size_t)8 << 20)

/* How long the host sleeps before it looks for interrupts again. */
#define HOST_NAP_MILLISECONDS 2

/* Some tens of microseconds: about what going to sleep and waking would cost. */
#define SPINS 1000

typedef struct Request {
    struct Request *next;
    HoloTask task;
    void *argument;
    HoloStatus status;
    _Atomic bool is_answered;
} Request;

typedef struct Assignment {
    HoloWork work;
    void *argument;
    int worker;
} Assignment;

/*
 * One job runs at a time. `lock` guards whatever is not atomic and not the host's alone.
 *
 * The host keeps `allowed` at the job's share of the server's threads. A thread that finds more
 * than that awake pauses where it polls, and keeps its task.
 */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t job_posted;
    pthread_cond_t host_wanted;
    pthread_cond_t request_answered;
    pthread_cond_t turn_offered;

    Assignment next;
    _Atomic int vacancies;
    _Atomic int active;
    _Atomic int awake; /* those of the active that have not paused */
    _Atomic int allowed;
    _Atomic bool is_in_host_task;
    _Atomic bool has_failed;
    HoloStatus failure;
    Request *_Atomic requests;

    /* The host's alone. */
    int thread_count;
    int wanted; /* the job's workers, the host included */
    int held;   /* of the server's threads, likewise */
    int posted; /* vacancies, filled or not */
    bool is_running;
    bool is_finishing;
    Request *serving;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .job_posted = PTHREAD_COND_INITIALIZER,
    .host_wanted = PTHREAD_COND_INITIALIZER,
    .request_answered = PTHREAD_COND_INITIALIZER,
    .turn_offered = PTHREAD_COND_INITIALIZER,
};

static _Thread_local bool is_pool_thread;

static const HoloStatus abandoned = {.code = HOLO_ABANDONED, .message = "the job was abandoned"};

static void relax(void)
{
#if HOLO_X86
    _mm_pause();
#endif
}

static void record_failure(const HoloStatus *status)
{
    pthread_mutex_lock(&pool.lock);
    if (!pool.has_failed)
        pool.failure = *status;
    pool.has_failed = true;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.turn_offered);
}

static void do_assignment(void *argument)
{
    const Assignment *assignment = argument;
    assignment->work(assignment->argument, assignment->worker);
}

static void work_and_record(Assignment assignment)
{
    HoloStatus status;
    if (!holo_catch(do_assignment, &assignment, &status))
        record_failure(&status);
}

static Assignment await_assignment(void)
{
    for (int spin = 0; spin < SPINS && pool.vacancies == 0; spin++)
        relax();
    pthread_mutex_lock(&pool.lock);
    while (pool.vacancies == 0)
        pthread_cond_wait(&pool.job_posted, &pool.lock);
    pool.vacancies--;
    pool.active++;
    pool.awake++;
    pool.next.worker++;
    Assignment assignment = pool.next;
    pthread_mutex_unlock(&pool.lock);
    return assignment;
}

static void *thread_main(void *unused)
{
    is_pool_thread = true;
    holo_machine_set_patient(true);
    for (;;) {
        work_and_record(await_assignment());
        pthread_mutex_lock(&pool.lock);
        pool.active--;
        pool.awake--;
        pthread_cond_signal(&pool.turn_offered);
        pthread_cond_signal(&pool.host_wanted);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

bool holo_start_thread(pthread_t *thread, void *(*run)(void *))
{
    /* Threads inherit the mask, and every signal must reach the host. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    bool has_started = pthread_create(thread, &attributes, run, NULL) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

/* A thread that cannot start only makes the job slower. */
static void start_threads(int count)
{
    pthread_t thread;
    while (pool.thread_count < count && holo_start_thread(&thread, thread_main)) {
        pthread_detach(thread);
        pool.thread_count++;
    }
}

static int share_threads(int wanted)
{
    return holo_host.share_threads != NULL ? holo_host.share_threads(pool.held, wanted) : wanted;
}

/* A host that has done its own work passes its place on. */
static void follow_share(void)
{
    int wanted = pool.is_finishing ? HOLO_MAX(pool.active, 1) : pool.wanted;
    pool.held = share_threads(wanted);
    int allowed = pool.is_finishing ? pool.held : pool.held - 1;
    if (allowed == pool.allowed)
        return;
    int added = pool.is_finishing ? 0 : HOLO_MAX(allowed - pool.posted, 0);
    pool.posted += added;
    start_threads(pool.posted);

    pthread_mutex_lock(&pool.lock);
    pool.allowed = allowed;
    pool.vacancies += added;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.turn_offered);
    if (added > 0)
        pthread_cond_broadcast(&pool.job_posted);
}

void holo_take_turn(void)
{
    if (!is_pool_thread || pool.awake <= pool.allowed)
        return;
    pthread_mutex_lock(&pool.lock);
    pool.awake--;
    while (pool.awake >= pool.allowed && !pool.has_failed)
        pthread_cond_wait(&pool.turn_offered, &pool.lock);
    pool.awake++;
    pthread_mutex_unlock(&pool.lock);
}

static bool run_host_task(HoloTask task, void *argument, HoloStatus *status)
{
    bool was_in_host_task = pool.is_in_host_task;
    pool.is_in_host_task = pool.is_running;
    bool succeeded = holo_catch_host(task, argument, status);
    pool.is_in_host_task = was_in_host_task;
    return succeeded;
}

static void answer(Request *request)
{
    pthread_mutex_lock(&pool.lock);
    pool.serving = NULL;
    request->is_answered = true;
    pthread_cond_broadcast(&pool.request_answered);
    pthread_mutex_unlock(&pool.lock);
}

static void serve_requests(void)
{
    while (pool.requests != NULL) {
        pthread_mutex_lock(&pool.lock);
        Request *request = pool.requests;
        pool.requests = request->next;
        pool.serving = request;
        pthread_mutex_unlock(&pool.lock);

        if (pool.has_failed)
            request->status = abandoned;
        /* After any error but a row's own, the host may hold locks, and must run nothing more. */
        else if (!run_host_task(request->task, request->argument, &request->status) &&
                 !request->status.is_data_error)
            record_failure(&request->status);
        answer(request);
    }
}

static bool is_interrupt_pending(void)
{
    return holo_host.interrupt_pending != NULL && *holo_host.interrupt_pending;
}

static void nap(void)
{
    for (int spin = 0; spin < SPINS && pool.active > 0 && pool.requests == NULL; spin++)
        relax();
    struct timespec until = holo_deadline(HOST_NAP_MILLISECONDS);
    pthread_mutex_lock(&pool.lock);
    if (pool.active > 0 && pool.requests == NULL)
        pthread_cond_timedwait(&pool.host_wanted, &pool.lock, &until);
    pthread_mutex_unlock(&pool.lock);
}

static void finish_job(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.vacancies = 0;
    pthread_mutex_unlock(&pool.lock);
    pool.is_finishing = true;
    while (pool.active > 0) {
        follow_share();
        nap();
        serve_requests();
        HoloStatus status;
        if (!pool.has_failed && is_interrupt_pending() &&
            !run_host_task(holo_host.check_interrupts, NULL, &status))
            record_failure(&status);
    }
    pool.is_running = pool.is_finishing = false;
    pool.held = share_threads(0);
    pool.allowed = pool.posted = 0;
}

int holo_worker_limit(void)
{
    if (is_pool_thread || pool.is_running)
        return 1;
    return holo_host.worker_limit != NULL ? HOLO_MIN(holo_host.worker_limit(), HOLO_MAX_WORKERS)
                                          : 4;
}

void holo_run_workers(int workers, HoloWork work, void *argument)
{
    int limit = holo_worker_limit();
    if (workers <= 1 || limit <= 1) {
        work(argument, 0);
        return;
    }
    Assignment own = {work, argument, 0};
    pool.next = own;
    pool.wanted = HOLO_MIN(workers, limit);
    pool.is_running = true;
    follow_share();

    work_and_record(own);
    finish_job();
    if (pool.has_failed) {
        pool.has_failed = false;
        holo_reraise(&pool.failure);
    }
}

typedef struct Loop {
    void (*task)(void *, uint32_t, int);
    void *argument;
    uint32_t count;
    _Atomic uint64_t next;
} Loop;

static void work_on_loop(void *argument, int worker)
{
    Loop *loop = argument;
    for (uint64_t index = loop->next++; index < loop->count; index = loop->next++) {
        holo_poll();
        loop->task(loop->argument, (uint32_t)index, worker);
    }
}

void holo_run_each(int workers, uint32_t count, void (*task)(void *, uint32_t, int), void *argument)
{
    Loop loop = {.task = task, .argument = argument, .count = count};
    holo_run_workers(count < (uint32_t)workers ? (int)count : workers, work_on_loop, &loop);
}

void holo_poll(void)
{
    /* Within a task of its own, the host may be waiting for what this thread is doing. */
    if (is_pool_thread && !pool.is_in_host_task)
        holo_take_turn();
    if (pool.has_failed)
        holo_reraise(&abandoned);
    if (is_pool_thread)
        return;
    if (pool.is_running)
        follow_share();
    if (holo_host.note_progress != NULL)
        holo_host.note_progress();
    if (!pool.is_in_host_task)
        serve_requests();
    if (is_interrupt_pending() && !pool.has_failed)
        holo_host_call(holo_host.check_interrupts, NULL);
}

static void ask_host(HoloTask task, void *argument)
{
    Request request = {.task = task, .argument = argument};
    pthread_mutex_lock(&pool.lock);
    request.next = pool.requests;
    pool.requests = &request;
    pthread_cond_signal(&pool.host_wanted);
    pthread_mutex_unlock(&pool.lock);

    for (int spin = 0; spin < SPINS && !request.is_answered; spin++)
        relax();
    pthread_mutex_lock(&pool.lock);
    while (!request.is_answered)
        pthread_cond_wait(&pool.request_answered, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    if (request.status.code != HOLO_OK)
        holo_reraise(&request.status);
}

void holo_host_call(HoloTask task, void *argument)
{
    HoloStatus status;
    if (is_pool_thread)
        ask_host(task, argument);
    else if (!holo_is_catching())
        task(argument);
    else if (pool.has_failed)
        holo_reraise(&abandoned);
    else if (!run_host_task(task, argument, &status))
        holo_reraise(&status);
}

void holo_abandon_workers(void)
{
    if (!pool.is_running)
        return;
    record_failure(&abandoned);
    if (pool.serving != NULL) {
        pool.serving->status = abandoned;
        answer(pool.serving);
    }
    finish_job();
    pool.has_failed = false;
}
