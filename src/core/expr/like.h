/* LIKE and ILIKE. */
#pragma once

#include "core/expr/letter_case.h"

typedef struct HoloLike HoloLike;

typedef struct HoloLikeOptions {
    bool is_utf8;       /* otherwise a byte is a character */
    bool is_prefix;     /* the pattern is plain text for the start, with no special characters */
    HoloCaseMap *lower; /* for ILIKE, whose pattern is already in lower case */
} HoloLikeOptions;

/* Returns NULL for a pattern that ends in its escape character. */
const HoloLike *holo_like_compile(HoloBytes pattern, HoloLikeOptions options, HoloArena *arena);

/* Of the first argument. `prepared` is a HoloLike, and the variant is 1 for NOT LIKE. */
extern const HoloKernel holo_like_kernel;
