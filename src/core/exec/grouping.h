/*
 * Groups rows by key on all workers, with accumulators in each group. Workers fill stores of their
 * own, and then merge them partition by partition. A worker that runs short of memory spills its
 * store and starts another.
 */
#pragma once

#include "core/exec/group_finder.h"
#include "core/exec/pipeline.h"

typedef struct HoloGrouping HoloGrouping;

HoloGrouping *holo_grouping_create(HoloQueryRun *run, const HoloGroupLayout *layout);

/*
 * The groups of some rows. They last until this worker's next call. Where the layout has no
 * accumulators, the groups are made, but the result means nothing.
 */
HoloRowGroups holo_grouping_find(HoloGrouping *grouping, int worker, const HoloVector *keys,
                                 uint32_t count, HoloArena *scratch);

/* Gives an accumulator each row's value, in any form. NULLs are left out. */
void holo_grouping_accumulate(HoloGrouping *grouping, int worker, uint32_t accumulator,
                              HoloRowGroups groups, HoloVector values, HoloArena *scratch);

/* The groups of the selected rows. */
HoloRowGroups holo_select_groups(HoloRowGroups groups, const HoloSelection *rows,
                                 HoloArena *scratch);

/* Finished groups. The columns are the keys, and then each accumulator's result and count. */
typedef struct HoloGroupBatch {
    HoloBatch batch;
    const HoloGroupLayout *layout;
    const HoloGroup *groups;
} HoloGroupBatch;

/* Once it has all its rows. Returns how many workers are worth reading its groups with. */
int holo_grouping_seal(HoloGrouping *grouping);

/* If so, the strings of a batch last only until the worker's next, and are not interned. */
bool holo_grouping_has_spilled(const HoloGrouping *grouping);

/* Merges as it goes, and hands out every group once. NULL at the end. */
HoloGroupBatch *holo_grouping_next(HoloGrouping *grouping, int worker);

/* Frees the groups. Their keys' strings may have gone on into another grouping. */
void holo_grouping_release(HoloGrouping *grouping, bool keeps_strings);
