/*
 * Sampled rows serve as *bounds*. Odd parts have the rows that equal a bound, and even parts those
 * between two: so each split makes progress, however skewed the keys. Rows that one lane gathered
 * are moved by one worker, and so keep their order.
 */
#include "core/exec/sort_ranges.h"

#include "core/base/threads.h"
#include "core/exec/overflow.h"

#define BOUNDS (HOLO_SPILL_PARTS / 2 - 1)
#define SAMPLES_PER_RANGE 8
#define SAMPLES ((BOUNDS + 1) * SAMPLES_PER_RANGE)

typedef struct Level {
    struct Level *parent;
    HoloSpill *spill;
    uint32_t key_count; /* that it was split by */
    bool is_within;     /* all its rows agree in the whole keys */
    uint32_t next_part;
} Level;

struct HoloSortRanges {
    HoloRowStore *store;
    const HoloSortKey *keys;
    uint32_t key_count;
    size_t extra;
    int workers;
    const HoloSpillShape *shape;
    Level *level;

    /* The part that is being read. */
    HoloRowStore part;
    bool is_sliced;
    bool is_loaded; /* the store still has the first rows */
    _Atomic uint32_t next_block;
};

typedef struct Split {
    HoloSortRanges *ranges;
    const HoloRowStore *from;
    const HoloVector *samples[SAMPLES]; /* in order; each has a vector of one row for each key */
    _Atomic uint32_t next_block;
} Split;

static HoloVector *keys_of(const HoloSortRanges *ranges, const HoloVector *columns,
                           HoloArena *arena)
{
    HoloVector *keys = HOLO_ARRAY(arena, HoloVector, ranges->level->key_count);
    for (uint32_t i = 0; i < ranges->level->key_count; i++)
        keys[i] = holo_vector_flatten(&columns[ranges->keys[i].column], arena);
    return keys;
}

static int compare(const HoloSortRanges *ranges, const HoloVector *keys, uint32_t row,
                   const HoloVector *sample)
{
    for (uint32_t i = 0; i < ranges->level->key_count; i++) {
        const HoloSortKey *key = &ranges->keys[i];
        bool is_null = holo_vector_is_null(&keys[i], row);
        if (is_null != holo_vector_is_null(&sample[i], 0))
            return is_null == key->nulls_first ? -1 : 1;
        if (is_null)
            continue;
        int order = holo_value_compare(keys[i].type, &key->order, holo_vector_value(&keys[i], row),
                                       holo_vector_value(&sample[i], 0));
        if (order != 0)
            return (order < 0) != key->descending ? -1 : 1;
    }
    return 0;
}

static void take_samples(Split *split, HoloArena *arena)
{
    const HoloSortRanges *ranges = split->ranges;
    HoloArena scratch = holo_arena(arena->memory);
    uint64_t blocks = holo_row_store_all_blocks(split->from);
    for (uint32_t taken = 0; taken < SAMPLES; taken++) {
        holo_poll();
        holo_arena_reset(&scratch);
        uint64_t place = taken * blocks;
        HoloRows rows = holo_row_store_read(split->from, (uint32_t)(place / SAMPLES), &scratch);
        uint16_t row = (uint16_t)(place % SAMPLES * rows.count / SAMPLES);
        HoloVector *sample = HOLO_ARRAY(arena, HoloVector, ranges->level->key_count);
        for (uint32_t i = 0; i < ranges->level->key_count; i++) {
            sample[i] =
                holo_vector_gather(&rows.columns[ranges->keys[i].column], &row, 1, &scratch);
            sample[i] = holo_vector_copy(&sample[i], arena);
        }
        uint32_t slot = taken;
        for (; slot > 0 && compare(ranges, sample, 0, split->samples[slot - 1]) < 0; slot--)
            split->samples[slot] = split->samples[slot - 1];
        split->samples[slot] = sample;
    }
    holo_arena_free(&scratch);
}

/* Equal rows take the same path, so they meet in one part even if bounds repeat. */
static uint8_t part_of(const Split *split, const HoloVector *keys, uint32_t row)
{
    size_t low = 0;
    for (size_t high = BOUNDS; low < high;) {
        size_t middle = (low + high) / 2;
        int order =
            compare(split->ranges, keys, row, split->samples[(middle + 1) * SAMPLES_PER_RANGE]);
        if (order == 0)
            return (uint8_t)(2 * middle + 1);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint8_t)(2 * low);
}

static void split_blocks(void *argument, int worker)
{
    Split *split = argument;
    HoloArena arena = holo_arena(split->ranges->store->run->memory);
    for (uint32_t index; (index = split->next_block++) < holo_row_store_all_blocks(split->from);) {
        holo_poll();
        holo_arena_reset(&arena);
        HoloRows rows = holo_row_store_read(split->from, index, &arena);
        const HoloVector *keys = keys_of(split->ranges, rows.columns, &arena);
        uint8_t parts[HOLO_VECTOR_ROWS];
        for (uint32_t row = 0; row < rows.count; row++)
            parts[row] = part_of(split, keys, row);
        holo_spill_add_to(split->ranges->level->spill, worker, rows.columns, rows.count, parts);
    }
    holo_arena_free(&arena);
}

static void split_rows(HoloSortRanges *ranges, const HoloRowStore *from, uint32_t key_count,
                       bool is_within)
{
    HoloQueryRun *run = ranges->store->run;
    Level *level = HOLO_NEW(holo_worker_arena(run, 0), Level);
    *level = (Level){ranges->level, holo_spill_create(ranges->shape), key_count, is_within, 0};
    ranges->level = level;

    HoloArena arena = holo_arena(run->memory);
    Split split = {.ranges = ranges, .from = from};
    take_samples(&split, &arena);
    holo_run_workers(ranges->workers, split_blocks, &split);
    holo_spill_seal(level->spill);
    holo_arena_free(&arena);
}

/* With no keys the rows are in order as they lie: those in memory, and then those in the file. */
static void slice_overflow(HoloSortRanges *ranges)
{
    HoloRowStore *store = ranges->store;
    HoloSpill *spill = store->overflow.spill;
    ranges->level = HOLO_NEW(holo_worker_arena(store->run, 0), Level);
    *ranges->level = (Level){.spill = spill, .next_part = HOLO_SPILL_PARTS};
    ranges->part.overflow = holo_overflow_of(spill, &spill->parts[0], &ranges->part.arena);
    ranges->is_sliced = ranges->is_loaded = true;
    store->rows -= spill->parts[0].rows;
    store->overflow = (HoloOverflow){0};
}

HoloSortRanges *holo_sort_ranges(HoloRowStore *store, const HoloSortKey *keys, uint32_t key_count,
                                 uint32_t whole_keys, size_t extra)
{
    HoloQueryRun *run = store->run;
    HoloSpill *overflow = store->overflow.spill;
    HoloSortRanges *ranges = HOLO_NEW(holo_worker_arena(run, 0), HoloSortRanges);
    *ranges = (HoloSortRanges){.store = store,
                               .keys = keys,
                               .key_count = key_count,

                               .extra = extra,
                               .workers = 1,
                               .shape = overflow->shape,
                               .part.arena = holo_arena(run->memory)};
    for (int lane = 1; lane < run->workers; lane++)
        if (store->writers[lane] != NULL || overflow->writers[lane] != NULL)
            ranges->workers = run->workers;
    if (key_count == 0) {
        slice_overflow(ranges);
        return ranges;
    }
    split_rows(ranges, store, whole_keys > 0 ? whole_keys : key_count, whole_keys == 0);
    holo_spill_free(overflow);
    holo_row_store_free(store);
    return ranges;
}

static bool choose_next_part(HoloSortRanges *ranges)
{
    for (Level *level; (level = ranges->level) != NULL;) {
        if (level->next_part == HOLO_SPILL_PARTS) {
            holo_spill_free(level->spill);
            ranges->level = level->parent;
            continue;
        }
        bool are_tied = level->next_part % 2 == 1;
        const HoloSpillPart *part = &level->spill->parts[level->next_part++];
        if (part->rows == 0)
            continue;
        holo_arena_reset(&ranges->part.arena);
        ranges->part.overflow = holo_overflow_of(level->spill, part, &ranges->part.arena);
        ranges->next_block = 0;
        bool fits =
            part->block_count == 1 || holo_row_store_size_of(ranges->store, part, ranges->extra) <=
                                          holo_spill_allowance(ranges->store->run->memory, 0);
        ranges->is_sliced = !fits && are_tied && level->key_count == ranges->key_count;
        if (fits || ranges->is_sliced)
            return true;
        split_rows(ranges, &ranges->part, are_tied ? ranges->key_count : level->key_count,
                   are_tied || level->is_within);
    }
    return false;
}

static void load_blocks(void *argument, int worker)
{
    HoloSortRanges *ranges = argument;
    HoloArena arena = holo_arena(ranges->store->run->memory);
    for (uint32_t index; (index = ranges->next_block++) < ranges->part.overflow.block_count;) {
        holo_poll();
        holo_arena_reset(&arena);
        HoloRows rows = holo_row_store_read(&ranges->part, index, &arena);
        holo_row_store_add(ranges->store, worker, rows.columns, rows.count);
        if (ranges->is_sliced && holo_row_store_is_full(ranges->store, ranges->extra))
            break;
    }
    holo_arena_free(&arena);
}

static bool has_more_slices(const HoloSortRanges *ranges)
{
    return ranges->next_block < ranges->part.overflow.block_count;
}

bool holo_sort_ranges_go_on(const HoloSortRanges *ranges)
{
    for (const Level *level = ranges->level; level != NULL && level->is_within;
         level = level->parent)
        for (uint32_t part = level->next_part; part < HOLO_SPILL_PARTS; part++)
            if (level->spill->parts[part].rows > 0)
                return true;
    return has_more_slices(ranges);
}

bool holo_sort_ranges_next(HoloSortRanges *ranges, bool *is_tied)
{
    *is_tied = !ranges->is_loaded && has_more_slices(ranges);
    if (ranges->is_loaded) {
        ranges->is_loaded = false;
        return true;
    }
    if (!*is_tied && !choose_next_part(ranges)) {
        holo_arena_free(&ranges->part.arena);
        holo_temp_file_remove(ranges->shape->file);
        return false;
    }
    holo_run_workers(ranges->workers, load_blocks, ranges);
    holo_row_store_seal(ranges->store);
    return true;
}
