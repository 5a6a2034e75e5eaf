/* Kernels that give equal values equal bits, for grouping. */
#pragma once

#include "core/expr/node.h"

typedef enum HoloKeyForm {
    HOLO_KEY_OF_FLOAT,    /* an integer */
    HOLO_KEY_OF_WHOLE,    /* an integer, for decimals that are small and of scale 0, or infinite */
    HOLO_KEY_OF_DECIMAL,  /* bytes */
    HOLO_KEY_OF_PADDED,   /* bytes */
    HOLO_KEY_OF_INTERVAL, /* bytes */
} HoloKeyForm;

const HoloExpr *holo_expr_key(const HoloExpr *value, HoloKeyForm form, HoloArena *arena);
