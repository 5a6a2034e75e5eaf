#include "pg/cold/policy.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_type_d.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "pgtime.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/ruleutils.h"
#include "utils/timestamp.h"

#include "pg/cold/age.h"
#include "pg/cold/catalog.h"
#include "pg/cold/rights.h"

typedef struct Policy {
    Datum every;
    const Interval *keep; /* NULL for ever */
    Oid type;             /* of the key */
} Policy;

/* InvalidOid unless the table is partitioned by the range of one time. */
static Oid key_type(Oid table)
{
    Relation relation = relation_open(table, NoLock);
    Oid type = relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
                       RelationGetPartitionKey(relation)->partnatts == 1
                   ? holo_age_column(relation).type
                   : InvalidOid;
    relation_close(relation, NoLock);
    return type;
}

/* Also enters the policy's time zone, in which its days begin. */
static bool enter_policy(Oid parent, Policy *policy)
{
    List *rows = holo_catalog_query(
        "SELECT every, keep, time_zone FROM holo.partition_policies WHERE relation = $1",
        HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(parent)}));
    if (rows == NIL)
        return false;
    const HoloCatalogRow *row = linitial(rows);
    *policy = (Policy){row->values[0], row->nulls[1] ? NULL : DatumGetIntervalP(row->values[1]),
                       key_type(parent)};
    holo_set_locally("TimeZone", TextDatumGetCString(row->values[2]));
    holo_set_locally("DateStyle", "ISO");
    return true;
}

static char *qualified_name(Oid relation)
{
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
                                      get_rel_name(relation));
}

static char *time_literal(Oid type, int64 value)
{
    Oid output;
    bool is_varlena;
    getTypeOutputInfo(type, &output, &is_varlena);
    return quote_literal_cstr(OidOutputFunctionCall(
        output, type == DATEOID ? Int32GetDatum((int32)value) : Int64GetDatum(value)));
}

static void run_ddl(const char *sql)
{
    SPI_connect();
    if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
        elog(ERROR, "could not run \"%s\"", sql);
    SPI_finish();
}

static void create_partition(Oid parent, Oid type, HoloTimeRange range, const char *label)
{
    Oid schema = get_rel_namespace(parent);
    char *name = ChooseRelationName(get_rel_name(parent), NULL, label, schema, false);
    run_ddl(psprintf("CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s)",
                     quote_qualified_identifier(get_namespace_name(schema), name),
                     qualified_name(parent), time_literal(type, range.lower),
                     time_literal(type, range.upper)));
}

/* The first stretch of a period that no partition covers. It is empty if there is none. */
static HoloTimeRange first_gap(Oid parent, HoloTimeRange period)
{
    ListCell *cell;
    foreach (cell, holo_time_ranges(parent)) {
        const HoloTimeRange *taken = lfirst(cell);
        if (taken->lower <= period.lower)
            period.lower = Max(period.lower, taken->upper);
        else
            period.upper = Min(period.upper, taken->lower);
    }
    return period;
}

/* PostgreSQL refuses a partition whose rows lie in the default one already. */
static bool default_has_rows(Oid parent, Oid type, HoloTimeRange range)
{
    Oid fallback = get_default_partition_oid(parent);
    if (!OidIsValid(fallback))
        return false;
    char *key = pg_get_partkeydef_columns(parent, false);
    SPI_connect();
    SPI_execute(psprintf("SELECT FROM %s WHERE (%s) >= %s AND (%s) < %s LIMIT 1",
                         qualified_name(fallback), key, time_literal(type, range.lower), key,
                         time_literal(type, range.upper)),
                true, 1);
    bool found = SPI_processed > 0;
    SPI_finish();
    return found;
}

static void fill_period(Oid parent, Oid type, HoloTimeRange period, const char *label, int level)
{
    for (HoloTimeRange gap = first_gap(parent, period); gap.lower < gap.upper;
         gap = first_gap(parent, period)) {
        if (default_has_rows(parent, type, gap))
            ereport(level, errmsg("no partition of \"%s\" is created from %s, since the default "
                                  "partition has such rows",
                                  get_rel_name(parent), time_literal(type, gap.lower)));
        else
            create_partition(parent, type, gap, label);
        period.lower = gap.upper;
    }
}

static void create_ahead(Oid parent, const Policy *policy, int level)
{
    Oid type = policy->type;
    ListCell *cell;
    foreach (cell, holo_catalog_query("SELECT * FROM holo.coming_periods($1)",
                                      HOLO_ARGUMENTS({INTERVALOID, policy->every}))) {
        const Datum *values = ((HoloCatalogRow *)lfirst(cell))->values;
        HoloTimeRange period = {.lower = holo_time_as(type, DatumGetTimestampTz(values[0])),
                                .upper = holo_time_as(type, DatumGetTimestampTz(values[1]))};
        fill_period(parent, type, period, TextDatumGetCString(values[2]), level);
    }
}

static void check_period(Oid parent, const Interval *every)
{
    Oid type = key_type(parent);
    if (!OidIsValid(type))
        ereport(ERROR,
                (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                 errmsg("table \"%s\" is not partitioned by a range of time", get_rel_name(parent)),
                 errhint("A partition policy needs one date, timestamp or timestamptz key.")));

    int64 least_time = type == DATEOID ? USECS_PER_DAY : USECS_PER_SEC;
    bool is_months = every->month > 0 && every->day == 0 && every->time == 0;
    bool is_fixed = every->month == 0 && every->day >= 0 && every->time >= 0 &&
                    every->time % least_time == 0 && (every->day > 0 || every->time > 0);
    if (!is_months && !is_fixed)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("every must be a positive number of months, or of %s",
                               type == DATEOID ? "days" : "days or seconds")));
}

void holo_set_partition_policy(Oid parent, const Interval *every, const Interval *keep)
{
    check_period(parent, every);
    if (keep != NULL && holo_time_ago(keep) >= GetCurrentStatementStartTimestamp())
        ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("keep must be positive"),
                        errhint("Leave it out to keep partitions for ever.")));
    holo_catalog_query(
        "INSERT INTO holo.partition_policies (relation, every, keep, time_zone) "
        "VALUES ($1, $2, nullif($3, '0'), current_setting('TimeZone')) ON CONFLICT (relation) "
        "DO UPDATE SET every = $2, keep = excluded.keep, time_zone = excluded.time_zone",
        HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(parent)}, {INTERVALOID, PointerGetDatum(every)},
                       {INTERVALOID, PointerGetDatum(keep != NULL ? keep : &(Interval){0})}));

    HoloIdentityChange change = holo_become(holo_owner_of(parent));
    Policy policy;
    if (enter_policy(parent, &policy))
        create_ahead(parent, &policy, WARNING);
    holo_revert(change);
}

static List *create_partitions(const HoloChore *self, Relation table pg_attribute_unused(),
                               HoloPace pace pg_attribute_unused())
{
    Policy policy;
    holo_set_locally("lock_timeout", HOLO_POLICY_LOCK_TIMEOUT);
    if (enter_policy(self->table, &policy))
        create_ahead(self->table, &policy, DEBUG1);
    return NIL;
}

/* One at a time, oldest first. Detaching it first checks the foreign keys that refer to it. */
static List *drop_expired(const HoloChore *self, Relation table pg_attribute_unused(),
                          HoloPace pace pg_attribute_unused())
{
    Policy policy;
    holo_set_locally("lock_timeout", HOLO_POLICY_LOCK_TIMEOUT);
    if (!enter_policy(self->table, &policy) || policy.keep == NULL)
        return NIL;
    List *ranges = holo_time_ranges(self->table);
    const HoloTimeRange *oldest = ranges != NIL ? linitial(ranges) : NULL;
    if (oldest == NULL || oldest->upper > holo_time_as(policy.type, holo_time_ago(policy.keep)))
        return NIL;

    char *name = qualified_name(oldest->partition);
    bool is_foreign = get_rel_relkind(oldest->partition) == RELKIND_FOREIGN_TABLE;
    run_ddl(psprintf("ALTER TABLE %s DETACH PARTITION %s; DROP %s %s", qualified_name(self->table),
                     name, is_foreign ? "FOREIGN TABLE" : "TABLE", name));
    ereport(LOG, errmsg("holo dropped the expired partition %s", name));
    return list_make1(holo_chore(*self));
}

List *holo_partition_policy_chores(void)
{
    const char *tables = "SELECT relation FROM holo.partition_policies";
    return list_concat(
        holo_chores_for(tables, (HoloChore){"creation of partitions", .run = create_partitions,
                                            .is_ddl = true}),
        holo_chores_for(tables,
                        (HoloChore){"expiry of partitions", .run = drop_expired, .is_ddl = true}));
}
