#include "pg/tam/slot.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"
#include "pg/store/anchor.h"

typedef struct Slot {
    BufferHeapTupleTableSlot heap;
    bool is_flushed;   /* if so, `heap` has no tuple */
    bool lacks_header; /* its tuple was formed from bare values */
    bool has_sought;   /* the reader is at `position` */
    HoloPosition position;

    /* These outlast a row, so that the next can use what was decoded. */
    HoloManifest *manifest;
    uint64 pin_era;
    HoloReader *reader;
    MemoryContext reader_context;
    bool is_narrow;
    bool *is_wanted; /* by column */
} Slot;

static TupleTableSlotOps operations;
static const TupleTableSlotOps *const heap = &TTSOpsBufferHeapTuple;

const TupleTableSlotOps *holo_slot_callbacks(Relation relation pg_attribute_unused())
{
    return &operations;
}

static void drop_manifest(Slot *slot)
{
    if (slot->manifest != NULL && slot->pin_era == holo_pin_era)
        holo_manifest_release(slot->manifest);
    slot->manifest = NULL;
}

static void release(TupleTableSlot *base)
{
    Slot *slot = (Slot *)base;
    drop_manifest(slot);
    if (slot->reader_context != NULL)
        MemoryContextDelete(slot->reader_context);
}

static void clear(TupleTableSlot *base)
{
    ((Slot *)base)->is_flushed = false;
    ((Slot *)base)->lacks_header = false;
    heap->clear(base);
}

static HoloReader *reader_at_row(Slot *slot)
{
    const TupleTableSlot *base = &slot->heap.base.base;
    if (slot->reader_context == NULL)
        slot->reader_context =
            AllocSetContextCreate(base->tts_mcxt, "holo slot", ALLOCSET_SMALL_SIZES);
    if (slot->reader == NULL)
        slot->reader = holo_reader_create(base->tts_tupleDescriptor,
                                          holo_context_memory(slot->reader_context));
    if (!slot->has_sought)
        holo_reader_seek(slot->reader, slot->position);
    slot->has_sought = true;
    return slot->reader;
}

static void get_some_attributes(TupleTableSlot *base, int count)
{
    Slot *slot = (Slot *)base;
    if (!slot->is_flushed) {
        heap->getsomeattrs(base, count);
        return;
    }
    HoloColumnSet columns = {base->tts_nvalid, count, slot->is_narrow ? slot->is_wanted : NULL};
    holo_reader_read(reader_at_row(slot), columns, base->tts_values, base->tts_isnull);
    base->tts_nvalid = (AttrNumber)count;
}

void holo_slot_narrow(TupleTableSlot *base, const Bitmapset *attributes)
{
    if (base->tts_ops != &operations)
        return;
    Slot *slot = (Slot *)base;
    int width = base->tts_tupleDescriptor->natts;
    if (slot->is_wanted == NULL)
        slot->is_wanted = MemoryContextAlloc(base->tts_mcxt, width * sizeof(bool));
    memset(slot->is_wanted, false, width);
    slot->is_narrow = true;
    for (int member = -1; (member = bms_next_member(attributes, member)) >= 0;) {
        int attnum = member + FirstLowInvalidHeapAttributeNumber;
        if (attnum == InvalidAttrNumber)
            slot->is_narrow = false;
        else if (attnum > 0 && attnum <= width)
            slot->is_wanted[attnum - 1] = true;
    }
}

HoloColumnSet holo_slot_columns(const TupleTableSlot *base)
{
    const Slot *slot = (const Slot *)base;
    bool is_narrow = base->tts_ops == &operations && slot->is_narrow;
    return (HoloColumnSet){0, base->tts_tupleDescriptor->natts, is_narrow ? slot->is_wanted : NULL};
}

static TransactionId flushed_xmin(Slot *slot)
{
    return (TransactionId)holo_reader_identity(reader_at_row(slot), HOLO_IDS_XMIN);
}

static HeapTuple form_flushed(Slot *slot)
{
    TupleTableSlot *base = &slot->heap.base.base;
    slot_getallattrs(base);
    HeapTuple tuple =
        heap_form_tuple(base->tts_tupleDescriptor, base->tts_values, base->tts_isnull);
    const HoloRun *run = slot->position.part->run;
    HeapTupleHeader header = tuple->t_data;
    HeapTupleHeaderSetXmin(header, flushed_xmin(slot));
    HeapTupleHeaderSetXmax(header, InvalidTransactionId);
    HeapTupleHeaderSetCmin(header, run->cmin);
    header->t_infomask &= ~HEAP_XACT_MASK;
    header->t_infomask |= HEAP_XMAX_INVALID | (run->is_frozen ? HEAP_XMIN_FROZEN : 0);
    tuple->t_self = header->t_ctid = base->tts_tid;
    tuple->t_tableOid = base->tts_tableOid;
    return tuple;
}

static void materialize(TupleTableSlot *base)
{
    Slot *slot = (Slot *)base;
    if (!slot->is_flushed) {
        slot->lacks_header |= slot->heap.base.tuple == NULL;
        heap->materialize(base);
        return;
    }
    MemoryContext previous = MemoryContextSwitchTo(base->tts_mcxt);
    slot->heap.base.tuple = form_flushed(slot);
    MemoryContextSwitchTo(previous);
    slot->is_flushed = false;
    slot->heap.base.off = 0;
    base->tts_nvalid = 0;
    base->tts_flags |= TTS_FLAG_SHOULDFREE;
}

static Datum flushed_system_attribute(Slot *slot, int attnum)
{
    if (attnum == MinTransactionIdAttributeNumber)
        return TransactionIdGetDatum(flushed_xmin(slot));
    HeapTupleData anchor;
    Buffer buffer = holo_anchor_find(holo_manifest_relation(slot->manifest),
                                     &slot->heap.base.base.tts_tid, &anchor);
    if (!BufferIsValid(buffer))
        return attnum == MaxTransactionIdAttributeNumber
                   ? TransactionIdGetDatum(InvalidTransactionId)
                   : CommandIdGetDatum(slot->position.part->run->cmin);
    bool is_null;
    Datum value = heap_getsysattr(&anchor, attnum, NULL, &is_null);
    UnlockReleaseBuffer(buffer);
    return value;
}

/* An index scan that reorders its rows puts them back as bare values, with at most their TID. */
static Datum refetched_system_attribute(TupleTableSlot *base, int attnum, bool *is_null)
{
    if (!ItemPointerIsValid(&base->tts_tid) || !OidIsValid(base->tts_tableOid))
        ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot retrieve a system column in this context")));
    Relation relation = table_open(base->tts_tableOid, NoLock);
    TupleTableSlot *stored = table_slot_create(relation, NULL);
    if (!table_tuple_fetch_row_version(relation, &base->tts_tid, SnapshotAny, stored))
        elog(ERROR, "row of holo table \"%s\" has vanished", RelationGetRelationName(relation));
    Datum value = slot_getsysattr(stored, attnum, is_null);
    ExecDropSingleTupleTableSlot(stored);
    table_close(relation, NoLock);
    return value;
}

static Datum get_system_attribute(TupleTableSlot *base, int attnum, bool *is_null)
{
    if (((Slot *)base)->lacks_header)
        return refetched_system_attribute(base, attnum, is_null);
    if (!((Slot *)base)->is_flushed)
        return heap->getsysattr(base, attnum, is_null);
    *is_null = false;
    return flushed_system_attribute((Slot *)base, attnum);
}

TransactionId holo_slot_xmin(TupleTableSlot *slot)
{
    bool is_null;
    return DatumGetTransactionId(slot_getsysattr(slot, MinTransactionIdAttributeNumber, &is_null));
}

#if HOLO_SLOTS_KNOW_THEIR_TRANSACTION
static bool is_of_current_transaction(TupleTableSlot *base)
{
    return TransactionIdIsCurrentTransactionId(holo_slot_xmin(base));
}
#endif

static void copy_slot(TupleTableSlot *to, TupleTableSlot *from)
{
    ((Slot *)to)->is_flushed = false;
    ((Slot *)to)->lacks_header = false;
    heap->copyslot(to, from);

    /* As heap does for a row in a buffer. Logical replication locks a row through such a copy. */
    to->tts_tid = from->tts_tid;
}

static HeapTuple get_heap_tuple(TupleTableSlot *base)
{
    if (((Slot *)base)->is_flushed)
        materialize(base);
    return heap->get_heap_tuple(base);
}

static HeapTuple copy_heap_tuple(TupleTableSlot *base)
{
    return ((Slot *)base)->is_flushed ? form_flushed((Slot *)base) : heap->copy_heap_tuple(base);
}

static MinimalTuple copy_minimal_tuple(TupleTableSlot *base HOLO_EXTRA_PARAMETER)
{
    if (!((Slot *)base)->is_flushed)
        return heap->copy_minimal_tuple(base HOLO_EXTRA_ARGUMENT);
    slot_getallattrs(base);
    return heap_form_minimal_tuple(base->tts_tupleDescriptor, base->tts_values,
                                   base->tts_isnull HOLO_EXTRA_ARGUMENT);
}

void holo_slots_init(void)
{
    operations = *heap;
    operations.base_slot_size = sizeof(Slot);
    operations.release = release;
    operations.clear = clear;
    operations.getsomeattrs = get_some_attributes;
    operations.getsysattr = get_system_attribute;
    operations.materialize = materialize;
    operations.copyslot = copy_slot;
    operations.get_heap_tuple = get_heap_tuple;
    operations.copy_heap_tuple = copy_heap_tuple;
    operations.copy_minimal_tuple = copy_minimal_tuple;
#if HOLO_SLOTS_KNOW_THEIR_TRANSACTION
    operations.is_current_xact_tuple = is_of_current_transaction;
#endif
}

static void store_flushed(Slot *slot, const HoloRow *row)
{
    if (!slot->is_flushed)
        clear(&slot->heap.base.base);
    if (slot->manifest != row->manifest || slot->pin_era != holo_pin_era) {
        if (slot->reader != NULL)
            holo_reader_forget(slot->reader);
        drop_manifest(slot);
        slot->manifest = holo_manifest_pin(row->manifest);
        slot->pin_era = holo_pin_era;
    }
    slot->is_flushed = true;
    slot->has_sought = false;
    slot->position = row->position;
}

/* Its pin keeps the tuple where it is. */
static void store_in_page(Slot *slot, const HoloRow *row)
{
    if (slot->heap.buffer != row->buffer) {
        clear(&slot->heap.base.base);
        IncrBufferRefCount(row->buffer);
        slot->heap.buffer = row->buffer;
    }
    HeapTuple tuple = slot->heap.base.tuple = &slot->heap.base.tupdata;
    Page page = BufferGetPage(row->buffer);
    ItemId item = PageGetItemId(page, row->tid.ip_posid);
    tuple->t_data = (HeapTupleHeader)PageGetItem(page, item);
    tuple->t_len = ItemIdGetLength(item);
    tuple->t_self = row->tid;
    tuple->t_tableOid = row->manifest->store->relid;
    slot->heap.base.off = 0;
}

void holo_slot_store(TupleTableSlot *slot, const HoloRow *row)
{
    if (slot->tts_ops != &operations)
        elog(ERROR, "cannot store a row of a holo table in this kind of slot");
    if (row->place == HOLO_FLUSHED)
        store_flushed((Slot *)slot, row);
    else
        store_in_page((Slot *)slot, row);
    slot->tts_flags &= ~TTS_FLAG_EMPTY;
    slot->tts_nvalid = 0;
    slot->tts_tid = row->tid;
    slot->tts_tableOid = row->manifest->store->relid;
}

void holo_slot_set_tid(TupleTableSlot *slot, ItemPointerData tid)
{
    slot->tts_tid = tid;
    if (slot->tts_ops == &operations)
        ((Slot *)slot)->lacks_header = false;
    if (slot->tts_ops->get_heap_tuple != NULL)
        slot->tts_ops->get_heap_tuple(slot)->t_self = tid;
}
