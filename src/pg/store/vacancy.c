#include "pg/store/vacancy.h"

#include "port/pg_bitutils.h"

#include "core/base/bits.h"
#include "pg/store/store.h"
#include "pg/store/visible.h"

#define ENTRY_WORDS (HOLO_VACANCY_BLOCKS / 64)

/* A load that is scattered must store its ids, so it waits until this share of blocks is vacant. */
#define SCATTER_SHARE 0.25

static uint32 key_of(BlockNumber block)
{
    return block / HOLO_VACANCY_BLOCKS;
}

static HoloMeta *add_meta(HoloEdit *edit)
{
    return &((HoloMetaPage *)holo_page_body(holo_edit_add(edit, HOLO_META_BLOCK)))->meta;
}

/* Begins an edit of an entry and of the metapage, and locks them. */
static HoloVacancyEntry *edit_entry(HoloEdit *edit, Relation relation, uint32 key, HoloMeta **meta)
{
    for (;;) {
        holo_edit_begin(edit, relation);
        HoloMapSlot slot = holo_map_slot(edit, HOLO_MAP_VACANCIES, key);
        *meta = add_meta(edit);
        holo_edit_lock(edit);
        if (holo_map_slot_is_valid(&slot))
            return slot.entry;
        holo_edit_cancel(edit);
    }
}

/* The first vacant block in a range, or InvalidBlockNumber. */
static BlockNumber next_vacant(Relation relation, BlockNumber from, BlockNumber end)
{
    for (uint32 key = key_of(from); from < end && key <= key_of(end - 1); key++) {
        HoloVacancyEntry entry;
        holo_map_get(relation, HOLO_MAP_VACANCIES, key, &entry);
        HOLO_FOR_EACH_BIT (bit, entry.vacant, ENTRY_WORDS)
            if ((uint64)key * HOLO_VACANCY_BLOCKS + bit >= from)
                return key * HOLO_VACANCY_BLOCKS + (uint32)bit;
    }
    return InvalidBlockNumber;
}

/* A race can leave `first_vacant` too high, so the search goes round. */
static BlockNumber pick_vacant(Relation relation, const HoloMeta *meta)
{
    if (meta->vacant_blocks == 0)
        return InvalidBlockNumber;
    BlockNumber block = next_vacant(relation, meta->first_vacant, meta->next_block);
    return BlockNumberIsValid(block) ? block : next_vacant(relation, 0, meta->first_vacant);
}

HoloBlockOffer holo_block_offer(HoloEdit *edit)
{
    HoloMeta meta = holo_meta_read(edit->relation);
    BlockNumber block = pick_vacant(edit->relation, &meta);
    if (!BlockNumberIsValid(block))
        return (HoloBlockOffer){.block = meta.next_block};
    return (HoloBlockOffer){block, true, holo_map_slot(edit, HOLO_MAP_VACANCIES, key_of(block))};
}

static void count_taken(HoloEdit *edit, HoloMeta *meta, uint32 count)
{
    HOLO_EDIT_SET(edit, meta->vacant_blocks, meta->vacant_blocks - count);
    HOLO_EDIT_SET(edit, meta->arrivals, meta->arrivals + count);
}

static BlockNumber take_unused(HoloEdit *edit, HoloMeta *meta, uint32 count)
{
    HOLO_EDIT_SET(edit, meta->arrivals, meta->arrivals + count);
    return holo_meta_take_blocks(edit, meta, count);
}

bool holo_block_accept(HoloEdit *edit, HoloMeta *meta, const HoloBlockOffer *offer)
{
    if (!offer->is_vacant)
        return meta->next_block == offer->block && take_unused(edit, meta, 1) == offer->block;

    uint32 bit = offer->block % HOLO_VACANCY_BLOCKS;
    uint64 *vacant = ((HoloVacancyEntry *)offer->vacancy.entry)->vacant;
    if (!holo_map_slot_is_valid(&offer->vacancy) || !holo_bit(vacant, bit))
        return false;
    HOLO_EDIT_SET(edit, vacant[bit / 64], vacant[bit / 64] & ~(UINT64_C(1) << bit % 64));
    HOLO_EDIT_SET(edit, meta->first_vacant, offer->block + 1);
    count_taken(edit, meta, 1);
    return true;
}

/* The search for so many consecutive vacant blocks. */
typedef struct Search {
    uint32 wanted;
    HoloExtent found;
} Search;

static void extend_search(void *context, uint32 key, const void *entry)
{
    Search *search = context;
    HOLO_FOR_EACH_BIT (bit, ((const HoloVacancyEntry *)entry)->vacant, ENTRY_WORDS) {
        BlockNumber block = key * HOLO_VACANCY_BLOCKS + (uint32)bit;
        if (search->found.count == search->wanted)
            return;
        if (block != search->found.start + search->found.count)
            search->found = (HoloExtent){block, 0};
        search->found.count++;
    }
}

/* Where a run's search for vacant blocks starts; InvalidBlockNumber if it should take new ones. */
static BlockNumber choose_start(Relation relation, const HoloMeta *meta, uint32 count)
{
    if (meta->vacant_blocks < count)
        return InvalidBlockNumber;
    Search search = {.wanted = count};
    holo_map_visit(relation, HOLO_MAP_VACANCIES, extend_search, &search);
    if (search.found.count == count)
        return search.found.start;
    return meta->vacant_blocks >= SCATTER_SHARE * meta->next_block ? 0 : InvalidBlockNumber;
}

typedef struct Taking {
    HoloExtent *extents;
    uint32 extent_count;
    uint32 left;
} Taking;

static void add_taken(Taking *taking, HoloExtent blocks)
{
    HoloExtent *end = taking->extents + taking->extent_count;
    if (taking->extent_count > 0 && end[-1].start + end[-1].count == blocks.start)
        end[-1].count += blocks.count;
    else
        taking->extents[taking->extent_count++] = blocks;
    taking->left -= blocks.count;
}

/* Takes the vacant blocks from one on, to the end of its entry. */
static void take_from_entry(Relation relation, BlockNumber first, Taking *taking)
{
    HoloEdit edit;
    HoloMeta *meta;
    HoloVacancyEntry *stored = edit_entry(&edit, relation, key_of(first), &meta);
    HoloVacancyEntry entry = *stored;
    uint32 wanted = taking->left;
    for (BlockNumber block = first; key_of(block) == key_of(first) && taking->left > 0; block++)
        if (holo_bit(entry.vacant, block % HOLO_VACANCY_BLOCKS)) {
            holo_clear_bit(entry.vacant, block % HOLO_VACANCY_BLOCKS);
            add_taken(taking, (HoloExtent){block, 1});
        }
    HOLO_EDIT_SET(&edit, *stored, entry);
    count_taken(&edit, meta, wanted - taking->left);
    holo_edit_commit(&edit);
}

HoloExtent *holo_blocks_take(const HoloAllocator *allocator, uint32 count, uint32 *extent_count)
{
    Relation relation = allocator->relation;
    HoloMeta before = holo_meta_read(relation);
    Taking taking = {palloc(count * sizeof(HoloExtent)), 0, count};
    BlockNumber block = choose_start(relation, &before, count);
    while (taking.left > 0 &&
           BlockNumberIsValid(block = next_vacant(relation, block, before.next_block))) {
        take_from_entry(relation, block, &taking);
        block = (key_of(block) + 1) * HOLO_VACANCY_BLOCKS;
    }
    if (taking.left > 0) {
        HoloEdit edit;
        HoloMeta *meta = holo_meta_edit(&edit, relation);
        add_taken(&taking, (HoloExtent){take_unused(&edit, meta, taking.left), taking.left});
        holo_edit_commit(&edit);
    }
    *extent_count = taking.extent_count;
    return taking.extents;
}

typedef struct Visit {
    void (*visitor)(void *context, BlockNumber block);
    void *context;
} Visit;

static void visit_entry(void *context, uint32 key, const void *stored)
{
    const Visit *visit = context;
    const HoloVacancyEntry *entry = stored;
    for (uint32 bit = 0; bit < HOLO_VACANCY_BLOCKS; bit++)
        if (holo_bit(entry->vacant, bit) || holo_bit(entry->leaving, bit))
            visit->visitor(visit->context, key * HOLO_VACANCY_BLOCKS + bit);
}

void holo_vacancies_visit(Relation relation, void (*visitor)(void *context, BlockNumber block),
                          void *context)
{
    holo_map_visit(relation, HOLO_MAP_VACANCIES, visit_entry, &(Visit){visitor, context});
}

/* The blocks below a limit that nothing has been found to hold. */
typedef struct Unclaimed {
    uint64 *bits;
    BlockNumber limit;
} Unclaimed;

static void claim(void *context, BlockNumber block)
{
    Unclaimed *unclaimed = context;
    if (block < unclaimed->limit)
        holo_clear_bit(unclaimed->bits, block);
}

static void claim_key(void *context, uint32 block, const void *entry pg_attribute_unused())
{
    claim(context, block);
}

static void claim_runs(Unclaimed *unclaimed, const HoloManifest *manifest)
{
    ListCell *cell;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (const HoloExtent *range = run->ranges; range < run->ranges + run->range_count; range++)
            for (uint32 i = 0; i < range->count; i++)
                claim(unclaimed, range->start + i);
    }
}

/*
 * A load takes its blocks before it is published, so none may be under way. A page takes its block
 * and enters the map at once, so it is found in one or the other if the vacancies are read first.
 */
static Unclaimed find_unclaimed(Relation relation)
{
    holo_allocators_pause(relation);
    Unclaimed unclaimed = {.limit = holo_meta_read(relation).next_block};
    size_t size = sizeof(uint64) * ENTRY_WORDS * (key_of(unclaimed.limit) + 1);
    unclaimed.bits = palloc0(size);
    for (BlockNumber block = 0; block < unclaimed.limit; block++)
        holo_set_bit(unclaimed.bits, block);
    holo_vacancies_visit(relation, claim, &unclaimed);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    holo_allocators_resume(relation);

    claim_runs(&unclaimed, manifest);
    holo_manifest_release(manifest);
    holo_map_visit(relation, HOLO_MAP_PAGES, claim_key, &unclaimed);
    holo_map_visit(relation, HOLO_MAP_ANCHORS, claim_key, &unclaimed);
    return unclaimed;
}

static uint32 count_bits(const uint64 *words)
{
    return (uint32)pg_popcount((const char *)words, ENTRY_WORDS * sizeof(uint64));
}

static void mark_leaving(Relation relation, uint32 epoch)
{
    Unclaimed unclaimed = find_unclaimed(relation);
    for (uint32 key = 0; key <= key_of(unclaimed.limit); key++) {
        const uint64 *found = unclaimed.bits + (size_t)key * ENTRY_WORDS;
        if (count_bits(found) == 0)
            continue;
        holo_visible_clear(relation, (HoloExtent){key * HOLO_VACANCY_BLOCKS, HOLO_VACANCY_BLOCKS},
                           found);
        HoloEdit edit;
        HoloMeta *meta;
        HoloVacancyEntry *entry = edit_entry(&edit, relation, key, &meta);
        holo_edit_write(&edit, entry->leaving, found, sizeof entry->leaving);
        HOLO_EDIT_SET(&edit, meta->leaving_blocks, meta->leaving_blocks + count_bits(found));
        HOLO_EDIT_SET(&edit, meta->leaving_epoch, epoch);
        holo_edit_commit(&edit);
    }
    pfree(unclaimed.bits);
}

static void vacate_entry(void *relation, uint32 key, const void *seen)
{
    uint32 count = count_bits(((const HoloVacancyEntry *)seen)->leaving);
    if (count == 0)
        return;
    HoloEdit edit;
    HoloMeta *meta;
    HoloVacancyEntry *stored = edit_entry(&edit, relation, key, &meta);
    HoloVacancyEntry entry = {0};
    for (int word = 0; word < ENTRY_WORDS; word++)
        entry.vacant[word] = stored->vacant[word] | stored->leaving[word];
    HOLO_EDIT_SET(&edit, *stored, entry);
    HOLO_EDIT_SET(&edit, meta->leaving_blocks, meta->leaving_blocks - count);
    HOLO_EDIT_SET(&edit, meta->vacant_blocks, meta->vacant_blocks + count);
    HOLO_EDIT_SET(&edit, meta->first_vacant, Min(meta->first_vacant, key * HOLO_VACANCY_BLOCKS));
    holo_edit_commit(&edit);
}

/* Returns whether none is left leaving. The epoch had its standby conflict when it became safe. */
static bool vacate_if_safe(Relation relation)
{
    HoloMeta meta = holo_meta_read(relation);
    if (meta.leaving_blocks == 0)
        return true;
    if (meta.leaving_epoch > meta.safe_epoch)
        return false;
    holo_map_visit(relation, HOLO_MAP_VACANCIES, vacate_entry, relation);
    return true;
}

static bool may_have_unclaimed(const HoloManifest *manifest, const HoloMeta *meta)
{
    uint64 claimed = (uint64)meta->vacant_blocks + meta->memtable_pages;
    ListCell *cell;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; i < run->range_count; i++)
            claimed += run->ranges[i].count;
    }
    return claimed < meta->next_block;
}

void holo_vacancies_update(Relation relation)
{
    if (!vacate_if_safe(relation))
        return;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloMeta meta = holo_meta_read(relation);
    if (meta.vacuumed_deaths == manifest->deaths && may_have_unclaimed(manifest, &meta)) {
        mark_leaving(relation, manifest->epoch);
        vacate_if_safe(relation);
    }
    holo_manifest_release(manifest);
}
