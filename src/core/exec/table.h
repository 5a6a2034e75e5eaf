/* One table as one snapshot sees it: what a scan reads. Columns are numbered as the scan asked. */
#pragma once

#include "core/segment/segment.h"

typedef struct HoloTableColumn {
    HoloType type;
    bool is_row_id;  /* HOLO_INT: the TID's block times 65,536 plus its offset */
    uint32_t stored; /* its number within segments */

    /* The value in a segment that is older than the column, and so lacks it. NULL for NULL. */
    const HoloValue *missing;
} HoloTableColumn;

typedef struct HoloTableSegment {
    const HoloSegment *segment;
    const uint64_t *hidden; /* a set bit is a row that the snapshot does not see; NULL for none */
} HoloTableSegment;

typedef struct HoloTable {
    const HoloTableColumn *columns;
    const HoloTableSegment *segments;
    uint32_t segment_count;

    /*
     * The next visible rows that lie in no segment, or NULL at their end. The batch lasts until the
     * next call, and reading it does not call PostgreSQL. Call it through holo_host_call.
     */
    HoloBatch *(*next_rows)(struct HoloTable *self);

    /* The ids of the selected rows of a segment's vector. Call it through holo_host_call. */
    void (*row_ids)(struct HoloTable *self, uint32_t segment, uint32_t vector_index,
                    const HoloSelection *rows, int64_t *ids);
} HoloTable;
