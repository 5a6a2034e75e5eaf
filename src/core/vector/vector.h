/*
 * Vectors and batches.
 *
 * A vector is dense: it holds the selected rows and no others, so kernels are plain loops and never
 * meet a filtered or deleted row. It is an immutable view of memory that someone else owns.
 */
#pragma once

#include "core/vector/selection.h"
#include "core/vector/value.h"

/*
 * The entries behind a vector's codes. It belongs to one thread. Entries need not be distinct, and
 * may be computed as their codes appear: so ask only for codes that a vector has given.
 */
typedef struct HoloDictionary {
    uint64_t identity; /* from holo_dictionary_identity: the key for anything kept by code */
    uint32_t count;

    /* Decodes some entries, in any order. They last as long as both `arena` and the dictionary. */
    void (*fetch)(struct HoloDictionary *self, const uint32_t *codes, uint32_t count,
                  HoloArena *arena, HoloBytes *out);

    /* Optional. The byte length of some entries, without decoding them. */
    void (*measure)(struct HoloDictionary *self, const uint32_t *codes, uint32_t count,
                    int64_t *out);

    /*
     * Optional. Finds the only entry with these bytes, or returns false if there is none. If it
     * meets several, it sets `find` to NULL, and its answer does not count.
     */
    bool (*find)(struct HoloDictionary *self, HoloBytes value, uint32_t *code);

    bool is_ascii; /* true only if no entry has a NUL or a byte above 127 */
} HoloDictionary;

typedef struct HoloVector {
    HoloType type;
    uint32_t count;

    /* Element 0, and bit 0 of `nulls`, stand for every row. A constant has no dictionary. */
    bool is_constant;

    /*
     * Every element lies in [min, max], those of NULL rows too; the bounds need not be tight. For
     * HOLO_INT, and for HOLO_DECIMAL when all the words are small and of one scale.
     */
    bool has_range;
    int64_t min;
    int64_t max;

    /*
     * A set bit is a NULL, and the pointer is NULL if there are none. The last word's rest is
     * clear. A NULL row's element is arbitrary, but safe to compute with or to fetch.
     */
    const uint64_t *nulls;

    /* For HOLO_BYTES only. If it is set, the vector has `codes` in place of `bytes`. */
    HoloDictionary *dictionary;

    union {
        const void *values;
        const int64_t *ints;
        const double *floats;
        const HoloDecimal *decimals;
        const HoloBytes *bytes;
        const uint32_t *codes;
    };
} HoloVector;

/* Up to HOLO_VECTOR_ROWS rows, whose columns are decoded only when and where they are needed. */
typedef struct HoloBatch {
    uint32_t count;

    /* The selected rows, at least one, of a column. They last as long as `arena` and the batch. */
    HoloVector (*read)(struct HoloBatch *self, uint32_t column, const HoloSelection *rows,
                       HoloArena *arena);
} HoloBatch;

/* A batch whose columns are already vectors. */
typedef struct HoloVectorBatch {
    HoloBatch batch;
    const HoloVector *columns;
} HoloVectorBatch;

HoloVectorBatch holo_vector_batch(const HoloVector *columns, uint32_t count);

/* A number that is not zero, and that no other dictionary of this process has. */
uint64_t holo_dictionary_identity(void);

/* `value` is NULL for SQL's NULL. What it points to is not copied. */
HoloVector holo_vector_constant(HoloType type, const HoloValue *value, uint32_t count,
                                HoloArena *arena);

/* The same rows with one element each: neither constant nor coded. */
HoloVector holo_vector_flatten(const HoloVector *vector, HoloArena *arena);

/* The selected rows of a vector that covers the selection's span. Codes stay codes. */
HoloVector holo_vector_select(const HoloVector *vector, const HoloSelection *rows,
                              HoloArena *arena);

/* The rows at some places of a vector, in any order and with repeats. Codes stay codes. */
HoloVector holo_vector_gather(const HoloVector *vector, const uint16_t *places, uint32_t count,
                              HoloArena *arena);

/* A copy that depends on `arena` alone. */
HoloVector holo_vector_copy(const HoloVector *vector, HoloArena *arena);

/* Gives an integer or decimal vector its tightest range, if it can have one. */
void holo_vector_measure(HoloVector *vector);

static inline bool holo_vector_is_null(const HoloVector *vector, size_t row)
{
    return vector->nulls != NULL && holo_bit(vector->nulls, vector->is_constant ? 0 : row);
}

/* For a vector with no dictionary. */
static inline HoloValue holo_vector_value(const HoloVector *vector, size_t row)
{
    size_t index = vector->is_constant ? 0 : row;
    HoloValue value = {0};
    if (vector->type == HOLO_BYTES)
        value.bytes = vector->bytes[index];
    else
        value.integer = vector->ints[index];
    return value;
}

/* Stores into an array of the type's elements. */
static inline void holo_store_value(HoloType type, void *elements, size_t index, HoloValue value)
{
    if (type == HOLO_BYTES)
        ((HoloBytes *)elements)[index] = value.bytes;
    else
        ((int64_t *)elements)[index] = value.integer;
}

/* An element for a NULL row. */
static inline HoloValue holo_blank_value(HoloType type)
{
    return type == HOLO_BYTES ? (HoloValue){.bytes = holo_empty_bytes} : (HoloValue){0};
}
