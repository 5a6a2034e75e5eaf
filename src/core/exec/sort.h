/* All the rows of an operator, in order. Ties keep the order of a source that has one lane. */
#pragma once

#include "core/exec/row_store.h"

typedef struct HoloSorted {
    HoloRowStore *store;
    uint32_t count;
    uint32_t *ids;

    /* The first key in which each row differs from the one before it, counted from 1; or 0. */
    uint16_t *breaks;
    HoloArena arena;
} HoloSorted;

/* Drains the source, and sorts the plan's outputs by its sort keys. */
HoloSorted holo_sort(HoloOperator *source, const HoloPlan *plan);
void holo_sorted_free(HoloSorted *sorted);

/* Some rows of a store, which are gathered only as they are read. */
typedef struct HoloSortedBatch {
    HoloBatch batch;
    const HoloRowStore *store;
    const uint32_t *ids;
} HoloSortedBatch;

HoloSortedBatch holo_sorted_batch(const HoloSorted *sorted, uint32_t first, uint32_t count);

/* A column of any number of rows, flat. */
HoloVector holo_sorted_column(const HoloSorted *sorted, uint32_t column, uint32_t first,
                              uint32_t count, HoloArena *arena);

/* A plan's outputs in the order of its sort keys, in one lane. It may stop after `limit` rows. */
HoloOperator *holo_sort_operator(HoloOperator *source, const HoloPlan *plan);
