/* What this process has asked of stores and of the cache. The counts only grow. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct HoloTraffic {
    _Atomic uint64_t requests; /* each attempt, and each read of a file:// object */
    _Atomic uint64_t bytes;
    _Atomic uint64_t cache_hits;
    _Atomic uint64_t cache_bytes;
} HoloTraffic;

extern HoloTraffic holo_traffic;
