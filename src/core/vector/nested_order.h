/* The orders of arrays and jsonb, for a HoloOrder. Values that cannot be read sort as bytes. */
#pragma once

#include "core/vector/array.h"

typedef struct HoloArrayOrder {
    HoloElementType type;
    HoloOrder elements;
} HoloArrayOrder;

/* The context is a HoloArrayOrder. */
int holo_compare_arrays(const void *context, HoloBytes left, HoloBytes right);

/* The context is the HoloOrder of strings. */
int holo_compare_documents(const void *context, HoloBytes left, HoloBytes right);
