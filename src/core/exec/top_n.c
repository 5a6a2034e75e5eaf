/*
 * Each worker keeps a heap with its worst row on top. Once the heap is full, that row's first key
 * is a bar that drops most rows a vector at a time, and most segments unread.
 */
#include "core/exec/top_n.h"

#include "core/base/threads.h"
#include "core/exec/code_memo.h"
#include "core/vector/decimal.h"

#define LEAST_GARBAGE_BYTES ((size_t)1 << 20)
#define ROWS_PER_POLL 1024

typedef struct Cell {
    HoloValue value;
    bool is_null;
} Cell;

typedef struct Row {
    bool is_kept;
    Cell cells[]; /* one for each output */
} Row;

typedef struct Heap {
    HoloBuffer buffer;
    Row **rows;
    size_t count;
    HoloArena arena;
    size_t live_bytes; /* the arena's size when it last held no garbage */
    HoloCodeMemo beaten_codes;
} Heap;

typedef struct TopN {
    HoloSink sink;
    HoloResult result;
    HoloQueryRun *run;
    const HoloPlan *plan;
    HoloType *types;
    bool *is_key;
    size_t row_size;
    HoloExprList fallible; /* outputs that PostgreSQL would compute, and fail on, for every row */
    HoloSortKey preference;
    Heap **heaps;

    Heap *sorted;
    size_t returned;
    HoloArena result_arena;
} TopN;

static int compare_cells(const HoloSortKey *key, HoloType type, const Cell *left, const Cell *right)
{
    if (left->is_null || right->is_null)
        return key->nulls_first ? right->is_null - left->is_null : left->is_null - right->is_null;
    return key->descending ? holo_value_compare(type, &key->order, right->value, left->value)
                           : holo_value_compare(type, &key->order, left->value, right->value);
}

static bool precedes(const TopN *top, const Row *left, const Row *right)
{
    for (uint32_t i = 0; i < top->plan->sort_key_count; i++) {
        const HoloSortKey *key = &top->plan->sort_keys[i];
        int order = compare_cells(key, top->types[key->column], &left->cells[key->column],
                                  &right->cells[key->column]);
        if (order != 0)
            return order < 0;
    }
    return false;
}

/* Puts `row` in place of the top of a heap of `count` rows. */
static void sift_down(const TopN *top, Row **rows, size_t count, Row *row)
{
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && precedes(top, rows[child], rows[child + 1]);
        if (!precedes(top, row, rows[child]))
            break;
        rows[hole] = rows[child];
        hole = child;
    }
    rows[hole] = row;
}

static bool is_full(const TopN *top, const Heap *heap)
{
    return heap->count == top->plan->limit;
}

static bool has_place_for(const TopN *top, const Heap *heap, const Row *row)
{
    return !is_full(top, heap) || precedes(top, row, heap->rows[0]);
}

static void insert(const TopN *top, Heap *heap, Row *row)
{
    row->is_kept = true;
    if (is_full(top, heap)) {
        heap->rows[0]->is_kept = false;
        sift_down(top, heap->rows, heap->count, row);
        return;
    }
    size_t hole = heap->count++;
    heap->rows = holo_buffer_reserve(&heap->buffer, top->run->memory, heap->count * sizeof(Row *),
                                     hole * sizeof(Row *));
    for (; hole > 0 && precedes(top, heap->rows[(hole - 1) / 2], row); hole = (hole - 1) / 2)
        heap->rows[hole] = heap->rows[(hole - 1) / 2];
    heap->rows[hole] = row;
}

static Heap *heap_of(TopN *top, int worker)
{
    if (top->heaps[worker] == NULL) {
        top->heaps[worker] = HOLO_NEW(holo_worker_arena(top->run, worker), Heap);
        top->heaps[worker]->arena = holo_arena(top->run->memory);
    }
    return top->heaps[worker];
}

static Cell cell_at(const HoloVector *vector, size_t row)
{
    return (Cell){holo_vector_value(vector, row), holo_vector_is_null(vector, row)};
}

static Cell copy_cell(HoloType type, Cell cell, HoloArena *arena)
{
    cell.value = cell.is_null ? holo_blank_value(type) : holo_value_copy(type, cell.value, arena);
    return cell;
}

/* Whether a row with this first key could displace the worst of a full heap. */
static bool clears_bar(const TopN *top, const Heap *heap, Cell cell)
{
    const HoloSortKey *key = &top->plan->sort_keys[0];
    int order =
        compare_cells(key, top->types[key->column], &cell, &heap->rows[0]->cells[key->column]);
    return order < 0 || (order == 0 && top->plan->sort_key_count > 1);
}

static bool may_keep(HoloSink *sink, int worker, HoloZone zone)
{
    TopN *top = (TopN *)sink;
    const HoloSortKey *key = &top->plan->sort_keys[0];
    const Heap *heap = heap_of(top, worker);
    if (!is_full(top, heap) || (zone.has_nulls && clears_bar(top, heap, (Cell){.is_null = true})))
        return true;
    return zone.has_values &&
           (!zone.has_bounds || key->order.compare != NULL ||
            clears_bar(top, heap, (Cell){.value = key->descending ? zone.max : zone.min}));
}

/* Marks the integers that clear the bar, NULLs aside. */
static void mark_integers(const TopN *top, const HoloVector *keys, int64_t bar, uint64_t *marks)
{
    bool is_descending = top->plan->sort_keys[0].descending;
    int64_t low = is_descending ? bar : INT64_MIN;
    int64_t high = is_descending ? INT64_MAX : bar;
    if (top->plan->sort_key_count == 1 && low != high) {
        low += is_descending;
        high -= !is_descending;
    }
    holo_mark_between(keys->ints, keys->count, low, high, marks);
}

/* The bar only rises, so an entry that fails once need never be decoded again. */
static void mark_codes(const TopN *top, Heap *heap, const HoloVector *keys, HoloArena *arena,
                       uint64_t *marks)
{
    bool *is_beaten =
        holo_code_memo(&heap->beaten_codes, keys->dictionary, sizeof(bool), top->run->memory);
    uint32_t *codes = HOLO_ARRAY(arena, uint32_t, keys->count);
    uint32_t count = 0;
    for (uint32_t row = 0; row < keys->count; row++) {
        uint32_t code = keys->codes[row];
        codes[count] = code;
        bool is_open = !is_beaten[code] && !holo_vector_is_null(keys, row);
        count += is_open;
        is_beaten[code] |= is_open;
    }
    HoloBytes *entries = HOLO_ARRAY(arena, HoloBytes, count);
    keys->dictionary->fetch(keys->dictionary, codes, count, arena, entries);
    for (uint32_t i = 0; i < count; i++)
        is_beaten[codes[i]] = !clears_bar(top, heap, (Cell){.value.bytes = entries[i]});
    for (uint32_t row = 0; row < keys->count; row++)
        marks[row / 64] |= (uint64_t)!is_beaten[keys->codes[row]] << (row % 64);
}

static bool compares_as_integers(const HoloVector *keys, const Cell *bar)
{
    return !bar->is_null && (keys->type == HOLO_INT ||
                             (keys->has_range &&
                              holo_decimal_tag(keys->min) == holo_decimal_tag(bar->value.decimal)));
}

static void narrow(HoloSink *sink, HoloChunk *chunk)
{
    TopN *top = (TopN *)sink;
    Heap *heap = heap_of(top, chunk->worker);
    if (!is_full(top, heap))
        return;
    uint32_t column = top->plan->sort_keys[0].column;
    const Cell *bar = &heap->rows[0]->cells[column];
    HoloVector keys =
        holo_evaluate(chunk->evaluator, top->plan->outputs.items[column], &chunk->rows);
    if (keys.is_constant) {
        if (!clears_bar(top, heap, cell_at(&keys, 0)))
            holo_select_none(&chunk->rows, chunk->rows.span);
        return;
    }

    uint64_t marks[HOLO_VECTOR_WORDS] = {0};
    if (keys.dictionary != NULL)
        mark_codes(top, heap, &keys, chunk->arena, marks);
    else if (compares_as_integers(&keys, bar))
        mark_integers(top, &keys, bar->value.integer, marks);
    else
        for (uint32_t row = 0; row < keys.count; row++)
            marks[row / 64] |= (uint64_t)clears_bar(top, heap, cell_at(&keys, row)) << (row % 64);
    if (keys.nulls != NULL) {
        bool keeps_nulls = clears_bar(top, heap, (Cell){.is_null = true});
        for (size_t word = 0; word < holo_words(keys.count); word++)
            marks[word] = (marks[word] & ~keys.nulls[word]) | (keeps_nulls ? keys.nulls[word] : 0);
    }
    holo_selection_refine(&chunk->rows, marks);
}

static HoloVector evaluate_output(const TopN *top, HoloChunk *chunk, uint32_t column)
{
    HoloVector vector =
        holo_evaluate(chunk->evaluator, top->plan->outputs.items[column], &chunk->rows);
    return vector.dictionary != NULL ? holo_vector_flatten(&vector, chunk->arena) : vector;
}

/* Offers the chunk's rows by their keys alone. entrants[i] is the row made for the i-th, or NULL.
 */
static void offer_rows(TopN *top, Heap *heap, HoloChunk *chunk, Row **entrants)
{
    const HoloPlan *plan = top->plan;
    HoloVector *keys = HOLO_ARRAY(chunk->arena, HoloVector, plan->sort_key_count);
    for (uint32_t i = 0; i < plan->sort_key_count; i++)
        keys[i] = evaluate_output(top, chunk, plan->sort_keys[i].column);

    Row *candidate = holo_alloc(chunk->arena, top->row_size);
    uint32_t count = chunk->rows.count;
    for (uint32_t step = 0; step < count; step++) {
        uint32_t position = plan->sort_keys[0].descending ? count - 1 - step : step;
        for (uint32_t i = 0; i < plan->sort_key_count; i++)
            candidate->cells[plan->sort_keys[i].column] = cell_at(&keys[i], position);
        entrants[position] = NULL;
        if (!has_place_for(top, heap, candidate))
            continue;
        Row *row = entrants[position] = holo_alloc_aligned(&heap->arena, top->row_size, 8);
        for (uint32_t i = 0; i < plan->sort_key_count; i++) {
            uint32_t column = plan->sort_keys[i].column;
            row->cells[column] =
                copy_cell(top->types[column], candidate->cells[column], &heap->arena);
        }
        insert(top, heap, row);
    }
}

static void complete_rows(TopN *top, Heap *heap, HoloChunk *chunk, Row **entrants)
{
    uint64_t marks[HOLO_VECTOR_WORDS] = {0};
    uint32_t count = 0;
    for (uint32_t position = 0; position < chunk->rows.count; position++)
        if (entrants[position] != NULL && entrants[position]->is_kept) {
            holo_set_bit(marks, position);
            entrants[count++] = entrants[position];
        }
    holo_selection_refine(&chunk->rows, marks);
    for (uint32_t column = 0; count > 0 && column < top->plan->outputs.count; column++) {
        if (top->is_key[column])
            continue;
        HoloVector vector = evaluate_output(top, chunk, column);
        for (uint32_t i = 0; i < count; i++)
            entrants[i]->cells[column] = copy_cell(vector.type, cell_at(&vector, i), &heap->arena);
    }
}

static void collect_garbage(const TopN *top, Heap *heap)
{
    if (!is_full(top, heap))
        heap->live_bytes = heap->arena.size;
    if (heap->arena.size < 3 * heap->live_bytes + LEAST_GARBAGE_BYTES)
        return;
    HoloArena fresh = holo_arena(top->run->memory);
    for (size_t i = 0; i < heap->count; i++) {
        Row *row = holo_alloc_aligned(&fresh, top->row_size, 8);
        for (uint32_t column = 0; column < top->plan->outputs.count; column++)
            row->cells[column] =
                copy_cell(top->types[column], heap->rows[i]->cells[column], &fresh);
        heap->rows[i] = row;
    }
    holo_arena_free(&heap->arena);
    heap->arena = fresh;
    heap->live_bytes = fresh.size;
}

static void consume(HoloSink *sink, HoloChunk *chunk)
{
    TopN *top = (TopN *)sink;
    uint64_t start = holo_profile_clock(top->run);
    holo_chunk_evaluate(chunk, top->fallible);
    narrow(sink, chunk);
    if (chunk->rows.count > 0) {
        Heap *heap = heap_of(top, chunk->worker);
        Row **entrants = HOLO_ARRAY(chunk->arena, Row *, chunk->rows.count);
        offer_rows(top, heap, chunk, entrants);
        complete_rows(top, heap, chunk, entrants);
        collect_garbage(top, heap);
    }
    HOLO_PROFILE(top->run, output, start, 0);
}

static void poll_sometimes(size_t step)
{
    if (step % ROWS_PER_POLL == 0)
        holo_poll();
}

static Heap *merge_and_sort(TopN *top)
{
    Heap *heap = heap_of(top, 0);
    for (int worker = 1; worker < top->run->workers; worker++) {
        const Heap *other = top->heaps[worker];
        for (size_t i = 0; other != NULL && i < other->count; i++) {
            poll_sometimes(i);
            if (has_place_for(top, heap, other->rows[i]))
                insert(top, heap, other->rows[i]);
        }
    }
    for (size_t count = heap->count; count > 1; count--) {
        poll_sometimes(count);
        Row *last = heap->rows[count - 1];
        heap->rows[count - 1] = heap->rows[0];
        sift_down(top, heap->rows, count - 1, last);
    }
    return heap;
}

static HoloVector gather_column(TopN *top, Row *const *rows, uint32_t count, uint32_t column)
{
    HoloType type = top->types[column];
    void *elements = holo_alloc(&top->result_arena, holo_type_width(type) * count);
    uint64_t *nulls = HOLO_ZEROS(&top->result_arena, uint64_t, HOLO_VECTOR_WORDS);
    for (uint32_t i = 0; i < count; i++) {
        holo_store_value(type, elements, i, rows[i]->cells[column].value);
        if (rows[i]->cells[column].is_null)
            holo_set_bit(nulls, i);
    }
    return (HoloVector){.type = type, .count = count, .nulls = nulls, .values = elements};
}

static HoloRows next_rows(HoloResult *result)
{
    TopN *top = HOLO_CONTAINER(result, TopN, result);
    uint64_t start = holo_profile_clock(top->run);
    if (top->sorted == NULL)
        top->sorted = merge_and_sort(top);
    uint32_t count = (uint32_t)HOLO_MIN(top->sorted->count - top->returned, HOLO_VECTOR_ROWS);
    if (count == 0)
        return (HoloRows){0};

    holo_arena_reset(&top->result_arena);
    HoloVector *columns = HOLO_ARRAY(&top->result_arena, HoloVector, top->plan->outputs.count);
    for (uint32_t column = 0; column < top->plan->outputs.count; column++)
        columns[column] = gather_column(top, top->sorted->rows + top->returned, count, column);
    top->returned += count;
    HOLO_PROFILE(top->run, output, start, count);
    return (HoloRows){columns, count};
}

HoloSink *holo_top_n_create(HoloQueryRun *run, const HoloPlan *plan, HoloResult **result)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    uint32_t width = plan->outputs.count;
    TopN *top = HOLO_NEW(arena, TopN);
    *top = (TopN){
        .sink = {.consume = consume, .may_keep = may_keep, .narrow = narrow},
        .result.next = next_rows,
        .run = run,
        .plan = plan,
        .types = HOLO_ARRAY(arena, HoloType, width),
        .is_key = HOLO_ZEROS(arena, bool, width),
        .row_size = sizeof(Row) + width * sizeof(Cell),
        .fallible.items = HOLO_ARRAY(arena, const HoloExpr *, width),
        .preference = plan->sort_keys[0],
        .heaps = HOLO_ZEROS(arena, Heap *, run->workers),
        .result_arena = holo_arena(run->memory),
    };
    for (uint32_t column = 0; column < width; column++) {
        top->types[column] = holo_expr_type(plan->outputs.items[column]);
        if (holo_expr_can_fail(plan->outputs.items[column]))
            top->fallible.items[top->fallible.count++] = plan->outputs.items[column];
    }
    for (uint32_t i = 0; i < plan->sort_key_count; i++)
        top->is_key[plan->sort_keys[i].column] = true;
    if (top->fallible.count == 0 &&
        holo_expr_is_column(plan->outputs.items[plan->sort_keys[0].column],
                            &top->preference.column))
        top->sink.preference = &top->preference;
    *result = &top->result;
    return &top->sink;
}
