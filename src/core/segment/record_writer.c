#include "core/segment/record_writer.h"

#include "core/base/threads.h"

/*
 * Longer strings go to the column's dictionary, where zstd may compress them and scans of other
 * columns pass them by. As on heap, the limit is lower once rows are longer than it.
 */
#define INLINE_LIMIT 2000
#define INLINE_LIMIT_OF_LONG_ROWS 255

/* Records of one size spare each lookup a wait for memory, which is worth this many more bytes. */
#define MOST_PADDING 8

/* Records are filled this many at a time, so that they stay in the cache from field to field. */
#define BATCH_ROWS 256

size_t holo_inline_limit(const HoloVector *columns, uint32_t count)
{
    size_t bytes = 0;
    for (const HoloVector *column = columns; column < columns + count; column++)
        for (size_t row = 0; column->type == HOLO_BYTES && row < column->count; row++)
            bytes += holo_vector_is_null(column, row) ? 0 : column->bytes[row].length;
    return bytes > (size_t)columns[0].count * INLINE_LIMIT ? INLINE_LIMIT_OF_LONG_ROWS
                                                           : INLINE_LIMIT;
}

static inline size_t inline_length(const HoloField *field, uint64_t number)
{
    int64_t word = (int64_t)(field->base + field->step * number);
    return (field->flags & HOLO_FIELD_INLINE) && !holo_word_is_code(word) ? holo_word_half(word)
                                                                          : 0;
}

/* Adds to `sizes`, by row. */
static void measure_tails(const HoloRecords *records, const HoloVector *columns,
                          const HoloFieldContents *contents, uint32_t count, uint32_t *sizes)
{
    uint32_t rows = columns[0].count;
    for (uint32_t column = 0; column < count; column++) {
        const HoloField *field = &records->fields[column];
        const uint64_t *number = contents[column].numbers;
        size_t sparse_bytes = field->flags & HOLO_FIELD_SPARSE ? field->sparse_bytes : 0;
        for (size_t row = 0; holo_field_is_in_tail(field) && row < rows; row++)
            if (!holo_vector_is_null(&columns[column], row))
                sizes[row] += (uint32_t)(sparse_bytes + inline_length(field, *number++));
    }
}

/* Turns the size of each row's tail, after a zero, into where its record ends. */
static HoloStoredRecords place_records(uint32_t head_size, uint32_t rows, uint32_t *ends)
{
    uint64_t tails = 0;
    uint32_t longest = 0;
    for (size_t row = 1; row <= rows; row++) {
        tails += ends[row];
        longest = HOLO_MAX(longest, ends[row]);
    }
    bool has_ends = (uint64_t)longest * rows > tails + rows * (sizeof *ends + MOST_PADDING);
    uint64_t end = 0;
    for (size_t row = 1; row <= rows; row++)
        ends[row] = (uint32_t)(end += head_size + (has_ends ? ends[row] : longest));
    if (end > UINT32_MAX)
        holo_raise(HOLO_LIMIT_EXCEEDED, "records cannot take more than 4 GB of one segment");
    return (HoloStoredRecords){has_ends ? 0 : head_size + longest, has_ends};
}

/* Some neighbouring records, with all their bytes zero at first. */
typedef struct Batch {
    uint32_t first;
    uint32_t count;
    uint8_t *heads[BATCH_ROWS];
    uint8_t *tails[BATCH_ROWS];
} Batch;

static inline void add_bits(uint8_t *bytes, size_t bit, uint64_t number)
{
    holo_store_word(bytes + bit / 8, holo_load_word(bytes + bit / 8) | number << bit % 8);
}

static void put_field(Batch *batch, HoloField field, const HoloVector *column,
                      HoloFieldContents *contents)
{
    const uint64_t *numbers = contents->numbers;
    for (size_t index = 0; index < batch->count; index++) {
        if (holo_vector_is_null(column, batch->first + index)) {
            add_bits(batch->heads[index], field.null_bit, 1);
            continue;
        }
        uint64_t number = *numbers++;
        if (field.flags & HOLO_FIELD_SPARSE) {
            add_bits(batch->tails[index], 0, number);
            batch->tails[index] += field.sparse_bytes;
        } else {
            add_bits(batch->heads[index], field.bit, number);
        }
        size_t length = inline_length(&field, number);
        if (length > 0) {
            memcpy(batch->tails[index], contents->entries, length);
            batch->tails[index] += length;
            contents->entries += length;
        }
    }
    contents->numbers = numbers;
}

HoloBytes holo_records_write(const HoloRecords *records, const HoloVector *columns,
                             const HoloFieldContents *contents, uint32_t count,
                             HoloStoredRecords *sizes, HoloArena *arena)
{
    uint32_t rows = columns[0].count;
    HoloArena scratch = holo_arena(arena->memory);
    uint32_t *ends = HOLO_ZEROS(&scratch, uint32_t, rows + 1);
    measure_tails(records, columns, contents, count, ends + 1);
    *sizes = place_records(records->head_size, rows, ends);
    size_t ends_size = sizes->has_ends ? (rows + 1) * sizeof *ends : 0;
    uint8_t *bytes = holo_alloc_zero(arena, ends_size + ends[rows] + sizeof(uint64_t));
    memcpy(bytes, ends, ends_size);

    HoloFieldContents *rest =
        memcpy(HOLO_ARRAY(&scratch, HoloFieldContents, count), contents, count * sizeof *contents);
    for (Batch batch = {0}; batch.first < rows; batch.first += BATCH_ROWS) {
        holo_poll();
        batch.count = HOLO_MIN(rows - batch.first, BATCH_ROWS);
        for (uint32_t index = 0; index < batch.count; index++) {
            batch.heads[index] = bytes + ends_size + ends[batch.first + index];
            batch.tails[index] = batch.heads[index] + records->head_size;
        }
        for (uint32_t column = 0; column < count; column++)
            if (!records->fields[column].is_constant)
                put_field(&batch, records->fields[column], &columns[column], &rest[column]);
    }
    HoloBytes written = {(const char *)bytes, ends_size + ends[rows]};
    holo_arena_free(&scratch);
    return written;
}
