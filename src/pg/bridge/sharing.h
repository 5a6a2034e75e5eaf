/* How sessions share the threads and memory of the server, and those of a capped role. */
#pragma once

#include "postgres.h"

#include "core/base/memory.h"

/* Asks for shared memory, and gives the core's host its callbacks for threads. */
void holo_sharing_init(void);

/* For a query that starts now. */
HoloMemoryLimits holo_query_limits(void);

/* Counts time for which this session's writes were slowed. */
void holo_count_write_delay(int64 microseconds);

typedef struct HoloSessionUsage {
    int pid; /* 0 unless a session is there, and has used any of these */
    int threads;
    size_t memory;
    int64 delay_us;
} HoloSessionUsage;

/* `index` is below MaxBackends. */
HoloSessionUsage holo_session_usage(int index);
