#include <math.h>

#include "core/codec/bitpack.h"
#include "core/lake/parquet_write.h"

#define BOUND_BYTES 48

int64_t holo_parquet_plain_integer(HoloBytes plain)
{
    int shift = 64 - 8 * (int)plain.length;
    return (int64_t)(holo_load_word(plain.data) << shift) >> shift;
}

double holo_parquet_plain_float(HoloBytes plain)
{
    float narrow;
    memcpy(&narrow, plain.data, sizeof narrow);
    return plain.length == sizeof narrow
               ? narrow
               : (HoloValue){.integer = holo_parquet_plain_integer(plain)}.real;
}

static bool bytes_precede(HoloLakeType type, HoloBytes left, HoloBytes right)
{
    bool is_signed = type.kind == HOLO_LAKE_NUMERIC && type.precision != 0;
    if (is_signed && left.data[0] != right.data[0])
        return (int8_t)left.data[0] < (int8_t)right.data[0];
    return holo_bytes_compare(left, right) < 0;
}

static bool precedes(HoloLakeType type, HoloBytes left, HoloBytes right)
{
    switch (holo_parquet_physical_of(type)) {
    case HOLO_PARQUET_FLOAT:
    case HOLO_PARQUET_DOUBLE:
        return holo_parquet_plain_float(left) < holo_parquet_plain_float(right);
    case HOLO_PARQUET_BYTE_ARRAY:
    case HOLO_PARQUET_FIXED_BYTES:
        return bytes_precede(type, left, right);
    default:
        return holo_parquet_plain_integer(left) < holo_parquet_plain_integer(right);
    }
}

static HoloBytes store_float(double value, bool is_narrow, HoloArena *arena)
{
    float narrow = (float)value;
    return is_narrow ? holo_bytes_copy(arena, &narrow, sizeof narrow)
                     : holo_bytes_copy(arena, &value, sizeof value);
}

static HoloParquetStatistics measure_floats(const HoloVector *values, bool is_narrow,
                                            HoloArena *arena)
{
    double min = INFINITY;
    double max = -INFINITY;
    uint32_t nan_count = 0;
    for (uint32_t index = 0; index < values->count; index++) {
        double value = values->floats[index];
        min = HOLO_MIN(value, min);
        max = HOLO_MAX(value, max);
        nan_count += value != value;
    }
    /* Parquet wants a bound of zero to take in both signs. */
    return (HoloParquetStatistics){.nan_count = nan_count,
                                   .min = store_float(min == 0 ? -0.0 : min, is_narrow, arena),
                                   .max = store_float(max == 0 ? 0.0 : max, is_narrow, arena)};
}

static HoloParquetStatistics measure_bytes(HoloLakeType type, const HoloVector *values)
{
    HoloParquetStatistics statistics = {.min = values->bytes[0], .max = values->bytes[0]};
    for (uint32_t index = 1; index < values->count; index++) {
        if (bytes_precede(type, values->bytes[index], statistics.min))
            statistics.min = values->bytes[index];
        else if (bytes_precede(type, statistics.max, values->bytes[index]))
            statistics.max = values->bytes[index];
    }
    return statistics;
}

static HoloParquetStatistics measure_integers(const HoloVector *values,
                                              HoloParquetPhysical physical, HoloArena *arena)
{
    HoloRange range = holo_find_range(values->ints, values->count);
    size_t width = physical == HOLO_PARQUET_BOOLEAN ? 1 : physical == HOLO_PARQUET_INT32 ? 4 : 8;
    return (HoloParquetStatistics){.min = holo_bytes_copy(arena, &range.min, width),
                                   .max = holo_bytes_copy(arena, &range.max, width)};
}

HoloParquetStatistics holo_parquet_measure(HoloLakeType type, const HoloVector *values,
                                           HoloArena *arena)
{
    if (values->count == 0)
        return (HoloParquetStatistics){0};
    HoloParquetPhysical physical = holo_parquet_physical_of(type);
    HoloParquetStatistics statistics =
        values->type == HOLO_FLOAT   ? measure_floats(values, physical == HOLO_PARQUET_FLOAT, arena)
        : values->type == HOLO_BYTES ? measure_bytes(type, values)
                                     : measure_integers(values, physical, arena);
    statistics.has_bounds = statistics.nan_count == 0;
    statistics.is_exact = true;
    return statistics;
}

void holo_parquet_merge_statistics(HoloLakeType type, HoloParquetStatistics *all,
                                   const HoloParquetStatistics *more)
{
    if (more->has_bounds && (!all->has_bounds || precedes(type, more->min, all->min)))
        all->min = more->min;
    if (more->has_bounds && (!all->has_bounds || precedes(type, all->max, more->max)))
        all->max = more->max;
    all->null_count += more->null_count;
    all->nan_count += more->nan_count;
    all->has_bounds = (all->has_bounds || more->has_bounds) && all->nan_count == 0;
}

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

/* The longest prefix of up to `limit` bytes that ends with a whole character. */
static HoloBytes cut(HoloBytes value, size_t limit, bool is_string)
{
    if (value.length <= limit)
        return value;
    while (is_string && limit > 0 && is_continuation(value.data[limit]))
        limit--;
    return (HoloBytes){value.data, limit};
}

static bool can_be_raised(uint8_t last, bool is_string)
{
    return is_string ? last != 0x7F && last != 0xBF : last != 0xFF;
}

void holo_parquet_shorten_bounds(HoloLakeType type, HoloParquetStatistics *statistics,
                                 HoloArena *arena)
{
    if (!statistics->has_bounds)
        return;
    bool is_string = holo_parquet_is_string(type);
    statistics->is_exact = HOLO_MAX(statistics->min.length, statistics->max.length) <= BOUND_BYTES;
    statistics->min = cut(statistics->min, BOUND_BYTES, is_string);
    if (statistics->max.length <= BOUND_BYTES)
        return;
    HoloBytes max = cut(statistics->max, BOUND_BYTES, is_string);
    while (max.length > 0 && !can_be_raised((uint8_t)max.data[max.length - 1], is_string))
        max = cut(max, max.length - 1, is_string);
    statistics->has_bounds = max.length > 0;
    if (!statistics->has_bounds)
        return;
    uint8_t *raised = memcpy(holo_alloc(arena, max.length), max.data, max.length);
    raised[max.length - 1]++;
    statistics->max = (HoloBytes){(const char *)raised, max.length};
}
