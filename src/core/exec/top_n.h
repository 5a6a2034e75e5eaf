/* A sink that keeps the first rows of an order, and computes other outputs only for those. */
#pragma once

#include "core/exec/pipeline.h"

/* The plan's limit is at least 1. `result` serves the rows once the sink has them all. */
HoloSink *holo_top_n_create(HoloQueryRun *run, const HoloPlan *plan, HoloResult **result);
