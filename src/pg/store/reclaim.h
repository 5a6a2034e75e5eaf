/*
 * Letting go of what only older manifests refer to, once nobody can be reading them. For the
 * table's maintainer.
 */
#pragma once

#include "pg/store/page.h"

typedef enum HoloReclaimer {
    HOLO_RECLAIM_SHARED,

    /* Other backends ignore VACUUM's xid, so it deletes no TOAST values. */
    HOLO_RECLAIM_VACUUM,

    /* After holo_try_exclusive: everything goes at once. */
    HOLO_RECLAIM_EXCLUSIVE,
} HoloReclaimer;

/* Returns whether something still waits for a snapshot or a transaction to end. Does not sweep. */
bool holo_reclaim(Relation relation, HoloReclaimer reclaimer);

/* Sweeps only if pages may have been abandoned since the last sweep. */
void holo_sweep_if_needed(Relation relation, HoloPace pace);

/* Takes AccessExclusiveLock, if that needs no waiting and this backend is not reading the table. */
bool holo_try_exclusive(Relation relation);
