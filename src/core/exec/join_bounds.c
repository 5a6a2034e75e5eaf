/*
 * A slot's rows are sorted by the first bound's column. Each bound then has a *reach* for each row:
 * the greatest value up to it, or for an upper bound the least from it on. Reaches never decrease,
 * so a binary search finds the rows that cannot match, for ranges such as `low <= x <= high` too.
 */
#include "core/exec/join_bounds.h"

#include <math.h>

#include "core/base/threads.h"
#include "core/codec/radix.h"
#include "core/vector/decimal.h"

/* Fewer candidates than this are all tried. */
#define LEAST_SORTED_ROWS 16

/* Such units and powers of ten are exact as doubles, so that their quotients keep their order. */
#define MOST_EXACT_UNITS (INT64_C(1) << 53)
#define MOST_EXACT_SCALE 22

struct HoloJoinBounds {
    const HoloJoinBound *bounds;
    uint32_t count;
    int64_t *reaches[]; /* for each bound, in the order of the table's ids */
};

static int64_t rank_of_float(double value)
{
    if (isnan(value))
        return INT64_MAX;
    HoloValue magnitude = {.real = fabs(value)};
    return value < 0 ? -magnitude.integer : magnitude.integer;
}

/* An integer in the order of the values. Returns false for a decimal that has none. */
static bool rank_of(HoloType type, HoloValue value, int64_t *rank)
{
    if (type != HOLO_DECIMAL) {
        *rank = type == HOLO_FLOAT ? rank_of_float(value.real) : value.integer;
        return true;
    }
    unsigned scale = holo_decimal_tag(value.decimal);
    int64_t units = holo_decimal_units(value.decimal);
    if (scale > MOST_EXACT_SCALE || units > MOST_EXACT_UNITS || units < -MOST_EXACT_UNITS)
        return false;
    *rank = rank_of_float((double)units / (double)holo_powers_of_ten[scale]);
    return true;
}

/* A NULL meets no bound, and a value with no rank may meet any. */
static int64_t stored_rank(const HoloRowStore *store, const HoloJoinBound *bound, uint32_t id)
{
    const HoloVector *vector = &store->blocks[id / HOLO_VECTOR_ROWS]->columns[bound->column];
    uint32_t row = id % HOLO_VECTOR_ROWS;
    int64_t rank;
    if (holo_vector_is_null(vector, row))
        return bound->is_upper ? INT64_MAX : INT64_MIN;
    if (rank_of(vector->type, holo_vector_value(vector, row), &rank))
        return rank;
    return bound->is_upper ? INT64_MIN : INT64_MAX;
}

static void sort_slot(const HoloJoinTable *table, const HoloJoinBound *bound, uint32_t *ids,
                      uint32_t count, HoloRadixItem *items)
{
    for (uint32_t i = 0; i < count; i++)
        items[i] =
            (HoloRadixItem){holo_radix_key(stored_rank(table->store, bound, ids[i])), ids[i]};
    holo_radix_sort(items, items + count, count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = items[i].index;
}

static void find_reaches(const HoloJoinTable *table, const HoloJoinBound *bound,
                         const uint32_t *ids, uint32_t count, int64_t *reaches)
{
    int64_t reach = bound->is_upper ? INT64_MAX : INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = bound->is_upper ? count - 1 - i : i;
        int64_t rank = stored_rank(table->store, bound, ids[place]);
        reaches[place] = reach = bound->is_upper ? HOLO_MIN(reach, rank) : HOLO_MAX(reach, rank);
    }
}

HoloJoinBounds *holo_join_bounds_create(HoloJoinTable *table, const HoloJoinBound *bounds,
                                        uint32_t count)
{
    const uint32_t *starts = table->starts;
    uint32_t most = 0;
    for (uint64_t slot = 0; count > 0 && starts != NULL && slot < table->slot_count; slot++)
        most = HOLO_MAX(most, starts[slot + 1] - starts[slot]);
    if (most < LEAST_SORTED_ROWS)
        return NULL;
    size_t total = starts[table->slot_count];
    size_t sorting = 2 * (size_t)most * sizeof(HoloRadixItem);
    HoloMemory *memory = table->arena.memory;
    if (count * total * sizeof(int64_t) + sorting > holo_memory_room(memory) / 2)
        return NULL;

    HoloJoinBounds *own = holo_alloc(&table->arena, sizeof *own + count * sizeof(int64_t *));
    *own = (HoloJoinBounds){bounds, count};
    for (uint32_t i = 0; i < count; i++)
        own->reaches[i] = HOLO_ARRAY(&table->arena, int64_t, total);
    HoloRadixItem *items = holo_block_alloc(memory, sorting);
    for (uint64_t slot = 0; slot < table->slot_count; slot++) {
        uint32_t size = starts[slot + 1] - starts[slot];
        if (size < LEAST_SORTED_ROWS)
            continue;
        holo_poll();
        uint32_t *ids = table->ids + starts[slot];
        sort_slot(table, bounds, ids, size, items);
        for (uint32_t i = 0; i < count; i++)
            find_reaches(table, &bounds[i], ids, size, own->reaches[i] + starts[slot]);
    }
    holo_block_free(memory, items);
    return own;
}

/* The first place whose reach is past the rank, or if `may_equal` at it. */
static uint32_t search(const int64_t *reaches, uint32_t begin, uint32_t end, int64_t rank,
                       bool may_equal)
{
    while (begin < end) {
        uint32_t middle = begin + (end - begin) / 2;
        bool is_past = may_equal ? reaches[middle] >= rank : reaches[middle] > rank;
        end = is_past ? middle : end;
        begin = is_past ? begin : middle + 1;
    }
    return begin;
}

/* Decimals that differ may share a rank. */
static void narrow_row(const HoloJoinBounds *own, uint32_t index, const HoloVector *values,
                       uint32_t row, uint32_t *begin, uint32_t *end)
{
    const HoloJoinBound *bound = &own->bounds[index];
    bool is_strict = bound->is_strict && values->type != HOLO_DECIMAL;
    int64_t rank;
    if (holo_vector_is_null(values, row))
        *end = *begin;
    else if (rank_of(values->type, holo_vector_value(values, row), &rank))
        *(bound->is_upper ? end : begin) =
            search(own->reaches[index], *begin, *end, rank, is_strict == bound->is_upper);
}

void holo_join_bounds_narrow(const HoloJoinBounds *bounds, HoloChunk *chunk, const uint16_t *rows,
                             uint32_t count, uint32_t *begins, uint32_t *ends)
{
    uint16_t open[HOLO_VECTOR_ROWS];
    uint32_t open_count = 0;
    HoloSelection selected;
    holo_select_none(&selected, chunk->rows.span);
    for (uint32_t i = 0; i < count; i++)
        if (ends[i] - begins[i] >= LEAST_SORTED_ROWS) {
            open[open_count++] = (uint16_t)i;
            holo_set_bit(selected.bits, rows[i]);
        }

    for (uint32_t index = 0; index < bounds->count && open_count > 0; index++) {
        holo_selection_recount(&selected);
        HoloVector values = holo_evaluate(chunk->evaluator, bounds->bounds[index].value, &selected);
        uint32_t tried = open_count;
        open_count = 0;
        for (uint32_t row = 0; row < tried; row++) {
            uint16_t i = open[row];
            narrow_row(bounds, index, &values, row, &begins[i], &ends[i]);
            if (begins[i] < ends[i])
                open[open_count++] = i;
            else
                holo_clear_bit(selected.bits, rows[i]);
        }
    }
}
