/*
 * Reading single rows of a segment, of any layout. It decodes no other row's values, and keeps what
 * is small and needed again: the entries of vectors, symbols, and dictionaries of few strings.
 */
#pragma once

#include "core/codec/peek.h"
#include "core/segment/segment.h"

/* For one thread. */
typedef struct HoloLookup HoloLookup;

/*
 * It lives and grows in `arena`, which must not move. The viewer shows the segment's file; it is
 * unused for a remote segment.
 */
HoloLookup *holo_lookup_create(const HoloSegment *segment, HoloViewer *viewer, HoloArena *arena);

/* What a lookup knows of its segment, close together. */
typedef struct HoloLookupShape {
    uint32_t column_count;
    const uint8_t *types; /* a HoloType for each column */
} HoloLookupShape;

static inline const HoloLookupShape *holo_lookup_shape(const HoloLookup *lookup)
{
    return (const HoloLookupShape *)lookup;
}

/* The columns from `from` up to `to`, which the segment has, that `is_wanted` names unless NULL. */
typedef struct HoloColumnSet {
    uint32_t from;
    uint32_t to;
    const bool *is_wanted;
} HoloColumnSet;

/*
 * Fills the elements of those columns. The values last as long as both `arena` and the lookup, and
 * strings may point into what the viewer shows.
 */
void holo_lookup_read(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, HoloArena *arena,
                      HoloValue *values, bool *nulls);

/*
 * Has the CPU fetch what reading a row will need. Each step uses what the one before has fetched,
 * so take every row of a batch through one step before the next.
 */
#define HOLO_PREFETCH_STEPS 2
void holo_lookup_prefetch(HoloLookup *lookup, uint32_t row, HoloColumnSet columns, int step);
