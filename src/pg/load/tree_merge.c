#include "pg/load/tree_merge.h"

#include "catalog/pg_am_d.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/base/bits.h"
#include "pg/load/entries.h"
#include "pg/load/leaf.h"

/* Up to this many entries for a leaf take less WAL one by one than its image does. */
#define FEW_ENTRIES 48

/* So many entries are taken to fill more than two pages. */
#define MANY_ENTRIES (2 * MaxIndexTuplesPerPage)

/* Two pages' worth, and the item that passes that. */
#define MOST_ITEMS (2 * MaxIndexTuplesPerPage + 8)

/* As in an index that is built at once. */
#define LONGEST_POSTING MAXALIGN_DOWN(BLCKSZ / 10)

#define LEAF_MEMORY ((size_t)8 * BLCKSZ)

/* How far the leaf's own items, and the entries, have been taken. */
typedef struct Progress {
    OffsetNumber offset;
    uint32 entry;
} Progress;

typedef struct Merger {
    HoloEntries entries;
    Relation table;
    MemoryContext caller;
    MemoryContext whole;
    MemoryContext one_leaf;
    size_t fill; /* of a page that later entries are not likely to reach */
    bool deduplicates;

    HoloLeaf leaf;
    OffsetNumber last_offset;
    uint32 end; /* of the entries that belong on the leaf */
    Progress at;

    /* The first of the leaf's items and entries, merged. */
    IndexTuple items[MOST_ITEMS + MaxIndexTuplesPerPage];
    Progress after[MOST_ITEMS];
    int count;
    size_t room;
    bool has_entry;
    IndexTuple open_posting; /* has room for LONGEST_POSTING */
} Merger;

bool holo_tree_can_merge(Relation index, const IndexInfo *info)
{
    if (index->rd_rel->relam != BTREE_AM_OID || !info->ii_ReadyForInserts ||
        info->ii_Expressions != NIL || info->ii_Predicate != NIL || info->ii_ExclusionOps != NULL)
        return false;
    HoloSortKey key;
    for (int column = 0; column < info->ii_NumIndexKeyAttrs; column++)
        if (!holo_index_sort_key(index, column, &key))
            return false;
    return true;
}

static int compare(Merger *merger, uint32 entry, OffsetNumber offset)
{
    return holo_entry_compare(&merger->entries, entry, merger->leaf.page, offset);
}

/* The first entry that is not below the high key. It is usually near. */
static uint32 find_end(Merger *merger)
{
    uint32 low = merger->at.entry;
    uint32 high = merger->entries.count;
    if (merger->leaf.high_key == NULL)
        return high;
    for (uint32 step = 1; low < high; step = Min(step * 2, high)) {
        uint32 probe = low + Min(step - 1, (high - low) / 2);
        if (compare(merger, probe, P_HIKEY) < 0)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

static bool is_declined(const Merger *merger, uint32 entry)
{
    return holo_bit(merger->entries.declined, entry);
}

/* InvalidOffsetNumber if an item has the entry's unique key, or has TIDs on both sides of its. */
static OffsetNumber find_place(Merger *merger, uint32 entry, OffsetNumber low)
{
    for (OffsetNumber high = merger->last_offset + 1; low < high;) {
        OffsetNumber middle = (low + high) / 2;
        int order = compare(merger, entry, middle);
        if (order == 0)
            return InvalidOffsetNumber;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Stops at an entry that does not fit. */
static void insert_singly(Merger *merger)
{
    OffsetNumber low = merger->at.offset;
    for (; merger->at.entry < merger->end; merger->at.entry++) {
        uint32 entry = merger->at.entry;
        OffsetNumber place =
            is_declined(merger, entry) ? InvalidOffsetNumber : find_place(merger, entry, low);
        if (place == InvalidOffsetNumber) {
            holo_set_bit(merger->entries.declined, entry);
            continue;
        }
        IndexTuple tuple = holo_entry_tuple(&merger->entries, entry);
        if (PageGetExactFreeSpace(merger->leaf.page) < holo_item_room(tuple))
            return;
        holo_leaf_insert(&merger->leaf, tuple, place);
        merger->last_offset++;
        low = place + 1;
    }
}

static size_t key_size(IndexTuple tuple)
{
    return BTreeTupleIsPosting(tuple) ? BTreeTupleGetPostingOffset(tuple) : IndexTupleSize(tuple);
}

static int tid_count(IndexTuple tuple)
{
    return BTreeTupleIsPosting(tuple) ? BTreeTupleGetNPosting(tuple) : 1;
}

static bool have_same_key(IndexTuple left, IndexTuple right)
{
    return key_size(left) == key_size(right) &&
           IndexTupleHasNulls(left) == IndexTupleHasNulls(right) &&
           memcmp(left + 1, right + 1, key_size(left) - sizeof *left) == 0;
}

/* Adds the tuple's TIDs to the last item, if that has its key and is not too long. */
static bool extend_posting(Merger *merger, IndexTuple tuple)
{
    IndexTuple last = merger->items[merger->count - 1];
    size_t start = key_size(last);
    int held = tid_count(last);
    int total = held + tid_count(tuple);
    size_t size = MAXALIGN(start + total * sizeof(ItemPointerData));
    if (size > LONGEST_POSTING || !have_same_key(last, tuple))
        return false;

    merger->room += size - IndexTupleSize(last);
    if (last != merger->open_posting) {
        char *copy = holo_alloc_zero(&merger->entries.scratch, LONGEST_POSTING);
        memcpy(copy, last, start);
        memcpy(copy + start, BTreeTupleGetHeapTID(last), held * sizeof(ItemPointerData));
        last = merger->items[merger->count - 1] = merger->open_posting = (IndexTuple)copy;
    }
    memcpy((char *)last + start + held * sizeof(ItemPointerData), BTreeTupleGetHeapTID(tuple),
           (total - held) * sizeof(ItemPointerData));
    last->t_info = (last->t_info & ~INDEX_SIZE_MASK) | size;
    BTreeTupleSetPosting(last, total, (int)start);
    return true;
}

/* NULL when the leaf's items and entries are all taken. */
static IndexTuple next_tuple(Merger *merger)
{
    Progress *at = &merger->at;
    bool has_item = at->offset <= merger->last_offset;
    for (; at->entry < merger->end; at->entry++) {
        if (is_declined(merger, at->entry))
            continue;
        int order = has_item ? compare(merger, at->entry, at->offset) : -1;
        if (order > 0)
            break;
        if (order < 0) {
            merger->has_entry = true;
            return holo_entry_tuple(&merger->entries, at->entry++);
        }
        holo_set_bit(merger->entries.declined, at->entry);
    }
    return has_item ? holo_leaf_item(&merger->leaf, at->offset++) : NULL;
}

/* Merges until two items or more take over `limit`. Returns whether it ran out first. */
static bool collect(Merger *merger, size_t limit)
{
    merger->count = 0;
    merger->room = 0;
    merger->has_entry = false;
    merger->open_posting = NULL;
    while (merger->room <= limit || merger->count < 2) {
        IndexTuple tuple = next_tuple(merger);
        if (tuple == NULL)
            return true;
        if (!merger->deduplicates || merger->count == 0 || !extend_posting(merger, tuple)) {
            merger->items[merger->count++] = tuple;
            merger->room += holo_item_room(tuple);
        }
        merger->after[merger->count - 1] = merger->at;
    }
    return false;
}

/* The items that stay on the leaf, the room that they take, and its new high key. */
typedef struct Cut {
    int count;
    size_t room;
    IndexTuple high_key;
} Cut;

static Cut choose_cut(Merger *merger, size_t wanted)
{
    const IndexTuple *items = merger->items;
    Cut cut = {.count = merger->count, .room = merger->room};
    do {
        cut.room -= holo_item_room(items[--cut.count]);
        if (cut.room <= wanted || cut.count == 1)
            cut.high_key = _bt_truncate(merger->leaf.index, items[cut.count - 1], items[cut.count],
                                        merger->entries.search_key);
    } while (cut.high_key == NULL || cut.room + holo_item_room(cut.high_key) > HOLO_LEAF_ROOM);
    return cut;
}

/* If the rest is too much for the new page, that gets the old items, and the entries wait. */
static void split(Merger *merger, bool is_whole)
{
    HoloLeaf *leaf = &merger->leaf;
    bool is_even = is_whole && leaf->high_key != NULL;
    Cut cut = choose_cut(merger, is_even ? Min(merger->room / 2, merger->fill) : merger->fill);
    if (!is_whole || merger->room - cut.room + holo_item_room(leaf->high_key) > HOLO_LEAF_ROOM) {
        merger->at = merger->after[cut.count - 1];
        merger->count = cut.count;
        while (merger->at.offset <= merger->last_offset)
            merger->items[merger->count++] = holo_leaf_item(leaf, merger->at.offset++);
    }
    holo_leaf_split(leaf, (HoloItems){merger->items, cut.count}, cut.high_key,
                    (HoloItems){merger->items + cut.count, merger->count - cut.count});
}

static void rebuild(Merger *merger)
{
    bool has_many = merger->end - merger->at.entry >= MANY_ENTRIES;
    bool is_whole = collect(merger, has_many ? HOLO_LEAF_ROOM : 2 * HOLO_LEAF_ROOM);
    if (is_whole && !merger->has_entry)
        return;
    if (is_whole && merger->room + holo_item_room(merger->leaf.high_key) <= HOLO_LEAF_ROOM)
        holo_leaf_rewrite(&merger->leaf, (HoloItems){merger->items, merger->count});
    else
        split(merger, is_whole);
}

/* Finds no entry for the leaf if its high key has the next one's key, whose twins may lie beyond.
 */
static void enter_leaf(Merger *merger)
{
    HoloEntries *entries = &merger->entries;
    CHECK_FOR_INTERRUPTS();
    merger->leaf =
        holo_leaf_lock(entries->index, merger->table, holo_entry_key(entries, merger->at.entry));
    merger->at.offset = P_FIRSTDATAKEY(BTPageGetOpaque(merger->leaf.page));
    merger->last_offset = PageGetMaxOffsetNumber(merger->leaf.page);
    merger->end = find_end(merger);
}

static void leave_leaf(Merger *merger)
{
    holo_leaf_release(&merger->leaf);
    holo_entries_forget(&merger->entries);
    MemoryContextReset(merger->one_leaf);
}

static void fill_leaf(Merger *merger)
{
    enter_leaf(merger);
    if (merger->end == merger->at.entry)
        holo_set_bit(merger->entries.declined, merger->at.entry);
    if (merger->end - merger->at.entry <= FEW_ENTRIES)
        insert_singly(merger);
    if (merger->at.entry < merger->end)
        rebuild(merger);
    leave_leaf(merger);
}

static bool leaf_may_have_any(Merger *merger)
{
    enter_leaf(merger);
    Progress *at = &merger->at;
    bool is_found = merger->end == at->entry;
    for (; !is_found && at->entry < merger->end; at->entry++) {
        at->offset = find_place(merger, at->entry, at->offset);
        is_found = at->offset == InvalidOffsetNumber;
    }
    leave_leaf(merger);
    return is_found;
}

/* A unique index has no twins but versions, which nbtree looks after. */
static bool should_deduplicate(const HoloEntries *entries)
{
    return entries->search_key->allequalimage && BTGetDeduplicateItems(entries->index) &&
           !entries->index->rd_index->indisunique;
}

static const uint64 *declined_rows(const HoloEntries *entries, HoloArena *arena)
{
    if (entries->rows == NULL)
        return entries->declined;
    uint64 *rows = HOLO_ZEROS(arena, uint64, holo_words(entries->count));
    HOLO_FOR_EACH_BIT (entry, entries->declined, holo_words(entries->count))
        holo_set_bit(rows, entries->rows[entry]);
    return rows;
}

/* Until finish_merger, the current memory context is reset with each leaf. */
static Merger *start_merger(Relation index, Relation table, const HoloVector *columns,
                            HoloArena *arena)
{
    Merger *merger = HOLO_NEW(arena, Merger);
    merger->table = table;
    merger->whole =
        AllocSetContextCreate(CurrentMemoryContext, "holo tree merge", ALLOCSET_DEFAULT_SIZES);
    merger->one_leaf = AllocSetContextCreate(merger->whole, "holo leaf", LEAF_MEMORY, LEAF_MEMORY,
                                             ALLOCSET_DEFAULT_MAXSIZE);
    merger->caller = MemoryContextSwitchTo(merger->whole);
    holo_entries_init(&merger->entries, index, columns, arena);
    merger->fill = HOLO_LEAF_ROOM * BTGetFillFactor(index) / 100;
    merger->deduplicates = should_deduplicate(&merger->entries);
    MemoryContextSwitchTo(merger->one_leaf);
    return merger;
}

static void finish_merger(Merger *merger)
{
    holo_arena_free(&merger->entries.scratch);
    MemoryContextSwitchTo(merger->caller);
    MemoryContextDelete(merger->whole);
}

const uint64 *holo_tree_merge(Relation index, Relation table, const HoloVector *columns,
                              HoloArena *arena)
{
    Merger *merger = start_merger(index, table, columns, arena);
    while (merger->at.entry < columns->count) {
        if (is_declined(merger, merger->at.entry))
            merger->at.entry++;
        else
            fill_leaf(merger);
    }
    finish_merger(merger);
    return declined_rows(&merger->entries, arena);
}

bool holo_tree_may_have_any(Relation index, Relation table, const HoloVector *columns,
                            HoloArena *arena)
{
    Merger *merger = start_merger(index, table, columns, arena);
    bool is_found = false;
    while (!is_found && merger->at.entry < columns->count)
        is_found = leaf_may_have_any(merger);
    finish_merger(merger);
    return is_found;
}
