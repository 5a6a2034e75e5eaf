/*
 * VACUUM FULL and CLUSTER. The rows that every snapshot sees go straight into a run. The others
 * keep their headers, and go into the new memtable through heap's own rewriter.
 */
#include "pg/tam/callbacks.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "utils/tuplesort.h"

#include "pg/store/builder.h"
#include "pg/store/publish.h"
#include "pg/store/space.h"
#include "pg/tam/slot.h"

typedef struct Rewrite {
    Relation from;
    Relation to;
    Relation index; /* that gives the order, or NULL */
    bool uses_sort; /* instead of walking the index */
    Tuplesortstate *sort;
    TransactionId oldest;
    bool has_anchors;
    TupleTableSlot *slot;
    Datum *values;
    bool *nulls;

    HoloBuilder *builder;
    HoloRowId next_id;
    RewriteState heap;

    int64 written;
    double kept;
    double removed;
    double recently_dead;
} Rewrite;

typedef void (*Pass)(Rewrite *rewrite, const HoloRow *row, HoloFate *fate);

/* Writes a row that a pass has made into a tuple. */
typedef void (*Output)(Rewrite *rewrite, HeapTuple tuple);

static void visit(Rewrite *rewrite, const HoloRow *row, Pass pass)
{
    CHECK_FOR_INTERRUPTS();
    HoloFate fate;
    holo_row_fate(row, rewrite->oldest, rewrite->has_anchors, &fate);
    holo_slot_store(rewrite->slot, row);
    pass(rewrite, row, &fate);
}

static void scan_rows(Rewrite *rewrite, Pass pass)
{
    if (rewrite->index == NULL || rewrite->uses_sort) {
        pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
        HoloCursor *cursor = holo_cursor_open(holo_manifest_acquire(rewrite->from), SnapshotAny);
        while (holo_cursor_step(cursor, 1))
            visit(rewrite, &cursor->row, pass);
        holo_cursor_close(cursor);
        return;
    }
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_INDEX_SCAN_HEAP);
    IndexScanDesc scan = holo_index_beginscan(rewrite->from, rewrite->index, SnapshotAny);
    index_rescan(scan, NULL, 0, NULL, 0);
    while (index_getnext_slot(scan, ForwardScanDirection, rewrite->slot)) {
        HoloRow row;
        holo_row_locate(rewrite->from, &rewrite->slot->tts_tid, &row);
        visit(rewrite, &row, pass);
        holo_row_release(&row);
    }
    index_endscan(scan);
}

static void run_pass(Rewrite *rewrite, Pass pass, Output output)
{
    if (!rewrite->uses_sort) {
        scan_rows(rewrite, pass);
        return;
    }
    rewrite->sort = tuplesort_begin_cluster(RelationGetDescr(rewrite->from), rewrite->index,
                                            maintenance_work_mem, NULL, TUPLESORT_NONE);
    scan_rows(rewrite, pass);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SORT_TUPLES);
    tuplesort_performsort(rewrite->sort);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
    for (HeapTuple tuple; (tuple = tuplesort_getheaptuple(rewrite->sort, true)) != NULL;) {
        CHECK_FOR_INTERRUPTS();
        output(rewrite, tuple);
    }
    tuplesort_end(rewrite->sort);
}

static void count_written(Rewrite *rewrite)
{
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, ++rewrite->written);
}

static void add_to_run(Rewrite *rewrite, const Datum *values, const bool *nulls, TransactionId xmin)
{
    holo_builder_add_row(rewrite->builder, values, nulls,
                         (HoloIdentity){.id = rewrite->next_id++, .xmin = xmin});
    count_written(rewrite);
}

static void output_to_run(Rewrite *rewrite, HeapTuple tuple)
{
    heap_deform_tuple(tuple, RelationGetDescr(rewrite->from), rewrite->values, rewrite->nulls);
    add_to_run(rewrite, rewrite->values, rewrite->nulls, HeapTupleHeaderGetRawXmin(tuple->t_data));
}

static void output_to_heap(Rewrite *rewrite, HeapTuple old)
{
    TupleDesc descriptor = RelationGetDescr(rewrite->to);
    heap_deform_tuple(old, RelationGetDescr(rewrite->from), rewrite->values, rewrite->nulls);
    for (int i = 0; i < descriptor->natts; i++)
        rewrite->nulls[i] |= TupleDescAttr(descriptor, i)->attisdropped;
    HeapTuple copy = heap_form_tuple(descriptor, rewrite->values, rewrite->nulls);
    rewrite_heap_tuple(rewrite->heap, old, copy);
    heap_freetuple(copy);
    count_written(rewrite);
}

static bool is_seen_by_all(const Rewrite *rewrite, const HoloRow *row, HoloFate *fate)
{
    if (fate->state != HEAPTUPLE_LIVE)
        return false;
    if (row->place == HOLO_OPEN)
        return TransactionIdPrecedes(HeapTupleHeaderGetXmin(&fate->header), rewrite->oldest);
    return row->place == HOLO_SEALED || row->position.part->run->is_frozen ||
           TransactionIdPrecedes(row->position.part->run->xmin, rewrite->oldest);
}

static void copy_to_run(Rewrite *rewrite, const HoloRow *row, HoloFate *fate)
{
    rewrite->removed += fate->state == HEAPTUPLE_DEAD;
    rewrite->kept += fate->state != HEAPTUPLE_DEAD;
    rewrite->recently_dead +=
        fate->state == HEAPTUPLE_RECENTLY_DEAD || fate->state == HEAPTUPLE_DELETE_IN_PROGRESS;
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_SCANNED, (int64)rewrite->kept);
    if (!is_seen_by_all(rewrite, row, fate))
        return;
    TupleTableSlot *slot = rewrite->slot;
    TransactionId xmin = holo_slot_xmin(slot);
    if (!rewrite->uses_sort) {
        slot_getallattrs(slot);
        add_to_run(rewrite, slot->tts_values, slot->tts_isnull, xmin);
        return;
    }
    HeapTuple tuple = ExecCopySlotHeapTuple(slot);
    HeapTupleHeaderSetXmin(tuple->t_data, xmin);
    tuplesort_putheaptuple(rewrite->sort, tuple);
    heap_freetuple(tuple);
}

/* The row as the heap tuple that it would have been. Chains go by physical TIDs. */
static HeapTuple as_heap_tuple(Rewrite *rewrite, const HoloRow *row, const HoloFate *fate)
{
    HeapTuple tuple = ExecCopySlotHeapTuple(rewrite->slot);
    HeapTupleHeader header = tuple->t_data;
    if (row->place == HOLO_SEALED)
        header->t_infomask = (header->t_infomask & ~HEAP_UPDATED) | HEAP_XMIN_FROZEN;
    tuple->t_self = header->t_ctid = fate->has_header ? fate->physical : row->tid;
    if (!fate->has_header)
        return tuple;

    uint16 from_fate = HEAP_XACT_MASK & ~(HEAP_XMIN_FROZEN | HEAP_UPDATED | HEAP_MOVED);
    header->t_choice.t_heap.t_xmax = fate->header.t_choice.t_heap.t_xmax;
    header->t_choice.t_heap.t_field3 = fate->header.t_choice.t_heap.t_field3;
    header->t_ctid = fate->header.t_ctid;
    header->t_infomask = (header->t_infomask & ~from_fate) | (fate->header.t_infomask & from_fate);
    header->t_infomask2 =
        (header->t_infomask2 & ~HEAP_KEYS_UPDATED) | (fate->header.t_infomask2 & HEAP_KEYS_UPDATED);
    return tuple;
}

static void copy_to_heap(Rewrite *rewrite, const HoloRow *row, HoloFate *fate)
{
    if (is_seen_by_all(rewrite, row, fate) ||
        (fate->state == HEAPTUPLE_DEAD && row->place != HOLO_OPEN))
        return;
    if (fate->state == HEAPTUPLE_DEAD) {
        HeapTupleData dead = {.t_self = fate->physical, .t_data = &fate->header};
        rewrite_heap_dead_tuple(rewrite->heap, &dead);
        return;
    }

    HeapTuple old = as_heap_tuple(rewrite, row, fate);
    if (rewrite->uses_sort)
        tuplesort_putheaptuple(rewrite->sort, old);
    else
        output_to_heap(rewrite, old);
    heap_freetuple(old);
}

static void write_run(Rewrite *rewrite)
{
    HoloAllocator allocator = holo_allocator_open(rewrite->to, NULL);
    rewrite->builder = holo_builder_create(&allocator);
    run_pass(rewrite, copy_to_run, output_to_run);
    HoloRun *run = holo_builder_finish(rewrite->builder);
    if (run != NULL) {
        HoloEdit edit;
        HoloMeta *meta = holo_meta_edit(&edit, rewrite->to);
        holo_meta_take_blocks(&edit, meta, holo_id_block(rewrite->next_id - 1) + 1);
        holo_edit_commit(&edit);
        holo_publish_load(&allocator, run);
    }
    holo_allocator_close(&allocator);
}

static void copy_for_cluster(Relation from, Relation to, Relation index, bool use_sort,
                             TransactionId oldest, TransactionId *freeze_xid,
                             MultiXactId *freeze_multi, double *kept, double *removed,
                             double *recently_dead)
{
    if (!holo_store_exists(from))
        return;
    Rewrite rewrite = {
        .from = from,
        .to = to,
        .index = index,
        .uses_sort = use_sort,
        .values = palloc(RelationGetNumberOfAttributes(from) * sizeof(Datum)),
        .nulls = palloc(RelationGetNumberOfAttributes(from) * sizeof(bool)),
        .oldest = oldest,
        .has_anchors = holo_meta_read(from).anchor_pages > 0,
        .slot = table_slot_create(from, NULL),
    };
    ereport(DEBUG2,
            (errmsg_internal("rewriting holo table \"%s\" by %s", RelationGetRelationName(from),
                             use_sort        ? "a sort"
                             : index != NULL ? "an index scan"
                                             : "a sequential scan")));
    holo_store_create(to);
    write_run(&rewrite);
    if (rewrite.kept > (double)rewrite.next_id) {
        rewrite.heap = begin_heap_rewrite(from, to, oldest, *freeze_xid, *freeze_multi);
        run_pass(&rewrite, copy_to_heap, output_to_heap);
        end_heap_rewrite(rewrite.heap);

        /* This maps the pages that heap's rewriter has added. */
        holo_sweep(to, true, NULL);
    }
    ExecDropSingleTupleTableSlot(rewrite.slot);
    *kept = rewrite.kept;
    *removed = rewrite.removed;
    *recently_dead = rewrite.recently_dead;
}

void holo_install_rewrite(TableAmRoutine *routine)
{
    routine->relation_copy_for_cluster = copy_for_cluster;
}
