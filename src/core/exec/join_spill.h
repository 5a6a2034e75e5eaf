/*
 * A join whose build side does not fit in memory. Both sides go to a temporary file, in parts by
 * their keys, and the join runs in *rounds*. A round has a part of the probe side, and the same
 * part of the build side or, where one key has too many rows, a slice of it.
 */
#pragma once

#include "core/exec/join.h"

typedef struct HoloJoinSpill HoloJoinSpill;

/*
 * Reads the build side. If it fits, returns NULL, and leaves it in `store`, sealed. Otherwise
 * spills both sides, and leaves the store empty.
 */
HoloJoinSpill *holo_join_gather(const HoloJoinPlan *plan, HoloRowStore *store);

/* The plan for every round. Its probe side gives that round's rows. */
const HoloJoinPlan *holo_join_spill_plan(const HoloJoinSpill *spill);

/* Fills and seals the empty store. False if no round is left; then the file is gone. */
bool holo_join_spill_next_round(HoloJoinSpill *spill);

/* Of the whole build side, for a null-aware join. */
bool holo_join_spill_has_null_keys(const HoloJoinSpill *spill);

/*
 * For a join that keeps probe rows, once a chunk has met all the round's build rows. Adds the
 * matches of earlier slices to `matched`. Returns false if the chunk will come again.
 */
bool holo_join_spill_settle(HoloJoinSpill *spill, const HoloChunk *chunk, HoloSelection *matched);
