/* One column of one row group: what other readers see of it, and how holo gets it back. */
#pragma once

#include "core/lake/archive.h"
#include "core/lake/parquet_write.h"
#include "core/segment/writer.h"

typedef struct HoloArchivedColumn {
    const HoloArchiveColumn *column;
    HoloLakeSource source;
    HoloColumnSummary summary; /* but for its size and its encoding */
    HoloParquetChunk *chunk;   /* NULL for a dropped column */
    HoloSegmentImage native;   /* for HOLO_LAKE_NATIVE */
    uint64_t native_offset;
} HoloArchivedColumn;

/* Safe on threads. The result may point into the values. */
HoloArchivedColumn holo_archive_encode(const HoloArchiveColumn *column,
                                       const HoloParquetColumn *field, const HoloVector *values,
                                       HoloArena *arena);
