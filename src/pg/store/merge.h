/* Rewriting runs. For the table's maintainer. */
#pragma once

#include "pg/store/page.h"

/* Merges some small runs, or rewrites one with many dead rows. Returns false if none need it. */
bool holo_merge_step(Relation relation, HoloPace pace);

/* Leaves the frozen runs with no dead rows, in full segments, and sorted as one if there is a key.
 */
void holo_merge_all(Relation relation);
