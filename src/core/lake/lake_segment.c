#include "core/lake/lake_segment.h"

#include "core/base/hash.h"
#include "core/base/threads.h"
#include "core/lake/column_copy.h"
#include "core/segment/format.h"
#include "core/segment/methods.h"

#define COLUMNS_AT_ONCE 512

/* A stored checksum is chained over pieces of this size. */
#define CHECKSUM_STEP ((size_t)256 << 10)

typedef struct Lake {
    const HoloObject *object;
    uint32_t rows;
    const HoloLakeColumn *columns;
    _Atomic bool *is_verified; /* for each column */
} Lake;

/* How a column is being read. It is settled on first use, since that costs a look at the cache. */
typedef enum Way {
    UNSETTLED,
    AS_CONSTANT,
    AS_NATIVE,
    AS_PARQUET_FOR_NOW, /* no value has been read, so a copy may still be made */
    AS_PARQUET,
} Way;

typedef struct Reader {
    HoloRemoteReader remote;
    const Lake *lake;
    const HoloLakeColumn *column;
    HoloUse use;
    Way way;

    HoloArena *arena;
    HoloArena directory;
    HoloParquetReader *parquet; /* NULL until it is needed */
    HoloColumnReader *native;
    HoloSegmentFile stored; /* of a column that the object holds in native form */
    HoloColumnCopy copy;
} Reader;

static HoloByteRange range_of(const HoloLakeColumn *column)
{
    return column->source == HOLO_LAKE_PARQUET  ? holo_parquet_range(&column->parquet)
           : column->source == HOLO_LAKE_NATIVE ? column->own
                                                : (HoloByteRange){0};
}

static bool has_copy(const HoloLakeColumn *column)
{
    HoloColumnCopy copy = {0};
    return column->source == HOLO_LAKE_PARQUET && holo_copy_find(&copy, &column->parquet);
}

static bool is_in_folder(const Lake *lake)
{
    return holo_bucket_site(lake->object->bucket)->methods == &holo_folder_methods;
}

static bool is_near(void *context, uint32_t index)
{
    const Lake *lake = context;
    const HoloLakeColumn *column = &lake->columns[index];
    HoloByteRange range = range_of(column);
    return range.length == 0 || is_in_folder(lake) || has_copy(column) ||
           holo_object_is_near(lake->object, range);
}

static void prefetch(void *context, const uint32_t *columns, uint32_t count)
{
    const Lake *lake = context;
    HoloObjectRange ranges[COLUMNS_AT_ONCE];
    for (uint32_t next = 0; next < count;) {
        size_t taken = 0;
        for (; next < count && taken < COLUMNS_AT_ONCE; next++) {
            const HoloLakeColumn *column = &lake->columns[columns[next]];
            ranges[taken] = (HoloObjectRange){lake->object, range_of(column)};
            taken += ranges[taken].range.length > 0 && !is_in_folder(lake) && !has_copy(column);
        }
        holo_objects_prefetch(ranges, taken);
    }
}

static void read_stored(const HoloSegmentFile *file, uint64_t offset, size_t length, void *to)
{
    const Reader *reader = HOLO_CONTAINER(file, Reader, stored);
    holo_object_read(reader->lake->object,
                     (HoloByteRange){reader->column->own.offset + offset, length}, to);
}

static void use_native(Reader *reader, const HoloSegmentFile *file)
{
    holo_arena_reset(&reader->directory);
    const HoloSegment *segment = holo_segment_open(file, &reader->directory);
    if (holo_segment_columns(segment) != 1 || holo_segment_rows(segment) != reader->lake->rows ||
        holo_segment_summary(segment, 0)->type != reader->column->summary.type)
        holo_raise(HOLO_CORRUPT, "object \"%s\" is damaged: a column is not the one expected",
                   reader->lake->object->key);
    holo_column_reader_open(reader->native, segment, 0);
    reader->way = AS_NATIVE;
}

uint64_t holo_lake_checksum(HoloBytes bytes)
{
    uint64_t checksum = 0;
    for (size_t done = 0; done < bytes.length; done += CHECKSUM_STEP)
        checksum = holo_checksum(bytes.data + done, HOLO_MIN(bytes.length - done, CHECKSUM_STEP),
                                 checksum);
    return checksum;
}

/* zstd checks the pages alone: not their headers, their indexes or a native segment. */
static void verify_column(Reader *reader)
{
    const HoloObject *object = reader->lake->object;
    HoloByteRange range = reader->column->own;
    holo_arena_reset(&reader->directory);
    void *piece = holo_alloc(&reader->directory, HOLO_MIN(range.length, CHECKSUM_STEP));
    uint64_t checksum = 0;
    for (uint64_t done = 0; done < range.length; done += CHECKSUM_STEP) {
        holo_poll();
        size_t length = HOLO_MIN(range.length - done, CHECKSUM_STEP);
        holo_object_read(object, (HoloByteRange){range.offset + done, length}, piece);
        checksum = holo_checksum(piece, length, checksum);
    }
    if (checksum != reader->column->checksum)
        holo_raise(HOLO_CORRUPT, "object \"%s\" is damaged: a column has the wrong checksum",
                   holo_bucket_url(object->bucket, object->key, &reader->directory));
}

static void prefetch_column(Reader *reader)
{
    const Lake *lake = reader->lake;
    HoloObjectRange wanted = {lake->object, range_of(reader->column)};
    if (wanted.range.length > 0)
        holo_objects_prefetch(&wanted, 1);
    _Atomic bool *is_verified = &lake->is_verified[reader->column - lake->columns];
    if (reader->column->own.length > 0 && !*is_verified) {
        verify_column(reader);
        *is_verified = true;
    }
}

static void settle(Reader *reader)
{
    const HoloLakeColumn *column = reader->column;
    if (column->source == HOLO_LAKE_CONSTANT) {
        reader->way = AS_CONSTANT;
    } else if (column->source == HOLO_LAKE_NATIVE) {
        prefetch_column(reader);
        reader->stored = (HoloSegmentFile){column->own.length, read_stored};
        use_native(reader, &reader->stored);
    } else if (holo_copy_find(&reader->copy, &column->parquet)) {
        use_native(reader, &reader->copy.file);
    } else {
        prefetch_column(reader);
        if (reader->parquet == NULL)
            reader->parquet = holo_parquet_reader_create(reader->arena);
        holo_parquet_reader_open(reader->parquet, &column->parquet);
        reader->way = AS_PARQUET_FOR_NOW;
    }
}

static void settle_for_values(Reader *reader)
{
    if (reader->way == UNSETTLED)
        settle(reader);
    if (reader->way != AS_PARQUET_FOR_NOW)
        return;
    reader->way = AS_PARQUET;
    if (holo_copy_consider(&reader->copy, reader->use, &reader->column->summary, reader->parquet))
        use_native(reader, &reader->copy.file);
}

static void open_reader(HoloRemoteReader *self, void *context, uint32_t column, bool is_again)
{
    Reader *reader = (Reader *)self;
    reader->lake = context;
    reader->column = &reader->lake->columns[column];
    reader->use = is_again ? HOLO_USE_AGAIN : HOLO_USE_SCAN;
    reader->way = UNSETTLED;
}

static void close_reader(HoloRemoteReader *self)
{
    Reader *reader = (Reader *)self;
    if (reader->parquet != NULL)
        holo_parquet_reader_close(reader->parquet);
    holo_column_reader_close(reader->native);
    holo_output_free(&reader->copy.image);
    holo_arena_free(&reader->directory);
    reader->way = UNSETTLED;
}

static HoloZone vector_zone(HoloRemoteReader *self, uint32_t vector_index)
{
    Reader *reader = (Reader *)self;
    if (reader->column->is_recoded)
        return reader->column->summary.zone;
    if (reader->way == UNSETTLED)
        settle(reader);
    return reader->way == AS_NATIVE     ? holo_column_reader_zone(reader->native, vector_index)
           : reader->way == AS_CONSTANT ? reader->column->summary.zone
                                        : holo_parquet_reader_zone(reader->parquet, vector_index);
}

static HoloVector read_as_stored(Reader *reader, uint32_t vector_index, const HoloSelection *rows,
                                 HoloArena *arena)
{
    settle_for_values(reader);
    if (reader->way == AS_NATIVE)
        return holo_column_reader_read(reader->native, vector_index, rows, arena);
    if (reader->way == AS_PARQUET)
        return holo_parquet_reader_read(reader->parquet, vector_index, rows, arena);
    const HoloColumnSummary *summary = &reader->column->summary;
    return holo_vector_constant(summary->type, summary->zone.has_values ? &summary->zone.min : NULL,
                                rows->count, arena);
}

typedef struct Recoding {
    HoloVector vector;
    HoloArena *arena;
} Recoding;

static void recode(void *argument)
{
    Recoding *recoding = argument;
    HoloVector *vector = &recoding->vector;
    HoloBytes *values = HOLO_ARRAY(recoding->arena, HoloBytes, vector->count);
    memcpy(values, vector->bytes, vector->count * sizeof *values);
    holo_lake_parse((HoloLakeType){.kind = HOLO_LAKE_TEXT}, values, vector->nulls, vector->count,
                    recoding->arena);
    vector->bytes = values;
}

/* Copies stay in UTF-8, since databases of every encoding share them. */
static HoloVector read_vector(HoloRemoteReader *self, uint32_t vector_index,
                              const HoloSelection *rows, HoloArena *arena)
{
    Reader *reader = (Reader *)self;
    HoloVector vector = read_as_stored(reader, vector_index, rows, arena);
    if (!reader->column->is_recoded)
        return vector;
    Recoding recoding = {holo_vector_flatten(&vector, arena), arena};
    holo_host_call(recode, &recoding);
    return recoding.vector;
}

static HoloRemoteReader *create_reader(HoloArena *arena)
{
    Reader *reader = HOLO_NEW(arena, Reader);
    reader->remote = (HoloRemoteReader){open_reader, close_reader, vector_zone, read_vector};
    reader->arena = arena;
    reader->directory = holo_arena(arena->memory);
    reader->native = holo_column_reader_create(arena);
    reader->copy.memory = arena->memory;
    return &reader->remote;
}

typedef struct Lookup {
    Lake *lake;
    uint32_t column;
    uint32_t row;
    HoloArena *arena;
    HoloValue value;
    bool is_found;
} Lookup;

static void look_up_row(void *argument, HoloArena *scratch)
{
    Lookup *lookup = argument;
    HoloRemoteReader *reader = create_reader(scratch);
    uint32_t vector_index = lookup->row / HOLO_VECTOR_ROWS;
    HoloSelection rows;
    holo_select_none(&rows, holo_vector_span(lookup->lake->rows, vector_index));
    holo_set_bit(rows.bits, lookup->row % HOLO_VECTOR_ROWS);
    rows.count = 1;
    open_reader(reader, lookup->lake, lookup->column, false);
    ((Reader *)reader)->use = HOLO_USE_ROW;
    HoloVector vector = read_vector(reader, vector_index, &rows, scratch);
    vector = holo_vector_flatten(&vector, scratch);
    lookup->is_found = !holo_vector_is_null(&vector, 0);
    lookup->value = lookup->is_found
                        ? holo_value_copy(vector.type, holo_vector_value(&vector, 0), lookup->arena)
                        : holo_blank_value(vector.type);
}

static bool read_value(void *context, uint32_t column, uint32_t row, HoloArena *arena,
                       HoloValue *value)
{
    Lookup lookup = {.lake = context, .column = column, .row = row, .arena = arena};
    holo_with_scratch(look_up_row, &lookup);
    *value = lookup.value;
    return lookup.is_found;
}

/* A Bloom filter on S3 is left alone: asking it would take as long as fetching the column. */
static void ask_filter(void *argument, HoloArena *scratch)
{
    Lookup *lookup = argument;
    const HoloParquetSlice *slice = &lookup->lake->columns[lookup->column].parquet;
    HoloColumnCopy copy = {.memory = scratch->memory};
    if (holo_copy_find(&copy, slice))
        lookup->is_found =
            holo_segment_may_contain(holo_segment_open(&copy.file, scratch), 0, lookup->value);
    else if (is_in_folder(lookup->lake))
        lookup->is_found = holo_parquet_may_contain(slice, lookup->value);
}

static bool may_contain(void *context, uint32_t index, HoloValue value)
{
    Lookup lookup = {.lake = context, .column = index, .value = value};
    const HoloLakeColumn *column = &lookup.lake->columns[index];
    lookup.is_found = column->summary.zone.has_values;
    if (lookup.is_found && column->source == HOLO_LAKE_PARQUET && !column->is_recoded)
        holo_with_scratch(ask_filter, &lookup);
    return lookup.is_found;
}

const HoloSegment *holo_lake_segment(const HoloObject *object, uint32_t rows,
                                     const HoloLakeColumn *columns, uint32_t column_count,
                                     HoloArena *arena)
{
    static const HoloSegmentMethods methods = {is_near, prefetch, may_contain, read_value,
                                               create_reader};
    Lake *lake = HOLO_NEW(arena, Lake);
    *lake = (Lake){object, rows, columns, HOLO_ZEROS(arena, _Atomic bool, column_count)};
    HoloSegment *segment = holo_segment_define(&methods, lake, rows, column_count, arena);
    for (uint32_t i = 0; i < column_count; i++)
        holo_segment_set_summary(segment, i, columns[i].summary);
    return segment;
}
