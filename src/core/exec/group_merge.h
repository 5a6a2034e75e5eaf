/* Reducing lists of groups to one group for each key. */
#pragma once

#include "core/exec/group_store.h"

/* One worker's buffers, and the last merge's result. Starts zeroed. */
typedef struct HoloGroupMerge {
    HoloBuffer table;
    HoloBuffer result;
    HoloGroup *groups;
    size_t count;
} HoloGroupMerge;

/*
 * Finds the first group of each key in the lists, and adds the states of the later ones to it.
 * With a NULL `heap` it only counts, and changes no state.
 */
void holo_merge_groups(HoloGroupMerge *merge, const HoloGroupLayout *layout,
                       const HoloGroupList *const *lists, int list_count, HoloMemory *memory,
                       HoloArena *heap);
