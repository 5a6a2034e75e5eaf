/* The pieces of a Parquet file with flat columns, which archive.c puts together. Safe on threads.
 */
#pragma once

#include "core/codec/distinct.h"
#include "core/codec/stream.h"
#include "core/lake/parquet_format.h"
#include "core/lake/types.h"
#include "core/segment/segment.h"

/* A page holds at least one vector. */
#define HOLO_PARQUET_MAX_PAGES (HOLO_SEGMENT_ROWS / HOLO_VECTOR_ROWS)

/* An unconstrained numeric and a jsonb are strings. There are no intervals and no arrays. */
typedef struct HoloParquetColumn {
    const char *name;
    int32_t id;
    HoloLakeType type;
    bool is_required;
} HoloParquetColumn;

HoloParquetPhysical holo_parquet_physical_of(HoloLakeType type);
bool holo_parquet_is_string(HoloLakeType type);

/* The length of a type that is stored as HOLO_PARQUET_FIXED_BYTES. */
uint32_t holo_parquet_fixed_length(HoloLakeType type);

/* Bounds are in the plain encoding, without a length. */
typedef struct HoloParquetStatistics {
    uint32_t null_count;
    uint32_t nan_count;
    bool has_bounds; /* never beside a NaN */
    bool is_exact;   /* false if a long bound was shortened */
    HoloBytes min;
    HoloBytes max;
} HoloParquetStatistics;

/* A bound of 1 to 8 bytes; one of 4 or 8. */
int64_t holo_parquet_plain_integer(HoloBytes plain);
double holo_parquet_plain_float(HoloBytes plain);

/* Of values without NULLs, held as for holo_parquet_encode. Bounds are exact. */
HoloParquetStatistics holo_parquet_measure(HoloLakeType type, const HoloVector *values,
                                           HoloArena *arena);
void holo_parquet_merge_statistics(HoloLakeType type, HoloParquetStatistics *all,
                                   const HoloParquetStatistics *more);

/* Cuts long bounds, so that they still are bounds and a string's still are UTF-8. */
void holo_parquet_shorten_bounds(HoloLakeType type, HoloParquetStatistics *statistics,
                                 HoloArena *arena);

typedef struct HoloParquetPage {
    uint32_t first_row;
    uint32_t rows;
    size_t size; /* with its header */
    HoloParquetStatistics statistics;
} HoloParquetPage;

typedef struct HoloParquetChunk {
    const HoloParquetColumn *column;
    uint32_t rows;
    uint32_t distinct_estimate;
    HoloParquetEncoding encoding;
    HoloParquetStatistics statistics;
    size_t dictionary_size; /* of the page, with its header */
    size_t uncompressed_size;
    uint32_t page_count;
    HoloParquetPage pages[HOLO_PARQUET_MAX_PAGES];
    HoloOutput bytes; /* the caller frees it */

    /* Set by holo_parquet_place. */
    uint64_t offset;
    size_t pages_size;
    size_t column_index_size; /* 0 for none */
    size_t offset_index_size;
} HoloParquetChunk;

/*
 * Encodes up to HOLO_SEGMENT_ROWS rows. `values` has those whose bit in `nulls`, which may be NULL,
 * is clear. They are as Parquet means them: dates count from 1970, and a decimal is an integer or
 * big-endian bytes. The chunk's bounds may point into them.
 */
HoloParquetChunk *holo_parquet_encode(const HoloParquetColumn *column, const HoloVector *values,
                                      const uint64_t *nulls, uint32_t rows, HoloArena *arena);

/* For flat vectors of any length. They ignore NULLs. */
HoloVector holo_parquet_gather(const HoloVector *from, const uint32_t *rows, uint32_t count,
                               HoloArena *arena);
HoloDistinct holo_parquet_distinct(const HoloVector *values, HoloArena *arena);

/* Says where in the file a chunk will lie, and adds its page indexes to its bytes. */
void holo_parquet_place(HoloParquetChunk *chunk, uint64_t offset);

void holo_parquet_put_page_header(HoloOutput *output, HoloParquetPageType type,
                                  HoloParquetEncoding encoding, uint32_t count, size_t size,
                                  size_t compressed_size);

/* Describes a row group of placed chunks. */
void holo_parquet_put_group(HoloOutput *output, HoloParquetChunk *const *chunks, uint32_t count,
                            uint32_t rows);

typedef struct HoloParquetFooter {
    const HoloParquetColumn *columns;
    uint32_t column_count;
    HoloBytes groups; /* from holo_parquet_put_group, end to end */
    uint32_t group_count;
    uint64_t rows;
} HoloParquetFooter;

/* The FileMetaData, without the length and the magic that end a file. */
void holo_parquet_put_footer(HoloOutput *output, const HoloParquetFooter *footer);
