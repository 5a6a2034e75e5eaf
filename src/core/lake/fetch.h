/* Reading S3's objects through the cache, and ahead of need. */
#pragma once

#include "core/lake/cache.h"
#include "core/lake/site.h"

/* How the cache knows an object. */
typedef struct HoloObjectNames {
    HoloCacheName url;     /* whatever its version */
    HoloCacheName version; /* with its endpoint and its size */
} HoloObjectNames;

HoloCacheName holo_url_name(const HoloSite *site, const char *key);
HoloObjectNames holo_object_names(const HoloSite *site, const HoloObject *object);

/* The entry for some piece of an object, which `what` describes. It has no size yet. */
HoloCacheEntry holo_object_entry(const HoloObjectNames *names, const char *kind, const void *what,
                                 size_t length);

/*
 * Whether the site's credentials have been seen to read the object. Others get nothing from the
 * cache, until the store has served them once.
 */
bool holo_may_use_cache(const HoloSite *site, const HoloObjectNames *names);

void holo_fetch_read(const HoloSite *site, const HoloObject *object, HoloByteRange range, void *to);

/* Starts to fetch what is missing of some ranges, which are in order. */
void holo_fetch_ahead(const HoloSite *site, const HoloObject *object, const HoloObjectRange *ranges,
                      size_t count);

/* Whether all of a range is in the cache, or has arrived. */
bool holo_fetch_has(const HoloSite *site, const HoloObject *object, HoloByteRange range);

/* Moves what has arrived to the cache, stops the rest, and closes the cache's files. */
void holo_fetch_settle(void);
