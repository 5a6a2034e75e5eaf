/*
 * Writes that nothing stands in the way of, each in one WAL record. They leave the tuples that
 * heapam would. They never wait: one that returns false has done nothing, and is left to heapam.
 */
#pragma once

#include "postgres.h"

#include "access/xact.h"
#include "catalog/catalog.h"

#include "pg/store/row.h"

/* Logical decoding knows only heapam's records, and only heapam tests for serializable conflicts.
 */
static inline bool holo_may_write_directly(Relation relation)
{
    return !RelationIsLogicallyLogged(relation) && !IsolationIsSerializable();
}

/* Whether a row that the command sees could now be written with no wait. If in doubt, no. */
bool holo_row_is_free(const HoloRow *row, CommandId command);

/* The same for a tuple of a locked page. */
bool holo_tuple_is_free(HeapTuple tuple, Buffer buffer, CommandId command);

/* Locks a row that the command sees. It needs no holo_may_write_directly. */
bool holo_direct_lock(const HoloRow *row, CommandId command, LockTupleMode mode);

/* How an update treats the columns that a foreign key could refer to. */
typedef enum HoloKeyChange {
    HOLO_KEYS_UNKNOWN, /* not for an open row; the update finds out */
    HOLO_KEYS_SAME,
    HOLO_KEYS_CHANGED,
} HoloKeyChange;

typedef struct HoloUpdate {
    HeapTuple tuple; /* the new version; it gets its header and its logical TID */
    CommandId command;
    HoloKeyChange keys;
    bool keeps_indexed_columns;

    /* To act as if the row had first been locked. The new version then shows the lock. */
    bool is_locked;
    LockTupleMode lock;

    bool is_hot; /* set if indexes need no new entries */
} HoloUpdate;

/* Updates a row that the command sees. */
bool holo_direct_update(const HoloRow *row, HoloUpdate *update);

/* A page of the memtable for a new tuple. */
typedef struct HoloRoom {
    Relation relation;
    Buffer buffer; /* pinned */
    BlockNumber logical;
} HoloRoom;

/* Pins the page that heapam last filled, if it has room for the tuple. */
bool holo_room_find(HoloRoom *room, Relation relation, HeapTuple tuple);

/*
 * Inserts the tuple, which gets its logical TID, and releases the room whatever the outcome. It
 * locks nothing but that page, so the caller may hold a page of an index.
 */
bool holo_direct_insert(const HoloRoom *room, HeapTuple tuple, CommandId command);
