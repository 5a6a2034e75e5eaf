/*
 * Finds the partitions of many parsed lines at once. It raises no error about a row: PostgreSQL
 * routes the first row of each partition, and any that has none or that needs more than staging.
 */
#pragma once

#include "core/csv/parser.h"
#include "pg/load/rows.h"

/* A partition whose rows can be staged as they were parsed. */
typedef struct HoloDestination {
    HoloBin *bin;
    int *sources; /* for each of its columns, the root's, or -1 for a dropped one */

    /* For the current run of lines. */
    uint32 room;
    uint32 count;
    uint16 *places;
} HoloDestination;

typedef struct HoloRoutes {
    uint32 line_count;
    uint32 count;
    HoloDestination *destinations[HOLO_VECTOR_ROWS];
    uint16 places[HOLO_VECTOR_ROWS]; /* the lines of the run, by destination */
} HoloRoutes;

typedef struct HoloRouter HoloRouter;

/* It lives as long as the load. */
HoloRouter *holo_router_create(HoloLoad *load);

/* Routes up to `count` finished lines, until one that it cannot. The result lasts until the next.
 */
const HoloRoutes *holo_route_lines(HoloRouter *router, const HoloCsvBlock *block, uint32 first,
                                   uint32 count);
