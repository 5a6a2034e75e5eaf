#include "pg/upsert/seeker.h"

#include "access/nbtxlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_am_d.h"
#include "miscadmin.h"

#include "pg/compat/upsert.h"
#include "pg/fixed/search.h"
#include "pg/store/page.h"

/* Well below the size at which the B-tree refuses an entry. */
#define LARGEST_ENTRY (BLCKSZ / 4)

bool holo_can_seek(Relation index, const IndexInfo *info)
{
    Form_pg_index form = index->rd_index;
    return index->rd_rel->relam == BTREE_AM_OID && form->indisunique && form->indimmediate &&
           form->indisvalid && info->ii_ReadyForInserts && info->ii_Expressions == NIL &&
           info->ii_Predicate == NIL;
}

void holo_seeker_bind(HoloSeeker *seeker, int column, AttrNumber source, Oid type)
{
    seeker->columns[column] = source;
    seeker->column_count = column + 1;
    holo_key_set_type(&seeker->key, column, type, CurrentMemoryContext);
    seeker->is_integer = seeker->key.columns[0].stored_width >= (int)sizeof(int32) &&
                         !(seeker->index->rd_indoption[0] & INDOPTION_DESC);
}

void holo_seeker_init(HoloSeeker *seeker, Relation index)
{
    seeker->index = seeker->key.index = index;
    seeker->leaf = InvalidBuffer;
    seeker->key.count = IndexRelationGetNumberOfKeyAttributes(index);
    const AttrNumber *columns = index->rd_index->indkey.values;
    for (int i = 0; i < seeker->key.count; i++) {
        seeker->key.columns[i].type = InvalidOid;
        holo_seeker_bind(seeker, i, columns[i], index->rd_opcintype[i]);
    }
    seeker->column_count = IndexRelationGetNumberOfAttributes(index);
    memcpy(seeker->columns, columns, seeker->column_count * sizeof *columns);

    /* Every index made since PostgreSQL 12 orders a key's entries by TID. */
    bool orders_by_tid;
    _bt_metaversion(index, &orders_by_tid, &seeker->equals_by_bytes);
}

bool holo_seeker_aim(HoloSeeker *seeker, TupleTableSlot *row)
{
    bool has_null = false;
    for (int i = 0; i < seeker->column_count; i++)
        seeker->values[i] = slot_getattr(row, seeker->columns[i], &seeker->nulls[i]);
    for (int i = 0; i < seeker->key.count; i++) {
        holo_key_set_value(&seeker->key, i, seeker->values[i]);
        has_null |= seeker->nulls[i];
    }
    return !has_null;
}

/* Above 0 if the key comes after an entry, or lies to the right of a pivot. */
static inline int compare(HoloSeeker *seeker, Page page, int offset)
{
    IndexTuple entry = holo_entry_at(page, (OffsetNumber)offset);
    if (seeker->is_integer && !IndexTupleHasNulls(entry)) {
        int64 sought = DatumGetInt64(seeker->key.columns[0].value);
        int64 stored = holo_entry_integer(seeker, entry);
        if (sought != stored)
            return sought > stored ? 1 : -1;
    }
    return BTreeTupleIsPivot(entry) ? -holo_key_compare_pivot(&seeker->key, entry)
                                    : -holo_key_compare(&seeker->key, entry);
}

typedef struct Search {
    HoloSeeker *seeker;
    Page page;
} Search;

static inline bool is_before_key(void *context, int offset)
{
    const Search *search = context;
    return compare(search->seeker, search->page, offset) > 0;
}

/* The first entry from `low` on that is not below the key. */
static OffsetNumber search(HoloSeeker *seeker, Page page, int low, int guess)
{
    return (OffsetNumber)holo_search(low, PageGetMaxOffsetNumber(page) + 1, guess, is_before_key,
                                     &(Search){seeker, page});
}

/* Above 0 if the key lies to the right of the page, and 0 if it may lie there too. */
static int compare_with_page(HoloSeeker *seeker, Page page)
{
    BTPageOpaque links = BTPageGetOpaque(page);
    if (P_IGNORE(links))
        return 1;
    return P_RIGHTMOST(links) ? -1 : compare(seeker, page, P_HIKEY);
}

static BlockNumber child_of(HoloSeeker *seeker, Page page)
{
    OffsetNumber after =
        search(seeker, page, P_FIRSTDATAKEY(BTPageGetOpaque(page)) + 1, HOLO_NO_GUESS);
    return BTreeTupleGetDownLink(holo_entry_at(page, after - 1));
}

BlockNumber holo_seeker_child(HoloSeeker *seeker, Page page)
{
    return compare_with_page(seeker, page) < 0 ? child_of(seeker, page) : InvalidBlockNumber;
}

Buffer holo_seeker_move(const HoloSeeker *seeker, Buffer from, BlockNumber block)
{
    if (BufferIsValid(from))
        _bt_relbuf(seeker->index, from);
    Buffer buffer = holo_page_pin_counted(seeker->index, block);
    _bt_lockbuf(seeker->index, buffer, BT_READ);
    _bt_checkpage(seeker->index, buffer);
    return buffer;
}

void holo_seeker_bound(HoloSeeker *seeker)
{
    Page page = BufferGetPage(seeker->leaf);
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    seeker->first = seeker->end =
        search(seeker, page, P_FIRSTDATAKEY(BTPageGetOpaque(page)), seeker->first);
    while (seeker->end <= last && compare(seeker, page, seeker->end) == 0)
        seeker->end++;
}

bool holo_seeker_descend(HoloSeeker *seeker, ItemPointerData start)
{
    Buffer buffer = ItemPointerIsValid(&start)
                        ? holo_seeker_move(seeker, InvalidBuffer, ItemPointerGetBlockNumber(&start))
                        : holo_btree_root(seeker->index);
    seeker->first = start.ip_posid;
    while (BufferIsValid(buffer)) {
        Page page = BufferGetPage(buffer);
        BTPageOpaque links = BTPageGetOpaque(page);
        int side = compare_with_page(seeker, page);
        if (side < 0 && P_ISLEAF(links)) {
            seeker->leaf = buffer;
            holo_seeker_bound(seeker);
            return true;
        }
        if (side == 0 || (side > 0 && P_RIGHTMOST(links))) {
            _bt_relbuf(seeker->index, buffer);
            break;
        }
        BlockNumber next = side > 0 ? links->btpo_next : child_of(seeker, page);
        buffer = holo_seeker_move(seeker, buffer, next);
    }
    return false;
}

/* Keys leave a page only to the right, and our snapshot keeps a deleted one from being reused. */
bool holo_seeker_relock(HoloSeeker *seeker)
{
    _bt_lockbuf(seeker->index, seeker->leaf, BT_WRITE);
    if (compare_with_page(seeker, BufferGetPage(seeker->leaf)) >= 0) {
        holo_seeker_unlock(seeker);
        return false;
    }
    holo_seeker_bound(seeker);
    return true;
}

void holo_seeker_unlock(const HoloSeeker *seeker)
{
    _bt_unlockbuf(seeker->index, seeker->leaf);
}

void holo_seeker_release(HoloSeeker *seeker)
{
    if (BufferIsValid(seeker->leaf))
        ReleaseBuffer(seeker->leaf);
    seeker->leaf = InvalidBuffer;
}

bool holo_seeker_visit(const HoloSeeker *seeker, bool (*visit)(void *context, ItemPointerData tid),
                       void *context)
{
    Page page = BufferGetPage(seeker->leaf);
    for (OffsetNumber offset = seeker->end - 1; offset >= seeker->first; offset--) {
        if (ItemIdIsDead(PageGetItemId(page, offset)))
            continue;
        IndexTuple entry = holo_entry_at(page, offset);
        bool is_list = BTreeTupleIsPosting(entry);
        const ItemPointerData *tids = is_list ? BTreeTupleGetPosting(entry) : &entry->t_tid;
        for (int i = is_list ? BTreeTupleGetNPosting(entry) - 1 : 0; i >= 0; i--)
            if (visit(context, tids[i]))
                return true;
    }
    return false;
}

IndexTuple holo_seeker_entry(HoloSeeker *seeker)
{
    return index_form_tuple(RelationGetDescr(seeker->index), seeker->values, seeker->nulls);
}

static bool would_split(IndexTuple list, IndexTuple entry)
{
    return BTreeTupleIsPosting(list) &&
           (!ItemPointerIsValid(&entry->t_tid) ||
            (ItemPointerCompare(&entry->t_tid, BTreeTupleGetHeapTID(list)) >= 0 &&
             ItemPointerCompare(&entry->t_tid, BTreeTupleGetMaxHeapTID(list)) <= 0));
}

bool holo_seeker_is_full(const HoloSeeker *seeker, IndexTuple entry)
{
    return MAXALIGN(IndexTupleSize(entry)) > PageGetFreeSpace(BufferGetPage(seeker->leaf));
}

bool holo_seeker_has_room(const HoloSeeker *seeker, IndexTuple entry)
{
    Page page = BufferGetPage(seeker->leaf);
    for (OffsetNumber offset = seeker->first; offset < seeker->end; offset++)
        if (would_split(holo_entry_at(page, offset), entry))
            return false;
    return IndexTupleSize(entry) <= LARGEST_ENTRY && !holo_seeker_is_full(seeker, entry) &&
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

void holo_seeker_add(const HoloSeeker *seeker, IndexTuple entry)
{
    Page page = BufferGetPage(seeker->leaf);
    OffsetNumber offset = seeker->first;
    while (offset < seeker->end &&
           ItemPointerCompare(BTreeTupleGetHeapTID(holo_entry_at(page, offset)), &entry->t_tid) < 0)
        offset++;

    START_CRIT_SECTION();
    if (PageAddItem(page, (void *)entry, MAXALIGN(IndexTupleSize(entry)), offset, false, false) ==
        InvalidOffsetNumber)
        elog(PANIC, "could not add an entry to index \"%s\"",
             RelationGetRelationName(seeker->index));
    MarkBufferDirty(seeker->leaf);
    if (RelationNeedsWAL(seeker->index))
        log_entry(seeker->leaf, offset, entry);
    END_CRIT_SECTION();
}
