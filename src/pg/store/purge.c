#include "pg/store/purge.h"

#include "commands/progress.h"

#include "core/base/bits.h"
#include "pg/compat/vacuum.h"
#include "pg/store/run.h"
#include "pg/store/vacancy.h"

#define BLOCK_WORDS ((HOLO_BLOCK_ROWS + 63) / 64)

/* Some logical blocks, with a bit for each id that indexes must keep. */
typedef struct Window {
    HoloExtent blocks;
    uint64 (*kept)[BLOCK_WORDS];
} Window;

/* NULL if the block is outside the window. */
static uint64 *bits_of(const Window *window, BlockNumber block)
{
    uint32 index = block - window->blocks.start;
    return index < window->blocks.count ? window->kept[index] : NULL;
}

static void keep_block(void *window, BlockNumber block)
{
    uint64 *bits = bits_of(window, block);
    if (bits != NULL)
        memset(bits, 0xFF, BLOCK_WORDS * sizeof *bits);
}

static void keep_id(void *window, HoloRowId id)
{
    uint64 *bits = bits_of(window, holo_id_block(id));
    if (bits != NULL)
        holo_set_bit(bits, holo_id_offset(id) - 1);
}

static bool is_dead(ItemPointer tid, void *window)
{
    const uint64 *bits = bits_of(window, ItemPointerGetBlockNumber(tid));
    return bits != NULL && tid->ip_posid <= HOLO_BLOCK_ROWS && !holo_bit(bits, tid->ip_posid - 1);
}

static bool overlaps(const Window *window, const HoloRun *run)
{
    const HoloExtent *last = &run->ranges[run->range_count - 1];
    return run->ranges[0].start < window->blocks.start + window->blocks.count &&
           window->blocks.start < last->start + last->count;
}

/*
 * A vacant block may get rows at any moment, so the vacancies are read first. A load takes its
 * blocks before it is published, so none may be under way.
 */
static void keep_live_ids(const HoloPurge *purge, Window *window)
{
    Relation relation = purge->relation;
    holo_allocators_pause(relation);
    holo_vacancies_visit(relation, keep_block, window);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    holo_allocators_resume(relation);

    HoloMemtable memtable = holo_memtable_list(manifest);
    for (uint32 i = 0; i < memtable.count; i++)
        keep_block(window, memtable.pages[i].logical);
    pfree(memtable.pages);
    ListCell *cell;
    foreach (cell, manifest->runs)
        if (purge->index_count > 0 && overlaps(window, lfirst(cell)))
            holo_run_visit_ids(manifest, lfirst(cell), keep_id, window);
    holo_manifest_release(manifest);
}

static void drop_dead_items(Relation relation pg_attribute_unused(), Buffer buffer, uint64 *kept)
{
    Page page = BufferGetPage(buffer);
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        if (ItemIdIsDead(PageGetItemId(page, offset)))
            holo_clear_bit(kept, offset - 1);
}

/* The page keeps its line pointers, so that it never looks free. */
static void free_dead_items(Relation relation, Buffer buffer,
                            uint64 *kept) // NOLINT(readability-non-const-parameter)
{
    Page page = BufferGetPage(buffer);
    HoloEdit edit;
    holo_edit_borrow(&edit, relation, buffer);
    ItemIdData unused;
    ItemIdSetUnused(&unused);
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        if (!holo_bit(kept, offset - 1))
            HOLO_EDIT_SET(&edit, *PageGetItemId(page, offset), unused);
    HOLO_EDIT_SET(&edit, ((PageHeader)page)->pd_flags,
                  ((PageHeader)page)->pd_flags | PD_HAS_FREE_LINES);
    holo_edit_commit(&edit);
}

static void visit_pruned(const HoloPurge *purge, const Window *window,
                         void (*visitor)(Relation relation, Buffer buffer, uint64 *kept))
{
    for (uint32 i = 0; i < purge->pruned.count; i++) {
        HoloMemtablePage page = purge->pruned.pages[i];
        uint64 *kept = bits_of(window, page.logical);
        if (kept == NULL)
            continue;
        holo_vacuum_delay();
        Buffer buffer = ReadBufferExtended(purge->relation, MAIN_FORKNUM, page.physical, RBM_NORMAL,
                                           purge->strategy);
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        visitor(purge->relation, buffer, kept);
        UnlockReleaseBuffer(buffer);
    }
}

static IndexVacuumInfo describe(const HoloPurge *purge, int index)
{
    IndexVacuumInfo info = holo_index_vacuum_info(purge->relation, purge->indexes[index]);
    info.num_heap_tuples = purge->live_rows;
    info.estimated_count = purge->is_estimate;
    info.strategy = purge->strategy;
    return info;
}

static void purge_window(HoloPurge *purge, Window *window)
{
    memset(window->kept, 0, window->blocks.count * sizeof *window->kept);
    keep_live_ids(purge, window);
    visit_pruned(purge, window, drop_dead_items);

    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
    for (int i = 0; i < purge->index_count; i++) {
        IndexVacuumInfo info = describe(purge, i);
        purge->results[i] = index_bulk_delete(&info, purge->results[i], is_dead, window);
    }
    purge->passes += purge->index_count > 0;
    pgstat_progress_update_param(PROGRESS_VACUUM_NUM_INDEX_VACUUMS, purge->passes);

    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
    visit_pruned(purge, window, free_dead_items);
}

static void purge_windows(HoloPurge *purge)
{
    int memory_kb = holo_is_autovacuum() && autovacuum_work_mem != -1 ? autovacuum_work_mem
                                                                      : maintenance_work_mem;
    BlockNumber limit = holo_meta_read(purge->relation).next_block;
    Window window;
    uint32 size = Min(limit, (size_t)memory_kb * 1024 / sizeof *window.kept);
    window.kept = MemoryContextAllocHuge(CurrentMemoryContext, size * sizeof *window.kept);
    for (BlockNumber first = 0; first < limit; first += size) {
        window.blocks = (HoloExtent){first, Min(size, limit - first)};
        purge_window(purge, &window);
    }
    pfree(window.kept);
}

static void tidy_indexes(HoloPurge *purge)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_INDEX_CLEANUP);
    for (int i = 0; i < purge->index_count; i++) {
        IndexVacuumInfo info = describe(purge, i);
        IndexBulkDeleteResult *result = index_vacuum_cleanup(&info, purge->results[i]);
        if (result != NULL && !result->estimated_count)
            holo_update_class(info.index, result->num_pages, result->num_index_tuples, 0, false,
                              InvalidTransactionId, InvalidMultiXactId);
        purge->results[i] = result;
    }
}

uint64 holo_unpurged_rows(Relation relation)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    uint64 deaths = manifest->deaths;
    holo_manifest_release(manifest);
    uint64 purged = holo_meta_read(relation).vacuumed_deaths;
    return deaths > purged ? deaths - purged : 0;
}

void holo_purge(HoloPurge *purge)
{
    purge->results = palloc0(purge->index_count * sizeof(IndexBulkDeleteResult *));
    uint64 unpurged = holo_unpurged_rows(purge->relation);
    if (purge->pruned.count > 0 || (unpurged > 0 && purge->index_count > 0))
        purge_windows(purge);
    if (unpurged > 0) {
        HoloEdit edit;
        HoloMeta *meta = holo_meta_edit(&edit, purge->relation);
        HOLO_EDIT_SET(&edit, meta->vacuumed_deaths, meta->vacuumed_deaths + unpurged);
        holo_edit_commit(&edit);
    }
    holo_vacancies_update(purge->relation);
    tidy_indexes(purge);
}
