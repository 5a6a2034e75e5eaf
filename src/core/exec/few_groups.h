/*
 * Counts and exact sums for a handful of groups. Adding row by row would wait on the same few
 * states, so each group's rows are first totalled with SIMD.
 */
#pragma once

#include "core/exec/group_store.h"

/* As holo_accumulate, for groups of this store. Returns false, and does nothing, unless it pays. */
bool holo_accumulate_few(HoloGroupStore *store, const HoloAccumulator *accumulator,
                         const HoloGroup *groups, const HoloVector *values);
