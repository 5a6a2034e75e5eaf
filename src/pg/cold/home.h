/*
 * Where a table's rows should lie. That is transactional, while where they do lie is the manifest's
 * to say: holo.flush and the workers make the second follow the first.
 */
#pragma once

#include "postgres.h"

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "pg/cold/keys.h"

typedef struct HoloHome {
    Oid relation; /* the holo table that has the rows */
    Oid shown;    /* what users call it: itself, or the foreign table that it serves */
    HoloPlace place;

    /* If it is false, only segments whose first clustering column is before `cutoff` are cold. */
    bool is_whole;
    TimestampTz cutoff;
} HoloHome;

/* By either name of the table. NULL for a hot one. */
HoloHome *holo_home_of(Oid relation);

/* Every HoloHome whose table exists. */
List *holo_homes(void);

/* Adds or replaces one, and has the workers look after it. A NULL folder is chosen by holo. */
void holo_home_set(HoloHome *home);
void holo_home_remove(Oid relation);

/* The table whose Iceberg table shows these rows: `shown`, or its topmost partitioned parent. */
Oid holo_home_root(const HoloHome *home);

/* The home that moving a table to a server would give it. It is not stored yet. */
HoloHome *holo_home_on(Oid relation, Oid server, Oid role);

/* Has the workers start a round of the cold tier's chores when the transaction ends. */
void holo_wake_cold_upkeep(void);
