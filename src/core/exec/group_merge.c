#include "core/exec/group_merge.h"

#include "core/base/simd.h"
#include "core/base/threads.h"

/* A step takes whole pages until it has STEP_ROWS; a page has at most 512. */
#define STEP_ROWS 512
#define MOST_STEP_ROWS 1024

typedef struct Step {
    const HoloGroupLayout *layout;
    HoloGroupMerge *merge;
    HoloArena *heap;
    uint64_t *table;
    uint64_t mask;

    uint32_t count;
    HoloGroup rows[MOST_STEP_ROWS];
    uint64_t hashes[MOST_STEP_ROWS];

    uint32_t repeat_count; /* their later rows replace `rows` */
    HoloGroup originals[MOST_STEP_ROWS];
} Step;

static bool have_same_strings(const HoloGroupLayout *layout, const uint64_t *left,
                              const uint64_t *right)
{
    for (uint32_t word = layout->hashed_words; word < layout->key_words; word++)
        if (left[word] != right[word] &&
            !holo_bytes_equal(holo_kept_bytes(holo_word_string(left[word])),
                              holo_kept_bytes(holo_word_string(right[word]))))
            return false;
    return true;
}

/* Returns the earlier group with this key, or NULL after entering this one. */
HOLO_INLINE HoloGroup find_or_enter(const Step *step, HoloGroup group, uint64_t hash,
                                    uint32_t hashed_words, bool compares_strings)
{
    for (uint64_t slot = hash & step->mask;; slot = (slot + 1) & step->mask) {
        uint64_t entry = step->table[slot];
        if (entry == 0) {
            step->table[slot] = holo_table_entry(hash, group);
            return NULL;
        }
        if (((entry ^ hash) & HOLO_TAG_MASK) != 0)
            continue;
        HoloGroup other = holo_entry_group(entry);
        uint64_t difference = 0;
        for (uint32_t word = 0; word < hashed_words; word++)
            difference |= other[word] ^ group[word];
        if (difference == 0 && (!compares_strings || have_same_strings(step->layout, other, group)))
            return other;
    }
}

static void prefetch_strings(const HoloGroupLayout *layout, const uint64_t *group)
{
    for (uint32_t word = layout->hashed_words; word < layout->key_words; word++) {
        __builtin_prefetch(holo_word_string(group[word]));
        __builtin_prefetch(holo_word_string(group[word] + 64));
    }
}

/*
 * Strings lie all over memory, so rows are first paired by their hashed words alone, while the
 * strings are prefetched. The rare pair that proves false is looked up again.
 */
static void confirm_repeats(Step *step)
{
    const HoloGroupLayout *layout = step->layout;
    uint32_t confirmed = 0;
    for (uint32_t i = 0; i < step->repeat_count; i++) {
        HoloGroup group = step->rows[i];
        HoloGroup original = step->originals[i];
        if (!have_same_strings(layout, original, group))
            original = find_or_enter(step, group, holo_hash_group(group, layout->hashed_words),
                                     layout->hashed_words, true);
        if (original == NULL) {
            step->merge->groups[step->merge->count++] = group;
        } else {
            step->rows[confirmed] = group;
            step->originals[confirmed++] = original;
        }
    }
    step->repeat_count = confirmed;
}

HOLO_INLINE void pair_rows(Step *step, uint32_t hashed_words)
{
    for (uint32_t i = 0; i < step->count; i++) {
        step->hashes[i] = holo_hash_group(step->rows[i], hashed_words);
        __builtin_prefetch(&step->table[step->hashes[i] & step->mask]);
    }
    HoloGroup *firsts = step->merge->groups + step->merge->count;
    uint32_t repeats = 0;
    for (uint32_t i = 0, count = step->count; i < count; i++) {
        HoloGroup group = step->rows[i];
        HoloGroup original = find_or_enter(step, group, step->hashes[i], hashed_words, false);
        if (original == NULL) {
            *firsts++ = group;
        } else {
            step->rows[repeats] = group;
            step->originals[repeats++] = original;
        }
    }
    step->merge->count = (size_t)(firsts - step->merge->groups);
    step->repeat_count = repeats;
}

static void take_step(Step *step)
{
    const HoloGroupLayout *layout = step->layout;
    holo_poll();
    if (layout->hashed_words == 1)
        pair_rows(step, 1);
    else if (layout->hashed_words == 2)
        pair_rows(step, 2);
    else
        pair_rows(step, layout->hashed_words);
    if (layout->key_words > layout->hashed_words) {
        for (uint32_t i = 0; i < step->repeat_count; i++) {
            prefetch_strings(layout, step->rows[i]);
            prefetch_strings(layout, step->originals[i]);
        }
        confirm_repeats(step);
    }
    for (uint32_t i = 0; step->heap != NULL && i < layout->accumulator_count; i++)
        holo_accumulator_combine(&layout->accumulators[i], step->originals, step->rows,
                                 step->repeat_count, step->heap);
    step->count = 0;
}

static void gather_list(Step *step, const HoloGroupList *list)
{
    uint32_t row_words = step->layout->row_words;
    for (HoloGroupPage *page = list->pages; page != NULL; page = page->next) {
        /* Pages are scattered, so the hardware would not see the next one coming. */
        const uint64_t *ahead = page->next != NULL ? page->next->rows : page->rows;
        const uint64_t *end = holo_group_page_end(list, page);
        for (uint64_t *group = page->rows; group < end; group += row_words) {
            __builtin_prefetch(ahead + (group - page->rows));
            step->rows[step->count++] = group;
        }
        if (step->count >= STEP_ROWS)
            take_step(step);
    }
}

void holo_merge_groups(HoloGroupMerge *merge, const HoloGroupLayout *layout,
                       const HoloGroupList *const *lists, int list_count, HoloMemory *memory,
                       HoloArena *heap)
{
    size_t rows = 0;
    for (int i = 0; i < list_count; i++)
        rows += holo_group_list_count(lists[i], layout->row_words);
    size_t slots = (size_t)2 << holo_bit_width(rows + rows / 2);
    merge->groups = holo_buffer_reserve(&merge->result, memory, rows * sizeof(HoloGroup), 0);
    merge->count = 0;

    Step step;
    step.layout = layout;
    step.merge = merge;
    step.heap = heap;
    step.table = holo_buffer_reserve(&merge->table, memory, slots * sizeof(uint64_t), 0);
    step.mask = slots - 1;
    step.count = 0;
    memset(step.table, 0, slots * sizeof(uint64_t));
    for (int i = 0; i < list_count; i++)
        gather_list(&step, lists[i]);
    take_step(&step);
}
