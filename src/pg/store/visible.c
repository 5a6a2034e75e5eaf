#include "pg/store/visible.h"

#include "access/visibilitymap.h"
#include "miscadmin.h"

#include "pg/store/map.h"
#include "pg/store/run.h"

/* PostgreSQL's layout of the map. */
#define BLOCKS_PER_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define BLOCKS_PER_PAGE ((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * BLOCKS_PER_BYTE)

/* One edit takes the blocks between two multiples of this, so writers wait for no more. */
#define STRETCH 1021
StaticAssertDecl(BLOCKS_PER_PAGE % STRETCH == 0, "a stretch must lie within a page");

static uint8 *byte_of(Buffer map, BlockNumber block)
{
    return (uint8 *)PageGetContents(BufferGetPage(map)) + block % BLOCKS_PER_PAGE / BLOCKS_PER_BYTE;
}

static uint8 bit_of(BlockNumber block)
{
    return VISIBILITYMAP_ALL_VISIBLE << (block % BLOCKS_PER_BYTE * BITS_PER_HEAPBLOCK);
}

static bool is_set(Buffer map, BlockNumber block)
{
    return (*byte_of(map, block) & bit_of(block)) != 0;
}

void holo_visible_withdraw(HoloEdit *edit, Buffer map, BlockNumber logical)
{
    if (is_set(map, logical))
        HOLO_EDIT_SET(edit, *byte_of(map, logical), *byte_of(map, logical) & ~bit_of(logical));
}

/* A change to some of the bits of a stretch. */
typedef struct Change {
    HoloEdit edit;
    Buffer map;
    HoloExtent blocks;
    bool flips[STRETCH];
} Change;

/* Takes the first stretch off `blocks`. */
static void begin_change(Change *change, Relation relation, HoloExtent *blocks)
{
    CHECK_FOR_INTERRUPTS();
    uint32 count = Min(blocks->count, STRETCH - blocks->start % STRETCH);
    change->blocks = (HoloExtent){blocks->start, count};
    *blocks = (HoloExtent){blocks->start + count, blocks->count - count};
    holo_edit_begin(&change->edit, relation);
    change->map = holo_edit_add_visibility(&change->edit, change->blocks.start);
}

static void commit_change(Change *change)
{
    HoloExtent blocks = change->blocks;
    const uint8 *first = byte_of(change->map, blocks.start);
    size_t size = byte_of(change->map, blocks.start + blocks.count - 1) + 1 - first;
    uint8 bytes[STRETCH / BLOCKS_PER_BYTE + 2];
    memcpy(bytes, first, size);
    for (uint32 i = 0; i < blocks.count; i++)
        if (change->flips[i])
            bytes[byte_of(change->map, blocks.start + i) - first] ^= bit_of(blocks.start + i);
    holo_edit_change(&change->edit, first, bytes, size);
    holo_edit_commit(&change->edit);
}

void holo_visible_clear(Relation relation, HoloExtent blocks, const uint64 *which)
{
    size_t next = 0;
    while (blocks.count > 0) {
        Change change;
        begin_change(&change, relation, &blocks);
        holo_edit_lock(&change.edit);
        for (uint32 i = 0; i < change.blocks.count; i++)
            change.flips[i] =
                holo_bit(which, next++) && is_set(change.map, change.blocks.start + i);
        commit_change(&change);
    }
}

/* Anchors and marks outlast the folding of their rows. */
static bool names_only_dead_rows(HoloManifest *manifest, const HoloRun *run, BlockNumber block,
                                 const HoloAnchorEntry *entry)
{
    for (HoloChainKind kind = 0; kind < HOLO_CHAIN_KINDS; kind++) {
        OffsetNumber offsets[HOLO_BLOCK_ROWS];
        int count = holo_offsets_list(&entry->chains[kind].rows, offsets);
        HoloPosition position;
        for (int i = 0; i < count; i++)
            if (holo_run_find(manifest, run, holo_row_id(block, offsets[i]), &position, NULL))
                return false;
    }
    return true;
}

/* Runs are read with nothing locked. So each entry is read again under the lock that writers need.
 */
static void set_bits(HoloManifest *manifest, const HoloRun *run, HoloExtent blocks,
                     HoloAnchorEntry *seen)
{
    Relation relation = holo_manifest_relation(manifest);
    while (blocks.count > 0) {
        Change change;
        begin_change(&change, relation, &blocks);
        BlockNumber start = change.blocks.start;
        for (uint32 i = 0; i < change.blocks.count; i++) {
            change.flips[i] = !is_set(change.map, start + i);
            if (!change.flips[i])
                continue;
            holo_map_get(relation, HOLO_MAP_ANCHORS, start + i, &seen[i]);
            change.flips[i] = names_only_dead_rows(manifest, run, start + i, &seen[i]);
        }

        holo_edit_lock(&change.edit);
        for (uint32 i = 0; i < change.blocks.count; i++) {
            if (!change.flips[i])
                continue;
            HoloAnchorEntry entry;
            holo_map_get(relation, HOLO_MAP_ANCHORS, start + i, &entry);
            change.flips[i] = memcmp(&entry, &seen[i], sizeof entry) == 0;
        }
        commit_change(&change);
    }
}

/* Standbys need no conflict: they had theirs when the rows were sealed, frozen or folded. */
BlockNumber holo_visible_update(Relation relation)
{
    if (!holo_store_exists(relation))
        return 0;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    bool are_indexes_clean = manifest->deaths == holo_meta_read(relation).vacuumed_deaths;
    HoloAnchorEntry *seen = palloc(STRETCH * sizeof *seen);
    ListCell *cell;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; are_indexes_clean && run->is_frozen && i < run->range_count; i++)
            set_bits(manifest, run, run->ranges[i], seen);
    }
    pfree(seen);
    holo_manifest_release(manifest);

    BlockNumber count;
    visibilitymap_count(relation, &count, NULL);
    return count;
}

double holo_visible_share(Relation relation)
{
    if (relation->rd_rel->relallvisible <= 0 || !holo_store_exists(relation))
        return 0;
    uint64 blocks = holo_meta_read(relation).memtable_pages;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    ListCell *cell;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; i < run->range_count; i++)
            blocks += run->ranges[i].count;
    }
    holo_manifest_release(manifest);
    return Min(1, relation->rd_rel->relallvisible / (double)Max(blocks, 1));
}
