/* A stable, parallel sort by one criterion at a time. Each orders only what those before left tied.
 */
#pragma once

#include "core/codec/merge_sort.h"
#include "core/exec/pipeline.h"

typedef struct HoloSorter {
    HoloQueryRun *run;
    uint32_t count;
    HoloRadixItem *items; /* whose indexes the caller fills in */
    HoloRadixItem *spare;

    /* The mark of the criterion that parted each item from the one before it, or 0. */
    uint16_t *breaks;
    _Atomic bool has_ties;
} HoloSorter;

/* `breaks` is zeroed, and has room for `count`. */
HoloSorter *holo_sorter_create(HoloQueryRun *run, uint32_t count, uint16_t *breaks,
                               HoloArena *arena);

/* On the host's thread, outside any job. `mark` is not 0. */
void holo_sorter_refine(HoloSorter *sorter, const HoloCriterion *criterion, uint16_t mark);

/* Whether an item is tied with a neighbour. */
static inline bool holo_sorter_is_tied(const HoloSorter *sorter, uint32_t place)
{
    return (place > 0 && sorter->breaks[place] == 0) ||
           (place + 1 < sorter->count && sorter->breaks[place + 1] == 0);
}
