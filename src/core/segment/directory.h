/* An open segment, as the readers of its columns see it. */
#pragma once

#include "core/segment/format.h"

typedef struct HoloSegmentColumn {
    const HoloStoredColumn *stored;
    uint64_t part_starts[HOLO_PART_COUNT + 1];
    HoloColumnSummary summary;
} HoloSegmentColumn;

struct HoloSegment {
    const HoloSegmentFile *file;
    uint32_t rows;
    uint32_t column_count;
    HoloSegmentColumn columns[];
};

/* Check stored bounds, and give them to a zone that has values. */
void holo_zone_set_words(HoloZone *zone, HoloType type, unsigned flags, int64_t min, int64_t max);
void holo_zone_set_text(HoloZone *zone, const HoloStoredTextBounds *bounds);
