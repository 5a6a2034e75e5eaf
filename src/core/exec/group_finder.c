/*
 * Three shortcuts stand before the hash table: keys that are constant, keys with few possible
 * values, and runs of equal keys. The table itself stays small enough for the cache. When it fills,
 * it starts afresh; and while it finds few repeats it is bypassed, leaving them to the merge.
 */
#include "core/exec/group_finder.h"

#include "core/base/simd.h"
#include "core/exec/direct_map.h"
#include "core/exec/interner.h"

#define LEAST_SLOTS ((uint64_t)256)
#define MOST_SLOTS ((uint64_t)1 << 18)
#define SLOTS_WORTH_PREFETCHING 16384
#define PREFETCH_DISTANCE 16
#define BYPASSED_ROWS (8 * MOST_SLOTS)

struct HoloGroupFinder {
    HoloGroupStore *store;
    const HoloGroupLayout *layout;
    HoloDirectMap *map;
    HoloInterner interner;
    HoloCodeMemo *memos;  /* for each key */
    HoloGroup only_group; /* where there are no keys */

    HoloBuffer table;
    uint64_t slot_count;
    uint64_t most_slots;
    uint64_t lookups; /* since the table was cleared */
    uint64_t entries;
    int64_t rows_to_bypass;
};

typedef struct Lookup {
    const uint64_t *words;
    const uint64_t *hashes;
    uint32_t count;
    HoloGroup *groups;
} Lookup;

HoloGroupFinder *holo_group_finder_create(HoloGroupStore *store, HoloArena *arena)
{
    HoloGroupFinder *finder = HOLO_NEW(arena, HoloGroupFinder);
    finder->store = store;
    finder->layout = store->layout;
    finder->map = holo_direct_map_create(store->layout->key_count, arena);
    finder->memos = HOLO_ZEROS(arena, HoloCodeMemo, store->layout->key_count);
    finder->most_slots = holo_cache_slots(arena->memory, MOST_SLOTS);
    return finder;
}

void holo_group_finder_forget(HoloGroupFinder *finder)
{
    holo_direct_map_forget(finder->map);
    holo_interner_forget(&finder->interner);
    for (uint32_t i = 0; i < finder->layout->key_count; i++)
        holo_code_memo_forget(&finder->memos[i]);
    finder->only_group = NULL;
    finder->slot_count = 0;
}

void holo_group_finder_release(HoloGroupFinder *finder)
{
    HoloMemory *memory = finder->store->rows.memory;
    holo_group_finder_forget(finder);
    holo_direct_map_release(finder->map);
    holo_buffer_free(&finder->interner.buffer, memory);
    for (uint32_t i = 0; i < finder->layout->key_count; i++)
        holo_buffer_free(&finder->memos[i].buffer, memory);
    holo_buffer_free(&finder->table, memory);
}

/* Leaves the table at most half full after `count` more entries. */
static void make_room(HoloGroupFinder *finder, uint32_t count)
{
    if (finder->entries + count <= finder->slot_count / 2)
        return;
    if (finder->slot_count == finder->most_slots && finder->entries > finder->lookups / 10 * 7)
        finder->rows_to_bypass = BYPASSED_ROWS;
    uint64_t slots = HOLO_MAX(finder->slot_count * 4, (uint64_t)2 << holo_bit_width(count));
    finder->slot_count = HOLO_MIN(HOLO_MAX(slots, LEAST_SLOTS), finder->most_slots);
    finder->lookups = finder->entries = 0;
    size_t size = finder->slot_count * sizeof(uint64_t);
    memset(holo_buffer_reserve(&finder->table, finder->store->rows.memory, size, 0), 0, size);
}

HOLO_INLINE HoloGroup add_group(HoloGroupStore *store, Lookup lookup, uint32_t row,
                                uint32_t key_words, uint32_t row_words)
{
    HoloGroup group = holo_group_store_add(store, lookup.hashes[row], row_words);
    for (size_t word = 0; word < key_words; word++)
        group[word] = lookup.words[word * lookup.count + row];
    return group;
}

HOLO_INLINE bool has_key(const uint64_t *group, Lookup lookup, uint32_t row, uint32_t key_words)
{
    uint64_t difference = 0;
    for (size_t word = 0; word < key_words; word++)
        difference |= group[word] ^ lookup.words[word * lookup.count + row];
    return difference == 0;
}

HOLO_INLINE void probe(HoloGroupFinder *finder, Lookup lookup, uint32_t key_words)
{
    HoloGroupStore *store = finder->store;
    const uint32_t row_words = finder->layout->row_words;
    if (finder->rows_to_bypass > 0) {
        finder->rows_to_bypass -= lookup.count;
        for (uint32_t row = 0; row < lookup.count; row++)
            lookup.groups[row] = add_group(store, lookup, row, key_words, row_words);
        return;
    }

    uint64_t *table = finder->table.data;
    const uint64_t mask = finder->slot_count - 1;
    const bool prefetches = finder->slot_count > SLOTS_WORTH_PREFETCHING;
    uint32_t added = 0;
    for (uint32_t row = 0; row < lookup.count; row++) {
        if (prefetches && row + 2 * PREFETCH_DISTANCE < lookup.count) {
            __builtin_prefetch(&table[lookup.hashes[row + 2 * PREFETCH_DISTANCE] & mask]);
            __builtin_prefetch(
                holo_entry_group(table[lookup.hashes[row + PREFETCH_DISTANCE] & mask]));
        }
        uint64_t hash = lookup.hashes[row];
        uint64_t slot = hash & mask;
        while (table[slot] != 0 &&
               (((table[slot] ^ hash) & HOLO_TAG_MASK) != 0 ||
                !has_key(holo_entry_group(table[slot]), lookup, row, key_words)))
            slot = (slot + 1) & mask;
        if (table[slot] == 0) {
            table[slot] =
                holo_table_entry(hash, add_group(store, lookup, row, key_words, row_words));
            added++;
        }
        lookup.groups[row] = holo_entry_group(table[slot]);
    }
    finder->lookups += lookup.count;
    finder->entries += added;
}

/* The groups of the selected rows. With `codes_are_new`, a string's codes are not remembered. */
static HoloGroup *look_up(HoloGroupFinder *finder, const HoloVector *keys,
                          const HoloSelection *rows, bool codes_are_new, HoloArena *scratch)
{
    const HoloGroupLayout *layout = finder->layout;
    uint32_t count = rows->count;
    HoloVector *flat = HOLO_ARRAY(scratch, HoloVector, layout->key_count);
    for (uint32_t i = 0; i < layout->key_count; i++) {
        HoloVector key = holo_vector_select(&keys[i], rows, scratch);
        if (key.type == HOLO_BYTES)
            key = holo_intern(&finder->interner, &key, codes_are_new ? NULL : &finder->memos[i],
                              &finder->store->key_heap, scratch);
        flat[i] = holo_vector_flatten(&key, scratch);
    }
    uint64_t *words = HOLO_ARRAY(scratch, uint64_t, (size_t)layout->key_words * count);
    uint64_t *hashes = HOLO_ARRAY(scratch, uint64_t, count);
    holo_pack_keys(layout, flat, count, words);
    holo_hash_packed_keys(layout, words, count, hashes);

    if (finder->store->first.page_rows > HOLO_GROUPS_WORTH_PARTITIONS)
        holo_group_store_partition(finder->store);
    make_room(finder, count);
    Lookup lookup = {words, hashes, count, HOLO_ARRAY(scratch, HoloGroup, count)};
    if (layout->key_words == 1)
        probe(finder, lookup, 1);
    else if (layout->key_words == 2)
        probe(finder, lookup, 2);
    else if (layout->key_words == 3)
        probe(finder, lookup, 3);
    else
        probe(finder, lookup, layout->key_words);
    return lookup.groups;
}

/* Returns false if some row's group is not known. */
static bool gather_groups(const HoloGroup *by_slot, const uint32_t *slots, uint32_t count,
                          HoloGroup *groups)
{
    uintptr_t any_missing = 0;
    for (uint32_t row = 0; row < count; row++) {
        groups[row] = by_slot[slots[row]];
        any_missing |= (uintptr_t)groups[row] - 1;
    }
    return (intptr_t)any_missing >= 0;
}

static const HoloGroup *find_directly(HoloGroupFinder *finder, const HoloVector *keys,
                                      uint32_t count, HoloArena *scratch)
{
    uint32_t *slots = HOLO_ARRAY(scratch, uint32_t, count);
    HoloGroup *by_slot = holo_direct_map_slots(finder->map, keys, count, slots);
    if (by_slot == NULL)
        return NULL;
    HoloGroup *groups = HOLO_ARRAY(scratch, HoloGroup, count);
    if (gather_groups(by_slot, slots, count, groups))
        return groups;

    /* Only the first row of each new slot is looked up. Until then, the slot holds a marker. */
    HoloSelection missing;
    HoloSelection firsts;
    holo_select_none(&missing, count);
    holo_select_none(&firsts, count);
    holo_mark_between((const int64_t *)groups, count, 0, 0, missing.bits);
    HOLO_FOR_EACH_BIT (row, missing.bits, holo_words(count)) {
        firsts.bits[row / 64] |= (uint64_t)(by_slot[slots[row]] == NULL) << (row % 64);
        by_slot[slots[row]] = firsts.bits;
    }
    holo_selection_recount(&firsts);
    const HoloGroup *found =
        look_up(finder, keys, &firsts, finder->layout->key_count == 1, scratch);
    HOLO_FOR_EACH_BIT (row, firsts.bits, holo_words(count))
        by_slot[slots[row]] = *found++;
    HOLO_FOR_EACH_BIT (row, missing.bits, holo_words(count))
        groups[row] = by_slot[slots[row]];
    return groups;
}

HOLO_INLINE void flag_changes_body(uint8_t *restrict changes, const HoloVector *key)
{
    const uint32_t count = key->count;
    const int64_t *restrict numbers = key->ints;
    const uint32_t *restrict codes = key->codes;
    if (key->dictionary != NULL)
        for (size_t row = 1; row < count; row++)
            changes[row] |= codes[row] != codes[row - 1];
    else
        for (size_t row = 1; row < count; row++)
            changes[row] |= numbers[row] != numbers[row - 1];
}
HOLO_DISPATCH(void, flag_changes, (uint8_t * changes, const HoloVector *key), (changes, key))

/* Selects the rows whose key may differ from the one before. Returns false if that is most. */
static bool select_run_starts(const HoloVector *keys, uint32_t key_count, uint32_t count,
                              uint8_t *changes, HoloSelection *starts)
{
    memset(changes, 0, count);
    changes[0] = 1;
    holo_select_none(starts, count);
    for (uint32_t i = 0; i < key_count; i++) {
        const HoloVector *key = &keys[i];
        if (key->is_constant)
            continue;
        if (key->type == HOLO_BYTES && key->dictionary == NULL)
            return false;
        flag_changes(changes, key);
        for (uint32_t row = 1; key->nulls != NULL && row < count; row++)
            changes[row] |= holo_bit(key->nulls, row) != holo_bit(key->nulls, row - 1);
        holo_mark_flags(changes, count, starts->bits);
        holo_selection_recount(starts);
        if (starts->count > count / 4 * 3)
            return false;
    }
    return true;
}

static HoloRowGroups find_by_hash(HoloGroupFinder *finder, const HoloVector *keys, uint32_t count,
                                  HoloArena *scratch)
{
    HoloSelection rows;
    uint8_t *changes = HOLO_ARRAY(scratch, uint8_t, count);
    if (!select_run_starts(keys, finder->layout->key_count, count, changes, &rows)) {
        holo_select_all(&rows, count);
        return (HoloRowGroups){.each = look_up(finder, keys, &rows, false, scratch)};
    }
    const HoloGroup *by_run = look_up(finder, keys, &rows, false, scratch);
    if (rows.count == 1 || finder->layout->accumulator_count == 0)
        return (HoloRowGroups){.all = by_run[0]};
    HoloGroup *groups = HOLO_ARRAY(scratch, HoloGroup, count);
    for (uint32_t row = 0, runs = 0; row < count; row++) {
        runs += changes[row];
        groups[row] = by_run[runs - 1];
    }
    return (HoloRowGroups){.each = groups};
}

HoloRowGroups holo_find_groups(HoloGroupFinder *finder, const HoloVector *given, uint32_t count,
                               HoloArena *scratch)
{
    if (finder->only_group != NULL)
        return (HoloRowGroups){.all = finder->only_group};

    uint32_t key_count = finder->layout->key_count;
    HoloVector *keys = HOLO_ARRAY(scratch, HoloVector, key_count);
    bool are_constant = true;
    for (uint32_t i = 0; i < key_count; i++) {
        keys[i] = given[i];
        are_constant &= keys[i].is_constant;
        if (keys[i].is_constant && keys[i].type == HOLO_BYTES)
            keys[i] =
                holo_intern(&finder->interner, &given[i], NULL, &finder->store->key_heap, scratch);
        else if (keys[i].type != HOLO_BYTES && !keys[i].has_range)
            holo_vector_measure(&keys[i]);
    }
    if (are_constant) {
        HoloSelection first_row;
        holo_select_all(&first_row, 1);
        HoloGroup group = look_up(finder, keys, &first_row, false, scratch)[0];
        finder->only_group = key_count == 0 ? group : NULL;
        return (HoloRowGroups){.all = group};
    }
    const HoloGroup *groups = find_directly(finder, keys, count, scratch);
    return groups != NULL ? (HoloRowGroups){.each = groups}
                          : find_by_hash(finder, keys, count, scratch);
}
