/* A set of row ids, at a bit for each offset of each block that has a member. */
#pragma once

#include "postgres.h"

#include "utils/hsearch.h"

#include "pg/store/format.h"

typedef struct HoloIdSet {
    HTAB *blocks;
    struct HoloIdBlock *last; /* neighbours come together, so most calls need no lookup */
} HoloIdSet;

/* It lies in the current memory context. */
HoloIdSet holo_id_set_create(void);
void holo_id_set_destroy(HoloIdSet *set);
void holo_id_set_add(HoloIdSet *set, HoloRowId id);
bool holo_id_set_has(HoloIdSet *set, HoloRowId id);
