/* The order of a set of rows under a list of sort keys. */
#pragma once

#include "core/vector/vector.h"

/*
 * The rows' numbers in stable sorted order, or NULL if they are in order already. The columns are
 * flat, and keys[i].column indexes them.
 */
const uint32_t *holo_sort_rows(const HoloVector *columns, const HoloSortKey *keys,
                               uint32_t key_count, HoloArena *arena);
