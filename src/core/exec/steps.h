/* The small operators. Every argument must outlive its operator. */
#pragma once

#include "core/exec/row_store.h"

/* The rows of a plan's tables that pass its conditions, with the tables' columns. */
HoloOperator *holo_scan_operator(HoloQueryRun *run, const HoloPlan *plan, HoloProfile *profile);

/* The rows that pass, with the same columns. */
HoloOperator *holo_filter_operator(HoloOperator *source, HoloExprList conditions);

/* The same rows with other columns, each computed only for the rows that it is read for. */
HoloOperator *holo_compute_operator(HoloOperator *source, HoloExprList columns);

/* Up to `limit` rows, after the first `offset`. */
HoloOperator *holo_limit_operator(HoloOperator *source, uint64_t offset, uint64_t limit);

/* The rows of each source. Their columns must agree. */
HoloOperator *holo_union_operator(HoloQueryRun *run, HoloOperator **sources, uint32_t count);

/* The plan's columns, for each group that passes HAVING. */
HoloOperator *holo_aggregate_operator(HoloOperator *source, const HoloAggregatePlan *plan);

/* A plan's outputs for the first `limit` rows in the order of its sort keys, in one lane. */
HoloOperator *holo_sort_operator(HoloOperator *source, const HoloPlan *plan);

/* The rows of a sealed store, which `fetch` gives when the operator opens. */
HoloOperator *holo_store_operator(HoloQueryRun *run, const HoloRowStore *(*fetch)(void *argument),
                                  void *argument);

/* Outputs for the host to read. They keep the order of an operator with one lane. */
HoloResult *holo_result_of(HoloOperator *source, HoloExprList outputs);
