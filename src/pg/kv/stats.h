/* Counts and latencies, for INFO and the view holo.kv_stats. */
#pragma once

#include "pg/kv/shared.h"

static inline HoloKvStats *holo_kv_own_stats(void)
{
    return &holo_kv_shared->stats[holo_kv_worker];
}

/* For commands that were read, run and answered together. */
void holo_kv_count_commands(int64 commands, uint64 nanoseconds);

/* Brings the rate up to date. Call it about once a second. */
void holo_kv_measure_rate(uint64 now);

HoloKvStats holo_kv_total_stats(void);

/* An upper bound, in microseconds, on the latency of this share of the commands. */
int64 holo_kv_latency(const HoloKvStats *stats, double share);
