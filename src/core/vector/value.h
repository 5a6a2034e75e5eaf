/* The four representations that every PostgreSQL type is held in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "core/base/memory.h"

/* These numbers are stored. */
typedef enum HoloType {
    HOLO_INT = 0,     /* every by-value type but the floats, sign-extended; booleans are 0 or 1 */
    HOLO_FLOAT = 1,   /* float8, and float4 widened */
    HOLO_DECIMAL = 2, /* numeric: see decimal.h */
    HOLO_BYTES = 3,   /* every other type: its bytes, expanded, with no varlena header */
} HoloType;

/* The data lies in a block or an arena, so HOLO_READ_SLACK holds for it. It is never NULL. */
typedef struct HoloBytes {
    const char *data;
    size_t length;
} HoloBytes;

typedef int64_t HoloDecimal;

typedef union HoloValue {
    int64_t integer;
    double real;
    HoloDecimal decimal;
    HoloBytes bytes;
} HoloValue;

/* How HOLO_BYTES values sort. Safe on threads. A zeroed order compares unsigned bytes. */
typedef struct HoloOrder {
    int (*compare)(const void *context, HoloBytes left, HoloBytes right);
    const void *context;
} HoloOrder;

typedef struct HoloSortKey {
    uint32_t column;
    bool descending;
    bool nulls_first;
    HoloOrder order;
} HoloSortKey;

extern const HoloBytes holo_empty_bytes;

static inline size_t holo_type_width(HoloType type)
{
    return type == HOLO_BYTES ? sizeof(HoloBytes) : sizeof(int64_t);
}

static inline HoloBytes holo_bytes_copy(HoloArena *arena, const void *data, size_t length)
{
    return (HoloBytes){memcpy(holo_alloc_aligned(arena, length, 1), data, length), length};
}

static inline bool holo_bytes_equal(HoloBytes left, HoloBytes right)
{
    return left.length == right.length && memcmp(left.data, right.data, left.length) == 0;
}

static inline int holo_bytes_compare(HoloBytes left, HoloBytes right)
{
    int order =
        memcmp(left.data, right.data, left.length < right.length ? left.length : right.length);
    return order != 0 ? order : (left.length > right.length) - (left.length < right.length);
}

/* An integer that sorts as PostgreSQL sorts floats: -0 equals 0, and all NaNs come last. */
static inline int64_t holo_float_rank(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int64_t magnitude = bits & INT64_MAX;
    return value != value ? INT64_MAX : bits < 0 ? -magnitude : magnitude;
}

/* Negative, zero or positive, as PostgreSQL would compare. `order` is for HOLO_BYTES. */
int holo_value_compare(HoloType type, const HoloOrder *order, HoloValue left, HoloValue right);

/* The same value, with whatever it points to copied into the arena. */
HoloValue holo_value_copy(HoloType type, HoloValue value, HoloArena *arena);
