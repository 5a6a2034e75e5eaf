#include "pg/store/page.h"

#include "miscadmin.h"
#include "storage/freespace.h"
#include "utils/memutils.h"

#include "core/base/bits.h"
#include "pg/compat/buffers.h"
#include "pg/compat/store.h"
#include "pg/store/blob.h"

HoloPageKind holo_page_kind(Page page)
{
    if (PageIsNew(page))
        return HOLO_PAGE_EMPTY;
    if (((PageHeader)page)->pd_special < BLCKSZ)
        return holo_page_tag(page)->kind;
    if (holo_page_is_sealed(page))
        return HOLO_PAGE_SEALED;
    return PageIsEmpty(page) ? HOLO_PAGE_EMPTY : HOLO_PAGE_OPEN;
}

bool holo_fork_pin_recent(Relation relation, ForkNumber fork, BlockNumber block, Buffer recent)
{
    /* A temporary table may have the same file number as a permanent one. */
    if (!BufferIsValid(recent) || BufferIsLocal(recent) != RelationUsesLocalBuffers(relation) ||
        !ReadRecentBuffer(HOLO_LOCATOR(relation), fork, block, recent))
        return false;
    holo_buffer_count_use(recent);
    return true;
}

/* The buffer in which a block was last found, or that of another block. */
static Buffer *recent_buffer(Relation relation, BlockNumber block)
{
    static Buffer recent[1 << 16];
    return &recent[(block + RelationGetRelid(relation) * 0x9E3779B1U) % lengthof(recent)];
}

Buffer holo_page_pin(Relation relation, BlockNumber block)
{
    Buffer *memo = recent_buffer(relation, block);
    if (!holo_page_pin_recent(relation, block, *memo))
        *memo = ReadBuffer(relation, block);
    return *memo;
}

Buffer holo_page_pin_counted(Relation relation, BlockNumber block)
{
    Buffer *memo = recent_buffer(relation, block);
    if (!holo_page_pin_recent(relation, block, *memo))
        return *memo = ReadBuffer(relation, block);
    pgstat_count_buffer_read(relation);
    pgstat_count_buffer_hit(relation);
    return *memo;
}

Page holo_buffer_guess(Buffer buffer)
{
    if (buffer <= InvalidBuffer)
        return NULL;
    holo_buffer_prefetch(buffer);
    return BufferBlocks + (size_t)(buffer - 1) * BLCKSZ;
}

Page holo_page_guess(Relation relation, BlockNumber block)
{
    return holo_buffer_guess(*recent_buffer(relation, block));
}

Buffer holo_page_read(Relation relation, BlockNumber block)
{
    Buffer buffer = holo_page_pin(relation, block);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    return buffer;
}

BufferAccessStrategy holo_bulk_strategy(void)
{
    static BufferAccessStrategy strategy;
    if (strategy == NULL) {
        MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
        strategy = GetAccessStrategy(BAS_BULKWRITE);
        MemoryContextSwitchTo(previous);
    }
    return strategy;
}

void holo_report_damage(Relation relation, const char *what, BlockNumber block)
{
    ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("damaged %s in block %u of holo table \"%s\"", what, block,
                           RelationGetRelationName(relation)),
                    errhint("Restore the table from a backup.")));
}

void holo_page_format(HoloEdit *edit, Buffer buffer, HoloPageKind kind, uint32 generation)
{
    HoloPageTag tag = {kind, HOLO_FORMAT_VERSION, generation};
    holo_edit_format(edit, buffer, HOLO_BODY_OFFSET, HOLO_BODY_OFFSET, HOLO_BODY_OFFSET);
    holo_edit_write(edit, holo_page_body(buffer), &tag, sizeof tag);
}

static bool has_written_page(Relation relation, BlockNumber size)
{
    bool is_written = false;
    for (BlockNumber block = 0; block < size && !is_written; block++) {
        Buffer buffer = holo_page_read(relation, block);
        is_written = !PageIsNew(BufferGetPage(buffer));
        UnlockReleaseBuffer(buffer);
    }
    return is_written;
}

/* The metapage is written first, so a table that has lost it cannot pass for an empty one. */
bool holo_meta_exists(Relation relation)
{
    if (!has_written_page(relation, RelationGetNumberOfBlocks(relation)))
        return false;
    Buffer buffer = holo_page_read(relation, HOLO_META_BLOCK);
    Page page = BufferGetPage(buffer);
    if (holo_page_kind(page) != HOLO_PAGE_META)
        holo_report_damage(relation, "metapage", HOLO_META_BLOCK);
    if (holo_page_tag(page)->version != HOLO_FORMAT_VERSION)
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("holo table \"%s\" has format version %u, but this holo reads %u",
                               RelationGetRelationName(relation), holo_page_tag(page)->version,
                               HOLO_FORMAT_VERSION),
                        errhint("Install the version of holo that wrote it.")));
    UnlockReleaseBuffer(buffer);
    return true;
}

void holo_meta_create(Relation relation)
{
    /* If two backends race here, the loser merely adds a free page. */
    if (RelationGetNumberOfBlocks(relation) == 0)
        UnlockReleaseBuffer(holo_extend(relation, NULL));

    HoloMeta first = {.manifest_id = holo_blob_new_id(), .generation = 1, .swept_generation = 1};
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    Buffer buffer = holo_edit_add(&edit, HOLO_META_BLOCK);
    holo_edit_lock(&edit);
    if (PageIsNew(BufferGetPage(buffer))) {
        holo_page_format(&edit, buffer, HOLO_PAGE_META, 0);
        HOLO_EDIT_SET(&edit, ((HoloMetaPage *)holo_page_body(buffer))->meta, first);
    }
    holo_edit_commit(&edit);
}

HoloMeta holo_meta_read(Relation relation)
{
    Buffer buffer = holo_page_read(relation, HOLO_META_BLOCK);
    HoloMeta meta = ((HoloMetaPage *)holo_page_body(buffer))->meta;
    UnlockReleaseBuffer(buffer);
    return meta;
}

HoloMeta *holo_meta_edit(HoloEdit *edit, Relation relation)
{
    holo_edit_begin(edit, relation);
    HoloMetaPage *page = holo_page_body(holo_edit_add(edit, HOLO_META_BLOCK));
    holo_edit_lock(edit);
    return &page->meta;
}

BlockNumber holo_meta_take_blocks(HoloEdit *edit, HoloMeta *meta, uint32 count)
{
    if (count > HOLO_BLOCK_LIMIT - meta->next_block)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("holo table \"%s\" has run out of row ids",
                               RelationGetRelationName(edit->relation)),
                        errhint("Run VACUUM FULL on it to number its rows afresh.")));
    HOLO_EDIT_SET(edit, meta->next_block, meta->next_block + count);
    return meta->next_block;
}

void holo_meta_expect_garbage(Relation relation)
{
    HoloEdit edit;
    HoloMeta *meta = holo_meta_edit(&edit, relation);
    if (meta->garbage_generation != meta->generation)
        HOLO_EDIT_SET(&edit, meta->garbage_generation, meta->generation);
    holo_edit_commit(&edit);
}

/* The metapage has no tuples, so its tuple locks are free for holo's own use. */
static ItemPointerData allocator_lock = {.ip_posid = 1};

HoloAllocator holo_allocator_open(Relation relation, HoloPace pace)
{
    LockTuple(relation, &allocator_lock, ShareLock);
    return (HoloAllocator){
        .relation = relation,
        .generation = holo_meta_read(relation).generation,
        .pace = pace,
    };
}

void holo_allocator_poll(const HoloAllocator *allocator)
{
    CHECK_FOR_INTERRUPTS();
    if (allocator->pace != NULL)
        allocator->pace(0);
}

void holo_allocator_close(HoloAllocator *allocator)
{
    UnlockTuple(allocator->relation, &allocator_lock, ShareLock);
}

void holo_allocators_pause(Relation relation)
{
    LockTuple(relation, &allocator_lock, ExclusiveLock);
}

void holo_allocators_resume(Relation relation)
{
    UnlockTuple(relation, &allocator_lock, ExclusiveLock);
}

static Buffer claim_vacant(HoloAllocator *allocator, BufferAccessStrategy strategy)
{
    while (allocator->next_vacant < allocator->occupied_size) {
        BlockNumber block = allocator->next_vacant++;
        if (holo_bit(allocator->occupied, block))
            continue;
        RecordPageWithFreeSpace(allocator->relation, block, 0);
        return ReadBufferExtended(allocator->relation, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK,
                                  strategy);
    }
    return InvalidBuffer;
}

static Buffer claim_free(Relation relation, BufferAccessStrategy strategy)
{
    for (;;) {
        BlockNumber block = GetPageWithFreeSpace(relation, MaxHeapTupleSize);
        if (block == InvalidBlockNumber)
            return InvalidBuffer;
        RecordPageWithFreeSpace(relation, block, 0);
        Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        if (holo_page_kind(BufferGetPage(buffer)) == HOLO_PAGE_EMPTY)
            return buffer;
        UnlockReleaseBuffer(buffer);
    }
}

Buffer holo_page_claim(HoloAllocator *allocator, BufferAccessStrategy strategy)
{
    Buffer buffer = InvalidBuffer;
    if (allocator->occupied != NULL)
        buffer = claim_vacant(allocator, strategy);
    else if (!allocator->only_extends)
        buffer = claim_free(allocator->relation, strategy);
    return BufferIsValid(buffer) ? buffer : holo_extend(allocator->relation, strategy);
}

BlockNumber holo_page_reserve(HoloAllocator *allocator)
{
    Buffer buffer = holo_page_claim(allocator, NULL);
    BlockNumber block = BufferGetBlockNumber(buffer);
    HoloEdit edit;
    holo_edit_borrow(&edit, allocator->relation, buffer);
    holo_page_format(&edit, buffer, HOLO_PAGE_RESERVED, allocator->generation);
    holo_edit_commit(&edit);
    UnlockReleaseBuffer(buffer);
    return block;
}

void holo_page_clear(Relation relation, Buffer buffer)
{
    HoloEdit edit;
    holo_edit_borrow(&edit, relation, buffer);
    holo_edit_format(&edit, buffer, SizeOfPageHeaderData, BLCKSZ, BLCKSZ);
    holo_edit_commit(&edit);
}

void holo_pages_free(Relation relation, HoloExtent extent)
{
    for (BlockNumber block = extent.start; block < extent.start + extent.count; block++) {
        Buffer buffer = ReadBuffer(relation, block);
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        holo_page_clear(relation, buffer);
        UnlockReleaseBuffer(buffer);
        RecordPageWithFreeSpace(relation, block, HOLO_EMPTY_SPACE);
    }
    FreeSpaceMapVacuumRange(relation, extent.start, extent.start + extent.count);
}
