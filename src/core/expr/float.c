/*
 * Float arithmetic. A float4 result is computed as a double and rounded again, which for these
 * operators gives the same bits as computing it as a float.
 */
#include "core/expr/number.h"

#include <float.h>
#include <math.h>

#include "core/expr/kernel.h"

HOLO_INLINE double apply(HoloOperator operation, double a, double b)
{
    return operation == HOLO_ADD        ? a + b
           : operation == HOLO_SUBTRACT ? a - b
           : operation == HOLO_MULTIPLY ? a * b
                                        : a / b;
}

/* An infinity or NaN, or a zero that nonzero operands underflowed to. */
HOLO_INLINE bool is_suspect(HoloOperator operation, double a, double b, double result)
{
    bool can_underflow = operation == HOLO_MULTIPLY || operation == HOLO_DIVIDE;
    bool is_finite = fabs(result) <= DBL_MAX;
    return (is_finite == 0) | (can_underflow & (result == 0) & (a != 0) & (b != 0));
}

HOLO_INLINE void apply_to_all(HoloCall *call, HoloOperator operation, bool is_single, size_t a_step,
                              size_t b_step)
{
    const double *a = call->arguments[0].floats;
    const double *b = call->arguments[1].floats;
    double *restrict out = call->floats;
    size_t count = call->count;
    for (size_t row = 0; row < count; row++)
        out[row] = apply(operation, a[row * a_step], b[row * b_step]);
    for (size_t row = 0; is_single && row < count; row++)
        out[row] = (float)out[row];

    int64_t suspects = 0;
    for (size_t row = 0; row < count; row++)
        suspects += is_suspect(operation, a[row * a_step], b[row * b_step], out[row]);
    for (size_t row = 0; suspects != 0 && row < count; row++)
        if (is_suspect(operation, a[row * a_step], b[row * b_step], out[row]))
            holo_decline(call, (uint32_t)row);
}

#define BINARY(operation)                                                                          \
    HOLO_FOR_SHAPE(&call->arguments[0], &call->arguments[1], apply_to_all, call, operation,        \
                   is_single)

HOLO_INLINE void compute_binary_body(HoloCall *call, bool is_single)
{
    switch (call->expr->variant) {
    case HOLO_ADD:
        BINARY(HOLO_ADD);
        break;
    case HOLO_SUBTRACT:
        BINARY(HOLO_SUBTRACT);
        break;
    case HOLO_MULTIPLY:
        BINARY(HOLO_MULTIPLY);
        break;
    default:
        BINARY(HOLO_DIVIDE);
    }
}
HOLO_DISPATCH(void, compute_binary, (HoloCall * call, bool is_single), (call, is_single))

static double negate(double x)
{
    return -x;
}

static double sign_of(double x)
{
    return (x > 0) - (x < 0);
}

static double radians(double x)
{
    return x * (M_PI / 180);
}

static double degrees(double x)
{
    return x / (M_PI / 180);
}

static double narrow(double x)
{
    return (float)x;
}

HOLO_INLINE void map_all(HoloCall *call, double (*function)(double))
{
    const double *in = call->arguments[0].floats;
    double *restrict out = call->floats;
    for (size_t row = 0, count = call->count; row < count; row++)
        out[row] = function(in[row]);
}

#define UNARY(operation, function, can_fail)                                                       \
    case operation:                                                                                \
        map_all(call, function);                                                                   \
        return can_fail

/* Returns whether the function raises errors for some arguments. */
HOLO_INLINE bool compute_unary_body(HoloCall *call)
{
    switch (call->expr->variant) {
        UNARY(HOLO_NEGATE, negate, false);
        UNARY(HOLO_ABS, fabs, false);
        UNARY(HOLO_SIGN, sign_of, false);
        UNARY(HOLO_ROUND, rint, false);
        UNARY(HOLO_TRUNCATE, trunc, false);
        UNARY(HOLO_FLOOR, floor, false);
        UNARY(HOLO_CEILING, ceil, false);
        UNARY(HOLO_SQRT, sqrt, true);
        UNARY(HOLO_CBRT, cbrt, true);
        UNARY(HOLO_EXP, exp, true);
        UNARY(HOLO_LN, log, true);
        UNARY(HOLO_LOG10, log10, true);
        UNARY(HOLO_SIN, sin, true);
        UNARY(HOLO_COS, cos, true);
        UNARY(HOLO_TAN, tan, true);
        UNARY(HOLO_ASIN, asin, true);
        UNARY(HOLO_ACOS, acos, true);
        UNARY(HOLO_ATAN, atan, true);
        UNARY(HOLO_RADIANS, radians, true);
        UNARY(HOLO_DEGREES, degrees, true);
    default:
        map_all(call, narrow);
        return true;
    }
}
HOLO_DISPATCH(bool, compute_unary, (HoloCall * call), (call))

/* Declines all but ordinary results. A zero is ordinary if it is that of 0, or a logarithm of 1. */
static void decline_unusual(HoloCall *call)
{
    for (uint32_t row = 0; row < call->count; row++) {
        double x = holo_float_at(call, 0, row);
        double result = call->floats[row];
        if (!isfinite(x) || !(isnormal(result) || (result == 0 && (x == 0 || x == 1))))
            holo_decline(call, row);
    }
}

static void compute_powers(HoloCall *call)
{
    for (uint32_t row = 0; row < call->count; row++) {
        double exponent = holo_float_at(call, 1, row);
        call->floats[row] = isfinite(exponent) ? pow(holo_float_at(call, 0, row), exponent) : NAN;
    }
    decline_unusual(call);
}

static void compute_floats(HoloCall *call, bool is_single)
{
    if (call->expr->variant == HOLO_POWER)
        compute_powers(call);
    else if (call->expr->argument_count == 2)
        compute_binary(call, is_single);
    else if (compute_unary(call))
        decline_unusual(call);
}

static void compute_doubles(HoloCall *call)
{
    compute_floats(call, false);
}

static void compute_singles(HoloCall *call)
{
    compute_floats(call, true);
}

const HoloKernel holo_double_kernel = {.run = compute_doubles, .cost = 2};
const HoloKernel holo_single_kernel = {.run = compute_singles, .cost = 2};

HOLO_INLINE bool bucket_row(HoloCall *call, uint32_t row)
{
    double x = holo_float_at(call, 0, row);
    double low = holo_float_at(call, 1, row);
    double high = holo_float_at(call, 2, row);
    int64_t count = holo_int_at(call, 3, row);
    if (isnan(x) || !(low < high) || !isfinite(high - low) || count <= 0 || count >= INT32_MAX)
        return false;
    if (x < low || x >= high) {
        call->ints[row] = x < low ? 0 : count + 1;
        return true;
    }
    /* PostgreSQL's versions round these steps in either order. */
    double bucket = floor((double)count * ((x - low) / (high - low))) + 1;
    call->ints[row] = (int64_t)bucket;
    return bucket <= (double)count && bucket == floor((double)count * (x - low) / (high - low) + 1);
}
HOLO_BY_ROW(bucket)

const HoloKernel holo_float_bucket_kernel = {.run = bucket, .cost = 3};
