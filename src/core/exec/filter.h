/* One worker's copy of a scan's conditions, which learns the cheapest order to apply them in. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloFilter HoloFilter;

HoloFilter *holo_filter_create(HoloExprList conditions, HoloArena *arena);

/*
 * Judge the conditions by a segment's zones, and then by those of each of its vectors. They return
 * false if no row can pass. A condition that all the rows pass is not applied to them.
 */
bool holo_filter_enter_segment(HoloFilter *filter, HoloZones *zones);
bool holo_filter_enter_vector(HoloFilter *filter, HoloZones *zones);

/* For rows that have no zones. */
void holo_filter_enter_rows(HoloFilter *filter);

void holo_filter_apply(HoloFilter *filter, HoloChunk *chunk);

/* Whether every row of the segment last entered passes. */
bool holo_filter_passes_segment(const HoloFilter *filter);
