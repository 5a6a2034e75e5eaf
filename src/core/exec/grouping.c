#include "core/exec/grouping.h"

#include "core/base/threads.h"
#include "core/exec/code_memo.h"
#include "core/exec/few_groups.h"
#include "core/exec/group_merge.h"
#include "core/exec/group_spill.h"
#include "core/exec/interner.h"
#include "core/exec/spill.h"

/* A worker first looks for waste in its store at this size, or earlier if memory is short. */
#define FIRST_REVIEW_BYTES ((size_t)256 << 20)
#define LEAST_REVIEW_BYTES ((size_t)256 << 10)

typedef struct Worker {
    HoloGroupStore store;
    HoloGroupFinder *finder;
    HoloCodeMemo *last_groups; /* for each accumulator, the last group that took each entry */
    HoloGroupMerge merge;
    size_t review_bytes;
    size_t review_state_bytes;

    /* Once sealed. */
    size_t given; /* of the merged groups */
    HoloGroupBatch batch;
    uint64_t unmerged_lists; /* of a store that was read back */
} Worker;

struct HoloGrouping {
    HoloQueryRun *run;
    const HoloGroupLayout *layout;
    Worker **workers;
    HoloGroupSpill *_Atomic spill; /* or NULL */

    /* Once sealed. */
    HoloGroupStore **stores;
    int store_count;
    uint32_t partition_count;
    _Atomic uint32_t next_partition;
};

HoloGrouping *holo_grouping_create(HoloQueryRun *run, const HoloGroupLayout *layout)
{
    HoloArena *arena = holo_worker_arena(run, 0);
    HoloGrouping *grouping = HOLO_NEW(arena, HoloGrouping);
    grouping->run = run;
    grouping->layout = layout;
    grouping->workers = HOLO_ZEROS(arena, Worker *, run->workers);
    return grouping;
}

static Worker *worker_of(HoloGrouping *grouping, int index)
{
    if (grouping->workers[index] != NULL)
        return grouping->workers[index];
    HoloQueryRun *run = grouping->run;
    HoloArena *arena = holo_worker_arena(run, index);
    Worker *worker = HOLO_NEW(arena, Worker);
    holo_group_store_init(&worker->store, grouping->layout, run->memory);
    worker->finder = holo_group_finder_create(&worker->store, arena);
    worker->last_groups = HOLO_ZEROS(arena, HoloCodeMemo, grouping->layout->accumulator_count);
    size_t share = holo_memory_limit(run->memory) / 8 / (size_t)run->workers;
    worker->review_bytes = HOLO_MAX(HOLO_MIN(share, FIRST_REVIEW_BYTES), LEAST_REVIEW_BYTES);
    worker->review_state_bytes = worker->review_bytes / 4;
    return grouping->workers[index] = worker;
}

static void merge_list(Worker *worker, const HoloGroupList *list, HoloArena *heap)
{
    holo_merge_groups(&worker->merge, worker->store.layout, &list, 1, worker->store.rows.memory,
                      heap);
}

static void merge_own_list(Worker *worker, uint64_t index, HoloArena *heap)
{
    merge_list(worker, &worker->store.lists[index], heap);
}

/* Judged by one partition. */
static bool repeats_many_keys(Worker *worker)
{
    merge_own_list(worker, 0, NULL);
    size_t rows = holo_group_list_count(&worker->store.lists[0], worker->store.layout->row_words);
    return worker->merge.count * 3 <= rows * 2;
}

/* Adds a copy of a group, and of whatever it points to. */
static void relocate_group(HoloGroupStore *store, HoloInterner *interner, const uint64_t *original)
{
    const HoloGroupLayout *layout = store->layout;
    HoloGroup group = holo_group_store_copy(store, original);
    for (uint32_t word = layout->hashed_words; word < layout->key_words; word++)
        if (group[word] != 0)
            group[word] = holo_intern_one(interner, holo_kept_bytes(holo_word_string(group[word])),
                                          &store->key_heap);
    for (uint32_t i = 0; i < layout->accumulator_count; i++)
        holo_accumulator_relocate(&layout->accumulators[i], group, &store->state_heap);
}

/* Replaces the store with one that has each key once, and nothing that no group points to. */
static void compact_store(Worker *worker)
{
    HoloGroupStore *store = &worker->store;
    HoloInterner interner = {0};
    HoloGroupStore fresh;
    holo_group_store_init(&fresh, store->layout, store->rows.memory);
    bool is_partitioned = holo_group_store_is_partitioned(store);
    if (is_partitioned) {
        holo_group_store_scatter(store);
        holo_group_store_partition(&fresh);
    }
    for (uint64_t list = 0; list <= store->list_mask; list++) {
        merge_own_list(worker, list, &store->state_heap);
        for (size_t i = 0; i < worker->merge.count; i++)
            relocate_group(&fresh, &interner, worker->merge.groups[i]);
    }
    holo_buffer_free(&interner.buffer, store->rows.memory);
    holo_group_store_free(store);
    *store = fresh;
    if (!is_partitioned)
        store->lists = &store->first;
}

static size_t key_bytes(const HoloGroupStore *store)
{
    return store->rows.size + store->key_heap.size;
}

static void forget_groups(Worker *worker)
{
    holo_group_finder_forget(worker->finder);
    for (uint32_t i = 0; i < worker->store.layout->accumulator_count; i++)
        holo_code_memo_forget(&worker->last_groups[i]);
}

static void empty_store(HoloGroupStore *store)
{
    holo_group_store_free(store);
    holo_group_store_init(store, store->layout, store->rows.memory);
}

static HoloGroupSpill *spill_of(HoloGrouping *grouping, int worker)
{
    if (grouping->spill == NULL) {
        HoloGroupSpill *own = holo_group_spill_create(grouping->run, worker, grouping->layout);
        HoloGroupSpill *none = NULL;
        if (!atomic_compare_exchange_strong(&grouping->spill, &none, own))
            holo_group_spill_release(own);
    }
    return grouping->spill;
}

/* Merging first bounds how often a key is in the file. */
static void spill_list(HoloGroupSpill *spill, Worker *worker, int index, const HoloGroupList *list)
{
    merge_list(worker, list, &worker->store.state_heap);
    holo_group_spill_write(spill, index, worker->merge.groups, worker->merge.count);
}

static void release_merge(Worker *worker)
{
    holo_buffer_free(&worker->merge.table, worker->store.rows.memory);
    holo_buffer_free(&worker->merge.result, worker->store.rows.memory);
    worker->merge.count = worker->given = 0;
}

static void spill_store(HoloGrouping *grouping, int index)
{
    Worker *worker = grouping->workers[index];
    HoloGroupStore *store = &worker->store;
    HoloGroupSpill *spill = spill_of(grouping, index);
    spill_list(spill, worker, index, &store->first);
    for (uint32_t i = 0; holo_group_store_is_partitioned(store) && i < HOLO_PARTITIONS; i++)
        spill_list(spill, worker, index, &store->lists[i]);
    release_merge(worker);
    holo_group_spill_flush(spill, index);
    empty_store(store);
    forget_groups(worker);
}

/* Workers are taken to hold alike. Sealing or compacting a store copies its first list. */
static bool is_short_of_memory(const HoloGrouping *grouping, const Worker *worker)
{
    size_t size = key_bytes(&worker->store) + worker->store.state_heap.size;
    size_t first = worker->store.first.page_rows * grouping->layout->row_words * sizeof(uint64_t);
    size_t workers = (size_t)grouping->run->workers;
    return size > LEAST_REVIEW_BYTES &&
           (size + first) * workers > holo_spill_allowance(grouping->run->memory, size * workers);
}

/* Keeps memory in step with the groups, not the rows, at a cost that doubling amortizes. */
static void review_store(Worker *worker)
{
    HoloGroupStore *store = &worker->store;
    bool has_outgrown_states = store->state_heap.size > worker->review_state_bytes;
    if (key_bytes(store) <= worker->review_bytes && !has_outgrown_states)
        return;
    if (has_outgrown_states || repeats_many_keys(worker)) {
        compact_store(worker);
        forget_groups(worker);
    }
    size_t keys = key_bytes(store);
    worker->review_bytes = HOLO_MAX(worker->review_bytes, keys + keys / 2);
    worker->review_state_bytes =
        HOLO_MAX(worker->review_state_bytes, 2 * store->state_heap.size + keys);
}

HoloRowGroups holo_grouping_find(HoloGrouping *grouping, int worker, const HoloVector *keys,
                                 uint32_t count, HoloArena *scratch)
{
    Worker *own = worker_of(grouping, worker);
    if (is_short_of_memory(grouping, own))
        spill_store(grouping, worker);
    review_store(own);
    return holo_find_groups(own->finder, keys, count, scratch);
}

HoloRowGroups holo_select_groups(HoloRowGroups groups, const HoloSelection *rows,
                                 HoloArena *scratch)
{
    if (groups.each != NULL) {
        HoloVector pointers = {.type = HOLO_INT, .count = rows->span, .values = groups.each};
        groups.each = holo_vector_select(&pointers, rows, scratch).values;
    }
    return groups;
}

static void keep_rows(HoloRowGroups *groups, HoloVector *values, const HoloSelection *rows,
                      HoloArena *scratch)
{
    *groups = holo_select_groups(*groups, rows, scratch);
    *values = holo_vector_select(values, rows, scratch);
}

/* Spares the decoding of entries that their row's group has just taken. */
static void drop_repeats(HoloCodeMemo *memo, HoloRowGroups *groups, HoloVector *values,
                         HoloArena *scratch)
{
    HoloGroup *last = holo_code_memo(memo, values->dictionary, sizeof(HoloGroup), scratch->memory);
    uint8_t is_new[HOLO_VECTOR_ROWS];
    for (uint32_t row = 0; row < values->count; row++) {
        HoloGroup group = groups->each != NULL ? groups->each[row] : groups->all;
        is_new[row] = last[values->codes[row]] != group;
        last[values->codes[row]] = group;
    }
    HoloSelection rows;
    holo_select_none(&rows, values->count);
    holo_mark_flags(is_new, values->count, rows.bits);
    holo_selection_recount(&rows);
    keep_rows(groups, values, &rows, scratch);
}

void holo_grouping_accumulate(HoloGrouping *grouping, int worker, uint32_t index,
                              HoloRowGroups groups, HoloVector values, HoloArena *scratch)
{
    Worker *own = grouping->workers[worker];
    const HoloAccumulator *accumulator = &grouping->layout->accumulators[index];
    if (values.is_constant && holo_vector_is_null(&values, 0))
        return;
    if (!values.is_constant && values.nulls != NULL) {
        HoloSelection rows;
        holo_select_all(&rows, values.count);
        holo_selection_remove(&rows, values.nulls);
        keep_rows(&groups, &values, &rows, scratch);
    }
    if (values.dictionary != NULL && holo_accumulator_ignores_repeats(accumulator))
        drop_repeats(&own->last_groups[index], &groups, &values, scratch);
    if (values.count == 0)
        return;
    if (accumulator->kind != HOLO_COUNT)
        values = holo_vector_flatten(&values, scratch);
    if (groups.each == NULL)
        holo_accumulate_one(accumulator, groups.all, &values, &own->store.state_heap);
    else if (!holo_accumulate_few(&own->store, accumulator, groups.each, &values))
        holo_accumulate(accumulator, groups.each, &values, &own->store.state_heap);
}

static HoloVector read_groups(HoloBatch *self, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    const HoloGroupBatch *batch = (HoloGroupBatch *)self;
    const HoloGroupLayout *layout = batch->layout;
    const HoloGroup *groups =
        holo_select_groups((HoloRowGroups){.each = batch->groups}, rows, arena).each;
    if (column < layout->key_count)
        return holo_unpack_key(layout, column, groups, rows->count, arena);
    column -= layout->key_count;
    const HoloAccumulator *accumulator = &layout->accumulators[column / 2];
    HoloVector results = column % 2 == 0
                             ? holo_accumulator_results(accumulator, groups, rows->count, arena)
                             : holo_accumulator_counts(accumulator, groups, rows->count, arena);
    /* Decimals of one scale are compared as integers. */
    holo_vector_measure(&results);
    return results;
}

static void scatter_store(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    holo_group_store_scatter(((HoloGrouping *)argument)->stores[index]);
}

static void spill_last_groups(void *argument, uint32_t index, int worker HOLO_UNUSED)
{
    HoloGrouping *grouping = argument;
    if (grouping->workers[index] != NULL)
        spill_store(grouping, (int)index);
}

static void release_caches(Worker *worker)
{
    holo_group_finder_release(worker->finder);
    for (uint32_t i = 0; i < worker->store.layout->accumulator_count; i++)
        holo_buffer_free(&worker->last_groups[i].buffer, worker->store.rows.memory);
}

bool holo_grouping_has_spilled(const HoloGrouping *grouping)
{
    return grouping->spill != NULL;
}

int holo_grouping_seal(HoloGrouping *grouping)
{
    HoloQueryRun *run = grouping->run;
    for (int i = 0; i < run->workers; i++)
        if (grouping->workers[i] != NULL)
            release_caches(grouping->workers[i]);
    if (holo_spill_is_forced && grouping->layout->key_count > 0)
        spill_of(grouping, 0);
    if (grouping->spill != NULL) {
        holo_run_each(run->workers, (uint32_t)run->workers, spill_last_groups, grouping);
        holo_group_spill_seal(grouping->spill);
        return run->workers;
    }
    grouping->stores = HOLO_ARRAY(holo_worker_arena(run, 0), HoloGroupStore *, run->workers);
    bool is_partitioned = false;
    for (int i = 0; i < run->workers; i++)
        if (grouping->workers[i] != NULL) {
            grouping->stores[grouping->store_count++] = &grouping->workers[i]->store;
            is_partitioned |= holo_group_store_is_partitioned(&grouping->workers[i]->store);
            grouping->workers[i]->merge.count = 0;
        }
    if (is_partitioned)
        holo_run_each(run->workers, (uint32_t)grouping->store_count, scatter_store, grouping);
    grouping->partition_count = is_partitioned ? HOLO_PARTITIONS : 1;
    return is_partitioned ? run->workers : 1;
}

/* Returns false if none is left. */
static bool merge_next_partition(HoloGrouping *grouping, Worker *own)
{
    uint32_t partition = grouping->next_partition++;
    if (partition >= grouping->partition_count)
        return false;
    HoloQueryRun *run = grouping->run;
    uint64_t start = holo_profile_clock(run);
    const HoloGroupList *lists[HOLO_MAX_WORKERS];
    for (int i = 0; i < grouping->store_count; i++)
        lists[i] = &grouping->stores[i]->lists[partition];
    holo_merge_groups(&own->merge, grouping->layout, lists, grouping->store_count, run->memory,
                      &own->store.state_heap);
    own->given = 0;
    HOLO_PROFILE(run, aggregate, start, 0);
    return true;
}

static bool merge_next_spilled(HoloGrouping *grouping, int index)
{
    Worker *own = grouping->workers[index];
    uint64_t start = holo_profile_clock(grouping->run);
    if (own->unmerged_lists == 0) {
        empty_store(&own->store);
        if (!holo_group_spill_load(grouping->spill, index, &own->store))
            return false;
        own->unmerged_lists = own->store.list_mask + 1;
    }
    merge_own_list(own, --own->unmerged_lists, &own->store.state_heap);
    own->given = 0;
    HOLO_PROFILE(grouping->run, aggregate, start, 0);
    return true;
}

HoloGroupBatch *holo_grouping_next(HoloGrouping *grouping, int worker)
{
    holo_poll();
    Worker *own = worker_of(grouping, worker);
    while (own->given == own->merge.count)
        if (!(grouping->spill != NULL ? merge_next_spilled(grouping, worker)
                                      : merge_next_partition(grouping, own)))
            return NULL;
    uint32_t count = (uint32_t)HOLO_MIN(own->merge.count - own->given, HOLO_VECTOR_ROWS);
    own->batch =
        (HoloGroupBatch){{count, read_groups}, grouping->layout, own->merge.groups + own->given};
    own->given += count;
    return &own->batch;
}

void holo_grouping_release(HoloGrouping *grouping, bool keeps_strings)
{
    for (int i = 0; i < grouping->run->workers; i++) {
        if (grouping->workers[i] == NULL)
            continue;
        HoloGroupStore *store = &grouping->workers[i]->store;
        holo_arena_free(&store->rows);
        holo_arena_free(&store->state_heap);
        if (!keeps_strings)
            holo_arena_free(&store->key_heap);
        release_merge(grouping->workers[i]);
    }
    if (grouping->spill != NULL)
        holo_group_spill_release(grouping->spill);
}
