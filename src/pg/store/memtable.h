/* The memtable: heap pages, each under a logical block. */
#pragma once

#include "pg/store/store.h"

/* A closed page has this in pd_prune_xid. It is open, but looks full until it is pruned. */
#define HOLO_CLOSED_MARK BootstrapTransactionId

static inline bool holo_page_is_closed(Page page)
{
    return ((PageHeader)page)->pd_prune_xid == HOLO_CLOSED_MARK;
}

/*
 * Whether a page that the caller has just pinned is sealed. If not, it stays open while pinned. The
 * pin keeps a sealing from starting, and this waits out one that is under way.
 */
static inline bool holo_pinned_page_is_sealed(Buffer buffer)
{
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    bool is_sealed = holo_page_is_sealed(BufferGetPage(buffer));
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    return is_sealed;
}

/* The pages that upkeep has yet to flush or fold. */
static inline uint32 holo_backlog_pages(const HoloMeta *meta)
{
    return meta->memtable_pages + meta->anchor_pages;
}

typedef struct HoloMemtablePage {
    BlockNumber logical;
    BlockNumber physical;
    uint64 arrival;
} HoloMemtablePage;

typedef struct HoloMemtable {
    HoloMemtablePage *pages; /* in order of arrival, so a later list only adds at the end */
    uint32 count;
    uint32 capacity;
} HoloMemtable;

void holo_memtable_append(HoloMemtable *memtable, HoloMemtablePage page);

/* The pages whose rows the manifest lacks, in the current memory context. */
HoloMemtable holo_memtable_list(const HoloManifest *manifest);

/* The pages that were flushed in `epoch` or before, and are not yet released. */
HoloMemtable holo_memtable_list_flushed(Relation relation, uint32 epoch);

/* The page of a logical block whose rows the manifest lacks, or 0. */
BlockNumber holo_memtable_physical(HoloManifest *manifest, BlockNumber logical);

/* Sets `logical` to the TID of a tuple in the memtable. Leaves it alone if the page has none. */
void holo_memtable_translate(Relation relation, ItemPointerData physical, ItemPointerData *logical);

/* A page's logical block, assigned now if need be. The page must be unable to leave the memtable.
 */
BlockNumber holo_memtable_adopt(Relation relation, BlockNumber physical);

/* Marks exactly these blocks, given in rising order, as flushed by an epoch that is yet to come. */
void holo_memtable_stamp(Relation relation, uint32 epoch, const BlockNumber *blocks, uint32 count);

/* Leaves a flushed page, which nobody can be reading, to the next sweep. */
void holo_memtable_release(Relation relation, HoloMemtablePage page);

/* What a snapshot sees of a page. */
typedef struct HoloPageRows {
    Buffer buffer; /* pinned */
    bool is_sealed;
    XLogRecPtr lsn;
    uint32 count;
    OffsetNumber offsets[HOLO_BLOCK_ROWS];
} HoloPageRows;

/*
 * Tracks whether tuples look the same to every later snapshot as they do to one: they do if all
 * their xids had ended before it.
 */
typedef struct HoloSettled {
    bool is_settled;
    TransactionId newest;
} HoloSettled;

void holo_settled_note(HoloSettled *settled, HeapTupleHeader tuple, Snapshot snapshot);

/*
 * Pins a page and lists the tuples that an MVCC snapshot sees. A sealed page, or any other kind of
 * snapshot, gives them all. `settled` may be NULL.
 */
void holo_memtable_read(Relation relation, BlockNumber physical, Snapshot snapshot,
                        BufferAccessStrategy strategy, HoloPageRows *rows, HoloSettled *settled);

/* For each offset less 1, the root of the tuple's HOT chain. The page is pinned, not locked. */
void holo_memtable_roots(Buffer buffer, OffsetNumber *roots);

/* How many of a heap page's line pointers are in a state, such as LP_DEAD. */
int holo_page_count_items(Page page, unsigned state);

/* Whether a tuple that is live has no locker either. Its page is locked. */
bool holo_tuple_is_unlocked(HeapTupleHeader tuple);

/* As heap_page_prune_opt, for a page that is not sealed. It leaves a closed one closed. */
static inline void holo_memtable_prune(Relation relation, Buffer buffer)
{
    if (!holo_page_is_closed(BufferGetPage(buffer)))
        heap_page_prune_opt(relation, buffer);
}
