/* The files that a path names now. All of it lives in the current memory context. */
#pragma once

#include "pg/foreign/options.h"

#include "core/lake/iceberg.h"

typedef struct HoloFileSet {
    const HoloObject *objects;
    size_t count;

    /* NULL for plain Parquet files. */
    HoloIcebergTable *iceberg;
    const HoloIcebergFile *iceberg_files; /* in step with the objects */
} HoloFileSet;

/* A server's bucket, under a role's mapping. */
HoloBucket *holo_bucket_for(Oid server, Oid role);

/* A folder or a glob may have no files. For anything else that is missing, it raises an error. */
const HoloFileSet *holo_files_at(HoloBucket *bucket, HoloFormat format, const char *path);

/* Those of a read-only foreign table, under its owner's mapping. */
const HoloFileSet *holo_files_of(Relation foreign);

/* Looks at what a path or a URL holds. It leaves a checked path, with a slash if of a folder. */
HoloFormat holo_detect_format(HoloBucket *bucket, const char **path);

/* Estimates the rows of all the files from some footers, which an Iceberg table does not need. */
double holo_file_set_rows(const HoloFileSet *set, const HoloParquetFile *const *opened,
                          size_t count);
