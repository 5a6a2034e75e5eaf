/*
 * One descent of a unique B-tree that serves both to find a key's entries and to add another. It
 * does only what stays within one leaf. The rest is left to the index's own code.
 */
#pragma once

#include "postgres.h"

#include "access/nbtree.h"
#include "nodes/execnodes.h"

#include "pg/fixed/key.h"

typedef struct HoloSeeker {
    Relation index;
    HoloKey key;
    bool is_integer;      /* its first column has ascending integers of 4 or 8 bytes */
    bool equals_by_bytes; /* as the operator classes say */

    /* The row's entry, included columns too, and where in the row its columns lie. */
    int column_count;
    AttrNumber columns[INDEX_MAX_KEYS];
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    Buffer leaf; /* pinned, or InvalidBuffer */
    OffsetNumber first;
    OffsetNumber end; /* of the key's entries, while the leaf is locked */
} HoloSeeker;

/* Whether it is a valid B-tree that is unique at once, over plain columns and all rows. */
bool holo_can_seek(Relation index, const IndexInfo *info);

void holo_seeker_init(HoloSeeker *seeker, Relation index);

/* Has the key come from another kind of row: call it for each column in turn. It can then add no
 * entries. */
void holo_seeker_bind(HoloSeeker *seeker, int column, AttrNumber source, Oid type);

/* Takes the key from a row. Returns false if it has a NULL. */
bool holo_seeker_aim(HoloSeeker *seeker, TupleTableSlot *row);

static inline IndexTuple holo_entry_at(Page page, OffsetNumber offset)
{
    return (IndexTuple)PageGetItem(page, PageGetItemId(page, offset));
}

/* The first column of an entry that has no NULL, if `is_integer`. */
static inline int64 holo_entry_integer(const HoloSeeker *seeker, IndexTuple entry)
{
    return seeker->key.columns[0].stored_width == sizeof(int32) ? *(const int32 *)(entry + 1)
                                                                : *(const int64 *)(entry + 1);
}

/* Releases one locked page, unless `from` is invalid, and pins and share-locks another. */
Buffer holo_seeker_move(const HoloSeeker *seeker, Buffer from, BlockNumber block);

/* The child of a locked inner page under which the key lies, or InvalidBlockNumber if in doubt. */
BlockNumber holo_seeker_child(HoloSeeker *seeker, Page page);

/*
 * Pins and share-locks the key's leaf. It starts at the root, or at a page that was on the key's
 * way earlier in this statement. Returns false, with nothing pinned, if there is no leaf or the
 * key's entries may go on into the next.
 */
bool holo_seeker_descend(HoloSeeker *seeker, ItemPointerData start);

/* Finds the key's entries again, after a change to the locked leaf. */
void holo_seeker_bound(HoloSeeker *seeker);

/* Locks the pinned leaf exclusively. Returns false, and leaves it unlocked, if the key has left. */
bool holo_seeker_relock(HoloSeeker *seeker);

void holo_seeker_unlock(const HoloSeeker *seeker);

/* The leaf, if there is one, is not locked. */
void holo_seeker_release(HoloSeeker *seeker);

/* Calls `visit` for the key's TIDs that are not known dead, highest first, until it returns true.
 */
bool holo_seeker_visit(const HoloSeeker *seeker, bool (*visit)(void *context, ItemPointerData tid),
                       void *context);

/* The entry for the row that it was aimed at. Its TID is for the caller to set. */
IndexTuple holo_seeker_entry(HoloSeeker *seeker);

bool holo_seeker_is_full(const HoloSeeker *seeker, IndexTuple entry);

/* Whether the locked leaf can take an entry: whatever its TID, if that is not yet set. */
bool holo_seeker_has_room(const HoloSeeker *seeker, IndexTuple entry);

/* Adds it to the exclusively locked leaf, which has room, with no test of uniqueness. */
void holo_seeker_add(const HoloSeeker *seeker, IndexTuple entry);
