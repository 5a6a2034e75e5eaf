/* A stable sort of numbered keys, whose ties a comparison may break. */
#pragma once

#include <stdbool.h>

#include "core/codec/radix.h"

/* Both functions are called on threads. */
typedef struct HoloCriterion {
    /* For a HoloSorter. Sets each item's key from its index. */
    void (*load)(const struct HoloCriterion *self, HoloRadixItem *items, uint32_t count);

    /* Optional. Orders two indexes that have the same key. */
    int (*compare)(const struct HoloCriterion *self, uint32_t left, uint32_t right);
} HoloCriterion;

static inline bool holo_precedes(const HoloCriterion *criterion, HoloRadixItem left,
                                 HoloRadixItem right)
{
    if (criterion->compare == NULL || left.key != right.key)
        return left.key < right.key;
    return criterion->compare(criterion, left.index, right.index) < 0;
}

typedef struct HoloRuns {
    const HoloRadixItem *left;
    const HoloRadixItem *left_end;
    const HoloRadixItem *right;
    const HoloRadixItem *right_end;
} HoloRuns;

/* The first `count` items of two sorted runs. */
void holo_merge_items(const HoloCriterion *criterion, HoloRuns runs, HoloRadixItem *out,
                      uint32_t count);

/* `spare` has room for `count` items. */
void holo_sort_items(const HoloCriterion *criterion, HoloRadixItem *items, HoloRadixItem *spare,
                     uint32_t count);
