/* Making a table's segments follow its home. For its maintainer. */
#pragma once

#include "pg/cold/home.h"
#include "pg/store/page.h"

/* As holo_flush and holo_compact. Neither exports. */
void holo_flush_cold(Relation relation, const HoloHome *home);
void holo_compact_cold(Relation relation, const HoloHome *home);

/* One round of the same in the background: only what is worth its requests. */
void holo_tend_cold(Relation relation, const HoloHome *home, HoloPace pace);

/* Gives a table a new home, and uploads all that can go. A failure leaves it as it was. */
void holo_move_to_cold(Relation relation, HoloHome *home, HoloPace pace);

/* Takes a table's home away, and downloads its segments. */
void holo_move_to_hot(Relation relation);

/* Downloads what a move that was rolled back has left cold. Cheap if there is nothing. */
void holo_recall_strays(Relation relation, HoloPace pace);

/* Rewrites a run so that the cutoff falls between segments, if it has rows before `overdue`. */
void holo_split_at_cutoff(Relation relation, const HoloHome *home, TimestampTz overdue,
                          HoloPace pace);
