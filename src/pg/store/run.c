#include "pg/store/run.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "storage/procarray.h"

#include "core/base/error.h"
#include "pg/store/id_index.h"

typedef struct HoloRoute {
    HoloExtent blocks;
    const HoloRun *run;
} HoloRoute;

int holo_compare_row_ids(const void *left, const void *right)
{
    HoloRowId first = *(const HoloRowId *)left;
    HoloRowId second = *(const HoloRowId *)right;
    return (first > second) - (first < second);
}

void holo_part_select(const HoloPart *part, uint32 vector_index, const uint64 *hidden,
                      HoloSelection *rows)
{
    holo_select_all(rows, Min(HOLO_VECTOR_ROWS, part->rows - vector_index * HOLO_VECTOR_ROWS));
    if (hidden != NULL)
        holo_selection_remove(rows, hidden + (size_t)vector_index * HOLO_VECTOR_WORDS);
}

const uint64 *holo_part_dead(const HoloPart *part)
{
    HoloBlob *blob = part->dead;
    if (blob == NULL)
        return NULL;
    if (blob->decoded == NULL) {
        void *bitmap = holo_alloc(&blob->arena, holo_part_bitmap_size(part));
        blob->bytes.read(&blob->bytes, 0, holo_part_bitmap_size(part), bitmap);
        blob->decoded = bitmap;
    }
    return blob->decoded;
}

static int compare_routes(const void *left, const void *right)
{
    BlockNumber first = ((const HoloRoute *)left)->blocks.start;
    BlockNumber second = ((const HoloRoute *)right)->blocks.start;
    return (first > second) - (first < second);
}

static void build_routes(HoloManifest *manifest)
{
    size_t count = 0;
    ListCell *cell;
    foreach (cell, manifest->runs)
        count += ((HoloRun *)lfirst(cell))->range_count;
    HoloRoute *routes = MemoryContextAllocHuge(manifest->context, count * sizeof *routes);
    count = 0;
    foreach (cell, manifest->runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; i < run->range_count; i++)
            routes[count++] = (HoloRoute){run->ranges[i], run};
    }
    qsort(routes, count, sizeof *routes, compare_routes);
    manifest->routes = routes;
    manifest->route_count = count;
}

const HoloRun *holo_run_of_block(HoloManifest *manifest, BlockNumber block)
{
    if (manifest->routes == NULL)
        build_routes(manifest);
    uint32 before;
    HOLO_COUNT_LEADING(before, manifest->route_count, manifest->routes[i].blocks.start <= block);
    if (before == 0)
        return NULL;
    const HoloRoute *route = &manifest->routes[before - 1];
    return block - route->blocks.start < route->blocks.count ? route->run : NULL;
}

static HoloPosition position_in(const HoloRun *run, uint32 stored)
{
    uint32 part = stored / HOLO_SEGMENT_ROWS;
    uint32 row = stored % HOLO_SEGMENT_ROWS;
    holo_check_stored(part < run->part_count && row < run->parts[part].rows, "row id index");
    return (HoloPosition){&run->parts[part], row};
}

static bool is_dead(HoloPosition position)
{
    return position.part->dead != NULL && holo_bit(holo_part_dead(position.part), position.row);
}

bool holo_run_find(HoloManifest *manifest, const HoloRun *run, HoloRowId id, HoloPosition *position,
                   OffsetNumber *own)
{
    HoloIndexEntry entry = {0};
    if (holo_run_is_load(run)) {
        *position = (HoloPosition){run->parts, (uint32)(id - holo_load_first_id(run))};
        if (position->row >= run->parts[0].rows)
            return false;
    } else if (holo_index_find(manifest->store, run, id, &entry)) {
        *position = position_in(run, entry.position);
    } else {
        return false;
    }
    if (own != NULL)
        *own = entry.own != 0 ? entry.own : holo_id_offset(id);
    return !is_dead(*position);
}

typedef struct Visit {
    const HoloRun *run;
    void (*visitor)(void *context, HoloRowId id);
    void *context;
} Visit;

static void visit_entry(void *context, HoloRowId id, HoloIndexEntry entry)
{
    const Visit *visit = context;
    if (!is_dead(position_in(visit->run, entry.position)))
        visit->visitor(visit->context, id);
}

void holo_run_visit_ids(HoloManifest *manifest, const HoloRun *run,
                        void (*visitor)(void *context, HoloRowId id), void *context)
{
    for (uint32 row = 0; holo_run_is_load(run) && row < run->parts[0].rows; row++)
        if (!is_dead((HoloPosition){run->parts, row}))
            visitor(context, holo_load_first_id(run) + row);
    if (!holo_run_is_load(run))
        holo_index_visit(manifest->store, run, visit_entry, &(Visit){run, visitor, context});
}

HTSV_Result holo_run_fate(const HoloRun *run)
{
    if (run->is_frozen)
        return HEAPTUPLE_LIVE;
    if (TransactionIdIsCurrentTransactionId(run->xmin) || TransactionIdIsInProgress(run->xmin))
        return HEAPTUPLE_INSERT_IN_PROGRESS;
    return TransactionIdDidCommit(run->xmin) ? HEAPTUPLE_LIVE : HEAPTUPLE_DEAD;
}

static bool mvcc_sees(Relation relation, const HoloRun *load, Snapshot snapshot)
{
    if (TransactionIdIsCurrentTransactionId(load->xmin))
        return load->cmin < snapshot->curcid;
    if (!XidInMVCCSnapshot(load->xmin, snapshot))
        return TransactionIdDidCommit(load->xmin);
    if (CheckForSerializableConflictOutNeeded(relation, snapshot) &&
        holo_run_fate(load) != HEAPTUPLE_DEAD)
        CheckForSerializableConflictOut(relation, SubTransGetTopmostTransaction(load->xmin),
                                        snapshot);
    return false;
}

bool holo_run_is_visible(Relation relation, const HoloRun *run, Snapshot snapshot)
{
    if (run->is_frozen || snapshot->snapshot_type == SNAPSHOT_ANY)
        return true;
    if (IsMVCCSnapshot(snapshot))
        return mvcc_sees(relation, run, snapshot);

    HTSV_Result fate = holo_run_fate(run);
    if (fate != HEAPTUPLE_INSERT_IN_PROGRESS || TransactionIdIsCurrentTransactionId(run->xmin))
        return fate != HEAPTUPLE_DEAD;
    if (snapshot->snapshot_type == SNAPSHOT_DIRTY)
        snapshot->xmin = run->xmin;
    return snapshot->snapshot_type != SNAPSHOT_SELF;
}
