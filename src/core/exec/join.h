/* Every kind of join. One side is stored and indexed by its keys, and the other flows past it. */
#pragma once

#include "core/exec/join_bounds.h"
#include "core/exec/join_filter.h"
#include "core/exec/join_table.h"

/* Which rows of one side come out by themselves, with NULL for the other side's columns. */
typedef enum HoloKept {
    HOLO_KEEP_NONE,
    HOLO_KEEP_MATCHED,
    HOLO_KEEP_UNMATCHED,
    HOLO_KEEP_MARKED, /* all, with whether each matched in the last column; for the probe side */
} HoloKept;

typedef struct HoloJoinSide {
    HoloOperator *source;
    HoloExprList columns; /* over the source's */
    const uint32_t *keys; /* those of `columns` that must be equal as words, and not NULL */
    HoloKept kept;
} HoloJoinSide;

/* Its columns are the probe side's, the build side's, and the mark. */
typedef struct HoloJoinPlan {
    HoloJoinSide probe;
    HoloJoinSide build;
    uint32_t key_count; /* 0 for a cross join */
    HoloExprList conditions;
    HoloJoinBound *bounds; /* that the conditions imply */
    uint32_t bound_count;
    bool gives_pairs;

    /* As for IN, with one key: a row with no match is marked NULL if a NULL could have been one. */
    bool is_null_aware;

    HoloJoinFilter **filters; /* for each key, or NULL. Filled before the probe side opens. */
} HoloJoinPlan;

HoloOperator *holo_join_create(HoloQueryRun *run, const HoloJoinPlan *plan);
