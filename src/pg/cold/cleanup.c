/*
 * An object is uploaded under its table's maintainer's lock, or under the exports' lock. So if it
 * was listed, and then nothing refers to it under that lock, nothing ever will. The finding is
 * committed before anything is deleted, and with it the WAL of the manifest that let the object go.
 */
#include "pg/cold/cleanup.h"

#include "access/relation.h"
#include "catalog/pg_type_d.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "core/base/hash.h"
#include "pg/bridge/host.h"
#include "pg/cold/catalog.h"
#include "pg/cold/export.h"
#include "pg/cold/stub.h"
#include "pg/store/store.h"
#include "pg/tam/handler.h"

/* A folder is listed this often within `keep_deleted`, and at least every hour. */
#define LISTINGS_PER_KEEP 4

/* No upload that is this old is still under way. */
#define ABANDONED_UPLOAD_SECONDS SECS_PER_DAY

#define DELETIONS_PER_REQUEST 1000

#define IN_PLACE "server = $1 AND role = $2 AND folder = $3"

/* What refers to a folder's objects, as far as it has been looked up. */
typedef struct References {
    HTAB *keys; /* their hashes */
    List *known_owners;
    List *busy_owners;
} References;

static void add_key(References *references, const char *key)
{
    uint64 hash = holo_hash_bytes(key, strlen(key));
    hash_search(references->keys, &hash, HASH_ENTER, NULL);
}

static bool has_key(const References *references, const char *key)
{
    uint64 hash = holo_hash_bytes(key, strlen(key));
    return hash_search(references->keys, &hash, HASH_FIND, NULL) != NULL;
}

static void add_stub(References *references, HoloBlob *blob)
{
    if (blob->is_stub)
        add_key(references, holo_blob_stub(blob)->object.key);
}

/* A retired stub counts while some query may still be reading by an older manifest. */
static void add_table(References *references, Relation relation)
{
    if (!holo_is_holo_relation(relation) || RELATION_IS_OTHER_TEMP(relation) ||
        !holo_store_exists(relation))
        return;
    HoloManifest *manifest = holo_manifest_acquire(relation);
    for (uint32 i = 0; i < manifest->part_count; i++)
        add_stub(references, manifest->parts[i]->data);
    uint32 safe_epoch = holo_meta_read(relation).safe_epoch;
    ListCell *cell;
    foreach (cell, manifest->retired)
        if (((HoloRetired *)lfirst(cell))->epoch > safe_epoch)
            add_stub(references, ((HoloRetired *)lfirst(cell))->blob);
    holo_manifest_release(manifest);
}

/* Returns false if the owner is locked, and so may be uploading. */
static bool look_up_owner(References *references, Oid owner)
{
    if (!OidIsValid(owner) || list_member_oid(references->known_owners, owner))
        return true;
    if (list_member_oid(references->busy_owners, owner))
        return false;
    if (!ConditionalLockRelationOid(owner, ShareUpdateExclusiveLock)) {
        references->busy_owners = lcons_oid(owner, references->busy_owners);
        return false;
    }
    Relation relation = try_relation_open(owner, NoLock);
    if (relation != NULL) {
        add_table(references, relation);
        relation_close(relation, NoLock);
    }
    UnlockRelationOid(owner, ShareUpdateExclusiveLock);
    references->known_owners = lcons_oid(owner, references->known_owners);
    return true;
}

/* Whose objects this copy of the database may delete. */
typedef struct Writers {
    const HoloServerId *server;
    List *rows;
} Writers;

static bool parse_own_key(const Writers *own, const char *key, int64 *writer, Oid *owner)
{
    if (!holo_parse_key(own->server, key, writer, owner))
        return false;
    ListCell *cell;
    foreach (cell, own->rows)
        if (DatumGetInt64(((HoloCatalogRow *)lfirst(cell))->values[0]) == *writer)
            return true;
    return false;
}

static bool is_own_key(const char *key, void *own)
{
    int64 writer;
    Oid owner;
    return parse_own_key(own, key, &writer, &owner);
}

#define OWN_WRITERS                                                                                \
    "SELECT writer FROM holo.cold_folders WHERE " IN_PLACE " AND heir = $4 UNION SELECT $4"

static List *query_place(const char *sql, const HoloPlace *place)
{
    return holo_catalog_query(
        sql, HOLO_ARGUMENTS(HOLO_PLACE_ARGUMENTS(place), {INT8OID, Int64GetDatum(holo_writer())}));
}

static void note_garbage(const HoloPlace *place, const HoloObject *object, int64 writer)
{
    holo_catalog_query("INSERT INTO holo.cold_garbage (server, key, writer, bytes) "
                       "VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                       HOLO_ARGUMENTS({UUIDOID, PointerGetDatum(&place->server)},
                                      {TEXTOID, CStringGetTextDatum(object->key)},
                                      {INT8OID, Int64GetDatum(writer)},
                                      {INT8OID, Int64GetDatum((int64)object->size)}));
}

static List *delete_garbage(const HoloChore *self, Relation table pg_attribute_unused(),
                            HoloPace pace pg_attribute_unused())
{
    const HoloPlace *place = &self->place;
    TimestampTz limit =
        GetCurrentTimestamp() - holo_server_keep_deleted(holo_server_by_id(&place->server));
    List *rows = holo_catalog_query(
        "DELETE FROM holo.cold_garbage WHERE server = $1 AND key IN ("
        "SELECT key FROM holo.cold_garbage WHERE server = $1 AND starts_with(key, $3) "
        "AND writer IN (" OWN_WRITERS ") AND found_at <= $5 "
        "LIMIT " CppAsString2(DELETIONS_PER_REQUEST) ") RETURNING key",
        HOLO_ARGUMENTS(HOLO_PLACE_ARGUMENTS(place), {INT8OID, Int64GetDatum(holo_writer())},
                       {TIMESTAMPTZOID, TimestampTzGetDatum(limit)}));
    if (rows == NIL)
        return NIL;
    const char *keys[DELETIONS_PER_REQUEST];
    ListCell *cell;
    foreach (cell, rows)
        keys[foreach_current_index(cell)] =
            TextDatumGetCString(((HoloCatalogRow *)lfirst(cell))->values[0]);
    holo_bucket_delete(holo_server_bucket(&place->server, place->role), keys, list_length(rows));
    return list_length(rows) == DELETIONS_PER_REQUEST ? list_make1(holo_chore(*self)) : NIL;
}

/* A new folder is left, since its first upload may be under way. */
static void forget_if_unused(const HoloPlace *place)
{
    query_place("DELETE FROM holo.cold_folders WHERE " IN_PLACE
                " AND created_at < now() - interval '1 day' "
                "AND NOT EXISTS (SELECT FROM holo.cold_homes WHERE " IN_PLACE ")",
                place);
}

static List *find_garbage(const HoloChore *self, Relation table pg_attribute_unused(),
                          HoloPace pace pg_attribute_unused())
{
    const HoloPlace *place = &self->place;
    HoloArena arena = holo_arena(holo_context_memory(CurrentMemoryContext));
    HoloObject *objects;
    HoloBucket *bucket = holo_server_bucket(&place->server, place->role);
    Writers own = {&place->server, query_place(OWN_WRITERS, place)};
    holo_bucket_abort_uploads(bucket, place->folder, ABANDONED_UPLOAD_SECONDS, is_own_key, &own,
                              &arena);
    size_t count = holo_bucket_list(bucket, place->folder, &arena, &objects);
    if (count == 0)
        forget_if_unused(place);
    if (!holo_try_hold_exports(&place->server))
        return NIL;

    HASHCTL shape = {
        .keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
    References references = {
        .keys = hash_create("holo keys", 256, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
    ListCell *cell;
    foreach (cell, holo_exported_keys(&place->server))
        add_key(&references, lfirst(cell));

    for (const HoloObject *object = objects; object < objects + count; object++) {
        int64 writer;
        Oid owner;
        if (parse_own_key(&own, object->key, &writer, &owner) &&
            look_up_owner(&references, owner) && !has_key(&references, object->key))
            note_garbage(place, object, writer);
    }
    return list_make1(holo_chore(
        (HoloChore){"deletion of cold objects", .run = delete_garbage, .place = *place}));
}

/* A failing folder waits as long as any other, and so does not flood the log. */
static bool claim_listing(const HoloPlace *place, Oid server)
{
    int64 pause = Min(holo_server_keep_deleted(server) / LISTINGS_PER_KEEP, USECS_PER_HOUR);
    return holo_catalog_query(
               "UPDATE holo.cold_folders SET listed_at = now(), listed_by = $4 WHERE " IN_PLACE
               " AND (listed_by IS DISTINCT FROM $4 OR listed_at NOT BETWEEN $5 AND now()) "
               "RETURNING 1",
               HOLO_ARGUMENTS(
                   HOLO_PLACE_ARGUMENTS(place), {INT8OID, Int64GetDatum(holo_writer())},
                   {TIMESTAMPTZOID, TimestampTzGetDatum(GetCurrentTimestamp() - pause)})) != NIL;
}

List *holo_cleanup_chores(void)
{
    List *chores = NIL;
    ListCell *cell;
    foreach (cell, holo_catalog_query("SELECT DISTINCT server, role, folder FROM holo.cold_folders",
                                      HOLO_NO_ARGUMENTS)) {
        HoloPlace place = holo_place_from(((HoloCatalogRow *)lfirst(cell))->values);
        Oid server = holo_server_by_id(&place.server);
        if (OidIsValid(server) && claim_listing(&place, server))
            chores = lappend(chores, holo_chore((HoloChore){"search for unused cold objects",
                                                            .run = find_garbage, .place = place}));
    }
    if (chores != NIL)
        holo_warn_of_unadopted();
    return chores;
}

void holo_warn_of_unadopted(void)
{
    if (holo_catalog_query(
            "SELECT FROM holo.cold_folders WHERE writer <> $1 AND heir <> $1 LIMIT 1",
            HOLO_ARGUMENTS({INT8OID, Int64GetDatum(holo_writer())})) != NIL)
        ereport(WARNING,
                (errmsg("holo deletes no cold object that another copy of this database wrote"),
                 errdetail("The database was restored or cloned, or its system identifier, "
                           "timeline, host or data directory has changed."),
                 errhint("If no other copy still uses those objects, run SELECT "
                         "holo.adopt_cold().")));
}

int holo_adopt(void)
{
    return list_length(holo_catalog_query(
        "WITH adopted AS (UPDATE holo.cold_folders SET heir = $1, listed_by = NULL "
        "WHERE writer <> $1 AND heir <> $1 RETURNING writer) SELECT DISTINCT writer FROM adopted",
        HOLO_ARGUMENTS({INT8OID, Int64GetDatum(holo_writer())})));
}
