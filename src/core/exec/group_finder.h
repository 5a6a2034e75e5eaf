/* Finds or makes the group of each row, in one worker's store. */
#pragma once

#include "core/exec/group_store.h"

typedef struct HoloGroupFinder HoloGroupFinder;

/* The groups of a vector's rows: `all` if they share one, and otherwise `each`. */
typedef struct HoloRowGroups {
    HoloGroup all;
    const HoloGroup *each;
} HoloRowGroups;

HoloGroupFinder *holo_group_finder_create(HoloGroupStore *store, HoloArena *arena);

/* Call when the store's groups or strings have moved. */
void holo_group_finder_forget(HoloGroupFinder *finder);

/* The same, and frees its caches. */
void holo_group_finder_release(HoloGroupFinder *finder);

/* `keys` has a vector of `count` rows, for each key: in any form, or from holo_intern. */
HoloRowGroups holo_find_groups(HoloGroupFinder *finder, const HoloVector *keys, uint32_t count,
                               HoloArena *scratch);
