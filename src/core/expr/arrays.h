/* Kernels for arrays. Each takes a HoloElements as `prepared`, unless it reads only their shape. */
#pragma once

#include "core/expr/key.h"

extern const HoloElementType holo_text_elements;

typedef enum HoloArrayMeasure {
    HOLO_CARDINALITY,
    HOLO_DIMENSION_COUNT,
    HOLO_DIMENSION_LENGTH, /* these take the dimension's number too */
    HOLO_LOWER_BOUND,
    HOLO_UPPER_BOUND,
} HoloArrayMeasure;

/* Those are its variants. */
extern const HoloKernel holo_array_measure_kernel;

/* Its arguments are the subscripts, and then the array. */
extern const HoloKernel holo_array_subscript_kernel;

/* ARRAY[...] of scalars. */
extern const HoloKernel holo_array_make_kernel;

/* A cast between arrays whose elements are stored alike. */
extern const HoloKernel holo_array_relabel_kernel;

typedef enum HoloArrayRelation {
    HOLO_CONTAINS,
    HOLO_IS_CONTAINED,
    HOLO_OVERLAPS,
} HoloArrayRelation;

/* Those are its variants. */
extern const HoloKernel holo_array_relation_kernel;

#define HOLO_FOR_ALL 8

/* x op ANY (array). The variant is that of the comparison, plus that bit for ALL. */
extern const HoloKernel holo_array_quantifier_kernel;
