/* Replacing a table's manifest, in one WAL record. */
#pragma once

#include "pg/store/store.h"

/* Runs are named by the serial of their first part, since a load may have replaced the manifest. */
typedef struct HoloChange {
    List *removed; /* of HoloRun */

    /*
     * Of HoloRun. A changed copy of a run takes that run's place. A new run, whose serials are 0,
     * takes the place of the first removed, or else goes last.
     */
    List *added;

    /* The logical blocks, in order, of the memtable pages that the change flushes. */
    const BlockNumber *flushed;
    uint32 flushed_count;

    uint64 deaths;
    TransactionId conflict; /* the newest xid that the change makes every snapshot see */
} HoloChange;

/* Starts a new epoch. For the table's maintainer. */
void holo_publish(HoloAllocator *allocator, const HoloChange *change);

/* Appends a load. For any writer. */
void holo_publish_load(HoloAllocator *allocator, HoloRun *run);

/* Replaces each blob by holo_blob_move_below's result. Needs every epoch to be safe. */
void holo_publish_moved(HoloAllocator *allocator, BlockNumber limit);
