/*
 * Reading the current snapshot of an Iceberg table, of version 1 or 2, whose files are Parquet.
 * What is damaged, or cannot be applied, raises an error that names the file. A table lies in the
 * arena that it was opened with, grows there, and is for one thread at a time.
 */
#pragma once

#include "core/lake/parquet.h"

/*
 * The key of a table's metadata file, given that or the table's folder, in which the highest
 * version counts. NULL if the path is neither.
 */
const char *holo_iceberg_locate(HoloBucket *bucket, const char *path, HoloArena *arena);

/* A top-level field of the current schema. */
typedef struct HoloIcebergField {
    const char *name;
    int32_t id;
    HoloLakeType type; /* an array or jsonb if it is nested */
} HoloIcebergField;

typedef struct HoloIcebergTable {
    const HoloIcebergField *fields;
    uint32_t field_count;
} HoloIcebergTable;

/* Reads the metadata file alone. */
HoloIcebergTable *holo_iceberg_open(HoloBucket *bucket, const char *key, HoloArena *arena);

typedef struct HoloIcebergFile {
    HoloObject object;
    uint64_t rows; /* deleted ones too */

    /*
     * For each field, from the manifest's bounds and the partition. They serve only to prune: no
     * row need hold a bound.
     */
    const HoloZone *zones;

    const struct HoloIcebergEntry *entry;
} HoloIcebergFile;

/* Reads the manifests, and gives the live data files. Returns their number. */
size_t holo_iceberg_files(HoloIcebergTable *table, const HoloIcebergFile **files);

/* Where a data file has a field's values. */
typedef struct HoloIcebergSource {
    bool is_stored;
    uint32_t field; /* of the Parquet file, if it is stored */
    bool is_null;   /* otherwise every row is NULL, or has this value of its partition */
    HoloValue value;
} HoloIcebergSource;

/* `field` indexes the table's fields. It goes by field id, or else by the table's name mapping. */
HoloIcebergSource holo_iceberg_source(HoloIcebergTable *table, const HoloIcebergFile *file,
                                      const HoloParquetFile *parquet, uint32_t field);

/* Whether any delete file applies to a data file. It sends no request. */
bool holo_iceberg_has_deletes(HoloIcebergTable *table, const HoloIcebergFile *file);

/*
 * Applies the position and equality deletes that are due. Returns a bitmap of the file's deleted
 * rows, in `arena` and with a spare word, or NULL for none. Each delete file is read only once.
 * An error leaves the table fit for use, and scratch memory in that of `arena`.
 */
const uint64_t *holo_iceberg_deleted(HoloIcebergTable *table, const HoloIcebergFile *file,
                                     const HoloParquetFile *parquet, HoloArena *arena);
