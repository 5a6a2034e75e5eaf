/* COPY's option ON_CONFLICT, which makes it an upsert. */
#pragma once

#include "postgres.h"

#include "commands/copy.h"

#include "pg/upsert/stream.h"

typedef enum HoloConflictAction {
    HOLO_CONFLICT_FAILS,
    HOLO_CONFLICT_IGNORES,
    HOLO_CONFLICT_UPDATES,
} HoloConflictAction;

/* Removes the option from the list. Raises an error for a wrong value. */
HoloConflictAction holo_take_conflict_option(List **options);

/*
 * Whether rows may be loaded on the guess that their keys are new, and be taken back and upserted
 * if not. Nothing can tell if the table has one unique index, and no trigger sees them. It locks
 * every partition, to ask the same of each.
 */
bool holo_can_guess_keys_are_new(Relation table);

/* Upserts some rows of a COPY, which may be none. Returns how many it inserted or updated. */
uint64 holo_upsert_rows(CopyFromState copy, HoloConflictAction action,
                        TupleTableSlot *(*next)(void *context), void *context);

/* The same for all that PostgreSQL's parser reads. */
uint64 holo_upsert_input(CopyFromState copy, HoloConflictAction action);

/* Deletes a row that this statement has loaded, and leaves it out of the table's statistics. */
void holo_take_row_back(Relation table, ItemPointerData tid);
