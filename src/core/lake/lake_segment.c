#include "core/lake/lake_segment.h"

#include "core/segment/methods.h"

typedef struct Lake {
    const HoloObject *object;
    uint32_t rows;
    const HoloLakeColumn *columns;
} Lake;

typedef struct Reader {
    HoloRemoteReader remote;
    const Lake *lake;
    const HoloLakeColumn *column;
    HoloParquetReader *parquet;
    HoloColumnReader *native;
    HoloSegmentFile file;
    HoloArena scratch;
} Reader;

static void read_native(const HoloSegmentFile *file, uint64_t offset, size_t length, void *to)
{
    const Reader *reader = HOLO_CONTAINER(file, Reader, file);
    holo_object_read(reader->lake->object,
                     (HoloByteRange){reader->column->native.offset + offset, length}, to);
}

static void open_reader(HoloRemoteReader *self, void *context, uint32_t column)
{
    Reader *reader = (Reader *)self;
    reader->lake = context;
    reader->column = &reader->lake->columns[column];
    holo_arena_reset(&reader->scratch);
    if (reader->column->source == HOLO_LAKE_PARQUET) {
        holo_parquet_reader_open(reader->parquet, &reader->column->parquet);
    } else if (reader->column->source == HOLO_LAKE_NATIVE) {
        reader->file = (HoloSegmentFile){reader->column->native.length, read_native};
        holo_column_reader_open(reader->native, holo_segment_open(&reader->file, &reader->scratch),
                                0);
    }
}

static void close_reader(HoloRemoteReader *self)
{
    Reader *reader = (Reader *)self;
    holo_parquet_reader_close(reader->parquet);
    holo_column_reader_close(reader->native);
    holo_arena_free(&reader->scratch);
}

static HoloZone vector_zone(HoloRemoteReader *self, uint32_t vector_index)
{
    Reader *reader = (Reader *)self;
    if (reader->column->source == HOLO_LAKE_PARQUET)
        return holo_parquet_reader_zone(reader->parquet, vector_index);
    if (reader->column->source == HOLO_LAKE_NATIVE)
        return holo_column_reader_zone(reader->native, vector_index);
    return reader->column->summary.zone;
}

static HoloVector read_vector(HoloRemoteReader *self, uint32_t vector_index,
                              const HoloSelection *rows, HoloArena *arena)
{
    Reader *reader = (Reader *)self;
    const HoloColumnSummary *summary = &reader->column->summary;
    if (reader->column->source == HOLO_LAKE_PARQUET)
        return holo_parquet_reader_read(reader->parquet, vector_index, rows, arena);
    if (reader->column->source == HOLO_LAKE_NATIVE)
        return holo_column_reader_read(reader->native, vector_index, rows, arena);
    return holo_vector_constant(summary->type, summary->zone.has_values ? &summary->zone.min : NULL,
                                rows->count, arena);
}

static HoloRemoteReader *create_reader(HoloArena *arena)
{
    Reader *reader = HOLO_NEW(arena, Reader);
    reader->remote = (HoloRemoteReader){open_reader, close_reader, vector_zone, read_vector};
    reader->parquet = holo_parquet_reader_create(arena);
    reader->native = holo_column_reader_create(arena);
    reader->scratch = holo_arena(arena->memory);
    return &reader->remote;
}

static bool read_value(void *context, uint32_t column, uint32_t row, HoloArena *arena,
                       HoloValue *value)
{
    const Lake *lake = context;
    HoloArena scratch = holo_arena(arena->memory);
    HoloRemoteReader *reader = create_reader(&scratch);
    uint32_t first = row - row % HOLO_VECTOR_ROWS;
    HoloSelection rows;
    holo_select_none(&rows, HOLO_MIN(lake->rows - first, HOLO_VECTOR_ROWS));
    holo_set_bit(rows.bits, row - first);
    rows.count = 1;
    open_reader(reader, context, column);
    HoloVector vector = read_vector(reader, row / HOLO_VECTOR_ROWS, &rows, &scratch);
    vector = holo_vector_flatten(&vector, &scratch);
    bool is_null = holo_vector_is_null(&vector, 0);
    *value = is_null ? holo_blank_value(vector.type)
                     : holo_value_copy(vector.type, holo_vector_value(&vector, 0), arena);
    close_reader(reader);
    holo_arena_free(&scratch);
    return !is_null;
}

static bool may_contain(void *context, uint32_t column, HoloValue value)
{
    const HoloLakeColumn *own = &((const Lake *)context)->columns[column];
    return own->summary.zone.has_values &&
           (own->source != HOLO_LAKE_PARQUET || holo_parquet_may_contain(&own->parquet, value));
}

static void prefetch(void *context, const uint32_t *columns, uint32_t count)
{
    const Lake *lake = context;
    for (uint32_t i = 0; i < count; i++) {
        const HoloLakeColumn *column = &lake->columns[columns[i]];
        if (column->source == HOLO_LAKE_PARQUET)
            holo_objects_prefetch(
                &(HoloObjectRange){lake->object, holo_parquet_range(&column->parquet)}, 1);
    }
}

const HoloSegment *holo_lake_segment(const HoloObject *object, uint32_t rows,
                                     const HoloLakeColumn *columns, uint32_t column_count,
                                     HoloArena *arena)
{
    static const HoloSegmentMethods methods = {prefetch, may_contain, read_value, create_reader};
    Lake *lake = HOLO_NEW(arena, Lake);
    *lake = (Lake){object, rows, columns};
    HoloSegment *segment = holo_segment_define(&methods, lake, rows, column_count, arena);
    for (uint32_t i = 0; i < column_count; i++)
        holo_segment_set_summary(segment, i, columns[i].summary);
    return segment;
}
