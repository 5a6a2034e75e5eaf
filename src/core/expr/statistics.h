/* The last steps of statistical aggregates. */
#pragma once

#include "core/expr/node.h"

/* Two floats as the bytes of a point. */
extern const HoloKernel holo_pair_kernel;

/* Sums over pairs, in which y comes first. Those of products are about the means. */
typedef struct HoloComoments {
    uint64_t count;
    double y;
    double x;
    double yy;
    double xx;
    double xy;
} HoloComoments;

typedef enum HoloRegression {
    HOLO_SUM_XX,
    HOLO_SUM_YY,
    HOLO_SUM_XY,
    HOLO_MEAN_X,
    HOLO_MEAN_Y,
    HOLO_COVARIANCE,
    HOLO_SAMPLE_COVARIANCE,
    HOLO_CORRELATION,
    HOLO_R_SQUARED,
    HOLO_SLOPE,
    HOLO_INTERCEPT,
} HoloRegression;

/* Of a HoloComoments, by those variants. It declines nothing. */
extern const HoloKernel holo_regression_kernel;
