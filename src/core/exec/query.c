#include "core/exec/query.h"

#include "core/exec/aggregate.h"
#include "core/exec/collect.h"
#include "core/exec/scan.h"
#include "core/exec/stream.h"
#include "core/exec/top_n.h"

struct HoloQuery {
    const HoloPlan *plan;
    HoloQueryRun *run;
    HoloResult *result;
};

HoloQuery *holo_query_create(const HoloPlan *plan, HoloMemory *memory, HoloProfile *profile)
{
    HoloQueryRun *run = holo_query_run_create(memory, profile);
    HoloQuery *query = HOLO_NEW(holo_worker_arena(run, 0), HoloQuery);
    *query = (HoloQuery){plan, run};
    return query;
}

static HoloResult *start(HoloQueryRun *run, const HoloPlan *plan)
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

HoloRows holo_query_next(HoloQuery *query)
{
    HoloTraffic before = holo_traffic_now();
    if (query->result == NULL)
        query->result = start(query->run, query->plan);
    HoloRows rows = query->result->next(query->result);
    holo_query_run_tally(query->run, &before);
    return rows;
}
