/* Merging runs, for the table's maintainer. An outlet may be NULL. */
#pragma once

#include "pg/store/builder.h"

/* Does the first merge that is worth it in the background, or else converts a few segments to the
 * table's layout. Returns false if there is nothing to do. */
bool holo_merge_step(Relation relation, HoloPace pace);

/* The same among the runs that have cold parts, which the other leaves alone. */
bool holo_merge_cold_step(Relation relation, HoloOutlet *outlet, HoloPace pace);

/* Leaves no dead rows and few small segments, with the hot ones in the table's order and layout. */
void holo_merge_all(Relation relation, HoloOutlet *outlet);

/* Replaces some frozen runs of a pinned manifest by one. */
void holo_merge_runs(Relation relation, List *runs, HoloOutlet *outlet, HoloPace pace);
