#include "pg/foreign/kept.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "core/base/hash.h"
#include "pg/bridge/host.h"

/* What may stay once no query uses it. */
#define BUDGET ((size_t)64 << 20)

static HTAB *entries;
static HoloMemory *memory;
static dlist_head idle = DLIST_STATIC_INIT(idle); /* the longest unused first */

static uint32 hash_object(const void *object, Size size pg_attribute_unused())
{
    const char *key = ((const HoloObject *)object)->key;
    return (uint32)holo_hash_bytes(key, strlen(key));
}

static int compare_objects(const void *left_object, const void *right_object,
                           Size size pg_attribute_unused())
{
    const HoloObject *left = left_object;
    const HoloObject *right = right_object;
    return left->bucket != right->bucket || left->size != right->size ||
           strcmp(left->key, right->key) != 0 || strcmp(left->version, right->version) != 0;
}

static void create_entries(void)
{
    HASHCTL control = {
        .keysize = sizeof(HoloObject),
        .entrysize = sizeof(HoloKept),
        .hash = hash_object,
        .match = compare_objects,
    };
    memory = holo_context_memory(TopMemoryContext);
    entries =
        hash_create("holo parsed files", 256, &control, HASH_ELEM | HASH_FUNCTION | HASH_COMPARE);
}

static void forget(HoloKept *kept)
{
    HoloArena arena = kept->arena;
    hash_search(entries, &kept->object, HASH_REMOVE, NULL);
    holo_arena_free(&arena);
}

static void let_go(void *argument)
{
    HoloKept *kept = argument;
    if (--kept->pins > 0)
        return;
    if (kept->value == NULL)
        forget(kept);
    else
        dlist_push_tail(&idle, &kept->link);
    while (!dlist_is_empty(&idle) && holo_memory_used(memory) > BUDGET)
        forget(dlist_container(HoloKept, link, dlist_pop_head_node(&idle)));
}

static HoloKept *add_entry(const HoloObject *object)
{
    HoloKept fresh = {.object = *object, .arena = holo_arena(memory)};
    fresh.object.key = holo_bytes_copy(&fresh.arena, object->key, strlen(object->key) + 1).data;
    fresh.object.version =
        holo_bytes_copy(&fresh.arena, object->version, strlen(object->version) + 1).data;
    HoloKept *kept = hash_search(entries, &fresh.object, HASH_ENTER, NULL);
    *kept = fresh;
    return kept;
}

HoloKept *holo_keep(const HoloObject *object)
{
    if (entries == NULL)
        create_entries();
    MemoryContextCallback *on_reset = palloc(sizeof *on_reset);
    HoloKept *kept = hash_search(entries, object, HASH_FIND, NULL);
    if (kept == NULL)
        kept = add_entry(object);
    else if (kept->pins == 0)
        dlist_delete(&kept->link);
    kept->pins++;
    *on_reset = (MemoryContextCallback){.func = let_go, .arg = kept};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, on_reset);
    return kept;
}
