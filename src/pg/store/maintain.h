/* Flush and compaction. The caller holds ShareUpdateExclusiveLock, in a transaction. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

/* Moves every row that all snapshots see from the memtable into segments. */
void holo_flush(Relation relation);

/* The same, but it neither waits for pinned pages nor uses up an xid to free space. */
void holo_flush_quietly(Relation relation);

/* Flushes, merges segments and drops dead rows. Frees the space at once if the table is idle. */
void holo_compact(Relation relation);

/* The first step of both. Returns false if the table has no committed rows, and needs no other. */
bool holo_flush_rows(Relation relation);

/* Their last. Frees what it can now, and leaves the rest to the background. */
void holo_release_space(Relation relation, bool shrinks);
