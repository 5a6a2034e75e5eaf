#include "core/base/threads.h"
#include "core/segment/sort.h"
#include "core/segment/writer.h"
#include "core/vector/decimal.h"

#define CACHE_LINE 64

typedef struct StagedColumn {
    HoloType type;
    bool has_nulls;
    void *elements; /* blanks in NULL rows */
    uint64_t *nulls;
} StagedColumn;

struct HoloStage {
    HoloArena payloads; /* what strings and boxed decimals point to */
    size_t payload_bytes;
    HoloBuffer first_payloads; /* lent to the arena, and kept when the stage is cleared */
    void *block;               /* the arrays of every column */
    uint32_t rows;
    uint32_t capacity;
    size_t row_width;
    uint32_t column_count;
    StagedColumn columns[];
};

HoloStage *holo_stage_create(HoloMemory *memory, const HoloType *types, uint32_t column_count)
{
    HoloStage *stage =
        holo_block_alloc(memory, sizeof(HoloStage) + column_count * sizeof(StagedColumn));
    *stage = (HoloStage){.payloads = holo_arena(memory), .column_count = column_count};
    for (uint32_t column = 0; column < column_count; column++) {
        stage->columns[column] = (StagedColumn){.type = types[column]};
        stage->row_width += holo_type_width(types[column]);
    }
    return stage;
}

void holo_stage_destroy(HoloStage *stage)
{
    HoloMemory *memory = stage->payloads.memory;
    holo_arena_free(&stage->payloads);
    holo_buffer_free(&stage->first_payloads, memory);
    holo_block_free(memory, stage->block);
    holo_block_free(memory, stage);
}

/* Fresh pages cost more than filling them does, so the next rows get room that held the last. */
static void clear_payloads(HoloStage *stage)
{
    HoloArena *arena = &stage->payloads;
    HoloBuffer *first = &stage->first_payloads;
    size_t wanted = HOLO_MIN(stage->payload_bytes, HOLO_STAGE_BYTES);
    holo_arena_free(arena);
    stage->payload_bytes = 0;
    if (wanted > first->capacity || wanted < first->capacity / 4) {
        holo_buffer_free(first, arena->memory);
        holo_buffer_reserve(first, arena->memory, wanted + wanted / 16, 0);
    }
    if (first->data != NULL) {
        arena->next = first->data;
        arena->end = arena->next + first->capacity;
    }
}

void holo_stage_clear(HoloStage *stage)
{
    for (uint32_t index = 0; index < stage->column_count; index++) {
        StagedColumn *column = &stage->columns[index];
        if (column->has_nulls)
            memset(column->nulls, 0, holo_words(stage->capacity) * sizeof(uint64_t));
        column->has_nulls = false;
    }
    stage->rows = 0;
    clear_payloads(stage);
}

uint32_t holo_stage_rows(const HoloStage *stage)
{
    return stage->rows;
}

size_t holo_stage_bytes(const HoloStage *stage)
{
    return stage->rows * stage->row_width + stage->payload_bytes;
}

bool holo_stage_is_full(const HoloStage *stage)
{
    return stage->rows == HOLO_SEGMENT_ROWS || holo_stage_bytes(stage) >= HOLO_STAGE_BYTES;
}

static void grow(HoloStage *stage, uint32_t rows)
{
    if (rows > HOLO_SEGMENT_ROWS)
        holo_raise(HOLO_INTERNAL, "a segment cannot hold %u rows", rows);
    /* Wide rows fill the stage early, so there is no use in room for many more of them. */
    size_t most = HOLO_MIN(HOLO_STAGE_BYTES / (stage->row_width + 1) + HOLO_VECTOR_ROWS,
                           (size_t)HOLO_SEGMENT_ROWS);
    size_t capacity = HOLO_MAX((size_t)stage->capacity * (rows <= most ? 4 : 2), 8);
    capacity = HOLO_MAX(HOLO_MIN(capacity, rows <= most ? most : HOLO_SEGMENT_ROWS), rows);
    if (rows <= most && capacity * 2 > most)
        capacity = most;
    capacity = (capacity + 7) / 8 * 8;

    /* The odd line keeps the elements of one row out of one cache set. */
    size_t null_bytes = (capacity / 8 / CACHE_LINE + 1) * CACHE_LINE | CACHE_LINE;
    HoloMemory *memory = stage->payloads.memory;
    char *block =
        holo_block_alloc(memory, capacity * stage->row_width + null_bytes * stage->column_count);
    char *next = block;
    for (uint32_t index = 0; index < stage->column_count; index++) {
        StagedColumn *column = &stage->columns[index];
        size_t width = holo_type_width(column->type);
        uint64_t *nulls = memset(next + capacity * width, 0, null_bytes);
        if (stage->rows > 0) {
            memcpy(next, column->elements, stage->rows * width);
            memcpy(nulls, column->nulls, holo_words(stage->rows) * sizeof *nulls);
        }
        column->elements = next;
        column->nulls = nulls;
        next += capacity * width + null_bytes;
    }
    holo_block_free(memory, stage->block);
    stage->block = block;
    stage->capacity = (uint32_t)capacity;
}

static void put_null(StagedColumn *column, size_t row)
{
    holo_set_bit(column->nulls, row);
    column->has_nulls = true;
    holo_store_value(column->type, column->elements, row, holo_blank_value(column->type));
}

static inline void put_value(HoloStage *stage, StagedColumn *column, size_t row, HoloValue value)
{
    if (column->type == HOLO_BYTES) {
        stage->payload_bytes += value.bytes.length;
        value.bytes = value.bytes.length == 0
                          ? holo_empty_bytes
                          : holo_bytes_copy(&stage->payloads, value.bytes.data, value.bytes.length);
    } else if (column->type == HOLO_DECIMAL &&
               holo_decimal_tag(value.decimal) == HOLO_DECIMAL_BOXED) {
        value.decimal = holo_decimal_copy(value.decimal, &stage->payloads);
        stage->payload_bytes += holo_decimal_to_stored(value.decimal, &stage->payloads).length;
    }
    holo_store_value(column->type, column->elements, row, value);
}

void holo_stage_add_row(HoloStage *stage, const HoloValue *values, const bool *nulls)
{
    if (stage->rows == stage->capacity)
        grow(stage, stage->rows + 1);
    for (uint32_t index = 0; index < stage->column_count; index++) {
        if (nulls[index])
            put_null(&stage->columns[index], stage->rows);
        else
            put_value(stage, &stage->columns[index], stage->rows, values[index]);
    }
    stage->rows++;
}

static void put_vector(HoloStage *stage, StagedColumn *column, const HoloVector *flat)
{
    if (flat->type == HOLO_INT || flat->type == HOLO_FLOAT || flat->has_range) {
        memcpy((int64_t *)column->elements + stage->rows, flat->values,
               flat->count * sizeof(int64_t));
        if (flat->nulls != NULL)
            HOLO_FOR_EACH_BIT (row, flat->nulls, holo_words(flat->count))
                if (row < flat->count)
                    put_null(column, stage->rows + row);
        return;
    }
    for (uint32_t row = 0; row < flat->count; row++) {
        if (holo_vector_is_null(flat, row))
            put_null(column, stage->rows + row);
        else
            put_value(stage, column, stage->rows + row, holo_vector_value(flat, row));
    }
}

/* One copy serves all the rows: a long default may fill a segment that cannot be split. */
static void put_repeated(HoloStage *stage, StagedColumn *column, HoloBytes bytes, uint32_t count)
{
    put_value(stage, column, stage->rows, (HoloValue){.bytes = bytes});
    HoloBytes *elements = (HoloBytes *)column->elements + stage->rows;
    for (uint32_t row = 1; row < count; row++)
        elements[row] = elements[0];
    stage->payload_bytes += bytes.length * (count - 1);
}

void holo_stage_add_vectors(HoloStage *stage, const HoloVector *columns, uint32_t count)
{
    if (count == 0)
        return;
    if (stage->rows + count > stage->capacity)
        grow(stage, stage->rows + count);
    HoloArena scratch = holo_arena(stage->payloads.memory);
    for (uint32_t index = 0; index < stage->column_count; index++) {
        HoloVector wanted = columns[index];
        wanted.count = count;
        HoloVector flat = holo_vector_flatten(&wanted, &scratch);
        if (wanted.is_constant && flat.type == HOLO_BYTES && !holo_vector_is_null(&flat, 0))
            put_repeated(stage, &stage->columns[index], flat.bytes[0], count);
        else
            put_vector(stage, &stage->columns[index], &flat);
        holo_arena_reset(&scratch);
    }
    holo_arena_free(&scratch);
    stage->rows += count;
}

HoloVector holo_stage_column(const HoloStage *stage, uint32_t column)
{
    const StagedColumn *staged = &stage->columns[column];
    return (HoloVector){
        .type = staged->type,
        .count = stage->rows,
        .nulls = staged->has_nulls ? staged->nulls : NULL,
        .values = staged->elements,
    };
}

static void permute(StagedColumn *column, const uint32_t *order, uint32_t rows, void *spare)
{
    memcpy(spare, column->elements, rows * holo_type_width(column->type));
    if (column->type == HOLO_BYTES)
        for (uint32_t row = 0; row < rows; row++)
            ((HoloBytes *)column->elements)[row] = ((const HoloBytes *)spare)[order[row]];
    else
        for (uint32_t row = 0; row < rows; row++)
            ((int64_t *)column->elements)[row] = ((const int64_t *)spare)[order[row]];
    if (!column->has_nulls)
        return;
    size_t size = holo_words(rows) * sizeof(uint64_t);
    memcpy(spare, column->nulls, size);
    memset(column->nulls, 0, size);
    for (uint32_t row = 0; row < rows; row++)
        column->nulls[row / 64] |= (uint64_t)holo_bit(spare, order[row]) << (row % 64);
}

void holo_stage_sort(HoloStage *stage, const HoloSortKey *keys, uint32_t key_count)
{
    HoloArena scratch = holo_arena(stage->payloads.memory);
    HoloVector *columns = HOLO_ARRAY(&scratch, HoloVector, stage->column_count);
    for (uint32_t column = 0; column < stage->column_count; column++)
        columns[column] = holo_stage_column(stage, column);
    const uint32_t *order = holo_sort_rows(columns, keys, key_count, &scratch);
    if (order != NULL) {
        void *spare = HOLO_ARRAY(&scratch, HoloBytes, stage->rows);
        for (uint32_t column = 0; column < stage->column_count; column++)
            permute(&stage->columns[column], order, stage->rows, spare);
    }
    holo_arena_free(&scratch);
}
