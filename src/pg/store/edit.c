#include "pg/store/edit.h"

#include "access/heapam_xlog.h"
#include "access/visibilitymap.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "miscadmin.h"

#include "core/lake/cache.h"
#include "pg/compat/store.h"
#include "pg/store/fault.h"
#include "pg/store/page.h"

/* These numbers are stored. */
#define HOLO_RMGR_ID 187
#define HOLO_XLOG_EDIT 0x00
#define HOLO_XLOG_FORGET 0x10

/* A block's data in a record is a series of these, each followed by its bytes. */
typedef struct Patch {
    uint16 offset;
    uint16 length;
} Patch;

static void apply_patches(Page page, bool is_fresh, const char *patches, size_t length)
{
    if (is_fresh)
        memset(page, 0, BLCKSZ);
    for (const char *end = patches + length; patches < end;) {
        Patch patch;
        memcpy(&patch, patches, sizeof patch);
        memcpy(page + patch.offset, patches + sizeof patch, patch.length);
        patches += sizeof patch + patch.length;
    }
}

void holo_edit_begin(HoloEdit *edit, Relation relation)
{
    edit->relation = relation;
    edit->conflict = InvalidTransactionId;
    edit->is_locked = false;
    edit->page_count = 0;
}

static void add_buffer(HoloEdit *edit, Buffer buffer, BlockNumber block, bool is_borrowed)
{
    Assert(edit->page_count < HOLO_EDIT_PAGES && !edit->is_locked);
    HoloEditPage *page = &edit->pages[edit->page_count++];
    page->buffer = buffer;
    page->block = block;
    page->is_borrowed = is_borrowed;
    page->is_fresh = false;
    page->length = 0;
}

Buffer holo_edit_take(HoloEdit *edit, Buffer buffer)
{
    for (int i = 0; i < edit->page_count; i++)
        if (edit->pages[i].buffer == buffer) {
            ReleaseBuffer(buffer);
            return buffer;
        }
    add_buffer(edit, buffer, BufferGetBlockNumber(buffer), false);
    return buffer;
}

Buffer holo_edit_add(HoloEdit *edit, BlockNumber block)
{
    return holo_edit_take(edit, holo_page_pin(edit->relation, block));
}

Buffer holo_edit_add_visibility(HoloEdit *edit, BlockNumber logical)
{
    static Buffer recent;
    static BlockNumber recent_block;
    bool is_pinned =
        holo_fork_pin_recent(edit->relation, VISIBILITYMAP_FORKNUM, recent_block, recent);
    Buffer buffer = is_pinned ? recent : InvalidBuffer;
    visibilitymap_pin(edit->relation, logical, &buffer);
    recent = buffer;
    recent_block = BufferGetBlockNumber(buffer);
    add_buffer(edit, buffer, InvalidBlockNumber, false);
    return buffer;
}

static uint64 lock_rank(const HoloEditPage *page)
{
    return page->block == InvalidBlockNumber ? 0 : (uint64)page->block + 1;
}

void holo_edit_lock(HoloEdit *edit)
{
    const HoloEditPage *order[HOLO_EDIT_PAGES];
    for (int i = 0; i < edit->page_count; i++) {
        int place = i;
        for (; place > 0 && lock_rank(order[place - 1]) > lock_rank(&edit->pages[i]); place--)
            order[place] = order[place - 1];
        order[place] = &edit->pages[i];
    }
    for (int i = 0; i < edit->page_count; i++)
        LockBuffer(order[i]->buffer, BUFFER_LOCK_EXCLUSIVE);
    edit->is_locked = true;
}

void holo_edit_borrow(HoloEdit *edit, Relation relation, Buffer buffer)
{
    holo_edit_begin(edit, relation);
    add_buffer(edit, buffer, BufferGetBlockNumber(buffer), true);
    edit->is_locked = true;
}

static HoloEditPage *page_holding(HoloEdit *edit, const void *target)
{
    for (int i = 0; i < edit->page_count; i++)
        if ((uintptr_t)target - (uintptr_t)BufferGetPage(edit->pages[i].buffer) < BLCKSZ)
            return &edit->pages[i];
    elog(ERROR, "write outside the pages of an edit");
}

void holo_edit_write(HoloEdit *edit, const void *target, const void *data, size_t length)
{
    Assert(edit->is_locked);
    HoloEditPage *page = page_holding(edit, target);
    size_t offset = (const char *)target - BufferGetPage(page->buffer);
    if (offset + length > BLCKSZ || page->length + sizeof(Patch) + length > sizeof page->patches)
        elog(ERROR, "edit overflows its page");
    Patch patch = {(uint16)offset, (uint16)length};
    memcpy(page->patches + page->length, &patch, sizeof patch);
    memcpy(page->patches + page->length + sizeof patch, data, length);
    page->length += sizeof patch + length;
}

void holo_edit_change(HoloEdit *edit, const void *target, const void *data, size_t length)
{
    const char *old = target;
    const char *new = data;
    size_t start = 0;
    while (start < length && old[start] == new[start])
        start++;
    while (length > start && old[length - 1] == new[length - 1])
        length--;
    if (length > start)
        holo_edit_write(edit, old + start, new + start, length - start);
}

void holo_edit_format(HoloEdit *edit, Buffer buffer, LocationIndex lower, LocationIndex upper,
                      LocationIndex special)
{
    PageHeaderData header = {
        .pd_lower = lower,
        .pd_upper = upper,
        .pd_special = special,
        .pd_pagesize_version = BLCKSZ | PG_PAGE_LAYOUT_VERSION,
    };
    page_holding(edit, BufferGetPage(buffer))->is_fresh = true;
    holo_edit_write(edit, BufferGetPage(buffer), &header, SizeOfPageHeaderData);
}

static void log_pages(HoloEdit *edit, HoloEditPage **pages, int count)
{
    XLogBeginInsert();
    XLogRegisterData((char *)&edit->conflict, sizeof edit->conflict);
    for (int i = 0; i < count; i++) {
        /* The visibility map's bits lie where a standard page has its hole. */
        uint8 layout = pages[i]->block != InvalidBlockNumber ? REGBUF_STANDARD : 0;
        XLogRegisterBuffer(i, pages[i]->buffer,
                           layout | (pages[i]->is_fresh ? REGBUF_WILL_INIT : 0));
        XLogRegisterBufData(i, pages[i]->patches, pages[i]->length);
    }
    XLogRecPtr position = XLogInsert(HOLO_RMGR_ID, HOLO_XLOG_EDIT);
    for (int i = 0; i < count; i++)
        PageSetLSN(BufferGetPage(pages[i]->buffer), position);
}

void holo_edit_commit(HoloEdit *edit)
{
    HoloEditPage *changed[HOLO_EDIT_PAGES];
    int count = 0;
    for (int i = 0; i < edit->page_count; i++)
        if (edit->pages[i].length > 0)
            changed[count++] = &edit->pages[i];

    START_CRIT_SECTION();
    for (int i = 0; i < count; i++) {
        HoloEditPage *page = changed[i];
        apply_patches(BufferGetPage(page->buffer), page->is_fresh, page->patches, page->length);
        MarkBufferDirty(page->buffer);
    }
    if (count > 0 && RelationNeedsWAL(edit->relation))
        log_pages(edit, changed, count);
    END_CRIT_SECTION();
    holo_edit_cancel(edit);
    if (count > 0)
        holo_fault_after_step();
}

void holo_edit_cancel(HoloEdit *edit)
{
    for (int i = 0; i < edit->page_count; i++) {
        if (edit->pages[i].is_borrowed)
            continue;
        if (edit->is_locked)
            LockBuffer(edit->pages[i].buffer, BUFFER_LOCK_UNLOCK);
        ReleaseBuffer(edit->pages[i].buffer);
    }
    edit->page_count = 0;
}

static TransactionId conflict_of(XLogReaderState *record)
{
    TransactionId conflict;
    memcpy(&conflict, XLogRecGetData(record), sizeof conflict);
    return conflict;
}

static Buffer redo_block(XLogReaderState *record, uint8 id)
{
    bool is_fresh = (XLogRecGetBlock(record, id)->flags & BKPBLOCK_WILL_INIT) != 0;

    /* The visibility map grows with no record of it. */
    bool is_visibility = XLogRecGetBlock(record, id)->forknum == VISIBILITYMAP_FORKNUM;
    ReadBufferMode mode = is_visibility ? RBM_ZERO_ON_ERROR : RBM_NORMAL;
    Buffer buffer;
    if (is_fresh)
        buffer = XLogInitBufferForRedo(record, id);
    else if (XLogReadBufferForRedoExtended(record, id, mode, false, &buffer) != BLK_NEEDS_REDO)
        return buffer;
    if (is_visibility && PageIsNew(BufferGetPage(buffer)))
        PageInit(BufferGetPage(buffer), BLCKSZ, 0);

    Size length;
    const char *patches = XLogRecGetBlockData(record, id, &length);
    apply_patches(BufferGetPage(buffer), is_fresh, patches, length);
    PageSetLSN(BufferGetPage(buffer), record->EndRecPtr);
    MarkBufferDirty(buffer);
    return buffer;
}

/* A deleted object's rows must leave the caches of standbys too. */
static void log_forget(HoloCacheName object)
{
    XLogBeginInsert();
    XLogRegisterData((char *)&object, sizeof object);
    XLogSetAsyncXactLSN(XLogInsert(HOLO_RMGR_ID, HOLO_XLOG_FORGET));
}

static bool is_forget(uint8 info)
{
    return (info & ~XLR_INFO_MASK) == HOLO_XLOG_FORGET;
}

static void redo(XLogReaderState *record)
{
    if (is_forget(XLogRecGetInfo(record))) {
        HoloCacheName object;
        memcpy(&object, XLogRecGetData(record), sizeof object);
        holo_cache_forget(object);
        return;
    }
    uint8 type = XLogRecGetInfo(record) & ~XLR_INFO_MASK;
    int count = XLogRecMaxBlockId(record) + 1;
    if (type != HOLO_XLOG_EDIT || count > HOLO_EDIT_PAGES)
        elog(PANIC, "unknown holo WAL record of type %u", type);

    if (InHotStandby && TransactionIdIsValid(conflict_of(record))) {
        HoloLocator locator;
        XLogRecGetBlockTag(record, 0, &locator, NULL, NULL);
        holo_resolve_conflict(conflict_of(record), locator);
    }

    /* All stay locked to the end, so that a standby's readers see the edit whole. */
    Buffer buffers[HOLO_EDIT_PAGES];
    for (int id = 0; id < count; id++)
        buffers[id] = redo_block(record, id);
    for (int id = 0; id < count; id++)
        if (BufferIsValid(buffers[id]))
            UnlockReleaseBuffer(buffers[id]);
}

static void describe(StringInfo text, XLogReaderState *record)
{
    if (!is_forget(XLogRecGetInfo(record)))
        appendStringInfo(text, "conflict %u", conflict_of(record));
}

static const char *identify(uint8 info)
{
    return (info & ~XLR_INFO_MASK) == HOLO_XLOG_EDIT ? "EDIT" : is_forget(info) ? "FORGET" : NULL;
}

/* Heap's mask suits every kind of page, but misses the free space that sealing has covered. */
static void mask(char *page, BlockNumber block)
{
    PageHeader header = (PageHeader)page;
    if (header->pd_prune_xid == HOLO_SEALED_MARK) {
        header->pd_upper = BLCKSZ;
        for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--)
            if (ItemIdIsNormal(PageGetItemId(page, offset)))
                header->pd_upper = Min(header->pd_upper, PageGetItemId(page, offset)->lp_off);
    }
    heap_mask(page, block);
}

void holo_wal_init(void)
{
    static RmgrData manager = {
        .rm_name = "holo",
        .rm_redo = redo,
        .rm_desc = describe,
        .rm_identify = identify,
        .rm_mask = mask,
    };
    RegisterCustomRmgr(HOLO_RMGR_ID, &manager);
    holo_cache.announce_deletion = log_forget;
    holo_fault_init();
}
