/* Opening a table for the vector engine. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"
#include "utils/snapshot.h"

#include "core/exec/table.h"

/* How the engine finds a column in segments. Its value for older ones lives in the arena. */
HoloTableColumn holo_table_column(TupleDesc descriptor, AttrNumber attnum, HoloArena *arena);

/*
 * `attnums` are user columns, or SelfItemPointerAttributeNumber for the row id. The snapshot is an
 * MVCC one. Counts the scan and takes its predicate lock. The table lives in the current memory
 * context and in `memory`; an error needs no holo_table_close.
 */
HoloTable *holo_table_open(Relation relation, Snapshot snapshot, const AttrNumber *attnums,
                           int column_count, HoloMemory *memory);
void holo_table_close(HoloTable *table);
