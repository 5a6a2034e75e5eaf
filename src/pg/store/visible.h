/*
 * The visibility map, which goes by logical blocks. An index-only scan skips the table where a bit
 * is set: there, every snapshot sees every row that an index lists.
 */
#pragma once

#include "pg/store/page.h"

/*
 * Clears a block's bit, in the edit that gives one of its rows an anchor or a mark. The edit must
 * hold the map's page even if the bit is clear, since that is what keeps it from being set.
 */
void holo_visible_withdraw(HoloEdit *edit, Buffer map, BlockNumber logical);

/* The share of the table's blocks whose bit was set when pg_class was last brought up to date. */
double holo_visible_share(Relation relation);

/* The rest is for the table's maintainer. */

/* Sets what bits it can, which is none while indexes may list dead rows. Returns how many are set.
 */
BlockNumber holo_visible_update(Relation relation);

/* Call it before logical blocks are given to new rows. `which` has a bit for each of `blocks`. */
void holo_visible_clear(Relation relation, HoloExtent blocks, const uint64 *which);
