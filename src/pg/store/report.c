#include "pg/store/report.h"

#include "pg/store/anchor.h"
#include "pg/store/space.h"

static int64 size_of(const HoloBlob *blob)
{
    return blob != NULL ? (int64)blob->bytes.size : 0;
}

/* A part's own ids and delete vector, and its share of the run's index. */
static int64 row_id_bytes(const HoloPart *part)
{
    const HoloRun *run = part->run;
    int64 bytes = size_of(part->ids) + size_of(part->dead);
    uint32 number = part - run->parts;
    for (uint32 i = number; i < run->chunk_count; i += run->part_count)
        bytes += size_of(run->chunks[i].blob);
    return bytes;
}

static int64 count_anchors(Relation relation)
{
    int64 count = 0;
    ListCell *cell;
    foreach (cell, holo_anchor_pages(relation)) {
        Buffer buffer = holo_page_read(relation, lfirst_oid(cell));
        Page page = BufferGetPage(buffer);
        if (holo_page_kind(page) == HOLO_PAGE_ANCHORS)
            for (OffsetNumber offset = PageGetMaxOffsetNumber(page); offset > 0; offset--) {
                HeapTupleData anchor;
                if (holo_page_tuple(relation, buffer, offset, &anchor))
                    count += holo_anchor_row_count(anchor.t_data);
            }
        UnlockReleaseBuffer(buffer);
    }
    return count;
}

void holo_report_table(Relation relation, HoloTableReport *report)
{
    *report = (HoloTableReport){0};
    if (!holo_store_exists(relation))
        return;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    int64 aborted_pages = 0;
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (holo_run_fate(part->run) == HEAPTUPLE_DEAD) {
            aborted_pages += holo_blob_pages(part->data->bytes.size);
            continue;
        }
        report->segments++;
        report->segment_rows += part->rows;
        report->dead_rows += part->dead_rows;
        report->column_bytes += size_of(part->data);
        report->row_id_bytes += row_id_bytes(part);
    }
    holo_manifest_release(manifest);

    report->anchors = count_anchors(relation);
    HoloMeta meta = holo_meta_read(relation);
    report->memtable_bytes = (int64)meta.memtable_pages * BLCKSZ;
    report->anchor_bytes = (int64)meta.anchor_pages * BLCKSZ;
    int64 used = holo_used_pages(relation) - aborted_pages;
    report->free_bytes = Max(0, RelationGetNumberOfBlocks(relation) - used) * BLCKSZ;
}

static const char *orientation_of(const HoloBlob *data)
{
    return data->layout == HOLO_LAYOUT_ROWS   ? "row"
           : data->layout == HOLO_LAYOUT_BOTH ? "row,column"
                                              : "column";
}

HoloSegmentReport *holo_report_segments(Relation relation, int *count)
{
    /* It stays pinned, and its segments open, until the transaction ends. */
    HoloManifest *manifest = holo_manifest_acquire(relation);
    HoloSegmentReport *reports = palloc(manifest->part_count * sizeof *reports);
    *count = 0;
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (holo_run_fate(part->run) == HEAPTUPLE_DEAD)
            continue;
        HoloSegmentReport *report = &reports[(*count)++];
        *report = (HoloSegmentReport){
            .rows = part->rows,
            .dead_rows = part->dead_rows,
            .column_bytes = size_of(part->data),
            .row_id_bytes = row_id_bytes(part),
            .orientation = orientation_of(part->data),
            .segment = holo_blob_segment(part->data),
            .data = part->data,
        };
        memcpy(report->id, &part->data->id, sizeof report->id);
    }
    return reports;
}
