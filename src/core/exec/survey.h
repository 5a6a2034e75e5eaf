/* What a plan's segments say of themselves, for choosing the order of joins. Host's thread only. */
#pragma once

#include "core/exec/pipeline.h"

/* How many rows pass the conditions that cannot fail, by a sample. Negative if none can be had. */
double holo_sample_rows(HoloQueryRun *run, const HoloPlan *plan);

/* What some segments say of a column's values. Starts zeroed. */
typedef struct HoloDistinct {
    double rows;
    double sum; /* of their counts of values */
    double most;
    bool has_bounds;
    double min;
    double max;
} HoloDistinct;

void holo_survey_column(HoloDistinct *survey, const HoloPlan *plan, uint32_t column);

/* About how many values that makes, before any condition. 0 if there were no segments. */
double holo_distinct_count(const HoloDistinct *survey);
