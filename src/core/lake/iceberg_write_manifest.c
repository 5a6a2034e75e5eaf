/* Manifests and manifest lists. Each record is written in the order of its schema here. */
#include <inttypes.h>

#include "core/base/print.h"
#include "core/lake/avro.h"
#include "core/lake/iceberg_write.h"

// clang-format off
#define FIELD(id, name, type) "{\"name\":\"" name "\",\"field-id\":" #id ",\"type\":" type "}"
#define OPTIONAL(id, name, type) FIELD(id, name, "[\"null\"," type "],\"default\":null")
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define MAP(key_id, value_id, type)                                                                \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                       \
    RECORD("k" #key_id "_v" #value_id, FIELD(key_id, "key", INT) "," FIELD(value_id, "value", type)) "}"
#define INT "\"int\""
#define LONG "\"long\""
#define BYTES "\"bytes\""
#define STRING "\"string\""

static const char entry_schema[] = RECORD("manifest_entry",
    FIELD(0, "status", INT) ","
    OPTIONAL(1, "snapshot_id", LONG) ","
    OPTIONAL(3, "sequence_number", LONG) ","
    OPTIONAL(4, "file_sequence_number", LONG) ","
    FIELD(2, "data_file", RECORD("r2",
        FIELD(134, "content", INT) ","
        FIELD(100, "file_path", STRING) ","
        FIELD(101, "file_format", STRING) ","
        FIELD(102, "partition", RECORD("r102", "")) ","
        FIELD(103, "record_count", LONG) ","
        FIELD(104, "file_size_in_bytes", LONG) ","
        OPTIONAL(108, "column_sizes", MAP(117, 118, LONG)) ","
        OPTIONAL(109, "value_counts", MAP(119, 120, LONG)) ","
        OPTIONAL(110, "null_value_counts", MAP(121, 122, LONG)) ","
        OPTIONAL(137, "nan_value_counts", MAP(138, 139, LONG)) ","
        OPTIONAL(125, "lower_bounds", MAP(126, 127, BYTES)) ","
        OPTIONAL(128, "upper_bounds", MAP(129, 130, BYTES)))));

static const char list_schema[] = RECORD("manifest_file",
    FIELD(500, "manifest_path", STRING) ","
    FIELD(501, "manifest_length", LONG) ","
    FIELD(502, "partition_spec_id", INT) ","
    FIELD(517, "content", INT) ","
    FIELD(515, "sequence_number", LONG) ","
    FIELD(516, "min_sequence_number", LONG) ","
    FIELD(503, "added_snapshot_id", LONG) ","
    FIELD(504, "added_files_count", INT) ","
    FIELD(505, "existing_files_count", INT) ","
    FIELD(506, "deleted_files_count", INT) ","
    FIELD(512, "added_rows_count", LONG) ","
    FIELD(513, "existing_rows_count", LONG) ","
    FIELD(514, "deleted_rows_count", LONG));
// clang-format on

/* The branch of an optional field that has a value. */
#define PRESENT 1

typedef enum Metric {
    COLUMN_SIZE,
    VALUE_COUNT,
    NULL_COUNT,
    NAN_COUNT,
    LOWER_BOUND,
    UPPER_BOUND,
    METRIC_COUNT,
} Metric;

typedef struct HoloColumnMetrics {
    int32_t id; /* 0 for none */
    HoloLakeType type;
    int64_t counts[LOWER_BOUND];
    HoloParquetStatistics bounds;
    bool is_unbounded; /* some row group has values, but no bounds */
} HoloColumnMetrics;

const HoloArchiveColumn holo_iceberg_delete_columns[2] = {
    {"file_path", HOLO_ICEBERG_PATH_ID, HOLO_BYTES, {.kind = HOLO_LAKE_TEXT}, .is_required = true},
    {"pos", HOLO_ICEBERG_POSITION_ID, HOLO_INT, {.kind = HOLO_LAKE_BIGINT}, .is_required = true},
};

static void measure_column(HoloColumnMetrics *column, const HoloArchiveField *field, uint32_t rows)
{
    const HoloParquetStatistics *statistics = &field->statistics;
    column->id = field->id;
    column->type = field->type;
    column->counts[COLUMN_SIZE] += (int64_t)field->size;
    column->counts[VALUE_COUNT] += rows;
    column->counts[NULL_COUNT] += statistics->null_count;
    column->counts[NAN_COUNT] += statistics->nan_count;
    column->is_unbounded |= !statistics->has_bounds && statistics->null_count < rows;
    holo_parquet_merge_statistics(field->type, &column->bounds, statistics);
}

void holo_iceberg_measure(HoloIcebergMetrics *metrics, HoloBytes directory, HoloArena *arena)
{
    HoloArena scratch = holo_arena(arena->memory);
    HoloArchiveDirectory group = holo_archive_read_directory(directory, &scratch);
    if (metrics->rows == 0) {
        metrics->column_count = group.column_count;
        metrics->columns = HOLO_ZEROS(arena, HoloColumnMetrics, group.column_count);
    }
    holo_check_stored(group.column_count == metrics->column_count, "directory of a cold segment");
    metrics->rows += group.rows;
    for (uint32_t index = 0; index < group.column_count; index++)
        measure_column(&metrics->columns[index], &group.fields[index], group.rows);
    holo_arena_free(&scratch);
}

/* Iceberg's bounds are Parquet's, but that a decimal is big-endian and as short as it can be. */
static void put_bound(HoloOutput *output, HoloLakeType type, HoloBytes plain)
{
    char swapped[sizeof(int64_t)];
    bool is_decimal = type.kind == HOLO_LAKE_NUMERIC && type.precision != 0;
    if (is_decimal && holo_parquet_physical_of(type) != HOLO_PARQUET_FIXED_BYTES) {
        holo_store_word(swapped, __builtin_bswap64((uint64_t)holo_parquet_plain_integer(plain)));
        plain = (HoloBytes){swapped, sizeof swapped};
    }
    holo_avro_put_bytes(output, is_decimal ? holo_iceberg_shortest_decimal(plain) : plain);
}

static bool has_metric(const HoloColumnMetrics *column, Metric metric)
{
    if (column->id == 0)
        return false;
    if (metric == NAN_COUNT)
        return holo_lake_representation(column->type) == HOLO_FLOAT;
    return metric < LOWER_BOUND || (column->bounds.has_bounds && !column->is_unbounded);
}

static void put_metric(HoloOutput *output, const HoloIcebergMetrics *metrics, Metric metric)
{
    const HoloColumnMetrics *end = metrics->columns + metrics->column_count;
    int64_t count = 0;
    for (const HoloColumnMetrics *column = metrics->columns; column < end; column++)
        count += has_metric(column, metric);
    holo_put_signed(output, PRESENT);
    if (count > 0)
        holo_put_signed(output, count);
    for (const HoloColumnMetrics *column = metrics->columns; column < end; column++) {
        if (!has_metric(column, metric))
            continue;
        holo_put_signed(output, column->id);
        if (metric < LOWER_BOUND)
            holo_put_signed(output, column->counts[metric]);
        else
            put_bound(output, column->type,
                      metric == LOWER_BOUND ? column->bounds.min : column->bounds.max);
    }
    holo_put_signed(output, 0);
}

void holo_iceberg_describe_data(HoloIcebergListed *file, const char *url,
                                const HoloIcebergMetrics *metrics, HoloArena *arena)
{
    HoloIcebergMetrics known = *metrics;
    if (known.rows != file->rows)
        known.column_count = 0;
    HoloOutput output = {.memory = arena->memory};
    holo_put_signed(&output, file->content);
    holo_avro_put_string(&output, url);
    holo_avro_put_string(&output, "PARQUET");
    holo_put_signed(&output, (int64_t)file->rows);
    holo_put_signed(&output, (int64_t)file->size);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        put_metric(&output, &known, metric);
    file->description = holo_output_keep(&output, arena);
}

/* From equal bounds on the paths, readers learn that it applies to one file alone. */
void holo_iceberg_describe_deletes(HoloIcebergListed *file, const char *url, const char *data_url,
                                   HoloArena *arena)
{
    HoloBytes path = {data_url, strlen(data_url)};
    HoloColumnMetrics paths = {
        .id = HOLO_ICEBERG_PATH_ID,
        .type.kind = HOLO_LAKE_TEXT,
        .counts[VALUE_COUNT] = (int64_t)file->rows,
        .bounds = {.has_bounds = true, .min = path, .max = path},
    };
    holo_iceberg_describe_data(file, url, &(HoloIcebergMetrics){file->rows, 1, &paths}, arena);
}

static HoloBytes entry_of(const HoloIcebergCommit *commit, const HoloIcebergListed *file,
                          HoloArena *arena)
{
    HoloOutput output = {.memory = arena->memory};
    const int64_t numbers[] = {
        file->sequence == commit->sequence ? HOLO_ICEBERG_ADDED : HOLO_ICEBERG_EXISTING,
        PRESENT,
        holo_iceberg_snapshot_id(commit, file->sequence),
        PRESENT,
        file->sequence,
        PRESENT,
        file->sequence,
    };
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++)
        holo_put_signed(&output, numbers[index]);
    holo_put_bytes(&output, file->description.data, file->description.length);
    return holo_output_keep(&output, arena);
}

static void describe_manifest(const HoloIcebergCommit *commit, const char *url,
                              const HoloIcebergListed *files, size_t count,
                              HoloIcebergListed *manifest, HoloArena *arena)
{
    int64_t oldest = commit->sequence;
    int64_t counts[2][3] = {0}; /* of files and of rows: added, existing and deleted */
    for (const HoloIcebergListed *file = files; file < files + count; file++) {
        oldest = HOLO_MIN(oldest, file->sequence);
        counts[0][file->sequence != commit->sequence]++;
        counts[1][file->sequence != commit->sequence] += (int64_t)file->rows;
    }
    HoloOutput output = {.memory = arena->memory};
    holo_avro_put_string(&output, url);
    holo_put_signed(&output, (int64_t)manifest->size);
    holo_put_signed(&output, 0);
    holo_put_signed(&output, manifest->content != HOLO_ICEBERG_DATA);
    holo_put_signed(&output, commit->sequence);
    holo_put_signed(&output, oldest);
    holo_put_signed(&output, holo_iceberg_snapshot_id(commit, commit->sequence));
    for (int index = 0; index < 6; index++)
        holo_put_signed(&output, counts[index / 3][index % 3]);
    manifest->description = holo_output_keep(&output, arena);
}

HoloBytes holo_iceberg_manifest(const HoloIcebergCommit *commit, const char *url,
                                const HoloIcebergListed *files, size_t count,
                                HoloIcebergListed *manifest, HoloArena *arena)
{
    HoloBytes *entries = HOLO_ARRAY(arena, HoloBytes, count);
    for (size_t index = 0; index < count; index++)
        entries[index] = entry_of(commit, &files[index], arena);
    const char *const properties[][2] = {
        {"avro.schema", entry_schema},
        {"schema", holo_iceberg_schema(commit, arena)},
        {"schema-id", holo_print(arena, "%d", commit->schema_id)},
        {"partition-spec", "[]"},
        {"partition-spec-id", "0"},
        {"format-version", "2"},
        {"content", files->content == HOLO_ICEBERG_DATA ? "data" : "deletes"},
        {NULL},
    };
    HoloBytes bytes = holo_avro_file(properties, entries, count, arena);
    *manifest = (HoloIcebergListed){files->content, commit->sequence, .size = bytes.length};
    describe_manifest(commit, url, files, count, manifest, arena);
    return bytes;
}

HoloBytes holo_iceberg_manifest_list(const HoloIcebergCommit *commit,
                                     const HoloIcebergListed *manifests, size_t count,
                                     HoloArena *arena)
{
    HoloBytes *records = HOLO_ARRAY(arena, HoloBytes, count);
    for (size_t index = 0; index < count; index++)
        records[index] = manifests[index].description;
    int64_t snapshot_id = holo_iceberg_snapshot_id(commit, commit->sequence);
    const char *const properties[][2] = {
        {"avro.schema", list_schema},
        {"snapshot-id", holo_print(arena, "%" PRId64, snapshot_id)},
        {"sequence-number", holo_print(arena, "%" PRId64, commit->sequence)},
        {"format-version", "2"},
        {NULL},
    };
    return holo_avro_file(properties, records, count, arena);
}
