/* An open segment, as the readers of its columns see it. */
#pragma once

#include "core/segment/methods.h"
#include "core/segment/record.h"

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
    HoloLayout layout;
    uint64_t end;        /* of its columns' parts */
    HoloRecords records; /* only in HOLO_LAYOUT_ROWS */
    HoloSegmentColumn columns[];
};

/* Check stored bounds, and give them to a zone that has values. */
void holo_zone_set_words(HoloZone *zone, HoloType type, unsigned flags, int64_t min, int64_t max);
void holo_zone_set_text(HoloZone *zone, const HoloStoredTextBounds *bounds);

/* A stored decimal whose tag is no scale. `box` has its bytes if it is boxed. */
HoloDecimal holo_unusual_decimal(int64_t tag, HoloBytes box, HoloArena *arena);
