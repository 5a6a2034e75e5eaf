/* Remote segments: those whose columns are read by code outside this folder. */
#pragma once

#include "core/segment/segment.h"

/* What a HoloColumnReader passes its calls on to. */
typedef struct HoloRemoteReader {
    void (*open)(struct HoloRemoteReader *self, void *context, uint32_t column, bool is_again);
    void (*close)(struct HoloRemoteReader *self);
    HoloZone (*zone)(struct HoloRemoteReader *self, uint32_t vector_index);
    HoloVector (*read)(struct HoloRemoteReader *self, uint32_t vector_index,
                       const HoloSelection *rows, HoloArena *arena);
} HoloRemoteReader;

/* As the functions of segment.h. A process has one such table: its readers serve any segment. */
typedef struct HoloSegmentMethods {
    bool (*is_near)(void *context, uint32_t column);
    void (*prefetch)(void *context, const uint32_t *columns, uint32_t count);
    bool (*may_contain)(void *context, uint32_t column, HoloValue value);
    bool (*value)(void *context, uint32_t column, uint32_t row, HoloArena *arena, HoloValue *value);
    HoloRemoteReader *(*create_reader)(HoloArena *arena);
} HoloSegmentMethods;

/* The caller then sets the summary of each column. */
HoloSegment *holo_segment_define(const HoloSegmentMethods *methods, void *context, uint32_t rows,
                                 uint32_t column_count, HoloArena *arena);
void holo_segment_set_summary(HoloSegment *segment, uint32_t column, HoloColumnSummary summary);
