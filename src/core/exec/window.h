/* Window functions that share their partitions, their order and their frame. */
#pragma once

#include "core/exec/operator.h"
#include "core/vector/array.h"

typedef enum HoloWindowKind {
    HOLO_ROW_NUMBER,
    HOLO_RANK,
    HOLO_DENSE_RANK,
    HOLO_PERCENT_RANK,
    HOLO_CUME_DIST,
    HOLO_NTILE,         /* into `number` buckets */
    HOLO_SHIFTED_VALUE, /* `number` rows on, times any `second`; NULL outside the partition */

    /* These read the frame. */
    HOLO_NTH_VALUE, /* by `number`, from 1 */
    HOLO_LAST_VALUE,
    HOLO_FRAME_AGGREGATE,

    /* These collect its values. */
    HOLO_CONCATENATION, /* with `second` before each but the first */
    HOLO_PACKED_VALUES, /* NULLs too, but for rows where any `second` is NULL */

    /* These need them in order. */
    HOLO_MODE,
    HOLO_DISCRETE_PERCENTILE,
    HOLO_CONTINUOUS_PERCENTILE,
} HoloWindowKind;

/* The value that lies a share of the way from one to another. It is called on threads. */
typedef HoloValue (*HoloBlend)(HoloValue from, HoloValue to, double share, HoloArena *arena);

/* Its expressions read the sort's outputs. Those of a function that picks a row are columns. */
typedef struct HoloWindowFunction {
    HoloWindowKind kind;
    const HoloExpr *argument; /* or NULL */
    const HoloExpr *second;   /* likewise */
    int64_t number;
    HoloAggregateKind aggregate;
    HoloOrder order;
    bool prefers_first; /* of equal extremes */

    bool is_once;       /* its frame is the partition, and all rows but the first get NULL */
    bool drops_repeats; /* of values that are in order, and have the same bits or bytes */
    const HoloElementType *elements; /* if the result is an array */
    HoloVector fractions;            /* flat */
    const HoloArray *shape;          /* of those, if they were an array */
    HoloBlend blend;

    /* Set if a constant is not valid. Raises the host's error, on its thread. */
    void (*refuse)(const struct HoloWindowFunction *self);
} HoloWindowFunction;

/* Calls any `refuse`, from any thread. */
void holo_check_constants(const HoloWindowFunction *function);

typedef enum HoloEdgeKind {
    HOLO_EDGE_UNBOUNDED,
    HOLO_EDGE_ROWS,
    HOLO_EDGE_GROUPS,
    HOLO_EDGE_DISTANCE, /* where `measure`, of integers or floats, has moved by `offset` */
    HOLO_EDGE_TARGET,   /* where it reaches the current row's `target` */
} HoloEdgeKind;

typedef struct HoloFrameEdge {
    HoloEdgeKind kind;
    HoloValue offset; /* with its sign. One of rows or groups is within 2^32 of 0. */
    const HoloExpr *target;
} HoloFrameEdge;

typedef enum HoloExclusion {
    HOLO_EXCLUDE_NOTHING,
    HOLO_EXCLUDE_ROW,
    HOLO_EXCLUDE_PEERS,
    HOLO_EXCLUDE_OTHER_PEERS,
} HoloExclusion;

typedef struct HoloWindowPlan {
    const HoloPlan *sort;
    uint32_t partition_count; /* of its first keys */
    HoloFrameEdge edges[2];   /* the start and the end */
    const HoloExpr *measure;  /* which is in the order of the last key; or NULL */
    HoloExclusion exclusion;
    const HoloWindowFunction *functions;
    uint32_t function_count;
    uint32_t top;     /* or 0. Rows of a later rank need not come out, or be counted. */
    bool keeps_order; /* and so has one lane */
} HoloWindowPlan;

/*
 * The sort's outputs, and then two columns for each function: its value and, for an aggregate, how
 * many values it took. An argument raises its error once the rows before the first frame that has
 * it have come out.
 */
HoloOperator *holo_window_operator(HoloOperator *source, const HoloWindowPlan *plan);
