/*
 * A Parquet slice as a native segment of one column, in the cache. Reading that is several times
 * as fast as decoding Parquet, and making it is several times as slow: so it is made for a slice
 * that has been used before.
 */
#pragma once

#include "core/lake/fetch.h"
#include "core/lake/parquet.h"

/* How much a use counts toward a copy. */
typedef enum HoloUse {
    HOLO_USE_AGAIN = 0, /* a scan returns to what it has just read */
    HOLO_USE_ROW = 1,
    HOLO_USE_SCAN = 8,
} HoloUse;

/* For one thread. Starts as {memory}. */
typedef struct HoloColumnCopy {
    HoloMemory *memory;
    const HoloParquetSlice *slice;
    HoloSegmentFile file;
    HoloCacheEntry entry;
    HoloOutput image; /* only if the cache lost it while it was being read */
} HoloColumnCopy;

/* Turns to a slice. Returns whether it has a copy, which `file` then serves come what may. */
bool holo_copy_find(HoloColumnCopy *copy, const HoloParquetSlice *slice);

/*
 * Notes a use of a slice with no copy, and makes one if that is due. Returns whether it did. It
 * reads with the scan's own reader, whose page may span many slices of a large row group.
 */
bool holo_copy_consider(HoloColumnCopy *copy, HoloUse use, const HoloColumnSummary *summary,
                        HoloParquetReader *reader);
