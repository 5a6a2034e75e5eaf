#include "pg/store/batches.h"

#include "miscadmin.h"

#include "pg/store/deform.h"

#define BATCH_BYTES ((size_t)8 << 20)
#define BATCH_PAGES 256
#define CACHE_BYTES ((size_t)64 << 20)
#define CACHE_SLOTS 1024

/* The whole pages behind a batch, and what says whether they still show the same rows. */
typedef struct Source {
    uint32 page_count;
    BlockNumber logical[BATCH_PAGES];
    XLogRecPtr lsns[BATCH_PAGES];
    uint32 rows;
    bool is_full; /* it would end where it does even if more pages followed */
    HoloSettled settled;
} Source;

typedef struct KeptBatch {
    HoloCached cached;
    Source source;
    uint64 sameness;
    HoloVector **vectors; /* by attnum, with the row id at 0; NULL if no scan has wanted it */
} KeptBatch;

typedef struct HoloBatchCache {
    uint32 epoch;
    size_t bytes;
    KeptBatch *slots[CACHE_SLOTS]; /* a scan's first batches, in order */
} HoloBatchCache;

struct HoloBatches {
    const HoloView *view;
    const HoloTableColumn *columns;
    int column_count;
    MemoryContext context;
    BufferAccessStrategy strategy;

    uint32 next_slot;
    uint32 next_page;
    HoloPageRows page; /* the one before, while it has rows left */
    uint32 next_item;

    HoloDeformer *deformer;
    HoloArena arena;
    size_t arena_limit;
    KeptBatch *pinned;
    HoloVector *vectors;
    HoloVectorBatch batch;
};

static HoloStore *store_of(const HoloBatches *batches)
{
    return batches->view->manifest->store;
}

static void evict(HoloStore *store, KeptBatch **slot)
{
    if (*slot == NULL)
        return;
    store->batch_cache->bytes -= (*slot)->cached.arena.size;
    holo_cached_discard(store, &(*slot)->cached);
    *slot = NULL;
}

/* A flush moves the bounds between batches, so it empties the cache. */
static void prepare_cache(HoloStore *store, uint32 epoch)
{
    if (store->batch_cache == NULL)
        store->batch_cache = MemoryContextAllocZero(store->context, sizeof(HoloBatchCache));
    HoloBatchCache *cache = store->batch_cache;
    for (int i = 0; cache->epoch != epoch && i < CACHE_SLOTS; i++)
        evict(store, &cache->slots[i]);
    cache->epoch = epoch;
}

HoloBatches *holo_batches_open(const HoloView *view, const HoloTableColumn *columns,
                               int column_count, HoloMemory *memory)
{
    HoloBatches *batches = palloc0(sizeof *batches);
    batches->view = view;
    batches->columns = columns;
    batches->column_count = column_count;
    batches->context = CurrentMemoryContext;
    batches->arena = holo_arena(memory);
    batches->vectors = palloc(column_count * sizeof(HoloVector));
    if (view->memtable.count > (uint32)NBuffers / 4)
        batches->strategy = GetAccessStrategy(BAS_BULKREAD);
    prepare_cache(view->manifest->store, view->manifest->epoch);
    return batches;
}

static void unpin(HoloBatches *batches)
{
    if (batches->pinned != NULL)
        holo_cached_unpin(&batches->pinned->cached);
    batches->pinned = NULL;
}

static void leave_page(HoloBatches *batches)
{
    if (BufferIsValid(batches->page.buffer))
        ReleaseBuffer(batches->page.buffer);
    batches->page.buffer = InvalidBuffer;
}

void holo_batches_close(HoloBatches *batches)
{
    unpin(batches);
    leave_page(batches);
    holo_arena_free(&batches->arena);
}

static HoloVector **kept_vector(const KeptBatch *kept, const HoloTableColumn *column)
{
    return &kept->vectors[column->is_row_id ? 0 : column->stored + 1];
}

/* Whether a kept batch has the rows of the pages that come next. */
static bool is_valid(const HoloBatches *batches, KeptBatch *kept)
{
    const HoloView *view = batches->view;
    const Source *source = &kept->source;
    const HoloMemtablePage *pages = view->memtable.pages + batches->next_page;
    uint32 left = view->memtable.count - batches->next_page;
    if (source->is_full ? left < source->page_count : left != source->page_count)
        return false;
    for (uint32 i = 0; i < source->page_count; i++)
        if (pages[i].logical != source->logical[i])
            return false;
    if (view->sameness != 0 && kept->sameness == view->sameness)
        return true;

    if (!holo_view_shares(view, source->settled))
        return false;
    for (uint32 i = 0; i < source->page_count; i++)
        if (!holo_page_is_unchanged(holo_manifest_relation(view->manifest), pages[i].physical,
                                    source->lsns[i]))
            return false;
    kept->sameness = view->sameness;
    return true;
}

static bool take_kept(HoloBatches *batches, KeptBatch *kept)
{
    for (int i = 0; i < batches->column_count; i++) {
        const HoloVector *vector = *kept_vector(kept, &batches->columns[i]);
        if (vector == NULL)
            return false;
        batches->vectors[i] = *vector;
    }
    kept->cached.pins++;
    batches->pinned = kept;
    batches->next_page += kept->source.page_count;
    return true;
}

/* Adds the current page's rows, and leaves the page unless the batch grows too large first. */
static void add_rows(HoloBatches *batches, Source *source)
{
    Page page = BufferGetPage(batches->page.buffer);
    BlockNumber logical = batches->view->memtable.pages[batches->next_page - 1].logical;
    while (batches->next_item < batches->page.count) {
        if (batches->arena.size > batches->arena_limit && source->rows > 0)
            return;
        OffsetNumber offset = batches->page.offsets[batches->next_item++];
        holo_deformer_add(batches->deformer,
                          (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, offset)),
                          holo_engine_row_id(logical, offset));
        source->rows++;
    }
    leave_page(batches);
}

static void enter_page(HoloBatches *batches, Source *source)
{
    HoloMemtablePage page = batches->view->memtable.pages[batches->next_page++];
    holo_view_read_page(batches->view, page, batches->strategy, &batches->page, &source->settled);
    batches->next_item = 0;
    source->logical[source->page_count] = page.logical;
    source->lsns[source->page_count++] = batches->page.lsn;
}

/* Returns whether the batch consists of whole pages. */
static bool read_batch(HoloBatches *batches, Source *source)
{
    if (batches->deformer == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(batches->context);
        batches->deformer = holo_deformer_create(RelationGetDescr(store_of(batches)->file.relation),
                                                 batches->columns, batches->column_count);
        MemoryContextSwitchTo(previous);
    }
    source->page_count = source->rows = 0;
    source->is_full = false;
    source->settled = (HoloSettled){.is_settled = true};
    holo_arena_reset(&batches->arena);
    holo_deformer_start(batches->deformer, HOLO_VECTOR_ROWS, &batches->arena);
    batches->arena_limit = batches->arena.size + BATCH_BYTES;

    bool starts_within = BufferIsValid(batches->page.buffer);
    if (starts_within)
        add_rows(batches, source);
    while (!BufferIsValid(batches->page.buffer) && !source->is_full &&
           batches->next_page < batches->view->memtable.count) {
        enter_page(batches, source);
        add_rows(batches, source);
        source->is_full =
            source->rows > HOLO_VECTOR_ROWS - HOLO_BLOCK_ROWS || source->page_count == BATCH_PAGES;
    }
    holo_deformer_finish(batches->deformer, batches->vectors);
    return !starts_within && !BufferIsValid(batches->page.buffer);
}

/* The slot is empty, or holds a valid batch that lacks some of the columns. */
static void keep(HoloBatches *batches, KeptBatch **slot, const Source *source)
{
    HoloStore *store = store_of(batches);
    HoloBatchCache *cache = store->batch_cache;
    if (cache->bytes >= CACHE_BYTES ||
        (batches->view->sameness == 0 && !holo_view_shares(batches->view, source->settled)))
        return;
    if (*slot != NULL && (*slot)->source.page_count != source->page_count)
        evict(store, slot);

    /* While it grows it is out of the cache, so that an error leaves the count of bytes right. */
    KeptBatch *kept = *slot;
    if (kept != NULL) {
        kept->cached.pins++;
        evict(store, slot);
    } else {
        int attributes = RelationGetNumberOfAttributes(store->file.relation);
        kept = holo_cached_create(store, sizeof *kept);
        kept->source = *source;
        kept->sameness = batches->view->sameness;
        kept->vectors = HOLO_ZEROS(&kept->cached.arena, HoloVector *, attributes + 1);
    }
    for (int i = 0; i < batches->column_count; i++) {
        HoloVector **vector = kept_vector(kept, &batches->columns[i]);
        if (*vector != NULL)
            continue;
        HoloVector *copy = HOLO_NEW(&kept->cached.arena, HoloVector);
        *copy = holo_vector_copy(&batches->vectors[i], &kept->cached.arena);
        *vector = copy;
    }
    holo_cached_keep(&kept->cached);
    holo_cached_unpin(&kept->cached);
    cache->bytes += kept->cached.arena.size;
    *slot = kept;
}

/* Fills `vectors`, and returns how many rows they have. */
static uint32 next_batch(HoloBatches *batches)
{
    Source source;
    if (BufferIsValid(batches->page.buffer)) {
        read_batch(batches, &source);
        return source.rows;
    }

    HoloStore *store = store_of(batches);
    KeptBatch **slot = &store->batch_cache->slots[batches->next_slot++ % CACHE_SLOTS];
    bool uses_cache = batches->next_slot <= CACHE_SLOTS;
    if (uses_cache && *slot != NULL && !is_valid(batches, *slot))
        evict(store, slot);
    if (uses_cache && *slot != NULL && take_kept(batches, *slot))
        return (*slot)->source.rows;
    if (read_batch(batches, &source) && uses_cache)
        keep(batches, slot, &source);
    return source.rows;
}

HoloBatch *holo_batches_next(HoloBatches *batches)
{
    while (BufferIsValid(batches->page.buffer) ||
           batches->next_page < batches->view->memtable.count) {
        CHECK_FOR_INTERRUPTS();
        unpin(batches);
        uint32 rows = next_batch(batches);
        if (rows > 0) {
            batches->batch = holo_vector_batch(batches->vectors, rows);
            return &batches->batch.batch;
        }
    }
    return NULL;
}
