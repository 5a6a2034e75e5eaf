/* The SQL that finds and deletes a table's expired rows. It runs as the current user. */
#pragma once

#include "postgres.h"

#include "pg/cold/age.h"

/* Rows expire whose value in the column is below the cutoff. */
typedef struct HoloExpiry {
    Relation table;
    const char *table_name; /* qualified and quoted */
    HoloAgeColumn column;
    TimestampTz instant; /* the ttl before now */
    int64 cutoff;        /* that, in the column's type */
} HoloExpiry;

typedef struct HoloIds {
    HoloRowId *ids;
    size_t count;
} HoloIds;

/* False if the table is not holo's, or its rows do not expire. */
bool holo_expiry_of(Relation table, HoloExpiry *expiry);

/* Up to `most` of the expired rows, in the order of their ids, whatever policies hide. */
HoloIds holo_find_expired(const HoloExpiry *expiry, size_t most, MemoryContext context);

/* These pass over the ids that are no expired row's. Each returns a count. */
uint64 holo_count_expired(const HoloExpiry *expiry, HoloIds rows);
uint64 holo_delete_expired(const HoloExpiry *expiry, HoloIds rows, bool skips_locked);

/* How long until the next row expires, or `most` microseconds if that is sooner. */
int64 holo_time_to_next_expiry(const HoloExpiry *expiry, int64 most);

/* Has deferred constraints checked by each statement, and gives triggers the usual search_path. */
void holo_prepare_deletions(void);
