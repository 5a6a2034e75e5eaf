#include "pg/store/memtable.h"

#include "storage/freespace.h"
#include "storage/predicate.h"
#include "storage/procarray.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/vacancy.h"

typedef struct Listing {
    HoloMemtable memtable;
    uint32 epoch;
    bool wants_flushed;
} Listing;

static bool is_flushed(const HoloPageEntry *entry, uint32 epoch)
{
    return entry->flushed_epoch != 0 && entry->flushed_epoch <= epoch;
}

void holo_memtable_append(HoloMemtable *memtable, HoloMemtablePage page)
{
    if (memtable->count == memtable->capacity) {
        memtable->capacity = Max(16, 2 * memtable->capacity);
        size_t size = memtable->capacity * sizeof page;
        memtable->pages =
            memtable->pages == NULL ? palloc(size) : repalloc_huge(memtable->pages, size);
    }
    memtable->pages[memtable->count++] = page;
}

static void list_page(void *context, uint32 logical, const void *stored)
{
    Listing *listing = context;
    HoloPageEntry entry;
    memcpy(&entry, stored, sizeof entry);
    if (is_flushed(&entry, listing->epoch) == listing->wants_flushed)
        holo_memtable_append(&listing->memtable,
                             (HoloMemtablePage){logical, entry.physical, entry.arrival});
}

static int compare_arrivals(const void *left, const void *right)
{
    uint64 first = ((const HoloMemtablePage *)left)->arrival;
    uint64 second = ((const HoloMemtablePage *)right)->arrival;
    return (first > second) - (first < second);
}

static HoloMemtable list_pages(Relation relation, uint32 epoch, bool wants_flushed)
{
    Listing listing = {{palloc(16 * sizeof(HoloMemtablePage)), 0, 16}, epoch, wants_flushed};
    if (holo_store_exists(relation))
        holo_map_visit(relation, HOLO_MAP_PAGES, list_page, &listing);
    qsort(listing.memtable.pages, listing.memtable.count, sizeof(HoloMemtablePage),
          compare_arrivals);
    return listing.memtable;
}

HoloMemtable holo_memtable_list(const HoloManifest *manifest)
{
    return list_pages(holo_manifest_relation(manifest), manifest->epoch, false);
}

HoloMemtable holo_memtable_list_flushed(Relation relation, uint32 epoch)
{
    return list_pages(relation, epoch, true);
}

BlockNumber holo_memtable_physical(HoloManifest *manifest, BlockNumber logical)
{
    HoloBlockMemo *memo = &manifest->by_logical[logical % HOLO_BLOCK_MEMOS];
    if (memo->logical == logical && memo->physical != 0)
        return memo->physical;
    if (!manifest->store->has_meta || logical >= HOLO_BLOCK_LIMIT)
        return 0;
    HoloPageEntry entry;
    holo_map_get(holo_manifest_relation(manifest), HOLO_MAP_PAGES, logical, &entry);
    if (is_flushed(&entry, manifest->epoch))
        return 0;
    *memo = (HoloBlockMemo){logical, entry.physical};
    return entry.physical;
}

static BlockNumber logical_of(Relation relation, BlockNumber physical)
{
    uint32 owner;
    holo_map_get(relation, HOLO_MAP_OWNERS, physical, &owner);
    return owner == 0 || owner == HOLO_OWNER_ANCHORS ? InvalidBlockNumber : owner - 1;
}

void holo_memtable_translate(Relation relation, ItemPointerData physical, ItemPointerData *logical)
{
    BlockNumber block = logical_of(relation, ItemPointerGetBlockNumberNoCheck(&physical));
    if (block != InvalidBlockNumber)
        *logical = holo_tid(block, physical.ip_posid);
}

/* Does nothing if it loses a race. */
static void try_to_assign(Relation relation, BlockNumber physical)
{
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    HoloBlockOffer offer = holo_block_offer(&edit);
    HoloMapSlot forward = holo_map_slot(&edit, HOLO_MAP_PAGES, offer.block);
    HoloMapSlot back = holo_map_slot(&edit, HOLO_MAP_OWNERS, physical);
    HoloMeta *meta = &((HoloMetaPage *)holo_page_body(holo_edit_add(&edit, HOLO_META_BLOCK)))->meta;
    holo_edit_lock(&edit);
    if (holo_map_slot_is_valid(&forward) && holo_map_slot_is_valid(&back)) {
        if (*(uint32 *)back.entry == HOLO_OWNER_ANCHORS)
            holo_report_damage(relation, "map entry", physical);
        if (*(uint32 *)back.entry == 0 && holo_block_accept(&edit, meta, &offer)) {
            HoloPageEntry entry = {.physical = physical, .arrival = meta->arrivals};
            HOLO_EDIT_SET(&edit, meta->memtable_pages, meta->memtable_pages + 1);
            HOLO_EDIT_SET(&edit, *(HoloPageEntry *)forward.entry, entry);
            HOLO_EDIT_SET(&edit, *(uint32 *)back.entry, offer.block + 1);
            holo_note_page(relation, holo_backlog_pages(meta));
        }
    }
    holo_edit_commit(&edit);
}

BlockNumber holo_memtable_adopt(Relation relation, BlockNumber physical)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloBlockMemo *memo = &manifest->by_physical[physical % HOLO_BLOCK_MEMOS];
    BlockNumber logical = memo->logical;
    if (memo->physical != physical) {
        while ((logical = logical_of(relation, physical)) == InvalidBlockNumber)
            try_to_assign(relation, physical);
        *memo = (HoloBlockMemo){logical, physical};
    }
    holo_manifest_release(manifest);
    return logical;
}

typedef struct Stamping {
    Relation relation;
    uint32 epoch;
    const BlockNumber *next;
    uint32 left;
} Stamping;

/* A flush that failed has left stamps of the same epoch, which must not come true. */
static void stamp_page(void *context, uint32 logical, const void *entry)
{
    Stamping *stamping = context;
    uint32 old = ((const HoloPageEntry *)entry)->flushed_epoch;
    uint32 wanted = old < stamping->epoch ? old : 0;
    if (stamping->left > 0 && *stamping->next == logical) {
        wanted = stamping->epoch;
        stamping->next++;
        stamping->left--;
    }
    if (wanted == old)
        return;

    /* A leaf that has an entry is never dropped. */
    HoloEdit edit;
    holo_edit_begin(&edit, stamping->relation);
    HoloMapSlot slot = holo_map_slot(&edit, HOLO_MAP_PAGES, logical);
    holo_edit_lock(&edit);
    HOLO_EDIT_SET(&edit, ((HoloPageEntry *)slot.entry)->flushed_epoch, wanted);
    holo_edit_commit(&edit);
}

void holo_memtable_stamp(Relation relation, uint32 epoch, const BlockNumber *blocks, uint32 count)
{
    Stamping stamping = {relation, epoch, blocks, count};
    holo_map_visit(relation, HOLO_MAP_PAGES, stamp_page, &stamping);
    if (stamping.left > 0)
        elog(ERROR, "flushed block %u is not in the memtable", *stamping.next);
}

void holo_memtable_release(Relation relation, HoloMemtablePage page)
{
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    HoloMapSlot forward = holo_map_slot(&edit, HOLO_MAP_PAGES, page.logical);
    HoloMapSlot back = holo_map_slot(&edit, HOLO_MAP_OWNERS, page.physical);
    holo_edit_lock(&edit);
    HOLO_EDIT_SET(&edit, *(HoloPageEntry *)forward.entry, (HoloPageEntry){0});
    HOLO_EDIT_SET(&edit, *(uint32 *)back.entry, 0);
    holo_edit_commit(&edit);
    RecordPageWithFreeSpace(relation, page.physical, 0);
}

static void note_xid(HoloSettled *settled, TransactionId xid, Snapshot snapshot)
{
    if (!TransactionIdIsNormal(xid) || xid == settled->newest)
        return;
    if (!NormalTransactionIdPrecedes(xid, snapshot->xmin))
        settled->is_settled = false;
    else if (!TransactionIdIsValid(settled->newest) ||
             NormalTransactionIdFollows(xid, settled->newest))
        settled->newest = xid;
}

void holo_settled_note(HoloSettled *settled, HeapTupleHeader tuple, Snapshot snapshot)
{
    note_xid(settled, HeapTupleHeaderGetXmin(tuple), snapshot);
    if (!(tuple->t_infomask & HEAP_XMAX_INVALID) && !HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask))
        note_xid(settled, HeapTupleHeaderGetUpdateXid(tuple), snapshot);
}

/* True of most tuples, and much cheaper than heapam's full test. */
static bool is_plainly_visible(HeapTupleHeader tuple, Snapshot snapshot)
{
    uint16 hints = HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID;
    return (tuple->t_infomask & hints) == hints &&
           (HeapTupleHeaderXminFrozen(tuple) ||
            (int32)(HeapTupleHeaderGetRawXmin(tuple) - snapshot->xmin) < 0);
}

void holo_memtable_read(Relation relation, BlockNumber physical, Snapshot snapshot,
                        BufferAccessStrategy strategy, HoloPageRows *rows, HoloSettled *settled)
{
    Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, physical, RBM_NORMAL, strategy);
    Page page = BufferGetPage(buffer);
    rows->buffer = buffer;
    rows->is_sealed = holo_pinned_page_is_sealed(buffer);
    rows->count = 0;
    if (!rows->is_sealed)
        holo_memtable_prune(relation, buffer);
    bool tests = !rows->is_sealed && snapshot != NULL && IsMVCCSnapshot(snapshot);
    bool is_serializable = tests && CheckForSerializableConflictOutNeeded(relation, snapshot);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    if (PageIsNew(page) || holo_page_kind(page) < HOLO_PAGE_EMPTY ||
        PageGetMaxOffsetNumber(page) > HOLO_BLOCK_ROWS)
        holo_report_damage(relation, "memtable page", physical);

    /* A standby seals under a mere exclusive lock, but no tuple changes its looks by that. */
    HeapTupleData tuple = {.t_tableOid = RelationGetRelid(relation)};
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(page, offset);
        if (!ItemIdIsNormal(item))
            continue;
        tuple.t_data = (HeapTupleHeader)PageGetItem(page, item);
        bool is_visible = !tests || is_plainly_visible(tuple.t_data, snapshot);
        if (!is_visible) {
            tuple.t_len = ItemIdGetLength(item);
            ItemPointerSet(&tuple.t_self, physical, offset);
            is_visible = HeapTupleSatisfiesVisibility(&tuple, snapshot, buffer);
            if (is_serializable)
                HeapCheckForSerializableConflictOut(is_visible, relation, &tuple, buffer, snapshot);
        }
        if (tests && settled != NULL)
            holo_settled_note(settled, tuple.t_data, snapshot);
        if (is_visible)
            rows->offsets[rows->count++] = offset;
    }
    rows->lsn = BufferGetLSNAtomic(buffer);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

void holo_memtable_roots(Buffer buffer, OffsetNumber *roots)
{
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    heap_get_root_tuples(BufferGetPage(buffer), roots);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

bool holo_tuple_is_unlocked(HeapTupleHeader tuple)
{
    TransactionId xmax = HeapTupleHeaderGetRawXmax(tuple);
    if ((tuple->t_infomask & HEAP_XMAX_INVALID) || HEAP_LOCKED_UPGRADED(tuple->t_infomask))
        return true;
    if (tuple->t_infomask & HEAP_XMAX_IS_MULTI)
        return !MultiXactIdIsRunning(xmax, HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask));
    return !TransactionIdIsInProgress(xmax);
}

int holo_page_count_items(Page page, unsigned state)
{
    int count = 0;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
        count += ItemIdGetFlags(PageGetItemId(page, offset)) == state;
    return count;
}
