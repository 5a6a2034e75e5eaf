/*
 * Evaluating expressions on batches.
 *
 * Kernels compute the common cases. A row that a kernel declines, as one that overflows, goes to
 * PostgreSQL's own function through holo_host_call: so rare answers and all errors are its own.
 * Only the selected rows are evaluated, and a branch only on the rows that take it.
 */
#pragma once

#include "core/vector/vector.h"
#include "core/vector/zone.h"

/* Immutable, and shared by threads. */
typedef struct HoloExpr HoloExpr;

HoloType holo_expr_type(const HoloExpr *expr);

/* Whether it is a bare column of the batch, and which. */
bool holo_expr_is_column(const HoloExpr *expr, uint32_t *column);

/* False only if no row can make it raise an error. */
bool holo_expr_can_fail(const HoloExpr *expr);

typedef enum HoloVerdict {
    HOLO_NO_ROWS,
    HOLO_SOME_ROWS,
    HOLO_ALL_ROWS,
} HoloVerdict;

/* For which rows a condition is true, judged from zones alone. Safe on threads. */
HoloVerdict holo_expr_judge(const HoloExpr *condition, HoloZones *zones);

/*
 * One thread's state for any number of expressions over one kind of batch. It remembers results
 * within a batch, and by dictionary entry across batches. It may be used again after it raised.
 */
typedef struct HoloEvaluator HoloEvaluator;

/* It lives in `arena`, and its buffers in the arena's HoloMemory. Cheap to create. */
HoloEvaluator *holo_evaluator_create(HoloArena *arena);

/* Moves to a batch, and ends the life of all earlier results. Returns the batch's arena. */
HoloArena *holo_evaluator_begin(HoloEvaluator *evaluator, HoloBatch *batch);

/* The value for each selected row, of which there is at least one. */
HoloVector holo_evaluate(HoloEvaluator *evaluator, const HoloExpr *expr, const HoloSelection *rows);

/* The same, but the result lasts only until the next such call, whose memory is then in the cache.
 */
HoloVector holo_evaluate_briefly(HoloEvaluator *evaluator, const HoloExpr *expr,
                                 const HoloSelection *rows);

/* Keeps the selected rows for which the condition is true. */
void holo_evaluate_filter(HoloEvaluator *evaluator, const HoloExpr *condition, HoloSelection *rows);
