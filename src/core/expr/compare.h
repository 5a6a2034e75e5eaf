/* Kernels that compare values. */
#pragma once

#include "core/expr/node.h"

/* A comparison's variant is the set of these for which it is true. */
enum {
    HOLO_LESS = 1,
    HOLO_EQUAL = 2,
    HOLO_GREATER = 4,
};

/* Two arguments of one type. `prepared` is the HoloOrder of bytes, or NULL. */
extern const HoloKernel holo_compare_kernel;

/* LEAST for the variant HOLO_LESS, and GREATEST for HOLO_GREATER. `prepared` is as above. */
extern const HoloKernel holo_extreme_kernel;

/* Whether the first argument is in the HoloSet `prepared`. Any other argument is a constant. */
extern const HoloKernel holo_member_kernel;

typedef struct HoloSet HoloSet;

typedef struct HoloSetOptions {
    HoloType type;
    bool has_null;   /* so the test is never false, but NULL */
    bool is_negated; /* NOT IN */
    bool is_padded;  /* trailing spaces do not count */
} HoloSetOptions;

/* Bytes are equal only if identical. The set keeps `values`, and reorders it. */
const HoloSet *holo_set_create(HoloSetOptions options, HoloValue *values, uint32_t count,
                               HoloArena *arena);
