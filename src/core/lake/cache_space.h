/* The cache's files by name, and the bound on their size. */
#pragma once

#include <limits.h>

#include "core/lake/cache.h"

typedef struct HoloCachePath {
    char text[PATH_MAX];
} HoloCachePath;

/* Of an entry's file; with no name, of the object's folder. */
const char *holo_cache_path(HoloCacheName object, const HoloCacheName *name, HoloCachePath *path);

/* Opens an entry's file for writing, having made room for it to reach `end`. Negative if not. */
int holo_cache_open_to_write(const HoloCacheEntry *entry, uint64_t end);
