/* What is known about a column over a range of rows without reading them. */
#pragma once

#include "core/vector/value.h"

typedef struct HoloZone {
    bool has_nulls;  /* false only if no row is NULL */
    bool has_values; /* false only if every row is NULL */

    /*
     * If set, min <= value <= max for each value under holo_value_compare, with HOLO_BYTES in the
     * order of unsigned bytes. Some row holds each bound, unless they are loose or HOLO_BYTES.
     */
    bool has_bounds;
    bool is_loose;
    HoloValue min;
    HoloValue max;
} HoloZone;

/* The zones of a segment's or a vector's columns. */
typedef struct HoloZones {
    HoloZone (*zone)(struct HoloZones *self, uint32_t column);

    /*
     * False only if no row has exactly these bits or bytes. For HOLO_INT and HOLO_BYTES. It may
     * read a Bloom filter, so ask after the bounds. NULL where there are no filters.
     */
    bool (*may_contain)(struct HoloZones *self, uint32_t column, HoloValue value);
} HoloZones;
