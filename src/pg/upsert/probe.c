#include "pg/upsert/probe.h"

#include "access/nbtxlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_am_d.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "pg/compat/upsert.h"

/* Well below the size at which the B-tree refuses an entry. */
#define LARGEST_ENTRY (BLCKSZ / 4)

bool holo_can_probe(Relation index, const IndexInfo *info)
{
    Form_pg_index form = index->rd_index;
    return index->rd_rel->relam == BTREE_AM_OID && form->indisunique && form->indimmediate &&
           form->indisvalid && info->ii_ReadyForInserts && info->ii_Expressions == NIL &&
           info->ii_Predicate == NIL;
}

void holo_probe_init(HoloProbe *probe, Relation index)
{
    probe->index = index;
    probe->leaf = InvalidBuffer;
    probe->key = _bt_mkscankey(index, NULL);
    probe->key->keysz = IndexRelationGetNumberOfKeyAttributes(index);
    probe->key->anynullkeys = false;
    _bt_metaversion(index, &probe->key->heapkeyspace, &probe->key->allequalimage);
    for (int i = 0; i < probe->key->keysz; i++)
        probe->key->scankeys[i].sk_flags &= ~SK_ISNULL;

    const ScanKeyData *first = &probe->key->scankeys[0];
    Oid order = (first->sk_flags & SK_BT_DESC) ? InvalidOid : first->sk_func.fn_oid;
    probe->integer_size = order == F_BTINT4CMP ? 4 : order == F_BTINT8CMP ? 8 : 0;
}

bool holo_probe_aim(HoloProbe *probe, TupleTableSlot *row)
{
    Form_pg_index form = probe->index->rd_index;
    bool has_null = false;
    for (int i = 0; i < form->indnatts; i++)
        probe->values[i] = slot_getattr(row, form->indkey.values[i], &probe->nulls[i]);
    for (int i = 0; i < probe->key->keysz; i++) {
        probe->key->scankeys[i].sk_argument = probe->values[i];
        has_null |= probe->nulls[i];
    }
    probe->integer = probe->integer_size == 4 ? DatumGetInt32(probe->values[0])
                                              : DatumGetInt64(probe->values[0]);
    return !has_null;
}

static IndexTuple entry_at(Page page, OffsetNumber offset)
{
    return (IndexTuple)PageGetItem(page, PageGetItemId(page, offset));
}

/* As _bt_compare, for any entry but an inner page's first. */
static inline int compare(const HoloProbe *probe, Page page, OffsetNumber offset)
{
    IndexTuple entry = entry_at(page, offset);
    if (probe->integer_size != 0 && !IndexTupleHasNulls(entry)) {
        const char *data = (const char *)entry + IndexInfoFindDataOffset(0);
        int64 stored = probe->integer_size == 4 ? *(const int32 *)data : *(const int64 *)data;
        if (probe->integer != stored)
            return probe->integer > stored ? 1 : -1;
    }
    return _bt_compare(probe->index, probe->key, page, offset);
}

/* The first entry from `low` on that is not below the key. */
static OffsetNumber search(const HoloProbe *probe, Page page, OffsetNumber low)
{
    OffsetNumber high = PageGetMaxOffsetNumber(page) + 1;
    while (low < high) {
        OffsetNumber middle = low + (high - low) / 2;
        __builtin_prefetch(page + PageGetItemId(page, low + (middle - low) / 2)->lp_off);
        __builtin_prefetch(page + PageGetItemId(page, middle + (high - middle) / 2)->lp_off);
        if (compare(probe, page, middle) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Above 0 if the key lies to the right of the page, and 0 if it may lie there too. */
static int compare_with_page(const HoloProbe *probe, Page page)
{
    BTPageOpaque links = BTPageGetOpaque(page);
    if (P_IGNORE(links))
        return 1;
    return P_RIGHTMOST(links) ? -1 : compare(probe, page, P_HIKEY);
}

static BlockNumber child_of(const HoloProbe *probe, Page page)
{
    OffsetNumber after = search(probe, page, P_FIRSTDATAKEY(BTPageGetOpaque(page)) + 1);
    return BTreeTupleGetDownLink(entry_at(page, after - 1));
}

static void bound_entries(HoloProbe *probe)
{
    Page page = BufferGetPage(probe->leaf);
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    probe->first = probe->end = search(probe, page, P_FIRSTDATAKEY(BTPageGetOpaque(page)));
    while (probe->end <= last && compare(probe, page, probe->end) == 0)
        probe->end++;
}

bool holo_probe_descend(HoloProbe *probe)
{
    Buffer buffer = probe->key->heapkeyspace ? holo_btree_root(probe->index) : InvalidBuffer;
    while (BufferIsValid(buffer)) {
        Page page = BufferGetPage(buffer);
        BTPageOpaque links = BTPageGetOpaque(page);
        int side = compare_with_page(probe, page);
        if (side < 0 && P_ISLEAF(links)) {
            probe->leaf = buffer;
            bound_entries(probe);
            return true;
        }
        if (side == 0 || (side > 0 && P_RIGHTMOST(links))) {
            _bt_relbuf(probe->index, buffer);
            break;
        }
        BlockNumber next = side > 0 ? links->btpo_next : child_of(probe, page);
        buffer = _bt_relandgetbuf(probe->index, buffer, next, BT_READ);
    }
    return false;
}

/* Keys leave a page only to the right, and our snapshot keeps a deleted one from being reused. */
bool holo_probe_relock(HoloProbe *probe)
{
    _bt_lockbuf(probe->index, probe->leaf, BT_WRITE);
    if (compare_with_page(probe, BufferGetPage(probe->leaf)) >= 0) {
        holo_probe_unlock(probe);
        return false;
    }
    bound_entries(probe);
    return true;
}

void holo_probe_unlock(const HoloProbe *probe)
{
    _bt_unlockbuf(probe->index, probe->leaf);
}

void holo_probe_release(HoloProbe *probe)
{
    if (BufferIsValid(probe->leaf))
        ReleaseBuffer(probe->leaf);
    probe->leaf = InvalidBuffer;
}

bool holo_probe_visit(const HoloProbe *probe, bool (*visit)(void *context, ItemPointerData tid),
                      void *context)
{
    Page page = BufferGetPage(probe->leaf);
    for (OffsetNumber offset = probe->end - 1; offset >= probe->first; offset--) {
        if (ItemIdIsDead(PageGetItemId(page, offset)))
            continue;
        IndexTuple entry = entry_at(page, offset);
        bool is_list = BTreeTupleIsPosting(entry);
        const ItemPointerData *tids = is_list ? BTreeTupleGetPosting(entry) : &entry->t_tid;
        for (int i = is_list ? BTreeTupleGetNPosting(entry) - 1 : 0; i >= 0; i--)
            if (visit(context, tids[i]))
                return true;
    }
    return false;
}

IndexTuple holo_probe_entry(HoloProbe *probe)
{
    return index_form_tuple(RelationGetDescr(probe->index), probe->values, probe->nulls);
}

/* A TID might fall within a posting list, which would then have to be split. */
bool holo_probe_has_room(const HoloProbe *probe, IndexTuple entry)
{
    Page page = BufferGetPage(probe->leaf);
    for (OffsetNumber offset = probe->first; offset < probe->end; offset++)
        if (BTreeTupleIsPosting(entry_at(page, offset)))
            return false;
    Size size = MAXALIGN(IndexTupleSize(entry));
    return size <= LARGEST_ENTRY && size <= PageGetFreeSpace(page) &&
           !P_INCOMPLETE_SPLIT(BTPageGetOpaque(page));
}

static void log_entry(Buffer leaf, OffsetNumber offset, IndexTuple entry)
{
    xl_btree_insert record = {.offnum = offset};
    XLogBeginInsert();
    XLogRegisterData((char *)&record, SizeOfBtreeInsert);
    XLogRegisterBuffer(0, leaf, REGBUF_STANDARD);
    XLogRegisterBufData(0, (char *)entry, IndexTupleSize(entry));
    XLogRecPtr position = XLogInsert(RM_BTREE_ID, XLOG_BTREE_INSERT_LEAF);
    PageSetLSN(BufferGetPage(leaf), position);
}

void holo_probe_add(const HoloProbe *probe, IndexTuple entry)
{
    Page page = BufferGetPage(probe->leaf);
    OffsetNumber offset = probe->first;
    while (offset < probe->end &&
           ItemPointerCompare(&entry_at(page, offset)->t_tid, &entry->t_tid) < 0)
        offset++;

    START_CRIT_SECTION();
    if (PageAddItem(page, (void *)entry, MAXALIGN(IndexTupleSize(entry)), offset, false, false) ==
        InvalidOffsetNumber)
        elog(PANIC, "could not add an entry to index \"%s\"",
             RelationGetRelationName(probe->index));
    MarkBufferDirty(probe->leaf);
    if (RelationNeedsWAL(probe->index))
        log_entry(probe->leaf, offset, entry);
    END_CRIT_SECTION();
}
