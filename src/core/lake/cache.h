/*
 * The cache on local disk, which all of a server's processes share with no lock. Each object has a
 * folder there, and each entry is a sparse file of checksummed blocks. Whatever is missing or
 * damaged is a miss, and whatever cannot be written is left out: only naming can raise.
 */
#pragma once

#include "core/vector/value.h"

#define HOLO_CACHE_BLOCK ((size_t)8 << 10)
#define HOLO_CACHE_OPEN_FILES 96
#define HOLO_CACHE_USE_SLOTS 65536

/* In memory that the processes share. It starts zeroed. */
typedef struct HoloCacheState {
    _Atomic int64_t used; /* never less than the files take, once it is measured */
    _Atomic bool is_measured;

    /* See column_copy.c. */
    _Atomic uint64_t bytes_decoded;
    _Atomic uint64_t uses[HOLO_CACHE_USE_SLOTS];
} HoloCacheState;

/* The start of a SHA-256 digest: no one can make two things share a name. */
typedef struct HoloCacheName {
    uint64_t words[2];
} HoloCacheName;

/* The host sets these before its first request. With no folder there is no cache. */
typedef struct HoloCacheSettings {
    const char *folder;
    _Atomic uint64_t size;
    HoloCacheState *state;
    uint64_t flavor; /* of the values that the host lays out itself */

    /* Optional. Has the caches of other servers forget an object too. Host's thread only. */
    void (*announce_deletion)(HoloCacheName object);
} HoloCacheSettings;

extern HoloCacheSettings holo_cache;

/* Of some strings, which end with a NULL, and some bytes. */
HoloCacheName holo_cache_name(const char *const *strings, const void *data, size_t length);

typedef struct HoloCacheEntry {
    HoloCacheName object;
    HoloCacheName name;
    uint64_t size;
    uint64_t digest; /* tells apart contents that may come under one name; otherwise 0 */
} HoloCacheEntry;

/* Whether a range seems to be there. Reading it may still fail. */
bool holo_cache_has(const HoloCacheEntry *entry, uint64_t offset, size_t length);

bool holo_cache_read(const HoloCacheEntry *entry, uint64_t offset, size_t length, void *to);

/* Takes whole blocks, of which the entry's last may be short. Returns whether they were kept. */
bool holo_cache_write(const HoloCacheEntry *entry, uint64_t offset, HoloBytes data);

/* Record an entry's size and digest, and find them by its names. */
bool holo_cache_write_label(const HoloCacheEntry *entry);
bool holo_cache_read_label(HoloCacheEntry *entry);

/* Files stay open until this is called, and keep their space even if they are deleted. */
void holo_cache_close_files(void);

/* These delete files: an object's, all, or the least recently used if they take too much. */
void holo_cache_forget(HoloCacheName object);
void holo_cache_clear(void);
void holo_cache_trim(void);
