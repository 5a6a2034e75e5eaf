/*
 * Kinds of pages, the metapage, and the claiming of free pages.
 *
 * A free page is an empty heap page, listed in the free space map. heapam and holo both take from
 * there. Every other page that is not open looks full to heapam.
 */
#pragma once

#include "pg/store/edit.h"
#include "pg/store/format.h"

#define HOLO_CACHE_LINE 64

/* The page is locked. */
HoloPageKind holo_page_kind(Page page);

static inline HoloPageTag *holo_page_tag(Page page)
{
    return (HoloPageTag *)(page + ((PageHeader)page)->pd_special);
}

static inline void *holo_page_body(Buffer buffer)
{
    return BufferGetPage(buffer) + HOLO_BODY_OFFSET;
}

/* For a memtable page. A pin is enough, since sealing takes a cleanup lock. */
static inline bool holo_page_is_sealed(Page page)
{
    return ((PageHeader)page)->pd_prune_xid == HOLO_SEALED_MARK;
}

/* The tuple at an offset, under its physical TID. False if there is none. */
static inline bool holo_page_tuple(Relation relation, Buffer buffer, OffsetNumber offset,
                                   HeapTuple tuple)
{
    Page page = BufferGetPage(buffer);
    if (offset < FirstOffsetNumber || offset > PageGetMaxOffsetNumber(page))
        return false;
    ItemId item = PageGetItemId(page, offset);
    if (!ItemIdIsNormal(item))
        return false;
    tuple->t_data = (HeapTupleHeader)PageGetItem(page, item);
    tuple->t_len = ItemIdGetLength(item);
    tuple->t_tableOid = RelationGetRelid(relation);
    ItemPointerSet(&tuple->t_self, BufferGetBlockNumber(buffer), offset);
    return true;
}

/* Pins a block if it is still in a buffer that once held it, which saves looking it up. */
bool holo_fork_pin_recent(Relation relation, ForkNumber fork, BlockNumber block, Buffer recent);

static inline bool holo_page_pin_recent(Relation relation, BlockNumber block, Buffer recent)
{
    return holo_fork_pin_recent(relation, MAIN_FORKNUM, block, recent);
}

Buffer holo_page_pin(Relation relation, BlockNumber block);

/* The same, for any relation, and counted in pg_statio_* as ReadBuffer would be. */
Buffer holo_page_pin_counted(Relation relation, BlockNumber block);

/*
 * The bytes of the shared buffer that last had a block, or NULL. It is not pinned and may now hold
 * anything, so they are good for nothing but prefetching.
 */
Page holo_page_guess(Relation relation, BlockNumber block);
Page holo_buffer_guess(Buffer buffer);

/* Pins and share-locks a block. */
Buffer holo_page_read(Relation relation, BlockNumber block);

/* A ring of buffers, so that bulk work leaves the rest of shared_buffers alone. */
BufferAccessStrategy holo_bulk_strategy(void);

_Noreturn void holo_report_damage(Relation relation, const char *what, BlockNumber block);

/* Whether the metapage exists yet. It is made by the first write. */
bool holo_meta_exists(Relation relation);
void holo_meta_create(Relation relation);

/* These need it to exist. The second returns it locked, as the edit's only page. */
HoloMeta holo_meta_read(Relation relation);
HoloMeta *holo_meta_edit(HoloEdit *edit, Relation relation);

/* Uses up logical blocks, in an edit that has the metapage locked. Returns the first. */
BlockNumber holo_meta_take_blocks(HoloEdit *edit, HoloMeta *meta, uint32 count);

/* Asks for a sweep. Call it before making pages that a failure would abandon. */
void holo_meta_expect_garbage(Relation relation);

/* Called between writes, with no buffer locked. May be NULL. */
typedef void (*HoloPace)(uint64 bytes_written);

/* A source of pages. Those it gives are safe from sweeps until it is closed. */
typedef struct HoloAllocator {
    Relation relation;
    uint32 generation;
    HoloPace pace;
    bool only_extends;

    /* If set, pages come from the clear bits of this bitmap, lowest first, whatever they hold. */
    const uint64 *occupied;
    BlockNumber occupied_size;
    BlockNumber next_vacant;
} HoloAllocator;

/* Lets background work give way, or be cancelled, during a stretch with no writes. */
void holo_allocator_poll(const HoloAllocator *allocator);

HoloAllocator holo_allocator_open(Relation relation, HoloPace pace);
void holo_allocator_close(HoloAllocator *allocator);

/* Waits until no allocator is open, and keeps new ones waiting. */
void holo_allocators_pause(Relation relation);
void holo_allocators_resume(Relation relation);

/* Returns a page exclusively locked. It must be formatted before it is unlocked. */
Buffer holo_page_claim(HoloAllocator *allocator, BufferAccessStrategy strategy);

/* Claims a page as HOLO_PAGE_RESERVED, for an edit that will lock it among others. */
BlockNumber holo_page_reserve(HoloAllocator *allocator);

/* Formats a page of an edit, with its tag at HOLO_BODY_OFFSET. */
void holo_page_format(HoloEdit *edit, Buffer buffer, HoloPageKind kind, uint32 generation);

/* Frees pages that nothing refers to, and that nobody else could free. */
void holo_pages_free(Relation relation, HoloExtent extent);

/* Empties an exclusively locked page. The caller tells the free space map. */
void holo_page_clear(Relation relation, Buffer buffer);

/* The free space of an empty page. */
#define HOLO_EMPTY_SPACE (BLCKSZ - SizeOfPageHeaderData)
