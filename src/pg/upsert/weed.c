#include "pg/upsert/weed.h"

#include "utils/snapmgr.h"

#include "pg/tam/callbacks.h"

/* With fewer to gain, the leaf would soon be full again, and had better split. */
#define FEWEST_WEEDS 8

typedef struct Weeding {
    Relation table;
    Page page;
    SnapshotData not_dead;
    int count;
    TM_IndexDelete entries[MaxTIDsPerBTreePage];
    TM_IndexStatus statuses[MaxTIDsPerBTreePage];
} Weeding;

static int count_tids(IndexTuple entry)
{
    return BTreeTupleIsPosting(entry) ? BTreeTupleGetNPosting(entry) : 1;
}

static Size key_end(IndexTuple entry)
{
    return BTreeTupleIsPosting(entry) ? BTreeTupleGetPostingOffset(entry) : IndexTupleSize(entry);
}

/* A key that is missed for being stored in two ways is left to the B-tree's own pass. */
static bool have_same_bytes(IndexTuple left, IndexTuple right)
{
    Size end = key_end(left);
    Size at = sizeof(IndexTupleData);
    if (end != key_end(right))
        return false;
    for (uint64 word; at < end; at += sizeof word) {
        memcpy(&word, (char *)left + at, sizeof word);
        if (memcmp(&word, (char *)right + at, sizeof word) != 0)
            return false;
    }
    return !IndexTupleHasNulls(left);
}

static bool weed_if_dead(Weeding *weeding, OffsetNumber offset, ItemPointerData tid)
{
    ItemPointerData found = tid;
    if (!ItemIdIsDead(PageGetItemId(weeding->page, offset)) &&
        holo_fetch_chain(weeding->table, &found, &weeding->not_dead, NULL, false, NULL))
        return false;
    weeding->entries[weeding->count] = (TM_IndexDelete){.tid = tid, .id = (int16)weeding->count};
    weeding->statuses[weeding->count++] =
        (TM_IndexStatus){.idxoffnum = offset, .knowndeletable = true};
    return true;
}

/* The key has `left` TIDs, in the entries from `offset` on. */
static void weed_key(Weeding *weeding, OffsetNumber offset, int left)
{
    for (bool has_live = false; left > 0; offset++) {
        IndexTuple entry = holo_entry_at(weeding->page, offset);
        const ItemPointerData *tids = BTreeTupleGetHeapTID(entry);
        for (int i = 0; i < count_tids(entry); i++)
            if (--left > 0 || has_live)
                has_live |= !weed_if_dead(weeding, offset, tids[i]);
    }
}

static void find_dead(Weeding *weeding)
{
    Page page = weeding->page;
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    for (OffsetNumber first = P_FIRSTDATAKEY(BTPageGetOpaque(page)), end; first <= last;
         first = end) {
        IndexTuple entry = holo_entry_at(page, first);
        int tids = count_tids(entry);
        for (end = first + 1; end <= last && have_same_bytes(entry, holo_entry_at(page, end));
             end++)
            tids += count_tids(holo_entry_at(page, end));
        if (tids > 1)
            weed_key(weeding, first, tids);
    }
}

void holo_weed_leaf(HoloSeeker *seeker, Relation table)
{
    Weeding weeding;
    weeding.table = table;
    weeding.page = BufferGetPage(seeker->leaf);
    weeding.count = 0;
    InitNonVacuumableSnapshot(weeding.not_dead, GlobalVisTestFor(table));
    for (int byte = 0; byte < BLCKSZ; byte += HOLO_CACHE_LINE)
        __builtin_prefetch(weeding.page + byte);
    find_dead(&weeding);
    if (weeding.count < FEWEST_WEEDS)
        return;
    TM_IndexDeleteOp operation = {
        .irel = seeker->index,
        .iblknum = BufferGetBlockNumber(seeker->leaf),
        .ndeltids = weeding.count,
        .deltids = weeding.entries,
        .status = weeding.statuses,
    };
    _bt_delitems_delete_check(seeker->index, seeker->leaf, table, &operation);
    holo_seeker_bound(seeker);
}
