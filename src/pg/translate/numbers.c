/* Arithmetic, mathematical functions, and casts between numbers. */
#include "pg/translate/functions.h"

#include "utils/fmgroids.h"

#include "core/expr/compare.h"
#include "core/expr/number.h"
#include "core/expr/statistics.h"
#include "core/vector/decimal.h"

static const HoloExpr *bind_integer(const HoloBinding *binding)
{
    holo_integer_analyze(binding->node);
    return binding->node;
}

static const HoloExpr *bind_int_to_decimal(const HoloBinding *binding)
{
    HoloRange small = {-HOLO_DECIMAL_MAX_UNITS, HOLO_DECIMAL_MAX_UNITS};
    binding->node->is_whole = holo_range_holds(small, binding->node->arguments[0]->range);
    return binding->node;
}

static const HoloExpr *bind_is_not_zero(const HoloBinding *binding)
{
    HoloSetOptions options = {.type = HOLO_INT, .is_negated = true};
    binding->node->prepared =
        holo_set_create(options, HOLO_NEW(binding->arena, HoloValue), 1, binding->arena);
    return binding->node;
}

#define INTEGER(name, operation)                                                                   \
    {                                                                                              \
        F_##name, operation, 0, &holo_integer_kernel, bind_integer                                 \
    }
#define INTEGER_OPERATORS(type)                                                                    \
    INTEGER(type##PL, HOLO_ADD), INTEGER(type##MI, HOLO_SUBTRACT),                                 \
        INTEGER(type##MUL, HOLO_MULTIPLY), INTEGER(type##DIV, HOLO_DIVIDE)
#define INTEGER_FUNCTIONS(type)                                                                    \
    INTEGER_OPERATORS(type), INTEGER(type##MOD, HOLO_MODULO),                                      \
        INTEGER(MOD_##type##_##type, HOLO_MODULO), INTEGER(type##UM, HOLO_NEGATE),                 \
        INTEGER(type##ABS, HOLO_ABS), INTEGER(ABS_##type, HOLO_ABS),                               \
        INTEGER(type##AND, HOLO_BIT_AND), INTEGER(type##OR, HOLO_BIT_OR),                          \
        INTEGER(type##XOR, HOLO_BIT_XOR), INTEGER(type##SHL, HOLO_SHIFT_LEFT),                     \
        INTEGER(type##SHR, HOLO_SHIFT_RIGHT)

#define SAFE(name, operation, kind)                                                                \
    {                                                                                              \
        F_##name, operation, 0, &holo_##kind##_kernel, NULL                                        \
    }
#define RISKY(name, operation, kind)                                                               \
    {                                                                                              \
        F_##name, operation, HOLO_CAN_FAIL, &holo_##kind##_kernel, NULL                            \
    }
#define FLOAT_OPERATORS(type, kind)                                                                \
    RISKY(type##PL, HOLO_ADD, kind), RISKY(type##MI, HOLO_SUBTRACT, kind),                         \
        RISKY(type##MUL, HOLO_MULTIPLY, kind), RISKY(type##DIV, HOLO_DIVIDE, kind)

#define IDENTITY(name)                                                                             \
    {                                                                                              \
        F_##name, 0, 0, NULL, holo_bind_identity                                                   \
    }

/* A cast is named after its result, then its argument. */
#define INTEGER_CASTS(type)                                                                        \
    SAFE(FLOAT8_##type, 8, number_cast), SAFE(FLOAT4_##type, 4, number_cast),                      \
        RISKY(type##_FLOAT8, 8, number_cast), RISKY(type##_FLOAT4, 4, number_cast),                \
        RISKY(type##_NUMERIC, 0, number_cast),                                                     \
    {                                                                                              \
        F_NUMERIC_##type, 0, 0, &holo_number_cast_kernel, bind_int_to_decimal                      \
    }

const HoloFunction holo_number_functions[] = {
    INTEGER_FUNCTIONS(INT2),
    INTEGER_FUNCTIONS(INT4),
    INTEGER_FUNCTIONS(INT8),
    INTEGER_OPERATORS(INT24),
    INTEGER_OPERATORS(INT42),
    INTEGER_OPERATORS(INT28),
    INTEGER_OPERATORS(INT82),
    INTEGER_OPERATORS(INT48),
    INTEGER_OPERATORS(INT84),

    IDENTITY(INT4_INT2),
    IDENTITY(INT8_INT2),
    IDENTITY(INT8_INT4),
    IDENTITY(INT4_BOOL),
    {F_BOOL_INT4, 0, 0, &holo_member_kernel, bind_is_not_zero},
    IDENTITY(FLOAT8_FLOAT4),
    INTEGER(INT2_INT4, HOLO_NARROW),
    INTEGER(INT2_INT8, HOLO_NARROW),
    INTEGER(INT4_INT8, HOLO_NARROW),
    INTEGER_CASTS(INT2),
    INTEGER_CASTS(INT4),
    INTEGER_CASTS(INT8),
    RISKY(FLOAT4_FLOAT8, HOLO_NARROW, single),
    RISKY(FLOAT8_NUMERIC, 8, number_cast),
    RISKY(FLOAT4_NUMERIC, 4, number_cast),
    SAFE(NUMERIC_FLOAT8, 8, number_cast),
    SAFE(NUMERIC_FLOAT4, 4, number_cast),
    RISKY(NUMERIC_NUMERIC_INT4, HOLO_NARROW, decimal),

    FLOAT_OPERATORS(FLOAT4, single),
    FLOAT_OPERATORS(FLOAT8, double),
    FLOAT_OPERATORS(FLOAT48, double),
    FLOAT_OPERATORS(FLOAT84, double),
    SAFE(FLOAT4UM, HOLO_NEGATE, single),
    SAFE(FLOAT8UM, HOLO_NEGATE, double),
    SAFE(FLOAT4ABS, HOLO_ABS, single),
    SAFE(FLOAT8ABS, HOLO_ABS, double),
    SAFE(ABS_FLOAT4, HOLO_ABS, single),
    SAFE(ABS_FLOAT8, HOLO_ABS, double),
    SAFE(SIGN_FLOAT8, HOLO_SIGN, double),
    SAFE(ROUND_FLOAT8, HOLO_ROUND, double),
    SAFE(TRUNC_FLOAT8, HOLO_TRUNCATE, double),
    SAFE(FLOOR_FLOAT8, HOLO_FLOOR, double),
    SAFE(CEIL_FLOAT8, HOLO_CEILING, double),
    SAFE(CEILING_FLOAT8, HOLO_CEILING, double),
    RISKY(SQRT_FLOAT8, HOLO_SQRT, double),
    RISKY(DSQRT, HOLO_SQRT, double),
    RISKY(CBRT, HOLO_CBRT, double),
    RISKY(EXP_FLOAT8, HOLO_EXP, double),
    RISKY(LN_FLOAT8, HOLO_LN, double),
    RISKY(LOG_FLOAT8, HOLO_LOG10, double),
    RISKY(LOG10_FLOAT8, HOLO_LOG10, double),
    RISKY(DPOW, HOLO_POWER, double),
    RISKY(POW_FLOAT8_FLOAT8, HOLO_POWER, double),
    RISKY(POWER_FLOAT8_FLOAT8, HOLO_POWER, double),
    RISKY(SIN, HOLO_SIN, double),
    RISKY(COS, HOLO_COS, double),
    RISKY(TAN, HOLO_TAN, double),
    RISKY(ASIN, HOLO_ASIN, double),
    RISKY(ACOS, HOLO_ACOS, double),
    RISKY(ATAN, HOLO_ATAN, double),
    RISKY(RADIANS, HOLO_RADIANS, double),
    RISKY(DEGREES, HOLO_DEGREES, double),
    RISKY(WIDTH_BUCKET_FLOAT8_FLOAT8_FLOAT8_INT4, 0, float_bucket),

    RISKY(NUMERIC_ADD, HOLO_ADD, decimal),
    RISKY(NUMERIC_SUB, HOLO_SUBTRACT, decimal),
    RISKY(NUMERIC_MUL, HOLO_MULTIPLY, decimal),
    RISKY(NUMERIC_DIV, HOLO_DIVIDE, decimal),
    RISKY(NUMERIC_MOD, HOLO_MODULO, decimal),
    RISKY(MOD_NUMERIC_NUMERIC, HOLO_MODULO, decimal),
    SAFE(NUMERIC_UMINUS, HOLO_NEGATE, decimal),
    SAFE(NUMERIC_ABS, HOLO_ABS, decimal),
    SAFE(ABS_NUMERIC, HOLO_ABS, decimal),
    SAFE(SIGN_NUMERIC, HOLO_SIGN, decimal),
    RISKY(SQRT_NUMERIC, HOLO_SQRT, decimal),
    RISKY(ROUND_NUMERIC_INT4, HOLO_ROUND, decimal),
    RISKY(ROUND_NUMERIC, HOLO_ROUND, decimal),
    SAFE(TRUNC_NUMERIC_INT4, HOLO_TRUNCATE, decimal),
    SAFE(TRUNC_NUMERIC, HOLO_TRUNCATE, decimal),
    RISKY(FLOOR_NUMERIC, HOLO_FLOOR, decimal),
    RISKY(CEIL_NUMERIC, HOLO_CEILING, decimal),
    RISKY(CEILING_NUMERIC, HOLO_CEILING, decimal),
    RISKY(WIDTH_BUCKET_NUMERIC_NUMERIC_NUMERIC_INT4, 0, decimal_bucket),
    SAFE(POINT_FLOAT8_FLOAT8, 0, pair),

    /* No query can call an aggregate as a function. These stand for their last steps. */
    SAFE(VAR_POP_NUMERIC, 0, spread),
    SAFE(VAR_SAMP_NUMERIC, HOLO_OF_SAMPLE, spread),
    SAFE(STDDEV_POP_NUMERIC, HOLO_ROOTED, spread),
    SAFE(STDDEV_SAMP_NUMERIC, HOLO_OF_SAMPLE | HOLO_ROOTED, spread),
    SAFE(REGR_SXX, HOLO_SUM_XX, regression),
    SAFE(REGR_SYY, HOLO_SUM_YY, regression),
    SAFE(REGR_SXY, HOLO_SUM_XY, regression),
    SAFE(REGR_AVGX, HOLO_MEAN_X, regression),
    SAFE(REGR_AVGY, HOLO_MEAN_Y, regression),
    SAFE(COVAR_POP, HOLO_COVARIANCE, regression),
    SAFE(COVAR_SAMP, HOLO_SAMPLE_COVARIANCE, regression),
    SAFE(CORR, HOLO_CORRELATION, regression),
    SAFE(REGR_R2, HOLO_R_SQUARED, regression),
    SAFE(REGR_SLOPE, HOLO_SLOPE, regression),
    SAFE(REGR_INTERCEPT, HOLO_INTERCEPT, regression),
    {.oid = InvalidOid},
};
