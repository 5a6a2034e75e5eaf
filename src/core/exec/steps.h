/* The small operators. Every argument must outlive its operator. */
#pragma once

#include "core/exec/row_store.h"

/* The start of an operator that has the phases and lanes of its source. */
typedef struct HoloRelay {
    HoloOperator self;
    HoloOperator *source;
    HoloExprList exprs;
    HoloLanes lanes;
} HoloRelay;

/* The rest of its `size` is zeroed. It opens and advances by the two functions below. */
void *holo_relay_create(size_t size, HoloOperator *source, HoloChunk *(*next)(HoloOperator *, int));
void holo_relay_open(HoloOperator *self);
bool holo_relay_advance(HoloOperator *self);

/* The rows of a plan's tables that pass its conditions, with the tables' columns. */
HoloOperator *holo_scan_operator(HoloQueryRun *run, const HoloPlan *plan, HoloProfile *profile);

/* The rows that pass, with the same columns. */
HoloOperator *holo_filter_operator(HoloOperator *source, HoloExprList conditions);

typedef struct HoloNarrower {
    /* May drop any of the chunk's rows from its selection. */
    void (*narrow)(struct HoloNarrower *self, HoloChunk *chunk, int lane);
} HoloNarrower;

/* The same, for a test that is not an expression. */
HoloOperator *holo_narrowing_operator(HoloOperator *source, HoloNarrower *narrower);

/* The same rows with other columns, each computed only for the rows that it is read for. */
HoloOperator *holo_compute_operator(HoloOperator *source, HoloExprList columns);

/*
 * Each row once for each list of columns. The last `constant_count` lists, which are not all of
 * them, read no column: each makes just one row, even of an empty source.
 */
HoloOperator *holo_expand_operator(HoloOperator *source, const HoloExprList *variants,
                                   uint32_t count, uint32_t constant_count);

/* Up to `limit` rows, after the first `offset`. */
HoloOperator *holo_limit_operator(HoloOperator *source, uint64_t offset, uint64_t limit);

/* The rows of each source. Their columns must agree. */
HoloOperator *holo_union_operator(HoloQueryRun *run, HoloOperator **sources, uint32_t count);

/* The plan's columns, for each group that passes HAVING. */
HoloOperator *holo_aggregate_operator(HoloOperator *source, const HoloAggregatePlan *plan);

/* The rows of a sealed store, which `fetch` gives when the operator opens. If one lane wrote them,
 * they keep their order. */
HoloOperator *holo_store_operator(HoloQueryRun *run, const HoloRowStore *(*fetch)(void *argument),
                                  void *argument);

/* Outputs for the host to read. They keep the order of an operator with one lane. */
HoloResult *holo_result_of(HoloOperator *source, HoloExprList outputs);
