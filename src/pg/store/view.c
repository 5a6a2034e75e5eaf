#include "pg/store/view.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/predicate.h"

#include "core/base/hash.h"
#include "pg/store/anchor.h"

typedef struct AnchorPage {
    BlockNumber block;
    XLogRecPtr lsn;
} AnchorPage;

/* The rows that anchors hide from a snapshot, and what that was worked out from. */
typedef struct HoloMasks {
    HoloCached cached;
    uint64 **hidden;   /* by part number, delete vector included; NULL if no anchor hides any */
    HoloRowId *sealed; /* those that are in no part, sorted */
    size_t sealed_count;

    uint64 manifest; /* its load_number */
    uint64 sameness;
    HoloSettled settled;
    AnchorPage *pages;
    int page_count;
} HoloMasks;

typedef struct HoloViewCache {
    uint64 sameness;
    uint64 manifest;
    uint64 snapshot_hash;
    HoloMasks *masks;
} HoloViewCache;

typedef struct Resolver {
    const HoloView *view;
    HoloMasks *masks;
    const HoloPart **by_serial; /* open addressing */
    uint32 serial_mask;
    HoloRowId *unplaced; /* hidden rows whose anchors do not say where they lie now */
    size_t unplaced_count;
    size_t unplaced_capacity;
} Resolver;

static void index_parts(Resolver *resolver)
{
    const HoloManifest *manifest = resolver->view->manifest;
    resolver->serial_mask = pg_nextpower2_32(2 * manifest->part_count + 1) - 1;
    resolver->by_serial = palloc0((resolver->serial_mask + 1) * sizeof(HoloPart *));
    for (uint32 i = 0; i < manifest->part_count; i++) {
        uint32 slot = manifest->parts[i]->serial;
        while (resolver->by_serial[slot & resolver->serial_mask] != NULL)
            slot++;
        resolver->by_serial[slot & resolver->serial_mask] = manifest->parts[i];
    }
}

static const HoloPart *part_by_serial(const Resolver *resolver, uint32 serial)
{
    for (uint32 slot = serial;; slot++) {
        const HoloPart *part = resolver->by_serial[slot & resolver->serial_mask];
        if (part == NULL || part->serial == serial)
            return part;
    }
}

static void hide_position(HoloMasks *masks, HoloPosition position)
{
    uint64 **hidden = &masks->hidden[position.part->number];
    if (*hidden == NULL)
        *hidden = holo_alloc_zero(&masks->cached.arena, holo_part_bitmap_size(position.part));
    holo_set_bit(*hidden, position.row);
}

static void hide_row(Resolver *resolver, const HoloAnchorHeader *header, const HoloPart *part,
                     OffsetNumber offset)
{
    uint32 row = holo_anchor_part_row(header, offset);
    if (part != NULL && row < part->rows) {
        hide_position(resolver->masks, (HoloPosition){part, row});
        return;
    }
    if (resolver->unplaced_count == resolver->unplaced_capacity) {
        resolver->unplaced_capacity *= 2;
        resolver->unplaced =
            repalloc_huge(resolver->unplaced, resolver->unplaced_capacity * sizeof(HoloRowId));
    }
    resolver->unplaced[resolver->unplaced_count++] =
        holo_row_id(ItemPointerGetBlockNumberNoCheck(&header->row), offset);
}

static void hide(Resolver *resolver, HeapTupleHeader tuple)
{
    const HoloAnchorHeader *header = holo_anchor_header(tuple);
    const HoloPart *part = part_by_serial(resolver, header->part_serial);
    if (!holo_anchor_is_mark(tuple)) {
        hide_row(resolver, header, part, header->row.ip_posid);
        return;
    }
    OffsetNumber offsets[HOLO_BLOCK_ROWS];
    int count = holo_offsets_list(holo_mark_offsets(tuple), offsets);
    for (int i = 0; i < count; i++)
        hide_row(resolver, header, part, offsets[i]);
}

/* True of most anchors, and much cheaper than heapam's full test. */
static bool is_plainly_deleted(HeapTupleHeader tuple, Snapshot snapshot)
{
    uint16 state = HEAP_XMAX_COMMITTED | HEAP_XMAX_INVALID | HEAP_XMAX_IS_MULTI |
                   HEAP_XMAX_SHR_LOCK | HEAP_XMAX_LOCK_ONLY;
    return (tuple->t_infomask & state) == HEAP_XMAX_COMMITTED &&
           (int32)(HeapTupleHeaderGetRawXmax(tuple) - snapshot->xmin) < 0;
}

static AnchorPage resolve_page(Resolver *resolver, BlockNumber block)
{
    Relation relation = holo_manifest_relation(resolver->view->manifest);
    Snapshot snapshot = resolver->view->snapshot;
    Buffer buffer = holo_page_read(relation, block);
    Page page = BufferGetPage(buffer);

    /* The page may have been dropped since it was listed, but that leaves no zeros. */
    if (PageIsNew(page))
        holo_report_damage(relation, "anchor page", block);
    OffsetNumber last =
        holo_page_kind(page) == HOLO_PAGE_ANCHORS ? PageGetMaxOffsetNumber(page) : 0;
    HeapTupleData anchor = {.t_tableOid = RelationGetRelid(relation)};
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(page, offset);
        if (!ItemIdIsNormal(item))
            continue;
        anchor.t_data = (HeapTupleHeader)PageGetItem(page, item);
        bool is_visible = false;
        if (!is_plainly_deleted(anchor.t_data, snapshot)) {
            anchor.t_len = ItemIdGetLength(item);
            ItemPointerSet(&anchor.t_self, block, offset);
            is_visible = HeapTupleSatisfiesVisibility(&anchor, snapshot, buffer);
            HeapCheckForSerializableConflictOut(is_visible, relation, &anchor, buffer, snapshot);
        }
        holo_settled_note(&resolver->masks->settled, anchor.t_data, snapshot);
        if (!is_visible)
            hide(resolver, anchor.t_data);
    }
    AnchorPage result = {block, BufferGetLSNAtomic(buffer)};
    UnlockReleaseBuffer(buffer);
    return result;
}

static void place_the_rest(Resolver *resolver)
{
    HoloManifest *manifest = resolver->view->manifest;
    HoloMasks *masks = resolver->masks;
    qsort(resolver->unplaced, resolver->unplaced_count, sizeof(HoloRowId), holo_compare_row_ids);
    masks->sealed = HOLO_ARRAY(&masks->cached.arena, HoloRowId, resolver->unplaced_count);
    for (size_t i = 0; i < resolver->unplaced_count; i++) {
        CHECK_FOR_INTERRUPTS();
        HoloRowId id = resolver->unplaced[i];
        const HoloRun *run = holo_run_of_block(manifest, holo_id_block(id));
        HoloPosition position;
        if (run == NULL)
            masks->sealed[masks->sealed_count++] = id;
        else if (holo_run_find(manifest, run, id, &position, NULL))
            hide_position(masks, position);
    }
}

static void add_delete_vectors(HoloMasks *masks, const HoloManifest *manifest)
{
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        const uint64 *dead = masks->hidden[i] != NULL ? holo_part_dead(part) : NULL;
        for (size_t word = 0; dead != NULL && word < holo_words(part->rows); word++)
            masks->hidden[i][word] |= dead[word];
    }
}

static HoloMasks *resolve_anchors(const HoloView *view, List *blocks)
{
    HoloManifest *manifest = view->manifest;
    HoloMasks *masks = holo_cached_create(manifest->store, sizeof *masks);
    masks->hidden = HOLO_ZEROS(&masks->cached.arena, uint64 *, manifest->part_count);
    masks->pages = HOLO_ARRAY(&masks->cached.arena, AnchorPage, list_length(blocks));
    masks->manifest = manifest->load_number;
    masks->settled.is_settled = true;

    Resolver resolver = {.view = view, .masks = masks, .unplaced_capacity = 64};
    resolver.unplaced = palloc(resolver.unplaced_capacity * sizeof(HoloRowId));
    index_parts(&resolver);
    ListCell *cell;
    foreach (cell, blocks) {
        CHECK_FOR_INTERRUPTS();
        masks->pages[masks->page_count++] = resolve_page(&resolver, lfirst_oid(cell));
    }
    place_the_rest(&resolver);
    add_delete_vectors(masks, manifest);
    pfree(resolver.unplaced);
    pfree(resolver.by_serial);
    return masks;
}

bool holo_view_shares(const HoloView *view, HoloSettled settled)
{
    return settled.is_settled && RelationNeedsWAL(holo_manifest_relation(view->manifest)) &&
           TransactionIdPrecedes(settled.newest, view->snapshot->xmin);
}

bool holo_page_is_unchanged(Relation relation, BlockNumber block, XLogRecPtr lsn)
{
    Buffer buffer = holo_page_read(relation, block);
    bool is_unchanged = BufferGetLSNAtomic(buffer) == lsn;
    UnlockReleaseBuffer(buffer);
    return is_unchanged;
}

static bool still_holds(const HoloView *view, const HoloMasks *masks, List *blocks)
{
    if (masks->manifest != view->manifest->load_number || !holo_view_shares(view, masks->settled) ||
        masks->page_count != list_length(blocks))
        return false;
    for (int i = 0; i < masks->page_count; i++)
        if (masks->pages[i].block != list_nth_oid(blocks, i) ||
            !holo_page_is_unchanged(holo_manifest_relation(view->manifest), masks->pages[i].block,
                                    masks->pages[i].lsn))
            return false;
    return true;
}

/* Returns them pinned, or NULL if there are no anchors. */
static HoloMasks *masks_of(const HoloView *view, HoloViewCache *cache)
{
    HoloMasks *masks = cache->masks;
    if (masks != NULL && view->sameness != 0 && masks->sameness == view->sameness) {
        masks->cached.pins++;
        return masks;
    }

    List *blocks = holo_anchor_pages(holo_manifest_relation(view->manifest));
    if (masks != NULL && still_holds(view, masks, blocks)) {
        masks->cached.pins++;
    } else {
        cache->masks = NULL;
        if (masks != NULL)
            holo_cached_discard(view->manifest->store, &masks->cached);
        if (blocks == NIL)
            return NULL;
        cache->masks = masks = resolve_anchors(view, blocks);
        holo_cached_keep(&masks->cached);
    }
    masks->sameness = view->sameness;
    list_free(blocks);
    return masks;
}

static uint64 hash_snapshot(Snapshot snapshot)
{
    uint64 bounds = (uint64)snapshot->xmin << 32 | snapshot->xmax;
    uint64 hash = holo_hash_word(bounds) + snapshot->suboverflowed;
    hash = holo_checksum(snapshot->xip, snapshot->xcnt * sizeof(TransactionId), hash);
    return holo_checksum(snapshot->subxip, snapshot->subxcnt * sizeof(TransactionId), hash);
}

/* Equal snapshots see the same rows, unless this transaction writes or must look for conflicts. */
static uint64 sameness_of(const HoloView *view, HoloViewCache *cache)
{
    if (TransactionIdIsValid(GetTopTransactionIdIfAny()) || IsolationIsSerializable())
        return 0;
    uint64 hash = hash_snapshot(view->snapshot);
    if (cache->manifest != view->manifest->load_number || cache->snapshot_hash != hash) {
        cache->manifest = view->manifest->load_number;
        cache->snapshot_hash = hash;
        cache->sameness++;
    }
    return cache->sameness;
}

static bool is_mvcc(const HoloView *view)
{
    return view->snapshot != NULL && IsMVCCSnapshot(view->snapshot);
}

static void list_parts(HoloView *view)
{
    const HoloManifest *manifest = view->manifest;
    view->parts = palloc(manifest->part_count * sizeof *view->parts);
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (part->dead_rows == part->rows ||
            (is_mvcc(view) &&
             !holo_run_is_visible(holo_manifest_relation(manifest), part->run, view->snapshot)))
            continue;
        const uint64 *hidden = view->masks != NULL ? view->masks->hidden[i] : NULL;
        view->parts[view->part_count++] =
            (HoloViewPart){part, hidden != NULL ? hidden : holo_part_dead(part)};
    }
}

void holo_view_open(HoloView *view, HoloManifest *manifest, Snapshot snapshot)
{
    HoloStore *store = manifest->store;
    *view = (HoloView){.manifest = manifest, .snapshot = snapshot};
    view->memtable = holo_memtable_list(manifest);
    if (is_mvcc(view)) {
        if (store->view_cache == NULL)
            store->view_cache = MemoryContextAllocZero(store->context, sizeof(HoloViewCache));
        view->sameness = sameness_of(view, store->view_cache);
        view->masks = masks_of(view, store->view_cache);
    }
    list_parts(view);
}

void holo_view_close(HoloView *view)
{
    if (view->masks != NULL)
        holo_cached_unpin(&view->masks->cached);
    pfree(view->parts);
    pfree(view->memtable.pages);
    holo_manifest_release(view->manifest);
    view->manifest = NULL;
}

void holo_view_read_page(const HoloView *view, HoloMemtablePage page, BufferAccessStrategy strategy,
                         HoloPageRows *rows, HoloSettled *settled)
{
    holo_memtable_read(holo_manifest_relation(view->manifest), page.physical, view->snapshot,
                       strategy, rows, settled);
    if (!rows->is_sealed)
        return;

    /* Anchors change what it shows without touching it. */
    if (settled != NULL)
        settled->is_settled = false;
    if (view->masks == NULL || view->masks->sealed_count == 0)
        return;
    uint32 kept = 0;
    for (uint32 i = 0; i < rows->count; i++) {
        HoloRowId id = holo_row_id(page.logical, rows->offsets[i]);
        if (bsearch(&id, view->masks->sealed, view->masks->sealed_count, sizeof id,
                    holo_compare_row_ids) == NULL)
            rows->offsets[kept++] = rows->offsets[i];
    }
    rows->count = kept;
}
