#include "core/expr/number.h"

#include "core/expr/kernel.h"

/* Quotients of integers within this range truncate to the same number when taken as doubles. */
static const HoloRange exact_as_double = {-(INT64_C(1) << 52), INT64_C(1) << 52};

typedef struct WideRange {
    __int128 min;
    __int128 max;
} WideRange;

static __int128 magnitude_of(HoloRange range)
{
    return HOLO_MAX(-(__int128)range.min, (__int128)range.max);
}

static WideRange spanning(__int128 a, __int128 b, __int128 c, __int128 d)
{
    return (WideRange){HOLO_MIN(HOLO_MIN(a, b), HOLO_MIN(c, d)),
                       HOLO_MAX(HOLO_MAX(a, b), HOLO_MAX(c, d))};
}

static bool holds_zero(HoloRange range)
{
    return range.min <= 0 && range.max >= 0;
}

/* Bounds the exact results. False if some operands have none, or if it cannot tell. */
static bool bound_results(HoloOperator operation, HoloRange a, HoloRange b, WideRange *results)
{
    __int128 low = a.min;
    __int128 high = a.max;
    switch (operation) {
    case HOLO_ADD:
        *results = (WideRange){low + b.min, high + b.max};
        return true;
    case HOLO_SUBTRACT:
        *results = (WideRange){low - b.max, high - b.min};
        return true;
    case HOLO_MULTIPLY:
        *results = spanning(low * b.min, low * b.max, high * b.min, high * b.max);
        return true;
    case HOLO_DIVIDE:
        if (holds_zero(b))
            return false;
        *results = spanning(low / b.min, low / b.max, high / b.min, high / b.max);
        return true;
    case HOLO_MODULO:
        *results = (WideRange){HOLO_MAX(HOLO_MIN(low, 0), 1 - magnitude_of(b)),
                               HOLO_MIN(HOLO_MAX(high, 0), magnitude_of(b) - 1)};
        return !holds_zero(b);
    case HOLO_NEGATE:
        *results = (WideRange){-high, -low};
        return true;
    case HOLO_ABS:
        *results = (WideRange){HOLO_MAX(HOLO_MAX(low, -high), 0), magnitude_of(a)};
        return true;
    case HOLO_NARROW:
        *results = (WideRange){low, high};
        return true;
    default:
        return false;
    }
}

/* Whether no operands within the ranges can fail. If so, gives the results' range. */
static bool is_safe(const HoloExpr *expr, HoloRange a, HoloRange b, HoloRange *range)
{
    WideRange results;
    if (!bound_results((HoloOperator)expr->variant, a, b, &results) ||
        results.min < expr->range.min || results.max > expr->range.max)
        return false;
    *range = (HoloRange){(int64_t)results.min, (int64_t)results.max};
    return true;
}

static bool is_bitwise(HoloOperator operation)
{
    return operation >= HOLO_BIT_AND && operation <= HOLO_BIT_XOR;
}

void holo_integer_analyze(HoloExpr *expr)
{
    HoloRange a = expr->arguments[0]->range;
    HoloRange b = expr->arguments[expr->argument_count - 1]->range;
    HoloOperator operation = (HoloOperator)expr->variant;
    expr->can_fail = !is_bitwise(operation) && operation != HOLO_SHIFT_LEFT &&
                     operation != HOLO_SHIFT_RIGHT && !is_safe(expr, a, b, &expr->range);
}

/* Wraps, so that the garbage in NULL rows is harmless. */
HOLO_INLINE int64_t apply(HoloOperator operation, int64_t a, int64_t b)
{
    switch (operation) {
    case HOLO_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case HOLO_SUBTRACT:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case HOLO_MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case HOLO_DIVIDE:
        return (int64_t)((double)a / (double)b);
    case HOLO_MODULO:
        return a - (int64_t)((double)a / (double)b) * b;
    case HOLO_BIT_AND:
        return a & b;
    case HOLO_BIT_OR:
        return a | b;
    case HOLO_BIT_XOR:
        return a ^ b;
    case HOLO_NEGATE:
        return -a;
    case HOLO_ABS:
        return a < 0 ? -a : a;
    default:
        return a;
    }
}

HOLO_INLINE void apply_to_all(HoloCall *call, HoloOperator operation, size_t a_step, size_t b_step)
{
    const int64_t *a = call->arguments[0].ints;
    const int64_t *b = call->arguments[call->expr->argument_count - 1].ints;
    int64_t *restrict out = call->ints;
    for (size_t row = 0, count = call->count; row < count; row++)
        out[row] = apply(operation, a[row * a_step], b[row * b_step]);
}

#define BINARY(operation)                                                                          \
    case operation:                                                                                \
        HOLO_FOR_SHAPE(&call->arguments[0], &call->arguments[1], apply_to_all, call, operation);   \
        break
#define UNARY(operation)                                                                           \
    case operation:                                                                                \
        apply_to_all(call, operation, 1, 0);                                                       \
        break

HOLO_INLINE void compute_unchecked_body(HoloCall *call)
{
    switch (call->expr->variant) {
        BINARY(HOLO_ADD);
        BINARY(HOLO_SUBTRACT);
        BINARY(HOLO_MULTIPLY);
        BINARY(HOLO_DIVIDE);
        BINARY(HOLO_MODULO);
        BINARY(HOLO_BIT_AND);
        BINARY(HOLO_BIT_OR);
        BINARY(HOLO_BIT_XOR);
        UNARY(HOLO_NEGATE);
        UNARY(HOLO_ABS);
    default:
        apply_to_all(call, HOLO_NARROW, 1, 0);
    }
}
HOLO_DISPATCH(void, compute_unchecked, (HoloCall * call), (call))

/* PostgreSQL's shifts wrap, and leave counts outside the type's width to the CPU. */
HOLO_INLINE bool apply_checked(HoloOperator operation, int64_t a, int64_t b, int bits, int64_t *out)
{
    switch (operation) {
    case HOLO_ADD:
        return !__builtin_add_overflow(a, b, out);
    case HOLO_SUBTRACT:
        return !__builtin_sub_overflow(a, b, out);
    case HOLO_MULTIPLY:
        return !__builtin_mul_overflow(a, b, out);
    case HOLO_DIVIDE:
    case HOLO_MODULO:
        if (b == 0 || (a == INT64_MIN && b == -1))
            return false;
        *out = operation == HOLO_DIVIDE ? a / b : a % b;
        return true;
    case HOLO_SHIFT_LEFT:
        return b >= 0 && b < bits - 1 && !__builtin_mul_overflow(a, INT64_C(1) << b, out);
    case HOLO_SHIFT_RIGHT:
        *out = a >> (b & 63);
        return b >= 0 && b < bits;
    case HOLO_NARROW:
        *out = a;
        return true;
    default:
        *out = a == INT64_MIN ? 0 : apply(operation, a, 0);
        return a != INT64_MIN;
    }
}

static void compute_checked(HoloCall *call)
{
    HoloOperator operation = (HoloOperator)call->expr->variant;
    HoloRange allowed = call->expr->range;
    int bits = (int)holo_bit_width((uint64_t)allowed.max) + 1;
    const HoloVector *left = &call->arguments[0];
    const HoloVector *right = &call->arguments[call->expr->argument_count - 1];
    const int64_t *a = left->ints;
    const int64_t *b = right->ints;
    size_t a_step = !left->is_constant;
    size_t b_step = !right->is_constant;
    int64_t *out = call->ints;
    for (uint32_t row = 0, count = call->count; row < count; row++) {
        int64_t result = 0;
        if (!apply_checked(operation, a[row * a_step], b[row * b_step], bits, &result) ||
            result < allowed.min || result > allowed.max)
            holo_decline(call, row);
        out[row] = result;
    }
}

static void compute_integers(HoloCall *call)
{
    HoloOperator operation = (HoloOperator)call->expr->variant;
    HoloRange a = holo_range_of(&call->arguments[0]);
    HoloRange b = holo_range_of(&call->arguments[call->expr->argument_count - 1]);
    call->has_range = is_safe(call->expr, a, b, &call->range);
    bool needs_exact_division =
        (operation == HOLO_DIVIDE || operation == HOLO_MODULO) &&
        !(holo_range_holds(exact_as_double, a) && holo_range_holds(exact_as_double, b));
    if (is_bitwise(operation) || (call->has_range && !needs_exact_division))
        compute_unchecked(call);
    else
        compute_checked(call);
}

static bool integers_rise(const HoloExpr *expr, int64_t min, int64_t max)
{
    (void)min, (void)max;
    const HoloExpr *last = expr->arguments[expr->argument_count - 1];
    bool is_by_constant = last->kind == HOLO_EXPR_CONSTANT;
    switch (expr->variant) {
    case HOLO_ADD:
    case HOLO_NARROW:
        return true;
    case HOLO_SUBTRACT:
        return is_by_constant;
    case HOLO_MULTIPLY:
    case HOLO_DIVIDE:
        return is_by_constant && last->range.min > 0;
    default:
        return false;
    }
}

const HoloKernel holo_integer_kernel = {.run = compute_integers, .rises = integers_rise, .cost = 1};

/* Rounds by hand, since the compiler does not vectorize floor(). */
HOLO_INLINE void floor_divide_small_body(const int64_t *values, uint32_t count, int64_t divisor,
                                         int64_t *quotients)
{
    for (uint32_t row = 0; row < count; row++) {
        int64_t quotient = (int64_t)((double)values[row] / (double)divisor);
        quotients[row] = quotient - (quotient * divisor > values[row]);
    }
}
HOLO_DISPATCH(void, floor_divide_small,
              (const int64_t *values, uint32_t count, int64_t divisor, int64_t *quotients),
              (values, count, divisor, quotients))

void holo_floor_divide(const int64_t *values, uint32_t count, HoloRange range, int64_t divisor,
                       int64_t *quotients)
{
    if (holo_range_holds(exact_as_double, range) && divisor <= exact_as_double.max) {
        floor_divide_small(values, count, divisor, quotients);
        return;
    }
    for (uint32_t row = 0; row < count; row++)
        quotients[row] = values[row] / divisor - (values[row] % divisor < 0);
}
