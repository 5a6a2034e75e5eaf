/*
 * What a join's build side says about one key, for the scans under its probe side. A filter may let
 * any row pass, and does so until it is filled, and once it proves to drop few.
 */
#pragma once

#include "core/exec/row_store.h"

typedef struct HoloJoinFilter HoloJoinFilter;

HoloJoinFilter *holo_join_filter_create(HoloArena *arena);

/* A condition on a key of the probe side's rows. */
const HoloExpr *holo_join_filter_test(HoloJoinFilter *filter, const HoloExpr *key,
                                      HoloArena *arena);

/* On the host's thread. Its memory lies in `arena`, which must last while the test is used. */
void holo_join_filter_fill(HoloJoinFilter *filter, const HoloRowStore *store, uint32_t column,
                           HoloArena *arena);

/* A key for strings: an integer that is equal where their bytes are, and seldom elsewhere. */
const HoloExpr *holo_expr_digest(const HoloExpr *bytes, HoloArena *arena);
