/* The function behind holo.cold_tables. */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_type_d.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/bridge/host.h"
#include "pg/cold/catalog.h"
#include "pg/cold/export_files.h"
#include "pg/cold/stub.h"

HOLO_SQL_FUNCTION(holo_sql_cold_report);

enum {
    OBJECTS,
    COLD_BYTES,
    COLD_ROWS,
    UNEXPORTED_ROWS,
    IS_CURRENT,
    COLUMN_COUNT
};

/* Counts say something of the rows, so they follow pg_stats's rule. */
static bool may_see(const HoloHome *home, Oid through)
{
    bool is_related =
        through == home->shown || (get_rel_relispartition(home->shown) &&
                                   list_member_oid(get_partition_ancestors(home->shown), through));
    return is_related && check_enable_rls(through, InvalidOid, true) != RLS_ENABLED &&
           (pg_class_aclcheck(through, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
            pg_attribute_aclcheck_all(through, GetUserId(), ACL_SELECT, ACLMASK_ANY) ==
                ACLCHECK_OK);
}

static int compare_objects(const ListCell *left, const ListCell *right)
{
    return strcmp(((const HoloObject *)lfirst(left))->key,
                  ((const HoloObject *)lfirst(right))->key);
}

static void count_cold(const HoloSurvey *survey, int64 *counts)
{
    List *objects = NIL;
    for (uint32 index = 0; index < survey->view.part_count; index++) {
        HoloBlob *data = survey->view.parts[index].part->data;
        if (!data->is_stub)
            continue;
        CHECK_FOR_INTERRUPTS();
        objects = lappend(objects, unconstify(HoloObject *, &holo_blob_stub(data)->object));
        counts[COLD_ROWS] += survey->pieces[index].rows;
    }
    list_sort(objects, compare_objects);
    ListCell *cell;
    foreach (cell, objects)
        if (cell == list_head(objects) || compare_objects(cell - 1, cell) != 0) {
            counts[OBJECTS]++;
            counts[COLD_BYTES] += (int64)((const HoloObject *)lfirst(cell))->size;
        }
}

/* An update takes a row from one piece and adds one to another, and so counts once. */
static void compare_with_export(const HoloSurvey *survey, int64 *counts)
{
    HoloExportTarget target = {holo_home_root(survey->home), survey->home->place.server};
    const HoloCatalogRow *row = linitial(holo_catalog_query(
        "WITH source AS (SELECT * FROM holo.cold_export_sources "
        "WHERE root = $1 AND server = $2 AND source = $3), "
        "pieces (id, rows) AS (SELECT * FROM unnest($5, $6) UNION ALL "
        "SELECT id, -rows FROM source, unnest(piece_ids, piece_rows) p (id, rows)) "
        "SELECT greatest(sum(greatest(change, 0)), -sum(least(change, 0)))::bigint, "
        "EXISTS (SELECT FROM source WHERE signature = $4) "
        "FROM (SELECT sum(rows) AS change FROM pieces GROUP BY id) changes",
        HOLO_ARGUMENTS(HOLO_TARGET_ARGUMENTS(&target), HOLO_SURVEY_ARGUMENTS(survey))));
    counts[UNEXPORTED_ROWS] = DatumGetInt64(row->values[0]);
    counts[IS_CURRENT] = DatumGetBool(row->values[1]);
}

static const HoloHome *visible_home(Oid relation, Oid through)
{
    const HoloHome *home = holo_home_of(relation);
    return home != NULL && home->relation == relation && may_see(home, through) ? home : NULL;
}

Datum holo_sql_cold_report(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    const HoloHome *home = visible_home(PG_GETARG_OID(0), PG_GETARG_OID(1));
    if (home == NULL)
        PG_RETURN_VOID();
    LockRelationOid(holo_home_root(home), AccessShareLock);
    LockRelationOid(home->relation, AccessShareLock);
    home = visible_home(PG_GETARG_OID(0), PG_GETARG_OID(1));
    if (home == NULL)
        PG_RETURN_VOID();

    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    HoloSurvey *survey = holo_survey_open(home, snapshot);
    int64 counts[COLUMN_COUNT] = {0};
    count_cold(survey, counts);
    compare_with_export(survey, counts);
    holo_survey_close(survey);
    UnregisterSnapshot(snapshot);

    Datum values[COLUMN_COUNT];
    bool nulls[COLUMN_COUNT] = {0};
    for (int column = 0; column < COLUMN_COUNT; column++)
        values[column] = Int64GetDatum(counts[column]);
    ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    PG_RETURN_VOID();
}
