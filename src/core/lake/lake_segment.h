/* A segment whose columns lie in an object. Everything in segment.h works on it. */
#pragma once

#include "core/lake/parquet.h"

typedef enum HoloLakeSource {
    HOLO_LAKE_CONSTANT, /* every row has the minimum of the summary's zone, or NULL if it has none
                         */
    HOLO_LAKE_PARQUET,
    HOLO_LAKE_NATIVE, /* the bytes of a segment of this one column */
} HoloLakeSource;

typedef struct HoloLakeColumn {
    HoloLakeSource source;
    HoloColumnSummary summary;
    HoloParquetSlice parquet;

    /* Parquet's text goes through holo_lake_parse. Its summary must have no bounds. */
    bool is_recoded;

    /* The native segment, or the chunk with its indexes. Empty in others' files, and for a
     * constant. */
    HoloByteRange own;
    uint64_t checksum; /* of that range */
} HoloLakeColumn;

uint64_t holo_lake_checksum(HoloBytes bytes);

/* Reads nothing yet. The object and the columns must outlive it. */
const HoloSegment *holo_lake_segment(const HoloObject *object, uint32_t rows,
                                     const HoloLakeColumn *columns, uint32_t column_count,
                                     HoloArena *arena);
