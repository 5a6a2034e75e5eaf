/*
 * Sorts by one key at a time: each key is turned into integers, and orders only the groups of rows
 * that the keys before it left tied.
 */
#include "core/segment/sort.h"

#include "core/base/threads.h"
#include "core/codec/distinct.h"
#include "core/codec/merge_sort.h"

typedef struct Sorter {
    uint32_t rows;
    HoloRadixItem *items;
    HoloRadixItem *spare;
    uint8_t *ties_previous; /* for each item */
    bool has_ties;
} Sorter;

/* The distinct values of a column that only comparisons can put in order. */
typedef struct Ranking {
    HoloCriterion criterion;
    const HoloVector *column;
    const HoloOrder *order;
    const uint32_t *first_rows;
} Ranking;

static int compare_entries(const HoloCriterion *self, uint32_t left, uint32_t right)
{
    const Ranking *ranking = (const Ranking *)self;
    return holo_value_compare(ranking->column->type, ranking->order,
                              holo_vector_value(ranking->column, ranking->first_rows[left]),
                              holo_vector_value(ranking->column, ranking->first_rows[right]));
}

static uint64_t leading_bytes(HoloBytes value)
{
    uint64_t word = 0;
    memcpy(&word, value.data, HOLO_MIN(value.length, sizeof word));
    return __builtin_bswap64(word);
}

static const int64_t *rank_by_comparing(Sorter *sorter, const HoloVector *column,
                                        const HoloOrder *order, HoloArena *arena)
{
    bool is_bytes = column->type == HOLO_BYTES;
    HoloDistinct distinct = is_bytes ? holo_distinct_bytes(column->bytes, sorter->rows, arena)
                                     : holo_distinct_words(column->ints, sorter->rows, arena);
    Ranking ranking = {{.compare = compare_entries}, column, order, distinct.first_rows};

    /* A NULL row's blank is no value of the type, and must not reach its comparison. */
    bool *is_value = HOLO_ZEROS(arena, bool, distinct.count);
    for (uint32_t row = 0; row < sorter->rows; row++)
        is_value[distinct.codes[row]] |= !holo_vector_is_null(column, row);

    HoloRadixItem *entries = HOLO_ARRAY(arena, HoloRadixItem, distinct.count);
    uint32_t count = 0;
    for (uint32_t code = 0; code < distinct.count; code++) {
        bool is_bytewise = is_bytes && order->compare == NULL;
        uint64_t key = is_bytewise ? leading_bytes(column->bytes[distinct.first_rows[code]]) : 0;
        if (is_value[code])
            entries[count++] = (HoloRadixItem){key, code};
    }
    holo_sort_items(&ranking.criterion, entries, sorter->spare, count);

    uint32_t *code_ranks = HOLO_ZEROS(arena, uint32_t, distinct.count);
    for (uint32_t index = 1, rank = 0; index < count; index++) {
        rank += holo_precedes(&ranking.criterion, entries[index - 1], entries[index]);
        code_ranks[entries[index].index] = rank;
    }
    int64_t *ranks = HOLO_ARRAY(arena, int64_t, sorter->rows);
    for (uint32_t row = 0; row < sorter->rows; row++)
        ranks[row] = code_ranks[distinct.codes[row]];
    return ranks;
}

/* Integers that sort as the column's values do. */
static const int64_t *rank_rows(Sorter *sorter, HoloVector column, const HoloOrder *order,
                                HoloArena *arena)
{
    if (column.type == HOLO_DECIMAL)
        holo_vector_measure(&column);
    if (column.type == HOLO_INT || column.has_range)
        return column.ints;
    if (column.type != HOLO_FLOAT)
        return rank_by_comparing(sorter, &column, order, arena);
    int64_t *ranks = HOLO_ARRAY(arena, int64_t, sorter->rows);
    for (uint32_t row = 0; row < sorter->rows; row++)
        ranks[row] = holo_float_rank(column.floats[row]);
    return ranks;
}

/* Sorts each group of tied items by their keys, and splits it where they differ. */
static void break_ties(Sorter *sorter)
{
    HoloRadixItem *items = sorter->items;
    sorter->has_ties = false;
    for (uint32_t start = 0, end = 1; start < sorter->rows; start = end++) {
        while (end < sorter->rows && sorter->ties_previous[end])
            end++;
        if (end - start > 1)
            holo_radix_sort(items + start, sorter->spare, end - start);
        for (uint32_t index = start + 1; index < end; index++) {
            sorter->ties_previous[index] = items[index].key == items[index - 1].key;
            sorter->has_ties |= sorter->ties_previous[index];
        }
    }
}

static void sort_by_key(Sorter *sorter, const HoloVector *column, const HoloSortKey *key,
                        HoloArena *scratch)
{
    HoloRadixItem *end = sorter->items + sorter->rows;
    if (column->nulls != NULL) {
        for (HoloRadixItem *item = sorter->items; item < end; item++)
            item->key = holo_bit(column->nulls, item->index) != key->nulls_first;
        break_ties(sorter);
    }
    const int64_t *ranks = rank_rows(sorter, *column, &key->order, scratch);
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    for (HoloRadixItem *item = sorter->items; item < end; item++)
        item->key = holo_vector_is_null(column, item->index)
                        ? 0
                        : holo_radix_key(ranks[item->index]) ^ flip;
    break_ties(sorter);
}

const uint32_t *holo_sort_rows(const HoloVector *columns, const HoloSortKey *keys,
                               uint32_t key_count, HoloArena *arena)
{
    if (key_count == 0)
        return NULL;
    uint32_t rows = columns[keys[0].column].count;
    Sorter sorter = {
        .rows = rows,
        .items = HOLO_ARRAY(arena, HoloRadixItem, rows),
        .spare = HOLO_ARRAY(arena, HoloRadixItem, rows),
        .ties_previous = memset(holo_alloc(arena, rows), true, rows),
        .has_ties = rows > 1,
    };
    for (uint32_t row = 0; row < rows; row++)
        sorter.items[row].index = row;

    HoloArena scratch = holo_arena(arena->memory);
    for (uint32_t key = 0; key < key_count && sorter.has_ties; key++) {
        holo_poll();
        holo_arena_reset(&scratch);
        sort_by_key(&sorter, &columns[keys[key].column], &keys[key], &scratch);
    }
    holo_arena_free(&scratch);

    uint32_t *order = HOLO_ARRAY(arena, uint32_t, rows);
    bool is_moved = false;
    for (uint32_t row = 0; row < rows; row++) {
        order[row] = sorter.items[row].index;
        is_moved |= order[row] != row;
    }
    return is_moved ? order : NULL;
}
