/* The window functions that collect a frame's values: from HOLO_CONCATENATION on. */
#pragma once

#include "core/exec/frames.h"

/* The result for each frame. The tapes are of the function's two expressions. */
HoloVector holo_collect(const HoloWindowFunction *function, HoloTape *values, HoloTape *seconds,
                        const HoloFrames *frames, HoloArena *arena);
