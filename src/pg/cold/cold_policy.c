#include "pg/cold/policy.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/cold/age.h"
#include "pg/cold/catalog.h"
#include "pg/cold/convert.h"
#include "pg/cold/rights.h"
#include "pg/cold/tier.h"
#include "pg/store/maintain.h"
#include "pg/store/store.h"
#include "pg/tam/handler.h"

/* A segment that spans the cutoff is split once its first row is this many times too old. */
#define OVERDUE_FACTOR 1.25

typedef struct Policy {
    HoloPlace place;
    TimestampTz cutoff;
} Policy;

/* A table may be partitioned by something else first, and by time further down. */
static bool has_time_partitions(Relation relation)
{
    if (relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        return false;
    bool found = holo_age_column(relation).attnum != InvalidAttrNumber;
    ListCell *cell;
    foreach (cell, find_inheritance_children(RelationGetRelid(relation), AccessShareLock)) {
        Relation child = relation_open(lfirst_oid(cell), NoLock);
        found = found || has_time_partitions(child);
        relation_close(child, AccessShareLock);
    }
    return found;
}

static void check_ages(Relation relation)
{
    const char *name = RelationGetRelationName(relation);
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) {
        if (!has_time_partitions(relation))
            ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                            errmsg("table \"%s\" is not partitioned by a range of time", name),
                            errhint("A cold policy needs a date, timestamp or timestamptz key.")));
    } else if (!holo_is_holo_relation(relation) ||
               holo_age_column(relation).attnum == InvalidAttrNumber) {
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("table \"%s\" is not clustered by time", name),
                        errhint("Make it a holo table whose clustering_key starts with a date, "
                                "timestamp or timestamptz column.")));
    }
}

void holo_set_cold_policy(Relation relation, Oid server, const Interval *older_than)
{
    check_ages(relation);
    if (holo_time_ago(older_than) > GetCurrentTimestamp())
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("older_than must not be negative")));
    HoloServerId id = holo_server_id(server);
    holo_catalog_query(
        "INSERT INTO holo.cold_policies (relation, server, role, older_than) VALUES ($1, $2, $3, "
        "$4) "
        "ON CONFLICT (relation) DO UPDATE SET server = $2, role = $3, older_than = $4",
        HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(RelationGetRelid(relation))},
                       {UUIDOID, PointerGetDatum(&id)}, {OIDOID, ObjectIdGetDatum(GetUserId())},
                       {INTERVALOID, PointerGetDatum(older_than)}));
}

static bool read_policy(Oid table, Policy *policy)
{
    List *rows = holo_catalog_query(
        "SELECT server, role, '', older_than FROM holo.cold_policies WHERE relation = $1",
        HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(table)}));
    if (rows == NIL)
        return false;
    const Datum *values = ((HoloCatalogRow *)linitial(rows))->values;
    *policy = (Policy){holo_place_from(values), holo_time_ago(DatumGetIntervalP(values[3]))};
    return true;
}

/* The policy's role may have lost its rights since it was set. */
static HoloHome *planned_home(Oid table, const HoloPlace *place)
{
    Oid server = holo_server_by_id(&place->server);
    holo_check_may_move(table, server, place->role);
    return holo_home_on(table, server, place->role);
}

static List *release_space(const HoloChore *self pg_attribute_unused(), Relation table,
                           HoloPace pace pg_attribute_unused())
{
    if (holo_is_holo_relation(table) && holo_store_exists(table))
        holo_release_space(table, true);
    return NIL;
}

static List *move_partition(const HoloChore *self, Relation table, HoloPace pace)
{
    if (!holo_is_holo_relation(table) || holo_home_of(self->table) != NULL)
        return NIL;
    holo_move_to_cold(table, planned_home(self->table, &self->place), pace);
    return list_make1(holo_chore(
        (HoloChore){.activity = "freeing of space", .table = self->table, .run = release_space}));
}

/* A conversion commits first, so that its lock does not last through the upload. */
static List *prepare_partition(const HoloChore *self, Relation table pg_attribute_unused(),
                               HoloPace pace pg_attribute_unused())
{
    holo_prepare_place(&planned_home(self->table, &self->place)->place);
    holo_set_locally("lock_timeout", HOLO_POLICY_LOCK_TIMEOUT);
    holo_convert(self->table);
    return list_make1(holo_chore((HoloChore){.activity = "move to cold",
                                             .table = self->table,
                                             .run = move_partition,
                                             .place = self->place}));
}

/* The leaves under those of a table's time partitions, at any depth, that end by the cutoff. */
static List *old_leaves(Relation parent, TimestampTz cutoff)
{
    List *leaves = NIL;
    ListCell *cell;
    HoloAgeColumn age = holo_age_column(parent);
    if (age.attnum != InvalidAttrNumber)
        foreach (cell, holo_time_ranges(RelationGetRelid(parent))) {
            const HoloTimeRange *range = lfirst(cell);
            if (range->upper <= holo_time_as(age.type, cutoff))
                leaves = list_concat(leaves, find_all_inheritors(range->partition, NoLock, NULL));
        }
    foreach (cell, find_inheritance_children(RelationGetRelid(parent), NoLock)) {
        if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
            continue;
        Relation child = relation_open(lfirst_oid(cell), AccessShareLock);
        leaves = list_concat(leaves, old_leaves(child, cutoff));
        relation_close(child, AccessShareLock);
    }
    return leaves;
}

static List *age_partitions(Relation parent, const Policy *policy)
{
    List *leaves = old_leaves(parent, policy->cutoff);
    list_sort(leaves, list_oid_cmp);
    list_deduplicate_oid(leaves);
    ListCell *cell;
    foreach (cell, holo_homes())
        leaves = list_delete_oid(leaves, ((HoloHome *)lfirst(cell))->relation);

    List *chores = NIL;
    foreach (cell, leaves)
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION &&
            get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_PERMANENT)
            chores = lappend(
                chores, holo_chore((HoloChore){"move to cold", lfirst_oid(cell), prepare_partition,
                                               policy->place, .is_ddl = true}));
    return chores;
}

/* Whether some hot segment is wholly before one time, or starts before the other. */
static bool has_segments_due(Relation table, TimestampTz cutoff, TimestampTz overdue)
{
    HoloAgeColumn age = holo_age_column(table);
    int64 whole_limit = holo_time_as(age.type, cutoff);
    int64 start_limit = holo_time_as(age.type, overdue);
    HoloManifest *manifest = holo_manifest_acquire(table);
    bool found = false;
    for (uint32 i = 0; !found && i < manifest->part_count; i++) {
        const HoloPart *part = manifest->parts[i];
        if (part->data->is_stub || !part->run->is_frozen)
            continue;
        HoloZone times = holo_part_times(part, age);
        found = holo_part_is_before(part, age, whole_limit) ||
                (times.has_bounds && times.min.integer < start_limit);
    }
    holo_manifest_release(manifest);
    return found;
}

static void age_segments(Relation table, const Policy *policy, HoloPace pace)
{
    check_ages(table);
    TimestampTz now = GetCurrentTimestamp();
    TimestampTz overdue = now - (int64)(OVERDUE_FACTOR * (double)(now - policy->cutoff));
    const HoloHome *old = holo_home_of(RelationGetRelid(table));
    if ((old != NULL && old->is_whole) || !has_segments_due(table, policy->cutoff, overdue))
        return;
    HoloHome *home = planned_home(RelationGetRelid(table), &policy->place);
    home->is_whole = false;
    home->cutoff = policy->cutoff;
    holo_split_at_cutoff(table, home, overdue, pace);
    holo_tend_cold(table, home, pace);
    holo_home_set(home);
}

static List *apply(const HoloChore *self, Relation table, HoloPace pace)
{
    Policy policy;
    if (!read_policy(self->table, &policy))
        return NIL;
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        return age_partitions(table, &policy);
    age_segments(table, &policy, pace);
    return NIL;
}

List *holo_cold_policy_chores(void)
{
    return holo_chores_for("SELECT relation FROM holo.cold_policies",
                           (HoloChore){"cold policy", .run = apply});
}
