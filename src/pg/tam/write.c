/* Inserts, updates, deletes and row locks: heapam's own, with TIDs translated in and out. */
#include "pg/tam/callbacks.h"

#include "pg/bridge/wakeup.h"
#include "pg/store/anchor.h"
#include "pg/store/direct.h"
#include "pg/store/mark.h"
#include "pg/tam/slot.h"

/* The heap tuple through which a row is changed: itself, or its anchor. */
typedef struct Target {
    Relation relation;
    HoloRow row;
    Buffer anchor;
    ItemPointerData physical;
} Target;

static const TableAmRoutine *heap;

/* A frozen insert would mark the page all-visible, in a map that goes by logical blocks. */
static int prepare_insert(Relation relation, int options)
{
    holo_store_create(relation);
    holo_note_write(relation);
    return options & ~TABLE_INSERT_FROZEN;
}

static void name_new_row(Relation relation, TupleTableSlot *slot)
{
    BlockNumber logical = holo_memtable_adopt(relation, ItemPointerGetBlockNumber(&slot->tts_tid));
    holo_slot_set_tid(slot, holo_tid(logical, slot->tts_tid.ip_posid));
}

static void insert(Relation relation, TupleTableSlot *slot, CommandId command, int options,
                   BulkInsertState bulk)
{
    heap->tuple_insert(relation, slot, command, prepare_insert(relation, options), bulk);
    name_new_row(relation, slot);
}

static void insert_speculative(Relation relation, TupleTableSlot *slot, CommandId command,
                               int options, BulkInsertState bulk, uint32 token)
{
    heap->tuple_insert_speculative(relation, slot, command, prepare_insert(relation, options), bulk,
                                   token);
    name_new_row(relation, slot);
}

static void complete_speculative(Relation relation, TupleTableSlot *slot,
                                 uint32 token pg_attribute_unused(), bool succeeded)
{
    HoloRow row;
    holo_row_locate(relation, &slot->tts_tid, &row);
    Assert(row.place == HOLO_OPEN);
    if (succeeded)
        heap_finish_speculative(relation, &row.physical);
    else
        heap_abort_speculative(relation, &row.physical);
    holo_row_release(&row);
}

static void insert_many(Relation relation, TupleTableSlot **slots, int count, CommandId command,
                        int options, BulkInsertState bulk)
{
    heap->multi_insert(relation, slots, count, command, prepare_insert(relation, options), bulk);
    for (int i = 0; i < count; i++)
        name_new_row(relation, slots[i]);
}

static void find_target(Target *target, Relation relation, ItemPointer tid)
{
    target->relation = relation;
    holo_row_locate(relation, tid, &target->row);
    target->anchor = InvalidBuffer;
    target->physical = target->row.physical;
    if (target->row.place == HOLO_NOWHERE)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("attempted to change an invisible row of holo table \"%s\"",
                               RelationGetRelationName(relation))));
}

static void open_target(Target *target, bool will_write)
{
    if (target->row.place != HOLO_OPEN)
        target->anchor = holo_anchor_obtain(&target->row, will_write, &target->physical);
    holo_note_write(target->relation);
}

static void close_target(Target *target)
{
    if (BufferIsValid(target->anchor))
        ReleaseBuffer(target->anchor);
    holo_row_release(&target->row);
}

/* A pointer of the tuple to itself, or to nothing that is mapped, stands for the row itself. */
static void translate_failure(const Target *target, ItemPointerData own, TM_FailureData *failure)
{
    ItemPointerData next = failure->ctid;
    bool is_set = next.ip_posid != InvalidOffsetNumber;
    if (is_set && ItemPointerIndicatesMovedPartitions(&failure->ctid))
        return;
    failure->ctid = own;
    if (is_set && memcmp(&next, &target->physical, sizeof next) != 0)
        holo_memtable_translate(target->relation, next, &failure->ctid);
}

/* An anchor does not show that its load committed after the snapshot, so heapam cannot tell. */
static bool fails_crosscheck(const Target *target, Snapshot crosscheck, TM_FailureData *failure)
{
    if (crosscheck == InvalidSnapshot || target->row.place != HOLO_FLUSHED ||
        holo_run_is_visible(target->relation, target->row.position.part->run, crosscheck))
        return false;
    ItemPointerSetInvalid(&failure->ctid);
    failure->xmax = InvalidTransactionId;
    failure->cmax = InvalidCommandId;
    return true;
}

static TM_Result finish_write(Target *target, TM_Result result, TM_FailureData *failure)
{
    if (result != TM_Ok)
        translate_failure(target, target->row.tid, failure);
    else if (target->row.place != HOLO_OPEN)
        holo_row_note_write(target->relation, target->row.tid);
    close_target(target);
    return result;
}

static TM_Result delete_row(Relation relation, ItemPointer tid, CommandId command,
                            Snapshot snapshot, Snapshot crosscheck, bool wait,
                            TM_FailureData *failure, bool changes_partition)
{
    Target target;
    find_target(&target, relation, tid);
    bool fails = fails_crosscheck(&target, crosscheck, failure);
    if (!fails && !changes_partition && holo_can_mark(relation) &&
        holo_mark_row(&target.row, command)) {
        close_target(&target);
        return TM_Ok;
    }
    open_target(&target, true);
    TM_Result result = fails ? TM_Updated
                             : heap->tuple_delete(relation, &target.physical, command, snapshot,
                                                  crosscheck, wait, failure, changes_partition);
    return finish_write(&target, result, failure);
}

bool holo_update_from_slot(const HoloRow *row, HoloUpdate *update, TupleTableSlot *slot)
{
    bool is_copy;
    update->tuple = ExecFetchSlotHeapTuple(slot, true, &is_copy);
    bool is_done = holo_direct_update(row, update);
    if (is_done) {
        slot->tts_tableOid = update->tuple->t_tableOid;
        holo_slot_set_tid(slot, update->tuple->t_self);
    }
    if (is_copy)
        heap_freetuple(update->tuple);
    return is_done;
}

static bool update_directly(const Target *target, TupleTableSlot *slot, CommandId command,
                            LockTupleMode *mode)
{
    if (target->row.place == HOLO_OPEN || !holo_may_write_directly(target->relation))
        return false;
    HoloUpdate update = {.command = command};
    if (!holo_update_from_slot(&target->row, &update, slot))
        return false;
    *mode = update.keys == HOLO_KEYS_SAME ? LockTupleNoKeyExclusive : LockTupleExclusive;
    return true;
}

static TM_Result update_row(Relation relation, ItemPointer tid, TupleTableSlot *slot,
                            CommandId command, Snapshot snapshot, Snapshot crosscheck, bool wait,
                            TM_FailureData *failure, LockTupleMode *mode,
                            HoloUpdateIndexes *update_indexes)
{
    Target target;
    find_target(&target, relation, tid);
    if (crosscheck == InvalidSnapshot && update_directly(&target, slot, command, mode)) {
        *update_indexes = HOLO_UPDATE_ALL_INDEXES;
        close_target(&target);
        return TM_Ok;
    }
    open_target(&target, true);
    TM_Result result = fails_crosscheck(&target, crosscheck, failure)
                           ? TM_Updated
                           : heap->tuple_update(relation, &target.physical, slot, command, snapshot,
                                                crosscheck, wait, failure, mode, update_indexes);
    if (result == TM_Ok)
        name_new_row(relation, slot);
    return finish_write(&target, result, failure);
}

static TM_Result lock_row(Relation relation, ItemPointer tid, Snapshot snapshot,
                          TupleTableSlot *slot, CommandId command, LockTupleMode mode,
                          LockWaitPolicy wait_policy, uint8 flags, TM_FailureData *failure)
{
    Target target;
    find_target(&target, relation, tid);
    if (target.row.place != HOLO_OPEN && holo_direct_lock(&target.row, command, mode)) {
        failure->traversed = false;

        /* A subscription locks the row that its slot has just copied. */
        if (tid != &slot->tts_tid || TTS_EMPTY(slot))
            holo_slot_store(slot, &target.row);
        close_target(&target);
        return TM_Ok;
    }
    open_target(&target, false);
    TupleTableSlot *locked =
        MakeSingleTupleTableSlot(RelationGetDescr(relation), &TTSOpsBufferHeapTuple);
    ItemPointerSetInvalid(&failure->ctid);

    /* heapam moves the TID along the chain of updates. Our snapshot keeps those pages open. */
    ItemPointerData own = target.row.tid;
    TM_Result result = heap->tuple_lock(relation, &target.physical, snapshot, locked, command, mode,
                                        wait_policy, flags, failure);
    if (failure->traversed)
        holo_memtable_translate(relation, target.physical, &own);
    if (result != TM_Ok)
        translate_failure(&target, own, failure);
    if (!TTS_EMPTY(locked))
        holo_fetch_row(relation, &own, SnapshotAny, slot);
    if (failure->traversed)
        *tid = own;

    ExecDropSingleTupleTableSlot(locked);
    close_target(&target);
    return result;
}

void holo_install_writes(TableAmRoutine *routine)
{
    heap = GetHeapamTableAmRoutine();
    routine->tuple_insert = insert;
    routine->tuple_insert_speculative = insert_speculative;
    routine->tuple_complete_speculative = complete_speculative;
    routine->multi_insert = insert_many;
    routine->tuple_delete = delete_row;
    routine->tuple_update = update_row;
    routine->tuple_lock = lock_row;
}
