/* Putting the fields of a segment in rows together as records. Safe on threads. */
#pragma once

#include "core/segment/field_writer.h"

/* The longest string that should lie in a record, given what else the rows hold. */
size_t holo_inline_limit(const HoloVector *columns, uint32_t count);

/* What follows the columns' parts, in `arena`. It fills in `sizes`. */
HoloBytes holo_records_write(const HoloRecords *records, const HoloVector *columns,
                             const HoloFieldContents *contents, uint32_t count,
                             HoloStoredRecords *sizes, HoloArena *arena);
