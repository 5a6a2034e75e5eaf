/*
 * What the engine runs: scan, filter, optionally aggregate, optionally keep the top rows, project.
 * A plan is immutable, and outlives its query.
 */
#pragma once

#include "core/exec/aggregate_kind.h"
#include "core/exec/table.h"
#include "core/expr/evaluate.h"

typedef struct HoloExprList {
    const HoloExpr **items;
    uint32_t count;
} HoloExprList;

/* Two keys are equal when their bits or bytes are. */
typedef struct HoloGroupKey {
    const HoloExpr *expr;
    unsigned bits; /* a HOLO_INT fits this many, with its sign */
} HoloGroupKey;

typedef struct HoloAggregate {
    HoloAggregateKind kind;
    const HoloExpr *argument; /* NULL to count rows */
    const HoloExpr *filter;   /* or NULL */
    HoloGroupKey distinct;    /* the argument as a key; its `expr` is NULL without DISTINCT */
    HoloOrder order;          /* for HOLO_LEAST and HOLO_GREATEST */
} HoloAggregate;

typedef struct HoloAggregatePlan {
    const HoloGroupKey *keys;
    uint32_t key_count;
    const HoloAggregate *aggregates;
    uint32_t aggregate_count;

    /*
     * The columns that HAVING and the outputs see. They are computed, only where wanted, from each
     * group's keys followed by two columns for each aggregate: its value, and, for counts and sums,
     * how many values it took.
     */
    HoloExprList columns;
    HoloExprList having;
} HoloAggregatePlan;

typedef struct HoloPlan {
    HoloTable **tables;
    uint32_t table_count;
    uint32_t column_count;

    /* One that can fail sees only rows that passed all before it. */
    HoloExprList conditions;

    const HoloAggregatePlan *aggregate; /* or NULL */
    HoloExprList outputs;

    /* If there are sort keys, which name outputs, the result is the first `limit` rows in order. */
    const HoloSortKey *sort_keys;
    uint32_t sort_key_count;
    uint64_t limit;
} HoloPlan;
