/* Where each row of a stretch stands, and which rows its frame has. */
#pragma once

#include "core/exec/tape.h"
#include "core/exec/window.h"

typedef struct HoloSpan {
    uint32_t start;
    uint32_t end; /* not before the start */
} HoloSpan;

typedef struct HoloPlace {
    uint32_t row;
    uint32_t group; /* of peers */
    HoloSpan peers;
    HoloSpan rows; /* of its partition */
    HoloSpan groups;
} HoloPlace;

#define HOLO_MOST_FRAME_PARTS 3

/* The frames of some neighbouring rows. EXCLUDE cuts each into parts, which only move forward. */
typedef struct HoloFrames {
    uint32_t first_row;
    uint32_t count;
    int part_count;
    HoloSpan *parts[HOLO_MOST_FRAME_PARTS]; /* in order, and each with a span for every row */
} HoloFrames;

/* How far a framer has come. To go back, restore a copy. */
typedef struct HoloFramerProgress {
    HoloPlace next;
    uint32_t reached[2]; /* by edges at a value */
} HoloFramerProgress;

typedef struct HoloFramer {
    const HoloWindowPlan *plan;
    const HoloStretch *stretch;
    HoloFramerProgress progress;

    /* The first row of each group, and the end of the last: in memory, or else in the file. */
    HoloBuffer group_starts;
    HoloTape *file_starts;

    HoloTape *measure;
    HoloTape *targets[2];
} HoloFramer;

HoloFramer holo_framer(const HoloWindowPlan *plan, HoloArena *arena);

/* A stretch of no rows frees its memory. */
void holo_framer_begin(HoloFramer *framer, const HoloStretch *stretch, HoloMemory *memory);

/* Those of the next rows, which must then be given to the second if any frames are wanted. */
const HoloPlace *holo_next_places(HoloFramer *framer, uint32_t count, HoloArena *arena);
HoloFrames holo_find_frames(HoloFramer *framer, const HoloPlace *places, uint32_t count,
                            HoloArena *arena);

static inline uint32_t holo_frame_size(const HoloFrames *frames, uint32_t index)
{
    uint32_t size = 0;
    for (int part = 0; part < frames->part_count; part++)
        size += frames->parts[part][index].end - frames->parts[part][index].start;
    return size;
}

/* Whether a frame is that of the row before. */
static inline bool holo_frame_repeats(const HoloFrames *frames, uint32_t index)
{
    bool repeats = index > 0;
    for (int part = 0; repeats && part < frames->part_count; part++)
        repeats = memcmp(&frames->parts[part][index], &frames->parts[part][index - 1],
                         sizeof(HoloSpan)) == 0;
    return repeats;
}

/* Whether a row of a sorted piece is the first of a partition, given its mark. */
static inline bool holo_breaks_partition(const HoloWindowPlan *plan, uint16_t mark)
{
    return (uint32_t)mark - 1 < plan->partition_count;
}
