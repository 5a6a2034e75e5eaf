#include "pg/store/space.h"

#include "catalog/storage.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/freespace.h"

#include "core/base/bits.h"
#include "pg/compat/vacuum.h"
#include "pg/store/map.h"
#include "pg/store/publish.h"
#include "pg/store/seal.h"

/* The pages that something refers to. */
typedef struct Census {
    uint64 *used;
    BlockNumber size;
} Census;

static void mark_blob(Census *census, const HoloBlob *blob)
{
    for (const HoloExtent *extent = blob->extents; extent < blob->extents + blob->extent_count;
         extent++)
        for (BlockNumber block = extent->start;
             block < Min(extent->start + extent->count, census->size); block++)
            holo_set_bit(census->used, block);
}

static void mark_manifest(Census *census, const HoloManifest *manifest, uint32 safe_epoch)
{
    mark_blob(census, &manifest->self);
    ListCell *cell;
    foreach (cell, manifest->runs) {
        List *fields = holo_run_blob_fields(lfirst(cell));
        ListCell *field;
        foreach (field, fields)
            mark_blob(census, *(HoloBlob **)lfirst(field));
        list_free(fields);
    }
    foreach (cell, manifest->retired)
        if (((HoloRetired *)lfirst(cell))->epoch > safe_epoch)
            mark_blob(census, ((HoloRetired *)lfirst(cell))->blob);
}

static void mark_owned(void *context, uint32 block, const void *owner pg_attribute_unused())
{
    Census *census = context;
    if (block < census->size)
        holo_set_bit(census->used, block);
}

/* No other backend may have an allocator open. */
static Census take_census(Relation relation)
{
    Census census = {.size = RelationGetNumberOfBlocks(relation)};
    census.used = palloc0(holo_words(census.size) * sizeof(uint64));
    holo_set_bit(census.used, HOLO_META_BLOCK);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    mark_manifest(&census, manifest, holo_meta_read(relation).safe_epoch);
    holo_manifest_release(manifest);
    holo_maps_mark_pages(relation, census.used, census.size);
    holo_map_visit(relation, HOLO_MAP_OWNERS, mark_owned, &census);
    return census;
}

/* Pages claimed since the census carry the new generation. Returns whether it wrote. */
static bool sweep_page(Relation relation, BlockNumber block, uint32 generation)
{
    Buffer buffer =
        ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, holo_bulk_strategy());
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    Page page = BufferGetPage(buffer);
    HoloPageKind kind = holo_page_kind(page);
    bool is_garbage = kind == HOLO_PAGE_SEALED ||
                      (kind < HOLO_PAGE_EMPTY && holo_page_tag(page)->generation != generation);
    if (is_garbage)
        holo_page_clear(relation, buffer);
    UnlockReleaseBuffer(buffer);

    if (is_garbage || kind == HOLO_PAGE_EMPTY)
        RecordPageWithFreeSpace(relation, block, HOLO_EMPTY_SPACE);
    else if (kind == HOLO_PAGE_OPEN)
        holo_memtable_adopt(relation, block);
    return is_garbage;
}

void holo_sweep(Relation relation, bool is_thorough, HoloPace pace)
{
    holo_allocators_pause(relation);
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    uint32 generation = meta->generation + 1;
    HOLO_EDIT_SET(&edit, meta->generation, generation);
    holo_edit_commit(&edit);
    Census census = take_census(relation);
    holo_allocators_resume(relation);

    for (BlockNumber block = 0; block < census.size; block++) {
        if (holo_bit(census.used, block) ||
            (!is_thorough && GetRecordedFreeSpace(relation, block) >= MaxHeapTupleSize))
            continue;
        CHECK_FOR_INTERRUPTS();
        if (sweep_page(relation, block, generation) && pace != NULL)
            pace(BLCKSZ);
    }
    FreeSpaceMapVacuum(relation);
    pfree(census.used);

    meta = holo_meta_edit(&edit, relation);
    HOLO_EDIT_SET(&edit, meta->swept_generation, generation);
    holo_edit_commit(&edit);
}

/* The lowest block from which the used pages are few enough to move, and have somewhere to go. */
static BlockNumber choose_limit(const Census *census, BlockNumber most_moves)
{
    BlockNumber used =
        pg_popcount((const char *)census->used, (int)(holo_words(census->size) * sizeof(uint64)));
    BlockNumber limit = census->size;
    for (BlockNumber moves = 0; limit > used && moves < most_moves; limit--)
        moves += holo_bit(census->used, limit - 1);
    return limit;
}

static void move_to_front(Relation relation, BlockNumber most_moves)
{
    Census census = take_census(relation);
    BlockNumber limit = choose_limit(&census, most_moves);
    if (limit < census.size) {
        HoloAllocator allocator = holo_allocator_open(relation, NULL);
        allocator.occupied = census.used;
        allocator.occupied_size = census.size;
        holo_meta_expect_garbage(relation);
        holo_maps_move_below(&allocator, limit);
        holo_publish_moved(&allocator, limit);
        holo_allocator_close(&allocator);
    }
    pfree(census.used);
}

bool holo_shrink(Relation relation, BlockNumber most_moves)
{
    BlockNumber before = RelationGetNumberOfBlocks(relation);
    if (most_moves > 0)
        move_to_front(relation, most_moves);
    Census census = take_census(relation);
    BlockNumber size = census.size;
    while (!holo_bit(census.used, size - 1))
        size--;
    if (size < census.size)
        RelationTruncate(relation, size);
    pfree(census.used);
    return size < before;
}

static void note_highest(void *highest, uint32 block, const void *owner pg_attribute_unused())
{
    *(BlockNumber *)highest = block;
}

BlockNumber holo_last_fixed_page(Relation relation)
{
    BlockNumber highest = HOLO_META_BLOCK;
    holo_map_visit(relation, HOLO_MAP_OWNERS, note_highest, &highest);
    return highest;
}

static bool close_if_open(Relation relation, BlockNumber block)
{
    Buffer buffer = ReadBuffer(relation, block);
    bool closes = ConditionalLockBufferForCleanup(buffer);
    if (closes) {
        Page page = BufferGetPage(buffer);
        closes = holo_page_kind(page) == HOLO_PAGE_OPEN && !holo_page_is_closed(page);
        if (closes)
            holo_close_page(relation, buffer);
        LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    }
    ReleaseBuffer(buffer);
    return closes;
}

/* heapam looks for room near the page that it last used, and otherwise from the front. */
void holo_drain_tail(Relation relation, BlockNumber limit)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloMemtable memtable = holo_memtable_list(manifest);
    holo_manifest_release(manifest);
    bool has_closed = false;
    for (uint32 i = 0; i < memtable.count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (memtable.pages[i].physical >= limit)
            has_closed |= close_if_open(relation, memtable.pages[i].physical);
    }
    pfree(memtable.pages);
    if (has_closed) {
        FreeSpaceMapVacuum(relation);
        holo_forget_target_pages(relation);
    }
}

BlockNumber holo_used_pages(Relation relation)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloMeta meta = holo_meta_read(relation);
    uint64 pages =
        1 + holo_blob_pages(manifest->self.bytes.size) + meta.memtable_pages + meta.anchor_pages;
    ListCell *cell;
    foreach (cell, manifest->runs) {
        List *fields = holo_run_blob_fields(lfirst(cell));
        ListCell *field;
        foreach (field, fields)
            pages += holo_blob_pages((*(HoloBlob **)lfirst(field))->bytes.size);
        list_free(fields);
    }
    holo_manifest_release(manifest);
    return (BlockNumber)pages;
}
