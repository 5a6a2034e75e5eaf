/*
 * A damaged Parquet file raises an error that names it, or gives vectors that keep their promises.
 * The input picks one of many sound files and the damage to do. An input that starts as a Parquet
 * file does is read as one, so that a corpus of real files can be given too.
 */
#include "core/base/simd.h"
#include "core/segment/format.h"
#include "unit/parquet_files.h"

#define FILES 256
#define MOST_VISITED 3

typedef struct Run {
    TestFile file;
    HoloArena arena;
    uint64_t random;
} Run;

static const TestFile *sound_file(uint8_t number)
{
    static TestFile files[FILES];
    static HoloArena arena;
    if (arena.memory == NULL)
        arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    if (files[number].data == NULL)
        files[number] = make_file(draw_recipe(number, number % 8 == 0 ? 4000 : 150), &arena);
    return &files[number];
}

static void use_value(HoloType type, HoloValue value, HoloArena *arena)
{
    CHECK(is_same(type, value, holo_value_copy(type, value, arena), arena));
}

static void use_zone(HoloType type, HoloZone zone, HoloArena *arena)
{
    if (zone.has_bounds) {
        use_value(type, zone.min, arena);
        use_value(type, zone.max, arena);
    }
}

static void use_vector(HoloVector vector, HoloLakeType type, HoloArena *arena)
{
    CHECK(vector.type == holo_lake_representation(type));
    check_vector_range(&vector);
    for (uint32_t row = 0; vector.dictionary != NULL && row < vector.count; row++)
        CHECK(vector.codes[row] < vector.dictionary->count);
    HoloVector flat = holo_vector_flatten(&vector, arena);
    bool is_text = type.is_array || type.kind == HOLO_LAKE_TEXT || type.kind == HOLO_LAKE_JSONB;
    for (uint32_t row = 0; flat.type >= HOLO_DECIMAL && row < flat.count; row++) {
        use_value(flat.type, holo_vector_value(&flat, row), arena);
        if (holo_vector_is_null(&flat, row))
            continue;
        CHECK(!is_text || holo_lake_is_text(flat.bytes[row]));
        CHECK(is_text || type.kind != HOLO_LAKE_UUID || flat.bytes[row].length == 16);
    }
}

static HoloLakeType draw_type(Run *run, const HoloParquetFile *file, uint32_t field)
{
    HoloLakeType type = {.kind = (HoloLakeKind)random_below(&run->random, HOLO_LAKE_JSONB + 1),
                         .is_array = file->fields[field].type.is_array};
    if (type.kind == HOLO_LAKE_NUMERIC && random_below(&run->random, 2) == 0) {
        type.precision = 100;
        type.scale = (int16_t)random_below(&run->random, 50);
    }
    return holo_parquet_is_readable_as(file, field, type) ? type : file->fields[field].type;
}

static void read_slice(Run *run, HoloParquetReader *reader, const HoloParquetSlice *slice)
{
    HoloArena *arena = &run->arena;
    HoloColumnSummary summary = holo_parquet_summary(slice, arena);
    HoloByteRange range = holo_parquet_range(slice);
    CHECK(range.offset + range.length <= run->file.object.size);
    use_zone(summary.type, summary.zone, arena);
    holo_parquet_may_contain(slice, holo_blank_value(summary.type));
    holo_parquet_reader_open(reader, slice);
    uint32_t vectors = holo_vector_count(slice->rows);
    for (uint32_t i = 0; i < HOLO_MIN(vectors, MOST_VISITED); i++) {
        uint32_t index = random_below(&run->random, vectors);
        uint64_t sparsity = UINT64_C(1) << random_below(&run->random, 3) * 3;
        HoloSelection rows;
        draw_selection(&rows, holo_vector_span(slice->rows, index), sparsity, &run->random);
        if (random_below(&run->random, 2) == 0)
            use_zone(summary.type, holo_parquet_reader_zone(reader, index), arena);
        use_vector(holo_parquet_reader_read(reader, index, &rows, arena), slice->type, arena);
    }
}

static void read_file(void *argument)
{
    Run *run = argument;
    const HoloParquetFile *file = holo_parquet_open(&run->file.object, &run->arena);
    HoloParquetReader *reader = holo_parquet_reader_create(&run->arena);
    for (uint32_t i = 0; i < HOLO_MIN(file->field_count, MOST_VISITED) && file->group_count > 0;
         i++) {
        HoloParquetSlice slice = {.file = file,
                                  .group = random_below(&run->random, file->group_count),
                                  .field = random_below(&run->random, file->field_count)};
        slice.type = draw_type(run, file, slice.field);
        slice.rows = HOLO_MIN(file->group_rows[slice.group], HOLO_SEGMENT_ROWS);
        slice.first_row = file->group_rows[slice.group] - slice.rows;
        if (slice.rows > 0)
            read_slice(run, reader, &slice);
    }
    holo_parquet_reader_close(reader);
}

/* An edit is three bytes of place, and a byte to put there: near the start, in the footer or not.
 */
static void damage(TestFile *file, const uint8_t *edit)
{
    size_t place = edit[1] | (size_t)edit[2] << 8;
    if (edit[0] % 4 == 0)
        place = file->footer_start + place % (file->object.size - file->footer_start);
    else if (edit[0] % 4 == 1)
        place = edit[1];
    file->data[place % file->object.size] = (char)edit[3];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    bool is_file = size > 4 && memcmp(data, HOLO_PARQUET_MAGIC, 4) == 0;
    HoloMemory *memory = holo_memory_create((HoloMemoryLimits){.own = 64 << 20});
    Run run = {*sound_file(data[0]), holo_arena(memory),
               is_file ? holo_hash_bytes(data, size) : data[1]};
    holo_simd_choose((HoloSimd)(run.random % 3));
    holo_lake_parse = keep_texts;
    run.file.object.size = is_file ? size : run.file.object.size;
    run.file.data = memcpy(holo_alloc(&run.arena, run.file.object.size),
                           is_file ? (const char *)data : run.file.data, run.file.object.size);
    for (size_t at = 2; at + 4 <= size && !is_file; at += 4)
        damage(&run.file, data + at);

    HoloStatus status;
    if (!holo_catch(read_file, &run, &status) && status.code != HOLO_QUERY_MEMORY_LIMIT)
        CHECK(strstr(status.message, run.file.object.key) != NULL);
    holo_memory_destroy(memory);
    return 0;
}
