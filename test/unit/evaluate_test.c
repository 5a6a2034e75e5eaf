/* What SQL cannot see of the evaluator: how often it computes, and what it skips. */
#include "core/base/error.h"
#include "core/expr/compare.h"
#include "core/expr/like.h"
#include "core/expr/number.h"
#include "unit/check.h"

static HoloArena arena;
static HoloBytes entries[4];
static uint32_t rows_computed;

static const HoloExpr *integer(int64_t value)
{
    return holo_expr_constant(HOLO_INT, &(HoloValue){.integer = value}, &arena);
}

static const HoloExpr *column_of(HoloType type)
{
    return holo_expr_column(type, 0, holo_range_of_width(4), &arena);
}

static HoloExpr *call_of(const HoloKernel *kernel, int variant, const HoloExpr *left,
                         const HoloExpr *right)
{
    const HoloExpr *arguments[] = {left, right};
    HoloExpr *call =
        holo_expr_create(HOLO_EXPR_CALL, HOLO_INT, arguments, right != NULL ? 2 : 1, &arena);
    call->kernel = kernel;
    call->variant = variant;
    return call;
}

static const HoloExpr *comparison(const HoloExpr *left, int relations, int64_t right)
{
    return holo_expr_finish(call_of(&holo_compare_kernel, relations, left, integer(right)));
}

static const HoloExpr *arithmetic(const HoloExpr *left, HoloOperator operation,
                                  const HoloExpr *right)
{
    HoloExpr *call = call_of(&holo_integer_kernel, (int)operation, left, right);
    call->range = holo_range_of_width(4);
    holo_integer_analyze(call);
    return holo_expr_finish(call);
}

static const HoloExpr *logic(HoloExprKind kind, const HoloExpr *left, const HoloExpr *right)
{
    const HoloExpr *arguments[] = {left, right};
    return holo_expr_finish(
        holo_expr_create(kind, HOLO_INT, arguments, right != NULL ? 2 : 1, &arena));
}

static void fetch_entries(HoloDictionary *self, const uint32_t *codes, uint32_t count,
                          HoloArena *into, HoloBytes *out)
{
    (void)self, (void)into;
    for (uint32_t row = 0; row < count; row++)
        out[row] = entries[codes[row]];
}

/* The length of a text, and a failure for an empty one. */
static HoloVector hosted_length(HoloFallback *self, const HoloVector *arguments, uint32_t count,
                                HoloArena *into)
{
    (void)self;
    int64_t *lengths = HOLO_ARRAY(into, int64_t, count);
    for (uint32_t row = 0; row < count; row++, rows_computed++) {
        lengths[row] = (int64_t)holo_vector_value(arguments, row).bytes.length;
        if (lengths[row] == 0 && !holo_vector_is_null(arguments, row))
            holo_raise(HOLO_OUT_OF_RANGE, "empty");
    }
    return (HoloVector){
        .type = HOLO_INT, .count = count, .nulls = arguments->nulls, .ints = lengths};
}

typedef struct Run {
    HoloEvaluator *evaluator;
    const HoloExpr *expr;
    HoloVector input;
    HoloVector result;
} Run;

static void evaluate_all(void *argument)
{
    Run *run = argument;
    HoloVectorBatch batch = holo_vector_batch(&run->input, run->input.count);
    HoloSelection rows;
    holo_select_all(&rows, run->input.count);
    holo_evaluator_begin(run->evaluator, &batch.batch);
    run->result = holo_evaluate(run->evaluator, run->expr, &rows);
}

static void test_entries_are_computed_once(void)
{
    for (size_t length = 0; length < 4; length++)
        entries[length] = holo_bytes_copy(&arena, "abc", length);
    HoloDictionary dictionary = {
        .identity = holo_dictionary_identity(), .count = 4, .fetch = fetch_entries};
    HoloExpr *length = call_of(NULL, 0, column_of(HOLO_BYTES), NULL);
    length->fallback = &(HoloFallback){.call = hosted_length};
    uint32_t codes[] = {2, 1, 2, 0};
    uint64_t nulls[HOLO_VECTOR_WORDS] = {8};
    Run run = {holo_evaluator_create(&arena),
               holo_expr_finish(length),
               {HOLO_BYTES, 4, .nulls = nulls, .dictionary = &dictionary, .codes = codes},
               {0}};

    /* Two entries and NULL; the entry behind the NULL row would fail. */
    for (int batch = 0; batch < 2; batch++) {
        evaluate_all(&run);
        CHECK(rows_computed == 3 && run.result.ints[2] == 2 && holo_vector_is_null(&run.result, 3));
    }

    HoloStatus status;
    codes[0] = 3;
    codes[1] = 0;
    CHECK(!holo_catch(evaluate_all, &run, &status));
    codes[1] = 1;
    evaluate_all(&run);
    CHECK(run.result.ints[0] == 3 && run.result.ints[1] == 1);

    dictionary.identity = holo_dictionary_identity();
    entries[1] = entries[3];
    evaluate_all(&run);
    CHECK(run.result.ints[1] == 3);
}

static void test_can_fail(void)
{
    const HoloExpr *x = column_of(HOLO_INT);
    CHECK(holo_expr_can_fail(arithmetic(x, HOLO_ADD, integer(1))));
    CHECK(holo_expr_can_fail(arithmetic(x, HOLO_DIVIDE, integer(-1))));
    CHECK(holo_expr_can_fail(arithmetic(integer(1), HOLO_MODULO, x)));
    CHECK(!holo_expr_can_fail(arithmetic(x, HOLO_DIVIDE, integer(100))));
    CHECK(!holo_expr_can_fail(
        arithmetic(arithmetic(x, HOLO_MODULO, integer(9)), HOLO_ADD, integer(1))));
}

typedef struct OneZone {
    HoloZones zones;
    HoloZone zone;
} OneZone;

static HoloZone the_zone(HoloZones *self, uint32_t column)
{
    (void)column;
    return ((OneZone *)self)->zone;
}

static bool is_even(HoloZones *self, uint32_t column, HoloValue value)
{
    (void)self, (void)column;
    return value.integer % 2 == 0;
}

/* For even numbers from 10 to 20. */
static HoloVerdict verdict(const HoloExpr *condition, bool has_nulls)
{
    OneZone zone = {{the_zone, is_even}, {has_nulls, true, true, .min = {10}, .max = {20}}};
    return holo_expr_judge(condition, &zone.zones);
}

static const HoloExpr *membership(int64_t a, int64_t b, HoloSetOptions options)
{
    HoloValue *values = HOLO_ARRAY(&arena, HoloValue, 2);
    values[0].integer = a;
    values[1].integer = b;
    HoloExpr *call = call_of(&holo_member_kernel, 0, column_of(HOLO_INT), NULL);
    call->prepared = holo_set_create(options, values, 2, &arena);
    return holo_expr_finish(call);
}

static void test_judging_integers(void)
{
    const HoloExpr *x = column_of(HOLO_INT);
    const HoloExpr *never = comparison(x, HOLO_GREATER, 20);
    const HoloExpr *always = comparison(x, HOLO_GREATER | HOLO_EQUAL, 10);
    const HoloExpr *risky = comparison(arithmetic(integer(1), HOLO_DIVIDE, x), HOLO_LESS, 1);
    CHECK(verdict(never, true) == HOLO_NO_ROWS);
    CHECK(verdict(always, false) == HOLO_ALL_ROWS && verdict(always, true) == HOLO_SOME_ROWS);
    CHECK(verdict(comparison(x, HOLO_EQUAL, 12), false) == HOLO_SOME_ROWS);
    CHECK(verdict(comparison(x, HOLO_EQUAL, 13), false) == HOLO_NO_ROWS);
    CHECK(verdict(logic(HOLO_EXPR_NOT, never, NULL), true) == HOLO_SOME_ROWS);
    CHECK(verdict(logic(HOLO_EXPR_IS_NULL, x, NULL), false) == HOLO_NO_ROWS);
    CHECK(verdict(comparison(arithmetic(x, HOLO_DIVIDE, integer(10)), HOLO_EQUAL, 3), true) ==
          HOLO_NO_ROWS);

    CHECK(verdict(logic(HOLO_EXPR_OR, always, risky), false) == HOLO_ALL_ROWS);
    CHECK(verdict(logic(HOLO_EXPR_OR, risky, always), false) == HOLO_SOME_ROWS);
    CHECK(verdict(logic(HOLO_EXPR_AND, risky, never), false) == HOLO_SOME_ROWS);

    HoloSetOptions in = {.type = HOLO_INT};
    HoloSetOptions not_in = {.type = HOLO_INT, .is_negated = true};
    CHECK(verdict(membership(30, 15, in), false) == HOLO_NO_ROWS);
    CHECK(verdict(membership(30, 20, in), false) == HOLO_SOME_ROWS);
    CHECK(verdict(membership(30, 9, not_in), false) == HOLO_ALL_ROWS);
    not_in.has_null = true;
    CHECK(verdict(membership(30, 9, not_in), false) == HOLO_NO_ROWS);
}

/* For texts from "abc" to "abx". */
static HoloVerdict verdict_of_like(const char *pattern)
{
    HoloExpr *like = call_of(&holo_like_kernel, 0, column_of(HOLO_BYTES), NULL);
    like->prepared =
        holo_like_compile((HoloBytes){pattern, strlen(pattern)}, (HoloLikeOptions){0}, &arena);
    OneZone zone = {{the_zone, NULL},
                    {false, true, true, .min.bytes = {"abc", 3}, .max.bytes = {"abx", 3}}};
    return holo_expr_judge(holo_expr_finish(like), &zone.zones);
}

static void test_judging_prefixes(void)
{
    CHECK(verdict_of_like("ab%") == HOLO_ALL_ROWS && verdict_of_like("ab_%") == HOLO_SOME_ROWS);
    CHECK(verdict_of_like("abx%") == HOLO_SOME_ROWS && verdict_of_like("%z") == HOLO_SOME_ROWS);
    CHECK(verdict_of_like("abb%") == HOLO_NO_ROWS && verdict_of_like("abxa%") == HOLO_NO_ROWS);
}

int main(void)
{
    arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    test_entries_are_computed_once();
    test_can_fail();
    test_judging_integers();
    test_judging_prefixes();
    holo_memory_destroy(arena.memory);
    return 0;
}
