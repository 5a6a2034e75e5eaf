/* Telling an index which of a page's entries are dead. */
#include "pg/tam/callbacks.h"

#include "access/xlog.h"
#include "storage/procarray.h"

/* Bottom-up deletion gives up after so many blocks in a row with no dead row. */
#define FRUITLESS_BLOCKS 6

/* It leaves a block after so many live rows in a row. */
#define LIVE_STRETCH 8

static void follow_redirect(HoloRow *row)
{
    Page page = BufferGetPage(row->buffer);
    LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
    if (row->tid.ip_posid <= PageGetMaxOffsetNumber(page) &&
        ItemIdIsRedirected(PageGetItemId(page, row->tid.ip_posid)))
        holo_row_set_offset(row, ItemIdGetRedirect(PageGetItemId(page, row->tid.ip_posid)));
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
}

/* Rows that are no longer there at all have had their standby conflict already. */
static void advance_conflict(Relation table, ItemPointer tid, TransactionId *conflict)
{
    HoloRow row;
    holo_row_locate_root(table, tid, &row);
    if (row.place == HOLO_OPEN)
        follow_redirect(&row);
    for (uint32 step = 0; row.place != HOLO_NOWHERE && step < HOLO_BLOCK_ROWS; step++) {
        HoloFate fate;
        holo_row_fate(&row, RecentXmin, true, &fate);
        if (!fate.has_header)
            break;
        holo_advance_conflict(&fate.header, conflict);
        if (!HeapTupleHeaderIsHotUpdated(&fate.header))
            break;
        holo_row_set_offset(&row, fate.header.t_ctid.ip_posid);
    }
    holo_row_release(&row);
}

static inline int compare_deletions(const TM_IndexDelete *left, const TM_IndexDelete *right)
{
    HoloRowId first = holo_row_id_of(&left->tid);
    HoloRowId second = holo_row_id_of(&right->tid);
    return (first > second) - (first < second);
}

#define ST_SORT sort_deletions
#define ST_ELEMENT_TYPE TM_IndexDelete
#define ST_COMPARE(left, right) compare_deletions(left, right)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

typedef struct Deletion {
    Relation table;
    TM_IndexDeleteOp *operation;
    SnapshotData not_dead;
    TransactionId conflict;
    int deletable_end;
} Deletion;

static TM_IndexStatus *status_of(const TM_IndexDeleteOp *operation, int entry)
{
    return &operation->status[operation->deltids[entry].id];
}

/* Returns whether the entry is dead. */
static bool test_entry(Deletion *deletion, int entry)
{
    ItemPointerData tid = deletion->operation->deltids[entry].tid;
    TM_IndexStatus *status = status_of(deletion->operation, entry);
    if (!status->knowndeletable &&
        holo_fetch_chain(deletion->table, &tid, &deletion->not_dead, NULL, false, NULL))
        return false;
    status->knowndeletable = true;
    if (XLogStandbyInfoActive())
        advance_conflict(deletion->table, &tid, &deletion->conflict);
    deletion->deletable_end = Max(deletion->deletable_end, entry + 1);
    return true;
}

/*
 * Drops all but the entries of keys that have several. Of those the B-tree finds one promising by
 * the order of blocks, which here says nothing of age.
 */
static void keep_suspects(TM_IndexDeleteOp *operation)
{
    bool is_suspect[MaxOffsetNumber + 1] = {0};
    for (int i = 0; i < operation->ndeltids; i++)
        is_suspect[status_of(operation, i)->idxoffnum] |= status_of(operation, i)->promising;
    int count = 0;
    for (int i = 0; i < operation->ndeltids; i++)
        if (is_suspect[status_of(operation, i)->idxoffnum])
            operation->deltids[count++] = operation->deltids[i];

    /* With none, a few others are tried: a stretch of keys may have been deleted. */
    if (count > 0)
        operation->ndeltids = count;
}

/* The entries of one logical block. */
typedef struct Candidate {
    int first;
    int end;
} Candidate;

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *first = left;
    const Candidate *second = right;
    int gain = (second->end - second->first) - (first->end - first->first);
    return gain != 0 ? gain : first->first - second->first;
}

/* Lists the blocks, those with most entries first. */
static int list_candidates(const TM_IndexDeleteOp *operation, Candidate *candidates)
{
    int count = 0;
    for (int i = 0; i < operation->ndeltids; i++) {
        if (i == 0 || ItemPointerGetBlockNumber(&operation->deltids[i].tid) !=
                          ItemPointerGetBlockNumber(&operation->deltids[i - 1].tid))
            candidates[count++] = (Candidate){.first = i};
        candidates[count - 1].end = i + 1;
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    return count;
}

/* Returns whether any of its entries is dead. */
static bool test_candidate(Deletion *deletion, Candidate candidate)
{
    bool has_dead = false;
    int live = 0;
    for (int i = candidate.first; i < candidate.end && live < LIVE_STRETCH; i++) {
        bool is_dead = test_entry(deletion, i);
        has_dead |= is_dead;
        live = is_dead ? 0 : live + 1;
    }
    return has_dead;
}

static void delete_bottom_up(Deletion *deletion)
{
    Candidate *candidates = palloc(deletion->operation->ndeltids * sizeof *candidates);
    int count = list_candidates(deletion->operation, candidates);
    for (int i = 0, fruitless = 0; i < count && fruitless < FRUITLESS_BLOCKS; i++)
        fruitless = test_candidate(deletion, candidates[i]) ? 0 : fruitless + 1;
    pfree(candidates);
}

TransactionId holo_delete_index_entries(Relation table, TM_IndexDeleteOp *operation)
{
    Deletion deletion = {.table = table, .operation = operation};
    InitNonVacuumableSnapshot(deletion.not_dead, GlobalVisTestFor(table));
    if (operation->bottomup)
        keep_suspects(operation);
    sort_deletions(operation->deltids, operation->ndeltids);
    if (operation->bottomup)
        delete_bottom_up(&deletion);
    else
        for (int i = 0; i < operation->ndeltids; i++)
            test_entry(&deletion, i);
    operation->ndeltids = deletion.deletable_end;
    return deletion.conflict;
}
