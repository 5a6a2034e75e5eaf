/*
 * One descent of a unique B-tree that serves both to find a key's entries and to add another. It
 * does only what stays within one leaf. The rest is left to the index's own code.
 */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"
#include "nodes/execnodes.h"

typedef struct HoloProbe {
    Relation index;
    BTScanInsert key;
    int integer_size; /* of a first column that is compared as an ascending integer; or 0 */
    int64 integer;

    /* The row's entry, included columns too. */
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    Buffer leaf; /* pinned, or InvalidBuffer */
    OffsetNumber first;
    OffsetNumber end; /* of the key's entries, while the leaf is locked */
} HoloProbe;

/* Whether it is a valid B-tree that is unique at once, over plain columns and all rows. */
bool holo_can_probe(Relation index, const IndexInfo *info);

void holo_probe_init(HoloProbe *probe, Relation index);

/* Takes the key from a row of the table. Returns false if it has a NULL. */
bool holo_probe_aim(HoloProbe *probe, TupleTableSlot *row);

/*
 * Pins and share-locks the key's leaf. Returns false, with nothing pinned, if there is none or the
 * key's entries may go on into the next.
 */
bool holo_probe_descend(HoloProbe *probe);

/* Locks the pinned leaf exclusively. Returns false, and leaves it unlocked, if the key has left. */
bool holo_probe_relock(HoloProbe *probe);

void holo_probe_unlock(const HoloProbe *probe);

/* The leaf, if there is one, is not locked. */
void holo_probe_release(HoloProbe *probe);

/* Calls `visit` for the key's TIDs that are not known dead, highest first, until it returns true.
 */
bool holo_probe_visit(const HoloProbe *probe, bool (*visit)(void *context, ItemPointerData tid),
                      void *context);

/* The entry for the row that it was aimed at. Its TID is for the caller to set. */
IndexTuple holo_probe_entry(HoloProbe *probe);

/* Whether the locked leaf can take an entry, whatever its TID. */
bool holo_probe_has_room(const HoloProbe *probe, IndexTuple entry);

/* Adds it to the exclusively locked leaf, which has room, with no test of uniqueness. */
void holo_probe_add(const HoloProbe *probe, IndexTuple entry);
