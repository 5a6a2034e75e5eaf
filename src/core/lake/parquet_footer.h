/* What the reader's parts know of a file's footer. */
#pragma once

#include "core/lake/parquet.h"
#include "core/lake/parquet_schema.h"

#define HOLO_PARQUET_MAX_FOOTER ((uint32_t)256 << 20)
#define HOLO_PARQUET_MAX_ROWS ((uint64_t)1 << 38)

/* Counts are -1 where they are not known, and a bound that is not has no data. */
typedef struct HoloParquetStatistics {
    HoloBytes min;
    HoloBytes max;
    bool is_exact;  /* some row holds each bound */
    bool is_legacy; /* they come from the deprecated fields, whose order is the signed one */
    int64_t null_count;
    int64_t nan_count;
    int64_t distinct_count;
} HoloParquetStatistics;

/* One leaf's pages in one row group. Its ranges are not checked, and are empty if it lacks them. */
typedef struct HoloParquetChunk {
    HoloByteRange pages;
    HoloByteRange offset_index;
    HoloByteRange column_index;
    uint64_t bloom_offset;
    uint64_t plain_size;
    uint64_t entry_count; /* of values, NULLs and empty lists */
    HoloParquetStatistics statistics;
    int32_t physical;
    int32_t codec;
    uint32_t encodings;  /* bit n stands for encoding n */
    const char *refusal; /* why it cannot be read; NULL if it can */
} HoloParquetChunk;

typedef struct HoloParquetFooter {
    HoloParquetFile file;
    uint64_t identity; /* which no other footer of this process has */
    HoloParquetSchema schema;
    const HoloParquetNode **fields;
    const HoloParquetChunk **groups; /* for each row group, its chunk of each leaf */
    bool has_infinite_nanoseconds;
    bool misorders_decimal_bytes;
} HoloParquetFooter;

static inline const HoloParquetFooter *holo_parquet_footer(const HoloParquetFile *file)
{
    return (const HoloParquetFooter *)file;
}

static inline const HoloParquetNode *holo_parquet_slice_field(const HoloParquetSlice *slice)
{
    return holo_parquet_footer(slice->file)->fields[slice->field];
}

/* The chunk of the field's first leaf. Those of its other leaves follow. */
static inline const HoloParquetChunk *holo_parquet_slice_chunk(const HoloParquetSlice *slice)
{
    return holo_parquet_footer(slice->file)->groups[slice->group] +
           holo_parquet_slice_field(slice)->first_leaf;
}

static inline bool holo_parquet_is_within(const HoloObject *object, HoloByteRange range)
{
    return range.offset <= object->size && range.length <= object->size - range.offset;
}

/*
 * Runs a task, and adds the file's name, and the column's unless it is NULL, to what the task
 * raises about the file's contents. So the reader's parts raise just a phrase, such as "damaged
 * schema".
 */
void holo_parquet_guard(HoloTask task, void *argument, const HoloObject *object,
                        const char *column);
