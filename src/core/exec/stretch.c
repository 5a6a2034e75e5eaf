/* In a file each column lies alone, so that a frame's far edge reads only what it adds up. */
#include "core/exec/stretch.h"

#include "core/base/threads.h"
#include "core/codec/radix.h"
#include "core/exec/overflow.h"
#include "core/vector/decimal.h"

typedef struct FileColumn {
    HoloSpillShape shape;
    HoloSpill *spill;
    HoloOverflow blocks;
    uint32_t *starts; /* the first row of each block, and the end */
} FileColumn;

struct HoloPartitionFile {
    HoloTempFile *file;
    HoloArena arena;
    const HoloSorted *piece;
    uint32_t rows; /* before that piece */
    uint32_t group_count;
    uint32_t column_count;
    FileColumn *columns;
};

static HoloPartitionFile *create_file(const HoloRowStore *store)
{
    static const HoloSpillColumn numbers = {.type = HOLO_INT};
    HoloQueryRun *run = store->run;
    HoloPartitionFile *file = HOLO_NEW(holo_worker_arena(run, 0), HoloPartitionFile);
    file->file = HOLO_NEW(holo_worker_arena(run, 0), HoloTempFile);
    *file->file = holo_temp_file(run->memory);
    file->arena = holo_arena(run->memory);
    file->column_count = store->inputs.count + 1;
    file->columns = HOLO_ZEROS(&file->arena, FileColumn, file->column_count);
    HoloSpillShape whole = holo_spill_shape(run, file->file, store->inputs, &file->arena);
    for (uint32_t i = 0; i < file->column_count; i++) {
        FileColumn *column = &file->columns[i];
        column->shape = whole;
        column->shape.columns = i < store->inputs.count ? &whole.columns[i] : &numbers;
        column->shape.column_count = 1;
        column->spill = holo_spill_create(&column->shape);
    }
    return file;
}

static void add_group_starts(HoloPartitionFile *file, const int64_t *starts, uint32_t count)
{
    HoloVector vector = {.type = HOLO_INT, .count = count, .ints = starts};
    if (count > 0)
        holo_spill_add(file->columns[file->column_count - 1].spill, 0, &vector, count);
}

static void write_groups(HoloPartitionFile *file, uint32_t first, uint32_t count, HoloArena *arena)
{
    int64_t *starts = HOLO_ARRAY(arena, int64_t, count);
    uint32_t found = 0;
    for (uint32_t row = first; row < first + count; row++)
        if (row == 0 ? !file->piece->starts_tied : file->piece->breaks[row] != 0)
            starts[found++] = (int64_t)file->rows + row;
    add_group_starts(file, starts, found);
    file->group_count += found;
}

static void write_column(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    HoloPartitionFile *file = argument;
    const HoloSorted *piece = file->piece;
    HoloArena scratch = holo_arena(file->arena.memory);
    for (uint32_t done = 0, step; done < piece->count; done += step) {
        holo_poll();
        holo_arena_reset(&scratch);
        step = HOLO_MIN(piece->count - done, HOLO_VECTOR_ROWS);
        if (index == file->column_count - 1) {
            write_groups(file, done, step, &scratch);
            continue;
        }
        HoloVector part =
            holo_row_store_gather(piece->store, index, piece->ids + done, step, &scratch);
        holo_spill_add(file->columns[index].spill, 0, &part, step);
    }
    holo_spill_flush(file->columns[index].spill, 0);
    holo_arena_free(&scratch);
}

static void write_piece(HoloPartitionFile *file, const HoloSorted *piece)
{
    if (piece->count >= UINT32_MAX - HOLO_VECTOR_ROWS - file->rows)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a partition of a window cannot hold over 4 billion rows");
    file->piece = piece;
    holo_run_each(holo_lanes_for(piece->store->run, piece->count, file->column_count),
                  file->column_count, write_column, file);
    file->rows += piece->count;
}

static void seal_column(FileColumn *column, HoloArena *arena)
{
    holo_spill_seal(column->spill);
    column->blocks = holo_overflow_of(column->spill, &column->spill->parts[0], arena);
    column->starts = HOLO_ZEROS(arena, uint32_t, (size_t)column->blocks.block_count + 1);
    for (uint32_t i = 0; i < column->blocks.block_count; i++)
        column->starts[i + 1] = column->starts[i] + column->blocks.blocks[i]->count;
}

HoloStretch holo_stretch_in_file(HoloSorted *sorted)
{
    HoloPartitionFile *file = create_file(sorted->store);
    write_piece(file, sorted);
    while (sorted->goes_on && holo_sorted_advance(sorted))
        write_piece(file, sorted);
    holo_sorted_release(sorted);
    add_group_starts(file, &(int64_t){file->rows}, 1);
    for (uint32_t i = 0; i < file->column_count; i++)
        seal_column(&file->columns[i], &file->arena);
    return (HoloStretch){.count = file->rows, .file = file, .group_count = file->group_count};
}

void holo_stretch_remove_file(HoloStretch *stretch)
{
    HoloPartitionFile *file = stretch->file;
    for (uint32_t i = 0; i < file->column_count; i++)
        holo_spill_free(file->columns[i].spill);
    holo_temp_file_remove(file->file);
    holo_arena_free(&file->arena);
    *stretch = (HoloStretch){0};
}

static uint32_t block_with(const FileColumn *column, uint32_t row)
{
    uint32_t low = 0;
    for (uint32_t high = column->blocks.block_count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(column->starts[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

/* In the order of the rows, so that no block is read twice. */
static HoloVector read_rows(const FileColumn *column, const uint32_t *rows, uint32_t count,
                            HoloArena *arena)
{
    HoloRadixItem *items = HOLO_ARRAY(arena, HoloRadixItem, 2 * (size_t)count);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (HoloRadixItem){rows[i], i};
    holo_radix_sort(items, items + count, count);

    HoloType type = column->shape.columns->type;
    void *values = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    HoloVector result = {.type = type, .count = count, .values = values};
    HoloArena scratch = holo_arena(arena->memory);
    for (const HoloRadixItem *item = items; item < items + count;) {
        holo_poll();
        holo_arena_reset(&scratch);
        uint32_t number = block_with(column, (uint32_t)item->key);
        const HoloVector *block =
            holo_spill_read(column->spill, column->blocks.blocks[number], &scratch);
        do {
            size_t row = item->key - column->starts[number];
            HoloValue value = holo_vector_value(block, row);
            holo_store_value(type, values, item->index,
                             type < HOLO_DECIMAL ? value : holo_value_copy(type, value, arena));
            if (holo_vector_is_null(block, row)) {
                holo_set_bit(nulls, item->index);
                result.nulls = nulls;
            }
        } while (++item < items + count && item->key < column->starts[number + 1]);
    }
    holo_arena_free(&scratch);
    holo_vector_measure(&result);
    return result;
}

HoloVector holo_stretch_gather(const HoloStretch *stretch, uint32_t column, const uint32_t *rows,
                               uint32_t count, HoloArena *arena)
{
    if (stretch->file != NULL)
        return read_rows(&stretch->file->columns[column], rows, count, arena);
    uint32_t *ids = HOLO_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = stretch->ids[rows[i]];
    return holo_row_store_gather(stretch->store, column, ids, count, arena);
}

static HoloVector with_boxes_near(HoloVector vector)
{
    for (uint32_t row = 0; vector.type == HOLO_DECIMAL && !vector.has_range && row < vector.count;
         row++)
        holo_decimal_prefetch(vector.decimals[row]);
    return vector;
}

static HoloVector read_column(HoloBatch *self, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    const HoloStretchBatch *batch = (HoloStretchBatch *)self;
    const HoloStretch *stretch = batch->stretch;
    if (stretch->file == NULL && rows->count == self->count)
        return with_boxes_near(holo_row_store_gather(
            stretch->store, column, stretch->ids + batch->first, rows->count, arena));
    uint32_t *numbers = HOLO_ARRAY(arena, uint32_t, rows->count);
    uint32_t count = 0;
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span))
        numbers[count++] = batch->first + (uint32_t)row;
    return holo_stretch_gather(stretch, column, numbers, count, arena);
}

HoloStretchBatch holo_stretch_batch(const HoloStretch *stretch, uint32_t first, uint32_t count)
{
    return (HoloStretchBatch){{count, read_column}, stretch, first};
}
