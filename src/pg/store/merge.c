#include "pg/store/merge.h"

#include "utils/memutils.h"

#include "pg/store/publish.h"
#include "pg/store/recode.h"

/* The background rewrites a run once this share of its rows is dead. */
#define DEAD_SHARE 0.2

/* It merges this many small runs, or fewer if they fill half a segment. */
#define MERGE_FAN_IN 4

/* holo.compact leaves a run alone if its segments are this full on average. */
#define FULL_ENOUGH 0.75

/* Without a clustering key, it rewrites this many segments' worth at a time. */
#define SEGMENTS_PER_RUN 16

static double live_share(const HoloPart *part)
{
    return (double)(part->rows - part->dead_rows) / part->rows;
}

/* How many segments a run's live rows would fill. */
static double weight_of(const HoloRun *run)
{
    double weight = 0;
    for (const HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
        double fill = (double)part->rows / HOLO_SEGMENT_ROWS;
        if (fill < FULL_ENOUGH) {
            const HoloSegment *segment = holo_blob_segment(part->data);
            uint64 bytes = 0;
            for (uint32 i = 0; i < holo_segment_columns(segment); i++)
                bytes += holo_segment_summary(segment, i)->plain_bytes;
            fill = Max(fill, (double)bytes / HOLO_STAGE_BYTES);
        }
        weight += fill * live_share(part);
    }
    return weight;
}

static double dead_share(const HoloRun *run)
{
    double rows = 0;
    double dead = 0;
    for (const HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
        rows += part->rows;
        dead += part->dead_rows;
    }
    return dead / rows;
}

void holo_merge_runs(Relation relation, List *runs, HoloOutlet *outlet, HoloPace pace)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo merge", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    HoloAllocator allocator = holo_allocator_open(relation, pace);
    holo_meta_expect_garbage(relation);

    HoloBuilder *builder = holo_builder_create(&allocator);
    holo_builder_set_outlet(builder, outlet);
    ListCell *cell;
    foreach (cell, runs) {
        const HoloRun *run = lfirst(cell);
        for (uint32 i = 0; i < run->part_count; i++)
            holo_builder_add_part(builder, &run->parts[i]);
    }
    HoloRun *merged = holo_builder_finish(builder);
    holo_publish(&allocator, &(HoloChange){.removed = runs,
                                           .added = merged != NULL ? list_make1(merged) : NIL});

    holo_allocator_close(&allocator);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(context);
}

static bool is_mergeable(const HoloRun *run, bool is_cold)
{
    return run->is_frozen && holo_run_has_cold_parts(run) == is_cold;
}

/*
 * The neighbours from `first` on that fit in one segment, if they are worth merging. None may make
 * up most of the result, so that a row is rewritten only a logarithmic number of times.
 */
static List *small_runs_from(List *runs, int first, bool is_cold)
{
    List *group = NIL;
    double total = 0;
    double largest = 0;
    ListCell *cell;
    for_each_from (cell, runs, first) {
        HoloRun *run = lfirst(cell);
        double weight = is_mergeable(run, is_cold) ? weight_of(run) : 2;
        if (total + weight > 1)
            break;
        total += weight;
        largest = Max(largest, weight);
        group = lappend(group, run);
    }
    bool is_enough = list_length(group) >= (total > 0.5 ? 2 : MERGE_FAN_IN);
    bool is_cheap = total < 1.0 / 64;
    return is_enough && (is_cheap || largest <= 0.75 * total) ? group : NIL;
}

static bool merge_step(Relation relation, bool is_cold, HoloOutlet *outlet, HoloPace pace)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    List *group = NIL;
    for (int i = 0; group == NIL && i < list_length(manifest->runs); i++) {
        HoloRun *run = list_nth(manifest->runs, i);
        group = small_runs_from(manifest->runs, i, is_cold);
        if (group == NIL && is_mergeable(run, is_cold) && dead_share(run) >= DEAD_SHARE)
            group = list_make1(run);
    }
    if (group != NIL)
        holo_merge_runs(relation, group, outlet, pace);
    holo_manifest_release(manifest);
    return group != NIL;
}

bool holo_merge_step(Relation relation, HoloPace pace)
{
    return merge_step(relation, false, NULL, pace) || holo_convert_step(relation, pace);
}

bool holo_merge_cold_step(Relation relation, HoloOutlet *outlet, HoloPace pace)
{
    return merge_step(relation, true, outlet, pace);
}

static bool has_waste(Relation relation, const HoloRun *run)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    for (const HoloPart *part = run->parts; part < run->parts + run->part_count; part++) {
        const HoloSegment *segment = holo_blob_segment(part->data);
        for (int i = 0; i < Min(descriptor->natts, (int)holo_segment_columns(segment)); i++)
            if (TupleDescAttr(descriptor, i)->attisdropped &&
                holo_segment_summary(segment, i)->null_count < part->rows)
                return true;
    }
    return dead_share(run) > 0;
}

/* One run by itself is rewritten only if that would change it. */
static void merge_group(Relation relation, List *group, uint32 sort_hash, HoloOutlet *outlet)
{
    if (list_length(group) == 1) {
        const HoloRun *run = linitial(group);
        if (!has_waste(relation, run) && (sort_hash == 0 || run->sort_hash == sort_hash))
            return;
    }
    if (group != NIL)
        holo_merge_runs(relation, group, outlet, NULL);
}

void holo_merge_all(Relation relation, HoloOutlet *outlet)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    uint32 sort_hash = holo_sort_hash(relation);
    List *group = NIL;
    double total = 0;
    ListCell *cell;
    foreach (cell, manifest->runs) {
        HoloRun *run = lfirst(cell);
        double weight = weight_of(run);

        /* Order alone is no reason to fetch a cold run. */
        bool is_to_sort = sort_hash != 0 && !holo_run_has_cold_parts(run);
        bool joins = run->is_frozen && (is_to_sort || has_waste(relation, run) ||
                                        weight < FULL_ENOUGH * run->part_count);
        if (joins) {
            group = lappend(group, run);
            total += weight;
        }

        /* Only neighbours are merged, which keeps the order of arrival. */
        if (sort_hash == 0 && (!joins || total >= SEGMENTS_PER_RUN - 1)) {
            merge_group(relation, group, sort_hash, outlet);
            group = NIL;
            total = 0;
        }
    }
    merge_group(relation, group, sort_hash, outlet);
    holo_manifest_release(manifest);
    while (holo_convert_step(relation, NULL))
        continue;
}
