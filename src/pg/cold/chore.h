/* The cold tier's background work. Each chore has a transaction, so one's failure stops no other.
 */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

#include "pg/cold/keys.h"
#include "pg/store/page.h"

struct HoloChore;

/* Returns the chores that come next, in the current memory context. */
typedef List *(*HoloChoreStep)(const struct HoloChore *self, Relation table, HoloPace pace);

typedef struct HoloChore {
    const char *activity; /* such as "tiering" */

    /* Locked as for its maintainer, and worked on as its owner. InvalidOid for none. */
    Oid table;

    HoloChoreStep run;
    HoloPlace place;
    Oid root; /* of an export */

    /* DDL refuses a table that is open, so `run` gets none. It is locked all the same. */
    bool is_ddl;
} HoloChore;

/* A copy that shares no memory with it. */
HoloChore *holo_chore(HoloChore chore);

/* A copy for each table that a query of the extension's tables gives. */
List *holo_chores_for(const char *tables, HoloChore pattern);

/* The start of a round. It is followed by none if the database has nothing cold. */
extern const HoloChore holo_first_chore;
