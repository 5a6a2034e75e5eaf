#include "core/expr/statistics.h"

#include <math.h>

#include "core/expr/kernel.h"

static void make_pairs(HoloCall *call)
{
    double *pairs = HOLO_ARRAY(call->arena, double, 2 * (size_t)call->count);
    for (uint32_t row = 0; row < call->count; row++, pairs += 2) {
        pairs[0] = holo_float_at(call, 0, row);
        pairs[1] = holo_float_at(call, 1, row);
        call->bytes[row] = (HoloBytes){(const char *)pairs, 2 * sizeof *pairs};
    }
}

const HoloKernel holo_pair_kernel = {.run = make_pairs, .cost = 1};

static bool is_defined(HoloRegression regression, HoloComoments sums)
{
    return regression == HOLO_SAMPLE_COVARIANCE ? sums.count > 1
           : regression == HOLO_CORRELATION     ? sums.xx != 0 && sums.yy != 0
                                                : regression < HOLO_CORRELATION || sums.xx != 0;
}

static double regress(HoloRegression regression, HoloComoments sums)
{
    double count = (double)sums.count;
    switch (regression) {
    case HOLO_SUM_XX:
        return sums.xx;
    case HOLO_SUM_YY:
        return sums.yy;
    case HOLO_SUM_XY:
        return sums.xy;
    case HOLO_MEAN_X:
        return sums.x / count;
    case HOLO_MEAN_Y:
        return sums.y / count;
    case HOLO_COVARIANCE:
        return sums.xy / count;
    case HOLO_SAMPLE_COVARIANCE:
        return sums.xy / (count - 1);
    case HOLO_CORRELATION:
        return sums.xy / sqrt(sums.xx * sums.yy);
    case HOLO_R_SQUARED:
        return sums.yy == 0 ? 1 : sums.xy * sums.xy / (sums.xx * sums.yy);
    case HOLO_SLOPE:
        return sums.xy / sums.xx;
    default:
        return (sums.y - sums.x * sums.xy / sums.xx) / count;
    }
}

static void regress_all(HoloCall *call)
{
    HoloRegression regression = (HoloRegression)call->expr->variant;
    for (uint32_t row = 0; row < call->count; row++) {
        HoloComoments sums = {0};
        HoloBytes state = holo_bytes_at(call, 0, row);
        if (state.length == sizeof sums)
            memcpy(&sums, state.data, sizeof sums);
        call->floats[row] = regress(regression, sums);
        if (!is_defined(regression, sums))
            holo_set_bit(call->nulls, row);
    }
}

const HoloKernel holo_regression_kernel = {.run = regress_all, .cost = 5};
