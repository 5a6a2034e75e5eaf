/* Parquet's Thrift structures. The numbers are the field ids of parquet.thrift. */
#include "core/lake/parquet_write.h"
#include "core/vector/decimal.h"

#define MAX_DEPTH 8

/* Writes Thrift's compact protocol. The fields of a struct must come in order of id. */
typedef struct Thrift {
    HoloOutput *output;
    int depth;
    int last_ids[MAX_DEPTH];
} Thrift;

static void put_field(Thrift *thrift, int id, HoloThriftType type)
{
    holo_put_byte(thrift->output, (unsigned)(id - thrift->last_ids[thrift->depth]) << 4 | type);
    thrift->last_ids[thrift->depth] = id;
}

static void put_i32(Thrift *thrift, int id, int64_t value)
{
    put_field(thrift, id, HOLO_THRIFT_I32);
    holo_put_signed(thrift->output, value);
}

static void put_i64(Thrift *thrift, int id, uint64_t value)
{
    put_field(thrift, id, HOLO_THRIFT_I64);
    holo_put_signed(thrift->output, (int64_t)value);
}

static void put_bool(Thrift *thrift, int id, bool value)
{
    put_field(thrift, id, value ? HOLO_THRIFT_TRUE : HOLO_THRIFT_FALSE);
}

static void put_binary_element(Thrift *thrift, HoloBytes value)
{
    holo_put_varint(thrift->output, value.length);
    holo_put_bytes(thrift->output, value.data, value.length);
}

static void put_binary(Thrift *thrift, int id, HoloBytes value)
{
    put_field(thrift, id, HOLO_THRIFT_BINARY);
    put_binary_element(thrift, value);
}

static HoloBytes bytes_of(const char *text)
{
    return (HoloBytes){text, strlen(text)};
}

static void begin_list(Thrift *thrift, int id, HoloThriftType element, uint32_t count)
{
    put_field(thrift, id, HOLO_THRIFT_LIST);
    holo_put_byte(thrift->output, HOLO_MIN(count, 15) << 4 | element);
    if (count >= 15)
        holo_put_varint(thrift->output, count);
}

static void begin_element(Thrift *thrift)
{
    thrift->last_ids[++thrift->depth] = 0;
}

static void begin_struct(Thrift *thrift, int id)
{
    put_field(thrift, id, HOLO_THRIFT_STRUCT);
    begin_element(thrift);
}

static void end_struct(Thrift *thrift)
{
    holo_put_byte(thrift->output, HOLO_THRIFT_STOP);
    thrift->depth--;
}

static void put_empty_struct(Thrift *thrift, int id)
{
    begin_struct(thrift, id);
    end_struct(thrift);
}

bool holo_parquet_is_string(HoloLakeType type)
{
    return type.kind == HOLO_LAKE_TEXT || type.kind == HOLO_LAKE_JSONB ||
           (type.kind == HOLO_LAKE_NUMERIC && type.precision == 0);
}

HoloParquetPhysical holo_parquet_physical_of(HoloLakeType type)
{
    if (holo_parquet_is_string(type))
        return HOLO_PARQUET_BYTE_ARRAY;
    switch (type.kind) {
    case HOLO_LAKE_BOOLEAN:
        return HOLO_PARQUET_BOOLEAN;
    case HOLO_LAKE_SMALLINT:
    case HOLO_LAKE_INTEGER:
    case HOLO_LAKE_DATE:
        return HOLO_PARQUET_INT32;
    case HOLO_LAKE_REAL:
        return HOLO_PARQUET_FLOAT;
    case HOLO_LAKE_DOUBLE:
        return HOLO_PARQUET_DOUBLE;
    case HOLO_LAKE_NUMERIC:
        return type.precision <= 9    ? HOLO_PARQUET_INT32
               : type.precision <= 18 ? HOLO_PARQUET_INT64
                                      : HOLO_PARQUET_FIXED_BYTES;
    case HOLO_LAKE_UUID:
        return HOLO_PARQUET_FIXED_BYTES;
    case HOLO_LAKE_BYTEA:
        return HOLO_PARQUET_BYTE_ARRAY;
    default:
        return HOLO_PARQUET_INT64;
    }
}

uint32_t holo_parquet_fixed_length(HoloLakeType type)
{
    uint32_t length = 1;
    while (length < 16 && (type.kind == HOLO_LAKE_UUID ||
                           holo_powers_of_ten[type.precision] >> (8 * length - 1) != 0))
        length++;
    return length;
}

void holo_parquet_put_page_header(HoloOutput *output, HoloParquetPageType type,
                                  HoloParquetEncoding encoding, uint32_t count, size_t size,
                                  size_t compressed_size)
{
    Thrift thrift = {.output = output};
    put_i32(&thrift, 1, type);
    put_i32(&thrift, 2, (int64_t)size);
    put_i32(&thrift, 3, (int64_t)compressed_size);
    begin_struct(&thrift, type == HOLO_PARQUET_DATA_PAGE ? 5 : 7);
    put_i32(&thrift, 1, count);
    put_i32(&thrift, 2, encoding);
    if (type == HOLO_PARQUET_DATA_PAGE) {
        put_i32(&thrift, 3, HOLO_PARQUET_RLE);
        put_i32(&thrift, 4, HOLO_PARQUET_RLE);
    }
    end_struct(&thrift);
    end_struct(&thrift);
}

static bool is_float(const HoloParquetChunk *chunk)
{
    HoloLakeKind kind = chunk->column->type.kind;
    return kind == HOLO_LAKE_REAL || kind == HOLO_LAKE_DOUBLE;
}

static bool is_null_page(const HoloParquetPage *page)
{
    return page->statistics.null_count == page->rows;
}

static bool can_index_column(const HoloParquetChunk *chunk)
{
    for (uint32_t page = 0; page < chunk->page_count; page++)
        if (!chunk->pages[page].statistics.has_bounds && !is_null_page(&chunk->pages[page]))
            return false;
    return true;
}

static void put_page_bounds(Thrift *thrift, int id, const HoloParquetChunk *chunk, bool is_max)
{
    begin_list(thrift, id, HOLO_THRIFT_BINARY, chunk->page_count);
    for (uint32_t page = 0; page < chunk->page_count; page++) {
        const HoloParquetStatistics *statistics = &chunk->pages[page].statistics;
        put_binary_element(thrift, !statistics->has_bounds ? holo_empty_bytes
                                   : is_max                ? statistics->max
                                                           : statistics->min);
    }
}

static void put_column_index(HoloOutput *output, const HoloParquetChunk *chunk)
{
    Thrift thrift = {.output = output};
    begin_list(&thrift, 1, HOLO_THRIFT_TRUE, chunk->page_count);
    for (uint32_t page = 0; page < chunk->page_count; page++)
        holo_put_byte(output,
                      is_null_page(&chunk->pages[page]) ? HOLO_THRIFT_TRUE : HOLO_THRIFT_FALSE);
    put_page_bounds(&thrift, 2, chunk, false);
    put_page_bounds(&thrift, 3, chunk, true);
    put_i32(&thrift, 4, 0); /* the pages are in no known order */
    begin_list(&thrift, 5, HOLO_THRIFT_I64, chunk->page_count);
    for (uint32_t page = 0; page < chunk->page_count; page++)
        holo_put_signed(output, chunk->pages[page].statistics.null_count);
    if (is_float(chunk)) {
        begin_list(&thrift, 8, HOLO_THRIFT_I64, chunk->page_count);
        for (uint32_t page = 0; page < chunk->page_count; page++)
            holo_put_signed(output, chunk->pages[page].statistics.nan_count);
    }
    end_struct(&thrift);
}

static void put_offset_index(HoloOutput *output, const HoloParquetChunk *chunk)
{
    Thrift thrift = {.output = output};
    uint64_t offset = chunk->offset + chunk->dictionary_size;
    begin_list(&thrift, 1, HOLO_THRIFT_STRUCT, chunk->page_count);
    for (uint32_t page = 0; page < chunk->page_count; page++) {
        begin_element(&thrift);
        put_i64(&thrift, 1, offset);
        put_i32(&thrift, 2, (int64_t)chunk->pages[page].size);
        put_i64(&thrift, 3, chunk->pages[page].first_row);
        end_struct(&thrift);
        offset += chunk->pages[page].size;
    }
    end_struct(&thrift);
}

/* The indexes follow their chunk, so that one request brings all three. */
void holo_parquet_place(HoloParquetChunk *chunk, uint64_t offset)
{
    HoloOutput *output = &chunk->bytes;
    chunk->offset = offset;
    chunk->pages_size = output->size;
    if (can_index_column(chunk))
        put_column_index(output, chunk);
    chunk->column_index_size = output->size - chunk->pages_size;
    put_offset_index(output, chunk);
    chunk->offset_index_size = output->size - chunk->pages_size - chunk->column_index_size;
}

static void put_statistics(Thrift *thrift, const HoloParquetChunk *chunk)
{
    const HoloParquetStatistics *statistics = &chunk->statistics;
    put_i64(thrift, 3, statistics->null_count);
    if (statistics->has_bounds) {
        put_binary(thrift, 5, statistics->max);
        put_binary(thrift, 6, statistics->min);
        put_bool(thrift, 7, statistics->is_exact);
        put_bool(thrift, 8, statistics->is_exact);
    }
    if (is_float(chunk))
        put_i64(thrift, 9, statistics->nan_count);
}

static void put_page_count(Thrift *thrift, HoloParquetPageType type, HoloParquetEncoding encoding,
                           uint32_t count)
{
    begin_element(thrift);
    put_i32(thrift, 1, type);
    put_i32(thrift, 2, encoding);
    put_i32(thrift, 3, count);
    end_struct(thrift);
}

static void put_column_metadata(Thrift *thrift, const HoloParquetChunk *chunk)
{
    bool has_dictionary = chunk->dictionary_size > 0;
    put_i32(thrift, 1, holo_parquet_physical_of(chunk->column->type));
    begin_list(thrift, 2, HOLO_THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary)
        holo_put_signed(thrift->output, HOLO_PARQUET_PLAIN);
    holo_put_signed(thrift->output, HOLO_PARQUET_RLE);
    holo_put_signed(thrift->output, chunk->encoding);
    begin_list(thrift, 3, HOLO_THRIFT_BINARY, 1);
    put_binary_element(thrift, bytes_of(chunk->column->name));
    put_i32(thrift, 4, HOLO_PARQUET_ZSTD);
    put_i64(thrift, 5, chunk->rows);
    put_i64(thrift, 6, chunk->uncompressed_size);
    put_i64(thrift, 7, chunk->pages_size);
    put_i64(thrift, 9, chunk->offset + chunk->dictionary_size);
    if (has_dictionary)
        put_i64(thrift, 11, chunk->offset);
    begin_struct(thrift, 12);
    put_statistics(thrift, chunk);
    end_struct(thrift);

    /* From these a reader learns that the dictionary has every value. */
    if (has_dictionary) {
        begin_list(thrift, 13, HOLO_THRIFT_STRUCT, 2);
        put_page_count(thrift, HOLO_PARQUET_DICTIONARY_PAGE, HOLO_PARQUET_PLAIN, 1);
        put_page_count(thrift, HOLO_PARQUET_DATA_PAGE, chunk->encoding, chunk->page_count);
    }
}

static void put_chunk(Thrift *thrift, const HoloParquetChunk *chunk)
{
    uint64_t end = chunk->offset + chunk->pages_size;
    begin_element(thrift);
    put_i64(thrift, 2, 0);
    begin_struct(thrift, 3);
    put_column_metadata(thrift, chunk);
    end_struct(thrift);
    put_i64(thrift, 4, end + chunk->column_index_size);
    put_i32(thrift, 5, (int64_t)chunk->offset_index_size);
    if (chunk->column_index_size > 0) {
        put_i64(thrift, 6, end);
        put_i32(thrift, 7, (int64_t)chunk->column_index_size);
    }
    end_struct(thrift);
}

void holo_parquet_put_group(HoloOutput *output, HoloParquetChunk *const *chunks, uint32_t count,
                            uint32_t rows)
{
    Thrift thrift = {.output = output};
    uint64_t size = 0;
    uint64_t compressed_size = 0;
    begin_list(&thrift, 1, HOLO_THRIFT_STRUCT, count);
    for (uint32_t index = 0; index < count; index++) {
        put_chunk(&thrift, chunks[index]);
        size += chunks[index]->uncompressed_size;
        compressed_size += chunks[index]->pages_size;
    }
    put_i64(&thrift, 2, size);
    put_i64(&thrift, 3, rows);
    if (count > 0)
        put_i64(&thrift, 5, chunks[0]->offset);
    put_i64(&thrift, 6, compressed_size);
    end_struct(&thrift);
}

typedef struct Annotation {
    HoloParquetLogical logical;
    HoloParquetConverted converted;
} Annotation;

static Annotation annotation_of(HoloLakeType type)
{
    if (holo_parquet_is_string(type))
        return (Annotation){HOLO_LOGICAL_STRING, HOLO_CONVERTED_UTF8};
    switch (type.kind) {
    case HOLO_LAKE_SMALLINT:
        return (Annotation){HOLO_LOGICAL_INTEGER, HOLO_CONVERTED_INT_16};
    case HOLO_LAKE_NUMERIC:
        return (Annotation){HOLO_LOGICAL_DECIMAL, HOLO_CONVERTED_DECIMAL};
    case HOLO_LAKE_DATE:
        return (Annotation){HOLO_LOGICAL_DATE, HOLO_CONVERTED_DATE};
    case HOLO_LAKE_TIME:
        return (Annotation){HOLO_LOGICAL_TIME, HOLO_CONVERTED_TIME_MICROS};
    case HOLO_LAKE_TIMESTAMP:
    case HOLO_LAKE_TIMESTAMPTZ:
        return (Annotation){HOLO_LOGICAL_TIMESTAMP, HOLO_CONVERTED_TIMESTAMP_MICROS};
    case HOLO_LAKE_UUID:
        return (Annotation){HOLO_LOGICAL_UUID, HOLO_CONVERTED_NONE};
    default:
        return (Annotation){HOLO_LOGICAL_NONE, HOLO_CONVERTED_NONE};
    }
}

static void put_logical_type(Thrift *thrift, HoloParquetLogical logical, HoloLakeType type)
{
    begin_struct(thrift, (int)logical);
    if (logical == HOLO_LOGICAL_INTEGER) {
        put_field(thrift, 1, HOLO_THRIFT_I8);
        holo_put_byte(thrift->output, 16);
        put_bool(thrift, 2, true);
    } else if (logical == HOLO_LOGICAL_DECIMAL) {
        put_i32(thrift, 1, type.scale);
        put_i32(thrift, 2, type.precision);
    } else if (logical == HOLO_LOGICAL_TIME || logical == HOLO_LOGICAL_TIMESTAMP) {
        put_bool(thrift, 1, type.kind == HOLO_LAKE_TIMESTAMPTZ);
        begin_struct(thrift, 2);
        put_empty_struct(thrift, HOLO_PARQUET_MICROS);
        end_struct(thrift);
    }
    end_struct(thrift);
}

static void put_schema_element(Thrift *thrift, const HoloParquetColumn *column)
{
    HoloParquetPhysical physical = holo_parquet_physical_of(column->type);
    Annotation annotation = annotation_of(column->type);
    begin_element(thrift);
    put_i32(thrift, 1, physical);
    if (physical == HOLO_PARQUET_FIXED_BYTES)
        put_i32(thrift, 2, holo_parquet_fixed_length(column->type));
    put_i32(thrift, 3, column->is_required ? HOLO_PARQUET_REQUIRED : HOLO_PARQUET_OPTIONAL);
    put_binary(thrift, 4, bytes_of(column->name));
    if (annotation.converted != HOLO_CONVERTED_NONE)
        put_i32(thrift, 6, annotation.converted);
    if (annotation.logical == HOLO_LOGICAL_DECIMAL) {
        put_i32(thrift, 7, column->type.scale);
        put_i32(thrift, 8, column->type.precision);
    }
    put_i32(thrift, 9, column->id);
    if (annotation.logical != HOLO_LOGICAL_NONE) {
        begin_struct(thrift, 10);
        put_logical_type(thrift, annotation.logical, column->type);
        end_struct(thrift);
    }
    end_struct(thrift);
}

void holo_parquet_put_footer(HoloOutput *output, const HoloParquetFooter *footer)
{
    Thrift thrift = {.output = output};
    put_i32(&thrift, 1, 1);
    begin_list(&thrift, 2, HOLO_THRIFT_STRUCT, footer->column_count + 1);
    begin_element(&thrift);
    put_binary(&thrift, 4, bytes_of("table"));
    put_i32(&thrift, 5, footer->column_count);
    end_struct(&thrift);
    for (uint32_t index = 0; index < footer->column_count; index++)
        put_schema_element(&thrift, &footer->columns[index]);
    put_i64(&thrift, 3, footer->rows);
    begin_list(&thrift, 4, HOLO_THRIFT_STRUCT, footer->group_count);
    holo_put_bytes(output, footer->groups.data, footer->groups.length);

    /* parquet-java distrusts the statistics of a writer whose name it cannot parse. */
    put_binary(&thrift, 6, bytes_of("holo version 0.1.0"));
    begin_list(&thrift, 7, HOLO_THRIFT_STRUCT, footer->column_count);
    for (uint32_t index = 0; index < footer->column_count; index++) {
        begin_element(&thrift);
        put_empty_struct(&thrift, HOLO_PARQUET_TYPE_ORDER);
        end_struct(&thrift);
    }
    end_struct(&thrift);
}
