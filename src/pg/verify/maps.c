/* Checks of the maps, and of the memtable pages and anchors that they lead to. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/base/bits.h"
#include "pg/bridge/host.h"
#include "pg/store/chain.h"
#include "pg/store/map.h"
#include "pg/store/memtable.h"
#include "pg/store/reader.h"
#include "pg/store/vacancy.h"
#include "pg/verify/verifier.h"

typedef struct Keys {
    HoloMap map;
    MemoryContext context;
    List *list; /* of OIDs */
} Keys;

static void add_key(void *subject, uint32 key, const void *entry pg_attribute_unused())
{
    Keys *keys = subject;
    MemoryContext previous = MemoryContextSwitchTo(keys->context);
    keys->list = lappend_oid(keys->list, key);
    MemoryContextSwitchTo(previous);
}

static const char *list_keys(HoloVerifier *verifier, void *subject)
{
    Keys *keys = subject;
    holo_map_visit(verifier->relation, keys->map, add_key, keys);
    return NULL;
}

static uint32 owner_of(const HoloVerifier *verifier, BlockNumber physical)
{
    uint32 owner;
    holo_map_get(verifier->relation, HOLO_MAP_OWNERS, physical, &owner);
    return owner;
}

static HoloPageEntry entry_of(const HoloVerifier *verifier, BlockNumber logical)
{
    HoloPageEntry entry;
    holo_map_get(verifier->relation, HOLO_MAP_PAGES, logical, &entry);
    return entry;
}

/* NULL if the item has none. */
static HeapTupleHeader tuple_at(Page page, OffsetNumber offset)
{
    ItemId item = PageGetItemId(page, offset);
    return ItemIdIsNormal(item) ? (HeapTupleHeader)PageGetItem(page, item) : NULL;
}

/* The tuple's header is sound. */
static bool has_sound_values(TupleDesc descriptor, HeapTupleHeader tuple, uint32 length)
{
    int count = HeapTupleHeaderGetNatts(tuple);
    if (count > descriptor->natts)
        return false;
    const char *data = (const char *)tuple;
    size_t next = tuple->t_hoff;
    for (int i = 0; i < count; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        if ((tuple->t_infomask & HEAP_HASNULL) && att_isnull(i, tuple->t_bits))
            continue;
        if (next >= length)
            return false;
        next = att_align_pointer(next, attribute->attalign, attribute->attlen, data + next);
        if (attribute->attlen == -1 && VARATT_IS_EXTERNAL(data + next) &&
            VARTAG_EXTERNAL(data + next) != VARTAG_ONDISK)
            return false;
        next = att_addlength_pointer(next, attribute->attlen, data + next);
    }
    return next == length;
}

/* Only a tuple that is known to be committed must fit the table's columns. */
static const char *check_values(HoloVerifier *verifier)
{
    Page page = verifier->page.data;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--) {
        HeapTupleHeader tuple = tuple_at(page, offset);
        if (tuple != NULL && (holo_page_is_sealed(page) || HeapTupleHeaderXminCommitted(tuple)) &&
            !has_sound_values(RelationGetDescr(verifier->relation), tuple,
                              ItemIdGetLength(PageGetItemId(page, offset))))
            return psprintf("the values of item %u do not fit the table's columns", offset);
    }
    return NULL;
}

static const char *check_page_entry(HoloVerifier *verifier, void *subject)
{
    BlockNumber logical = *(BlockNumber *)subject;
    HoloPageEntry entry = entry_of(verifier, logical);
    if (entry.physical == 0 && entry.flushed_epoch == 0)
        return NULL;
    if (logical >= holo_meta_read(verifier->relation).next_block)
        return psprintf("it has logical block %u, which the metapage says is unused", logical);
    if (verifier->has_sound_map[HOLO_MAP_OWNERS] &&
        owner_of(verifier, entry.physical) != logical + 1)
        return psprintf("logical block %u leads to block %u, which does not lead back", logical,
                        entry.physical);

    HoloManifest *manifest = verifier->manifest;
    if (manifest != NULL && holo_run_of_block(manifest, logical) != NULL &&
        holo_memtable_physical(manifest, logical) != 0)
        return psprintf("logical block %u is both in the memtable and in a run", logical);
    return NULL;
}

static const char *check_memtable_page(HoloVerifier *verifier, void *subject)
{
    HoloPageEntry entry = entry_of(verifier, *(BlockNumber *)subject);
    if (entry.physical == 0)
        return NULL;
    const char *problem = holo_verify_page(verifier, entry.physical);
    if (problem != NULL)
        return problem;
    Page page = verifier->page.data;
    if (PageIsNew(page))
        return "the page is zeroed";
    if (holo_page_kind(page) < HOLO_PAGE_EMPTY)
        return "the page is of another kind";
    if (entry.flushed_epoch != 0 && !holo_page_is_sealed(page))
        return "the page is flushed, but not sealed";
    return check_values(verifier);
}

static const char *check_owner_entry(HoloVerifier *verifier, void *subject)
{
    BlockNumber physical = *(BlockNumber *)subject;
    uint32 owner = owner_of(verifier, physical);
    if (owner == 0 || owner == HOLO_OWNER_ANCHORS ||
        entry_of(verifier, owner - 1).physical == physical)
        return NULL;
    return psprintf("block %u leads to logical block %u, which does not lead back", physical,
                    owner - 1);
}

static const char *check_anchor_page(HoloVerifier *verifier, void *subject)
{
    BlockNumber block = *(BlockNumber *)subject;
    if (owner_of(verifier, block) == HOLO_OWNER_ANCHORS)
        return holo_verify_page_of_kind(verifier, block, HOLO_PAGE_ANCHORS);
    PageInit(verifier->page.data, BLCKSZ, 0);
    return NULL;
}

/* An invalid TID if the row has no anchor. */
static ItemPointerData find_anchor(const HoloVerifier *verifier, HoloChainKind kind,
                                   ItemPointerData row)
{
    HeapTupleData anchor;
    Buffer buffer = holo_chain_find(verifier->relation, kind, &row, &anchor);
    if (BufferIsValid(buffer))
        UnlockReleaseBuffer(buffer);
    else
        ItemPointerSetInvalid(&anchor.t_self);
    return anchor.t_self;
}

/* An anchor's note of where its row lay counts for as long as that part exists. */
static bool is_misplaced(const HoloManifest *manifest, HoloReader *reader,
                         const HoloAnchorHeader *header, ItemPointerData row)
{
    uint32 part_row = holo_anchor_part_row(header, row.ip_posid);
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (part->serial != header->part_serial)
            continue;
        if (part_row >= part->rows)
            return true;
        holo_reader_seek(reader, (HoloPosition){part, part_row});
        return holo_reader_identity(reader, HOLO_IDS_ID) != holo_row_id_of(&row);
    }
    return false;
}

static const char *check_anchors(HoloVerifier *verifier, void *subject)
{
    const char *problem = check_anchor_page(verifier, subject);
    if (problem != NULL)
        return problem;
    HoloReader *reader = holo_reader_create(RelationGetDescr(verifier->relation),
                                            holo_context_memory(CurrentMemoryContext));
    Page page = verifier->page.data;
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--) {
        HeapTupleHeader tuple = tuple_at(page, offset);
        if (tuple == NULL)
            continue;
        const HoloAnchorHeader *header = holo_anchor_header(tuple);
        HoloOffsets covered = holo_anchor_rows(tuple);
        OffsetNumber rows[HOLO_BLOCK_ROWS];
        int count = holo_offsets_list(&covered, rows);
        if (count == 0)
            return psprintf("anchor %u names an impossible row", offset);
        for (int i = 0; i < count; i++) {
            ItemPointerData row = holo_tid(ItemPointerGetBlockNumber(&header->row), rows[i]);
            ItemPointerData found = find_anchor(verifier, holo_anchor_kind(header), row);
            if (ItemPointerGetBlockNumberNoCheck(&found) != verifier->block ||
                found.ip_posid != offset)
                return psprintf("the map does not lead to anchor %u", offset);
            if (verifier->has_sound_ids && is_misplaced(verifier->manifest, reader, header, row))
                return psprintf("anchor %u points to another row than its own", offset);
        }
    }
    return NULL;
}

/* Looking for an anchor that the map promises, and that is not there, raises an error. */
static const char *check_anchor_entry(HoloVerifier *verifier, void *subject)
{
    for (uint32 offset = FirstOffsetNumber; offset <= HOLO_BLOCK_ROWS; offset++)
        for (HoloChainKind kind = 0; kind < HOLO_CHAIN_KINDS; kind++)
            find_anchor(verifier, kind, holo_tid(*(BlockNumber *)subject, offset));
    return NULL;
}

static void count_anchor_page(void *count, uint32 block pg_attribute_unused(), const void *owner)
{
    *(uint32 *)count += *(const uint32 *)owner == HOLO_OWNER_ANCHORS;
}

static void count_vacancy(void *count, BlockNumber block pg_attribute_unused())
{
    ++*(uint32 *)count;
}

/* The counts cannot be compared while the metapage changes. */
static const char *check_counts(HoloVerifier *verifier, void *unused pg_attribute_unused())
{
    Relation relation = verifier->relation;
    verifier->block = HOLO_META_BLOCK;
    HoloMeta before = holo_meta_read(relation);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    uint32 memtable_pages = holo_memtable_list(manifest).count;
    holo_manifest_release(manifest);
    uint32 anchor_pages = 0;
    holo_map_visit(relation, HOLO_MAP_OWNERS, count_anchor_page, &anchor_pages);
    uint32 vacancies = 0;
    holo_vacancies_visit(relation, count_vacancy, &vacancies);
    bool has_sound_tail =
        before.anchor_tail == 0 || owner_of(verifier, before.anchor_tail) == HOLO_OWNER_ANCHORS;

    HoloMeta after = holo_meta_read(relation);
    if (memcmp((const char *)&before, (const char *)&after, sizeof before) != 0)
        return NULL;
    if (memtable_pages != after.memtable_pages || anchor_pages != after.anchor_pages ||
        vacancies != after.vacant_blocks + after.leaving_blocks)
        return psprintf(
            "its counts are not the maps' %u memtable pages, %u anchor pages and %u vacancies",
            memtable_pages, anchor_pages, vacancies);
    return has_sound_tail ? NULL : "its page for new anchors is no anchor page";
}

/* A check is left out if it would only stumble over damage that has been named. */
void holo_verify_maps(HoloVerifier *verifier)
{
    static const char *const names[HOLO_MAP_COUNT] = {
        [HOLO_MAP_PAGES] = "page map",
        [HOLO_MAP_OWNERS] = "owner map",
        [HOLO_MAP_ANCHORS] = "anchor map",
        [HOLO_MAP_VACANCIES] = "vacancy map",
    };
    bool *is_sound = verifier->has_sound_map;
    bool is_all_sound = verifier->has_sound_ids;
    for (HoloMap map = 0; map < HOLO_MAP_COUNT; map++) {
        Keys keys = {map, CurrentMemoryContext, NIL};
        is_sound[map] = holo_verify(verifier, names[map], list_keys, &keys);
        is_all_sound &= is_sound[map];
        verifier->keys[map] = keys.list;
    }

    holo_verify_each(verifier, names[HOLO_MAP_PAGES], check_page_entry, HOLO_MAP_PAGES);
    holo_verify_each(verifier, "memtable page", check_memtable_page, HOLO_MAP_PAGES);
    if (is_sound[HOLO_MAP_PAGES])
        holo_verify_each(verifier, names[HOLO_MAP_OWNERS], check_owner_entry, HOLO_MAP_OWNERS);
    if (holo_verify_each(verifier, "anchor page", check_anchor_page, HOLO_MAP_OWNERS) &&
        is_sound[HOLO_MAP_ANCHORS]) {
        holo_verify_each(verifier, "anchor page", check_anchors, HOLO_MAP_OWNERS);
        holo_verify_each(verifier, names[HOLO_MAP_ANCHORS], check_anchor_entry, HOLO_MAP_ANCHORS);
    }
    if (is_all_sound) {
        holo_verify(verifier, "metapage", check_counts, NULL);
        holo_verify_blocks(verifier);
    }
}

static bool has_committed_tuple(Page page)
{
    for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--) {
        HeapTupleHeader tuple = tuple_at(page, offset);
        if (tuple != NULL && HeapTupleHeaderXminCommitted(tuple))
            return true;
    }
    return false;
}

/*
 * Even a free page must be readable, or the write that is given it fails. A failure can leave an
 * open page unmapped, but only with tuples that never commit.
 */
static const char *check_other_page(HoloVerifier *verifier, void *subject)
{
    BlockNumber block = *(BlockNumber *)subject;
    const char *problem = holo_verify_page(verifier, block);
    Page page = verifier->page.data;
    if (problem == NULL && verifier->has_sound_map[HOLO_MAP_OWNERS] &&
        holo_page_kind(page) == HOLO_PAGE_OPEN && has_committed_tuple(page) &&
        owner_of(verifier, block) == 0)
        return "the page has rows, but is in no map";
    return problem;
}

void holo_verify_other_pages(HoloVerifier *verifier)
{
    for (BlockNumber block = 0; block < verifier->size; block++)
        if (!holo_bit(verifier->checked, block))
            holo_verify(verifier, "page", check_other_page, &block);
}
