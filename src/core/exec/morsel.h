/* A scan's unit of work: one segment of one table. Columns are numbered as the scan asked. */
#pragma once

#include "core/exec/pipeline.h"

typedef struct HoloMorsel {
    HoloTable *table;
    uint32_t segment;   /* within the table */
    HoloZone preferred; /* of the column that the sink sorts by */
} HoloMorsel;

static inline const HoloTableSegment *holo_morsel_segment(const HoloMorsel *morsel)
{
    return &morsel->table->segments[morsel->segment];
}

/* NULL for a column that the segment does not store. */
const HoloColumnSummary *holo_morsel_summary(const HoloMorsel *morsel, uint32_t column);

HoloZone holo_morsel_zone(const HoloMorsel *morsel, uint32_t column);

/* A morsel's zones. They ask its Bloom filters only if `may_read`. */
typedef struct HoloMorselZones {
    HoloZones zones;
    const HoloMorsel *morsel;
} HoloMorselZones;

HoloMorselZones holo_morsel_zones(const HoloMorsel *morsel, bool may_read);
