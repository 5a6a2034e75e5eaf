/* The running totals that the engine keeps, of which PostgreSQL's aggregates are made. */
#pragma once

typedef enum HoloAggregateKind {
    HOLO_COUNT,
    HOLO_SUM_INT,  /* of integers up to 32 bits wide, as an integer */
    HOLO_SUM_LONG, /* of any integers, as a decimal */
    HOLO_SUM_REAL, /* rounded to float4 at each step */
    HOLO_SUM_DOUBLE,
    HOLO_AVERAGE_DOUBLE,
    HOLO_VARIANCE, /* of floats */
    HOLO_SAMPLE_VARIANCE,
    HOLO_COMOMENTS, /* of pairs of floats, as the bytes of a HoloComoments */
    HOLO_SUM_DECIMAL,
    HOLO_SUM_INTERVAL,
    HOLO_SUM_INTERVAL_OR_INFINITY, /* where the extremes of an interval stand for infinities */
    HOLO_ALL_BITS,
    HOLO_ANY_BITS,
    HOLO_ODD_BITS,

    /* These pick one of their values. */
    HOLO_LEAST,
    HOLO_GREATEST,
    HOLO_ANY_VALUE,
} HoloAggregateKind;
