/*
 * Failures inside the core.
 *
 * holo_raise unwinds to the innermost holo_catch of its thread, which returns the failure as a
 * status. Nothing leaks on the way, because all memory belongs to a HoloMemory. On the host's
 * thread with no holo_catch active, the status goes to the host, which reports it in its own way:
 * so PostgreSQL-facing code calls the core with no wrapper and sees an ordinary ERROR.
 *
 * The host's own errors must never unwind through a holo_catch. Code that may run under one
 * reaches PostgreSQL through holo_host_call only.
 */
#pragma once

#include <stdbool.h>

typedef enum HoloCode {
    HOLO_OK,
    HOLO_OUT_OF_MEMORY,
    HOLO_QUERY_MEMORY_LIMIT,
    HOLO_ROLE_MEMORY_LIMIT,
    HOLO_TOTAL_MEMORY_LIMIT,
    HOLO_CORRUPT,
    HOLO_IO_ERROR,
    HOLO_DISK_FULL,
    HOLO_NOT_FOUND,   /* an object or a bucket */
    HOLO_WRONG_KEY,   /* the store does not accept the credentials */
    HOLO_DENIED,      /* it does, but they do not allow this */
    HOLO_UNREACHABLE, /* the store gave no usable reply, for all the retries */
    HOLO_CHANGED,     /* an object was replaced while it was being read */
    HOLO_INVALID,     /* an argument or an option */
    HOLO_UNSUPPORTED,
    HOLO_LIMIT_EXCEEDED,
    HOLO_OUT_OF_RANGE,
    HOLO_TIME_OUT_OF_RANGE,
    HOLO_HOST_ERROR, /* raised by the host inside holo_host_call */
    HOLO_ABANDONED,  /* another thread of the same job failed first */
    HOLO_INTERNAL,
} HoloCode;

typedef struct HoloStatus {
    HoloCode code;
    bool is_data_error; /* caused by a row's values, so it need not be raised for unread rows */
    void *host_error;
    char message[1024];
} HoloStatus;

typedef void (*HoloTask)(void *argument);

_Noreturn void holo_raise(HoloCode code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void holo_reraise(const HoloStatus *status);

/* Returns false, and fills `status`, if the task raised. */
bool holo_catch(HoloTask task, void *argument, HoloStatus *status);

/* Runs a task under the host's guard, with this thread's catches hidden. Host's thread only. */
bool holo_catch_host(HoloTask task, void *argument, HoloStatus *status);

/* Whether a holo_catch is active on this thread. */
bool holo_is_catching(void);

/* For checks on stored bytes. `what` names the damaged structure. */
static inline void holo_check_stored(bool condition, const char *what)
{
    if (__builtin_expect(!condition, 0))
        holo_raise(HOLO_CORRUPT, "damaged %s", what);
}
