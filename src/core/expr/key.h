/* Kernels that give equal values equal bits, for grouping. */
#pragma once

#include "core/expr/node.h"
#include "core/vector/array.h"

typedef enum HoloKeyForm {
    HOLO_NO_KEY,
    HOLO_KEY_AS_IS,
    HOLO_KEY_OF_FLOAT, /* an integer */
    HOLO_KEY_OF_WHOLE, /* an integer, for decimals that are small and of scale 0, or infinite */

    /* These are bytes. */
    HOLO_KEY_OF_DECIMAL,
    HOLO_KEY_OF_PADDED,
    HOLO_KEY_OF_INTERVAL,
    HOLO_KEY_OF_JSON,
    HOLO_KEY_OF_ARRAY,
} HoloKeyForm;

/* How the elements of some arrays are stored and compared. A kernel need not read it all. */
typedef struct HoloElements {
    HoloElementType type;
    HoloKeyForm form; /* not that of an array */
    HoloOrder order;
} HoloElements;

/* `elements` is for HOLO_KEY_OF_ARRAY, and must outlive the result. */
const HoloExpr *holo_expr_key(const HoloExpr *value, HoloKeyForm form, const HoloElements *elements,
                              HoloArena *arena);

/* Bytes that are equal exactly when the elements are. */
HoloBytes holo_element_key(const HoloElements *elements, HoloBytes element, HoloArena *arena);
