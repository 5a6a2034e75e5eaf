/* All the rows of an operator, in order. Ties keep the order of a source that has one lane. */
#pragma once

#include "core/exec/row_store.h"

typedef struct HoloSorted {
    HoloRowStore *store;
    uint32_t count;
    uint32_t *ids;

    /* The first key in which each row differs from the one before it, counted from 1; or 0. */
    uint16_t *breaks;

    /* Of a piece of the rows. */
    bool goes_on;     /* the next starts with the same whole keys that this one ends with */
    bool starts_tied; /* in all keys, with the end of the one before */

    HoloArena arena;
    const HoloPlan *plan;
    struct HoloSortRanges *ranges; /* NULL if all the rows fit in memory */
} HoloSorted;

/*
 * Drains the source, and sorts the plan's outputs by its sort keys. Rows that do not fit in memory
 * come in several pieces. Those that agree in the first `whole_keys` keys share a piece, or else
 * have some to themselves.
 */
HoloSorted holo_sort(HoloOperator *source, const HoloPlan *plan, uint32_t whole_keys);

/* Frees a piece. The second also moves to the next, and is false if none is left. */
void holo_sorted_release(HoloSorted *sorted);
bool holo_sorted_advance(HoloSorted *sorted);

/* A plan's outputs in the order of its sort keys, in one lane. It may stop after `limit` rows. */
HoloOperator *holo_sort_operator(HoloOperator *source, const HoloPlan *plan);

/* Whether a plan's limit is so small that a heap of its best rows is faster than a sort. */
bool holo_suits_heap(const HoloPlan *plan);

/* Those outputs for the host to read. */
HoloResult *holo_sorted_result(HoloOperator *source, const HoloPlan *plan);
