/* Finding rows in runs, and which snapshots see a run. */
#pragma once

#include "pg/store/store.h"

typedef struct HoloPosition {
    const HoloPart *part;
    uint32 row;
} HoloPosition;

static inline bool holo_run_is_load(const HoloRun *run)
{
    return run->chunk_count == 0;
}

static inline HoloRowId holo_load_first_id(const HoloRun *load)
{
    return holo_row_id(load->ranges[0].start, FirstOffsetNumber);
}

static inline uint32 holo_part_vectors(const HoloPart *part)
{
    return (part->rows + HOLO_VECTOR_ROWS - 1) / HOLO_VECTOR_ROWS;
}

/* The rows of one of a part's vectors whose bits are clear in `hidden`, which may be NULL. */
void holo_part_select(const HoloPart *part, uint32 vector_index, const uint64 *hidden,
                      HoloSelection *rows);

/* The part's delete vector, or NULL. It covers whole vectors. */
const uint64 *holo_part_dead(const HoloPart *part);

static inline size_t holo_part_bitmap_size(const HoloPart *part)
{
    return (size_t)holo_part_vectors(part) * HOLO_VECTOR_WORDS * sizeof(uint64);
}

/* The run that has a logical block, or NULL. */
const HoloRun *holo_run_of_block(HoloManifest *manifest, BlockNumber block);

/*
 * Finds a row that is not in a delete vector, by its own id or its HOT root's. `own`, unless NULL,
 * receives its own offset.
 */
bool holo_run_find(HoloManifest *manifest, const HoloRun *run, HoloRowId id, HoloPosition *position,
                   OffsetNumber *own);

/* Visits every id under which holo_run_find finds a row. */
void holo_run_visit_ids(HoloManifest *manifest, const HoloRun *run,
                        void (*visitor)(void *context, HoloRowId id), void *context);

/*
 * Whether a snapshot sees the run's rows inserted. Fills in a dirty snapshot, and reports a
 * serializable conflict.
 */
bool holo_run_is_visible(Relation relation, const HoloRun *run, Snapshot snapshot);

/* HEAPTUPLE_LIVE, HEAPTUPLE_INSERT_IN_PROGRESS, or HEAPTUPLE_DEAD for an aborted load. */
HTSV_Result holo_run_fate(const HoloRun *run);

int holo_compare_row_ids(const void *left, const void *right);
