/*
 * What a backend keeps about a table between queries: its manifest, and the segments it has opened.
 *
 * A manifest, and every page that it or its epoch's memtable names, stays readable for as long as
 * the backend holds a snapshot that is older than the call that gave it.
 */
#pragma once

#include "postgres.h"

#include "lib/ilist.h"
#include "utils/hsearch.h"

#include "pg/compat/store.h"
#include "pg/store/manifest.h"

typedef struct HoloStore {
    Oid relid;
    HoloLocator locator;
    HoloFile file;
    MemoryContext context;
    HoloMemory *memory;
    bool has_meta;
    bool may_have_anchors; /* or marks, when a manifest was last acquired */
    HoloManifest *current; /* as last seen */
    List *manifests;       /* it, and older ones that are still pinned */
    HTAB *blobs;
    dlist_head discarded; /* of HoloCached that are still pinned */

    /* Each belongs to the file that defines it, and lies in `context`. */
    struct HoloViewCache *view_cache;
    struct HoloBatchCache *batch_cache;
    struct HoloLookupCache *lookup_cache;
    struct HoloAnchorShape *anchor_shape;
    struct HoloDensity *density;
} HoloStore;

void holo_stores_init(void);

/* Forgets a table whose file was emptied in place. */
void holo_store_forget(Relation relation);

/* Whether the table has a metapage, and so may have rows. */
bool holo_store_exists(Relation relation);

/* Call it before any write. */
void holo_store_create(Relation relation);

/*
 * Pins the newest manifest. It reads no catalog and takes no heavyweight lock. The end of the
 * transaction releases whatever is still pinned.
 */
HoloManifest *holo_manifest_acquire(Relation relation);

/* Pins the last manifest of an epoch that a snapshot of this transaction has seen. */
HoloManifest *holo_manifest_acquire_epoch(Relation relation, uint32 epoch);

static inline HoloManifest *holo_manifest_pin(HoloManifest *manifest)
{
    manifest->pins++;
    return manifest;
}

void holo_manifest_release(HoloManifest *manifest);

static inline Relation holo_manifest_relation(const HoloManifest *manifest)
{
    return manifest->store->file.relation;
}

/* Rises whenever the end of a transaction has released every pin. */
extern uint64 holo_pin_era;

/* The store's one copy of a blob, which lasts as long as some manifest names it. */
HoloBlob *holo_store_share_blob(HoloManifest *manifest, const HoloBlob *description);

/* The head of something that scans share, and that lies in its own arena. */
typedef struct HoloCached {
    HoloArena arena;
    int pins;
    bool is_kept;
    dlist_node link;
} HoloCached;

/* Zeroed and pinned. Unless it is then kept, it goes with its last pin. */
void *holo_cached_create(HoloStore *store, size_t size);
void holo_cached_keep(HoloCached *cached);
void holo_cached_discard(HoloStore *store, HoloCached *cached);
void holo_cached_unpin(HoloCached *cached);
