#include "pg/fixed/branches.h"

#include "storage/bufmgr.h"

#include "pg/fixed/search.h"

/* Link i leads to the keys from pivot i up to pivot i + 1. Pivot 0 is less than any key. */
typedef struct HoloBranch {
    int count;
    uint32 level;
    int64 *leading; /* the first column of each pivot, if they are ascending integers */
    HoloLink *links;
    PGAlignedBlock page;
} HoloBranch;

/* What is known of the first column of the keys below a link. */
typedef struct Span {
    bool has_low;
    bool has_high;
    int64 low;
    int64 high;
} Span;

typedef struct Descent {
    HoloKey *key;
    bool is_integer;
    int64 leading;
    HoloBranch *branch;
    Span span;
} Descent;

static IndexTuple pivot_of(HoloBranch *branch, int position)
{
    Page page = branch->page.data;
    return (IndexTuple)PageGetItem(
        page, PageGetItemId(page, P_FIRSTDATAKEY(BTPageGetOpaque(page)) + position));
}

static int64 *gather_leading(HoloBranch *branch, Relation index, MemoryContext context)
{
    int width = holo_key_stored_width(index, 0);
    if (width == 0 || (index->rd_indoption[0] & INDOPTION_DESC) != 0)
        return NULL;
    int64 *leading = MemoryContextAllocZero(context, branch->count * sizeof *leading);
    for (int i = 1; i < branch->count; i++) {
        bool is_null;
        Datum value = index_getattr(pivot_of(branch, i), 1, RelationGetDescr(index), &is_null);
        if (is_null) {
            pfree(leading);
            return NULL;
        }
        leading[i] = holo_widen(value, width);
    }
    return leading;
}

static Buffer read_page(Relation index, BlockNumber block)
{
    Buffer buffer = ReadBuffer(index, block);
    LockBuffer(buffer, BT_READ);
    return buffer;
}

static bool is_inner_page(Page page, uint32 level)
{
    if (PageIsNew(page))
        return false;
    BTPageOpaque opaque = BTPageGetOpaque(page);
    return !P_IGNORE(opaque) && !P_ISLEAF(opaque) && opaque->btpo_level == level;
}

/* NULL if the page has been put to another use. */
static HoloBranch *copy_branch(HoloBranches *branches, Relation index, BlockNumber block,
                               uint32 level)
{
    HoloBranch *branch = MemoryContextAlloc(branches->context, sizeof *branch);
    Page page = branch->page.data;
    Buffer buffer = read_page(index, block);
    memcpy(page, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    if (!is_inner_page(page, level)) {
        pfree(branch);
        return NULL;
    }
    branch->level = level;
    branch->count = PageGetMaxOffsetNumber(page) - P_FIRSTDATAKEY(BTPageGetOpaque(page)) + 1;
    branch->leading = gather_leading(branch, index, branches->context);
    branch->links = MemoryContextAllocZero(branches->context, branch->count * sizeof(HoloLink));
    for (int i = 0; i < branch->count; i++)
        branch->links[i].block = BTreeTupleGetDownLink(pivot_of(branch, i));
    branches->count++;
    return branch;
}

static void drop_branch(HoloBranches *branches, HoloLink *link)
{
    HoloBranch *branch = link->branch;
    if (branch == NULL)
        return;
    for (int i = 0; branch->level > 1 && i < branch->count; i++)
        drop_branch(branches, &branch->links[i]);
    if (branch->leading != NULL)
        pfree(branch->leading);
    pfree(branch->links);
    pfree(branch);
    link->branch = NULL;
    branches->count--;
}

static void find_root(HoloBranches *branches, Relation index)
{
    Buffer buffer = read_page(index, BTREE_METAPAGE);
    BTMetaPageData meta = *BTPageGetMeta(BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
    if (meta.btm_fastroot == branches->root.block && meta.btm_fastlevel == branches->root_level)
        return;
    if (branches->root_level > 0)
        drop_branch(branches, &branches->root);
    branches->root = (HoloLink){.block = meta.btm_fastroot};
    branches->root_level = meta.btm_fastlevel;
}

static Descent begin_descent(HoloKey *key)
{
    return (Descent){.key = key,
                     .is_integer = key->columns[0].width > 0,
                     .leading = DatumGetInt64(key->columns[0].value)};
}

static float fraction_of(const Descent *descent)
{
    const Span *span = &descent->span;
    if (!span->has_low || !span->has_high || descent->leading < span->low ||
        descent->leading >= span->high)
        return -1;
    return (float)((uint64)descent->leading - (uint64)span->low) /
           (float)((uint64)span->high - (uint64)span->low);
}

static inline bool is_pivot_before(void *context, int position)
{
    Descent *descent = context;
    const int64 *leading = descent->branch->leading;
    if (descent->is_integer && leading != NULL && leading[position] != descent->leading)
        return leading[position] < descent->leading;
    return holo_key_compare_pivot(descent->key, pivot_of(descent->branch, position)) < 0;
}

static HoloLink *descend(Descent *descent, HoloBranch *branch)
{
    descent->branch = branch;
    float fraction = fraction_of(descent);
    int guess = fraction < 0 ? HOLO_NO_GUESS : Max((int)(fraction * (float)branch->count), 1);
    int position = holo_search(1, branch->count, guess, is_pivot_before, descent) - 1;
    if (!descent->is_integer || branch->leading == NULL) {
        descent->span = (Span){0};
        return &branch->links[position];
    }
    if (position > 0) {
        descent->span.has_low = true;
        descent->span.low = branch->leading[position];
    }
    if (position + 1 < branch->count) {
        descent->span.has_high = true;
        descent->span.high = branch->leading[position + 1];
    }
    return &branch->links[position];
}

HoloRoute holo_branches_route(HoloBranches *branches, HoloKey *key)
{
    HoloLink *link = &branches->root;
    if (link->block == P_NONE)
        find_root(branches, key->index);
    if (link->block == P_NONE)
        return (HoloRoute){0};
    Descent descent = begin_descent(key);
    for (uint32 level = branches->root_level; level > 0; level--) {
        if (link->branch == NULL && branches->count < HOLO_MOST_BRANCHES)
            link->branch = copy_branch(branches, key->index, link->block, level);
        if (link->branch == NULL)
            return (HoloRoute){0};
        link = descend(&descent, link->branch);
    }
    return (HoloRoute){link, fraction_of(&descent)};
}

static bool has_changed(Relation index, const HoloLink *link)
{
    Buffer buffer = read_page(index, link->block);
    XLogRecPtr lsn = BufferGetLSNAtomic(buffer);
    UnlockReleaseBuffer(buffer);
    return lsn != PageGetLSN(link->branch->page.data);
}

void holo_branches_refresh(HoloBranches *branches, HoloKey *key)
{
    find_root(branches, key->index);
    HoloLink *link = &branches->root;
    Descent descent = begin_descent(key);
    for (uint32 level = branches->root_level; level > 0 && link->branch != NULL; level--) {
        if (has_changed(key->index, link)) {
            drop_branch(branches, link);
            return;
        }
        link = descend(&descent, link->branch);
    }
}
