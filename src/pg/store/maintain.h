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

typedef enum HoloUpkeep {
    HOLO_UPKEEP_DONE,  /* nothing is left until the next write */
    HOLO_UPKEEP_LATER, /* something waits for time to pass, or for a snapshot to end */
    HOLO_UPKEEP_MORE,  /* call again, in a new transaction */
} HoloUpkeep;

/*
 * Does one bounded step of whatever the table needs most. Cheap when it needs nothing. Calls
 * `pace` between writes, with no buffer locked; that may sleep or raise an error. The transaction
 * must do nothing else.
 */
HoloUpkeep holo_upkeep_step(Relation relation, void (*pace)(uint64 bytes_written));
