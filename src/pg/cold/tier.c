#include "pg/cold/tier.h"

#include "access/xact.h"

#include "core/base/hash.h"
#include "pg/bridge/wakeup.h"
#include "pg/cold/age.h"
#include "pg/cold/erasure.h"
#include "pg/cold/transfer.h"
#include "pg/store/maintain.h"
#include "pg/store/merge.h"

/* The background rewrites an object once this share of its rows belongs to no part. */
#define ORPHANED_SHARE 0.2

/* It merges this many small objects, and holo.compact any two. */
#define MERGE_FAN_IN 4

/* Below this size, rewriting an object costs little more than its request. */
#define TINY_OBJECT_BYTES ((uint64)1 << 20)

typedef enum Effort {
    UPLOAD,  /* only what other readers would otherwise miss */
    TEND,    /* also what is worth its cost */
    COMPACT, /* whatever leaves less */
} Effort;

typedef struct Object {
    uint64 key_hash;
    uint64 bytes;
    uint64 rows;
    uint64 used_rows;
    bool is_rewritten;
} Object;

typedef struct Survey {
    HTAB *by_key;
    List *objects;
} Survey;

static Object *object_of(Survey *survey, const HoloPart *part)
{
    const HoloStub *stub = holo_blob_stub(part->data);
    uint64 hash = holo_hash_bytes(stub->object.key, strlen(stub->object.key));
    bool is_known;
    Object *object = hash_search(survey->by_key, &hash, HASH_ENTER, &is_known);
    if (!is_known) {
        *object = (Object){.key_hash = hash, .bytes = stub->object.size, .rows = stub->object_rows};
        survey->objects = lappend(survey->objects, object);
    }
    return object;
}

static Survey survey_objects(const HoloManifest *manifest, const HoloShipment *shipment)
{
    HASHCTL shape = {
        .keysize = sizeof(uint64), .entrysize = sizeof(Object), .hcxt = CurrentMemoryContext};
    Survey survey = {
        .by_key = hash_create("holo objects", 64, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (!part->data->is_stub)
            continue;
        Object *object = object_of(&survey, part);
        object->used_rows += part->rows;
        object->is_rewritten |= !holo_shipment_accepts(shipment, part);
    }
    return survey;
}

static void choose_wasteful(const Survey *survey, Effort effort)
{
    ListCell *cell;
    foreach (cell, survey->objects) {
        Object *object = lfirst(cell);
        double orphaned = 1 - (double)object->used_rows / (double)object->rows;
        object->is_rewritten |=
            effort == COMPACT ? object->used_rows < object->rows : orphaned >= ORPHANED_SHARE;
    }
}

static int compare_sizes(const ListCell *left, const ListCell *right)
{
    uint64 left_bytes = ((Object *)lfirst(left))->bytes;
    uint64 right_bytes = ((Object *)lfirst(right))->bytes;
    return (left_bytes > right_bytes) - (left_bytes < right_bytes);
}

/* In the background none may make up most of the result, so a row is rewritten only a few times. */
static void choose_small(Survey *survey, uint64 target_size, Effort effort)
{
    list_sort(survey->objects, compare_sizes);
    int count = 0;
    uint64 total = 0;
    ListCell *cell;
    foreach (cell, survey->objects) {
        uint64 bytes = ((Object *)lfirst(cell))->bytes;
        if (bytes >= target_size / 2)
            break;
        if (effort == COMPACT || bytes <= Max(3 * total, TINY_OBJECT_BYTES))
            count = foreach_current_index(cell) + 1;
        total += bytes;
    }
    for (int i = 0; count >= (effort == COMPACT ? 2 : MERGE_FAN_IN) && i < count; i++)
        ((Object *)list_nth(survey->objects, i))->is_rewritten = true;
}

static bool is_committed(const HoloRun *run)
{
    return run->is_frozen || (!TransactionIdIsCurrentTransactionId(run->xmin) &&
                              holo_run_fate(run) == HEAPTUPLE_LIVE);
}

static void upload(Relation relation, const HoloHome *home, HoloShipment *shipment, Effort effort,
                   HoloPace pace)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);

    Survey survey = survey_objects(manifest, shipment);
    if (effort != UPLOAD) {
        choose_wasteful(&survey, effort);
        choose_small(&survey, holo_server_object_size(holo_server_by_id(&home->place.server)),
                     effort);
    }

    List *parts = NIL;
    for (uint32 i = 0; i < manifest->part_count; i++) {
        HoloPart *part = manifest->parts[i];
        if (part->data->is_stub ? object_of(&survey, part)->is_rewritten
                                : is_committed(part->run) && holo_shipment_wants(shipment, part))
            parts = lappend(parts, part);
    }
    holo_upload_parts(relation, parts, shipment, pace);
    holo_manifest_release(manifest);
    if (parts != NIL)
        holo_note_table(RelationGetRelid(relation));
}

/* Without a shipment the table is treated as hot, and the workers catch up after the commit. */
static HoloShipment *open_shipment(Relation relation, const HoloHome *home)
{
    HoloShipment *shipment = holo_shipment_open(relation, home);
    if (shipment == NULL)
        ereport(NOTICE, errmsg("the rows of \"%s\" go to their server after this transaction, "
                               "which has changed the server or its user mapping",
                               RelationGetRelationName(relation)));
    else
        holo_change_reader(relation, &home->place);
    holo_wake_cold_upkeep();
    return shipment;
}

void holo_flush_cold(Relation relation, const HoloHome *home)
{
    if (!holo_flush_rows(relation))
        return;
    HoloShipment *shipment = open_shipment(relation, home);
    if (shipment != NULL)
        upload(relation, home, shipment, UPLOAD, NULL);
    holo_release_space(relation, false);
}

void holo_compact_cold(Relation relation, const HoloHome *home)
{
    if (!holo_flush_rows(relation))
        return;
    HoloShipment *shipment = open_shipment(relation, home);
    holo_merge_all(relation, holo_shipment_outlet(shipment));
    if (shipment != NULL)
        upload(relation, home, shipment, COMPACT, NULL);
    if (shipment == NULL || holo_has_deleted_rows(relation))
        holo_defer_erasure(relation);
    holo_release_space(relation, true);
}

void holo_tend_cold(Relation relation, const HoloHome *home, HoloPace pace)
{
    if (!holo_store_exists(relation))
        return;
    HoloShipment *shipment = holo_shipment_open(relation, home);
    holo_change_reader(relation, &home->place);
    bool is_erasing = holo_resume_erasure(relation, holo_shipment_outlet(shipment), pace);
    while (holo_merge_cold_step(relation, holo_shipment_outlet(shipment), pace))
        holo_note_table(RelationGetRelid(relation));
    upload(relation, home, shipment, is_erasing ? COMPACT : TEND, pace);
}

/* It merges into the table's own pages, so that one record turns the whole table cold. */
void holo_move_to_cold(Relation relation, HoloHome *home, HoloPace pace)
{
    HoloShipment *shipment = holo_flush_rows(relation) ? open_shipment(relation, home) : NULL;
    if (shipment != NULL) {
        holo_merge_all(relation, NULL);
        upload(relation, home, shipment, COMPACT, pace);
    }
    holo_home_set(home);
}

static List *cold_parts(const HoloManifest *manifest)
{
    List *parts = NIL;
    for (uint32 i = 0; i < manifest->part_count; i++)
        if (manifest->parts[i]->data->is_stub)
            parts = lappend(parts, manifest->parts[i]);
    return parts;
}

void holo_move_to_hot(Relation relation)
{
    if (holo_flush_rows(relation)) {
        HoloManifest *manifest = holo_manifest_acquire(relation);
        holo_download_parts(relation, cold_parts(manifest), NULL);
        holo_manifest_release(manifest);
        holo_note_table(RelationGetRelid(relation));
    }
    holo_home_remove(RelationGetRelid(relation));
}

void holo_recall_strays(Relation relation, HoloPace pace)
{
    HoloManifest *manifest = holo_manifest_acquire(relation);
    List *parts = cold_parts(manifest);
    if (parts != NIL && holo_home_of(RelationGetRelid(relation)) == NULL) {
        holo_download_parts(relation, parts, pace);
        holo_wake_cold_upkeep();
    }
    holo_manifest_release(manifest);
}

void holo_split_at_cutoff(Relation relation, const HoloHome *home, TimestampTz overdue,
                          HoloPace pace)
{
    HoloAgeColumn age = holo_age_column(relation);
    int64 cutoff = holo_time_as(age.type, home->cutoff);
    int64 limit = holo_time_as(age.type, overdue);
    HoloManifest *manifest = holo_manifest_acquire(relation);
    List *runs = NIL;
    for (uint32 i = 0; i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        HoloZone times = holo_part_times(part, age);
        if (part->run->is_frozen && !part->data->is_stub && times.has_bounds &&
            times.min.integer < limit && !holo_part_is_before(part, age, cutoff))
            runs = list_append_unique_ptr(runs, unconstify(HoloRun *, part->run));
    }
    if (runs != NIL) {
        holo_merge_runs(relation, runs, holo_shipment_outlet(holo_shipment_open(relation, home)),
                        pace);
        holo_note_table(RelationGetRelid(relation));
    }
    holo_manifest_release(manifest);
}
