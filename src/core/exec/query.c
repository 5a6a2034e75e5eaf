#include "core/exec/query.h"

#include "core/exec/aggregate.h"
#include "core/exec/scan.h"
#include "core/exec/sort.h"
#include "core/exec/steps.h"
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
    *query = (HoloQuery){.plan = plan, .run = run};
    return query;
}

/* The groups of an aggregator that has all its input. */
typedef struct Groups {
    HoloOperator self;
    HoloAggregator *aggregator;
    bool is_output;
} Groups;

static void open_groups(HoloOperator *self)
{
    self->lanes = holo_aggregator_seal(((Groups *)self)->aggregator);
}

static HoloChunk *next_groups(HoloOperator *self, int lane)
{
    HoloChunk *chunk = holo_aggregator_next(((Groups *)self)->aggregator, lane);
    if (chunk != NULL && ((Groups *)self)->is_output)
        HOLO_TALLY(self->run, output.rows, chunk->rows.count);
    return chunk;
}

static bool end_groups(HoloOperator *self)
{
    holo_aggregator_release(((Groups *)self)->aggregator);
    return false;
}

static HoloAggregator *aggregate(HoloQueryRun *run, HoloScan *scan, const HoloPlan *plan)
{
    HoloAggregator *aggregator = holo_aggregator_create(run, plan->aggregate);
    holo_scan_into(scan, holo_aggregator_sink(aggregator));
    return aggregator;
}

static HoloOperator *groups_of(HoloQueryRun *run, const HoloPlan *plan)
{
    Groups *groups = HOLO_NEW(holo_worker_arena(run, 0), Groups);
    *groups =
        (Groups){{.open = open_groups, .next = next_groups, .advance = end_groups, .run = run},
                 aggregate(run, holo_scan_create(run, plan), plan),
                 plan->sort_key_count == 0};
    return &groups->self;
}

static HoloResult *start(HoloQueryRun *run, const HoloPlan *plan)
{
    if (plan->sort_key_count == 0)
        return plan->aggregate == NULL ? holo_stream_create(run, holo_scan_create(run, plan), plan)
                                       : holo_result_of(groups_of(run, plan), plan->outputs);
    if (!holo_suits_heap(plan))
        return holo_sorted_result(plan->aggregate == NULL
                                      ? holo_scan_operator(run, plan, run->profile)
                                      : groups_of(run, plan),
                                  plan);

    HoloScan *scan = holo_scan_create(run, plan);
    HoloResult *result;
    HoloSink *best = holo_top_n_create(run, plan, &result);
    if (plan->aggregate == NULL)
        holo_scan_into(scan, best);
    else
        holo_aggregator_into(aggregate(run, scan, plan), best);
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
