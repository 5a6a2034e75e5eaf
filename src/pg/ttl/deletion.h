/* Deletes expired rows, and gets past those that cannot be deleted. */
#pragma once

#include "pg/ttl/query.h"

/* What has come of some deletions. Its texts lie in `context`. */
typedef struct HoloTally {
    MemoryContext context;
    uint64 deleted;
    uint64 refused; /* by an error, a trigger, a rule or a policy */
    uint64 locked;
    const char *reason; /* the first error, or NULL */
    int sqlstate;
    int lock_timeouts;
} HoloTally;

/*
 * Where nothing could tell, marks the rows of segments a block at a time, with no look at their
 * values. They must have been found in this transaction. Returns the rest, in the same array.
 */
HoloIds holo_mark_expired(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally);

/*
 * Runs DELETE on the rows, and on ever smaller parts of them while it fails. Raises an error that
 * is about no row. Returns false if it gave up, since locks keep stopping it.
 */
bool holo_delete_what_it_can(const HoloExpiry *expiry, HoloIds rows, HoloTally *tally);
