/* GROUP BY, aggregates with FILTER and DISTINCT, and HAVING. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloAggregator HoloAggregator;

HoloAggregator *holo_aggregator_create(HoloQueryRun *run, const HoloAggregatePlan *plan);
HoloSink *holo_aggregator_sink(HoloAggregator *aggregator);

/* Once it has all its input, pushes the groups that pass HAVING into a sink, on all workers. */
void holo_aggregator_into(HoloAggregator *aggregator, HoloSink *sink);

/* The same in steps. The first returns how many workers are worth using for the second. */
int holo_aggregator_seal(HoloAggregator *aggregator);
HoloChunk *holo_aggregator_next(HoloAggregator *aggregator, int worker);
void holo_aggregator_release(HoloAggregator *aggregator);
