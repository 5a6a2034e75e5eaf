#include "pg/store/store.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "core/base/hash.h"
#include "pg/bridge/host.h"
#include "pg/store/mapping.h"

/* Past this many bytes, the end of a transaction drops all that the backend has cached. */
#define CACHE_LIMIT ((size_t)192 << 20)

typedef struct StoreEntry {
    Oid relid;
    HoloStore *store;
} StoreEntry;

/* Shrinking the file moves a blob's pages and keeps its id. */
typedef struct BlobKey {
    HoloBlobId id;
    uint64 extents_hash;
} BlobKey;

typedef struct SharedBlob {
    BlobKey key;
    int users;
    HoloBlob blob;
} SharedBlob;

uint64 holo_pin_era;

static uint64 manifests_loaded;
static HTAB *stores;
static HoloStore *last_store;
static List *forgotten; /* stores that may still be in use, in TopMemoryContext */
static bool was_used;   /* in this transaction */

static void free_manifest(HoloManifest *manifest)
{
    HoloStore *store = manifest->store;
    ListCell *cell;
    foreach (cell, manifest->blobs) {
        SharedBlob *shared = (SharedBlob *)((char *)lfirst(cell) - offsetof(SharedBlob, blob));
        if (--shared->users > 0)
            continue;
        holo_arena_free(&shared->blob.arena);
        pfree(shared->blob.extents);
        hash_search(store->blobs, &shared->key, HASH_REMOVE, NULL);
    }
    store->manifests = list_delete_ptr(store->manifests, manifest);
    MemoryContextDelete(manifest->context);
}

void holo_manifest_release(HoloManifest *manifest)
{
    Assert(manifest->pins > 0);
    if (--manifest->pins == 0 && manifest != manifest->store->current)
        free_manifest(manifest);
}

static bool is_pinned(const HoloStore *store)
{
    ListCell *cell;
    foreach (cell, store->manifests)
        if (((HoloManifest *)lfirst(cell))->pins > 0)
            return true;
    return false;
}

static void free_forgotten(bool even_if_pinned)
{
    ListCell *cell;
    foreach (cell, forgotten) {
        HoloStore *store = lfirst(cell);
        if (even_if_pinned || !is_pinned(store)) {
            forgotten = foreach_delete_current(forgotten, cell);
            holo_file_close(&store->file);
            holo_unmap_file(&store->file);
            MemoryContextDelete(store->context);
        }
    }
}

static void forget_entry(StoreEntry *entry)
{
    MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
    forgotten = lappend(forgotten, entry->store);
    MemoryContextSwitchTo(previous);
    last_store = NULL;
    hash_search(stores, &entry->relid, HASH_REMOVE, NULL);
}

/* InvalidOid stands for every table. */
static void forget(Datum argument pg_attribute_unused(), Oid relid)
{
    if (stores == NULL)
        return;
    StoreEntry *entry;
    if (OidIsValid(relid)) {
        entry = hash_search(stores, &relid, HASH_FIND, NULL);
        if (entry != NULL)
            forget_entry(entry);
        return;
    }
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, stores);
    while ((entry = hash_seq_search(&scan)) != NULL)
        forget_entry(entry);
}

void holo_store_forget(Relation relation)
{
    forget(0, RelationGetRelid(relation));
}

void *holo_cached_create(HoloStore *store, size_t size)
{
    HoloArena arena = holo_arena(store->memory);
    HoloCached *cached = holo_alloc_zero(&arena, size);
    cached->arena = arena;
    cached->pins = 1;
    dlist_push_head(&store->discarded, &cached->link);
    return cached;
}

static void free_cached(HoloCached *cached)
{
    HoloArena arena = cached->arena;
    dlist_delete(&cached->link);
    holo_arena_free(&arena);
}

void holo_cached_keep(HoloCached *cached)
{
    dlist_delete(&cached->link);
    cached->is_kept = true;
}

void holo_cached_discard(HoloStore *store, HoloCached *cached)
{
    cached->is_kept = false;
    dlist_push_head(&store->discarded, &cached->link);
    if (cached->pins == 0)
        free_cached(cached);
}

void holo_cached_unpin(HoloCached *cached)
{
    if (--cached->pins == 0 && !cached->is_kept)
        free_cached(cached);
}

static void unpin_all(HoloStore *store)
{
    while (!dlist_is_empty(&store->discarded))
        free_cached(dlist_head_element(HoloCached, link, &store->discarded));
    for (int i = list_length(store->manifests) - 1; i >= 0; i--) {
        HoloManifest *manifest = list_nth(store->manifests, i);
        manifest->pins = 0;
        if (manifest != store->current)
            free_manifest(manifest);
    }
}

static void end_transaction(XactEvent event, void *argument pg_attribute_unused())
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
        event == XACT_EVENT_PRE_PREPARE)
        return;
    if (was_used) {
        size_t cached = 0;
        HASH_SEQ_STATUS scan;
        hash_seq_init(&scan, stores);
        for (StoreEntry *entry; (entry = hash_seq_search(&scan)) != NULL;) {
            unpin_all(entry->store);
            cached += holo_memory_used(entry->store->memory);
        }
        if (cached > CACHE_LIMIT)
            forget(0, InvalidOid);
        was_used = false;
        holo_pin_era++;
    }
    free_forgotten(true);
}

void holo_stores_init(void)
{
    CacheRegisterRelcacheCallback(forget, 0);
    RegisterXactCallback(end_transaction, NULL);
}

static HTAB *create_table(const char *name, Size key_size, Size entry_size, MemoryContext context)
{
    HASHCTL control = {.keysize = key_size, .entrysize = entry_size, .hcxt = context};
    return hash_create(name, 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static HoloStore *create_store(Relation relation)
{
    free_forgotten(false);

    /* It becomes permanent only once it is whole. */
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo table", ALLOCSET_SMALL_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(context);
    HoloStore *store = palloc0(sizeof *store);
    store->relid = RelationGetRelid(relation);
    store->locator = HOLO_LOCATOR(relation);
    store->context = context;
    store->memory = holo_context_memory(context);
    store->blobs = create_table("holo blobs", sizeof(BlobKey), sizeof(SharedBlob), context);
    dlist_init(&store->discarded);
    holo_file_init(&store->file, relation);
    MemoryContextSwitchTo(previous);

    StoreEntry *entry = hash_search(stores, &store->relid, HASH_ENTER, NULL);
    entry->store = store;
    MemoryContextSetParent(context, TopMemoryContext);
    return store;
}

static HoloStore *store_of(Relation relation)
{
    Oid relid = RelationGetRelid(relation);
    HoloStore *store = last_store;
    if (store == NULL || store->relid != relid) {
        if (stores == NULL)
            stores = create_table("holo tables", sizeof(Oid), sizeof(StoreEntry), TopMemoryContext);
        StoreEntry *entry = hash_search(stores, &relid, HASH_FIND, NULL);
        store = entry != NULL ? entry->store : create_store(relation);
    }
    if (memcmp(&store->locator, &HOLO_LOCATOR(relation), sizeof store->locator) != 0) {
        forget(0, relid);
        store = create_store(relation);
    }
    store->file.relation = relation;
    if (!store->has_meta)
        store->has_meta = holo_meta_exists(relation);
    was_used = true;
    return last_store = store;
}

bool holo_store_exists(Relation relation)
{
    return store_of(relation)->has_meta;
}

void holo_store_create(Relation relation)
{
    if (!holo_store_exists(relation))
        holo_meta_create(relation);
}

HoloBlob *holo_store_share_blob(HoloManifest *manifest, const HoloBlob *description)
{
    HoloStore *store = manifest->store;
    size_t extents_size = description->extent_count * sizeof(HoloExtent);
    BlobKey key = {description->id, holo_hash_bytes(description->extents, extents_size)};
    SharedBlob *shared = hash_search(store->blobs, &key, HASH_FIND, NULL);
    if (shared == NULL) {
        HoloExtent *extents = MemoryContextAlloc(store->context, extents_size);
        memcpy(extents, description->extents, extents_size);
        shared = hash_search(store->blobs, &key, HASH_ENTER, NULL);
        shared->users = 0;
        shared->blob = holo_blob_describe(&store->file, key.id, description->bytes.size, extents,
                                          description->extent_count);
        shared->blob.layout = description->layout;
        shared->blob.is_stub = description->is_stub;
        shared->blob.cold_bytes = description->cold_bytes;
        shared->blob.arena = holo_arena(store->memory);
    }
    manifest->blobs = lappend(manifest->blobs, &shared->blob);
    shared->users++;
    return &shared->blob;
}

/* Returns it pinned, or NULL if its pages hold something else. */
static HoloManifest *read_manifest(HoloStore *store, const HoloBlob *blob)
{
    MemoryContext context =
        AllocSetContextCreate(store->context, "holo manifest", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(store->context);
    HoloManifest *manifest = MemoryContextAllocZero(context, sizeof *manifest);
    manifest->store = store;
    manifest->context = context;
    manifest->pins = 1;
    manifest->load_number = ++manifests_loaded;
    store->manifests = lappend(store->manifests, manifest);

    MemoryContextSwitchTo(context);
    size_t extents_size = blob->extent_count * sizeof(HoloExtent);
    manifest->self = *blob;
    manifest->self.extents = memcpy(palloc(extents_size), blob->extents, extents_size);
    char *data = palloc(blob->bytes.size);
    bool is_sound = holo_blob_try_read(blob, data);
    if (is_sound && blob->bytes.size > 0)
        holo_manifest_decode(manifest, data, blob->bytes.size);
    pfree(data);
    MemoryContextSwitchTo(previous);

    if (!is_sound)
        holo_manifest_release(manifest);
    return is_sound ? manifest : NULL;
}

/* `extents` has room for HOLO_MANIFEST_EXTENTS. A table with no metapage has an empty manifest. */
static HoloBlob newest_blob(HoloStore *store, HoloExtent *extents)
{
    HoloMeta meta = {0};
    if (store->has_meta) {
        Buffer buffer = holo_page_read(store->file.relation, HOLO_META_BLOCK);
        const HoloMetaPage *page = holo_page_body(buffer);
        meta = page->meta;
        memcpy(extents, page->manifest_extents, sizeof page->manifest_extents);
        UnlockReleaseBuffer(buffer);
    }
    uint64 pages = 0;
    for (uint32 i = 0; i < Min(meta.manifest_extent_count, HOLO_MANIFEST_EXTENTS); i++)
        pages += extents[i].count;
    if (meta.manifest_extent_count > HOLO_MANIFEST_EXTENTS ||
        pages != holo_blob_pages(meta.manifest_size))
        holo_report_damage(store->file.relation, "metapage", HOLO_META_BLOCK);
    return holo_blob_describe(&store->file, meta.manifest_id, meta.manifest_size, extents,
                              meta.manifest_extent_count);
}

/* A load frees the manifest that it replaces at once, so a reader may have to try again. */
static HoloManifest *read_newest(HoloStore *store)
{
    HoloBlobId failed = {0};
    for (int attempt = 0;; attempt++) {
        HoloExtent extents[HOLO_MANIFEST_EXTENTS];
        HoloBlob blob = newest_blob(store, extents);
        if (attempt > 0 && holo_blob_ids_equal(blob.id, failed))
            holo_report_damage(store->file.relation, "manifest", extents[0].start);
        HoloManifest *manifest = read_manifest(store, &blob);
        if (manifest != NULL)
            return manifest;
        failed = blob.id;
    }
}

/* It takes no lock: an id that is half written matches nothing. */
static bool is_newest(const HoloManifest *manifest)
{
    HoloBlobId newest = {0};
    if (manifest->store->has_meta) {
        Buffer buffer = holo_page_pin(holo_manifest_relation(manifest), HOLO_META_BLOCK);
        const HoloMeta *meta = &((HoloMetaPage *)holo_page_body(buffer))->meta;
        newest = meta->manifest_id;
        manifest->store->may_have_anchors = meta->anchor_pages > 0;
        ReleaseBuffer(buffer);
    }
    return holo_blob_ids_equal(manifest->self.id, newest);
}

HoloManifest *holo_manifest_acquire(Relation relation)
{
    HoloStore *store = store_of(relation);
    HoloManifest *old = store->current;
    if (old != NULL && is_newest(old))
        return holo_manifest_pin(old);
    store->may_have_anchors = true;
    store->current = read_newest(store);
    if (old != NULL && old->pins == 0)
        free_manifest(old);
    return store->current;
}

HoloManifest *holo_manifest_acquire_epoch(Relation relation, uint32 epoch)
{
    HoloManifest *newest = holo_manifest_acquire(relation);
    if (newest->epoch == epoch)
        return newest;
    HoloManifest *found = NULL;
    ListCell *cell;
    foreach (cell, newest->retired) {
        const HoloRetired *retired = lfirst(cell);
        if (retired->is_manifest && retired->epoch == epoch + 1)
            found = read_manifest(newest->store, retired->blob);
    }
    holo_manifest_release(newest);
    if (found == NULL)
        elog(ERROR, "manifest of epoch %u of holo table \"%s\" is gone", epoch,
             RelationGetRelationName(relation));
    return found;
}
