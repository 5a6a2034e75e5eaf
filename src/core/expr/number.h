/* Kernels for integers, floats and decimals. */
#pragma once

#include "core/expr/node.h"

/* The variants of the three arithmetic kernels. */
typedef enum HoloOperator {
    HOLO_ADD,
    HOLO_SUBTRACT,
    HOLO_MULTIPLY,
    HOLO_DIVIDE,
    HOLO_MODULO,
    HOLO_BIT_AND,
    HOLO_BIT_OR,
    HOLO_BIT_XOR,
    HOLO_SHIFT_LEFT,
    HOLO_SHIFT_RIGHT,
    HOLO_POWER,

    /* Of one argument, and for decimals an optional number of digits to round to. */
    HOLO_NEGATE,
    HOLO_ABS,
    HOLO_SIGN,
    HOLO_NARROW, /* a cast to a narrower type, or to numeric with a type modifier */
    HOLO_ROUND,
    HOLO_TRUNCATE,
    HOLO_FLOOR,
    HOLO_CEILING,
    HOLO_SQRT,
    HOLO_CBRT,
    HOLO_EXP,
    HOLO_LN,
    HOLO_LOG10,
    HOLO_SIN,
    HOLO_COS,
    HOLO_TAN,
    HOLO_ASIN,
    HOLO_ACOS,
    HOLO_ATAN,
    HOLO_RADIANS,
    HOLO_DEGREES,
} HoloOperator;

/* The node's range must be that of the result's type. The kernel declines what falls outside. */
extern const HoloKernel holo_integer_kernel;

/* Narrows such a node's range by its arguments', and finds out whether it can fail. */
void holo_integer_analyze(HoloExpr *expr);

/* Divides, rounding down, by a positive divisor. `range` holds the values. Works in place. */
void holo_floor_divide(const int64_t *values, uint32_t count, HoloRange range, int64_t divisor,
                       int64_t *quotients);

/* For results of float8 and of float4. */
extern const HoloKernel holo_double_kernel;
extern const HoloKernel holo_single_kernel;

extern const HoloKernel holo_decimal_kernel;

enum {
    HOLO_OF_SAMPLE = 1,
    HOLO_ROOTED = 2,
};

/*
 * A variance or standard deviation, by those bits, of a count, a sum and a sum of squares. It
 * declines nothing, but gives NULL where 38 digits are too few.
 */
extern const HoloKernel holo_spread_kernel;

/* width_bucket(), between rising bounds. */
extern const HoloKernel holo_float_bucket_kernel;
extern const HoloKernel holo_decimal_bucket_kernel;

/* Brings two decimal vectors to one scale, so that their words compare, if they have ranges. */
bool holo_align_decimals(HoloVector operands[2], HoloArena *arena);

/*
 * Casts between the types of numbers. The variant is the width in bytes of the argument, or else
 * of the result, that is a float. An integer result must lie in the node's range.
 */
extern const HoloKernel holo_number_cast_kernel;

/* Casts a decimal as that kernel would, into a row of a call's result. False to decline the row. */
bool holo_store_decimal_as(HoloCall *call, uint32_t row, HoloDecimal value);
