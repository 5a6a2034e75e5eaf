#include "core/base/simd.h"
#include "core/lake/parquet_decimal.h"
#include "core/segment/format.h"
#include "unit/parquet_files.h"

#define FILES 400

static void check_in_zone(const HoloVector *expected, uint64_t row, HoloZone zone)
{
    if (holo_vector_is_null(expected, row)) {
        CHECK(zone.has_nulls);
        return;
    }
    HoloValue value = holo_vector_value(expected, row);
    CHECK(zone.has_values);
    CHECK(!zone.has_bounds || (holo_value_compare(expected->type, NULL, zone.min, value) <= 0 &&
                               holo_value_compare(expected->type, NULL, zone.max, value) >= 0));
}

static void check_summary(const HoloVector *expected, const HoloParquetSlice *slice,
                          HoloArena *arena)
{
    HoloColumnSummary summary = holo_parquet_summary(slice, arena);
    uint32_t nulls = 0;
    bool holds_min = false;
    bool holds_max = false;
    for (uint64_t row = slice->first_row; row < slice->first_row + slice->rows; row++) {
        check_in_zone(expected, row, summary.zone);
        nulls += holo_vector_is_null(expected, row);
        if (holo_vector_is_null(expected, row))
            continue;
        HoloValue value = holo_vector_value(expected, row);
        CHECK(row % 16 != 0 || holo_parquet_may_contain(slice, value));
        if (summary.zone.has_bounds) {
            holds_min |= is_same(summary.type, value, summary.zone.min, arena);
            holds_max |= is_same(summary.type, value, summary.zone.max, arena);
        }
    }
    CHECK(!summary.is_null_count_exact || summary.null_count == nulls);
    CHECK(!summary.zone.has_bounds || summary.zone.is_loose || (holds_min && holds_max));
}

static void check_values(const HoloVector *expected, uint64_t first_row, const HoloSelection *rows,
                         HoloVector vector, HoloArena *arena)
{
    CHECK(vector.count == rows->count && vector.type == expected->type);
    CHECK(vector.type != HOLO_INT || vector.has_range);
    check_vector_range(&vector);
    HoloVector flat = holo_vector_flatten(&vector, arena);
    uint32_t at = 0;
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span)) {
        bool is_null = holo_vector_is_null(expected, first_row + row);
        CHECK(holo_vector_is_null(&flat, at) == is_null);
        CHECK(is_null || is_same(flat.type, holo_vector_value(&flat, at),
                                 holo_vector_value(expected, first_row + row), arena));
        at++;
    }
    CHECK(flat.nulls == NULL || at % 64 == 0 || flat.nulls[at / 64] >> at % 64 == 0);
    if (vector.dictionary != NULL && vector.dictionary->find != NULL) {
        uint32_t code;
        int64_t length;
        vector.dictionary->measure(vector.dictionary, vector.codes, 1, &length);
        CHECK(vector.dictionary->find(vector.dictionary, flat.bytes[0], &code));
        CHECK(vector.dictionary->find == NULL || code == vector.codes[0]);
        CHECK((size_t)length == flat.bytes[0].length);
    }
}

/* A vector's first reading must outlast its second. */
static void check_vector(const TestFile *file, HoloParquetReader *reader,
                         const HoloParquetSlice *slice, uint32_t index, uint64_t *random,
                         HoloArena *arena)
{
    uint64_t first_row = slice->first_row + index * HOLO_VECTOR_ROWS;
    uint32_t span = holo_vector_span(slice->rows, index);
    HoloSelection rows[2];
    HoloVector vectors[2];
    for (size_t i = 0; i < 2; i++) {
        draw_selection(&rows[i], span, UINT64_C(1) << random_below(random, 4) * 3, random);
        vectors[i] = holo_parquet_reader_read(reader, index, &rows[i], arena);
        if (random_below(random, 4) != 0)
            continue;
        HoloZone zone = holo_parquet_reader_zone(reader, index);
        for (uint32_t row = 0; row < span; row++)
            check_in_zone(&file->expected, first_row + row, zone);
    }
    for (size_t i = 0; i < 2; i++)
        check_values(&file->expected, first_row, &rows[i], vectors[i], arena);
}

static HoloParquetSlice whole_field(const TestFile *file, HoloArena *arena)
{
    const HoloParquetFile *parquet = holo_parquet_open(&file->object, arena);
    return (HoloParquetSlice){
        .file = parquet, .type = parquet->fields[0].type, .rows = file->expected.count};
}

static void test_random_files(HoloArena *lasting)
{
    HoloParquetReader *reader = holo_parquet_reader_create(lasting);
    for (uint64_t seed = 0; seed < FILES; seed++) {
        uint64_t random = seed;
        HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
        holo_simd_choose((HoloSimd)random_below(&random, 3));
        Recipe recipe = draw_recipe(seed, seed % 3 == 0 ? 100 : 7000);
        TestFile file = make_file(recipe, &arena);
        HoloParquetSlice slice = whole_field(&file, &arena);
        CHECK(slice.type.kind ==
              (recipe.nesting == MAP ? HOLO_LAKE_JSONB : recipe.kind->type.kind));
        CHECK(slice.type.is_array == (recipe.nesting == LIST));
        for (int round = 0; round < 2; round++) {
            check_summary(&file.expected, &slice, &arena);
            holo_parquet_reader_open(reader, &slice);
            uint32_t vectors = holo_vector_count(slice.rows);
            for (uint32_t i = 0; i < vectors; i++)
                check_vector(&file, reader, &slice, random_below(&random, vectors), &random,
                             &arena);
            slice.first_row = random_below(&random, recipe.rows);
            slice.rows = 1 + random_below(&random, recipe.rows - slice.first_row);
        }
        if (seed % 8 == 0)
            holo_parquet_reader_close(reader);
        holo_memory_destroy(arena.memory);
    }
}

static Recipe long_recipe(Nesting nesting, bool has_index)
{
    return (Recipe){.kind = &leaf_kinds[2],
                    .nesting = nesting,
                    .rows = 16 * HOLO_VECTOR_ROWS,
                    .page_entries = 4000,
                    .keys = 16 * HOLO_VECTOR_ROWS,
                    .run_length = 1,
                    .is_rising = true,
                    .has_index = has_index};
}

static size_t bytes_to_read(TestFile *file, HoloParquetReader *reader, HoloParquetSlice slice,
                            uint32_t vector, HoloArena *arena)
{
    HoloSelection rows;
    holo_select_all(&rows, HOLO_VECTOR_ROWS);
    slice.first_row = vector * HOLO_VECTOR_ROWS;
    slice.rows = HOLO_VECTOR_ROWS;
    file->bytes_read = 0;
    holo_parquet_reader_open(reader, &slice);
    check_values(&file->expected, slice.first_row, &rows,
                 holo_parquet_reader_read(reader, 0, &rows, arena), arena);
    return file->bytes_read;
}

static void test_slices_cost_what_they_read(HoloArena *arena)
{
    for (int variant = 0; variant < 4; variant++) {
        Recipe recipe = long_recipe(variant / 2 == 0 ? OPTIONAL : LIST, variant % 2);
        TestFile file = make_file(recipe, arena);
        HoloParquetSlice slice = whole_field(&file, arena);
        HoloParquetReader *reader = holo_parquet_reader_create(arena);
        size_t size = holo_parquet_range(&slice).length;
        size_t last = bytes_to_read(&file, reader, slice, 15, arena);
        CHECK(!recipe.has_index || last < size / 4);
        size_t total = 0;
        for (uint32_t vector = 0; vector < 15; vector++)
            total += bytes_to_read(&file, reader, slice, vector, arena);
        CHECK(total < size * 3);
    }
}

static void test_pruning(HoloArena *arena)
{
    TestFile file = make_file(long_recipe(REQUIRED, true), arena);
    HoloParquetSlice slice = whole_field(&file, arena);
    HoloParquetReader *reader = holo_parquet_reader_create(arena);
    holo_parquet_reader_open(reader, &slice);
    HoloZone first = holo_parquet_reader_zone(reader, 0);
    HoloZone later = holo_parquet_reader_zone(reader, 8);
    CHECK(first.has_bounds && later.has_bounds && first.max.integer < later.min.integer);
    int passed = 0;
    for (int64_t i = 0; i < 100; i++)
        passed += holo_parquet_may_contain(&slice, (HoloValue){.integer = INT64_MAX - i});
    CHECK(passed < 10);
}

typedef struct Reading {
    HoloParquetSlice slice;
    HoloArena *arena;
} Reading;

static void read_first_vector(void *argument)
{
    const Reading *reading = argument;
    HoloParquetReader *reader = holo_parquet_reader_create(reading->arena);
    HoloSelection rows;
    holo_select_all(&rows, reading->slice.rows);
    holo_parquet_reader_open(reader, &reading->slice);
    holo_parquet_reader_read(reader, 0, &rows, reading->arena);
}

static void test_checksums(HoloArena *arena)
{
    Recipe recipe = long_recipe(REQUIRED, false);
    recipe.rows = recipe.keys = 100;
    recipe.has_checksums = true;
    TestFile file = make_file(recipe, arena);
    Reading reading = {whole_field(&file, arena), arena};
    HoloByteRange pages = holo_parquet_range(&reading.slice);
    file.data[pages.offset + pages.length - 1] ^= 1;
    HoloStatus status;
    CHECK(!holo_catch(read_first_vector, &reading, &status) && status.code == HOLO_CORRUPT);
    CHECK(strcmp(status.message, "damaged page (its checksum is wrong) in column \"x\" of Parquet "
                                 "file \"test.parquet\"") == 0);
}

static void open_footer(void *argument)
{
    const Maker *maker = argument;
    static const HoloObject object = {.key = "deep.parquet"};
    holo_parquet_open_footer(&object, bytes_of(&maker->file), maker->arena);
}

static HoloCode open_nested_structs(size_t depth, HoloArena *arena)
{
    Maker maker = {.recipe.kind = leaf_kinds, .arena = arena, .file = {.memory = arena->memory}};
    put_list(&maker.file, 2, HOLO_THRIFT_STRUCT, depth + 1);
    for (size_t level = 0; level <= depth; level++)
        put_node(&maker, HOLO_PARQUET_OPTIONAL, level < depth, HOLO_CONVERTED_NONE);
    put_list(&maker.file, 4, HOLO_THRIFT_STRUCT, 0);
    put_stop(&maker.file);
    HoloStatus status;
    return holo_catch(open_footer, &maker, &status) ? HOLO_OK : status.code;
}

static void test_limits(HoloArena *arena)
{
    CHECK(open_nested_structs(100, arena) == HOLO_OK);
    CHECK(open_nested_structs(101, arena) == HOLO_LIMIT_EXCEEDED);
    CHECK(open_nested_structs(100000, arena) == HOLO_LIMIT_EXCEEDED);

    Recipe recipe = long_recipe(REQUIRED, false);
    recipe.rows = recipe.keys = 100;
    recipe.codec = HOLO_PARQUET_LZO;
    TestFile file = make_file(recipe, arena);
    Reading reading = {whole_field(&file, arena), arena};
    HoloStatus status;
    CHECK(!holo_catch(read_first_vector, &reading, &status) && status.code == HOLO_UNSUPPORTED);
}

static void test_decimal_texts(HoloArena *arena)
{
    static const char *const texts[] = {
        "0",
        "0.000",
        "-1",
        "10000",
        "0.00001",
        "-0.10",
        "123456789012345678.9",
        "NaN",
        "Infinity",
        "-Infinity",
        "100000000000000000000000000000000000000000000000000",
        "-0.000000000000000000000000000000000000000000000000000000000000000000000001200",
        "9999999999999999999999999999999999999999.99999",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        HoloBytes text = holo_bytes_copy(arena, texts[i], strlen(texts[i]));
        HoloDecimal value = holo_parquet_decimal_of_text(text, arena);
        CHECK(holo_bytes_equal(holo_parquet_decimal_text(value, arena), text));
    }
    HoloDecimal widened = holo_parquet_decimal_of_units(-12345, (HoloParquetScales){2, 40}, arena);
    const char *wanted = "-123.4500000000000000000000000000000000000000";
    CHECK(holo_bytes_equal(holo_parquet_decimal_text(widened, arena),
                           (HoloBytes){wanted, strlen(wanted)}));
}

int main(void)
{
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    holo_lake_parse = keep_texts;
    test_random_files(&arena);
    test_slices_cost_what_they_read(&arena);
    test_pruning(&arena);
    test_checksums(&arena);
    test_limits(&arena);
    test_decimal_texts(&arena);
    holo_memory_destroy(arena.memory);
    return 0;
}
