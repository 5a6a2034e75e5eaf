/* One column of one row group: what other readers see of it, and how holo gets it back. */
#pragma once

#include "core/lake/archive.h"
#include "core/lake/parquet_write.h"

typedef struct HoloArchivedColumn {
    const HoloArchiveColumn *column;
    HoloLakeSource source;
    HoloColumnSummary summary; /* but for its size and its encoding */
    HoloParquetChunk *chunk;   /* NULL for a dropped column */
    HoloBytes native;          /* a segment, for HOLO_LAKE_NATIVE */

    /* As in HoloLakeColumn, once it has its place in the object. */
    HoloByteRange own;
    uint64_t checksum;
} HoloArchivedColumn;

/* Safe on threads. The result may point into the values. */
HoloArchivedColumn holo_archive_encode(const HoloArchiveColumn *column,
                                       const HoloParquetColumn *field, const HoloVector *values,
                                       HoloArena *arena);
