#include "pg/store/estimate.h"

#include "access/xact.h"

#include "pg/store/memtable.h"
#include "pg/store/run.h"

#define SAMPLED_PAGES 8

/* The memtable's rows per page, when it had so many pages. */
typedef struct HoloDensity {
    BlockNumber pages;
    double rows_per_page;
} HoloDensity;

/* Goes by hint bits alone. A page that has become something else counts as empty. */
static int count_rows(Relation relation, BlockNumber block)
{
    Buffer buffer = holo_page_read(relation, block);
    int count = 0;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(BufferGetPage(buffer)); offset > 0;
         offset--) {
        HeapTupleData tuple;
        count += holo_page_tuple(relation, buffer, offset, &tuple) &&
                 !HeapTupleHeaderXminInvalid(tuple.t_data) &&
                 !(tuple.t_data->t_infomask & HEAP_XMAX_COMMITTED) &&
                 !HeapTupleIsHotUpdated(&tuple);
    }
    UnlockReleaseBuffer(buffer);
    return count;
}

static double sample_density(const HoloManifest *manifest)
{
    HoloMemtable memtable = holo_memtable_list(manifest);
    Relation relation = holo_manifest_relation(manifest);

    /* The newest page is seldom full, so it stands only for itself. */
    uint32 pages = memtable.count;
    double newest = pages > 0 ? count_rows(relation, memtable.pages[--memtable.count].physical) : 0;
    uint32 samples = Min(memtable.count, SAMPLED_PAGES);
    double rows = 0;
    for (uint32 i = 0; i < samples; i++)
        rows += count_rows(relation, memtable.pages[(uint64)i * memtable.count / samples].physical);
    pfree(memtable.pages);
    return Max(1, (newest + rows / Max(1, samples) * memtable.count) / Max(1, pages));
}

/* It is sampled again once the memtable has grown or shrunk by an eighth, or has a single page. */
static double density_of(const HoloManifest *manifest, BlockNumber pages)
{
    HoloStore *store = manifest->store;
    if (store->density == NULL)
        store->density = MemoryContextAllocZero(store->context, sizeof(HoloDensity));
    HoloDensity *density = store->density;
    if (pages == 1 || Max(pages, density->pages) - Min(pages, density->pages) > pages / 8)
        *density = (HoloDensity){pages, sample_density(manifest)};
    return density->rows_per_page;
}

HoloEstimate holo_estimate(Relation relation)
{
    HoloEstimate estimate = {0};
    if (!holo_store_exists(relation))
        return estimate;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (holo_run_fate(part->run) == HEAPTUPLE_DEAD)
            continue;
        uint32 rows = part->rows - part->dead_rows;
        estimate.flushed_rows += rows;
        estimate.cold_rows += part->data->is_stub ? rows : 0;
        estimate.record_rows += part->data->layout & HOLO_LAYOUT_ROWS ? rows : 0;
        if (part->data->layout == HOLO_LAYOUT_ROWS)
            estimate.record_bytes += (double)part->data->bytes.size;
        estimate.flushed_pages += holo_blob_pages(part->data->bytes.size + part->data->cold_bytes);
    }
    estimate.memtable_pages = holo_meta_read(relation).memtable_pages;
    if (estimate.memtable_pages > 0)
        estimate.memtable_rows =
            estimate.memtable_pages * density_of(manifest, estimate.memtable_pages);
    holo_manifest_release(manifest);
    return estimate;
}
