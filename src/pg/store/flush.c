#include "pg/store/flush.h"

#include "utils/memutils.h"

#include "pg/store/builder.h"
#include "pg/store/publish.h"
#include "pg/store/seal.h"

/* How long, in all, a flush that was asked for waits for passing pins such as a checkpoint's. */
#define PIN_WAIT_MS 200

typedef struct Flush {
    HoloAllocator allocator;
    TransactionId horizon;
    HoloMemtable memtable;
    uint32 next_page;
    uint32 flushed_pages;
    int waited_ms;
    Datum *values;
    bool *nulls;

    /* Of the run in the making. */
    HoloBuilder *builder;
    BlockNumber *blocks;
    HoloChange change;
    uint32 rows;
} Flush;

static bool lock_for_sealing(Flush *flush, Buffer buffer)
{
    while (!ConditionalLockBufferForCleanup(buffer)) {
        if (flush->allocator.pace != NULL || flush->waited_ms++ >= PIN_WAIT_MS)
            return false;
        pg_usleep(1000);
    }
    return true;
}

static bool seal(Flush *flush, Buffer buffer)
{
    if (holo_page_is_sealed(BufferGetPage(buffer)))
        return true;
    if (!lock_for_sealing(flush, buffer))
        return false;
    bool is_sealed = holo_seal_page(flush->allocator.relation, buffer, flush->horizon);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    return is_sealed;
}

static void add_page(Flush *flush, Buffer buffer, BlockNumber logical)
{
    Relation relation = flush->allocator.relation;
    Page page = BufferGetPage(buffer);
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    OffsetNumber roots[HOLO_BLOCK_ROWS + 1] = {0};
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(page, offset);
        if (ItemIdIsRedirected(item))
            roots[ItemIdGetRedirect(item)] = offset;
        flush->change.deaths += ItemIdIsDead(item);
    }

    if (flush->builder == NULL) {
        holo_meta_expect_garbage(relation);
        flush->builder = holo_builder_create(&flush->allocator);
    }
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        HeapTupleData tuple;
        if (!holo_page_tuple(relation, buffer, offset, &tuple))
            continue;
        heap_deform_tuple(&tuple, RelationGetDescr(relation), flush->values, flush->nulls);
        holo_builder_add_row(flush->builder, flush->values, flush->nulls,
                             (HoloIdentity){holo_row_id(logical, offset), roots[offset],
                                            HeapTupleHeaderGetRawXmin(tuple.t_data)});
        flush->rows++;
    }
    flush->blocks[flush->change.flushed_count++] = logical;
}

/* Adds pages until the next might not fit in the segment. */
static void add_pages(Flush *flush)
{
    for (; flush->next_page < flush->memtable.count; flush->next_page++) {
        holo_allocator_poll(&flush->allocator);
        HoloMemtablePage page = flush->memtable.pages[flush->next_page];
        Buffer buffer = ReadBufferExtended(flush->allocator.relation, MAIN_FORKNUM, page.physical,
                                           RBM_NORMAL, holo_bulk_strategy());
        bool is_sealed = seal(flush, buffer);
        bool fits = !is_sealed || flush->rows + PageGetMaxOffsetNumber(BufferGetPage(buffer)) <=
                                      HOLO_SEGMENT_ROWS;
        if (is_sealed && fits)
            add_page(flush, buffer, page.logical);
        ReleaseBuffer(buffer);
        if (!fits)
            return;
    }
}

static int compare_blocks(const void *left, const void *right)
{
    BlockNumber first = *(const BlockNumber *)left;
    BlockNumber second = *(const BlockNumber *)right;
    return (first > second) - (first < second);
}

static void flush_one_run(Flush *flush)
{
    flush->builder = NULL;
    flush->change = (HoloChange){.flushed = flush->blocks};
    flush->rows = 0;
    add_pages(flush);
    if (flush->builder == NULL)
        return;
    HoloRun *run = holo_builder_finish(flush->builder);
    flush->change.added = run != NULL ? list_make1(run) : NIL;
    qsort(flush->blocks, flush->change.flushed_count, sizeof(BlockNumber), compare_blocks);
    holo_publish(&flush->allocator, &flush->change);
    flush->flushed_pages += flush->change.flushed_count;
}

/* The next call meets the pages that stay again, so it must not be mostly those that were seen. */
static bool may_pause(const Flush *flush)
{
    return flush->flushed_pages >= flush->next_page / 2;
}

bool holo_flush_pages(Relation relation, TransactionId horizon, HoloPace pace)
{
    int width = RelationGetNumberOfAttributes(relation);

    HoloManifest *manifest = holo_manifest_acquire(relation);
    Flush flush = {
        .allocator = holo_allocator_open(relation, pace),
        .horizon = horizon,
        .memtable = holo_memtable_list(manifest),
        .values = palloc(width * sizeof(Datum)),
        .nulls = palloc(width * sizeof(bool)),
    };
    holo_manifest_release(manifest);
    flush.blocks =
        MemoryContextAllocHuge(CurrentMemoryContext, flush.memtable.count * sizeof(BlockNumber));

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo flush", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    do {
        flush_one_run(&flush);
        MemoryContextReset(context);
    } while (flush.next_page < flush.memtable.count && (pace == NULL || !may_pause(&flush)));
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
    holo_allocator_close(&flush.allocator);
    return flush.next_page < flush.memtable.count;
}
