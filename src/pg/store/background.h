/* What the workers do to a table, and when. The caller holds ShareUpdateExclusiveLock. */
#pragma once

#include "postgres.h"

#include "utils/rel.h"

typedef enum HoloUpkeep {
    HOLO_UPKEEP_DONE,  /* nothing is left until the next write */
    HOLO_UPKEEP_LATER, /* something waits for time to pass, or for a snapshot to end */
    HOLO_UPKEEP_SOON,  /* likewise, but the table is growing fast */
    HOLO_UPKEEP_MORE,  /* call again, in a new transaction */
} HoloUpkeep;

/*
 * Does one bounded step of whatever the table needs most. Cheap when it needs nothing. Calls
 * `pace` between writes, with no buffer locked; that may sleep or raise an error. The transaction
 * must do nothing else.
 */
HoloUpkeep holo_upkeep_step(Relation relation, void (*pace)(uint64 bytes_written));
