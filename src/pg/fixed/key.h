/* Values for the first columns of a B-tree, and how they compare with its entries. */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"

typedef struct HoloKeyColumn {
    Oid type; /* of the value, as the operator family names it */

    /* In bytes, if both sides compare as signed integers. Otherwise 0, and `compare` is set. */
    int width;
    int stored_width;
    FmgrInfo compare;

    Datum value; /* an integer's is widened to 64 bits */
} HoloKeyColumn;

typedef struct HoloKey {
    Relation index;
    int count;
    HoloKeyColumn columns[INDEX_MAX_KEYS];
} HoloKey;

/* A key may outlast a transaction. What its functions keep lies in `context`. */
void holo_key_set_type(HoloKey *key, int column, Oid type, MemoryContext context);

/* The width of an index's column if it holds signed integers in their own order, or else 0. */
int holo_key_stored_width(Relation index, int column);

/*
 * Puts a list in the index's order, without repeats, and returns its new length. Each of its
 * elements is a value for each of the columns whose bits are set.
 */
int holo_key_sort_list(const HoloKey *key, uint32 columns, Datum *list, int length);

static inline int64 holo_widen(Datum value, int width)
{
    return width == sizeof(int64)   ? DatumGetInt64(value)
           : width == sizeof(int32) ? DatumGetInt32(value)
                                    : DatumGetInt16(value);
}

/* The value is not NULL, and not toasted. */
static inline void holo_key_set_value(HoloKey *key, int column, Datum value)
{
    HoloKeyColumn *to = &key->columns[column];
    to->value = to->width > 0 ? Int64GetDatum(holo_widen(value, to->width)) : value;
}

/* Negative if the entry comes before the key in the index, 0 if it matches, or else positive. */
int holo_key_compare(HoloKey *key, IndexTuple entry);

/* Negative if no match lies to the left of the pivot, positive if none lies to its right. */
int holo_key_compare_pivot(HoloKey *key, IndexTuple pivot);
