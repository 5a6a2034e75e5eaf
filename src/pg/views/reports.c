/* The functions behind holo's views of tables and sessions. They show no row's values. */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"
#include "utils/uuid.h"

#include "pg/bridge/host.h"
#include "pg/bridge/sharing.h"
#include "pg/cold/stub.h"
#include "pg/store/report.h"
#include "pg/tam/handler.h"

HOLO_SQL_FUNCTION(holo_sql_table_report);
HOLO_SQL_FUNCTION(holo_sql_segment_report);
HOLO_SQL_FUNCTION(holo_sql_column_report);
HOLO_SQL_FUNCTION(holo_sql_session_report);

static void add_row(ReturnSetInfo *result, Datum *values, int count)
{
    bool *nulls = palloc0(count * sizeof *nulls);
    if (count != result->setDesc->natts)
        elog(ERROR, "holo's library does not match the installed extension");
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void report_table(Relation relation, ReturnSetInfo *result)
{
    HoloTableReport table;
    holo_report_table(relation, &table);
    Datum values[] = {
        Int64GetDatum(table.segments),       Int64GetDatum(table.segment_rows),
        Int64GetDatum(table.dead_rows),      Int64GetDatum(table.anchors),
        Int64GetDatum(table.column_bytes),   Int64GetDatum(table.row_id_bytes),
        Int64GetDatum(table.memtable_bytes), Int64GetDatum(table.anchor_bytes),
        Int64GetDatum(table.free_bytes),
    };
    add_row(result, values, lengthof(values));
}

static void report_segments(Relation relation, ReturnSetInfo *result)
{
    int count;
    HoloSegmentReport *segments = holo_report_segments(relation, &count);
    for (int i = 0; i < count; i++) {
        const HoloSegmentReport *segment = &segments[i];
        bool is_cold = segment->data->is_stub;
        Datum values[] = {
            Int32GetDatum(i + 1),
            UUIDPGetDatum((pg_uuid_t *)segment->id),
            Int64GetDatum(segment->rows),
            Int64GetDatum(segment->dead_rows),
            Int64GetDatum(segment->column_bytes),
            Int64GetDatum(segment->row_id_bytes),
            is_cold ? CStringGetTextDatum(holo_blob_stub(segment->data)->object.key) : (Datum)0,
            Int64GetDatum((int64)segment->data->cold_bytes),
            CStringGetTextDatum(segment->orientation),
        };
        bool nulls[lengthof(values)] = {[6] = !is_cold};
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
}

/* A column's size and encoding say something of its values, so they follow pg_stats's rule. */
static bool may_see(Relation relation, Form_pg_attribute column)
{
    Oid id = RelationGetRelid(relation);
    return !column->attisdropped && check_enable_rls(id, InvalidOid, true) != RLS_ENABLED &&
           (pg_class_aclcheck(id, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
            pg_attribute_aclcheck(id, column->attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK);
}

static void report_columns(Relation relation, ReturnSetInfo *result)
{
    int count;
    HoloSegmentReport *segments = holo_report_segments(relation, &count);
    for (int c = 0; c < RelationGetNumberOfAttributes(relation); c++) {
        Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), c);
        if (!may_see(relation, column))
            continue;
        for (int i = 0; i < count; i++) {
            if ((uint32)c >= holo_segment_columns(segments[i].segment))
                continue;
            const HoloColumnSummary *summary = holo_segment_summary(segments[i].segment, c);
            Datum values[] = {
                NameGetDatum(&column->attname),
                CStringGetTextDatum(summary->encoding),
                Int64GetDatum(summary->stored_bytes),
                Int64GetDatum(summary->plain_bytes),
            };
            add_row(result, values, lengthof(values));
        }
    }
}

/* A table that is gone, is not holo's, or lives in another session's buffers gives no rows. */
static Datum run_report(FunctionCallInfo fcinfo, void (*report)(Relation, ReturnSetInfo *))
{
    InitMaterializedSRF(fcinfo, 0);
    Relation relation = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
    if (relation != NULL) {
        if (holo_is_holo_relation(relation) && !RELATION_IS_OTHER_TEMP(relation))
            report(relation, (ReturnSetInfo *)fcinfo->resultinfo);
        relation_close(relation, AccessShareLock);
    }
    PG_RETURN_VOID();
}

Datum holo_sql_table_report(PG_FUNCTION_ARGS)
{
    return run_report(fcinfo, report_table);
}

Datum holo_sql_segment_report(PG_FUNCTION_ARGS)
{
    return run_report(fcinfo, report_segments);
}

Datum holo_sql_column_report(PG_FUNCTION_ARGS)
{
    return run_report(fcinfo, report_columns);
}

Datum holo_sql_session_report(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    for (int i = 0; i < MaxBackends; i++) {
        HoloSessionUsage usage = holo_session_usage(i);
        Datum values[] = {
            Int32GetDatum(usage.pid),
            Int32GetDatum(usage.threads),
            Int64GetDatum((int64)usage.memory),
            Float8GetDatum((double)usage.delay_us / 1000),
        };
        if (usage.pid != 0)
            add_row((ReturnSetInfo *)fcinfo->resultinfo, values, lengthof(values));
    }
    PG_RETURN_VOID();
}
