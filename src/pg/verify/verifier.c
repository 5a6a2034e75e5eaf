#include "pg/verify/verifier.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/base/bits.h"

/* A change under a check explains a problem once. An id that is used again could explain two. */
#define SIGHTINGS 3

static const char *lasting_problem(HoloVerifier *verifier, HoloCheck check, void *subject)
{
    const char *last = "";
    for (int sightings = 0; sightings < SIGHTINGS;) {
        CHECK_FOR_INTERRUPTS();
        verifier->object = NULL;
        verifier->block = InvalidBlockNumber;
        const char *problem = check(verifier, subject);
        if (problem == NULL)
            return NULL;
        sightings = strcmp(problem, last) == 0 ? sightings + 1 : 1;
        last = problem;
    }
    return last;
}

/* A block number far past the end of the file raises an error with no code of its own. */
static bool is_damage(int sqlstate)
{
    return sqlstate == ERRCODE_DATA_CORRUPTED || sqlstate == ERRCODE_INTERNAL_ERROR ||
           sqlstate == ERRCODE_IO_ERROR || sqlstate == ERRCODE_UNDEFINED_FILE;
}

static const char *run_guarded(HoloVerifier *verifier, HoloCheck check, void *subject)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    const char *volatile problem = NULL;
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        problem = lasting_problem(verifier, check, subject);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        ErrorData *error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
        if (!is_damage(error->sqlerrcode))
            ReThrowError(error);
        problem = error->message;
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return problem;
}

static void add_row(const HoloVerifier *verifier, const char *problem)
{
    const HoloPart *part = verifier->part;
    const char *object = verifier->object;
    BlockNumber block = verifier->block;
    Datum values[] = {
        ObjectIdGetDatum(verifier->shown),
        CStringGetTextDatum(verifier->structure),
        part != NULL ? PointerGetDatum(&part->data->id) : (Datum)0,
        Int64GetDatum(block),
        object != NULL ? CStringGetTextDatum(object) : (Datum)0,
        CStringGetTextDatum(problem),
    };
    bool nulls[] = {false, false, part == NULL, block == InvalidBlockNumber, object == NULL, false};
    tuplestore_putvalues(verifier->result->setResult, verifier->result->setDesc, values, nulls);
}

bool holo_verify(HoloVerifier *verifier, const char *structure, HoloCheck check, void *subject)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo check", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    verifier->structure = structure;
    const char *problem = run_guarded(verifier, check, subject);
    if (problem != NULL)
        add_row(verifier, problem);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
    return problem == NULL;
}

bool holo_verify_each(HoloVerifier *verifier, const char *structure, HoloCheck check, HoloMap map)
{
    bool is_sound = true;
    ListCell *cell;
    foreach (cell, verifier->keys[map])
        is_sound &= holo_verify(verifier, structure, check, &lfirst_oid(cell));
    return is_sound;
}

static bool has_sound_tuple(Page page, ItemId item, uint32 lowest)
{
    uint32 start = ItemIdGetOffset(item);
    uint32 length = ItemIdGetLength(item);
    if (start < lowest || start != MAXALIGN(start) || length < SizeofHeapTupleHeader ||
        start + length > ((PageHeader)page)->pd_special)
        return false;
    HeapTupleHeader tuple = (HeapTupleHeader)PageGetItem(page, item);
    int bitmap = tuple->t_infomask & HEAP_HASNULL ? BITMAPLEN(HeapTupleHeaderGetNatts(tuple)) : 0;
    return tuple->t_hoff >= SizeofHeapTupleHeader + bitmap && tuple->t_hoff <= length &&
           tuple->t_hoff == MAXALIGN(tuple->t_hoff);
}

static bool has_sound_target(Page page, ItemId redirect)
{
    OffsetNumber target = ItemIdGetRedirect(redirect);
    return target >= FirstOffsetNumber && target <= PageGetMaxOffsetNumber(page) &&
           ItemIdIsNormal(PageGetItemId(page, target));
}

/* No tuple may begin before `lowest`. */
static const char *check_items(Page page, uint32 lowest)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    if (((PageHeader)page)->pd_lower < SizeOfPageHeaderData || last > HOLO_BLOCK_ROWS)
        return "the page has an impossible number of items";
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(page, offset);
        if ((ItemIdIsNormal(item) && !has_sound_tuple(page, item, lowest)) ||
            (ItemIdIsRedirected(item) && !has_sound_target(page, item)))
            return psprintf("item %u is malformed", offset);
    }
    return NULL;
}

static const char *check_layout(Page page)
{
    PageHeader header = (PageHeader)page;
    if (PageIsNew(page))
        return NULL;
    if (PageGetPageSize(page) != BLCKSZ)
        return "the page's header is malformed";
    bool looks_full = header->pd_upper == header->pd_lower;
    if (header->pd_special == BLCKSZ)
        return holo_page_is_sealed(page) && !looks_full ? "the page is sealed, but offers room"
                                                        : check_items(page, header->pd_upper);

    const HoloPageTag *tag = holo_page_tag(page);
    bool has_anchors = tag->kind == HOLO_PAGE_ANCHORS;
    if (tag->kind < HOLO_PAGE_META || tag->kind >= HOLO_PAGE_EMPTY ||
        tag->version != HOLO_FORMAT_VERSION)
        return "the page's tag is malformed";
    if (!looks_full || (has_anchors ? header->pd_special != BLCKSZ - sizeof(HoloAnchorSpecial)
                                    : header->pd_special != HOLO_BODY_OFFSET ||
                                          header->pd_lower != HOLO_BODY_OFFSET))
        return "the page's header is malformed";
    if (!has_anchors)
        return NULL;
    uint32 upper = ((const HoloAnchorSpecial *)tag)->upper;
    return upper < header->pd_lower || upper > header->pd_special
               ? "the page's tag is malformed"
               : check_items(page, upper + sizeof(HoloAnchorHeader));
}

const char *holo_verify_page(HoloVerifier *verifier, BlockNumber block)
{
    verifier->block = block;
    if (block < verifier->size)
        holo_set_bit(verifier->checked, block);
    else if (block >= RelationGetNumberOfBlocks(verifier->relation))
        return "the page lies past the end of the file";

    Buffer buffer = ReadBufferExtended(verifier->relation, MAIN_FORKNUM, block, RBM_NORMAL,
                                       holo_bulk_strategy());
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    memcpy(verifier->page.data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    return check_layout(verifier->page.data);
}

const char *holo_verify_page_of_kind(HoloVerifier *verifier, BlockNumber block, HoloPageKind kind)
{
    const char *problem = holo_verify_page(verifier, block);
    if (problem != NULL || holo_page_kind(verifier->page.data) == kind)
        return problem;
    return PageIsNew(verifier->page.data) ? "the page is zeroed" : "the page is of another kind";
}
