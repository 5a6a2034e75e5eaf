/* An Iceberg table's metadata file: its schemas, partition specs and current snapshot. */
#include <stdlib.h>

#include "core/base/print.h"
#include "core/base/threads.h"
#include "core/lake/avro_input.h"
#include "core/lake/iceberg_table.h"
#include "core/vector/decimal.h"

#define MAX_COLUMNS 10000
#define MAX_NESTED_FIELDS 10000
#define MAX_PARTITION_FIELDS 1000
#define MAX_DEPTH 64

static void check(bool condition)
{
    holo_check_stored(condition, "table metadata");
}

static const char *copy(const HoloOpenIceberg *table, const char *text)
{
    check(text != NULL);
    return holo_print(table->arena, "%s", text);
}

/* Reads the number that follows `start` and any spaces. Returns what follows it, or NULL. */
static const char *read_parameter(const char *text, const char *start, int64_t *number)
{
    if (text == NULL || !holo_starts_with(text, start))
        return NULL;
    char *end;
    *number = strtoll(text + strlen(start), &end, 10);
    return end + strspn(end, " ");
}

static HoloLakeType primitive_type(const char *name)
{
    static const struct {
        const char *name;
        HoloLakeKind kind;
    } kinds[] = {
        {"boolean", HOLO_LAKE_BOOLEAN},
        {"int", HOLO_LAKE_INTEGER},
        {"long", HOLO_LAKE_BIGINT},
        {"float", HOLO_LAKE_REAL},
        {"double", HOLO_LAKE_DOUBLE},
        {"date", HOLO_LAKE_DATE},
        {"time", HOLO_LAKE_TIME},
        {"timestamp", HOLO_LAKE_TIMESTAMP},
        {"timestamptz", HOLO_LAKE_TIMESTAMPTZ},
        {"string", HOLO_LAKE_TEXT},
        {"uuid", HOLO_LAKE_UUID},
        {"binary", HOLO_LAKE_BYTEA},
    };
    for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++)
        if (strcmp(name, kinds[index].name) == 0)
            return (HoloLakeType){.kind = kinds[index].kind};
    if (holo_starts_with(name, "fixed["))
        return (HoloLakeType){.kind = HOLO_LAKE_BYTEA};
    int64_t precision = 0;
    int64_t scale = 0;
    if (read_parameter(read_parameter(name, "decimal(", &precision), ",", &scale) == NULL ||
        precision < 1 || precision > HOLO_DECIMAL_MAX_SCALE || scale < 0 || scale > precision)
        holo_raise(HOLO_UNSUPPORTED, "type \"%.100s\" is not supported", name);
    return (HoloLakeType){HOLO_LAKE_NUMERIC, (uint16_t)precision, .scale = (int16_t)scale};
}

static HoloLakeType type_of(const json_t *type)
{
    if (json_is_string(type))
        return primitive_type(json_string_value(type));
    check(json_is_object(type));
    const char *element = holo_json_string(type, "element", NULL);
    if (element == NULL)
        return (HoloLakeType){.kind = HOLO_LAKE_JSONB};
    HoloLakeType array = primitive_type(element);
    array.is_array = true;
    return array;
}

/* Where a field of this id is, or would be, in `by_id`. */
static uint32_t place_of(const HoloOpenIceberg *table, int64_t field_id)
{
    uint32_t low = 0;
    for (uint32_t high = table->column_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (table->columns[table->by_id[middle]].field.id < field_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

HoloIcebergColumn *holo_iceberg_column(const HoloOpenIceberg *table, int64_t field_id)
{
    uint32_t place = place_of(table, field_id);
    if (place == table->column_count || table->columns[table->by_id[place]].field.id != field_id)
        return NULL;
    return &table->columns[table->by_id[place]];
}

static void add_column(HoloOpenIceberg *table, const json_t *field)
{
    int64_t id = holo_json_integer(field, "id", -1);
    check(id >= 0 && id <= INT32_MAX && holo_iceberg_column(table, id) == NULL);
    if (table->column_count == MAX_COLUMNS)
        holo_raise(HOLO_LIMIT_EXCEEDED, "it has had more than %d columns", MAX_COLUMNS);
    uint32_t *place = table->by_id + place_of(table, id);
    memmove(place + 1, place, (size_t)(table->by_id + table->column_count - place) * sizeof *place);
    *place = table->column_count;
    table->columns[table->column_count++] = (HoloIcebergColumn){
        .field = {copy(table, holo_json_string(field, "name", NULL)), (int32_t)id,
                  type_of(json_object_get(field, "type"))},
    };
}

/* Whether every field nested in an older type is in the newer one too, under the same name. */
static bool keeps_names(const json_t *older, const json_t *newer, int depth)
{
    if (!json_is_object(older))
        return true;
    const json_t *old_fields = json_object_get(older, "fields");
    const json_t *fields = json_object_get(newer, "fields");
    check(depth <= MAX_DEPTH && json_array_size(fields) <= MAX_NESTED_FIELDS);
    for (size_t index = 0; index < json_array_size(old_fields); index++) {
        holo_poll();
        const json_t *old = json_array_get(old_fields, index);
        const json_t *field = json_array_get(fields, index);
        for (size_t next = 0; next <= json_array_size(fields) &&
                              !json_equal(json_object_get(old, "id"), json_object_get(field, "id"));
             next++)
            field = json_array_get(fields, next);
        if (!json_equal(json_object_get(old, "name"), json_object_get(field, "name")) ||
            !keeps_names(json_object_get(old, "type"), json_object_get(field, "type"), depth + 1))
            return false;
    }
    static const char *const parts[] = {"element", "key", "value"};
    for (size_t index = 0; index < sizeof parts / sizeof *parts; index++)
        if (!keeps_names(json_object_get(older, parts[index]), json_object_get(newer, parts[index]),
                         depth + 1))
            return false;
    return true;
}

/* Equality deletes may name a column that has been dropped since. */
static void read_older_schema(HoloOpenIceberg *table, const json_t *fields, const json_t *current)
{
    holo_poll();
    for (size_t index = 0; index < json_array_size(fields); index++) {
        const json_t *field = json_array_get(fields, index);
        HoloIcebergColumn *column = holo_iceberg_column(table, holo_json_integer(field, "id", -1));
        if (column == NULL) {
            add_column(table, field);
            continue;
        }
        const json_t *newest = json_array_get(current, (size_t)(column - table->columns));
        if (newest != NULL &&
            !keeps_names(json_object_get(field, "type"), json_object_get(newest, "type"), 0))
            column->has_changed_inside = true;
    }
}

/* The element of an array whose member `name` is this number, or NULL. */
static const json_t *find_by_id(const json_t *array, const char *name, int64_t id)
{
    for (size_t index = 0; index < json_array_size(array); index++)
        if (holo_json_integer(json_array_get(array, index), name, 0) == id)
            return json_array_get(array, index);
    return NULL;
}

static void read_schemas(HoloOpenIceberg *table, const json_t *json)
{
    const json_t *schemas = json_object_get(json, "schemas");
    const json_t *schema =
        json_array_size(schemas) > 0
            ? find_by_id(schemas, "schema-id", holo_json_integer(json, "current-schema-id", 0))
            : json_object_get(json, "schema");
    const json_t *current = json_object_get(schema, "fields");
    check(json_is_array(current));
    size_t room = json_array_size(current);
    for (size_t index = 0; index < json_array_size(schemas); index++)
        room += json_array_size(json_object_get(json_array_get(schemas, index), "fields"));
    table->columns = HOLO_ARRAY(table->arena, HoloIcebergColumn, HOLO_MIN(room, MAX_COLUMNS));
    table->by_id = HOLO_ARRAY(table->arena, uint32_t, HOLO_MIN(room, MAX_COLUMNS));

    for (size_t index = 0; index < json_array_size(current); index++)
        add_column(table, json_array_get(current, index));
    HoloIcebergField *fields = HOLO_ARRAY(table->arena, HoloIcebergField, table->column_count);
    for (uint32_t index = 0; index < table->column_count; index++)
        fields[index] = table->columns[index].field;
    table->table = (HoloIcebergTable){fields, table->column_count};

    /* From the newest, which has a column's widest type. */
    for (size_t left = json_array_size(schemas); left > 0; left--)
        read_older_schema(table, json_object_get(json_array_get(schemas, left - 1), "fields"),
                          current);
}

static void read_name_mapping(void *argument, const json_t *mappings)
{
    HoloOpenIceberg *table = argument;
    table->has_name_mapping = true;
    for (size_t index = 0; index < json_array_size(mappings); index++) {
        const json_t *mapping = json_array_get(mappings, index);
        const json_t *names = json_object_get(mapping, "names");
        HoloIcebergColumn *column =
            holo_iceberg_column(table, holo_json_integer(mapping, "field-id", -1));
        if (column == NULL)
            continue;
        check(json_array_size(names) <= MAX_COLUMNS);
        const char **aliases = HOLO_ARRAY(table->arena, const char *, json_array_size(names));
        for (size_t name = 0; name < json_array_size(names); name++)
            aliases[name] = copy(table, json_string_value(json_array_get(names, name)));
        column->aliases = aliases;
        column->alias_count = json_array_size(names);
    }
}

static HoloPartitionField read_partition_field(const json_t *json)
{
    static const char *const names[] = {
        [HOLO_TRANSFORM_VOID] = "void", [HOLO_TRANSFORM_IDENTITY] = "identity",
        [HOLO_TRANSFORM_YEAR] = "year", [HOLO_TRANSFORM_MONTH] = "month",
        [HOLO_TRANSFORM_DAY] = "day",   [HOLO_TRANSFORM_HOUR] = "hour",
    };
    HoloPartitionField field = {.source_id = holo_json_integer(json, "source-id", -1)};
    const char *name = holo_json_string(json, "transform", "");
    for (size_t transform = 0; transform < sizeof names / sizeof *names; transform++)
        if (names[transform] != NULL && strcmp(name, names[transform]) == 0)
            field.transform = (HoloIcebergTransform)transform;
    if (read_parameter(name, "truncate[", &field.width) != NULL && field.width > 0)
        field.transform = HOLO_TRANSFORM_TRUNCATE;
    return field;
}

static HoloPartitionSpec read_spec(int64_t id, const json_t *fields, HoloArena *arena)
{
    size_t count = json_array_size(fields);
    check(count <= MAX_PARTITION_FIELDS);
    HoloPartitionSpec spec = {id, HOLO_ARRAY(arena, HoloPartitionField, count), count, true};
    for (size_t index = 0; index < count; index++) {
        spec.fields[index] = read_partition_field(json_array_get(fields, index));
        spec.is_unpartitioned &= spec.fields[index].transform == HOLO_TRANSFORM_VOID;
    }
    return spec;
}

static void read_specs(HoloOpenIceberg *table, const json_t *json)
{
    const json_t *specs = json_object_get(json, "partition-specs");
    table->spec_count = HOLO_MAX(json_array_size(specs), 1);
    table->specs = HOLO_ARRAY(table->arena, HoloPartitionSpec, table->spec_count);
    table->specs[0] = read_spec(0, json_object_get(json, "partition-spec"), table->arena);
    for (size_t index = 0; index < json_array_size(specs); index++) {
        const json_t *spec = json_array_get(specs, index);
        table->specs[index] = read_spec(holo_json_integer(spec, "spec-id", 0),
                                        json_object_get(spec, "fields"), table->arena);
    }
}

static void read_snapshot(HoloOpenIceberg *table, const json_t *json)
{
    const json_t *main = json_object_get(json_object_get(json, "refs"), "main");
    int64_t id =
        holo_json_integer(json, "current-snapshot-id", holo_json_integer(main, "snapshot-id", -1));
    if (id == -1)
        return;
    const json_t *snapshot = find_by_id(json_object_get(json, "snapshots"), "snapshot-id", id);
    const json_t *manifests = json_object_get(snapshot, "manifests");
    if (!json_is_array(manifests) || holo_json_string(snapshot, "manifest-list", NULL) != NULL) {
        table->manifest_list = copy(table, holo_json_string(snapshot, "manifest-list", NULL));
        return;
    }
    table->manifest_count = json_array_size(manifests);
    table->manifests = HOLO_ARRAY(table->arena, const char *, table->manifest_count);
    for (size_t index = 0; index < table->manifest_count; index++)
        table->manifests[index] = copy(table, json_string_value(json_array_get(manifests, index)));
}

static void read_metadata(void *argument, const json_t *json)
{
    HoloOpenIceberg *table = argument;
    int64_t version = holo_json_integer(json, "format-version", 0);
    check(version >= 1);
    if (version > 2)
        holo_raise(HOLO_UNSUPPORTED, "it has format version %lld, and holo reads only 1 and 2",
                   (long long)version);
    read_schemas(table, json);
    read_specs(table, json);
    read_snapshot(table, json);
    const char *mapping =
        holo_json_string(json_object_get(json, "properties"), "schema.name-mapping.default", NULL);
    if (mapping != NULL)
        holo_with_json((HoloBytes){mapping, strlen(mapping)}, read_name_mapping, table);
}

void holo_iceberg_parse_metadata(HoloOpenIceberg *table, HoloBytes bytes)
{
    bool is_gzip = bytes.length >= 2 && memcmp(bytes.data, "\x1f\x8b", 2) == 0;
    HoloBuffer buffer = {0};
    holo_with_json(holo_avro_decompress(is_gzip ? HOLO_AVRO_GZIP : HOLO_AVRO_NULL, bytes, &buffer,
                                        table->arena->memory),
                   read_metadata, table);
    holo_buffer_free(&buffer, table->arena->memory);
}
