/*
 * Where a table's rows should lie. That is transactional, while where they do lie is the manifest's
 * to say: holo.flush and the workers make the second follow the first.
 */
#pragma once

#include "pg/cold/server.h"

typedef struct HoloPlace {
    HoloServerId server;
    Oid role;
    const char *folder; /* ends in a slash */
} HoloPlace;

typedef struct HoloHome {
    Oid relation; /* the holo table that has the rows */
    Oid shown;    /* what users call it: itself, or the foreign table that it serves */
    HoloPlace place;
    bool is_whole; /* false if only the segments that its policy finds old are cold */
} HoloHome;

/* NULL for a hot table. */
HoloHome *holo_home_of(Oid relation);

/* Every HoloHome whose table exists. */
List *holo_homes(void);

/* Adds or replaces one, and has the workers look after it. A NULL folder is chosen by holo. */
void holo_home_set(HoloHome *home);
void holo_home_remove(Oid relation);

/* The table whose Iceberg table shows these rows: `shown`, or its topmost partitioned parent. */
Oid holo_home_root(const HoloHome *home);

/*
 * A new key under a folder, such as FOLDER/KIND/...SUFFIX, that marks the object as this copy of
 * the database's. It is deleted once `keep_deleted` has passed with nothing referring to it: for
 * `owner` a table, its manifest; for InvalidOid, holo_exported_keys.
 */
char *holo_new_key(const HoloPlace *place, const char *kind, Oid owner, const char *suffix);
