/* Removing the entries of dead rows from a table's indexes. For the table's maintainer. */
#pragma once

#include "pg/store/memtable.h"

typedef struct HoloPurge {
    Relation relation;
    Relation *indexes; /* every one that takes inserts */
    int index_count;
    BufferAccessStrategy strategy;
    double live_rows;
    bool is_estimate;

    /* Open pages whose dead line pointers are to be freed too. */
    HoloMemtable pruned;

    /* The outcome. */
    IndexBulkDeleteResult **results; /* by index; NULL if it had nothing to say */
    int passes;
} HoloPurge;

/* How many rows have left the memtable or the runs since the last purge. */
uint64 holo_unpurged_rows(Relation relation);

/*
 * Goes through the indexes once for as many logical blocks as fit in maintenance_work_mem, or not
 * at all if nothing has died, and then lets each tidy itself.
 */
void holo_purge(HoloPurge *purge);
