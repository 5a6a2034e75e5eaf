/*
 * Sorting more rows than fit in memory. They are divided, in a temporary file, into ranges of their
 * keys that do fit, and the ranges come back in order, each to be sorted alone.
 */
#pragma once

#include "core/exec/row_store.h"

typedef struct HoloSortRanges HoloSortRanges;

/*
 * Takes the rows of a store that has overflowed, and leaves it empty. If `keeps_ties`, rows that
 * agree in all the keys come back together, however many they are. `extra` is as for the store.
 */
HoloSortRanges *holo_sort_ranges(HoloRowStore *store, const HoloSortKey *keys, uint32_t key_count,
                                 bool keeps_ties, size_t extra);

/* Fills and seals the empty store. False if no rows are left; then the file is gone. */
bool holo_sort_ranges_next(HoloSortRanges *ranges);
