#include "core/expr/compare.h"

#include "core/expr/kernel.h"
#include "core/expr/number.h"
#include "core/vector/decimal.h"

#define UNEQUAL (HOLO_LESS | HOLO_GREATER)

static unsigned relation_of(int order)
{
    return order < 0 ? HOLO_LESS : order > 0 ? HOLO_GREATER : HOLO_EQUAL;
}

/* The same comparison with its operands exchanged. */
static unsigned mirrored(unsigned wanted)
{
    return (wanted & HOLO_EQUAL) | ((wanted & HOLO_LESS) != 0 ? HOLO_GREATER : 0) |
           ((wanted & HOLO_GREATER) != 0 ? HOLO_LESS : 0);
}

/* Each comparison is one of <, = and >, or the opposite of one. */
static bool is_opposite(unsigned wanted)
{
    return (wanted & (wanted - 1)) != 0;
}

static unsigned sole_relation(unsigned wanted)
{
    return is_opposite(wanted) ? ~wanted & (HOLO_EQUAL | UNEQUAL) : wanted;
}

static void mark_against_word(HoloCall *call, const int64_t *words, unsigned relation, int64_t word)
{
    if (relation == HOLO_EQUAL)
        holo_mark_between(words, call->count, word, word, call->marks);
    else if (relation == HOLO_LESS && word != INT64_MIN)
        holo_mark_between(words, call->count, INT64_MIN, word - 1, call->marks);
    else if (relation == HOLO_GREATER && word != INT64_MAX)
        holo_mark_between(words, call->count, word + 1, INT64_MAX, call->marks);
}

HOLO_INLINE void flag_pairs_body(const int64_t *left, const int64_t *right, uint32_t count,
                                 bool wants_equal, uint8_t *restrict flags)
{
    if (wants_equal)
        for (uint32_t row = 0; row < count; row++)
            flags[row] = left[row] == right[row];
    else
        for (uint32_t row = 0; row < count; row++)
            flags[row] = left[row] < right[row];
}
HOLO_DISPATCH(void, flag_pairs,
              (const int64_t *left, const int64_t *right, uint32_t count, bool wants_equal,
               uint8_t *flags),
              (left, right, count, wants_equal, flags))

static void compare_words(HoloCall *call, const HoloVector *left, const HoloVector *right)
{
    unsigned wanted = (unsigned)call->expr->variant;
    unsigned relation = sole_relation(wanted);
    if (right->is_constant) {
        mark_against_word(call, left->ints, relation, right->ints[0]);
    } else if (left->is_constant) {
        mark_against_word(call, right->ints, mirrored(relation), left->ints[0]);
    } else {
        uint8_t flags[HOLO_VECTOR_ROWS];
        bool is_swapped = relation == HOLO_GREATER;
        flag_pairs((is_swapped ? right : left)->ints, (is_swapped ? left : right)->ints,
                   call->count, relation == HOLO_EQUAL, flags);
        holo_mark_flags(flags, call->count, call->marks);
    }
    if (is_opposite(wanted))
        holo_invert_marks(call);
}

HOLO_INLINE void rank_floats_body(const double *floats, uint32_t count, int64_t *restrict ranks)
{
    for (uint32_t row = 0; row < count; row++)
        ranks[row] = holo_float_rank(floats[row]);
}
HOLO_DISPATCH(void, rank_floats, (const double *floats, uint32_t count, int64_t *ranks),
              (floats, count, ranks))

/* Turns two operands into integers that compare as they do, if it can. */
static bool as_words(HoloVector operands[2], HoloArena *arena)
{
    switch (operands[0].type) {
    case HOLO_INT:
        return true;
    case HOLO_FLOAT:
        for (int i = 0; i < 2; i++) {
            uint32_t count = operands[i].is_constant ? 1 : operands[i].count;
            int64_t *ranks = HOLO_ARRAY(arena, int64_t, count);
            rank_floats(operands[i].floats, count, ranks);
            operands[i].ints = ranks;
        }
        return true;
    case HOLO_DECIMAL:
        return holo_align_decimals(operands, arena);
    default:
        return false;
    }
}

static bool is_bytewise(const HoloExpr *expr)
{
    const HoloOrder *order = expr->prepared;
    return order == NULL || order->compare == NULL;
}

static void compare(HoloCall *call)
{
    HoloVector operands[2] = {call->arguments[0], call->arguments[1]};
    unsigned wanted = (unsigned)call->expr->variant;
    HoloType type = operands[0].type;
    if (as_words(operands, call->arena)) {
        compare_words(call, &operands[0], &operands[1]);
    } else if (type == HOLO_BYTES && sole_relation(wanted) == HOLO_EQUAL &&
               is_bytewise(call->expr)) {
        for (uint32_t row = 0; row < call->count; row++)
            holo_mark(call, row,
                      holo_bytes_equal(holo_bytes_at(call, 0, row), holo_bytes_at(call, 1, row)) ==
                          (wanted == HOLO_EQUAL));
    } else {
        for (uint32_t row = 0; row < call->count; row++) {
            int order = holo_value_compare(type, call->expr->prepared,
                                           holo_vector_value(&call->arguments[0], row),
                                           holo_vector_value(&call->arguments[1], row));
            holo_mark(call, row, (relation_of(order) & wanted) != 0);
        }
    }
}

HOLO_INLINE void flag_code_body(const uint32_t *codes, uint32_t count, uint32_t code,
                                uint8_t *restrict flags)
{
    for (uint32_t row = 0; row < count; row++)
        flags[row] = codes[row] == code;
}
HOLO_DISPATCH(void, flag_code,
              (const uint32_t *codes, uint32_t count, uint32_t code, uint8_t *flags),
              (codes, count, code, flags))

static bool compare_codes(HoloCall *call)
{
    const HoloVector *coded = &call->arguments[0];
    HoloDictionary *dictionary = coded->dictionary;
    unsigned wanted = (unsigned)call->expr->variant;
    HoloValue constant;
    if (sole_relation(wanted) != HOLO_EQUAL || !is_bytewise(call->expr) ||
        !holo_expr_value(call->expr->arguments[1], &constant))
        return false;

    /* Finding a text may read much of the dictionary, which a few rows do not repay. */
    HoloFinding *finding = call->finding;
    if (finding->identity != dictionary->identity) {
        if (dictionary->find == NULL ||
            (constant.bytes.length != 0 && call->count < HOLO_VECTOR_ROWS / 8))
            return false;
        finding->is_present = dictionary->find(dictionary, constant.bytes, &finding->code);
        if (dictionary->find == NULL)
            return false;
        finding->identity = dictionary->identity;
    }
    if (finding->is_present) {
        uint8_t flags[HOLO_VECTOR_ROWS];
        flag_code(coded->codes, call->count, finding->code, flags);
        holo_mark_flags(flags, call->count, call->marks);
    }
    if (is_opposite(wanted))
        holo_invert_marks(call);
    return true;
}

static unsigned judge_comparison(const HoloExpr *expr, const HoloZone *zone, HoloZones *filters)
{
    HoloValue constant = {0};
    bool is_mirrored = holo_expr_value(expr->arguments[0], &constant);
    if (!is_mirrored)
        holo_expr_value(expr->arguments[1], &constant);
    const HoloExpr *varying = expr->arguments[is_mirrored ? 1 : 0];
    unsigned wanted = is_mirrored ? mirrored((unsigned)expr->variant) : (unsigned)expr->variant;
    if (!is_bytewise(expr))
        return HOLO_TRUE | HOLO_FALSE;

    unsigned possible = HOLO_EQUAL | UNEQUAL;
    if (zone->has_bounds) {
        int from_min = holo_value_compare(varying->type, NULL, zone->min, constant);
        int from_max = holo_value_compare(varying->type, NULL, zone->max, constant);
        possible = (from_min < 0 ? HOLO_LESS : 0) | (from_max > 0 ? HOLO_GREATER : 0) |
                   (from_min <= 0 && from_max >= 0 ? HOLO_EQUAL : 0);
    }
    if (filters != NULL && wanted == HOLO_EQUAL && possible == (HOLO_EQUAL | UNEQUAL) &&
        (varying->type == HOLO_INT || varying->type == HOLO_BYTES) &&
        !filters->may_contain(filters, varying->column, constant))
        possible = UNEQUAL;
    return ((possible & wanted) != 0 ? HOLO_TRUE : 0) |
           ((possible & ~wanted) != 0 ? HOLO_FALSE : 0);
}

const HoloKernel holo_compare_kernel = {.run = compare,
                                        .run_on_codes = compare_codes,
                                        .judge = judge_comparison,
                                        .cost = 1,
                                        .is_predicate = true};

/* Of equal values, which may still look different, the first wins. */
static void pick_extreme(HoloCall *call)
{
    const HoloExpr *expr = call->expr;
    for (uint32_t row = 0; row < call->count; row++) {
        HoloValue best = holo_blank_value(expr->type);
        bool has_best = false;
        for (uint32_t i = 0; i < expr->argument_count; i++) {
            if (holo_vector_is_null(&call->arguments[i], row))
                continue;
            HoloValue value = holo_vector_value(&call->arguments[i], row);
            if (!has_best || relation_of(holo_value_compare(expr->type, expr->prepared, value,
                                                            best)) == (unsigned)expr->variant)
                best = value;
            has_best = true;
        }
        holo_store_value(expr->type, call->elements, row, best);
        if (!has_best)
            holo_set_bit(call->nulls, row);
    }
}

HOLO_INLINE void fold_ints_body(const HoloVector *next, bool is_least, int64_t *restrict best)
{
    const int64_t *ints = next->ints;
    uint32_t count = next->count;
    for (uint32_t row = 0; row < count; row++)
        best[row] = is_least ? HOLO_MIN(best[row], ints[row]) : HOLO_MAX(best[row], ints[row]);
}
HOLO_DISPATCH(void, fold_ints, (const HoloVector *next, bool is_least, int64_t *best),
              (next, is_least, best))

static void extreme(HoloCall *call)
{
    bool is_plain = call->expr->type == HOLO_INT;
    for (uint32_t i = 0; i < call->expr->argument_count; i++)
        is_plain &= call->arguments[i].nulls == NULL;
    if (!is_plain) {
        pick_extreme(call);
        return;
    }
    for (uint32_t i = 0; i < call->expr->argument_count; i++) {
        HoloVector flat = holo_vector_flatten(&call->arguments[i], call->arena);
        if (i == 0)
            memcpy(call->ints, flat.ints, sizeof(int64_t) * call->count);
        else
            fold_ints(&flat, call->expr->variant == HOLO_LESS, call->ints);
    }
}

const HoloKernel holo_extreme_kernel = {.run = extreme, .cost = 1, .accepts_nulls = true};
