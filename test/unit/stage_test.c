/* A stage keeps the rows that it is given, and sorts them as a comparison of rows would. */
#include "core/base/simd.h"
#include "unit/shapes.h"

#define COLUMNS 5

static HoloMemory *memory;

/* It ties strings that differ, and fails on the blank of a NULL row. */
static int compare_lengths(const void *context, HoloBytes left, HoloBytes right)
{
    (void)context;
    CHECK(left.length > 0 && right.length > 0);
    return (left.length / 4 > right.length / 4) - (left.length / 4 < right.length / 4);
}

static int compare_rows(const HoloVector *columns, const HoloSortKey *keys, uint32_t key_count,
                        size_t left, size_t right)
{
    for (const HoloSortKey *key = keys; key < keys + key_count; key++) {
        const HoloVector *column = &columns[key->column];
        bool is_null = holo_vector_is_null(column, left);
        if (is_null != holo_vector_is_null(column, right))
            return is_null == key->nulls_first ? -1 : 1;
        int order =
            is_null ? 0
                    : holo_value_compare(column->type, &key->order, holo_vector_value(column, left),
                                         holo_vector_value(column, right));
        if (order != 0)
            return (order < 0) != key->descending ? -1 : 1;
    }
    return (left > right) - (left < right);
}

static void add_one_row(HoloStage *stage, const HoloVector *columns, uint32_t row)
{
    HoloValue values[COLUMNS + 1];
    bool nulls[COLUMNS + 1];
    for (uint32_t column = 0; column <= COLUMNS; column++) {
        values[column] = holo_vector_value(&columns[column], row);
        nulls[column] = holo_vector_is_null(&columns[column], row);
    }
    holo_stage_add_row(stage, values, nulls);
}

/* Stretches of 64 rows go in singly, or as vectors. */
static void fill(HoloStage *stage, const HoloVector *columns, uint64_t *random)
{
    for (uint32_t first = 0; first < columns[0].count; first += 64) {
        uint32_t count = HOLO_MIN(columns[0].count - first, 64);
        if (random_below(random, 2) == 0) {
            for (uint32_t row = first; row < first + count; row++)
                add_one_row(stage, columns, row);
            continue;
        }
        HoloVector slices[COLUMNS + 1];
        for (uint32_t column = 0; column <= COLUMNS; column++) {
            HoloVector slice = columns[column];
            slice.count = count;
            slice.values = (const char *)slice.values + first * holo_type_width(slice.type);
            slice.nulls = slice.nulls != NULL ? slice.nulls + first / 64 : NULL;
            slices[column] = slice;
        }
        holo_stage_add_vectors(stage, slices, count);
    }
}

/* The last column numbers the rows. */
static void test_sort(HoloStage *stage, const HoloType *types, uint32_t rows, uint64_t random)
{
    HoloArena arena = holo_arena(memory);
    HoloVector columns[COLUMNS + 1];
    HoloSortKey keys[COLUMNS];
    for (uint32_t column = 0; column < COLUMNS; column++) {
        unsigned kinds = types[column] == HOLO_BYTES ? 7 : kinds_of(types[column]);
        unsigned kind = column == COLUMNS - 1 ? 2 : random_below(&random, kinds);
        columns[column] = draw_column(types[column], new_shape(kind, random_word(&random)),
                                      random_below(&random, NULL_PATTERNS), rows, &arena);
        uint64_t word = random_word(&random);
        keys[column] = (HoloSortKey){word % COLUMNS, word >> 8 & 1, word >> 9 & 1, {0}};
        if (keys[column].column == COLUMNS - 1)
            keys[column].order.compare = compare_lengths;
    }
    int64_t *numbers = HOLO_ARRAY(&arena, int64_t, rows);
    for (uint32_t row = 0; row < rows; row++)
        numbers[row] = row;
    columns[COLUMNS] = (HoloVector){.type = HOLO_INT, .count = rows, .ints = numbers};

    uint32_t key_count = random_below(&random, COLUMNS + 1);
    holo_stage_clear(stage);
    fill(stage, columns, &random);
    holo_stage_sort(stage, keys, key_count);
    CHECK(holo_stage_rows(stage) == rows);

    const int64_t *order = holo_stage_column(stage, COLUMNS).ints;
    for (uint32_t row = 1; row < rows; row++)
        CHECK(compare_rows(columns, keys, key_count, order[row - 1], order[row]) < 0);
    for (uint32_t column = 0; column < COLUMNS; column++) {
        HoloVector staged = holo_stage_column(stage, column);
        for (uint32_t row = 0; row < rows; row++) {
            bool is_null = holo_vector_is_null(&columns[column], order[row]);
            CHECK(holo_vector_is_null(&staged, row) == is_null);
            CHECK(is_null || is_same(staged.type, holo_vector_value(&staged, row),
                                     holo_vector_value(&columns[column], order[row]), &arena));
        }
    }
    holo_arena_free(&arena);
}

static void test_filling_up(void)
{
    HoloArena arena = holo_arena(memory);
    HoloType type = HOLO_BYTES;
    HoloStage *stage = holo_stage_create(memory, &type, 1);
    HoloVector nulls = holo_vector_constant(type, NULL, HOLO_VECTOR_ROWS, &arena);
    while (!holo_stage_is_full(stage))
        holo_stage_add_vectors(stage, &nulls, HOLO_VECTOR_ROWS);
    CHECK(holo_stage_rows(stage) == HOLO_SEGMENT_ROWS);

    holo_stage_clear(stage);
    size_t length = HOLO_STAGE_BYTES / 8;
    HoloValue value = {.bytes = {holo_alloc_zero(&arena, length), length}};
    while (!holo_stage_is_full(stage))
        holo_stage_add_row(stage, &value, &(bool){false});
    CHECK(holo_stage_rows(stage) == 8 && holo_stage_column(stage, 0).nulls == NULL);
    holo_stage_destroy(stage);
    holo_arena_free(&arena);
}

/* As when a segment is converted after its table got a column with a long default. */
static void test_long_constant(void)
{
    enum {
        LENGTH = 10000,
        ROWS = 2 * HOLO_VECTOR_ROWS
    };
    HoloMemory *own = holo_memory_create((HoloMemoryLimits){.own = 4 << 20});
    HoloArena arena = holo_arena(own);
    HoloValue value = {.bytes = {memset(holo_alloc(&arena, LENGTH), 'x', LENGTH), LENGTH}};
    HoloVector constant = holo_vector_constant(HOLO_BYTES, &value, HOLO_VECTOR_ROWS, &arena);
    HoloStage *stage = holo_stage_create(own, &constant.type, 1);
    while (holo_stage_rows(stage) < ROWS)
        holo_stage_add_vectors(stage, &constant, HOLO_VECTOR_ROWS);
    CHECK(holo_stage_bytes(stage) >= (size_t)ROWS * LENGTH);
    HoloVector staged = holo_stage_column(stage, 0);
    for (uint32_t row = 0; row < ROWS; row++)
        CHECK(is_same(HOLO_BYTES, holo_vector_value(&staged, row), value, &arena));
    holo_memory_destroy(own);
}

static void test_one_wide_row(void)
{
    enum {
        WIDTH = 1600
    };
    static HoloType types[WIDTH];
    static HoloValue values[WIDTH];
    static bool nulls[WIDTH];
    static HoloVector columns[WIDTH];
    HoloMemory *own = holo_memory_create((HoloMemoryLimits){.own = 4 << 20});
    HoloArena arena = holo_arena(own);
    for (uint32_t column = 0; column < WIDTH; column++) {
        Shape shape = new_shape(1, column);
        types[column] = (HoloType)(column % 4);
        values[column] = draw_value(types[column], &shape, &arena);
    }
    HoloStage *stage = holo_stage_create(own, types, WIDTH);
    holo_stage_add_row(stage, values, nulls);
    for (uint32_t column = 0; column < WIDTH; column++)
        columns[column] = holo_stage_column(stage, column);
    HoloSegment *segment =
        holo_segment_open(&encode_in_memory(columns, WIDTH, 1, &arena)->file, &arena);
    for (uint32_t column = 0; column < WIDTH; column++) {
        HoloValue value;
        CHECK(holo_segment_value(segment, column, 0, &arena, &value));
        CHECK(is_same(types[column], value, values[column], &arena));
    }
    holo_memory_destroy(own);
}

int main(void)
{
    static const HoloType types[COLUMNS + 1] = {HOLO_INT,   HOLO_FLOAT, HOLO_DECIMAL,
                                                HOLO_BYTES, HOLO_BYTES, HOLO_INT};
    static const uint32_t sizes[] = {1, 2, 30, 200, 700, 3000};
    holo_simd_choose(HOLO_SIMD_AVX512);
    memory = holo_memory_create((HoloMemoryLimits){0});
    HoloStage *stage = holo_stage_create(memory, types, COLUMNS + 1);
    for (uint64_t seed = 0; seed < 120; seed++)
        test_sort(stage, types, sizes[seed % 6], seed);
    holo_stage_destroy(stage);
    test_filling_up();
    test_long_constant();
    test_one_wide_row();
    CHECK(holo_memory_used(memory) == 0);
    holo_memory_destroy(memory);
    return 0;
}
