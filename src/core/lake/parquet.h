/* Reading Parquet files. A damaged or unsupported one raises an error that names it. */
#pragma once

#include "core/lake/bucket.h"
#include "core/lake/types.h"
#include "core/segment/segment.h"

/* A top-level field. */
typedef struct HoloParquetField {
    const char *name;
    int32_t id;        /* 0 for none */
    HoloLakeType type; /* the one that holds it best: an array or jsonb if it is nested */
} HoloParquetField;

/* A file's footer: immutable, and shared by threads. */
typedef struct HoloParquetFile {
    const HoloObject *object;
    const HoloParquetField *fields;
    uint32_t field_count;
    const uint64_t *group_rows;
    uint32_t group_count;
} HoloParquetFile;

/* The object must outlive the file. */
const HoloParquetFile *holo_parquet_open(const HoloObject *object, HoloArena *arena);

/* What opening reads first, which is most often all that it reads. */
HoloByteRange holo_parquet_tail(const HoloObject *object);

/*
 * Opens a FileMetaData, with no length or magic after it, that is kept elsewhere and outlives the
 * file. It may describe just some of the object's row groups.
 */
const HoloParquetFile *holo_parquet_open_footer(const HoloObject *object, HoloBytes footer,
                                                HoloArena *arena);

/* One field over up to HOLO_SEGMENT_ROWS rows of one row group, to be read as some type. */
typedef struct HoloParquetSlice {
    const HoloParquetFile *file;
    uint32_t group;
    uint32_t field;
    HoloLakeType type;
    uint64_t first_row; /* within the group */
    uint32_t rows;
} HoloParquetSlice;

/* Whether a field can be read as a type: its own, or one that is wider. */
bool holo_parquet_is_readable_as(const HoloParquetFile *file, uint32_t field, HoloLakeType type);

/* From the footer alone. Its zone keeps HoloZone's promises, or has no bounds. */
HoloColumnSummary holo_parquet_summary(const HoloParquetSlice *slice, HoloArena *arena);

/*
 * The bytes worth fetching before all of it is read: none if the footer tells its values, and for a
 * part of a row group, that share of the group's. From the footer alone.
 */
HoloByteRange holo_parquet_range(const HoloParquetSlice *slice);

/* As HoloZones.may_contain. Reads a few bytes of the Bloom filter, if the chunk has one. */
bool holo_parquet_may_contain(const HoloParquetSlice *slice, HoloValue value);

/*
 * As HoloColumnReader, but that HOLO_BYTES may also come flat. It decodes only the pages that it
 * needs. Opened on another slice of the same row group and field, it keeps what it has learnt: so
 * do not close it between the slices of a large group.
 */
typedef struct HoloParquetReader HoloParquetReader;

HoloParquetReader *holo_parquet_reader_create(HoloArena *arena);
void holo_parquet_reader_open(HoloParquetReader *reader, const HoloParquetSlice *slice);
void holo_parquet_reader_close(HoloParquetReader *reader);
HoloZone holo_parquet_reader_zone(HoloParquetReader *reader, uint32_t vector_index);
HoloVector holo_parquet_reader_read(HoloParquetReader *reader, uint32_t vector_index,
                                    const HoloSelection *rows, HoloArena *arena);
