/* What a manifest's bounds and partitions say of a file's values. */
#include <math.h>

#include "core/expr/calendar.h"
#include "core/lake/iceberg_table.h"
#include "core/lake/parquet_write.h"
#include "core/vector/decimal.h"

/* Partitions by time bound their values only this close to 1970, where nothing can overflow. */
#define MAX_YEARS 1900

/* A field of a data_file that maps field ids to something, and the ids of its key and its value. */
typedef struct Map {
    int32_t id;
    int32_t key_id;
    int32_t value_id;
    HoloAvroKind kind;
} Map;

enum {
    NULL_COUNT,
    NAN_COUNT,
    LOWER_BOUND,
    UPPER_BOUND,
    METRIC_COUNT
};

static const Map maps[METRIC_COUNT] = {
    [NULL_COUNT] = {110, 121, 122, HOLO_AVRO_INTEGER},
    [NAN_COUNT] = {137, 138, 139, HOLO_AVRO_INTEGER},
    [LOWER_BOUND] = {125, 126, 127, HOLO_AVRO_BYTES},
    [UPPER_BOUND] = {128, 129, 130, HOLO_AVRO_BYTES},
};

/* Each is NULL if the manifest lacks it. */
typedef struct Metrics {
    const HoloAvroValue *of[METRIC_COUNT];
} Metrics;

/* With no table, only the paths of position deletes are wanted. */
static void collect_metrics(const HoloOpenIceberg *table, const HoloAvroValue *data_file,
                            Metrics *metrics)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        const Map *map = &maps[metric];
        const HoloAvroValue *pairs = holo_avro_field(data_file, map->id, HOLO_AVRO_LIST);
        for (size_t index = 0; pairs != NULL && index < pairs->count; index++) {
            const HoloAvroValue *pair = &pairs->items[index];
            const HoloAvroValue *key = holo_avro_field(pair, map->key_id, HOLO_AVRO_INTEGER);
            const HoloAvroValue *value = holo_avro_field(pair, map->value_id, map->kind);
            int64_t id = key != NULL ? key->scalar.integer : -1;
            const HoloIcebergColumn *column = table != NULL ? holo_iceberg_column(table, id) : NULL;
            if (column != NULL)
                metrics[column - table->columns].of[metric] = value;
            else if (table == NULL && id == HOLO_ICEBERG_PATH_ID)
                metrics->of[metric] = value;
        }
    }
}

/* The extremes stand for the infinities. */
static bool shift_epoch(int64_t stored, int64_t epoch, int64_t infinity, int64_t *value)
{
    bool is_infinite = stored >= infinity || stored <= -infinity;
    if (!is_infinite && stored <= epoch - infinity)
        return false;
    *value = !is_infinite ? stored - epoch : stored > 0 ? infinity : -infinity - 1;
    return true;
}

static bool convert_integer(HoloLakeKind kind, int64_t stored, int64_t *value)
{
    *value = kind == HOLO_LAKE_BOOLEAN ? stored != 0 : stored;
    if (kind == HOLO_LAKE_DATE)
        return shift_epoch(stored, HOLO_PARQUET_EPOCH_DAYS, INT32_MAX, value);
    if (kind == HOLO_LAKE_TIMESTAMP || kind == HOLO_LAKE_TIMESTAMPTZ)
        return shift_epoch(stored, -HOLO_UNIX_EPOCH, INT64_MAX, value);
    if (kind == HOLO_LAKE_TIME)
        return stored >= 0 && stored <= HOLO_DAY;
    return kind != HOLO_LAKE_INTEGER || stored == (int32_t)stored;
}

static bool convert_decimal(HoloLakeType type, HoloBytes stored, HoloArena *arena,
                            HoloDecimal *value)
{
    if (stored.length < 1 || stored.length > sizeof(__int128))
        return false;
    unsigned __int128 bits = (int8_t)stored.data[0] < 0 ? ~(unsigned __int128)0 : 0;
    for (size_t index = 0; index < stored.length; index++)
        bits = bits << 8 | (uint8_t)stored.data[index];
    __int128 units = (__int128)bits;
    if (units >= holo_powers_of_ten[type.precision] || units <= -holo_powers_of_ten[type.precision])
        return false;
    *value = holo_decimal_from_units(units, (unsigned)type.scale, arena);
    return true;
}

static bool is_nested(HoloLakeType type)
{
    return type.is_array || type.kind == HOLO_LAKE_JSONB;
}

static bool convert(HoloLakeType type, const HoloAvroValue *stored, HoloArena *arena,
                    HoloValue *value)
{
    switch (holo_lake_representation(type)) {
    case HOLO_INT:
        return stored->kind == HOLO_AVRO_INTEGER &&
               convert_integer(type.kind, stored->scalar.integer, &value->integer);
    case HOLO_FLOAT:
        *value = stored->scalar;
        return stored->kind == HOLO_AVRO_REAL;
    case HOLO_DECIMAL:
        return stored->kind == HOLO_AVRO_BYTES &&
               convert_decimal(type, stored->scalar.bytes, arena, &value->decimal);
    case HOLO_BYTES:
        break;
    }
    if (stored->kind != HOLO_AVRO_BYTES || is_nested(type))
        return false;
    *value = holo_value_copy(HOLO_BYTES, stored->scalar, arena);
    return type.kind != HOLO_LAKE_UUID || value->bytes.length == 16;
}

bool holo_iceberg_partition_value(HoloLakeType type, const HoloAvroValue *stored, HoloArena *arena,
                                  HoloValue *value)
{
    return convert(type, stored, arena, value) &&
           (type.kind != HOLO_LAKE_TEXT || holo_lake_is_text(value->bytes));
}

/* A number that was written before its type was widened has the older length. */
static bool convert_bound(HoloLakeType type, const HoloAvroValue *bound, HoloArena *arena,
                          HoloValue *value)
{
    if (bound == NULL)
        return false;
    HoloType held = holo_lake_representation(type);
    HoloBytes bytes = bound->scalar.bytes;
    if (held == HOLO_DECIMAL || held == HOLO_BYTES)
        return convert(type, bound, arena, value);
    if (bytes.length != 4 && bytes.length != 8 && type.kind != HOLO_LAKE_BOOLEAN)
        return false;
    HoloAvroValue number = {.kind = held == HOLO_INT ? HOLO_AVRO_INTEGER : HOLO_AVRO_REAL};
    if (held == HOLO_FLOAT)
        number.scalar.real = holo_parquet_plain_float(bytes);
    else if (bytes.length == 1 || bytes.length == 4 || bytes.length == 8)
        number.scalar.integer = holo_parquet_plain_integer(bytes);
    else
        return false;
    return convert(type, &number, arena, value) && (held == HOLO_INT || !isnan(value->real));
}

static HoloZone zone_of_metrics(HoloLakeType type, const Metrics *metrics, uint64_t rows,
                                HoloArena *arena)
{
    const HoloAvroValue *nulls = is_nested(type) ? NULL : metrics->of[NULL_COUNT];
    const HoloAvroValue *nans = metrics->of[NAN_COUNT];
    HoloZone zone = {.has_nulls = nulls == NULL || nulls->scalar.integer != 0,
                     .has_values = nulls == NULL || (uint64_t)nulls->scalar.integer != rows};
    HoloType held = holo_lake_representation(type);
    zone.has_bounds = zone.has_values &&
                      convert_bound(type, metrics->of[LOWER_BOUND], arena, &zone.min) &&
                      convert_bound(type, metrics->of[UPPER_BOUND], arena, &zone.max) &&
                      holo_value_compare(held, &(HoloOrder){0}, zone.min, zone.max) <= 0;

    /* Iceberg's bounds leave NaN out, which PostgreSQL sorts last. */
    if (held == HOLO_FLOAT && (nans == NULL || nans->scalar.integer != 0))
        zone.max.real = NAN;
    return zone;
}

/* The time at which the n-th year, month, day or hour from 1970 starts. */
static int64_t start_of(HoloIcebergTransform unit, int64_t number)
{
    if (unit == HOLO_TRANSFORM_DAY || unit == HOLO_TRANSFORM_HOUR)
        return HOLO_UNIX_EPOCH + number * (unit == HOLO_TRANSFORM_DAY ? HOLO_DAY : HOLO_HOUR);
    int months = 1970 * 12 + (int)number * (unit == HOLO_TRANSFORM_YEAR ? 12 : 1);
    return holo_day_of((HoloDate){months / 12, months % 12 + 1, 1}) * HOLO_DAY;
}

static void bound_by_time(HoloZone *zone, HoloLakeKind kind, HoloIcebergTransform unit,
                          int64_t number)
{
    static const int64_t per_year[] = {[HOLO_TRANSFORM_YEAR] = 1,
                                       [HOLO_TRANSFORM_MONTH] = 12,
                                       [HOLO_TRANSFORM_DAY] = 365,
                                       [HOLO_TRANSFORM_HOUR] = INT64_C(365) * 24};
    bool is_time = kind == HOLO_LAKE_TIMESTAMP || kind == HOLO_LAKE_TIMESTAMPTZ;
    if ((!is_time && kind != HOLO_LAKE_DATE) || number > MAX_YEARS * per_year[unit] ||
        number < -MAX_YEARS * per_year[unit])
        return;

    /* Early versions of Iceberg's Java library rounded times before 1970 up. */
    int64_t first = start_of(unit, number - (number <= 0));
    int64_t last = start_of(unit, number + 1) - 1;
    zone->has_bounds = true;
    zone->min.integer = is_time ? first : holo_floor_days(first);
    zone->max.integer = is_time ? last : holo_floor_days(last);
}

static void bound_by_truncation(HoloZone *zone, HoloLakeKind kind, int64_t width, int64_t first)
{
    /* Truncating the least values wraps around, in the type that the column had then. */
    if ((kind != HOLO_LAKE_INTEGER && kind != HOLO_LAKE_BIGINT) || first > INT64_MAX - width ||
        (first <= INT32_MAX && first + width > INT32_MAX))
        return;
    zone->has_bounds = true;
    zone->min.integer = first;
    zone->max.integer = first + width - 1;
}

static void narrow_by_partition(HoloZone *zone, HoloLakeType type, const HoloPartitionField *field,
                                const HoloPartitionValue *value)
{
    if (field->transform == HOLO_TRANSFORM_OTHER || field->transform == HOLO_TRANSFORM_VOID ||
        is_nested(type))
        return;
    bool is_null = value->kind == HOLO_AVRO_NOTHING;
    if (is_null || field->transform == HOLO_TRANSFORM_IDENTITY) {
        *zone = (HoloZone){.has_nulls = is_null,
                           .has_values = !is_null,
                           .has_bounds = value->is_valid,
                           .min = value->value,
                           .max = value->value};
        return;
    }
    zone->has_nulls = false;
    if (zone->has_bounds || value->kind != HOLO_AVRO_INTEGER)
        return;
    if (field->transform == HOLO_TRANSFORM_TRUNCATE)
        bound_by_truncation(zone, type.kind, field->width, value->value.integer);
    else
        bound_by_time(zone, type.kind, field->transform, value->value.integer);
}

const HoloZone *holo_iceberg_zones(const HoloOpenIceberg *table, const HoloIcebergEntry *entry,
                                   const HoloAvroValue *data_file)
{
    size_t size = table->column_count * sizeof(Metrics);
    Metrics *metrics = memset(holo_block_alloc(table->arena->memory, size), 0, size);
    collect_metrics(table, data_file, metrics);
    HoloZone *zones = HOLO_ARRAY(table->arena, HoloZone, table->table.field_count);
    for (uint32_t index = 0; index < table->table.field_count; index++)
        zones[index] = zone_of_metrics(table->columns[index].field.type, &metrics[index],
                                       entry->file.rows, table->arena);
    holo_block_free(table->arena->memory, metrics);

    for (size_t index = 0; index < entry->spec->field_count; index++) {
        const HoloPartitionField *field = &entry->spec->fields[index];
        const HoloIcebergColumn *column = holo_iceberg_column(table, field->source_id);
        if (column != NULL && column < table->columns + table->table.field_count)
            narrow_by_partition(&zones[column - table->columns], column->field.type, field,
                                &entry->partition[index]);
    }
    for (uint32_t index = 0; index < table->table.field_count; index++)
        zones[index].is_loose = true;
    return zones;
}

HoloZone holo_iceberg_path_zone(const HoloAvroValue *data_file, HoloArena *arena)
{
    Metrics metrics = {0};
    collect_metrics(NULL, data_file, &metrics);
    const HoloAvroValue *only = holo_avro_field(data_file, 143, HOLO_AVRO_BYTES);
    if (only != NULL)
        metrics.of[LOWER_BOUND] = metrics.of[UPPER_BOUND] = only;
    metrics.of[NULL_COUNT] = NULL;
    return zone_of_metrics((HoloLakeType){.kind = HOLO_LAKE_BYTEA}, &metrics, 0, arena);
}
