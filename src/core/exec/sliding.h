/* An aggregate over frames that only move forward, in memory that does not grow with them. */
#pragma once

#include "core/exec/frames.h"

typedef struct HoloSliding HoloSliding;

/* For a HOLO_FRAME_AGGREGATE. `values` is NULL to count rows. */
HoloSliding *holo_sliding_create(const HoloWindowFunction *function, HoloTape *values,
                                 HoloArena *arena);

/* Forgets all rows, so that it may go on from any frame, and frees their memory. */
void holo_sliding_reset(HoloSliding *sliding);

/* The aggregate of each frame in out[0], and its count in out[1]. */
void holo_slide(HoloSliding *sliding, const HoloFrames *frames, HoloVector *out, HoloArena *arena);
