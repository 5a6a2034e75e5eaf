/* What has been asked of object stores and of their cache. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct HoloTraffic {
    _Atomic uint64_t requests; /* each attempt, and each read of a file:// object */
    _Atomic uint64_t bytes;
    _Atomic uint64_t cache_hits;
    _Atomic uint64_t cache_bytes;
} HoloTraffic;

/* The whole process's. It only grows. */
extern HoloTraffic holo_traffic;

HoloTraffic holo_traffic_now(void);

/* Adds the process's traffic since some moment to a total. */
void holo_traffic_add_since(HoloTraffic *total, const HoloTraffic *then);
