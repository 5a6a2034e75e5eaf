#include "pg/load/backlog.h"

#include "core/base/bits.h"
#include "pg/load/entries.h"
#include "pg/load/tree_merge.h"

/* About what a sort takes for a row, beside a second copy of its values. */
#define SORT_BYTES 24

typedef struct Column {
    bool is_kept;
    HoloType type;
    HoloBuffer values;
    HoloBuffer nulls;
    bool has_nulls;
} Column;

struct HoloBacklog {
    const HoloTarget *target;
    HoloMemory *memory;
    bool *can_merge; /* by index */

    /* In the order of the input: the stage's columns, and then the ranks of the TIDs. */
    Column *columns;
    int column_count;
    size_t row_width;
    HoloArena payloads;
    uint32 count;
    bool is_stored;
    bool is_scattered;
    bool is_doubted; /* under ON_CONFLICT, until most keys have proved new */
};

static int origin_column(const HoloBacklog *backlog)
{
    return backlog->target->column_count;
}

static int tid_column(const HoloBacklog *backlog)
{
    return backlog->column_count - 1;
}

static void keep_column(HoloBacklog *backlog, int column, HoloType type)
{
    backlog->columns[column] = (Column){.is_kept = true, .type = type};
    backlog->row_width += holo_type_width(type);
}

HoloBacklog *holo_backlog_create(const HoloTarget *target, HoloMemory *memory)
{
    const ResultRelInfo *table = target->table;
    int column_count = target->column_count + target->quotes_lines + 2;
    HoloBacklog *backlog = palloc(sizeof *backlog);
    *backlog = (HoloBacklog){
        .target = target,
        .memory = memory,
        .can_merge = palloc(sizeof(bool) * table->ri_NumIndices),
        .columns = palloc0(sizeof(Column) * column_count),
        .column_count = column_count,
        .payloads = holo_arena(memory),
        .is_doubted = target->on_conflict != HOLO_CONFLICT_FAILS,
    };
    for (int index = 0; index < table->ri_NumIndices; index++)
        backlog->can_merge[index] = holo_tree_can_merge(table->ri_IndexRelationDescs[index],
                                                        table->ri_IndexRelationInfo[index]);
    for (int column = 0; column < target->column_count; column++)
        if (target->is_examined[column])
            keep_column(backlog, column, target->types[column].type);
    keep_column(backlog, origin_column(backlog), HOLO_INT);
    if (target->quotes_lines)
        keep_column(backlog, origin_column(backlog) + 1, HOLO_BYTES);
    keep_column(backlog, tid_column(backlog), HOLO_INT);
    return backlog;
}

/* Returns where the next values go. */
static void *make_room(HoloBacklog *backlog, Column *column, uint32 added)
{
    size_t width = holo_type_width(column->type);
    size_t held = holo_words(backlog->count) * sizeof(uint64);
    size_t needed = holo_words(backlog->count + added) * sizeof(uint64);
    char *nulls = holo_buffer_reserve(&column->nulls, backlog->memory, needed, held);
    memset(nulls + held, 0, needed - held);
    char *values = holo_buffer_reserve(&column->values, backlog->memory,
                                       (backlog->count + added) * width, backlog->count * width);
    return values + backlog->count * width;
}

static void add_values(HoloBacklog *backlog, Column *column, HoloVector staged, const uint32 *rows,
                       uint32 count)
{
    void *values = make_room(backlog, column, count);
    if (staged.type == HOLO_INT || staged.type == HOLO_FLOAT)
        for (uint32 at = 0; at < count; at++)
            ((int64 *)values)[at] = staged.ints[rows[at]];
    else
        for (uint32 at = 0; at < count; at++)
            holo_store_value(staged.type, values, at,
                             holo_value_copy(staged.type, holo_vector_value(&staged, rows[at]),
                                             &backlog->payloads));
    column->has_nulls |= staged.nulls != NULL;
    for (uint32 at = 0; staged.nulls != NULL && at < count; at++)
        if (holo_bit(staged.nulls, rows[at]))
            holo_set_bit(column->nulls.data, backlog->count + at);
}

static HoloVector vector_of(const HoloBacklog *backlog, int number, uint32 count)
{
    const Column *column = &backlog->columns[number];
    return (HoloVector){
        .type = column->type,
        .count = count,
        .nulls = column->has_nulls ? column->nulls.data : NULL,
        .values = column->values.data,
    };
}

static HoloWaitingRows first_rows(const HoloBacklog *backlog, uint32 count, HoloArena *arena)
{
    HoloVector *columns = HOLO_ARRAY(arena, HoloVector, backlog->column_count);
    for (int column = 0; column < backlog->column_count; column++)
        columns[column] = backlog->columns[column].is_kept
                              ? vector_of(backlog, column, count)
                              : holo_vector_constant(HOLO_INT, NULL, count, arena);
    return (HoloWaitingRows){
        .target = backlog->target,
        .can_merge = backlog->can_merge,
        .count = count,
        .columns = columns,
        .tids = backlog->is_stored ? &columns[tid_column(backlog)] : NULL,
    };
}

static bool has_scattered_keys(const HoloBacklog *backlog)
{
    HoloArena arena = holo_arena(backlog->memory);
    HoloWaitingRows rows = first_rows(backlog, backlog->count, &arena);
    bool are_scattered = backlog->is_stored && !holo_rows_look_sorted(&rows);
    holo_arena_free(&arena);
    return are_scattered;
}

void holo_backlog_add(HoloBacklog *backlog, const HoloStage *stage, const ItemPointerData *ids)
{
    const int64 *origins = holo_stage_column(stage, origin_column(backlog)).ints;
    uint32 count = holo_stage_rows(stage);
    uint32 *rows = palloc(sizeof *rows * count);
    for (uint32 row = 0; row < count; row++)
        rows[origins[row] % HOLO_SEGMENT_ROWS] = row;

    for (int column = 0; column < tid_column(backlog); column++)
        if (backlog->columns[column].is_kept)
            add_values(backlog, &backlog->columns[column], holo_stage_column(stage, column), rows,
                       count);
    int64 *ranks = make_room(backlog, &backlog->columns[tid_column(backlog)], count);
    for (uint32 at = 0; ids != NULL && at < count; at++)
        ranks[at] = holo_tid_rank(&ids[rows[at]]);
    pfree(rows);
    backlog->count += count;
    backlog->is_stored = ids != NULL;
    backlog->is_scattered = backlog->is_scattered || has_scattered_keys(backlog);
}

size_t holo_backlog_cost(const HoloBacklog *backlog)
{
    return backlog->count == 0
               ? 0
               : backlog->count * (2 * backlog->row_width + SORT_BYTES) + backlog->payloads.size;
}

bool holo_backlog_gains_by_waiting(const HoloBacklog *backlog)
{
    return backlog->is_stored && backlog->is_scattered && !backlog->is_doubted;
}

static uint64 line_of(const HoloBacklog *backlog, uint32 row)
{
    const int64 *origins = backlog->columns[origin_column(backlog)].values.data;
    return origins[row] / HOLO_SEGMENT_ROWS;
}

static void free_rows(HoloBacklog *backlog)
{
    for (int number = 0; number < backlog->column_count; number++) {
        Column *column = &backlog->columns[number];
        holo_buffer_free(&column->values, backlog->memory);
        holo_buffer_free(&column->nulls, backlog->memory);
        column->has_nulls = false;
    }
    holo_arena_free(&backlog->payloads);
}

HoloSettlement holo_backlog_settle(HoloBacklog *backlog, uint64 last_line)
{
    uint32 count = backlog->count;
    while (count > 0 && line_of(backlog, count - 1) > last_line)
        count--;
    backlog->count = 0;
    backlog->is_scattered = false;
    HoloSettlement settlement = {0};
    if (count > 0) {
        HoloArena arena = holo_arena(backlog->memory);
        HoloWaitingRows rows = first_rows(backlog, count, &arena);
        settlement = holo_settle_rows(&rows, &arena);
        backlog->is_doubted = settlement.was_mostly_taken_back || !backlog->is_stored;
        holo_arena_free(&arena);
    }
    free_rows(backlog);
    return settlement;
}
