/* Running a plan. Host's thread only. No thread is at work between calls. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloQuery HoloQuery;

/* The query lives in `memory`, and needs no end. `profile` may be NULL. */
HoloQuery *holo_query_create(const HoloPlan *plan, HoloMemory *memory, HoloProfile *profile);

/* The next rows of the plan's outputs. After a failure, it must not be called again. */
HoloRows holo_query_next(HoloQuery *query);
