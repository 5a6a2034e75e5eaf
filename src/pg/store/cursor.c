#include "pg/store/cursor.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/bridge/host.h"

/* Each participant of a parallel scan decodes a part's dictionaries, so it takes several units. */
#define UNITS_PER_CLAIM 16

HoloCursor *holo_cursor_open(HoloManifest *manifest, Snapshot snapshot)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo cursor", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    HoloCursor *cursor = palloc0(sizeof *cursor);
    HoloView *view = &cursor->view;
    cursor->context = context;
    cursor->unit = -1;
    cursor->row.manifest = manifest;
    holo_view_open(view, manifest, snapshot);

    cursor->first_units = palloc0((view->part_count + 1) * sizeof(uint32));
    for (uint32 i = 0; i < view->part_count; i++)
        cursor->first_units[i + 1] =
            cursor->first_units[i] + holo_part_vectors(view->parts[i].part);
    cursor->unit_count = cursor->first_units[view->part_count] + view->memtable.count;
    if (view->memtable.count > (uint32)NBuffers / 4)
        cursor->strategy = GetAccessStrategy(BAS_BULKREAD);
    MemoryContextSwitchTo(previous);
    return cursor;
}

static void leave_unit(HoloCursor *cursor)
{
    if (BufferIsValid(cursor->row.buffer))
        ReleaseBuffer(cursor->row.buffer);
    cursor->row.buffer = InvalidBuffer;
    cursor->item_count = 0;
    cursor->has_roots = false;
}

void holo_cursor_rewind(HoloCursor *cursor)
{
    leave_unit(cursor);
    cursor->unit = -1;
    cursor->claimed_end = 0;
}

void holo_cursor_close(HoloCursor *cursor)
{
    leave_unit(cursor);
    holo_view_close(&cursor->view);
    MemoryContextDelete(cursor->context);
}

static void enter_vector(HoloCursor *cursor, uint32 unit)
{
    uint32 low = 0;
    for (uint32 high = cursor->view.part_count; high - low > 1;) {
        uint32 middle = low + (high - low) / 2;
        *(cursor->first_units[middle] <= unit ? &low : &high) = middle;
    }
    const HoloViewPart *part = &cursor->view.parts[low];
    uint32 vector_index = unit - cursor->first_units[low];
    HoloSelection rows;
    holo_part_select(part->part, vector_index, part->hidden, &rows);
    holo_selection_positions(&rows, cursor->items);
    cursor->item_count = (int)rows.count;
    cursor->row.place = HOLO_FLUSHED;
    cursor->row.position = (HoloPosition){part->part, vector_index * HOLO_VECTOR_ROWS};
}

static void enter_page(HoloCursor *cursor, HoloMemtablePage page)
{
    HoloPageRows rows;
    holo_view_read_page(&cursor->view, page, cursor->strategy, &rows, NULL);
    memcpy(cursor->items, rows.offsets, rows.count * sizeof(OffsetNumber));
    cursor->item_count = (int)rows.count;
    cursor->row.place = rows.is_sealed ? HOLO_SEALED : HOLO_OPEN;
    cursor->row.buffer = rows.buffer;
    cursor->row.tid = holo_tid(page.logical, FirstOffsetNumber);
    cursor->row.physical = holo_tid(page.physical, FirstOffsetNumber);
}

void holo_cursor_enter(HoloCursor *cursor, uint32 unit)
{
    CHECK_FOR_INTERRUPTS();
    leave_unit(cursor);
    uint32 first_page = cursor->first_units[cursor->view.part_count];
    if (unit < first_page)
        enter_vector(cursor, unit);
    else
        enter_page(cursor, cursor->view.memtable.pages[unit - first_page]);
    cursor->unit = unit;
    cursor->item = -1;
}

static void move_to(HoloCursor *cursor, HoloPosition position)
{
    cursor->row.position = position;
    if (position.part->ids == NULL) {
        cursor->row.tid = holo_id_tid(holo_load_first_id(position.part->run) + position.row);
        return;
    }
    if (cursor->identities == NULL)
        cursor->identities =
            holo_reader_create(RelationGetDescr(holo_manifest_relation(cursor->view.manifest)),
                               holo_context_memory(cursor->context));
    holo_reader_seek(cursor->identities, position);
    cursor->row.tid = holo_id_tid(holo_reader_identity(cursor->identities, HOLO_IDS_ID));
}

void holo_cursor_visit(HoloCursor *cursor, HoloPosition position)
{
    leave_unit(cursor);
    cursor->row.place = HOLO_FLUSHED;
    move_to(cursor, position);
}

bool holo_cursor_step_within(HoloCursor *cursor, int step)
{
    int next = cursor->item + step;
    if (next < 0 || next >= cursor->item_count)
        return false;
    cursor->item = next;
    HoloPosition position = cursor->row.position;
    if (cursor->row.place == HOLO_FLUSHED)
        move_to(cursor,
                (HoloPosition){position.part, position.row / HOLO_VECTOR_ROWS * HOLO_VECTOR_ROWS +
                                                  cursor->items[next]});
    else
        holo_row_set_offset(&cursor->row, cursor->items[next]);
    return true;
}

static int64 next_unit(HoloCursor *cursor, int step)
{
    if (cursor->shared_next == NULL)
        return cursor->unit < 0 && step < 0 ? (int64)cursor->unit_count - 1 : cursor->unit + step;
    if (cursor->unit + 1 < cursor->claimed_end)
        return cursor->unit + 1;
    int64 first = (int64)pg_atomic_fetch_add_u64(cursor->shared_next, UNITS_PER_CLAIM);
    cursor->claimed_end = first + UNITS_PER_CLAIM;
    return first;
}

bool holo_cursor_step(HoloCursor *cursor, int step)
{
    while (!holo_cursor_step_within(cursor, step)) {
        int64 unit = next_unit(cursor, step);
        if (unit < 0 || unit >= cursor->unit_count) {
            holo_cursor_rewind(cursor);
            return false;
        }
        holo_cursor_enter(cursor, unit);
        if (step < 0)
            cursor->item = cursor->item_count;
    }
    return true;
}

static OffsetNumber root_in_page(HoloCursor *cursor)
{
    /* A chain that grows meanwhile keeps its root, and a visible tuple is not pruned. */
    if (!cursor->has_roots)
        holo_memtable_roots(cursor->row.buffer, cursor->roots);
    cursor->has_roots = true;
    OffsetNumber root = cursor->roots[cursor->row.tid.ip_posid - 1];
    if (!OffsetNumberIsValid(root))
        holo_report_damage(holo_manifest_relation(cursor->view.manifest), "HOT chain",
                           BufferGetBlockNumber(cursor->row.buffer));
    return root;
}

ItemPointerData holo_cursor_root(HoloCursor *cursor)
{
    ItemPointerData tid = cursor->row.tid;
    OffsetNumber root = 0;
    if (cursor->row.place != HOLO_FLUSHED)
        root = root_in_page(cursor);
    else if (cursor->row.position.part->ids != NULL)
        root = (OffsetNumber)holo_reader_identity(cursor->identities, HOLO_IDS_ROOT);
    if (root != 0)
        tid.ip_posid = root;
    return tid;
}
