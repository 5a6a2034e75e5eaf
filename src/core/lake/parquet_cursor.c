#include "core/lake/parquet_cursor.h"

#define BATCH_VALUES 256

typedef struct RowStart {
    uint32_t entry;
    uint32_t value;
} RowStart;

static void check(bool condition)
{
    holo_check_stored(condition, "levels");
}

HoloLeafCursor holo_leaf_cursor(HoloMemory *memory)
{
    return (HoloLeafCursor){.column = holo_parquet_column(memory),
                            .values = holo_page_values(memory),
                            .batch_arena = holo_arena(memory)};
}

void holo_cursor_free(HoloLeafCursor *cursor)
{
    HoloMemory *memory = cursor->batch_arena.memory;
    holo_parquet_column_free(&cursor->column);
    holo_page_values_free(&cursor->values);
    holo_buffer_free(&cursor->levels, memory);
    holo_buffer_free(&cursor->row_starts, memory);
    holo_arena_free(&cursor->batch_arena);
}

void holo_cursor_forget(HoloLeafCursor *cursor)
{
    cursor->entry_count = 0;
}

/* Returns the number of values. */
static uint32_t find_row_starts(HoloLeafCursor *cursor, uint32_t entry_count)
{
    uint64_t rows = cursor->place.end_row - cursor->place.first_row;
    check(rows <= entry_count);
    RowStart *starts = holo_buffer_reserve(&cursor->row_starts, cursor->batch_arena.memory,
                                           (rows + 1) * sizeof *starts, 0);
    unsigned present = cursor->column.pages.leaf->definition_level;
    uint32_t values = 0;
    uint64_t row = 0;
    for (uint32_t entry = 0; entry < entry_count && row <= rows; entry++) {
        starts[row] = (RowStart){entry, values};
        row += cursor->repetitions[entry] == 0;
        values += cursor->definitions[entry] == present;
    }
    check(row == rows);
    return values;
}

static void load_page(HoloLeafCursor *cursor, uint32_t number)
{
    HoloPager *pages = &cursor->column.pages;
    HoloMemory *memory = cursor->batch_arena.memory;
    holo_cursor_forget(cursor);
    cursor->page_number = number;
    cursor->place = holo_pager_place(pages, number);
    HoloRawPage raw = holo_pager_read(pages, cursor->place, &cursor->values.bytes);
    uint32_t count = raw.entry_count;
    uint8_t *levels = holo_buffer_reserve(&cursor->levels, memory, (size_t)count * 2, 0);
    holo_page_decode_levels(raw.repetitions, pages->leaf->repetition_level, count, levels, memory);
    holo_page_decode_levels(raw.definitions, pages->leaf->definition_level, count, levels + count,
                            memory);
    check(!pages->has_index || count == 0 || levels[0] == 0);
    cursor->repetitions = levels;
    cursor->definitions = levels + count;
    cursor->value_count = find_row_starts(cursor, count);
    holo_page_values_open(&cursor->values, &cursor->column, &raw, cursor->value_count);
    cursor->entry = 0;
    cursor->value = 0;
    cursor->batch.count = 0;
    cursor->entry_count = count;
}

void holo_cursor_seek(HoloLeafCursor *cursor, uint64_t row)
{
    if (cursor->entry_count == 0 || row < cursor->place.first_row || row >= cursor->place.end_row)
        load_page(cursor, holo_pager_locate(&cursor->column.pages, row));
    RowStart start = ((const RowStart *)cursor->row_starts.data)[row - cursor->place.first_row];
    cursor->entry = start.entry;
    cursor->value = start.value;
}

/* Only a chunk with no index may have a row that goes on in the next page. */
static bool has_entry(HoloLeafCursor *cursor)
{
    HoloPager *pages = &cursor->column.pages;
    if (cursor->entry == cursor->entry_count && pages->leaf->repetition_level > 0 &&
        !pages->has_index && holo_pager_reach(pages, cursor->page_number + 1))
        load_page(cursor, cursor->page_number + 1);
    return cursor->entry < cursor->entry_count;
}

unsigned holo_cursor_repetition(HoloLeafCursor *cursor)
{
    return has_entry(cursor) ? cursor->repetitions[cursor->entry] : 0;
}

unsigned holo_cursor_definition(HoloLeafCursor *cursor)
{
    check(has_entry(cursor));
    return cursor->definitions[cursor->entry];
}

static void read_batch(HoloLeafCursor *cursor)
{
    HoloArena *arena = &cursor->batch_arena;
    HoloSelection wanted;
    holo_select_all(&wanted, HOLO_MIN(cursor->value_count - cursor->value, BATCH_VALUES));
    cursor->batch.count = 0;
    holo_arena_reset(arena);
    HoloVector values = holo_page_values_read(&cursor->values, cursor->value, &wanted, arena);
    cursor->batch = holo_vector_flatten(&values, arena);
    cursor->batch_start = cursor->value;
}

HoloValue holo_cursor_take(HoloLeafCursor *cursor)
{
    check(holo_cursor_definition(cursor) == cursor->column.pages.leaf->definition_level);
    if (cursor->value - cursor->batch_start >= cursor->batch.count)
        read_batch(cursor);
    cursor->entry++;
    return holo_vector_value(&cursor->batch, cursor->value++ - cursor->batch_start);
}

void holo_cursor_skip(HoloLeafCursor *cursor)
{
    check(holo_cursor_definition(cursor) < cursor->column.pages.leaf->definition_level);
    cursor->entry++;
}
