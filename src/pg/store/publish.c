#include "pg/store/publish.h"

#include "utils/memutils.h"

#include "pg/store/memtable.h"

/* The next manifest, while it is being put together. */
typedef struct Draft {
    HoloAllocator *allocator;
    HoloManifest *base;
    HoloManifest next;
    MemoryContext context;
    MemoryContext caller_context;
} Draft;

static ItemPointerData publisher_lock = {.ip_posid = 2};

/* Half the range is kept for what a change under way may add. */
static void check_counters(Relation relation, const HoloManifest *manifest)
{
    if (Max(manifest->epoch, manifest->last_serial) >= PG_INT32_MAX)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("holo table \"%s\" has run out of segment numbers",
                               RelationGetRelationName(relation)),
                        errhint("Run VACUUM FULL on it.")));
}

static void start_draft(Draft *draft, HoloAllocator *allocator)
{
    Relation relation = allocator->relation;
    LockTuple(relation, &publisher_lock, ExclusiveLock);
    draft->allocator = allocator;
    draft->context =
        AllocSetContextCreate(CurrentMemoryContext, "holo draft", ALLOCSET_DEFAULT_SIZES);
    draft->caller_context = MemoryContextSwitchTo(draft->context);
    draft->base = holo_manifest_acquire(relation);
    check_counters(relation, draft->base);
    draft->next = (HoloManifest){
        .epoch = draft->base->epoch,
        .last_serial = draft->base->last_serial,
        .deaths = draft->base->deaths,
    };

    uint32 safe_epoch = holo_meta_read(relation).safe_epoch;
    ListCell *cell;
    foreach (cell, draft->base->retired)
        if (((HoloRetired *)lfirst(cell))->epoch > safe_epoch)
            draft->next.retired = lappend(draft->next.retired, lfirst(cell));
}

static HoloBlob *write_draft(Draft *draft)
{
    StringInfoData bytes;
    initStringInfo(&bytes);
    holo_manifest_encode(&draft->next, &bytes);

    /* Loads wait for the publisher, so it is not paced. */
    HoloAllocator allocator = *draft->allocator;
    allocator.pace = NULL;
    HoloBlob *blob = holo_blob_write_bytes(&allocator, bytes.data, bytes.len);
    if (blob->extent_count > HOLO_MANIFEST_EXTENTS) {
        allocator.only_extends = true;
        allocator.occupied = NULL;
        blob = holo_blob_write_bytes(&allocator, bytes.data, bytes.len);
    }
    if (blob->extent_count > HOLO_MANIFEST_EXTENTS)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("holo table \"%s\" has too many segments",
                               RelationGetRelationName(allocator.relation)),
                        errhint("Run holo.compact on it, or partition it.")));
    return blob;
}

static void install_draft(Draft *draft, uint32 flushed_count, TransactionId conflict)
{
    HoloBlob *blob = write_draft(draft);
    HoloEdit edit;
    holo_edit_begin(&edit, draft->allocator->relation);
    HoloMetaPage *page = holo_page_body(holo_edit_add(&edit, HOLO_META_BLOCK));
    holo_edit_lock(&edit);
    edit.conflict = conflict;
    HOLO_EDIT_SET(&edit, page->meta.manifest_id, blob->id);
    HOLO_EDIT_SET(&edit, page->meta.manifest_size, blob->bytes.size);
    HOLO_EDIT_SET(&edit, page->meta.manifest_extent_count, blob->extent_count);
    HOLO_EDIT_SET(&edit, page->meta.memtable_pages, page->meta.memtable_pages - flushed_count);
    holo_edit_write(&edit, page->manifest_extents, blob->extents,
                    blob->extent_count * sizeof(HoloExtent));
    holo_edit_commit(&edit);
}

static void end_draft(Draft *draft)
{
    UnlockTuple(draft->allocator->relation, &publisher_lock, ExclusiveLock);
    holo_manifest_release(draft->base);
    MemoryContextSwitchTo(draft->caller_context);
    MemoryContextDelete(draft->context);
}

static void add_new_run(Draft *draft, HoloRun *run)
{
    for (uint32 i = 0; i < run->part_count; i++)
        run->parts[i].serial = ++draft->next.last_serial;
    draft->next.runs = lappend(draft->next.runs, run);
}

static void add_new_runs(Draft *draft, List *runs)
{
    ListCell *cell;
    foreach (cell, runs)
        if (((HoloRun *)lfirst(cell))->parts[0].serial == 0)
            add_new_run(draft, lfirst(cell));
}

static void retire(Draft *draft, HoloBlob *blob, bool is_manifest)
{
    HoloRetired *retired = palloc(sizeof *retired);
    *retired = (HoloRetired){draft->next.epoch, is_manifest, blob};
    draft->next.retired = lappend(draft->next.retired, retired);
}

static HoloRun *find_run(List *runs, const HoloRun *like)
{
    ListCell *cell;
    foreach (cell, runs)
        if (((HoloRun *)lfirst(cell))->parts[0].serial == like->parts[0].serial)
            return lfirst(cell);
    return NULL;
}

static void remove_run(Draft *draft, HoloRun *run)
{
    ListCell *cell;
    foreach (cell, holo_run_blob_fields(run))
        retire(draft, *(HoloBlob **)lfirst(cell), false);
}

/* Of a run's blobs, only delete vectors are ever replaced, and data that changes its tier. */
static void replace_run(Draft *draft, HoloRun *old, HoloRun *run)
{
    for (uint32 i = 0; i < old->part_count; i++) {
        if (old->parts[i].dead != NULL && old->parts[i].dead_rows != run->parts[i].dead_rows)
            retire(draft, old->parts[i].dead, false);
        if (!holo_blob_ids_equal(old->parts[i].data->id, run->parts[i].data->id))
            retire(draft, old->parts[i].data, false);
    }
    draft->next.runs = lappend(draft->next.runs, run);
}

void holo_publish(HoloAllocator *allocator, const HoloChange *change)
{
    Draft draft;
    start_draft(&draft, allocator);
    draft.next.epoch++;
    draft.next.deaths += change->deaths;

    /* The workers of a parallel scan must find their leader's epoch. */
    retire(&draft, &draft.base->self, true);

    ListCell *cell;
    foreach (cell, draft.base->runs) {
        HoloRun *run = lfirst(cell);
        HoloRun *changed = find_run(change->added, run);
        if (find_run(change->removed, run) != NULL) {
            remove_run(&draft, run);
            add_new_runs(&draft, change->added);
        } else {
            replace_run(&draft, run, changed != NULL ? changed : run);
        }
    }
    add_new_runs(&draft, change->added);

    holo_memtable_stamp(allocator->relation, draft.next.epoch, change->flushed,
                        change->flushed_count);
    install_draft(&draft, change->flushed_count, change->conflict);
    end_draft(&draft);
}

void holo_publish_load(HoloAllocator *allocator, HoloRun *run)
{
    Draft draft;
    start_draft(&draft, allocator);
    draft.next.runs = list_copy(draft.base->runs);
    add_new_run(&draft, run);
    install_draft(&draft, 0, InvalidTransactionId);
    for (uint32 i = 0; i < draft.base->self.extent_count; i++)
        holo_pages_free(allocator->relation, draft.base->self.extents[i]);
    end_draft(&draft);
}

void holo_publish_moved(HoloAllocator *allocator, BlockNumber limit)
{
    Draft draft;
    start_draft(&draft, allocator);
    Assert(draft.next.retired == NIL);
    ListCell *cell;
    foreach (cell, draft.base->runs) {
        HoloRun *run = holo_run_copy(lfirst(cell));
        ListCell *field;
        foreach (field, holo_run_blob_fields(run)) {
            HoloBlob **blob = lfirst(field);
            *blob = holo_blob_move_below(allocator, *blob, limit);
        }
        draft.next.runs = lappend(draft.next.runs, run);
    }
    install_draft(&draft, 0, InvalidTransactionId);
    end_draft(&draft);
}
