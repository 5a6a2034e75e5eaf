/* What the workers of the Redis port share. */
#pragma once

#include "postgres.h"

#include "port/atomics.h"
#include "storage/lwlock.h"

#include "pg/kv/settings.h"

#define HOLO_KV_STRIPES (1 << 20)
#define HOLO_KV_PACED_ROLES 4096
#define HOLO_KV_LATENCY_BUCKETS 128

/* Only its worker writes to one, and readers take no lock. */
typedef struct HoloKvStats {
    int pid; /* 0 unless it is listening */
    int64 connections;
    int64 total_connections;
    int64 commands;
    int64 commands_per_second;
    int64 hits;
    int64 misses;
    int64 commits;
    int64 latencies[HOLO_KV_LATENCY_BUCKETS];
} HoloKvStats;

typedef struct HoloKvPace {
    pg_atomic_uint32 role;
    pg_atomic_uint64 paid_until; /* in nanoseconds */
} HoloKvPace;

typedef struct HoloKvShared {
    LWLock *listen_lock;
    HoloKvStats stats[HOLO_KV_MOST_WORKERS];
    HoloKvPace paces[HOLO_KV_PACED_ROLES];

    /* By a key's stripe: the number plus 1 of the worker that has locked it, and a count. */
    uint8 owners[HOLO_KV_STRIPES];
    uint16 deletions[HOLO_KV_STRIPES];
} HoloKvShared;

/* NULL if the port is off. */
extern HoloKvShared *holo_kv_shared;

/* This process's number among the workers. */
extern int holo_kv_worker;

void holo_kv_shared_init(void);
