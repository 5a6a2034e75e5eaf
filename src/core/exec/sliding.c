/*
 * A span's aggregate is that of a stored *suffix*, which ends at some row in its middle, and of a
 * running total from there on. When its start passes the middle, its end becomes the middle. So
 * each row is added twice or three times, and never taken away. Suffixes are stored for every row
 * of one block, and for every block up to the middle.
 *
 * Floats are added anew whenever the start moves, which is how PostgreSQL rounds them.
 */
#include "core/exec/sliding.h"

#include "core/base/threads.h"
#include "core/exec/accumulator.h"

#define BLOCK_ROWS HOLO_VECTOR_ROWS

/* What a total has pointed to is thrown away once it has grown by so much. */
#define MOST_GARBAGE ((size_t)128 << 10)

/* States, and what they point to. */
typedef struct States {
    HoloBuffer words;
    HoloArena heap;
} States;

/* Follows one part of the frames. */
typedef struct Slider {
    uint32_t middle;
    uint32_t end;
    States total;
    size_t heap_limit;
    States blocks;   /* state i is of the i + 1 blocks before the middle */
    States suffixes; /* state i is of the rows from suffix_end - i - 1 to the middle */
    uint32_t suffix_end;
} Slider;

struct HoloSliding {
    HoloTape *values;
    HoloMemory *memory;
    HoloAccumulator forward;
    HoloAccumulator backward; /* for a row that precedes those of its state */
    bool is_exact;
    bool has_pointers;
    Slider sliders[HOLO_MOST_FRAME_PARTS];
};

HoloSliding *holo_sliding_create(const HoloWindowFunction *function, HoloTape *values,
                                 HoloArena *arena)
{
    HoloSliding *sliding = HOLO_NEW(arena, HoloSliding);
    HoloAggregateKind kind = function->aggregate;
    sliding->values = values;
    sliding->memory = arena->memory;
    sliding->forward = sliding->backward =
        holo_accumulator(kind, values != NULL ? values->expr->type : HOLO_INT, function->order, 0);
    sliding->forward.takes_ties = !function->prefers_first;
    sliding->backward.takes_ties = function->prefers_first;
    sliding->is_exact = kind < HOLO_SUM_REAL || kind > HOLO_COMOMENTS;
    sliding->has_pointers = holo_accumulator_last_word(&sliding->forward) != HOLO_INT;
    holo_sliding_reset(sliding);
    return sliding;
}

static void free_states(States *states, HoloMemory *memory)
{
    holo_buffer_free(&states->words, memory);
    holo_arena_free(&states->heap);
}

void holo_sliding_reset(HoloSliding *sliding)
{
    States none = {.heap = holo_arena(sliding->memory)};
    for (Slider *slider = sliding->sliders; slider < sliding->sliders + HOLO_MOST_FRAME_PARTS;
         slider++) {
        if (slider->total.words.data != NULL) {
            free_states(&slider->total, sliding->memory);
            free_states(&slider->blocks, sliding->memory);
            free_states(&slider->suffixes, sliding->memory);
        }
        *slider = (Slider){.total = none, .blocks = none, .suffixes = none};
    }
}

/* Room for so many states, in place of those that it had. */
static inline HoloGroup renew(const HoloSliding *sliding, States *states, size_t count)
{
    size_t size = count * sliding->forward.words * sizeof(uint64_t);
    if (states->heap.size > 0)
        holo_arena_reset(&states->heap);
    return size <= states->words.capacity
               ? states->words.data
               : holo_buffer_reserve(&states->words, sliding->memory, size, 0);
}

static inline HoloGroup state_at(const HoloSliding *sliding, const States *states, size_t index)
{
    return (HoloGroup)states->words.data + index * sliding->forward.words;
}

/* `from` may be NULL, for a state of no rows. */
static inline void set_state(const HoloSliding *sliding, HoloGroup to, const uint64_t *from)
{
    for (uint32_t word = 0; word < sliding->forward.words; word++)
        to[word] = from != NULL ? from[word] : 0;
}

/* Rows of a page that are not NULL. */
static inline void add_run(const HoloAccumulator *accumulator, HoloGroup state,
                           const HoloVector *page, uint32_t first, uint32_t count, HoloArena *heap)
{
    HoloVector run = *page;
    run.count = count;
    run.nulls = NULL;
    run.values = (const char *)page->values + first * holo_type_width(page->type);
    if (count == 1)
        holo_accumulate(accumulator, &state, &run, heap);
    else
        holo_accumulate_one(accumulator, state, &run, heap);
}

/* Adds what one page has of a span, and returns the row after that. */
static uint32_t add_page(const HoloSliding *sliding, HoloGroup state, HoloSpan rows,
                         HoloArena *heap)
{
    const HoloPage *page = holo_tape_page(sliding->values, rows.start);
    const uint64_t *nulls = page->values.nulls;
    uint32_t end = HOLO_MIN(rows.end - page->first, page->values.count);
    for (uint32_t first = rows.start - page->first, last; first < end; first = last + 1) {
        for (last = nulls != NULL ? first : end; last < end && !holo_bit(nulls, last);)
            last++;
        if (last > first)
            add_run(&sliding->forward, state, &page->values, first, last - first, heap);
    }
    if (rows.end - rows.start >= HOLO_VECTOR_ROWS / 8)
        holo_poll();
    return page->first + end;
}

static void add_to_total(const HoloSliding *sliding, Slider *slider, HoloSpan rows)
{
    States *total = &slider->total;
    while (rows.start < rows.end) {
        rows.start = add_page(sliding, total->words.data, rows, &total->heap);
        if (total->heap.size <= slider->heap_limit + MOST_GARBAGE)
            continue;
        HoloArena old = total->heap;
        total->heap = holo_arena(sliding->memory);
        holo_accumulator_relocate(&sliding->forward, total->words.data, &total->heap);
        holo_arena_free(&old);
        slider->heap_limit = 2 * total->heap.size;
    }
}

static void combine(const HoloSliding *sliding, HoloGroup earlier, HoloGroup later, HoloArena *heap)
{
    holo_accumulator_combine(&sliding->forward, &earlier, &later, 1, heap);
}

static void store_blocks(const HoloSliding *sliding, Slider *slider, uint32_t count)
{
    renew(sliding, &slider->blocks, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t end = slider->middle - i * BLOCK_ROWS;
        set_state(sliding, renew(sliding, &slider->total, 1), NULL);
        add_to_total(sliding, slider, (HoloSpan){end - BLOCK_ROWS, end});
        HoloGroup state = state_at(sliding, &slider->blocks, i);
        set_state(sliding, state, slider->total.words.data);
        holo_accumulator_relocate(&sliding->forward, state, &slider->blocks.heap);
        if (i > 0)
            combine(sliding, state, state - sliding->forward.words, &slider->blocks.heap);
    }
}

static void move_middle(const HoloSliding *sliding, Slider *slider, uint32_t start)
{
    slider->middle = slider->end = sliding->is_exact ? HOLO_MAX(slider->end, start) : start;
    slider->suffix_end = 0;
    if (slider->middle - start > BLOCK_ROWS)
        store_blocks(sliding, slider, (slider->middle - start - 1) / BLOCK_ROWS);
    set_state(sliding, renew(sliding, &slider->total, 1), NULL);
}

static void store_suffixes(const HoloSliding *sliding, Slider *slider, uint32_t start)
{
    uint32_t blocks = (slider->middle - start - 1) / BLOCK_ROWS;
    slider->suffix_end = slider->middle - blocks * BLOCK_ROWS;
    HoloGroup state = renew(sliding, &slider->suffixes, slider->suffix_end - start);
    const uint64_t *later = blocks > 0 ? state_at(sliding, &slider->blocks, blocks - 1) : NULL;
    holo_tape_page(sliding->values, start);
    for (uint32_t row = slider->suffix_end; row-- > start; state += sliding->forward.words) {
        const HoloPage *page = holo_tape_page(sliding->values, row);
        set_state(sliding, state, later);
        if (!holo_vector_is_null(&page->values, row - page->first))
            add_run(&sliding->backward, state, &page->values, row - page->first, 1,
                    &slider->suffixes.heap);
        later = state;
    }
}

/* Adds a span to the state of the rows before it, which may then point into the slider. */
static void add_span(const HoloSliding *sliding, Slider *slider, HoloSpan span, HoloGroup state,
                     HoloArena *arena)
{
    if (span.start > slider->middle || slider->total.words.data == NULL)
        move_middle(sliding, slider, span.start);
    add_to_total(sliding, slider, (HoloSpan){slider->end, span.end});
    slider->end = span.end;
    if (span.start < slider->middle) {
        if (span.start >= slider->suffix_end)
            store_suffixes(sliding, slider, span.start);
        combine(sliding, state,
                state_at(sliding, &slider->suffixes, slider->suffix_end - span.start - 1), arena);
    }
    combine(sliding, state, slider->total.words.data, arena);
}

static void add_frame(HoloSliding *sliding, const HoloFrames *frames, uint32_t index,
                      HoloGroup state, HoloArena *arena)
{
    if (sliding->values == NULL) {
        state[0] = holo_frame_size(frames, index);
        return;
    }
    for (int part = 0; part < frames->part_count; part++) {
        HoloSpan span = frames->parts[part][index];
        if (span.start < span.end && (sliding->is_exact || part == 0))
            add_span(sliding, &sliding->sliders[part], span, state, arena);
        else
            while (span.start < span.end)
                span.start = add_page(sliding, state, span, arena);
    }
    if (sliding->has_pointers)
        holo_accumulator_relocate(&sliding->forward, state, arena);
}

void holo_slide(HoloSliding *sliding, const HoloFrames *frames, HoloVector *out, HoloArena *arena)
{
    size_t words = sliding->forward.words;
    HoloGroup next = HOLO_ZEROS(arena, uint64_t, frames->count * words);
    HoloGroup *states = HOLO_ARRAY(arena, HoloGroup, frames->count);
    for (uint32_t i = 0; i < frames->count; i++) {
        if (!holo_frame_repeats(frames, i)) {
            add_frame(sliding, frames, i, next, arena);
            next += words;
        }
        states[i] = next - words;
    }
    uint32_t count = states[0] == states[frames->count - 1] ? 1 : frames->count;
    out[0] = holo_accumulator_results(&sliding->forward, states, count, arena);
    out[1] = holo_accumulator_counts(&sliding->forward, states, count, arena);
    for (int i = 0; i < 2; i++) {
        holo_vector_measure(&out[i]);
        out[i].is_constant = count == 1;
        out[i].count = frames->count;
    }
}
