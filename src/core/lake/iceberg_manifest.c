/* Manifest lists and manifests. The numbers are the field ids of Iceberg's specification. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "core/base/print.h"
#include "core/lake/iceberg_table.h"

/* So many manifests are fetched together. */
#define PREFETCHED 32

static void check(bool condition)
{
    holo_check_stored(condition, "manifest");
}

static int64_t integer_or(const HoloAvroValue *record, int32_t id, int64_t otherwise)
{
    const HoloAvroValue *field = holo_avro_field(record, id, HOLO_AVRO_INTEGER);
    return field != NULL ? field->scalar.integer : otherwise;
}

static uint64_t count_of(const HoloAvroValue *record, int32_t id)
{
    int64_t count = integer_or(record, id, -1);
    check(count >= 0);
    return (uint64_t)count;
}

static const char *string_of(const HoloAvroValue *record, int32_t id, HoloArena *arena)
{
    const HoloAvroValue *field = holo_avro_field(record, id, HOLO_AVRO_BYTES);
    check(field != NULL);
    HoloBytes text = field->scalar.bytes;
    check(memchr(text.data, '\0', text.length) == NULL);
    return holo_print(arena, "%.*s", (int)text.length, text.data);
}

/* Iceberg never writes a file twice. */
static HoloObject object_at(const HoloOpenIceberg *table, const char *url, uint64_t size)
{
    return (HoloObject){table->bucket, holo_bucket_key(table->bucket, url, table->arena), size,
                        .version = ""};
}

static const HoloPartitionSpec *find_spec(const HoloOpenIceberg *table, int64_t id)
{
    for (size_t index = 0; index < table->spec_count; index++)
        if (table->specs[index].id == id)
            return &table->specs[index];
    holo_raise(HOLO_CORRUPT, "the table has no partition spec %lld", (long long)id);
}

/* A decimal takes more bytes once it is widened, but stays in its partition. */
static HoloBytes canonical_bytes(const HoloIcebergColumn *column, HoloBytes bytes)
{
    bool is_decimal = column != NULL && column->field.type.kind == HOLO_LAKE_NUMERIC;
    return is_decimal ? holo_iceberg_shortest_decimal(bytes) : bytes;
}

static void read_partition(const HoloOpenIceberg *table, HoloIcebergEntry *entry,
                           const HoloAvroValue *tuple, HoloOutput *key)
{
    size_t count = entry->spec->field_count;
    check((tuple != NULL ? tuple->count : 0) == count);
    HoloPartitionValue *values = HOLO_ARRAY(table->arena, HoloPartitionValue, count);
    key->size = 0;
    holo_put_signed(key, entry->spec->id);
    for (size_t index = 0; index < count; index++) {
        HoloAvroValue value = tuple->items[index];
        check(value.kind <= HOLO_AVRO_BYTES);
        holo_put_byte(key, value.kind);
        if (value.kind == HOLO_AVRO_REAL && isnan(value.scalar.real))
            value.scalar.real = NAN;
        const HoloPartitionField *field = &entry->spec->fields[index];
        const HoloIcebergColumn *column = holo_iceberg_column(table, field->source_id);
        if (value.kind == HOLO_AVRO_BYTES)
            holo_avro_put_bytes(key, canonical_bytes(column, value.scalar.bytes));
        else if (value.kind != HOLO_AVRO_NOTHING)
            holo_put_signed(key, value.scalar.integer);
        values[index] = (HoloPartitionValue){value.kind, .value.integer = value.scalar.integer};
        if (column != NULL && field->transform == HOLO_TRANSFORM_IDENTITY)
            values[index].is_valid = holo_iceberg_partition_value(
                column->field.type, &value, table->arena, &values[index].value);
    }
    entry->partition = values;
    entry->partition_key = holo_bytes_copy(table->arena, key->buffer.data, key->size);
}

static HoloBytes read_equality_ids(const HoloOpenIceberg *table, const HoloIcebergEntry *entry,
                                   const HoloAvroValue *list)
{
    check(list != NULL && list->count > 0 && list->count <= table->column_count);
    int32_t *ids = HOLO_ARRAY(table->arena, int32_t, list->count);
    for (size_t index = 0; index < list->count; index++) {
        check(list->items[index].kind == HOLO_AVRO_INTEGER);
        const HoloIcebergColumn *column =
            holo_iceberg_column(table, list->items[index].scalar.integer);
        if (column == NULL || column->field.type.is_array ||
            column->field.type.kind == HOLO_LAKE_JSONB)
            holo_raise(HOLO_UNSUPPORTED, "\"%.300s\" deletes by a nested or unknown field",
                       entry->url);
        ids[index] = column->field.id;
    }
    return (HoloBytes){(const char *)ids, list->count * sizeof *ids};
}

static void check_format(const HoloIcebergEntry *entry, const HoloAvroValue *file)
{
    const HoloAvroValue *format = holo_avro_field(file, 101, HOLO_AVRO_BYTES);
    const HoloAvroValue *secret = holo_avro_field(file, 131, HOLO_AVRO_BYTES);
    if (format == NULL || format->scalar.bytes.length != strlen("parquet") ||
        strncasecmp(format->scalar.bytes.data, "parquet", strlen("parquet")) != 0)
        holo_raise(HOLO_UNSUPPORTED, "\"%.300s\" is not a Parquet file", entry->url);
    if (secret != NULL && secret->scalar.bytes.length > 0)
        holo_raise(HOLO_UNSUPPORTED, "\"%.300s\" is encrypted", entry->url);
}

static void read_file(HoloOpenIceberg *table, HoloIcebergEntry *entry, const HoloAvroValue *file,
                      HoloOutput *scratch)
{
    int64_t content = integer_or(file, 134, HOLO_ICEBERG_DATA);
    check(content >= HOLO_ICEBERG_DATA && content <= HOLO_ICEBERG_EQUALITY_DELETES);
    entry->content = (HoloIcebergContent)content;
    entry->url = string_of(file, 100, table->arena);
    check_format(entry, file);
    entry->file = (HoloIcebergFile){.object = object_at(table, entry->url, count_of(file, 104)),
                                    .rows = count_of(file, 103),
                                    .entry = entry};
    read_partition(table, entry, holo_avro_field(file, 102, HOLO_AVRO_RECORD), scratch);
    if (content == HOLO_ICEBERG_DATA)
        entry->file.zones = holo_iceberg_zones(table, entry, file);
    else if (content == HOLO_ICEBERG_POSITION_DELETES)
        entry->paths = holo_iceberg_path_zone(file, table->arena);
    else
        entry->equality_ids =
            read_equality_ids(table, entry, holo_avro_field(file, 135, HOLO_AVRO_LIST));
    HoloIcebergEntry **list = content == HOLO_ICEBERG_DATA ? &table->data : &table->deletes;
    entry->next = *list;
    *list = entry;
}

void holo_iceberg_parse_manifest(HoloOpenIceberg *table, const HoloManifestFile *manifest,
                                 HoloBytes bytes)
{
    HoloArena scratch = holo_arena(table->arena->memory);
    HoloOutput key = {.memory = scratch.memory};
    HoloAvroReader *reader = holo_avro_open(bytes, &scratch);
    HoloBytes own_id = holo_avro_property(reader, "partition-spec-id");
    int64_t spec_id = manifest->spec_id;
    if (spec_id < 0)
        spec_id = strtoll(holo_print(&scratch, "%.*s", (int)own_id.length, own_id.data), NULL, 10);
    const HoloPartitionSpec *spec = find_spec(table, spec_id);

    for (const HoloAvroValue *record; (record = holo_avro_next(reader)) != NULL;) {
        uint64_t status = count_of(record, 0);
        check(status <= HOLO_ICEBERG_DELETED);
        if (status == HOLO_ICEBERG_DELETED)
            continue;
        HoloIcebergEntry *entry = HOLO_NEW(table->arena, HoloIcebergEntry);
        bool inherits = status == HOLO_ICEBERG_ADDED || manifest->sequence == 0;
        entry->sequence = integer_or(record, 3, inherits ? manifest->sequence : -1);
        check(entry->sequence >= 0);
        entry->spec = spec;
        read_file(table, entry, holo_avro_field(record, 2, HOLO_AVRO_RECORD), &key);
    }
    holo_output_free(&key);
    holo_arena_free(&scratch);
}

typedef struct Listing {
    HoloOpenIceberg *table;
    HoloOutput manifests; /* of HoloManifestFile */
    const HoloManifestFile *current;
} Listing;

static void parse_list(void *argument, HoloBytes bytes)
{
    Listing *listing = argument;
    HoloArena *arena = listing->table->arena;
    HoloAvroReader *reader = holo_avro_open(bytes, arena);
    for (const HoloAvroValue *record; (record = holo_avro_next(reader)) != NULL;) {
        HoloManifestFile manifest = {
            object_at(listing->table, string_of(record, 500, arena), count_of(record, 501)),
            integer_or(record, 502, -1), integer_or(record, 515, 0)};
        holo_put_bytes(&listing->manifests, &manifest, sizeof manifest);
    }
}

static HoloObject find_url(const HoloOpenIceberg *table, const char *url)
{
    return holo_iceberg_object(table, holo_bucket_key(table->bucket, url, table->arena));
}

static void list_manifests(Listing *listing)
{
    const HoloOpenIceberg *table = listing->table;
    if (table->manifest_list != NULL) {
        HoloObject list = find_url(table, table->manifest_list);
        holo_iceberg_parse(&list, table->arena, parse_list, listing);
    }
    for (size_t index = 0; index < table->manifest_count; index++) {
        HoloManifestFile manifest = {find_url(table, table->manifests[index]), .spec_id = -1};
        holo_put_bytes(&listing->manifests, &manifest, sizeof manifest);
    }
}

static void prefetch(const HoloManifestFile *manifests, size_t count)
{
    HoloObjectRange ranges[PREFETCHED];
    for (size_t index = 0; index < count; index++)
        ranges[index] =
            (HoloObjectRange){&manifests[index].object, {0, manifests[index].object.size}};
    holo_objects_prefetch(ranges, count);
}

static void parse_current(void *argument, HoloBytes bytes)
{
    const Listing *listing = argument;
    holo_iceberg_parse_manifest(listing->table, listing->current, bytes);
}

static void read_manifests(HoloOpenIceberg *table)
{
    Listing listing = {table, .manifests = {.memory = table->arena->memory}};
    table->data = table->deletes = NULL;
    list_manifests(&listing);
    const HoloManifestFile *manifests = listing.manifests.buffer.data;
    size_t count = listing.manifests.size / sizeof *manifests;
    for (size_t index = 0; index < count; index++) {
        if (index % PREFETCHED == 0)
            prefetch(manifests + index, HOLO_MIN(count - index, PREFETCHED));
        listing.current = &manifests[index];
        holo_iceberg_parse(&manifests[index].object, table->arena, parse_current, &listing);
    }
    holo_output_free(&listing.manifests);
    table->has_files = true;
}

size_t holo_iceberg_files(HoloIcebergTable *table, const HoloIcebergFile **files)
{
    HoloOpenIceberg *open = holo_open_iceberg(table);
    if (!open->has_files)
        read_manifests(open);
    size_t count = 0;
    for (const HoloIcebergEntry *entry = open->data; entry != NULL; entry = entry->next)
        count++;
    HoloIcebergFile *next = HOLO_ARRAY(open->arena, HoloIcebergFile, count) + count;
    for (const HoloIcebergEntry *entry = open->data; entry != NULL; entry = entry->next)
        *--next = entry->file;
    *files = next;
    return count;
}
