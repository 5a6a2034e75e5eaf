/*
 * An export compares each home with what holo.cold_export_sources remembers of it, writes the files
 * that are missing, and then the manifests that list them. Only the catalog's rows say which files
 * count, so whatever an export that fails has written is garbage, like what a later one replaces.
 */
#include "pg/cold/export.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/expr/calendar.h"
#include "pg/bridge/host.h"
#include "pg/cold/catalog.h"
#include "pg/cold/export_files.h"
#include "pg/cold/types.h"
#include "pg/compat/ops.h"

#define OF_TARGET " WHERE root = $1 AND server = $2"

/* A table that has this many local rows, and was never exported, is still being moved. */
#define MOVING_ROWS ((int64)4 * HOLO_SEGMENT_ROWS)

/* PostgreSQL's own advisory locks have 1 and 2 in a tag's last field. */
#define EXPORT_LOCK_SPACE 0x6869

/* What the last export left. */
typedef struct Previous {
    uint64 origin;
    uint64 schema_signature;
    uint64 signature;
} Previous;

/* With no root, the lock of all of a server's exports. */
static bool lock_exports(const HoloServerId *server, Oid root, LOCKMODE mode, bool may_wait)
{
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32)holo_hash_bytes(server, sizeof *server), root,
                         EXPORT_LOCK_SPACE);
    return LockAcquire(&tag, mode, false, !may_wait) != LOCKACQUIRE_NOT_AVAIL;
}

bool holo_try_hold_exports(const HoloServerId *server)
{
    return lock_exports(server, InvalidOid, ExclusiveLock, false);
}

static bool lock_table(Oid table, bool may_wait)
{
    if (may_wait)
        LockRelationOid(table, AccessShareLock);
    return may_wait || ConditionalLockRelationOid(table, AccessShareLock);
}

static Datum oid_array(List *oids)
{
    ArrayBuildState *array = initArrayResult(OIDOID, CurrentMemoryContext, false);
    ListCell *cell;
    foreach (cell, oids)
        accumArrayResult(array, ObjectIdGetDatum(lfirst_oid(cell)), false, OIDOID,
                         CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

/* Locks the target's homes, and lists them. Returns false if that would take a wait. */
static bool lock_homes(const HoloExportTarget *target, bool may_wait, List **homes)
{
    *homes = NIL;
    if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(target->root)))
        return true;
    Datum family = oid_array(find_all_inheritors(target->root, NoLock, NULL));
    ListCell *cell;
    foreach (cell,
             holo_catalog_query("SELECT relation FROM holo.live_homes "
                                "WHERE shown::oid = ANY ($1) AND server = $2 ORDER BY relation",
                                HOLO_ARGUMENTS({OIDARRAYOID, family},
                                               {UUIDOID, PointerGetDatum(&target->server)}))) {
        Oid relation = DatumGetObjectId(((HoloCatalogRow *)lfirst(cell))->values[0]);
        if (!lock_table(relation, may_wait))
            return false;
        HoloHome *home = holo_home_of(relation);
        if (home != NULL && holo_same_server(&home->place.server, &target->server) &&
            holo_home_root(home) == target->root)
            *homes = lappend(*homes, home);
    }
    return true;
}

/*
 * The tables come first, so that a transaction that has locked one, and then exports, finds no
 * export waiting for it. The homes may have changed by the time that it is this one's turn.
 */
static bool lock_target(const HoloExportTarget *target, bool may_wait, List **homes)
{
    return lock_table(target->root, may_wait) && lock_homes(target, may_wait, homes) &&
           lock_exports(&target->server, InvalidOid, ShareLock, may_wait) &&
           lock_exports(&target->server, target->root, ExclusiveLock, may_wait) &&
           lock_homes(target, may_wait, homes);
}

/* Forgets the files and sources of all homes but these. */
static void forget_sources(const HoloExportTarget *target, List *kept)
{
    holo_catalog_query(
        "WITH files AS (DELETE FROM holo.cold_export_files" OF_TARGET
        " AND source::oid <> ALL ($3)) DELETE FROM holo.cold_export_sources" OF_TARGET
        " AND source::oid <> ALL ($3)",
        HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(target), {OIDARRAYOID, oid_array(kept)}));
}

static void describe_root(HoloIcebergCommit *commit, Oid root)
{
    Relation relation = relation_open(root, NoLock);
    commit->column_count = RelationGetNumberOfAttributes(relation);
    HoloArchiveColumn *columns = palloc(commit->column_count * sizeof *columns);
    for (int index = 0; index < RelationGetNumberOfAttributes(relation); index++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), index);
        bool is_stored = !attribute->attisdropped && !HOLO_IS_VIRTUAL_COLUMN(attribute);
        columns[index] = holo_archive_column(attribute, is_stored ? index + 1 : 0);
    }
    commit->columns = columns;
    relation_close(relation, NoLock);
}

/* Continues the table's history, or starts one. */
static Previous recall(HoloExport *export)
{
    const HoloCatalogRow *row = linitial(holo_catalog_query(
        "SELECT coalesce(table_uuid, gen_random_uuid())::text, coalesce(sequence, 0), "
        "coalesce(schema_id, -1), coalesce(origin, 0), coalesce(schema_signature, 0), "
        "coalesce(signature, 0) FROM (SELECT) one "
        "LEFT JOIN holo.cold_exports ON root = $1 AND server = $2",
        HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&export->target))));
    export->commit.table_uuid = TextDatumGetCString(row->values[0]);
    export->commit.sequence = DatumGetInt64(row->values[1]) + 1;
    export->commit.schema_id = DatumGetInt32(row->values[2]);
    return (Previous){DatumGetUInt64(row->values[3]), DatumGetUInt64(row->values[4]),
                      DatumGetUInt64(row->values[5])};
}

static bool is_being_moved(const HoloSurvey *survey)
{
    int64 local_rows = 0;
    for (uint32 index = 0; index < survey->view.part_count; index++)
        if (!survey->view.parts[index].part->data->is_stub)
            local_rows += survey->pieces[index].rows;
    return local_rows > MOVING_ROWS;
}

static void remember_source(const HoloExport *export, const HoloSurvey *survey)
{
    holo_catalog_query(
        "INSERT INTO holo.cold_export_sources VALUES ($1, $2, $3, $4, $5, $6) "
        "ON CONFLICT (root, server, source) DO UPDATE SET signature = $4, piece_ids = $5, "
        "piece_rows = $6",
        HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&export->target), HOLO_SURVEY_ARGUMENTS(survey)));
}

static void update_source(const HoloExport *export, const HoloHome *home, Snapshot snapshot)
{
    HoloSurvey *survey = holo_survey_open(home, snapshot);
    List *known = holo_catalog_query("SELECT signature FROM holo.cold_export_sources" OF_TARGET
                                     " AND source = $3",
                                     HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&export->target),
                                                    {OIDOID, ObjectIdGetDatum(home->relation)}));
    if (known == NIL
            ? !is_being_moved(survey)
            : DatumGetUInt64(((HoloCatalogRow *)linitial(known))->values[0]) != survey->signature) {
        HoloFileSet files = holo_files_begin(export, home->relation);
        holo_export_home(&files, survey);
        holo_files_finish(&files);
        remember_source(export, survey);
    }
    holo_survey_close(survey);
}

/* One snapshot serves them all, so that a row that moves between partitions shows once. */
static void update_sources(const HoloExport *export, List *homes)
{
    List *kept = list_make1_oid(InvalidOid);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo exported home", ALLOCSET_DEFAULT_SIZES);
    ListCell *cell;
    foreach (cell, homes) {
        MemoryContext caller = MemoryContextSwitchTo(context);
        update_source(export, lfirst(cell), snapshot);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(context);
        kept = lappend_oid(kept, ((HoloHome *)lfirst(cell))->relation);
    }
    MemoryContextDelete(context);
    UnregisterSnapshot(snapshot);
    forget_sources(&export->target, kept);
}

/* Writes the metadata of one commit. */
typedef struct Publisher {
    HoloExport *export;
    const HoloPlace *place;
    HoloBucket *bucket;
    HoloArena arena;
    List *files;      /* of data and of deletes */
    uint64 signature; /* of the schema and the manifests */
} Publisher;

static HoloIcebergListed *listed_of(List *files)
{
    HoloIcebergListed *listed = palloc(list_length(files) * sizeof *listed);
    ListCell *cell;
    foreach (cell, files)
        listed[foreach_current_index(cell)] = ((HoloExportedFile *)lfirst(cell))->listed;
    return listed;
}

static const char *url_of(Publisher *publisher, const char *key)
{
    return holo_bucket_url(publisher->bucket, key, &publisher->arena);
}

static void update_manifest(Publisher *publisher, HoloFileSet *manifests, HoloFileKind kind)
{
    List *files = holo_files_of_kind(&publisher->export->target, kind);
    if (files == NIL)
        return;
    HoloExportedFile manifest = {.kind = HOLO_FILE_MANIFEST};
    ListCell *cell;
    foreach (cell, files) {
        const HoloExportedFile *file = lfirst(cell);
        manifest.signature =
            holo_sign_text(HOLO_SIGN(manifest.signature, file->listed.sequence), file->key);
    }
    publisher->files = list_concat(publisher->files, files);
    HOLO_SIGN(publisher->signature, manifest.signature);
    if (holo_files_keep(manifests, manifest.signature))
        return;
    manifest.key = holo_new_key(publisher->place, "metadata", InvalidOid, ".manifest.avro");
    holo_bucket_put(publisher->bucket, manifest.key,
                    holo_iceberg_manifest(&publisher->export->commit,
                                          url_of(publisher, manifest.key), listed_of(files),
                                          list_length(files), &manifest.listed, &publisher->arena));
    holo_files_add(manifests, &manifest);
}

static void publish(Publisher *publisher, uint64 origin, uint64 schema_signature)
{
    const HoloExport *export = publisher->export;
    const HoloIcebergCommit *commit = &export->commit;
    List *manifests = holo_files_of_kind(&export->target, HOLO_FILE_MANIFEST);
    char *list_key = holo_new_key(publisher->place, "metadata", InvalidOid, ".snapshot.avro");
    char *key = holo_new_key(publisher->place, "metadata", InvalidOid, ".metadata.json");
    holo_bucket_put(publisher->bucket, list_key,
                    holo_iceberg_manifest_list(commit, listed_of(manifests), list_length(manifests),
                                               &publisher->arena));
    holo_bucket_put(publisher->bucket, key,
                    holo_iceberg_metadata(commit, url_of(publisher, list_key),
                                          listed_of(publisher->files),
                                          list_length(publisher->files), &publisher->arena));
    const HoloArgument *target = HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&export->target));
    holo_catalog_query("DELETE FROM holo.cold_exports" OF_TARGET, target);
    holo_catalog_query(
        "INSERT INTO holo.cold_exports VALUES ($1, $2, $3::uuid, $4, $5, $6, $7, $8, $9, $10, $11)",
        HOLO_ARGUMENTS(
            target[0], target[1], {TEXTOID, CStringGetTextDatum(commit->table_uuid)},
            {INT8OID, Int64GetDatum(commit->sequence)}, {INT4OID, Int32GetDatum(commit->schema_id)},
            {INT8OID, UInt64GetDatum(origin)}, {INT8OID, UInt64GetDatum(schema_signature)},
            {INT8OID, UInt64GetDatum(publisher->signature)},
            {TEXTOID, CStringGetTextDatum(list_key)}, {TEXTOID, CStringGetTextDatum(key)},
            {TEXTOID, CStringGetTextDatum(url_of(publisher, key))}));
}

/* Iceberg's locations have no slash at their end. */
static const char *location_of(Publisher *publisher)
{
    const char *url = url_of(publisher, publisher->place->folder);
    return pnstrdup(url, strlen(url) - 1);
}

static void update_table(HoloExport *export, List *homes)
{
    const HoloPlace *place = &((HoloHome *)linitial(homes))->place;
    Publisher publisher = {export, place, holo_server_bucket(&place->server, place->role),
                           .arena = holo_arena(holo_context_memory(CurrentMemoryContext))};
    TimestampTz start = GetCurrentTimestamp();
    HoloIcebergCommit *commit = &export->commit;
    commit->time_ms = (start - HOLO_UNIX_EPOCH) / 1000;
    commit->location = location_of(&publisher);
    describe_root(commit, export->target.root);
    uint64 schema_signature = holo_sign_text(0, holo_iceberg_schema(commit, &publisher.arena));
    Previous previous = recall(export);
    commit->schema_id += schema_signature != previous.schema_signature;

    /* A copy of the database must not rely on what only the original's Iceberg table keeps alive.
     */
    uint64 origin = holo_sign_text((uint64)holo_writer(), url_of(&publisher, ""));
    if (origin != previous.origin)
        forget_sources(&export->target, NIL);
    update_sources(export, homes);

    publisher.signature = origin ^ schema_signature;
    HoloFileSet manifests = holo_files_begin(export, InvalidOid);
    for (HoloFileKind kind = 0; kind < HOLO_FILE_MANIFEST; kind++)
        update_manifest(&publisher, &manifests, kind);
    holo_files_finish(&manifests);
    if (publisher.signature != previous.signature)
        publish(&publisher, origin, schema_signature);
    holo_catalog_query("UPDATE holo.cold_exports SET checked_at = $3" OF_TARGET,
                       HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&export->target),
                                      {TIMESTAMPTZOID, TimestampTzGetDatum(start)}));
}

static void run_export(HoloExportTarget target, bool may_wait)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "holo export", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    List *homes;
    bool is_locked = lock_target(&target, may_wait, &homes);
    if (is_locked && homes != NIL) {
        update_table(&(HoloExport){.target = target}, homes);
    } else if (is_locked) {
        forget_sources(&target, NIL);
        holo_catalog_query("DELETE FROM holo.cold_exports" OF_TARGET,
                           HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&target)));
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
}

void holo_export(Oid root, const HoloServerId *server)
{
    run_export((HoloExportTarget){root, *server}, true);
}

void holo_export_unless_busy(Oid root, const HoloServerId *server)
{
    run_export((HoloExportTarget){root, *server}, false);
}

List *holo_export_targets(void)
{
    List *targets = holo_catalog_query(
        "SELECT coalesce(pg_partition_root(shown), shown), server FROM holo.live_homes "
        "UNION SELECT root, server FROM holo.cold_exports",
        HOLO_NO_ARGUMENTS);
    ListCell *cell;
    foreach (cell, targets) {
        const Datum *values = ((HoloCatalogRow *)lfirst(cell))->values;
        HoloExportTarget *target = lfirst(cell) = palloc(sizeof *target);
        *target = (HoloExportTarget){DatumGetObjectId(values[0]), *DatumGetUUIDP(values[1])};
    }
    return targets;
}
