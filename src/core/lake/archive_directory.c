#include "core/lake/archive_directory.h"

#include "core/segment/directory.h"
#include "core/vector/decimal.h"

#define VERSION 1
#define MAX_COLUMNS 4096

static void put_counted(HoloOutput *output, HoloBytes bytes)
{
    holo_put_varint(output, bytes.length);
    holo_put_bytes(output, bytes.data, bytes.length);
}

static void put_bound(HoloOutput *output, HoloType type, HoloValue bound)
{
    if (type == HOLO_BYTES)
        put_counted(output, bound.bytes);
    else
        holo_put_signed(output, bound.integer);
}

static void put_summary(HoloOutput *output, const HoloColumnSummary *summary)
{
    holo_put_byte(output, summary->type);
    holo_put_varint(output, summary->null_count);
    holo_put_varint(output, summary->distinct_estimate);
    holo_put_varint(output, summary->plain_bytes);
    holo_put_byte(output, summary->zone.has_bounds);
    if (summary->zone.has_bounds) {
        put_bound(output, summary->type, summary->zone.min);
        put_bound(output, summary->type, summary->zone.max);
    }
}

static void put_chunk(HoloOutput *output, const HoloParquetChunk *chunk)
{
    HoloLakeType type = chunk->column->type;
    holo_put_byte(output, type.kind);
    holo_put_byte(output, type.precision);
    holo_put_byte(output, (unsigned)type.scale);
    holo_put_byte(output, chunk->encoding);
    holo_put_varint(output, chunk->bytes.size);
    holo_put_varint(output, chunk->statistics.null_count);
    holo_put_varint(output, chunk->statistics.nan_count);
    holo_put_byte(output, chunk->statistics.has_bounds);
    if (chunk->statistics.has_bounds) {
        put_counted(output, chunk->statistics.min);
        put_counted(output, chunk->statistics.max);
    }
}

void holo_archive_put_directory(HoloOutput *output, const HoloArchivedColumn *columns,
                                uint32_t column_count, uint32_t rows, HoloBytes footer)
{
    holo_put_byte(output, VERSION);
    holo_put_varint(output, rows);
    holo_put_varint(output, column_count);
    for (const HoloArchivedColumn *column = columns; column < columns + column_count; column++) {
        holo_put_varint(output, (uint64_t)column->column->field_id);
        holo_put_byte(output, column->source);
        put_summary(output, &column->summary);
        if (column->chunk != NULL)
            put_chunk(output, column->chunk);
        if (column->source != HOLO_LAKE_CONSTANT) {
            holo_put_varint(output, column->own.offset);
            holo_put_varint(output, column->own.length);
            holo_put_signed(output, (int64_t)column->checksum);
        }
    }
    put_counted(output, footer);
}

static void check(bool condition)
{
    holo_check_stored(condition, "directory of a cold segment");
}

static uint32_t take_up_to(HoloInput *input, uint32_t limit)
{
    uint64_t value = holo_take_varint(input);
    check(value <= limit);
    return (uint32_t)value;
}

static HoloBytes take_counted(HoloInput *input)
{
    size_t length = holo_take_varint(input);
    return (HoloBytes){(const char *)holo_take_bytes(input, length), length};
}

static void take_bounds(HoloInput *input, HoloType type, HoloZone *zone)
{
    if (type == HOLO_BYTES) {
        zone->has_bounds = true;
        zone->min.bytes = take_counted(input);
        zone->max.bytes = take_counted(input);
        return;
    }
    int64_t min = holo_take_signed(input);
    int64_t max = holo_take_signed(input);
    holo_zone_set_words(zone, type, HOLO_HAS_BOUNDS | (type == HOLO_INT ? HOLO_HAS_RANGE : 0), min,
                        max);
}

static HoloColumnSummary take_summary(HoloInput *input, uint32_t rows)
{
    HoloColumnSummary summary = {.type = (HoloType)take_up_to(input, HOLO_BYTES),
                                 .is_null_count_exact = true};
    summary.null_count = take_up_to(input, rows);
    summary.distinct_estimate = take_up_to(input, rows);
    summary.plain_bytes = holo_take_varint(input);
    summary.zone.has_nulls = summary.null_count > 0;
    summary.zone.has_values = summary.null_count < rows;
    if (take_up_to(input, summary.zone.has_values) != 0)
        take_bounds(input, summary.type, &summary.zone);
    return summary;
}

static const char *name_encoding(unsigned encoding)
{
    switch (encoding) {
    case HOLO_PARQUET_RLE_DICTIONARY:
        return "parquet dictionary+zstd";
    case HOLO_PARQUET_DELTA_BINARY_PACKED:
        return "parquet delta+zstd";
    case HOLO_PARQUET_BYTE_STREAM_SPLIT:
        return "parquet split+zstd";
    default:
        return "parquet plain+zstd";
    }
}

static bool suits(HoloLakeType type, HoloBytes bound)
{
    switch (holo_parquet_physical_of(type)) {
    case HOLO_PARQUET_BYTE_ARRAY:
        return true;
    case HOLO_PARQUET_FIXED_BYTES:
        return bound.length == holo_parquet_fixed_length(type);
    default:
        return bound.length >= 1 && bound.length <= sizeof(int64_t);
    }
}

static void take_chunk(HoloInput *input, uint32_t rows, HoloArchiveField *field,
                       HoloColumnSummary *summary)
{
    HoloParquetStatistics *statistics = &field->statistics;
    field->type.kind = (HoloLakeKind)take_up_to(input, HOLO_LAKE_JSONB);
    field->type.precision = (uint16_t)take_up_to(input, HOLO_DECIMAL_MAX_SCALE);
    field->type.scale = (int16_t)take_up_to(input, field->type.precision);
    summary->encoding = name_encoding(holo_take_byte(input));
    summary->stored_bytes = field->size = holo_take_varint(input);
    statistics->null_count = take_up_to(input, rows);
    statistics->nan_count = take_up_to(input, rows);
    statistics->has_bounds = take_up_to(input, 1);
    if (statistics->has_bounds) {
        statistics->min = take_counted(input);
        statistics->max = take_counted(input);
        check(suits(field->type, statistics->min) && suits(field->type, statistics->max));
    }
}

static void take_column(HoloInput *input, uint32_t rows, HoloArchiveField *field,
                        HoloLakeColumn *column)
{
    *field = (HoloArchiveField){.id = (int32_t)take_up_to(input, INT32_MAX)};
    *column = (HoloLakeColumn){.source = (HoloLakeSource)take_up_to(input, HOLO_LAKE_NATIVE)};
    HoloColumnSummary *summary = &column->summary;
    *summary = take_summary(input, rows);
    if (field->id != 0)
        take_chunk(input, rows, field, summary);
    if (column->source != HOLO_LAKE_CONSTANT) {
        column->own.offset = holo_take_varint(input);
        column->own.length = holo_take_varint(input);
        column->checksum = (uint64_t)holo_take_signed(input);
    }
    if (column->source == HOLO_LAKE_NATIVE) {
        summary->stored_bytes += column->own.length;
        summary->encoding = "native";
    } else if (column->source == HOLO_LAKE_CONSTANT) {
        check(!summary->zone.has_values || (summary->zone.has_bounds && !summary->zone.has_nulls));
        summary->encoding = "constant";
    } else {
        check(field->id != 0 && holo_lake_representation(field->type) == summary->type);
    }
}

static HoloArchiveDirectory take_header(HoloInput *input)
{
    unsigned version = holo_take_byte(input);
    if (version != VERSION)
        holo_raise(HOLO_CORRUPT, "cold segment has format version %u, but this holo reads only %d",
                   version, VERSION);
    HoloArchiveDirectory directory = {.rows = take_up_to(input, HOLO_SEGMENT_ROWS)};
    directory.column_count = take_up_to(input, MAX_COLUMNS);
    check(directory.rows > 0);
    return directory;
}

HoloArchiveDirectory holo_archive_read_directory(HoloBytes bytes, HoloArena *arena)
{
    HoloInput input = holo_input(bytes.data, bytes.length);
    HoloArchiveDirectory directory = take_header(&input);
    directory.fields = HOLO_ARRAY(arena, HoloArchiveField, directory.column_count);
    directory.columns = HOLO_ARRAY(arena, HoloLakeColumn, directory.column_count);
    for (uint32_t index = 0; index < directory.column_count; index++)
        take_column(&input, directory.rows, &directory.fields[index], &directory.columns[index]);
    directory.footer = take_counted(&input);
    return directory;
}

const HoloSegment *holo_archive_segment(const HoloObject *object, HoloBytes bytes, HoloArena *arena)
{
    HoloArchiveDirectory directory = holo_archive_read_directory(bytes, arena);
    const HoloParquetFile *file = holo_parquet_open_footer(object, directory.footer, arena);
    check(file->group_count == 1 && file->group_rows[0] == directory.rows);
    for (uint32_t index = 0, field = 0; index < directory.column_count; index++) {
        HoloLakeType type = directory.fields[index].type;
        if (directory.columns[index].source == HOLO_LAKE_PARQUET)
            check(field < file->field_count && holo_parquet_is_readable_as(file, field, type));
        directory.columns[index].parquet =
            (HoloParquetSlice){.file = file, .field = field, .type = type, .rows = directory.rows};
        field += directory.fields[index].id != 0;
    }
    return holo_lake_segment(object, directory.rows, directory.columns, directory.column_count,
                             arena);
}

/* Iceberg lets a decimal gain digits. */
static bool is_shown_as(HoloLakeType stored, HoloLakeType wanted)
{
    if (holo_parquet_is_string(stored) || holo_parquet_is_string(wanted))
        return holo_parquet_is_string(stored) && holo_parquet_is_string(wanted);
    return stored.kind == wanted.kind && stored.scale == wanted.scale &&
           stored.precision <= wanted.precision;
}

static bool has_field(const HoloArchiveColumn *columns, uint32_t count, int32_t field_id)
{
    for (uint32_t index = 0; field_id != 0 && index < count; index++)
        if (columns[index].field_id == field_id)
            return true;
    return false;
}

bool holo_archive_shows(HoloBytes bytes, const HoloArchiveColumn *columns, uint32_t column_count)
{
    HoloInput input = holo_input(bytes.data, bytes.length);
    HoloArchiveDirectory directory = take_header(&input);
    for (uint32_t index = 0; index < HOLO_MAX(directory.column_count, column_count); index++) {
        HoloArchiveField field = {0};
        HoloLakeColumn ignored;
        if (index < directory.column_count)
            take_column(&input, directory.rows, &field, &ignored);

        /* Under another parent, a dropped column's id may have gone to a live one. */
        bool shows = index >= column_count || columns[index].field_id == 0
                         ? !has_field(columns, column_count, field.id)
                     : index >= directory.column_count
                         ? !columns[index].has_default
                         : field.id == columns[index].field_id &&
                               is_shown_as(field.type, columns[index].type);
        if (!shows)
            return false;
    }
    return true;
}
