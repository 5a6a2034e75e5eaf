/* A buffered view of one stretch of a segment. It reads further ahead the longer a scan goes on. */
#pragma once

#include "core/codec/stream.h"
#include "core/segment/segment.h"

/* Starts as {memory}. */
typedef struct HoloWindow {
    HoloMemory *memory;
    HoloBuffer buffer;
    const HoloSegmentFile *file;
    uint64_t start; /* of the stretch, in the file */
    size_t size;
    size_t held_start; /* within the stretch */
    size_t held_end;
    size_t streak; /* the bytes read in order since the last jump */
} HoloWindow;

void holo_window_open(HoloWindow *window, const HoloSegmentFile *file, uint64_t start, size_t size);
void holo_window_free(HoloWindow *window);

/* Checks a range of the stretch, and gives its bytes. They last until the next call. */
HoloInput holo_window_view(HoloWindow *window, size_t start, size_t end);
