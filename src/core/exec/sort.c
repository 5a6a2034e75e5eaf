/*
 * Each key becomes a word. A string's is its rank among the strings of the rows that are still
 * tied, so a collation compares only distinct values, and a key that breaks no tie costs nothing.
 */
#include "core/exec/sort.h"

#include "core/base/threads.h"
#include "core/exec/overflow.h"
#include "core/exec/sort_ranges.h"
#include "core/exec/sorter.h"
#include "core/exec/steps.h"
#include "core/exec/stretch.h"
#include "core/exec/top_n.h"
#include "core/vector/decimal.h"

/* Up to here a heap is the faster, and it keeps no other rows. */
#define LARGEST_HEAP 32768

/* About what sorting takes beside the rows themselves. */
#define SORT_BYTES_PER_ROW 48

#define PREFETCHED_ITEMS 16

/* Strings that agree in so many bytes are compared whole. */
#define RADIX_BYTES 32

typedef struct Strings {
    HoloCriterion criterion;
    const HoloBytes *values;
    size_t depth;
    const HoloOrder *order;
} Strings;

static void load_bytes(const HoloCriterion *self, HoloRadixItem *items, uint32_t count)
{
    const Strings *strings = (const Strings *)self;
    for (uint32_t i = 0; i < count; i++) {
        HoloBytes value = strings->values[items[i].index];
        size_t rest = value.length - HOLO_MIN(value.length, strings->depth);
        uint64_t word;
        memcpy(&word, value.data + value.length - rest, sizeof word);
        items[i].key =
            __builtin_bswap64(rest < sizeof word ? word & ~(UINT64_MAX << 8 * rest) : word);
    }
}

static void load_nothing(const HoloCriterion *self HOLO_UNUSED, HoloRadixItem *items,
                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        items[i].key = 0;
}

static int compare_strings(const HoloCriterion *self, uint32_t left, uint32_t right)
{
    const Strings *strings = (const Strings *)self;
    return holo_value_compare(HOLO_BYTES, strings->order,
                              (HoloValue){.bytes = strings->values[left]},
                              (HoloValue){.bytes = strings->values[right]});
}

/* Equal strings get the same rank, and no rank is skipped. A NULL order is that of bytes. */
static uint32_t *rank_strings(HoloQueryRun *run, const HoloBytes *values, uint32_t count,
                              const HoloOrder *order, HoloArena *arena)
{
    static const HoloOrder bytewise = {0};
    HoloArena scratch = holo_arena(run->memory);
    HoloSorter *sorter =
        holo_sorter_create(run, count, HOLO_ZEROS(&scratch, uint16_t, count), &scratch);
    for (uint32_t i = 0; i < count; i++)
        sorter->items[i].index = i;
    for (size_t depth = 0; order == NULL && depth < RADIX_BYTES; depth += sizeof(uint64_t))
        holo_sorter_refine(sorter, &(Strings){{.load = load_bytes}, values, depth, NULL}.criterion,
                           1);
    Strings whole = {{load_nothing, compare_strings}, values, 0, order != NULL ? order : &bytewise};
    holo_sorter_refine(sorter, &whole.criterion, 1);

    uint32_t *ranks = HOLO_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0, rank = 0; i < count; i++)
        ranks[sorter->items[i].index] = rank += sorter->breaks[i];
    holo_arena_free(&scratch);
    return ranks;
}

static uint32_t *rank_in_order(HoloQueryRun *run, const HoloBytes *values, uint32_t count,
                               const HoloOrder *order, HoloArena *arena)
{
    uint32_t *ranks = rank_strings(run, values, count, NULL, arena);
    if (order->compare == NULL)
        return ranks;
    HoloBytes *distinct = HOLO_ARRAY(arena, HoloBytes, count);
    uint32_t distinct_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        distinct[ranks[i]] = values[i];
        distinct_count = HOLO_MAX(distinct_count, ranks[i] + 1);
    }
    const uint32_t *collated = rank_strings(run, distinct, distinct_count, order, arena);
    for (uint32_t i = 0; i < count; i++)
        ranks[i] = collated[ranks[i]];
    return ranks;
}

typedef struct Column {
    HoloCriterion criterion;
    const HoloRowStore *store;
    const HoloSortKey *key;
    const void **values; /* of each block */
    bool has_nulls;
    const uint32_t *ranks; /* by code */

    /* For decimals of several scales. */
    int part;
    _Atomic bool has_more;
} Column;

static inline const HoloVector *vector_of(const Column *column, uint32_t id)
{
    return &column->store->blocks[id / HOLO_VECTOR_ROWS]->columns[column->key->column];
}

static inline bool is_null(const Column *column, uint32_t id)
{
    return holo_vector_is_null(vector_of(column, id), id % HOLO_VECTOR_ROWS);
}

/* A NULL row's blank is no value of the type, and must not reach its comparison. */
static const uint32_t *rank_codes(const Column *column, const HoloSorter *sorter, HoloArena *arena)
{
    HoloDictionary *dictionary = vector_of(column, 0)->dictionary;
    uint32_t *ranks = HOLO_ZEROS(arena, uint32_t, dictionary->count);
    for (uint32_t place = 0; place < sorter->count; place++) {
        uint32_t id = sorter->items[place].index;
        if (holo_sorter_is_tied(sorter, place) && !is_null(column, id))
            ranks[vector_of(column, id)->codes[id % HOLO_VECTOR_ROWS]] = 1;
    }
    uint32_t *codes = HOLO_ARRAY(arena, uint32_t, dictionary->count);
    uint32_t count = 0;
    for (uint32_t code = 0; code < dictionary->count; code++)
        if (ranks[code] != 0)
            codes[count++] = code;

    HoloBytes *values = HOLO_ARRAY(arena, HoloBytes, count);
    dictionary->fetch(dictionary, codes, count, arena, values);
    const uint32_t *found = rank_in_order(sorter->run, values, count, &column->key->order, arena);
    for (uint32_t i = 0; i < count; i++)
        ranks[codes[i]] = found[i];
    return ranks;
}

static void load_nulls(const HoloCriterion *self, HoloRadixItem *items, uint32_t count)
{
    const Column *column = (const Column *)self;
    for (uint32_t i = 0; i < count; i++)
        items[i].key = is_null(column, items[i].index) != column->key->nulls_first;
}

/* A loop with little else in it keeps many cache misses in flight. */
static void fetch_words(const Column *column, HoloRadixItem *items, uint32_t count)
{
    const void *const *blocks = column->values;
    if (column->ranks == NULL) {
        for (uint32_t i = 0; i < count; i++)
            items[i].key =
                ((const uint64_t *)
                     blocks[items[i].index / HOLO_VECTOR_ROWS])[items[i].index % HOLO_VECTOR_ROWS];
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        items[i].key =
            ((const uint32_t *)
                 blocks[items[i].index / HOLO_VECTOR_ROWS])[items[i].index % HOLO_VECTOR_ROWS];
    for (uint32_t i = 0; i < count; i++)
        items[i].key = column->ranks[items[i].key];
}

static bool has_mixed_scales(const Column *column)
{
    return vector_of(column, 0)->type == HOLO_DECIMAL && !vector_of(column, 0)->has_range;
}

/* By now NULLs are tied only with each other. */
static void load_words(const HoloCriterion *self, HoloRadixItem *items, uint32_t count)
{
    Column *column = (Column *)self;
    fetch_words(column, items, count);
    bool is_float = vector_of(column, 0)->type == HOLO_FLOAT;
    bool is_mixed = has_mixed_scales(column);
    bool has_more = false;
    uint64_t flip = column->key->descending ? UINT64_MAX : 0;
    for (uint32_t i = 0; i < count; i++) {
        HoloValue value = {.integer = (int64_t)items[i].key};
        if (is_mixed && i + PREFETCHED_ITEMS < count)
            holo_decimal_prefetch((HoloDecimal)items[i + PREFETCHED_ITEMS].key);
        int64_t word = column->has_nulls && is_null(column, items[i].index) ? 0
                       : is_float ? holo_float_rank(value.real)
                       : is_mixed ? holo_decimal_rank(value.decimal, column->part, &has_more)
                                  : value.integer;
        items[i].key = holo_radix_key(word) ^ flip;
    }
    if (has_more && !column->has_more)
        column->has_more = true;
}

static int compare_decimals(const HoloCriterion *self, uint32_t left, uint32_t right)
{
    const Column *column = (const Column *)self;
    if (is_null(column, left))
        return 0;
    HoloDecimal first = vector_of(column, left)->decimals[left % HOLO_VECTOR_ROWS];
    HoloDecimal second = vector_of(column, right)->decimals[right % HOLO_VECTOR_ROWS];
    return column->key->descending ? holo_decimal_compare(second, first)
                                   : holo_decimal_compare(first, second);
}

static void sort_by_key(HoloSorter *sorter, const HoloRowStore *store, const HoloSortKey *key,
                        uint16_t mark)
{
    HoloArena scratch = holo_arena(store->run->memory);
    Column column = {.criterion = {.load = load_nulls},
                     .store = store,
                     .key = key,
                     .values = HOLO_ARRAY(&scratch, const void *, store->block_count)};
    for (uint32_t i = 0; i < store->block_count; i++) {
        column.values[i] = store->blocks[i]->columns[key->column].values;
        column.has_nulls |= store->blocks[i]->columns[key->column].nulls != NULL;
    }
    if (column.has_nulls)
        holo_sorter_refine(sorter, &column.criterion, mark);
    if (vector_of(&column, 0)->type == HOLO_BYTES)
        column.ranks = rank_codes(&column, sorter, &scratch);
    column.criterion.load = load_words;
    do {
        column.has_more = false;
        holo_sorter_refine(sorter, &column.criterion, mark);
    } while (column.has_more && ++column.part < 2);
    column.criterion = (HoloCriterion){load_nothing, compare_decimals};
    if (column.has_more)
        holo_sorter_refine(sorter, &column.criterion, mark);
    holo_arena_free(&scratch);
}

static void sort_ids(HoloSorted *sorted, const HoloPlan *plan)
{
    HoloArena scratch = holo_arena(sorted->arena.memory);
    HoloSorter *sorter =
        holo_sorter_create(sorted->store->run, sorted->count, sorted->breaks, &scratch);
    for (uint32_t place = 0; place < sorted->count; place++)
        sorter->items[place].index = sorted->ids[place];
    for (uint32_t key = 0; key < plan->sort_key_count && sorter->has_ties; key++)
        sort_by_key(sorter, sorted->store, &plan->sort_keys[key], (uint16_t)(key + 1));
    for (uint32_t place = 0; place < sorted->count; place++)
        sorted->ids[place] = sorter->items[place].index;
    holo_arena_free(&scratch);
}

static void sort_piece(HoloSorted *sorted)
{
    const HoloRowStore *store = sorted->store;
    sorted->ids = HOLO_ARRAY(&sorted->arena, uint32_t, store->rows);
    sorted->breaks = HOLO_ZEROS(&sorted->arena, uint16_t, store->rows);
    for (uint32_t block = 0; block < store->block_count; block++)
        for (uint32_t row = 0; row < store->blocks[block]->count; row++)
            sorted->ids[sorted->count++] = block * HOLO_VECTOR_ROWS + row;
    if (sorted->plan->sort_key_count > 0)
        sort_ids(sorted, sorted->plan);
}

static bool load_piece(HoloSorted *sorted)
{
    if (!holo_sort_ranges_next(sorted->ranges, &sorted->starts_tied))
        return false;
    sorted->goes_on = holo_sort_ranges_go_on(sorted->ranges);
    return true;
}

HoloSorted holo_sort(HoloOperator *source, const HoloPlan *plan, uint32_t whole_keys)
{
    HoloRowStore *store = holo_row_store_keep(source, plan->outputs, SORT_BYTES_PER_ROW);
    HoloSorted sorted = {.store = store, .arena = holo_arena(source->run->memory), .plan = plan};
    if (store->overflow.spill != NULL) {
        sorted.ranges = holo_sort_ranges(store, plan->sort_keys, plan->sort_key_count, whole_keys,
                                         SORT_BYTES_PER_ROW);
        load_piece(&sorted);
    }
    sort_piece(&sorted);
    return sorted;
}

void holo_sorted_release(HoloSorted *sorted)
{
    if (sorted->store != NULL)
        holo_row_store_free(sorted->store);
    holo_arena_free(&sorted->arena);
    sorted->count = 0;
}

bool holo_sorted_advance(HoloSorted *sorted)
{
    holo_sorted_release(sorted);
    if (sorted->ranges == NULL || !load_piece(sorted)) {
        *sorted = (HoloSorted){0};
        return false;
    }
    sort_piece(sorted);
    return true;
}

typedef struct Sort {
    HoloOperator self;
    HoloOperator *source;
    const HoloPlan *plan;
    HoloLanes lanes;
    HoloResult *top; /* for a small limit */
    HoloSorted sorted;
    uint32_t given;
} Sort;

typedef struct SortLane {
    HoloChunk chunk;
    HoloVectorBatch top;
    HoloStretch piece;
    HoloStretchBatch sorted;
} SortLane;

bool holo_suits_heap(const HoloPlan *plan)
{
    return plan->limit <= LARGEST_HEAP;
}

static void open_sort(HoloOperator *self)
{
    Sort *sort = (Sort *)self;
    if (holo_suits_heap(sort->plan))
        holo_drain(sort->source, holo_top_n_create(self->run, sort->plan, &sort->top));
    else
        sort->sorted = holo_sort(sort->source, sort->plan, 0);
    self->lanes = 1;
}

static HoloChunk *next_sorted(HoloOperator *self, int index)
{
    Sort *sort = (Sort *)self;
    SortLane *lane = holo_lane(self->run, &sort->lanes, index);
    HoloBatch *batch = sort->top != NULL ? &lane->top.batch : &lane->sorted.batch;
    holo_poll();
    if (sort->top != NULL) {
        HoloRows rows = sort->top->next(sort->top);
        lane->top = holo_vector_batch(rows.columns, rows.count);
    } else {
        lane->piece = (HoloStretch){.store = sort->sorted.store, .ids = sort->sorted.ids};
        lane->sorted =
            holo_stretch_batch(&lane->piece, sort->given,
                               HOLO_MIN(sort->sorted.count - sort->given, HOLO_VECTOR_ROWS));
        sort->given += batch->count;
    }
    if (batch->count == 0)
        return NULL;
    holo_chunk_begin(&lane->chunk, batch);
    return &lane->chunk;
}

static bool advance_sort(HoloOperator *self)
{
    ((Sort *)self)->given = 0;
    return holo_sorted_advance(&((Sort *)self)->sorted);
}

HoloOperator *holo_sort_operator(HoloOperator *source, const HoloPlan *plan)
{
    Sort *sort = HOLO_NEW(holo_worker_arena(source->run, 0), Sort);
    *sort = (Sort){.self = {.open = open_sort,
                            .next = next_sorted,
                            .advance = advance_sort,
                            .run = source->run},
                   .source = source,
                   .plan = plan,
                   .lanes = holo_lanes(source->run, sizeof(SortLane))};
    return &sort->self;
}

HoloResult *holo_sorted_result(HoloOperator *source, const HoloPlan *plan)
{
    HoloOperator *sort = holo_sort_operator(source, plan);
    if (source->run->profile != NULL)
        sort->profile = &source->run->profile->output;
    return holo_result_of(sort,
                          holo_columns_like(plan->outputs, holo_worker_arena(source->run, 0)));
}
