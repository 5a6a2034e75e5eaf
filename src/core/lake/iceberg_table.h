/* An open Iceberg table, as the files that read it share it. */
#pragma once

#include "core/lake/avro.h"
#include "core/lake/iceberg.h"
#include "core/lake/iceberg_format.h"

typedef enum HoloIcebergTransform {
    HOLO_TRANSFORM_OTHER, /* it tells nothing of the values */
    HOLO_TRANSFORM_VOID,
    HOLO_TRANSFORM_IDENTITY,
    HOLO_TRANSFORM_TRUNCATE,
    HOLO_TRANSFORM_YEAR,
    HOLO_TRANSFORM_MONTH,
    HOLO_TRANSFORM_DAY,
    HOLO_TRANSFORM_HOUR,
} HoloIcebergTransform;

typedef struct HoloPartitionField {
    int64_t source_id;
    HoloIcebergTransform transform;
    int64_t width; /* of a truncation */
} HoloPartitionField;

typedef struct HoloPartitionSpec {
    int64_t id;
    HoloPartitionField *fields;
    size_t field_count;
    bool is_unpartitioned;
} HoloPartitionSpec;

/* A top-level field of any of the table's schemas. */
typedef struct HoloIcebergColumn {
    HoloIcebergField field;
    const char *const *aliases; /* from the name mapping */
    size_t alias_count;
    bool has_changed_inside; /* a field nested in it was renamed or dropped */
} HoloIcebergColumn;

typedef struct HoloPartitionValue {
    HoloAvroKind kind;
    bool is_valid; /* for an identity: it suits its column, and is held as that is */
    HoloValue value;
} HoloPartitionValue;

/* A live data or delete file. */
typedef struct HoloIcebergEntry {
    HoloIcebergContent content;
    HoloIcebergFile file;
    const char *url;
    int64_t sequence;
    const HoloPartitionSpec *spec;
    const HoloPartitionValue *partition; /* one for each field of the spec */
    HoloBytes partition_key;             /* the same for the same spec and values */
    struct HoloIcebergEntry *next;

    struct HoloDeletedPositions *positions; /* of data: from the delete files read so far */
    HoloZone paths;                         /* of position deletes: the URLs that they name */
    HoloBytes equality_ids;                 /* of equality deletes: an array of int32_t */
    struct HoloEqualitySet *set;            /* where those went */
    bool is_loaded;
} HoloIcebergEntry;

typedef struct HoloOpenIceberg {
    HoloIcebergTable table;
    HoloArena *arena;
    HoloBucket *bucket;
    HoloIcebergColumn *columns; /* those of the current schema first */
    uint32_t column_count;
    uint32_t *by_id; /* their indexes, in order of id */
    bool has_name_mapping;
    HoloPartitionSpec *specs;
    size_t spec_count;

    /* The current snapshot has one or the other. */
    const char *manifest_list;
    const char **manifests;
    size_t manifest_count;

    bool has_files;
    HoloIcebergEntry *data;
    HoloIcebergEntry *deletes;
    struct HoloDeleteIndex *delete_index;
} HoloOpenIceberg;

static inline HoloOpenIceberg *holo_open_iceberg(HoloIcebergTable *table)
{
    return HOLO_CONTAINER(table, HoloOpenIceberg, table);
}

/* NULL if no schema has such a top-level field. */
HoloIcebergColumn *holo_iceberg_column(const HoloOpenIceberg *table, int64_t field_id);

/* Reads all of an object for `parse`, and names it in the errors that this raises. */
void holo_iceberg_parse(const HoloObject *object, HoloArena *arena,
                        void (*parse)(void *argument, HoloBytes bytes), void *argument);

/* Raises an error if there is none. */
HoloObject holo_iceberg_object(const HoloOpenIceberg *table, const char *key);

/* These parse bytes from the table's metadata file, and from one of its manifests. */
void holo_iceberg_parse_metadata(HoloOpenIceberg *table, HoloBytes bytes);

/* What a manifest list says of a manifest. */
typedef struct HoloManifestFile {
    HoloObject object;
    int64_t spec_id; /* -1 if the manifest itself must say */
    int64_t sequence;
} HoloManifestFile;

void holo_iceberg_parse_manifest(HoloOpenIceberg *table, const HoloManifestFile *manifest,
                                 HoloBytes bytes);

/* The zones of a data file, given its record in a manifest. */
const HoloZone *holo_iceberg_zones(const HoloOpenIceberg *table, const HoloIcebergEntry *entry,
                                   const HoloAvroValue *data_file);

/* The zone that a delete file's record gives to the paths in it. */
HoloZone holo_iceberg_path_zone(const HoloAvroValue *data_file, HoloArena *arena);

/* False if the value does not suit the type. */
bool holo_iceberg_partition_value(HoloLakeType type, const HoloAvroValue *stored, HoloArena *arena,
                                  HoloValue *value);

HoloIcebergSource holo_iceberg_column_source(const HoloOpenIceberg *table,
                                             const HoloIcebergEntry *entry,
                                             const HoloParquetFile *parquet,
                                             const HoloIcebergColumn *column);
