/*
 * Sorting more rows than fit in memory. They are divided, in a temporary file, into ranges of their
 * keys that do fit, and the ranges come back in order, each to be sorted alone.
 */
#pragma once

#include "core/exec/row_store.h"

typedef struct HoloSortRanges HoloSortRanges;

/*
 * Takes over a store that has overflowed. `whole_keys` is as for
 * holo_sort, and `extra` as for the store.
 */
HoloSortRanges *holo_sort_ranges(HoloRowStore *store, const HoloSortKey *keys, uint32_t key_count,
                                 uint32_t whole_keys, size_t extra);

/*
 * Puts the next rows in the store, which has been freed of any before, seals it, and says whether
 * its rows are tied with those before. False if no rows are left; then the file is gone.
 */
bool holo_sort_ranges_next(HoloSortRanges *ranges, bool *is_tied);

/* Whether rows are left that agree in the whole keys with those in the store. */
bool holo_sort_ranges_go_on(const HoloSortRanges *ranges);
