/*
 * The metadata of an unpartitioned Iceberg v2 table that has one snapshot. A file's or a manifest's
 * *description* is its record in Avro, which may be kept and listed again by later snapshots.
 */
#pragma once

#include "core/lake/archive_directory.h"
#include "core/lake/iceberg_format.h"

typedef struct HoloIcebergCommit {
    const char *table_uuid;
    const char *location;
    int64_t sequence;
    int64_t time_ms;
    int32_t schema_id;
    const HoloArchiveColumn *columns; /* one for each field id so far, from 1 */
    uint32_t column_count;
} HoloIcebergCommit;

/* What is known of a file's columns. Starts zeroed. */
typedef struct HoloIcebergMetrics {
    uint64_t rows;
    uint32_t column_count;
    struct HoloColumnMetrics *columns;
} HoloIcebergMetrics;

/* Adds one of the file's row groups. The directory must outlive the metrics. */
void holo_iceberg_measure(HoloIcebergMetrics *metrics, HoloBytes directory, HoloArena *arena);

/* A data file, a delete file or a manifest. */
typedef struct HoloIcebergListed {
    HoloIcebergContent content; /* for a manifest, that of its files */
    int64_t sequence;           /* of the commit that added it */
    uint64_t rows;
    uint64_t size;
    HoloBytes description;
} HoloIcebergListed;

/* These describe a file whose other members are set. Metrics of only some rows are left out. */
void holo_iceberg_describe_data(HoloIcebergListed *file, const char *url,
                                const HoloIcebergMetrics *metrics, HoloArena *arena);
void holo_iceberg_describe_deletes(HoloIcebergListed *file, const char *url, const char *data_url,
                                   HoloArena *arena);

/* The columns of a position delete file. */
extern const HoloArchiveColumn holo_iceberg_delete_columns[2];

/* Returns a manifest of at least one file, all of one content, and fills in `manifest`. */
HoloBytes holo_iceberg_manifest(const HoloIcebergCommit *commit, const char *url,
                                const HoloIcebergListed *files, size_t count,
                                HoloIcebergListed *manifest, HoloArena *arena);

HoloBytes holo_iceberg_manifest_list(const HoloIcebergCommit *commit,
                                     const HoloIcebergListed *manifests, size_t count,
                                     HoloArena *arena);

/* `files` are all of the snapshot's data and delete files. */
HoloBytes holo_iceberg_metadata(const HoloIcebergCommit *commit, const char *manifest_list_url,
                                const HoloIcebergListed *files, size_t count, HoloArena *arena);

/* The JSON of the commit's schema. */
const char *holo_iceberg_schema(const HoloIcebergCommit *commit, HoloArena *arena);

/* The id of the snapshot that has this sequence number. */
int64_t holo_iceberg_snapshot_id(const HoloIcebergCommit *commit, int64_t sequence);
