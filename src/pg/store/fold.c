#include "pg/store/fold.h"

#include "miscadmin.h"

#include "pg/store/anchor.h"
#include "pg/store/memtable.h"
#include "pg/store/publish.h"

static void publish(Relation relation, const HoloChange *change, HoloPace pace)
{
    HoloAllocator allocator = holo_allocator_open(relation, pace);
    holo_meta_expect_garbage(relation);
    holo_publish(&allocator, change);
    holo_allocator_close(&allocator);
}

void holo_settle_loads(Relation relation, TransactionId horizon)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloChange change = {0};
    ListCell *cell;
    foreach (cell, manifest->runs) {
        HoloRun *run = lfirst(cell);
        HTSV_Result fate = holo_run_fate(run);
        if (fate == HEAPTUPLE_DEAD) {
            change.removed = lappend(change.removed, run);
            change.deaths += run->parts[0].rows;
        } else if (!run->is_frozen && fate == HEAPTUPLE_LIVE &&
                   TransactionIdPrecedes(run->xmin, horizon)) {
            HoloRun *frozen = holo_run_copy(run);
            frozen->is_frozen = true;
            change.added = lappend(change.added, frozen);
            if (TransactionIdFollows(run->xmin, change.conflict))
                change.conflict = run->xmin;
        }
    }
    if (change.added != NIL || change.removed != NIL)
        publish(relation, &change, NULL);
    holo_manifest_release(manifest);
}

/* Where a row with a gone anchor stands in a manifest. */
typedef enum Standing {
    UNFLUSHED,
    FLUSHED,
    FOLDED,
} Standing;

static Standing standing_of(HoloManifest *manifest, const HoloAnchorHeader *header,
                            OffsetNumber offset, HoloPosition *position)
{
    BlockNumber block = ItemPointerGetBlockNumber(&header->row);
    const HoloRun *run = holo_run_of_block(manifest, block);
    if (run == NULL)
        return holo_memtable_physical(manifest, block) != 0 ? UNFLUSHED : FOLDED;
    uint32 row = holo_anchor_part_row(header, offset);
    for (uint32 i = 0; i < run->part_count; i++)
        if (run->parts[i].serial == header->part_serial && row < run->parts[i].rows) {
            *position = (HoloPosition){&run->parts[i], row};
            const uint64 *dead = holo_part_dead(position->part);
            return dead != NULL && holo_bit(dead, row) ? FOLDED : FLUSHED;
        }
    return holo_run_find(manifest, run, holo_row_id(block, offset), position, NULL) ? FLUSHED
                                                                                    : FOLDED;
}

/* A copy of what matters of an anchor or mark, since the manifest is read with no page locked. */
typedef struct Anchor {
    OffsetNumber offset;
    bool is_gone;
    bool is_idle;
    HoloAnchorHeader header;
    HoloOffsets rows;
} Anchor;

typedef struct Anchors {
    int count;
    Anchor items[HOLO_BLOCK_ROWS];
} Anchors;

static bool remove_anchor(Relation relation, const Anchor *anchor)
{
    OffsetNumber offsets[HOLO_BLOCK_ROWS];
    if (holo_offsets_list(&anchor->rows, offsets) == 0)
        return false;
    ItemPointerData tid = holo_tid(ItemPointerGetBlockNumber(&anchor->header.row), offsets[0]);
    return holo_anchor_remove(relation, holo_anchor_kind(&anchor->header), &tid);
}

/* Drops the xids of an anchor that is dead to all. It hides its row from then on. */
static void mark_gone(HoloEdit *edit, HeapTupleHeader tuple)
{
    holo_advance_conflict(tuple, &edit->conflict);
    HOLO_EDIT_SET(edit, tuple->t_choice.t_heap, (HeapTupleFields){0});
    HOLO_EDIT_SET(edit, tuple->t_infomask,
                  (tuple->t_infomask & ~HEAP_XACT_MASK) | HEAP_XMIN_INVALID | HEAP_XMAX_INVALID);
    HOLO_EDIT_SET(edit, holo_anchor_header(tuple)->folded_epoch, 0);
}

/* With a valid horizon, first marks the anchors that died before it. */
static void read_anchors(Relation relation, BlockNumber block, TransactionId horizon,
                         Anchors *anchors)
{
    CHECK_FOR_INTERRUPTS();
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    Buffer buffer = holo_edit_add(&edit, block);
    holo_edit_lock(&edit);
    if (holo_page_kind(BufferGetPage(buffer)) != HOLO_PAGE_ANCHORS)
        holo_report_damage(relation, "anchor page", block);

    anchors->count = 0;
    OffsetNumber last = Min(PageGetMaxOffsetNumber(BufferGetPage(buffer)), HOLO_BLOCK_ROWS);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        HeapTupleData anchor;
        if (!holo_page_tuple(relation, buffer, offset, &anchor))
            continue;
        Anchor *item = &anchors->items[anchors->count++];
        item->offset = offset;
        item->header = *holo_anchor_header(anchor.t_data);
        item->rows = holo_anchor_rows(anchor.t_data);
        item->is_gone = holo_anchor_is_gone(anchor.t_data);
        item->is_idle = false;
        if (item->is_gone || !TransactionIdIsValid(horizon))
            continue;
        item->is_gone = HeapTupleSatisfiesVacuum(&anchor, horizon, buffer) == HEAPTUPLE_DEAD;

        /* One that has TOAST values stays, since its removal would leave them behind. */
        item->is_idle = !item->is_gone && !HeapTupleHasExternal(&anchor) &&
                        holo_anchor_is_idle(&anchor, buffer);
        if (item->is_gone)
            mark_gone(&edit, anchor.t_data);
    }
    holo_edit_commit(&edit);
}

/* The stamp comes true only if the fold is published, and until then each attempt renews it. */
static void stamp_anchors(Relation relation, BlockNumber block, const OffsetNumber *offsets,
                          int count, uint32 epoch)
{
    HoloEdit edit;
    holo_edit_begin(&edit, relation);
    Buffer buffer = holo_edit_add(&edit, block);
    holo_edit_lock(&edit);
    for (int i = 0; i < count; i++) {
        HeapTupleData anchor;
        if (holo_page_tuple(relation, buffer, offsets[i], &anchor))
            HOLO_EDIT_SET(&edit, holo_anchor_header(anchor.t_data)->folded_epoch, epoch);
    }
    holo_edit_commit(&edit);
}

typedef struct Fold {
    Relation relation;
    HoloManifest *manifest;
    TransactionId horizon;
    uint64 **dead;  /* the new delete vectors, by part number */
    uint32 *deaths; /* how many rows each has gained */
} Fold;

static void add_death(Fold *fold, HoloPosition position)
{
    const HoloPart *part = position.part;
    uint64 **dead = &fold->dead[part->number];
    if (*dead == NULL) {
        *dead = palloc0(holo_part_bitmap_size(part));
        if (part->dead != NULL)
            memcpy(*dead, holo_part_dead(part), holo_part_bitmap_size(part));
    }
    fold->deaths[part->number] += !holo_bit(*dead, position.row);
    holo_set_bit(*dead, position.row);
}

/* Returns whether any of a gone anchor's rows was not yet in a delete vector. */
static bool add_deaths(Fold *fold, const Anchor *anchor)
{
    OffsetNumber offsets[HOLO_BLOCK_ROWS];
    int count = holo_offsets_list(&anchor->rows, offsets);
    bool has_added = false;
    for (int i = 0; i < count; i++) {
        HoloPosition position;
        if (standing_of(fold->manifest, &anchor->header, offsets[i], &position) == FLUSHED) {
            add_death(fold, position);
            has_added = true;
        }
    }
    return has_added;
}

/* Newest first, as their chains run. */
static void fold_page(Fold *fold, BlockNumber block)
{
    Anchors anchors;
    read_anchors(fold->relation, block, fold->horizon, &anchors);
    OffsetNumber folded[HOLO_BLOCK_ROWS];
    int folded_count = 0;
    int left = anchors.count;
    for (int i = anchors.count - 1; i >= 0; i--) {
        const Anchor *anchor = &anchors.items[i];
        if (anchor->is_idle)
            left -= remove_anchor(fold->relation, anchor);
        else if (anchor->is_gone && add_deaths(fold, anchor))
            folded[folded_count++] = anchor->offset;
    }
    stamp_anchors(fold->relation, block, folded, folded_count, fold->manifest->epoch + 1);
    if (left == 0)
        holo_anchor_page_drop(fold->relation, block);
}

/* NULL if the run has no new deaths. */
static HoloRun *write_delete_vectors(const Fold *fold, const HoloRun *run, HoloAllocator *allocator,
                                     uint64 *deaths)
{
    HoloRun *changed = NULL;
    for (uint32 i = 0; i < run->part_count; i++) {
        const HoloPart *part = &run->parts[i];
        if (fold->dead[part->number] == NULL)
            continue;
        if (changed == NULL) {
            holo_meta_expect_garbage(fold->relation);
            changed = holo_run_copy(run);
        }
        changed->parts[i].dead_rows += fold->deaths[part->number];
        changed->parts[i].dead =
            holo_blob_write_bytes(allocator, fold->dead[part->number], holo_part_bitmap_size(part));
        *deaths += fold->deaths[part->number];
    }
    return changed;
}

void holo_fold_anchors(Relation relation, TransactionId horizon, HoloPace pace)
{
    List *blocks = holo_anchor_pages(relation);
    if (blocks == NIL)
        return;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    Fold fold = {relation, manifest, horizon, palloc0(manifest->part_count * sizeof(uint64 *)),
                 palloc0(manifest->part_count * sizeof(uint32))};
    for (int i = list_length(blocks) - 1; i >= 0; i--) {
        fold_page(&fold, list_nth_oid(blocks, i));
        if (pace != NULL)
            pace(BLCKSZ);
    }

    HoloAllocator allocator = holo_allocator_open(relation, pace);
    HoloChange change = {0};
    ListCell *cell;
    foreach (cell, manifest->runs) {
        HoloRun *changed = write_delete_vectors(&fold, lfirst(cell), &allocator, &change.deaths);
        if (changed != NULL)
            change.added = lappend(change.added, changed);
    }
    if (change.added != NIL)
        holo_publish(&allocator, &change);
    holo_allocator_close(&allocator);
    holo_manifest_release(manifest);
}

static bool is_folded(HoloManifest *manifest, const Anchor *anchor)
{
    OffsetNumber offsets[HOLO_BLOCK_ROWS];
    int count = holo_offsets_list(&anchor->rows, offsets);
    HoloPosition position;
    for (int i = 0; i < count; i++)
        if (standing_of(manifest, &anchor->header, offsets[i], &position) != FOLDED)
            return false;
    return true;
}

void holo_remove_folded_anchors(Relation relation, uint32 safe_epoch)
{
    List *blocks = holo_anchor_pages(relation);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    for (int page = list_length(blocks) - 1; page >= 0; page--) {
        Anchors anchors;
        read_anchors(relation, list_nth_oid(blocks, page), InvalidTransactionId, &anchors);
        int left = anchors.count;
        for (int i = anchors.count - 1; i >= 0; i--) {
            const Anchor *anchor = &anchors.items[i];
            if (anchor->is_gone && anchor->header.folded_epoch <= safe_epoch &&
                is_folded(manifest, anchor))
                left -= remove_anchor(relation, anchor);
        }
        if (left == 0)
            holo_anchor_page_drop(relation, list_nth_oid(blocks, page));
    }
    holo_manifest_release(manifest);
}
