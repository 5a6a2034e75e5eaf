/* What expressions are made of, for those who build or evaluate them. */
#pragma once

#include "core/expr/evaluate.h"

typedef enum HoloExprKind {
    HOLO_EXPR_COLUMN,
    HOLO_EXPR_CONSTANT,
    HOLO_EXPR_CALL,
    HOLO_EXPR_AND,
    HOLO_EXPR_OR,
    HOLO_EXPR_NOT,
    HOLO_EXPR_IS,      /* whether a boolean has one of the outcomes in `variant` */
    HOLO_EXPR_IS_NULL, /* of any type */
    HOLO_EXPR_CASE,    /* pairs of a condition and a result, then the default */
} HoloExprKind;

/* What evaluating a condition may come to. Sets of these are bit masks. */
enum {
    HOLO_FALSE = 1,
    HOLO_TRUE = 2,
    HOLO_UNKNOWN = 4,
    HOLO_FAILURE = 8,
};

/* Computes what a kernel declines. */
typedef struct HoloFallback {
    /* On the host's thread. No argument is coded. The result is flat. */
    HoloVector (*call)(struct HoloFallback *self, const HoloVector *arguments, uint32_t count,
                       HoloArena *arena);

    bool runs_queries; /* so its failure leaves work half done, and can never be ignored */

    /* Set by a call with no arguments, whose one row then stands for all later calls. */
    _Atomic(const HoloVector *) settled;
} HoloFallback;

typedef struct HoloCall HoloCall;

/* Where a node's constant was last looked for, by one evaluator. Starts zeroed. */
typedef struct HoloFinding {
    uint64_t identity;
    bool is_present;
    uint32_t code;
} HoloFinding;

/* A function over vectors; kernel.h has its side of the contract. */
typedef struct HoloKernel {
    void (*run)(HoloCall *call);

    /* Optional: answers from the codes of a first argument that is a column, or returns false. */
    bool (*run_on_codes)(HoloCall *call);

    /*
     * Optional, for a predicate that cannot fail: its outcomes for the values of one argument
     * within the zone's bounds. The others are constants. `filters` may be NULL.
     */
    unsigned (*judge)(const HoloExpr *expr, const HoloZone *zone, HoloZones *filters);

    /*
     * Optional, for a function of one integer and constants that needs no arena: whether it never
     * decreases from `min` to `max`, and declines nothing between them unless it declines one of
     * them.
     */
    bool (*rises)(const HoloExpr *expr, int64_t min, int64_t max);

    uint16_t cost;      /* roughly, in nanoseconds a row */
    bool is_predicate;  /* writes a bitmap */
    bool accepts_nulls; /* otherwise a NULL argument gives NULL */
} HoloKernel;

typedef struct HoloRange {
    int64_t min;
    int64_t max;
} HoloRange;

struct HoloExpr {
    HoloExprKind kind;
    HoloType type;
    uint32_t argument_count;
    const HoloExpr **arguments;
    uint32_t column;
    HoloVector constant;

    const HoloKernel *kernel; /* NULL if the fallback computes every row */
    int variant;              /* the kernel's to define, like `prepared` */
    const void *prepared;
    HoloFallback *fallback; /* NULL if the kernel never declines */
    bool reads_characters;  /* of UTF-8, so that rows with malformed text are declined for it */

    HoloRange range; /* of every value, for HOLO_INT */
    bool can_fail;   /* set for the node itself; holo_expr_finish adds its arguments */

    /* For HOLO_DECIMAL: every finite value is small and of scale 0. */
    bool is_whole;
    bool may_be_infinite; /* for those that are whole */

    /* Derived by holo_expr_finish. */
    uint32_t cost;
    bool has_calls;
    bool has_many_columns;
    const HoloExpr *sole_column; /* if it reads just one */
};

/* A node to fill in and finish. The arguments are copied. */
HoloExpr *holo_expr_create(HoloExprKind kind, HoloType type, const HoloExpr *const *arguments,
                           uint32_t count, HoloArena *arena);
const HoloExpr *holo_expr_finish(HoloExpr *expr);

const HoloExpr *holo_expr_column(HoloType type, uint32_t column, HoloRange range, HoloArena *arena);

/* `value` is NULL for SQL's NULL. What it points to is not copied. */
const HoloExpr *holo_expr_constant(HoloType type, const HoloValue *value, HoloArena *arena);

/* Whether it is a constant other than NULL, and which. */
bool holo_expr_value(const HoloExpr *expr, HoloValue *value);

/* The range of a signed integer of this many bytes. */
static inline HoloRange holo_range_of_width(int bytes)
{
    int64_t max = INT64_MAX >> (64 - 8 * bytes);
    return (HoloRange){-max - 1, max};
}

static inline bool holo_range_holds(HoloRange outer, HoloRange inner)
{
    return outer.min <= inner.min && inner.max <= outer.max;
}
