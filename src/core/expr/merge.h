/* Putting vectors that were computed for different rows together again. */
#pragma once

#include "core/vector/vector.h"

/* Spreads the elements and NULLs of a vector with no dictionary over the selected rows. */
void holo_scatter(const HoloVector *vector, const HoloSelection *rows, void *elements,
                  uint64_t *nulls);

/* One branch of a CASE. */
typedef struct HoloBranch {
    HoloSelection rows; /* of the result; `values` is unset if there are none */
    HoloVector values;
    bool is_literal; /* a constant that is the same in every batch */
} HoloBranch;

/* How the branches' dictionaries were last joined into one. Starts zeroed. */
typedef struct HoloJoinedLayout {
    uint64_t identity;
    struct HoloJoinedShare *shares;
    uint32_t count;
} HoloJoinedLayout;

/*
 * The branches cover each row once. If all are coded or literal bytes, the result is coded, and
 * keeps its dictionary's identity for as long as they keep theirs. `lasting` holds the layout.
 */
HoloVector holo_merge_branches(HoloType type, HoloBranch *branches, uint32_t branch_count,
                               HoloJoinedLayout *layout, HoloArena *lasting, HoloArena *arena);
