#include "core/base/traffic.h"

HoloTraffic holo_traffic;

HoloTraffic holo_traffic_now(void)
{
    return (HoloTraffic){holo_traffic.requests, holo_traffic.bytes, holo_traffic.cache_hits,
                         holo_traffic.cache_bytes};
}

void holo_traffic_add_since(HoloTraffic *total, const HoloTraffic *then)
{
    total->requests += holo_traffic.requests - then->requests;
    total->bytes += holo_traffic.bytes - then->bytes;
    total->cache_hits += holo_traffic.cache_hits - then->cache_hits;
    total->cache_bytes += holo_traffic.cache_bytes - then->cache_bytes;
}
