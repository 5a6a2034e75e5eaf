/* A table as one snapshot sees it: which parts, less which rows, and which memtable pages. */
#pragma once

#include "pg/store/memtable.h"
#include "pg/store/run.h"

typedef struct HoloViewPart {
    const HoloPart *part;
    const uint64 *hidden; /* NULL for none */
} HoloViewPart;

typedef struct HoloView {
    HoloManifest *manifest;
    Snapshot snapshot;
    HoloViewPart *parts;
    uint32 part_count;
    HoloMemtable memtable;
    struct HoloMasks *masks;

    /* Two views that have the same number here, other than 0, show the same rows. */
    uint64 sameness;
} HoloView;

/*
 * Takes over the manifest's pin, which must be newer than the snapshot. With any snapshot but an
 * MVCC one, or none, only the rows that are dead to all are left out.
 */
void holo_view_open(HoloView *view, HoloManifest *manifest, Snapshot snapshot);
void holo_view_close(HoloView *view);

/* As holo_memtable_read, with anchors taken into account. */
void holo_view_read_page(const HoloView *view, HoloMemtablePage page, BufferAccessStrategy strategy,
                         HoloPageRows *rows, HoloSettled *settled);

/* Whether the view's snapshot agrees with the one that found some tuples settled. */
bool holo_view_shares(const HoloView *view, HoloSettled settled);

/* Whether a page has not changed since it had this LSN. */
bool holo_page_is_unchanged(Relation relation, BlockNumber block, XLogRecPtr lsn);
