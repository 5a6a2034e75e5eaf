#include "pg/fixed/leaf.h"

#include "access/xact.h"
#include "pgstat.h"
#include "storage/predicate.h"

#include "pg/compat/buffers.h"
#include "pg/fixed/search.h"
#include "pg/store/page.h"

typedef struct Leaf {
    HoloKey *key;
    Page page;
} Leaf;

static int guess_offset(HoloRoute route)
{
    /* The first offset is the high key's, since a route has no fraction for the last leaf. */
    return route.fraction < 0
               ? HOLO_NO_GUESS
               : P_FIRSTKEY + (int)(route.fraction * (float)route.leaf->entry_count + 0.5F);
}

void holo_leaf_prefetch_page(HoloRoute route)
{
    if (route.leaf == NULL || route.leaf->recent == InvalidBuffer)
        return;
    Page page = (Page)BufferGetBlock(route.leaf->recent);
    holo_buffer_prefetch(route.leaf->recent);
    __builtin_prefetch(page);
    __builtin_prefetch(page + BLCKSZ - sizeof(BTPageOpaqueData));
    if (route.fraction >= 0)
        __builtin_prefetch(PageGetItemId(page, guess_offset(route)));
}

/* The buffer is not pinned and may hold anything, but what is read of it is only a hint. */
void holo_leaf_prefetch_entry(HoloRoute route)
{
    if (route.leaf == NULL || route.leaf->recent == InvalidBuffer || route.fraction < 0)
        return;
    Page page = (Page)BufferGetBlock(route.leaf->recent);
    int offset = guess_offset(route);
    for (int i = offset - 1; i <= offset + 1; i++)
        __builtin_prefetch(page + ItemIdGetOffset(PageGetItemId(page, i)) % BLCKSZ);
}

static Buffer pin_leaf(Relation index, HoloLink *link)
{
    if (holo_page_pin_recent(index, link->block, link->recent)) {
        pgstat_count_buffer_read(index);
        pgstat_count_buffer_hit(index);
    } else {
        link->recent = ReadBuffer(index, link->block);
    }
    return link->recent;
}

static IndexTuple entry_at(Page page, int offset)
{
    return (IndexTuple)PageGetItem(page, PageGetItemId(page, offset));
}

static inline bool is_entry_before(void *context, int offset)
{
    Leaf *leaf = context;
    return holo_key_compare(leaf->key, entry_at(leaf->page, offset)) < 0;
}

static bool add_entry(HoloMatches *matches, IndexTuple entry, HoloListing listing)
{
    bool is_list = BTreeTupleIsPosting(entry);
    int count = is_list ? BTreeTupleGetNPosting(entry) : 1;
    if (matches->count + count > HOLO_MOST_MATCHES)
        return false;
    for (int i = 0; i < count; i++) {
        matches->tids[matches->count] = is_list ? *BTreeTupleGetPostingN(entry, i) : entry->t_tid;
        matches->listings[matches->count++] = listing;
    }
    return true;
}

static HoloLeafOutcome check_right_edge(Leaf *leaf)
{
    if (P_RIGHTMOST(BTPageGetOpaque(leaf->page)))
        return HOLO_LEAF_READ;
    int order = holo_key_compare_pivot(leaf->key, entry_at(leaf->page, P_HIKEY));
    return order > 0 ? HOLO_LEAF_READ : order == 0 ? HOLO_LEAF_UNSURE : HOLO_LEAF_ASTRAY;
}

/* A live leaf has all matches if it has a smaller entry, and a greater entry or high key. */
static HoloLeafOutcome gather(Leaf *leaf, HoloRoute route, HoloMatches *matches)
{
    Page page = leaf->page;
    if (PageIsNew(page) || !P_ISLEAF(BTPageGetOpaque(page)) || P_IGNORE(BTPageGetOpaque(page)))
        return HOLO_LEAF_ASTRAY;
    int first = P_FIRSTDATAKEY(BTPageGetOpaque(page));
    int end = PageGetMaxOffsetNumber(page) + 1;
    route.leaf->entry_count = end - first;
    int offset = holo_search(first, end, guess_offset(route), is_entry_before, leaf);
    if (offset == first && !P_LEFTMOST(BTPageGetOpaque(page)))
        return offset < end && holo_key_compare(leaf->key, entry_at(page, offset)) == 0
                   ? HOLO_LEAF_UNSURE
                   : HOLO_LEAF_ASTRAY;

    for (; offset < end; offset++) {
        IndexTuple entry = entry_at(page, offset);
        if (holo_key_compare(leaf->key, entry) != 0)
            return HOLO_LEAF_READ;

        /* The primary's marks do not hold for a standby's snapshots. */
        if (ItemIdIsDead(PageGetItemId(page, offset)) && !TransactionStartedDuringRecovery())
            continue;
        if (!add_entry(matches, entry, (HoloListing){PageGetLSN(page), route.leaf->block, offset}))
            return HOLO_LEAF_UNSURE;
    }
    return check_right_edge(leaf);
}

HoloLeafOutcome holo_leaf_gather(HoloRoute route, HoloKey *key, Snapshot snapshot,
                                 HoloMatches *matches)
{
    if (route.leaf == NULL)
        return HOLO_LEAF_ASTRAY;
    int count = matches->count;
    Buffer buffer = pin_leaf(key->index, route.leaf);
    LockBuffer(buffer, BT_READ);
    Leaf leaf = {key, BufferGetPage(buffer)};
    HoloLeafOutcome outcome = gather(&leaf, route, matches);
    if (outcome != HOLO_LEAF_READ)
        matches->count = count;
    else if (IsolationIsSerializable())
        PredicateLockPage(key->index, route.leaf->block, snapshot);
    UnlockReleaseBuffer(buffer);
    return outcome;
}

void holo_leaf_kill(Relation index, HoloListing listing)
{
    Buffer buffer = ReadBuffer(index, listing.leaf);
    LockBuffer(buffer, BT_READ);
    Page page = BufferGetPage(buffer);
    if (BufferGetLSNAtomic(buffer) == listing.lsn) {
        ItemIdMarkDead(PageGetItemId(page, listing.offset));
        BTPageGetOpaque(page)->btpo_flags |= BTP_HAS_GARBAGE;
        MarkBufferDirtyHint(buffer, true);
    }
    UnlockReleaseBuffer(buffer);
}
