/* Bulk loads: segments written directly, and visible when their transaction commits. */
#pragma once

#include "postgres.h"

#include "storage/itemptr.h"
#include "utils/rel.h"

#include "core/segment/writer.h"

/* False where rows must take the memtable's path, as when they are logically logged. */
bool holo_can_load_directly(Relation relation);

/*
 * Adds a segment as rows of the current subtransaction and of `command`. It has a column for each
 * attribute, of holo_datum_type's type; a dropped one is HOLO_INT and all NULL. On return its rows
 * can be fetched, so the caller may index them: `ids`, unless NULL, receives the TID of each.
 */
void holo_load_segment(Relation relation, CommandId command, const HoloSegmentImage *image,
                       ItemPointerData *ids);
