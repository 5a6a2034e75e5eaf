/* Upserting a stream of rows as one statement, for COPY. */
#pragma once

#include "postgres.h"

#include "executor/tuptable.h"
#include "nodes/pg_list.h"
#include "utils/rel.h"

typedef struct HoloUpsertStream {
    Relation table; /* a table or a partitioned table, with RowExclusiveLock */

    /* If false, a row that conflicts on any unique index or exclusion constraint is skipped. */
    bool updates;

    /*
     * The attribute numbers that the input supplies. A row that conflicts on the primary key gives
     * these to the stored row, and leaves it the rest. The last row for a key wins.
     */
    List *columns;

    /*
     * Returns the next row, or NULL at the end. The slot has the table's descriptor, defaults
     * filled in and NULL for generated columns. Each row is done with before the next is asked for,
     * so an error belongs to the last one given.
     */
    TupleTableSlot *(*next)(void *context);
    void *context;
} HoloUpsertStream;

/*
 * Does all that INSERT ... ON CONFLICT would: privileges, routing, generated columns, constraints,
 * indexes, waits, and triggers for rows and for the statement. Returns how many rows it inserted or
 * updated. Raises an error if it `updates` a table with no primary key.
 */
uint64 holo_upsert_stream(const HoloUpsertStream *stream);
