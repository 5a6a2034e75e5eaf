/* Finding single strings in a column's dictionary. */
#pragma once

#include "core/segment/string_dictionary.h"

typedef struct HoloStringLookup HoloStringLookup;

/* It lies in `arena`. The column has a dictionary. */
HoloStringLookup *holo_string_lookup_create(const HoloSegmentFile *file,
                                            const HoloSegmentColumn *column, HoloViewer *viewer,
                                            HoloArena *arena);

/* Checks the code. The string lasts as long as both `arena` and the lookup. */
HoloBytes holo_string_lookup_read(HoloStringLookup *strings, uint64_t code, HoloArena *arena);

void holo_string_lookup_prefetch(const HoloStringLookup *strings, uint64_t code);

/* A copy of one of a column's parts, which is not empty. */
HoloInput holo_read_part(const HoloSegmentFile *file, const HoloSegmentColumn *column,
                         HoloPart part, HoloArena *arena);
