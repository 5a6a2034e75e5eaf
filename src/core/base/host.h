/* What the core needs from the program that embeds it. Unit tests leave all of it unset. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

#include "core/base/error.h"

typedef struct HoloHost {
    /* Reports a failure that nothing caught. Does not return. */
    void (*report)(const HoloStatus *status);

    /* Runs a task that may raise the host's errors, and turns such an error into a status. */
    bool (*guard)(HoloTask task, void *argument, HoloStatus *status);

    /* While the flag is set, holo_poll runs check_interrupts under the guard. */
    const volatile sig_atomic_t *interrupt_pending;
    HoloTask check_interrupts;

    /* How many workers one job may have, the host's own thread included. */
    int (*worker_limit)(void);

    /*
     * Trades the threads that a job holds, the host's own included, for as many as it should now:
     * at most `wanted`, and at least 1 if it wants any. Called at each poll. It must not raise.
     */
    int (*share_threads)(int held, int wanted);

    /* Called at each poll of the host's thread. It must not raise. */
    void (*note_progress)(void);

    /*
     * Temporary files, on the host's thread. The first two may raise the host's errors. A file is
     * written through its descriptor, and only below the size that it was extended to.
     */
    void *(*create_temp_file)(int *descriptor);
    void (*extend_temp_file)(void *file, uint64_t size);
    void (*remove_temp_file)(void *file);
} HoloHost;

extern HoloHost holo_host;
