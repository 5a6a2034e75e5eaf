/* A slice's vectors and their zones, from whichever reader suits its field. */
#include "core/base/threads.h"
#include "core/lake/parquet_flat.h"
#include "core/lake/parquet_nested.h"
#include "core/lake/parquet_zones.h"

struct HoloParquetReader {
    HoloParquetSlice slice;
    uint64_t footer_identity;

    /* All that follows holds for every slice of the same field and group, once it is prepared. */
    bool is_prepared;
    bool is_constant;
    bool has_tried_page_zones;
    HoloZone zone;
    const HoloZone *page_zones;
    HoloArena arena;
    HoloFlatReader flat;
    HoloNestedReader nested;
};

typedef struct Request {
    HoloParquetReader *reader;
    uint64_t first_row; /* within the group */
    const HoloSelection *rows;
    HoloArena *arena;
    HoloVector vector;
    HoloZone zone;
} Request;

HoloParquetReader *holo_parquet_reader_create(HoloArena *arena)
{
    HoloParquetReader *reader = HOLO_NEW(arena, HoloParquetReader);
    reader->arena = holo_arena(arena->memory);
    reader->flat = holo_flat_reader(arena->memory);
    reader->nested.text.memory = arena->memory;
    return reader;
}

static bool is_same_type(HoloLakeType left, HoloLakeType right)
{
    return left.kind == right.kind && left.precision == right.precision &&
           left.scale == right.scale && left.is_array == right.is_array;
}

void holo_parquet_reader_open(HoloParquetReader *reader, const HoloParquetSlice *slice)
{
    uint64_t identity = holo_parquet_footer(slice->file)->identity;
    reader->is_prepared &=
        reader->footer_identity == identity && reader->slice.group == slice->group &&
        reader->slice.field == slice->field && is_same_type(reader->slice.type, slice->type);
    reader->footer_identity = identity;
    reader->slice = *slice;
}

void holo_parquet_reader_close(HoloParquetReader *reader)
{
    reader->is_prepared = false;
    holo_arena_free(&reader->arena);
    holo_flat_reader_free(&reader->flat);
    holo_nested_reader_free(&reader->nested);
}

static bool is_flat(const HoloParquetReader *reader)
{
    return holo_parquet_is_flat(holo_parquet_slice_field(&reader->slice));
}

static bool is_integer(HoloLakeType type)
{
    return !type.is_array && type.kind >= HOLO_LAKE_SMALLINT && type.kind <= HOLO_LAKE_BIGINT;
}

/* An integer may be narrower, as each value is checked: Iceberg stores a smallint in 32 bits. */
static bool is_convertible(const HoloParquetNode *field, HoloLakeType type)
{
    return holo_parquet_field_fits(field, type) ||
           (is_integer(type) && is_integer(holo_parquet_field_type(field)));
}

static void prepare(HoloParquetReader *reader)
{
    const HoloParquetSlice *slice = &reader->slice;
    if (reader->is_prepared)
        return;
    if (!is_convertible(holo_parquet_slice_field(slice), slice->type))
        holo_raise(HOLO_UNSUPPORTED, "a type that does not suit the table's");
    holo_arena_reset(&reader->arena);
    reader->zone = holo_parquet_slice_zone(slice, &reader->arena);
    reader->zone.is_loose = true;
    reader->is_constant =
        holo_parquet_is_constant(&reader->zone, holo_lake_representation(slice->type));
    reader->has_tried_page_zones = reader->is_constant || !is_flat(reader);
    reader->page_zones = NULL;
    holo_flat_reader_forget(&reader->flat);
    if (!is_flat(reader))
        holo_nested_reader_open(&reader->nested, slice);
    else if (!reader->is_constant)
        holo_parquet_column_open(&reader->flat.column, holo_parquet_footer(slice->file),
                                 slice->group, holo_parquet_slice_field(slice)->first_leaf,
                                 slice->type);
    reader->is_prepared = true;
}

static void serve(HoloTask task, Request *request, uint32_t vector_index)
{
    const HoloParquetSlice *slice = &request->reader->slice;
    request->first_row = slice->first_row + (uint64_t)vector_index * HOLO_VECTOR_ROWS;
    holo_parquet_guard(task, request, slice->file->object, slice->file->fields[slice->field].name);
}

static void find_zone(void *argument)
{
    Request *request = argument;
    HoloParquetReader *reader = request->reader;
    const HoloParquetSlice *slice = &reader->slice;
    prepare(reader);
    if (!reader->has_tried_page_zones)
        reader->page_zones = holo_parquet_page_zones(
            &reader->flat.column, holo_parquet_footer(slice->file), &reader->arena);
    reader->has_tried_page_zones = true;
    uint64_t rows = HOLO_MIN(slice->first_row + slice->rows - request->first_row, HOLO_VECTOR_ROWS);
    request->zone = reader->page_zones == NULL
                        ? reader->zone
                        : holo_parquet_rows_zone(&reader->flat.column, reader->page_zones,
                                                 request->first_row, (uint32_t)rows);
}

HoloZone holo_parquet_reader_zone(HoloParquetReader *reader, uint32_t vector_index)
{
    if (reader->is_prepared && reader->has_tried_page_zones && reader->page_zones == NULL)
        return reader->zone;
    Request request = {.reader = reader};
    serve(find_zone, &request, vector_index);
    return request.zone;
}

static void parse_texts(void *argument)
{
    Request *request = argument;
    HoloVector *vector = &request->vector;
    holo_lake_parse(request->reader->slice.type, (HoloBytes *)vector->bytes, vector->nulls,
                    vector->is_constant ? 1 : vector->count, request->arena);
}

static void read_vector(void *argument)
{
    Request *request = argument;
    HoloParquetReader *reader = request->reader;
    HoloLakeType type = reader->slice.type;
    prepare(reader);
    if (reader->is_constant) {
        request->vector = holo_vector_constant(holo_lake_representation(type),
                                               reader->zone.has_values ? &reader->zone.min : NULL,
                                               request->rows->count, request->arena);
        return;
    }
    request->vector = is_flat(reader) ? holo_flat_reader_read(&reader->flat, request->first_row,
                                                              request->rows, request->arena)
                                      : holo_nested_reader_read(&reader->nested, request->first_row,
                                                                request->rows, request->arena);
    if (!type.is_array && type.kind != HOLO_LAKE_JSONB)
        return;
    if (request->vector.dictionary != NULL)
        request->vector = holo_vector_flatten(&request->vector, request->arena);
    holo_host_call(parse_texts, request);
}

HoloVector holo_parquet_reader_read(HoloParquetReader *reader, uint32_t vector_index,
                                    const HoloSelection *rows, HoloArena *arena)
{
    Request request = {.reader = reader, .rows = rows, .arena = arena};
    serve(read_vector, &request, vector_index);
    return request.vector;
}
