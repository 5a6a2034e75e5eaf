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
    const HoloPlan *plan;
    struct HoloSortRanges *ranges; /* NULL if all the rows fit in memory */
} HoloSorted;

#define HOLO_ANY_BREAK UINT32_MAX

/*
 * Drains the source, and sorts the plan's outputs by its sort keys. Rows that do not fit in memory
 * come in several pieces, which break only where one of the first `whole_keys` keys changes.
 */
HoloSorted holo_sort(HoloOperator *source, const HoloPlan *plan, uint32_t whole_keys);

/* Frees a piece, and moves to the next. False if none is left. */
bool holo_sorted_advance(HoloSorted *sorted);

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

/* Whether a plan's limit is so small that a heap of its best rows is faster than a sort. */
bool holo_suits_heap(const HoloPlan *plan);

/* Those outputs for the host to read. */
HoloResult *holo_sorted_result(HoloOperator *source, const HoloPlan *plan);
