/* Window functions that share their partitions, their order and their frame. */
#pragma once

#include "core/exec/operator.h"

#define HOLO_NO_COLUMN UINT32_MAX

typedef enum HoloWindowKind {
    HOLO_ROW_NUMBER,
    HOLO_RANK,
    HOLO_DENSE_RANK,
    HOLO_PERCENT_RANK,
    HOLO_CUME_DIST,
    HOLO_NTILE,         /* into `number` buckets */
    HOLO_SHIFTED_VALUE, /* `number` rows on, times any `distance`; NULL outside the partition */

    /* These read the frame. */
    HOLO_NTH_VALUE, /* by `number`, from 1 */
    HOLO_LAST_VALUE,
    HOLO_FRAME_AGGREGATE,

    /* Aggregates of whole partitions, which are NULL in all but one row of each. */
    HOLO_CONCATENATION,
    HOLO_PACKED_VALUES, /* NULLs too, but for rows where the column `presence` is NULL */
    HOLO_DISCRETE_PERCENTILE,
    HOLO_CONTINUOUS_PERCENTILE,
} HoloWindowKind;

typedef struct HoloPacker {
    /* On any thread. One value for some rows, at least one, of a flat vector. */
    HoloBytes (*pack)(const struct HoloPacker *self, const HoloVector *values, const uint32_t *rows,
                      uint32_t count, HoloArena *arena);
} HoloPacker;

typedef struct HoloWindowFunction {
    HoloWindowKind kind;
    uint32_t argument; /* a column, or HOLO_NO_COLUMN */
    uint32_t distance; /* likewise */
    int64_t number;
    HoloAggregateKind aggregate;
    HoloOrder order;
    bool prefers_first; /* of equal extremes */
    HoloValue constant; /* the delimiter or the fraction */
    bool drops_repeats; /* that are adjacent, and have the same bits or bytes */
    const HoloPacker *packer;
    uint32_t presence;
} HoloWindowFunction;

typedef enum HoloEdgeKind {
    HOLO_EDGE_UNBOUNDED,
    HOLO_EDGE_ROWS,
    HOLO_EDGE_GROUPS,
    HOLO_EDGE_VALUE, /* where `measure` reaches the current row's value of `column` */
} HoloEdgeKind;

typedef struct HoloFrameEdge {
    HoloEdgeKind kind;
    int64_t offset; /* negative if it precedes; within 2^32 of 0 */
    uint32_t column;
} HoloFrameEdge;

typedef struct HoloWindowPlan {
    const HoloPlan *sort;     /* whose outputs are the columns named here */
    uint32_t partition_count; /* of its first keys */
    HoloFrameEdge edges[2];   /* the start and the end */
    uint32_t measure;         /* a column of words that is in the order of the last key */
    const HoloWindowFunction *functions;
    uint32_t function_count;
    uint32_t top;     /* or 0. Rows of a later rank need not come out, or be counted. */
    bool keeps_order; /* and so has one lane */
} HoloWindowPlan;

/*
 * The sort's outputs, and then two columns for each function: its value and, for an aggregate, how
 * many values it took.
 */
HoloOperator *holo_window_operator(HoloOperator *source, const HoloWindowPlan *plan);
