#include "pg/upsert/holder.h"

#include "pg/store/direct.h"
#include "pg/store/memtable.h"

typedef struct Search {
    Relation table;
    CommandId command;
    HoloHolder *holder;
    SnapshotData dirty;

    /* Anchors are dear to find and mostly those of dead rows, so they wait for a second round. */
    bool reads_anchors;
    bool has_skipped;
} Search;

static bool test_open_chain(Search *search)
{
    HoloRow *row = &search->holder->row;
    holo_memtable_prune(search->table, row->buffer);
    HeapTupleData tuple;
    ItemPointerData physical = row->physical;
    LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
    bool is_live = heap_hot_search_buffer(&physical, search->table, row->buffer, &search->dirty,
                                          &tuple, NULL, true);
    search->holder->is_free = is_live && holo_tuple_is_free(&tuple, row->buffer, search->command);
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
    holo_row_set_offset(row, physical.ip_posid);
    return is_live;
}

static bool test_settled_row(Search *search)
{
    HoloHolder *holder = search->holder;
    const HoloRow *row = &holder->row;
    holder->is_free = holo_row_is_free(row, search->command);
    if (holder->is_free) {
        search->dirty.xmin = search->dirty.xmax = InvalidTransactionId;
        return row->place != HOLO_FLUSHED ||
               holo_run_is_visible(search->table, row->position.part->run, &search->dirty);
    }
    search->has_skipped = true;
    return search->reads_anchors && holo_row_is_visible(row, &search->dirty, NULL);
}

static bool test_entry(void *context, ItemPointerData tid)
{
    Search *search = context;
    HoloRow *row = &search->holder->row;
    holo_row_locate_root(search->table, &tid, row);
    bool is_live = row->place != HOLO_NOWHERE &&
                   (row->place == HOLO_OPEN ? test_open_chain(search) : test_settled_row(search));
    if (!is_live)
        holo_row_release(row);
    return is_live;
}

HoloKeyState holo_holder_find(const HoloSeeker *seeker, Relation table, CommandId command,
                              HoloHolder *holder)
{
    Search search = {.table = table, .command = command, .holder = holder};
    InitDirtySnapshot(search.dirty);
    bool is_found = holo_seeker_visit(seeker, test_entry, &search);
    search.reads_anchors = true;
    if (!is_found && !(search.has_skipped && holo_seeker_visit(seeker, test_entry, &search)))
        return HOLO_KEY_UNHELD;
    if (!TransactionIdIsValid(search.dirty.xmin) && !TransactionIdIsValid(search.dirty.xmax))
        return HOLO_KEY_HELD;
    holo_row_release(&holder->row);
    return HOLO_KEY_CONTESTED;
}

bool holo_key_is_unheld(const HoloSeeker *seeker, Relation table)
{
    HoloHolder holder;
    HoloKeyState state = holo_holder_find(seeker, table, FirstCommandId, &holder);
    if (state == HOLO_KEY_HELD)
        holo_row_release(&holder.row);
    return state == HOLO_KEY_UNHELD;
}
