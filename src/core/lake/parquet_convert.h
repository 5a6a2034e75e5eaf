/* From a leaf's plain values to those of a PostgreSQL type. One that does not fit raises an error.
 */
#pragma once

#include "core/lake/parquet_footer.h"
#include "core/lake/parquet_plain.h"

typedef struct HoloParquetConversion {
    const HoloParquetNode *leaf;
    HoloLakeType type; /* never an array; jsonb gives its text */
    bool has_infinite_nanoseconds;
} HoloParquetConversion;

/* The leaf must be readable as the type, or both must be integers. */
HoloParquetConversion holo_parquet_conversion(const HoloParquetFooter *footer,
                                              const HoloParquetNode *leaf, HoloLakeType type);

/*
 * At least one value, chosen as for holo_plain_words. The vector is flat, has no NULLs, has a range
 * if it can, and may point into `plain`. `is_ascii` is as in HoloDictionary.
 */
HoloVector holo_parquet_convert(const HoloParquetConversion *conversion, HoloParquetPlain *plain,
                                uint32_t first, const uint16_t *positions, uint32_t count,
                                HoloArena *arena, bool *is_ascii);

/* A bound from statistics. Returns false if it is no value of the type. Texts are not checked. */
bool holo_parquet_convert_bound(const HoloParquetConversion *conversion, HoloBytes bound,
                                HoloArena *arena, HoloValue *value);
