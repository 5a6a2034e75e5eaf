/* An open segment, as the readers of its columns see it. */
#pragma once

#include "core/segment/format.h"
#include "core/segment/methods.h"

typedef struct HoloSegmentColumn {
    const HoloStoredColumn *stored;
    uint64_t part_starts[HOLO_PART_COUNT + 1];
    HoloColumnSummary summary;
} HoloSegmentColumn;

struct HoloSegment {
    const HoloSegmentFile *file;
    const HoloSegmentMethods
        *methods; /* if set, there is no file, and columns are only summaries */
    void *context;
    uint32_t rows;
    uint32_t column_count;
    HoloSegmentColumn columns[];
};

/* Check stored bounds, and give them to a zone that has values. */
void holo_zone_set_words(HoloZone *zone, HoloType type, unsigned flags, int64_t min, int64_t max);
void holo_zone_set_text(HoloZone *zone, const HoloStoredTextBounds *bounds);
