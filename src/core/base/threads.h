/*
 * The thread pool. Its threads never call PostgreSQL: they hand such work to the host's thread,
 * which is worker 0 of every job and serves them whenever it polls or waits.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "core/base/error.h"

#define HOLO_MAX_WORKERS 256

typedef void (*HoloWork)(void *argument, int worker);

/* The most workers that a job would get; at least 1. Host's thread only. */
int holo_worker_limit(void);

/*
 * Runs `work` on up to `workers` threads, numbered from 0, and returns when all are parked. Only
 * worker 0 is sure to run, so workers must claim their tasks from a shared counter. The first
 * failure stops the others at their next poll and is raised here. A nested job gets one worker.
 *
 * Workers join and pause as the job's share of the server's threads changes. So one may wait for
 * another only if it is the host, within holo_host_call.
 */
void holo_run_workers(int workers, HoloWork work, void *argument);

/* Calls task(argument, index, worker) for each index below `count`, on up to `workers` threads. */
void holo_run_each(int workers, uint32_t count, void (*task)(void *, uint32_t, int),
                   void *argument);

/* Call once a vector, or at least each millisecond: honours cancels and serves host calls. */
void holo_poll(void);

/*
 * Pauses a pool thread while its job has more than its share. holo_poll does so too, but not during
 * a host call: a job that runs within one calls this where the thread has no work in hand.
 */
void holo_take_turn(void);

/* Runs a task on the host's thread and waits for it. Its failure is raised in the caller. */
void holo_host_call(HoloTask task, void *argument);

/* Starts a thread outside the pool, which gets no signals. Returns false if it cannot. */
bool holo_start_thread(pthread_t *thread, void *(*run)(void *));

/* Stops the running job, if any, and waits for its threads. For a host that is about to exit. */
void holo_abandon_workers(void);
