/* Reading the time. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Since some fixed moment. */
static inline uint64_t holo_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Some milliseconds from now, as the timed waits of threads take it. */
static inline struct timespec holo_deadline(long milliseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += milliseconds * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return until;
}
