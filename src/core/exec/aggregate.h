/* GROUP BY, aggregates with FILTER and DISTINCT, and HAVING. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloAggregator HoloAggregator;

HoloAggregator *holo_aggregator_create(HoloRun *run, const HoloAggregatePlan *plan);
HoloSink *holo_aggregator_sink(HoloAggregator *aggregator);

/* Once it has all its input, pushes the groups that pass HAVING into a sink, on all workers. */
void holo_aggregator_into(HoloAggregator *aggregator, HoloSink *sink);
