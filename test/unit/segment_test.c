/* Columns of every shape come back from each layout as they went in, however they are read. */
#include "core/base/simd.h"
#include "core/segment/format.h"
#include "unit/shapes.h"

static HoloMemory *memory;
static HoloColumnReader *reader;
static HoloLayout layout;

static void check_zone(const HoloVector *column, uint32_t first, uint32_t count, HoloZone zone,
                       HoloArena *arena)
{
    bool has_nulls = false;
    bool has_values = false;
    bool holds_min = false;
    bool holds_max = false;
    for (uint32_t row = first; row < first + count; row++) {
        bool is_null = holo_vector_is_null(column, row);
        has_nulls |= is_null;
        has_values |= !is_null;
        if (is_null || !zone.has_bounds)
            continue;
        HoloValue value = holo_vector_value(column, row);
        CHECK(holo_value_compare(column->type, NULL, zone.min, value) <= 0);
        CHECK(holo_value_compare(column->type, NULL, value, zone.max) <= 0);
        holds_min |= is_same(column->type, zone.min, value, arena);
        holds_max |= is_same(column->type, zone.max, value, arena);
    }
    CHECK(zone.has_nulls == has_nulls && zone.has_values == has_values);
    CHECK(!zone.has_bounds || column->type == HOLO_BYTES || (holds_min && holds_max));
    CHECK(zone.has_bounds == has_values || column->type >= HOLO_DECIMAL);
}

static void check_dictionary(const HoloVector *vector, const HoloBytes *strings, HoloArena *arena)
{
    HoloDictionary *dictionary = vector->dictionary;
    int64_t lengths[HOLO_VECTOR_ROWS];
    dictionary->measure(dictionary, vector->codes, vector->count, lengths);
    for (uint32_t row = 0; row < vector->count; row++) {
        CHECK((size_t)lengths[row] == strings[row].length);
        for (size_t at = 0; dictionary->is_ascii && at < strings[row].length; at++)
            CHECK((uint8_t)strings[row].data[at] < 128);
    }
    uint32_t code;
    HoloBytes wanted =
        holo_bytes_copy(arena, strings[vector->count / 2].data, strings[vector->count / 2].length);
    CHECK(dictionary->find(dictionary, wanted, &code) && code == vector->codes[vector->count / 2]);
    if (wanted.length == 0)
        return;
    ((char *)wanted.data)[wanted.length - 1] ^= 1;
    HoloBytes found = wanted;
    if (dictionary->find(dictionary, wanted, &code))
        dictionary->fetch(dictionary, &code, 1, arena, &found);
    CHECK(holo_bytes_equal(found, wanted));
}

static void check_read(const HoloVector *column, uint32_t vector_index, const HoloSelection *rows,
                       HoloArena *arena)
{
    HoloVector vector = holo_column_reader_read(reader, vector_index, rows, arena);
    CHECK(vector.type == column->type && vector.count == rows->count);
    CHECK(vector.type != HOLO_INT || vector.has_range);
    CHECK(vector.type != HOLO_BYTES || layout == HOLO_LAYOUT_ROWS ||
          vector.is_constant != (vector.dictionary != NULL));
    check_vector_range(&vector);
    HoloVector flat = holo_vector_flatten(&vector, arena);
    if (vector.dictionary != NULL)
        check_dictionary(&vector, flat.bytes, arena);
    uint32_t index = 0;
    uint32_t nulls = 0;
    HOLO_FOR_EACH_BIT (position, rows->bits, HOLO_VECTOR_WORDS) {
        size_t row = (size_t)vector_index * HOLO_VECTOR_ROWS + position;
        bool is_null = holo_vector_is_null(column, row);
        CHECK(holo_vector_is_null(&flat, index) == is_null);
        CHECK(is_null || is_same(column->type, holo_vector_value(&flat, index),
                                 holo_vector_value(column, row), arena));
        nulls += is_null;
        index++;
    }
    CHECK((vector.nulls != NULL) == (nulls > 0));
    CHECK(nulls == 0 || index % 64 == 0 || flat.nulls[index / 64] >> (index % 64) == 0);
}

static void check_lookups(const HoloVector *column, const HoloSegment *segment, uint32_t number,
                          uint64_t *random, HoloArena *arena)
{
    for (int probe = 0; probe < 3; probe++) {
        uint32_t row = probe == 0 ? column->count - 1 : random_below(random, column->count);
        HoloValue value;
        bool is_found = holo_segment_value(segment, number, row, arena, &value);
        CHECK(is_found == !holo_vector_is_null(column, row));
        CHECK(!is_found || is_same(column->type, value, holo_vector_value(column, row), arena));
    }
    if (column->type == HOLO_INT || column->type == HOLO_BYTES)
        for (uint32_t row = 0; row < column->count; row++)
            CHECK(holo_vector_is_null(column, row) ||
                  holo_segment_may_contain(segment, number, holo_vector_value(column, row)));
}

static void check_column(const HoloVector *column, const HoloSegment *segment, uint32_t number,
                         uint64_t *random)
{
    static const uint64_t sparsities[] = {2, 5, 15, 20, 100, 5000};
    HoloArena arena = holo_arena(memory);
    uint32_t vectors = holo_vector_count(column->count);
    check_zone(column, 0, column->count, holo_segment_summary(segment, number)->zone, &arena);
    for (int level = HOLO_SIMD_PORTABLE; level <= HOLO_SIMD_AVX512; level++) {
        holo_simd_choose((HoloSimd)level);
        holo_column_reader_open(reader, segment, number);
        for (uint32_t step = 0; step < 2 * vectors; step++) {
            /* Some rows of any vector, and then a scan. */
            bool is_scan = step >= vectors;
            uint32_t index = is_scan ? step - vectors : random_below(random, vectors);
            HoloSelection rows;
            holo_select_all(&rows, holo_vector_span(column->count, index));
            if (!is_scan)
                draw_selection(&rows, rows.span, sparsities[random_below(random, 6)], random);
            check_read(column, index, &rows, &arena);
            if (is_scan && level == HOLO_SIMD_PORTABLE)
                check_zone(column, index * HOLO_VECTOR_ROWS, rows.span,
                           holo_column_reader_zone(reader, index), &arena);
            holo_arena_reset(&arena);
        }
    }
    check_lookups(column, segment, number, random, &arena);
    holo_arena_free(&arena);
}

/* Whole rows and parts of rows, with one lookup for them all. */
static void check_rows(const HoloVector *columns, const MemoryFile *file, uint64_t *random)
{
    HoloArena lasting = holo_arena(memory);
    HoloArena arena = holo_arena(memory);
    MemoryViewer viewer = memory_viewer(file);
    const HoloSegment *segment = holo_segment_open(&file->file, &lasting);
    HoloLookup *lookup = holo_lookup_create(segment, &viewer.viewer, &lasting);
    uint32_t count = holo_segment_columns(segment);
    CHECK(count > 0);
    HoloValue *values = HOLO_ZEROS(&lasting, HoloValue, count);
    bool *nulls = HOLO_ZEROS(&lasting, bool, count);
    bool *is_wanted = HOLO_ZEROS(&lasting, bool, count);
    for (uint32_t probe = 0; probe < HOLO_MIN(3 * columns[0].count, 200); probe++) {
        uint32_t row = (uint32_t)random_below(random, columns[0].count);
        HoloColumnSet set = {(uint32_t)random_below(random, count) * (probe % 2), count, is_wanted};
        for (uint32_t column = 0; column < count; column++)
            is_wanted[column] = probe % 3 == 0 || random_below(random, 2) == 0;
        holo_simd_choose((HoloSimd)(probe % 3));
        holo_lookup_prefetch(lookup, row, set, (int)probe % HOLO_PREFETCH_STEPS);
        holo_lookup_read(lookup, row, set, &arena, values, nulls);
        for (uint32_t index = set.from; index < count; index++) {
            const HoloVector *column = &columns[index];
            CHECK(!is_wanted[index] || nulls[index] == holo_vector_is_null(column, row));
            CHECK(!is_wanted[index] || nulls[index] ||
                  is_same(column->type, values[index], holo_vector_value(column, row), &arena));
        }
        holo_arena_reset(&arena);
    }
    holo_arena_free(&arena);
    holo_arena_free(&lasting);
}

/* Readers that share their records take the columns in any order, and any rows of each. */
static void check_shared_readers(const HoloVector *columns, const HoloSegment *segment,
                                 uint64_t *random)
{
    HoloArena lasting = holo_arena(memory);
    HoloArena arena = holo_arena(memory);
    HoloColumnReader *alone = reader;
    HoloColumnReader *first = NULL;
    uint32_t count = holo_segment_columns(segment);
    uint32_t vectors = holo_vector_count(columns[0].count);
    HoloColumnReader **readers = HOLO_ARRAY(&lasting, HoloColumnReader *, count);
    for (uint32_t column = 0; column < count; column++) {
        readers[column] = holo_column_reader_join(&first, &lasting);
        holo_column_reader_open(readers[column], segment, column);
    }
    CHECK(count > 0 && vectors > 0);
    for (uint32_t step = 0; step < 3 * count; step++) {
        uint32_t index = step / count % vectors;
        uint32_t column = (uint32_t)random_below(random, count);
        HoloSelection rows;
        draw_selection(&rows, holo_vector_span(columns[0].count, index), 4 << step % 8, random);
        reader = readers[column];
        check_read(&columns[column], index, &rows, &arena);
        holo_arena_reset(&arena);
    }
    for (uint32_t column = 0; column < count; column++)
        holo_column_reader_close(readers[column]);
    reader = alone;
    holo_arena_free(&arena);
    holo_arena_free(&lasting);
}

/* The image may depend on neither the instruction set nor the number of threads. */
static const HoloSegment *round_trip(const HoloVector *columns, uint32_t count, uint64_t seed,
                                     HoloArena *arena)
{
    holo_simd_choose(HOLO_SIMD_AVX512);
    MemoryFile *file = encode_in_layout(layout, columns, count, 1, arena);
    holo_simd_choose(seed % 2 == 0 ? HOLO_SIMD_PORTABLE : HOLO_SIMD_AVX2);
    MemoryFile *again = encode_in_layout(layout, columns, count, 3, arena);
    CHECK(again->file.size == file->file.size);
    CHECK(memcmp(again->data, file->data, file->file.size) == 0);

    HoloSegment *segment = holo_segment_open(&file->file, arena);
    CHECK(holo_segment_rows(segment) == columns[0].count);
    CHECK(holo_segment_columns(segment) == count);
    for (uint32_t column = 0; column < count; column++)
        check_column(&columns[column], segment, column, &seed);
    check_rows(columns, file, &seed);
    check_shared_readers(columns, segment, &seed);
    return segment;
}

static void test_every_shape(uint64_t seed, uint32_t rows)
{
    for (int type = HOLO_INT; type <= HOLO_BYTES; type++) {
        HoloArena arena = holo_arena(memory);
        HoloVector columns[INTEGER_KINDS];
        uint32_t count = kinds_of((HoloType)type);
        for (unsigned kind = 0; kind < count; kind++) {
            unsigned pattern = random_below(&seed, 2) * random_below(&seed, NULL_PATTERNS);
            columns[kind] = draw_column((HoloType)type, new_shape(kind, random_word(&seed)),
                                        pattern, rows, &arena);
        }
        round_trip(columns, count, seed, &arena);
        holo_arena_free(&arena);
    }
}

static void test_every_width(void)
{
    HoloArena arena = holo_arena(memory);
    for (unsigned width = 1; width <= 64; width++) {
        Shape shape = new_shape(0, width);
        shape.width = width;
        shape.step = width % 2 == 0 || width > 60 ? 1 : 3;
        HoloVector column = draw_column(HOLO_INT, shape, 0, 300 + width, &arena);
        round_trip(&column, 1, width, &arena);
    }
    holo_arena_free(&arena);
}

static void test_full_segment(void)
{
    HoloArena arena = holo_arena(memory);
    int64_t *pairs = HOLO_ARRAY(&arena, int64_t, HOLO_SEGMENT_ROWS);
    HoloBytes *strings = HOLO_ARRAY(&arena, HoloBytes, HOLO_SEGMENT_ROWS);
    for (uint32_t row = 0; row < HOLO_SEGMENT_ROWS; row++) {
        char text[32];
        pairs[row] = (int64_t)holo_hash_word(holo_hash_word(row) % 50000);
        strings[row] = holo_bytes_copy(&arena, text, (size_t)sprintf(text, "row %u", row * 7919));
    }
    HoloVector columns[] = {
        {.type = HOLO_INT, .count = HOLO_SEGMENT_ROWS, .ints = pairs},
        {.type = HOLO_BYTES, .count = HOLO_SEGMENT_ROWS, .bytes = strings},
    };
    const HoloSegment *segment = round_trip(columns, 2, 1, &arena);
    CHECK(strstr(holo_segment_summary(segment, 0)->encoding, "dictionary") != NULL);
    CHECK(holo_segment_summary(segment, 1)->distinct_estimate == HOLO_SEGMENT_ROWS);
    holo_arena_free(&arena);
}

/* `count` values of about `length` bytes, of text or of noise. */
static void test_long_values(uint32_t count, size_t length, bool is_text)
{
    HoloArena arena = holo_arena(memory);
    HoloBytes *strings = HOLO_ARRAY(&arena, HoloBytes, count);
    uint64_t random = length;
    char *pattern = holo_alloc(&arena, 1000);
    add_noise(pattern, 1000, &random);
    for (uint32_t row = 0; row < count; row++) {
        char *text = holo_alloc(&arena, length + 1000);
        for (size_t at = 0; at < length; at += 1000)
            memcpy(text + at, pattern, 1000);
        add_noise(text, is_text ? 8 : length, &random);
        strings[row] = (HoloBytes){text, row == 1 ? 0 : length - row % 7};
    }
    HoloVector column = {.type = HOLO_BYTES, .count = count, .bytes = strings};
    const HoloSegment *segment = round_trip(&column, 1, length, &arena);
    CHECK((strstr(holo_segment_summary(segment, 0)->encoding, "zstd") != NULL) == is_text);
    holo_arena_free(&arena);
}

int main(int argc, char **argv)
{
    static const uint32_t sizes[] = {1, 2, 7, 17, 64, 65, 500, 2047, 2048, 2049, 4100, 7000};
    uint64_t rounds = argc > 1 ? strtoull(argv[1], NULL, 10) : 12;
    memory = holo_memory_create((HoloMemoryLimits){0});
    HoloArena arena = holo_arena(memory);
    reader = holo_column_reader_create(&arena);

    for (uint64_t seed = 0; seed < rounds; seed++)
        for (layout = HOLO_LAYOUT_COLUMNS; layout <= HOLO_LAYOUT_ROWS; layout++)
            test_every_shape(seed, sizes[seed % (sizeof sizes / sizeof *sizes)]);
    for (layout = HOLO_LAYOUT_COLUMNS; layout <= HOLO_LAYOUT_ROWS; layout++) {
        test_every_width();
        test_long_values(3, 2500000, true);
        test_long_values(3, 100000, false);
    }
    layout = HOLO_LAYOUT_BOTH;
    test_every_shape(rounds, 900);
    test_full_segment();
    /* More than the reader's cache holds. */
    layout = HOLO_LAYOUT_COLUMNS;
    test_long_values(2500, 8000, true);

    holo_column_reader_close(reader);
    holo_arena_free(&arena);
    CHECK(holo_memory_used(memory) == 0);
    holo_memory_destroy(memory);
    return 0;
}
