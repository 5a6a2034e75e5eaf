/*
 * Small groups of tied items are dealt out to threads whole. A large one is sorted in runs, and
 * these are merged a slice of the output at a time, so that no skew leaves a thread idle.
 */
#include "core/exec/sorter.h"

#include "core/base/threads.h"
#include "core/exec/operator.h"

#define SLICE 8192
#define LARGE_GROUP (4 * SLICE)

/* A radix sort cannot be cancelled, so it gets no more than this. */
#define LONGEST_RUN (128 * SLICE)

typedef struct Span {
    uint32_t start;
    uint32_t end;
} Span;

typedef struct Pass {
    HoloSorter *sorter;
    const HoloCriterion *criterion;
    uint16_t mark;
    Span *spans; /* of small groups */

    /* Of the large group at hand. */
    Span group;
    uint64_t run_length;
    HoloRadixItem *from;
    HoloRadixItem *to;
} Pass;

static void load_span(const Pass *pass, Span span)
{
    pass->criterion->load(pass->criterion, pass->sorter->items + span.start, span.end - span.start);
}

static void sort_span(const Pass *pass, Span span)
{
    holo_sort_items(pass->criterion, pass->sorter->items + span.start,
                    pass->sorter->spare + span.start, span.end - span.start);
}

/* Parts each item of the span from the one before it, unless they are still tied. */
static void mark_breaks(const Pass *pass, const HoloRadixItem *items, Span span)
{
    bool has_ties = false;
    for (uint32_t place = span.start; place < span.end; place++) {
        bool differs = holo_precedes(pass->criterion, items[place - 1], items[place]);
        pass->sorter->breaks[place] = differs ? pass->mark : 0;
        has_ties |= !differs;
    }
    if (has_ties && !pass->sorter->has_ties)
        pass->sorter->has_ties = true;
}

static uint32_t end_of_group(const HoloSorter *sorter, uint32_t start, uint32_t limit)
{
    uint32_t end = start + 1;
    while (end < limit && sorter->breaks[end] == 0)
        end++;
    return end;
}

/* Where the groups end that follow one another from `start` on, with no lone item between. */
static uint32_t end_of_ties(const HoloSorter *sorter, uint32_t start, uint32_t limit)
{
    while (start + 1 < limit && sorter->breaks[start + 1] == 0)
        start = end_of_group(sorter, start, limit);
    return start;
}

/* Neighbouring groups are loaded together, which overlaps their cache misses. */
static void sort_small_groups(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    const Pass *pass = argument;
    Span span = pass->spans[index];
    holo_poll();
    for (uint32_t start = span.start, loaded = start, end; start < span.end; start = end) {
        end = end_of_group(pass->sorter, start, span.end);
        if (end - start == 1)
            continue;
        if (end > loaded) {
            loaded = end_of_ties(pass->sorter, end, span.end);
            load_span(pass, (Span){start, loaded});
        }
        sort_span(pass, (Span){start, end});
        mark_breaks(pass, pass->sorter->items, (Span){start + 1, end});
    }
}

/* One of the equal parts of the large group, cut short at its end. */
static Span part_of_group(const Pass *pass, uint64_t index, uint64_t length)
{
    uint64_t start = pass->group.start + index * length;
    return (Span){(uint32_t)HOLO_MIN(start, pass->group.end),
                  (uint32_t)HOLO_MIN(start + length, pass->group.end)};
}

static void sort_run(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    const Pass *pass = argument;
    holo_poll();
    Span run = part_of_group(pass, index, pass->run_length);
    load_span(pass, run);
    sort_span(pass, run);
}

/* What is left of two runs once their first `count` items are merged. */
static HoloRuns skip_merged(const HoloCriterion *criterion, HoloRuns runs, uint32_t count)
{
    uint32_t low = count - (uint32_t)HOLO_MIN(count, runs.right_end - runs.right);
    uint32_t high = (uint32_t)HOLO_MIN(count, runs.left_end - runs.left);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (holo_precedes(criterion, runs.right[count - middle - 1], runs.left[middle]))
            high = middle;
        else
            low = middle + 1;
    }
    runs.left += low;
    runs.right += count - low;
    return runs;
}

static void merge_slice(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    const Pass *pass = argument;
    uint64_t pair = (uint64_t)index * SLICE / (2 * pass->run_length);
    Span slice = part_of_group(pass, index, SLICE);
    Span left = part_of_group(pass, 2 * pair, pass->run_length);
    Span right = part_of_group(pass, 2 * pair + 1, pass->run_length);
    const HoloRadixItem *from = pass->from;
    HoloRuns runs = {from + left.start, from + left.end, from + right.start, from + right.end};
    holo_merge_items(pass->criterion, skip_merged(pass->criterion, runs, slice.start - left.start),
                     pass->to + slice.start, slice.end - slice.start);
}

static void finish_slice(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    const Pass *pass = argument;
    Span slice = part_of_group(pass, index, SLICE);
    holo_poll();
    if (pass->from != pass->sorter->items)
        memcpy(pass->sorter->items + slice.start, pass->from + slice.start,
               (slice.end - slice.start) * sizeof(HoloRadixItem));
    mark_breaks(pass, pass->from, (Span){slice.start + (index == 0), slice.end});
}

static uint32_t divide_up(uint64_t count, uint64_t size)
{
    return (uint32_t)((count + size - 1) / size);
}

static void sort_large_group(Pass *pass, Span group)
{
    uint32_t count = group.end - group.start;
    uint32_t slices = divide_up(count, SLICE);
    int workers = holo_lanes_for(pass->sorter->run, count, slices);
    pass->group = group;
    pass->run_length = HOLO_MIN((uint64_t)divide_up(slices, workers) * SLICE, LONGEST_RUN);
    pass->from = pass->sorter->items;
    pass->to = pass->sorter->spare;
    holo_run_each(workers, divide_up(count, pass->run_length), sort_run, pass);
    for (; pass->run_length < count; pass->run_length *= 2) {
        holo_run_each(workers, slices, merge_slice, pass);
        HoloRadixItem *merged = pass->to;
        pass->to = pass->from;
        pass->from = merged;
    }
    holo_run_each(workers, slices, finish_slice, pass);
}

void holo_sorter_refine(HoloSorter *sorter, const HoloCriterion *criterion, uint16_t mark)
{
    if (!sorter->has_ties)
        return;
    sorter->has_ties = false;
    HoloArena arena = holo_arena(sorter->run->memory);
    Pass pass = {.sorter = sorter,
                 .criterion = criterion,
                 .mark = mark,
                 .spans = HOLO_ARRAY(&arena, Span, sorter->count / SLICE + 1)};
    uint32_t span_count = 0;
    uint32_t open = 0;
    for (uint32_t start = 0, end; start < sorter->count; start = end) {
        end = end_of_group(sorter, start, sorter->count);
        bool is_large = end - start >= LARGE_GROUP;
        if (is_large)
            sort_large_group(&pass, (Span){start, end});
        if (end - open >= SLICE || end == sorter->count) {
            pass.spans[span_count++] = (Span){open, is_large ? start : end};
            open = end;
        }
    }
    holo_run_each(holo_lanes_for(sorter->run, sorter->count, span_count), span_count,
                  sort_small_groups, &pass);
    holo_arena_free(&arena);
}

HoloSorter *holo_sorter_create(HoloQueryRun *run, uint32_t count, uint16_t *breaks,
                               HoloArena *arena)
{
    HoloSorter *sorter = HOLO_NEW(arena, HoloSorter);
    sorter->run = run;
    sorter->count = count;
    sorter->items = HOLO_ARRAY(arena, HoloRadixItem, count);
    sorter->spare = HOLO_ARRAY(arena, HoloRadixItem, count);
    sorter->breaks = breaks;
    sorter->has_ties = count > 1;
    return sorter;
}
