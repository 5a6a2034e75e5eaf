/* What EXPLAIN ANALYZE shows. Threads add to it, over any number of runs. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/traffic.h"

typedef struct HoloOperatorProfile {
    _Atomic uint64_t rows;        /* that it gave */
    _Atomic uint64_t nanoseconds; /* summed over threads, with the decoding of what it read */
} HoloOperatorProfile;

typedef struct HoloProfile {
    bool is_timed;
    HoloOperatorProfile scan;
    HoloOperatorProfile filter;
    HoloOperatorProfile aggregate;
    HoloOperatorProfile having;
    HoloOperatorProfile output; /* top-N or projection */
    _Atomic uint64_t segments_read;
    _Atomic uint64_t segments_skipped;
    _Atomic uint64_t vectors_skipped;
    _Atomic uint64_t memtable_rows;
    _Atomic uint64_t spilled_bytes;
    bool has_remote_segments;
    HoloTraffic traffic;
    int threads;
    size_t peak_memory;
} HoloProfile;
