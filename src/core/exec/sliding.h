/* An aggregate over a frame that only moves forward. */
#pragma once

#include "core/exec/window.h"

typedef struct HoloFrame {
    uint32_t start;
    uint32_t end; /* not before the start */
} HoloFrame;

typedef struct HoloSliding HoloSliding;

/* `values` is flat, and NULL to count rows. `absent` marks any rows not to pack. All that it keeps
 * is in `arena`. */
HoloSliding *holo_sliding_create(const HoloWindowFunction *function, const HoloVector *values,
                                 const uint64_t *absent, HoloArena *arena);

/* The aggregate of each of up to HOLO_VECTOR_ROWS frames in out[0], and its count in out[1]. */
void holo_slide(HoloSliding *sliding, const HoloFrame *frames, uint32_t count, HoloVector *out,
                HoloArena *arena);
