/* Finding and opening an Iceberg table, and its columns in a data file. */
#include <stdlib.h>

#include "core/base/print.h"
#include "core/lake/iceberg_table.h"

#define MAX_FILE_BYTES ((uint64_t)1 << 30)

static bool names_metadata(const char *key)
{
    return holo_ends_with(key, ".metadata.json") || holo_ends_with(key, ".metadata.json.gz");
}

/* Catalogs name their files 00012-UUID.metadata.json, and Hadoop v12.metadata.json. -1 for others.
 */
static int64_t version_of(const char *name)
{
    const char *digits = name + (*name == 'v');
    size_t length = strspn(digits, "0123456789");
    if (!names_metadata(name) || length == 0 || (digits[length] != '-' && digits[length] != '.'))
        return -1;
    return strtoll(digits, NULL, 10);
}

const char *holo_iceberg_locate(HoloBucket *bucket, const char *path, HoloArena *arena)
{
    if (names_metadata(path))
        return strstr(path, "://") != NULL ? holo_bucket_key(bucket, path, arena) : path;
    bool is_folder = *path == '\0' || holo_ends_with(path, "/");
    const char *folder = holo_print(arena, "%s%smetadata/", path, is_folder ? "" : "/");
    HoloObject *objects;
    size_t count = holo_bucket_list(bucket, folder, arena, &objects);
    const char *newest = NULL;
    const char *rival = NULL;
    int64_t highest = -1;
    for (size_t index = 0; index < count; index++) {
        int64_t version = version_of(objects[index].key + strlen(folder));
        if (version < highest || version < 0)
            continue;
        rival = version == highest ? newest : NULL;
        newest = objects[index].key;
        highest = version;
    }
    if (rival != NULL)
        holo_raise(HOLO_INVALID,
                   "\"%.400s\" and \"%.400s\" have the same version: give the path of the one that "
                   "the table's catalog names",
                   rival, newest);
    return newest;
}

HoloObject holo_iceberg_object(const HoloOpenIceberg *table, const char *key)
{
    HoloObject object;
    if (!holo_bucket_find(table->bucket, key, table->arena, &object))
        holo_raise(HOLO_NOT_FOUND, "Iceberg file \"%s\" does not exist",
                   holo_bucket_url(table->bucket, key, table->arena));
    return object;
}

typedef struct Parsing {
    void (*parse)(void *argument, HoloBytes bytes);
    void *argument;
    HoloBytes bytes;
} Parsing;

static void run_parser(void *argument)
{
    const Parsing *parsing = argument;
    parsing->parse(parsing->argument, parsing->bytes);
}

void holo_iceberg_parse(const HoloObject *object, HoloArena *arena,
                        void (*parse)(void *argument, HoloBytes bytes), void *argument)
{
    if (object->size > MAX_FILE_BYTES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "Iceberg file \"%s\" is larger than 1 GB",
                   holo_bucket_url(object->bucket, object->key, arena));
    void *data = holo_block_alloc(arena->memory, object->size);
    holo_object_read(object, (HoloByteRange){0, object->size}, data);
    HoloStatus status;
    bool succeeded =
        holo_catch(run_parser, &(Parsing){parse, argument, {data, object->size}}, &status);
    holo_block_free(arena->memory, data);
    if (succeeded)
        return;
    if (status.code != HOLO_CORRUPT && status.code != HOLO_UNSUPPORTED &&
        status.code != HOLO_LIMIT_EXCEEDED)
        holo_reraise(&status);
    holo_raise(status.code, "cannot read Iceberg file \"%.400s\": %.500s",
               holo_bucket_url(object->bucket, object->key, arena), status.message);
}

static void parse_metadata(void *table, HoloBytes bytes)
{
    holo_iceberg_parse_metadata(table, bytes);
}

HoloIcebergTable *holo_iceberg_open(HoloBucket *bucket, const char *key, HoloArena *arena)
{
    HoloOpenIceberg *table = HOLO_NEW(arena, HoloOpenIceberg);
    table->arena = arena;
    table->bucket = bucket;
    HoloObject object = holo_iceberg_object(table, key);
    holo_iceberg_parse(&object, arena, parse_metadata, table);
    return &table->table;
}

static bool find_in_partition(const HoloIcebergEntry *entry, const HoloIcebergField *field,
                              HoloIcebergSource *source)
{
    for (size_t index = 0; index < entry->spec->field_count; index++) {
        const HoloPartitionField *part = &entry->spec->fields[index];
        if (part->source_id != field->id || part->transform != HOLO_TRANSFORM_IDENTITY)
            continue;
        const HoloPartitionValue *value = &entry->partition[index];
        *source =
            (HoloIcebergSource){.is_null = value->kind == HOLO_AVRO_NOTHING, .value = value->value};
        if (!source->is_null && !value->is_valid)
            holo_raise(HOLO_CORRUPT, "the partition of \"%.500s\" has an invalid value for \"%s\"",
                       entry->url, field->name);
        return true;
    }
    return false;
}

static bool find_by_name(const HoloIcebergColumn *column, const HoloParquetFile *parquet,
                         HoloIcebergSource *source)
{
    for (uint32_t field = 0; field < parquet->field_count; field++)
        for (size_t alias = 0; parquet->fields[field].id == 0 && alias < column->alias_count;
             alias++)
            if (strcmp(parquet->fields[field].name, column->aliases[alias]) == 0) {
                *source = (HoloIcebergSource){.is_stored = true, .field = field};
                return true;
            }
    return false;
}

static HoloIcebergSource find_source(const HoloOpenIceberg *table, const HoloIcebergEntry *entry,
                                     const HoloParquetFile *parquet,
                                     const HoloIcebergColumn *column)
{
    bool has_ids = parquet->field_count == 0;
    for (uint32_t field = 0; field < parquet->field_count; field++)
        has_ids |= parquet->fields[field].id != 0;
    for (uint32_t field = 0; has_ids && field < parquet->field_count; field++)
        if (parquet->fields[field].id == column->field.id)
            return (HoloIcebergSource){.is_stored = true, .field = field};
    HoloIcebergSource source = {.is_null = true};
    if (!find_in_partition(entry, &column->field, &source) &&
        !find_by_name(column, parquet, &source) && !has_ids && !table->has_name_mapping)
        holo_raise(HOLO_UNSUPPORTED,
                   "\"%.500s\" has no field ids, and its Iceberg table has no name mapping",
                   entry->url);
    return source;
}

HoloIcebergSource holo_iceberg_column_source(const HoloOpenIceberg *table,
                                             const HoloIcebergEntry *entry,
                                             const HoloParquetFile *parquet,
                                             const HoloIcebergColumn *column)
{
    /* The keys of its jsonb would be those of the day on which each file was written. */
    if (column->has_changed_inside)
        holo_raise(HOLO_UNSUPPORTED,
                   "cannot read Iceberg column \"%s\", since a field nested in it was renamed or "
                   "dropped: drop the column from the foreign table",
                   column->field.name);
    HoloIcebergSource source = find_source(table, entry, parquet, column);
    if (source.is_stored && !holo_parquet_is_readable_as(parquet, source.field, column->field.type))
        holo_raise(HOLO_CORRUPT, "column \"%s\" of \"%.500s\" lacks the type of its Iceberg field",
                   column->field.name, entry->url);
    return source;
}

HoloIcebergSource holo_iceberg_source(HoloIcebergTable *table, const HoloIcebergFile *file,
                                      const HoloParquetFile *parquet, uint32_t field)
{
    const HoloOpenIceberg *open = holo_open_iceberg(table);
    return holo_iceberg_column_source(open, file->entry, parquet, &open->columns[field]);
}
