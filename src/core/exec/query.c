#include "core/exec/query.h"

#include "core/base/threads.h"
#include "core/exec/aggregate.h"
#include "core/exec/collect.h"
#include "core/exec/scan.h"
#include "core/exec/stream.h"
#include "core/exec/top_n.h"

struct HoloQuery {
    const HoloPlan *plan;
    HoloArena arena; /* worker 0's */
    HoloRun run;
    HoloResult *result;
};

HoloQuery *holo_query_create(const HoloPlan *plan, HoloMemory *memory, HoloProfile *profile)
{
    HoloArena arena = holo_arena(memory);
    int workers = holo_worker_limit();
    HoloQuery *query = HOLO_NEW(&arena, HoloQuery);
    query->plan = plan;
    query->run = (HoloRun){memory, workers, HOLO_ZEROS(&arena, HoloArena *, workers), profile};
    query->arena = arena;
    query->run.arenas[0] = &query->arena;
    return query;
}

static HoloResult *start(HoloRun *run, const HoloPlan *plan)
{
    HoloScan *scan = holo_scan_create(run, plan);
    if (plan->aggregate == NULL && plan->sort_key_count == 0)
        return holo_stream_create(run, scan, plan);

    HoloResult *result;
    HoloSink *last = plan->sort_key_count > 0 ? holo_top_n_create(run, plan, &result)
                                              : holo_collect_create(run, plan->outputs, &result);
    if (plan->aggregate == NULL) {
        holo_scan_into(scan, last);
    } else {
        HoloAggregator *aggregator = holo_aggregator_create(run, plan->aggregate);
        holo_scan_into(scan, holo_aggregator_sink(aggregator));
        holo_aggregator_into(aggregator, last);
    }
    return result;
}

static void profile_resources(const HoloRun *run)
{
    int threads = 0;
    for (int worker = 0; worker < run->workers; worker++)
        threads += run->arenas[worker] != NULL;
    run->profile->threads = HOLO_MAX(run->profile->threads, threads);
    run->profile->peak_memory = HOLO_MAX(run->profile->peak_memory, holo_memory_peak(run->memory));
}

HoloRows holo_query_next(HoloQuery *query)
{
    HoloTraffic before = holo_traffic_now();
    if (query->result == NULL)
        query->result = start(&query->run, query->plan);
    HoloRows rows = query->result->next(query->result);
    if (query->run.profile != NULL) {
        profile_resources(&query->run);
        holo_traffic_add_since(&query->run.profile->traffic, &before);
    }
    return rows;
}
