/* The JSON of an Iceberg table's metadata file. */
#include <inttypes.h>
#include <jansson.h>

#include "core/base/hash.h"
#include "core/base/print.h"
#include "core/lake/avro.h"
#include "core/lake/iceberg_write.h"

/* A JSON string. */
static const char *quote(const char *text, HoloArena *arena)
{
    size_t room = sizeof "\\u0000" * (strlen(text) + 1);
    char *quoted = holo_alloc_zero(arena, room);
    json_t *string = json_string(text);
    size_t length = json_dumpb(string, quoted, room, JSON_ENCODE_ANY);
    json_decref(string);
    if (length == 0)
        holo_raise(HOLO_INVALID, "an Iceberg table's names and paths must be valid UTF-8");
    return quoted;
}

static const char *type_name(HoloLakeType type, HoloArena *arena)
{
    static const char *const names[] = {
        [HOLO_LAKE_BOOLEAN] = "boolean",     [HOLO_LAKE_SMALLINT] = "int",
        [HOLO_LAKE_INTEGER] = "int",         [HOLO_LAKE_BIGINT] = "long",
        [HOLO_LAKE_REAL] = "float",          [HOLO_LAKE_DOUBLE] = "double",
        [HOLO_LAKE_DATE] = "date",           [HOLO_LAKE_TIME] = "time",
        [HOLO_LAKE_TIMESTAMP] = "timestamp", [HOLO_LAKE_TIMESTAMPTZ] = "timestamptz",
        [HOLO_LAKE_UUID] = "uuid",           [HOLO_LAKE_BYTEA] = "binary",
    };
    if (holo_parquet_is_string(type))
        return "string";
    if (type.kind == HOLO_LAKE_NUMERIC)
        return holo_print(arena, "decimal(%d, %d)", type.precision, type.scale);
    return names[type.kind];
}

static void put_text(HoloOutput *output, const char *text)
{
    holo_put_bytes(output, text, strlen(text));
}

const char *holo_iceberg_schema(const HoloIcebergCommit *commit, HoloArena *arena)
{
    HoloOutput json = {.memory = arena->memory};
    put_text(&json, holo_print(arena, "{\"type\":\"struct\",\"schema-id\":%d,\"fields\":[",
                               commit->schema_id));
    const char *separator = "";
    for (uint32_t index = 0; index < commit->column_count; index++) {
        const HoloArchiveColumn *column = &commit->columns[index];
        if (column->field_id == 0)
            continue;
        put_text(&json,
                 holo_print(arena, "%s{\"id\":%d,\"name\":%s,\"required\":false,\"type\":\"%s\"}",
                            separator, column->field_id, quote(column->name, arena),
                            type_name(column->type, arena)));
        separator = ",";
    }
    holo_put_bytes(&json, "]}", sizeof "]}");
    return holo_output_keep(&json, arena).data;
}

int64_t holo_iceberg_snapshot_id(const HoloIcebergCommit *commit, int64_t sequence)
{
    uint64_t hash =
        holo_checksum(commit->table_uuid, strlen(commit->table_uuid), (uint64_t)sequence);
    return (int64_t)(hash >> 1 | 1);
}

static const char *summarize(const HoloIcebergListed *files, size_t count, HoloArena *arena)
{
    uint64_t counts[2] = {0};
    uint64_t rows[2] = {0};
    uint64_t size = 0;
    for (const HoloIcebergListed *file = files; file < files + count; file++) {
        counts[file->content != HOLO_ICEBERG_DATA]++;
        rows[file->content != HOLO_ICEBERG_DATA] += file->rows;
        size += file->size;
    }
    return holo_print(arena,
                      "{\"operation\":\"overwrite\",\"total-files-size\":\"%" PRIu64 "\","
                      "\"total-data-files\":\"%" PRIu64 "\",\"total-records\":\"%" PRIu64 "\","
                      "\"total-delete-files\":\"%" PRIu64 "\",\"total-equality-deletes\":\"0\","
                      "\"total-position-deletes\":\"%" PRIu64 "\"}",
                      size, counts[0], rows[0], counts[1], rows[1]);
}

/*
 * With gc.enabled off, other engines refuse to delete the table's files. Older versions of
 * Iceberg's vectorized reader for Spark lack encodings that its other reader has.
 */
#define PROPERTIES                                                                                 \
    "{\"gc.enabled\":\"false\",\"read.parquet.vectorization.enabled\":\"false\","                  \
    "\"write.parquet.compression-codec\":\"zstd\"}"

HoloBytes holo_iceberg_metadata(const HoloIcebergCommit *commit, const char *manifest_list_url,
                                const HoloIcebergListed *files, size_t count, HoloArena *arena)
{
    const char *id = holo_print(arena, "\"snapshot-id\":%" PRId64,
                                holo_iceberg_snapshot_id(commit, commit->sequence));
    const char *stamp = holo_print(arena, "%s,\"timestamp-ms\":%" PRId64, id, commit->time_ms);
    const char *snapshot = holo_print(
        arena,
        "{%s,\"sequence-number\":%" PRId64 ",\"schema-id\":%d,\"manifest-list\":%s,\"summary\":%s}",
        stamp, commit->sequence, commit->schema_id, quote(manifest_list_url, arena),
        summarize(files, count, arena));
    const char *json = holo_print(
        arena,
        "{\"format-version\":2,\"table-uuid\":\"%s\",\"location\":%s,\n"
        "\"last-sequence-number\":%" PRId64 ",\"last-updated-ms\":%" PRId64 ",\n"
        "\"last-column-id\":%u,\"current-schema-id\":%d,\"schemas\":[%s],\n"
        "\"default-spec-id\":0,\"last-partition-id\":999,\"partition-specs\":[{\"spec-id\":0,"
        "\"fields\":[]}],\n"
        "\"default-sort-order-id\":0,\"sort-orders\":[{\"order-id\":0,\"fields\":[]}],\n"
        "\"properties\":" PROPERTIES ",\n"
        "\"current-snapshot-id\":%" PRId64 ",\"refs\":{\"main\":{%s,\"type\":\"branch\"}},\n"
        "\"snapshots\":[%s],\n"
        "\"snapshot-log\":[{%s}],\"metadata-log\":[]}\n",
        commit->table_uuid, quote(commit->location, arena), commit->sequence, commit->time_ms,
        commit->column_count, commit->schema_id, holo_iceberg_schema(commit, arena),
        holo_iceberg_snapshot_id(commit, commit->sequence), id, snapshot, stamp);
    return (HoloBytes){json, strlen(json)};
}
