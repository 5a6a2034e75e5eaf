/* Reading rows by TID. */
#include "pg/tam/callbacks.h"

#include "storage/predicate.h"

#include "pg/store/anchor.h"
#include "pg/tam/slot.h"

/* The predicate lock comes first, so that a writer is either seen or sees it. */
static bool read_row(const HoloRow *row, Snapshot snapshot, TupleTableSlot *slot, bool *is_dead)
{
    if (row->place != HOLO_NOWHERE && row->place != HOLO_OPEN)
        holo_row_note_read(row, snapshot);
    if (!holo_row_was_visible(row, snapshot, is_dead))
        return false;
    if (slot != NULL)
        holo_slot_store(slot, row);
    return true;
}

/* heapam locks the physical TID. The logical one is for a writer that finds the page sealed. */
static void keep_open_row(const HoloRow *row, Snapshot snapshot, TupleTableSlot *slot)
{
    holo_row_note_read(row, snapshot);
    if (slot != NULL)
        holo_slot_store(slot, row);
}

static bool read_open_row(const HoloRow *row, Snapshot snapshot, TupleTableSlot *slot)
{
    HeapTupleData tuple = {.t_self = row->physical};
    Buffer buffer;
    if (!heap_fetch(holo_manifest_relation(row->manifest), snapshot, &tuple, &buffer, false))
        return false;
    ReleaseBuffer(buffer);
    keep_open_row(row, snapshot, slot);
    return true;
}

static bool read_open_chain(HoloRow *row, Snapshot snapshot, TupleTableSlot *slot, bool is_again,
                            bool *is_dead)
{
    Relation relation = holo_manifest_relation(row->manifest);
    if (!is_again && slot != NULL)
        holo_memtable_prune(relation, row->buffer);
    HeapTupleData tuple;
    ItemPointerData physical = row->physical;
    LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
    bool found = heap_hot_search_buffer(&physical, relation, row->buffer, snapshot, &tuple, is_dead,
                                        !is_again);
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
    if (found) {
        holo_row_set_offset(row, physical.ip_posid);
        keep_open_row(row, snapshot, slot);
    }
    return found;
}

bool holo_fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
    HoloRow row;
    holo_row_locate(relation, tid, &row);
    bool found = row.place == HOLO_OPEN ? read_open_row(&row, snapshot, slot)
                                        : read_row(&row, snapshot, slot, NULL);
    holo_row_release(&row);
    return found;
}

bool holo_fetch_chain(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
                      bool is_again, bool *is_dead)
{
    if (is_dead != NULL)
        *is_dead = false;
    HoloRow row;
    holo_row_locate_root(relation, tid, &row);
    bool found = row.place == HOLO_OPEN ? read_open_chain(&row, snapshot, slot, is_again, is_dead)
                                        : !is_again && read_row(&row, snapshot, slot, is_dead);
    if (found)
        *tid = row.tid;
    holo_row_release(&row);
    return found;
}

static IndexFetchTableData *begin_index_fetch(Relation relation)
{
    IndexFetchTableData *fetch = palloc(sizeof *fetch);
    fetch->rel = relation;
    return fetch;
}

static void reset_index_fetch(IndexFetchTableData *fetch pg_attribute_unused())
{
}

static void end_index_fetch(IndexFetchTableData *fetch)
{
    pfree(fetch);
}

static bool index_fetch(IndexFetchTableData *fetch, ItemPointer tid, Snapshot snapshot,
                        TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
    bool found = holo_fetch_chain(fetch->rel, tid, snapshot, slot, *call_again, all_dead);
    *call_again = found && !IsMVCCSnapshot(snapshot);
    return found;
}

static bool is_valid_tid(TableScanDesc scan, ItemPointer tid)
{
    return ItemPointerIsValid(tid) && holo_store_exists(scan->rs_rd) &&
           ItemPointerGetBlockNumber(tid) < holo_meta_read(scan->rs_rd).next_block;
}

/* Follows a row's updates, and moves `tid` to the last version that the snapshot sees. */
static void get_latest_tid(TableScanDesc scan, ItemPointer tid)
{
    HoloRow row;
    holo_row_locate(scan->rs_rd, tid, &row);
    ItemPointerData first = row.physical;
    bool has_chain = row.place == HOLO_OPEN;
    if (row.place == HOLO_SEALED || row.place == HOLO_FLUSHED) {
        HeapTupleData anchor;
        Buffer buffer = holo_anchor_find(scan->rs_rd, tid, &anchor);
        has_chain = BufferIsValid(buffer);
        if (has_chain) {
            first = anchor.t_self;
            UnlockReleaseBuffer(buffer);
        }
    }
    ItemPointerData latest = first;
    if (has_chain)
        heap_get_latest_tid(scan, &latest);
    if (has_chain && !ItemPointerEquals(&latest, &first))
        holo_memtable_translate(scan->rs_rd, latest, tid);
    holo_row_release(&row);
}

static bool satisfies_snapshot(Relation relation, TupleTableSlot *slot, Snapshot snapshot)
{
    HoloRow row;
    holo_row_locate(relation, &slot->tts_tid, &row);
    bool is_visible = holo_row_is_visible(&row, snapshot, NULL);
    holo_row_release(&row);
    return is_visible;
}

void holo_install_fetches(TableAmRoutine *routine)
{
    routine->index_fetch_begin = begin_index_fetch;
    routine->index_fetch_reset = reset_index_fetch;
    routine->index_fetch_end = end_index_fetch;
    routine->index_fetch_tuple = index_fetch;
    routine->tuple_fetch_row_version = holo_fetch_row;
    routine->tuple_tid_valid = is_valid_tid;
    routine->tuple_get_latest_tid = get_latest_tid;
    routine->tuple_satisfies_snapshot = satisfies_snapshot;
}
