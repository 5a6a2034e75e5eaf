#include "core/expr/evaluate.h"

#include "core/base/hash.h"
#include "core/expr/call.h"
#include "core/expr/memo.h"
#include "core/expr/merge.h"

enum {
    /* A function of an integer that costs this much is dearer than looking its result up. */
    REMEMBERED_COST = 4,
    /* A condition that costs no more is computed for all rows rather than for most of them. */
    TRIVIAL_COST = 2,
};

/* What one evaluator keeps for one node. */
typedef struct Slot {
    const HoloExpr *expr;
    uint64_t batch;       /* that `rows` and `values` are of */
    uint64_t brief_batch; /* in which it was last computed and not kept */
    HoloVector values;
    HoloMemo *memo;
    HoloFinding finding;
    HoloJoinedLayout layout;
    HoloSelection rows;
} Slot;

struct HoloEvaluator {
    HoloArena *lasting;
    HoloArena arena;
    HoloArena brief; /* for one result at a time */
    HoloBatch *batch;
    uint64_t batch_number;

    Slot **slots; /* a hash table by node */
    uint32_t slot_capacity;
    uint32_t slot_count;

    /* Computes what memos lack, on batches of one column, and has no memos itself. */
    HoloEvaluator *inner;
    bool is_inner;
};

static void decide(HoloEvaluator *evaluator, const HoloExpr *expr, const HoloSelection *rows,
                   HoloTruth *truth);

HoloEvaluator *holo_evaluator_create(HoloArena *arena)
{
    HoloEvaluator *evaluator = HOLO_NEW(arena, HoloEvaluator);
    evaluator->lasting = arena;
    evaluator->arena = holo_arena(arena->memory);
    evaluator->brief = holo_arena(arena->memory);
    return evaluator;
}

HoloArena *holo_evaluator_begin(HoloEvaluator *evaluator, HoloBatch *batch)
{
    holo_arena_reset(&evaluator->arena);
    evaluator->batch = batch;
    evaluator->batch_number++;
    return &evaluator->arena;
}

static Slot **place_of(Slot **slots, uint32_t capacity, const HoloExpr *expr)
{
    uint32_t at = (uint32_t)holo_hash_word((uintptr_t)expr) & (capacity - 1);
    while (slots[at] != NULL && slots[at]->expr != expr)
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static void grow_slots(HoloEvaluator *evaluator)
{
    uint32_t capacity = HOLO_MAX(16, 4 * evaluator->slot_capacity);
    Slot **slots = HOLO_ZEROS(evaluator->lasting, Slot *, capacity);
    for (uint32_t i = 0; i < evaluator->slot_capacity; i++)
        if (evaluator->slots[i] != NULL)
            *place_of(slots, capacity, evaluator->slots[i]->expr) = evaluator->slots[i];
    evaluator->slots = slots;
    evaluator->slot_capacity = capacity;
}

static Slot *slot_of(HoloEvaluator *evaluator, const HoloExpr *expr)
{
    if (2 * evaluator->slot_count >= evaluator->slot_capacity)
        grow_slots(evaluator);
    Slot **place = place_of(evaluator->slots, evaluator->slot_capacity, expr);
    if (*place == NULL) {
        *place = HOLO_NEW(evaluator->lasting, Slot);
        (*place)->expr = expr;
        evaluator->slot_count++;
    }
    return *place;
}

static bool is_subset(const HoloSelection *part, const HoloSelection *whole)
{
    uint64_t outside = 0;
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++)
        outside |= part->bits[word] & ~whole->bits[word];
    return outside == 0;
}

/* The reverse of holo_selection_within. */
static HoloSelection rows_behind(const HoloSelection *dense, const HoloSelection *whole)
{
    HoloSelection part = *whole;
    if (!holo_selects_all(dense))
        holo_selection_refine(&part, dense->bits);
    return part;
}

typedef struct Subtree {
    HoloBatch batch;
    const HoloVector *input;
    HoloEvaluator *evaluator;
    const HoloExpr *expr;
} Subtree;

static HoloVector read_input(HoloBatch *self, uint32_t column, const HoloSelection *rows,
                             HoloArena *arena)
{
    (void)column;
    return holo_vector_select(((Subtree *)self)->input, rows, arena);
}

static HoloVector compute_subtree(void *context, const HoloVector *input)
{
    Subtree *subtree = context;
    subtree->batch = (HoloBatch){.count = input->count, .read = read_input};
    subtree->input = input;
    HoloSelection rows;
    holo_select_all(&rows, input->count);
    holo_evaluator_begin(subtree->evaluator, &subtree->batch);
    return holo_evaluate(subtree->evaluator, subtree->expr, &rows);
}

static bool may_remember(const HoloEvaluator *evaluator, const HoloExpr *expr)
{
    const HoloExpr *column = expr->sole_column;
    return column != NULL && expr->has_calls && !evaluator->is_inner &&
           (column->type == HOLO_BYTES ||
            (column->type == HOLO_INT && expr->cost >= REMEMBERED_COST));
}

/* Returns each row's key in the node's memo, or NULL if the node must be computed row by row. */
static const uint32_t *remember(HoloEvaluator *evaluator, Slot *slot, const HoloSelection *rows)
{
    HoloVector input = holo_evaluate(evaluator, slot->expr->sole_column, rows);
    if (!holo_memo_suits(slot->memo, &input))
        return NULL;
    if (slot->memo == NULL)
        slot->memo = holo_memo_create(slot->expr->type, evaluator->lasting);
    if (evaluator->inner == NULL) {
        evaluator->inner = holo_evaluator_create(evaluator->lasting);
        evaluator->inner->is_inner = true;
    }
    Subtree subtree = {.evaluator = evaluator->inner, .expr = slot->expr};
    return holo_memo_fill(slot->memo, &input, evaluator->batch_number, compute_subtree, &subtree,
                          &evaluator->arena);
}

static HoloVector *evaluate_arguments(HoloEvaluator *evaluator, const HoloExpr *expr,
                                      const HoloSelection *rows)
{
    HoloVector *arguments = HOLO_ARRAY(&evaluator->arena, HoloVector, expr->argument_count);
    for (uint32_t i = 0; i < expr->argument_count; i++)
        arguments[i] = holo_evaluate(evaluator, expr->arguments[i], rows);
    return arguments;
}

/* The arguments of a call that may be answered from a column's codes; otherwise NULL. */
static const HoloVector *coded_arguments(HoloEvaluator *evaluator, const HoloExpr *expr,
                                         const HoloSelection *rows)
{
    if (expr->kernel == NULL || expr->kernel->run_on_codes == NULL ||
        expr->arguments[0] != expr->sole_column)
        return NULL;
    const HoloVector *arguments = evaluate_arguments(evaluator, expr, rows);
    return arguments[0].dictionary != NULL ? arguments : NULL;
}

static HoloVector evaluate_case(HoloEvaluator *evaluator, Slot *slot, const HoloSelection *rows)
{
    const HoloExpr *expr = slot->expr;
    uint32_t branch_count = expr->argument_count / 2 + 1;
    HoloBranch *branches = HOLO_ARRAY(&evaluator->arena, HoloBranch, branch_count);
    HoloSelection open;
    holo_select_all(&open, rows->count);
    for (uint32_t i = 0; i < branch_count; i++) {
        HoloBranch *branch = &branches[i];
        bool is_default = i == branch_count - 1;
        const HoloExpr *result = expr->arguments[2 * i + !is_default];
        branch->is_literal = result->kind == HOLO_EXPR_CONSTANT;
        branch->rows = open;
        if (!is_default && open.count != 0) {
            HoloSelection tested = rows_behind(&open, rows);
            HoloTruth truth;
            decide(evaluator, expr->arguments[2 * (size_t)i], &tested, &truth);
            holo_selection_refine(&branch->rows, truth.yes);
            holo_selection_remove(&open, branch->rows.bits);
        }
        if (branch->rows.count != 0) {
            HoloSelection taken = rows_behind(&branch->rows, rows);
            branch->values = holo_evaluate(evaluator, result, &taken);
        }
    }
    return holo_merge_branches(expr->type, branches, branch_count, &slot->layout,
                               evaluator->lasting, &evaluator->arena);
}

/* The truth of `expr` for the `open` rows of a dense vector of `rows`, in that vector's places. */
static void decide_open(HoloEvaluator *evaluator, const HoloExpr *expr, const HoloSelection *rows,
                        const HoloSelection *open, HoloTruth *truth)
{
    if (holo_selects_all(open) ||
        (!expr->can_fail && expr->cost <= TRIVIAL_COST && open->count >= open->span / 4)) {
        decide(evaluator, expr, rows, truth);
        return;
    }
    HoloSelection tested = rows_behind(open, rows);
    decide(evaluator, expr, &tested, truth);
    HoloSelection spread = *open;
    holo_selection_refine(&spread, truth->yes);
    memcpy(truth->yes, spread.bits, sizeof truth->yes);
    spread = *open;
    holo_selection_refine(&spread, truth->unknown);
    memcpy(truth->unknown, spread.bits, sizeof truth->unknown);
}

/* A row stays open until an operand of AND is false for it, or an operand of OR true. */
static void decide_connective(HoloEvaluator *evaluator, const HoloExpr *expr,
                              const HoloSelection *rows, HoloTruth *truth)
{
    bool is_and = expr->kind == HOLO_EXPR_AND;
    HoloSelection open;
    holo_select_all(&open, rows->count);
    memset(truth->unknown, 0, sizeof truth->unknown);
    for (uint32_t i = 0; i < expr->argument_count && open.count != 0; i++) {
        HoloTruth operand;
        decide_open(evaluator, expr->arguments[i], rows, &open, &operand);
        for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++) {
            open.bits[word] &=
                is_and ? operand.yes[word] | operand.unknown[word] : ~operand.yes[word];
            truth->unknown[word] |= operand.unknown[word];
        }
        holo_selection_recount(&open);
    }
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++) {
        truth->unknown[word] &= open.bits[word];
        truth->yes[word] = is_and ? open.bits[word] & ~truth->unknown[word] : ~open.bits[word];
    }
    holo_clear_rest(truth->yes, rows->count);
}

/* Makes `yes` the rows whose outcome is among `outcomes`. */
static void pick_outcomes(HoloTruth *truth, unsigned outcomes, uint32_t count)
{
    for (size_t word = 0; word < HOLO_VECTOR_WORDS; word++) {
        uint64_t yes = truth->yes[word];
        uint64_t unknown = truth->unknown[word];
        truth->yes[word] = ((outcomes & HOLO_TRUE) != 0 ? yes : 0) |
                           ((outcomes & HOLO_UNKNOWN) != 0 ? unknown : 0) |
                           ((outcomes & HOLO_FALSE) != 0 ? ~(yes | unknown) : 0);
    }
    holo_clear_rest(truth->yes, count);
}

/* Whether the node's natural result is a bitmap. */
static bool is_condition(const HoloExpr *expr)
{
    switch (expr->kind) {
    case HOLO_EXPR_COLUMN:
    case HOLO_EXPR_CONSTANT:
    case HOLO_EXPR_CASE:
        return false;
    case HOLO_EXPR_CALL:
        return expr->kernel != NULL && expr->kernel->is_predicate;
    default:
        return true;
    }
}

static bool decide_by_entry(HoloEvaluator *evaluator, const HoloExpr *expr,
                            const HoloSelection *rows, HoloTruth *truth)
{
    /* These only look at their operand's result, which COALESCE wants again. */
    bool is_shallow = expr->kind == HOLO_EXPR_NOT || expr->kind == HOLO_EXPR_IS_NULL;
    if (is_shallow || !may_remember(evaluator, expr))
        return false;
    const HoloVector *coded = coded_arguments(evaluator, expr, rows);
    Slot *slot = slot_of(evaluator, expr);
    if (coded != NULL &&
        holo_call_predicate_on_codes(expr, coded, &slot->finding, &evaluator->arena, truth))
        return true;
    if (remember(evaluator, slot, rows) == NULL)
        return false;
    holo_memo_truth(slot->memo, rows->count, truth);
    return true;
}

static void decide(HoloEvaluator *evaluator, const HoloExpr *expr, const HoloSelection *rows,
                   HoloTruth *truth)
{
    if (!is_condition(expr)) {
        HoloVector booleans = holo_evaluate(evaluator, expr, rows);
        holo_truth_of_vector(&booleans, truth);
    } else if (decide_by_entry(evaluator, expr, rows, truth)) {
        return;
    } else if (expr->kind == HOLO_EXPR_CALL) {
        holo_call_predicate(expr, evaluate_arguments(evaluator, expr, rows), rows->count,
                            &evaluator->arena, truth);
    } else if (expr->kind == HOLO_EXPR_IS_NULL) {
        HoloVector tested = holo_evaluate(evaluator, expr->arguments[0], rows);
        memset(truth, 0, sizeof *truth);
        holo_add_nulls(&tested, truth->yes);
    } else if (expr->kind == HOLO_EXPR_NOT) {
        decide(evaluator, expr->arguments[0], rows, truth);
        pick_outcomes(truth, HOLO_FALSE, rows->count);
    } else if (expr->kind == HOLO_EXPR_IS) {
        decide(evaluator, expr->arguments[0], rows, truth);
        pick_outcomes(truth, (unsigned)expr->variant, rows->count);
        memset(truth->unknown, 0, sizeof truth->unknown);
    } else {
        decide_connective(evaluator, expr, rows, truth);
    }
}

static bool compute_by_entry(HoloEvaluator *evaluator, Slot *slot, const HoloSelection *rows,
                             HoloVector *values)
{
    if (!may_remember(evaluator, slot->expr))
        return false;
    const HoloVector *coded = coded_arguments(evaluator, slot->expr, rows);
    if (coded != NULL && holo_call_function_on_codes(slot->expr, coded, &evaluator->arena, values))
        return true;
    const uint32_t *keys = remember(evaluator, slot, rows);
    if (keys != NULL)
        *values = holo_memo_values(slot->memo, keys, rows->count, &evaluator->arena);
    return keys != NULL;
}

static HoloVector compute(HoloEvaluator *evaluator, Slot *slot, const HoloSelection *rows)
{
    const HoloExpr *expr = slot->expr;
    HoloArena *arena = &evaluator->arena;
    if (expr->kind == HOLO_EXPR_COLUMN)
        return evaluator->batch->read(evaluator->batch, expr->column, rows, arena);
    if (is_condition(expr)) {
        HoloTruth truth;
        decide(evaluator, expr, rows, &truth);
        return holo_vector_of_truth(&truth, rows->count, arena);
    }
    HoloVector values;
    if (compute_by_entry(evaluator, slot, rows, &values))
        return values;
    if (expr->kind == HOLO_EXPR_CASE)
        return evaluate_case(evaluator, slot, rows);
    return holo_call_function(expr, evaluate_arguments(evaluator, expr, rows), rows->count, arena);
}

HoloVector holo_evaluate(HoloEvaluator *evaluator, const HoloExpr *expr, const HoloSelection *rows)
{
    if (expr->kind == HOLO_EXPR_CONSTANT) {
        HoloVector constant = expr->constant;
        constant.count = rows->count;
        return constant;
    }
    Slot *slot = slot_of(evaluator, expr);
    if (slot->batch == evaluator->batch_number && is_subset(rows, &slot->rows)) {
        if (rows->count == slot->rows.count)
            return slot->values;
        HoloSelection dense = holo_selection_within(rows, &slot->rows);
        return holo_vector_select(&slot->values, &dense, &evaluator->arena);
    }
    slot->values = compute(evaluator, slot, rows);
    slot->rows = *rows;
    slot->batch = evaluator->batch_number;
    return slot->values;
}

HoloVector holo_evaluate_briefly(HoloEvaluator *evaluator, const HoloExpr *expr,
                                 const HoloSelection *rows)
{
    if (expr->kind != HOLO_EXPR_CALL || is_condition(expr) || may_remember(evaluator, expr))
        return holo_evaluate(evaluator, expr, rows);

    /* Once a node has been wanted twice in a batch, its results are kept. */
    Slot *slot = slot_of(evaluator, expr);
    if (slot->batch != 0 || slot->brief_batch == evaluator->batch_number)
        return holo_evaluate(evaluator, expr, rows);
    slot->brief_batch = evaluator->batch_number;
    HoloVector *arguments = evaluate_arguments(evaluator, expr, rows);
    holo_arena_reset(&evaluator->brief);
    return holo_call_function(expr, arguments, rows->count, &evaluator->brief);
}

void holo_evaluate_filter(HoloEvaluator *evaluator, const HoloExpr *condition, HoloSelection *rows)
{
    if (rows->count == 0)
        return;
    HoloTruth truth;
    decide(evaluator, condition, rows, &truth);
    holo_selection_refine(rows, truth.yes);
}
