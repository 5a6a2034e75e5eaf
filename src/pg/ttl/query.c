#include "pg/ttl/query.h"

#include "catalog/pg_type_d.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/bridge/options.h"
#include "pg/cold/catalog.h"
#include "pg/foreign/companion.h"
#include "pg/store/run.h"
#include "pg/tam/handler.h"

#define FIRST_CAPACITY 1024

bool holo_expiry_of(Relation table, HoloExpiry *expiry)
{
    if (!holo_is_holo_relation(table) || RelationUsesLocalBuffers(table))
        return false;
    HoloOptions options;
    holo_options_of(table, &options);
    if (options.ttl_column == InvalidAttrNumber ||
        OidIsValid(holo_foreign_table_of(RelationGetRelid(table))))
        return false;
    Oid type = getBaseType(TupleDescAttr(table->rd_att, options.ttl_column - 1)->atttypid);
    *expiry = (HoloExpiry){
        .table = table,
        .table_name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
                                                 RelationGetRelationName(table)),
        .column = {options.ttl_column, type},
        .instant = holo_time_ago(&options.ttl),
    };
    expiry->cutoff = holo_time_as(type, expiry->instant);
    return true;
}

static const char *column_name(const HoloExpiry *expiry)
{
    return quote_identifier(
        NameStr(TupleDescAttr(expiry->table->rd_att, expiry->column.attnum - 1)->attname));
}

/* The FROM and WHERE clauses for the rows that lie before $1. */
static const char *rows_before(const HoloExpiry *expiry)
{
    return psprintf("FROM ONLY %s WHERE %s OPERATOR(pg_catalog.<) $1", expiry->table_name,
                    column_name(expiry));
}

static const char *among(const char *tids)
{
    return psprintf("AND ctid OPERATOR(pg_catalog.=) ANY (%s)", tids);
}

static HoloArgument time_argument(const HoloExpiry *expiry, int64 value)
{
    return (HoloArgument){expiry->column.type, Int64GetDatum(value)};
}

static HoloArgument tids_argument(HoloIds rows)
{
    ItemPointerData *tids = palloc(sizeof *tids * rows.count);
    Datum *elements = palloc(sizeof *elements * rows.count);
    for (size_t row = 0; row < rows.count; row++) {
        tids[row] = holo_id_tid(rows.ids[row]);
        elements[row] = PointerGetDatum(&tids[row]);
    }
    return (HoloArgument){TIDARRAYOID,
                          PointerGetDatum(construct_array(elements, (int)rows.count, TIDOID,
                                                          sizeof *tids, false, TYPALIGN_SHORT))};
}

/* Returns how many rows it processed. */
static uint64 run(const char *sql, HoloArgument first, HoloArgument second, DestReceiver *receiver)
{
    ParamListInfo parameters = makeParamList(2);
    HoloArgument arguments[] = {first, second};
    for (int number = 0; number < parameters->numParams; number++)
        parameters->params[number] = (ParamExternData){
            .value = arguments[number].value,
            .pflags = PARAM_FLAG_CONST,
            .ptype = arguments[number].type,
        };
    SPI_connect();
    int status =
        SPI_execute_extended(sql, &(SPIExecuteOptions){.params = parameters, .dest = receiver});
    if (status < 0)
        elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
    uint64 processed = SPI_processed;
    SPI_finish();
    return processed;
}

/* Keeps the first column of a query's rows, if it is not NULL, as integers. */
typedef struct Collector {
    DestReceiver receiver;
    int64 *values;
    size_t count;
    size_t capacity;
} Collector;

static bool collect(TupleTableSlot *row, DestReceiver *self)
{
    Collector *collector = (Collector *)self;
    bool is_null;
    Datum value = slot_getattr(row, 1, &is_null);
    if (is_null)
        return true;
    if (collector->count == collector->capacity) {
        collector->capacity *= 2;
        collector->values = repalloc(collector->values, sizeof(int64) * collector->capacity);
    }
    Oid type = TupleDescAttr(row->tts_tupleDescriptor, 0)->atttypid;
    collector->values[collector->count++] =
        type == TIDOID    ? holo_row_id_of((ItemPointer)DatumGetPointer(value))
        : type == DATEOID ? DatumGetDateADT(value)
                          : DatumGetInt64(value);
    return true;
}

/* As the checks of foreign keys do, it reads past policies that the owner has forced on itself. */
static Collector look(const char *sql, HoloArgument first, HoloArgument second,
                      MemoryContext context)
{
    Collector collector = {
        .receiver = *None_Receiver,
        .values = MemoryContextAlloc(context, sizeof(int64) * FIRST_CAPACITY),
        .capacity = FIRST_CAPACITY,
    };
    collector.receiver.receiveSlot = collect;
    Oid user;
    int security;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(user, security | SECURITY_NOFORCE_RLS);
    run(sql, first, second, &collector.receiver);
    SetUserIdAndSecContext(user, security);
    return collector;
}

HoloIds holo_find_expired(const HoloExpiry *expiry, size_t most, MemoryContext context)
{
    Collector found = look(psprintf("SELECT ctid %s LIMIT $2", rows_before(expiry)),
                           time_argument(expiry, expiry->cutoff),
                           (HoloArgument){INT8OID, Int64GetDatum((int64)most)}, context);
    size_t ordered = 1;
    while (ordered < found.count && found.values[ordered - 1] < found.values[ordered])
        ordered++;
    if (ordered < found.count)
        qsort(found.values, found.count, sizeof(HoloRowId), holo_compare_row_ids);
    return (HoloIds){found.values, found.count};
}

uint64 holo_count_expired(const HoloExpiry *expiry, HoloIds rows)
{
    return look(psprintf("SELECT ctid %s %s", rows_before(expiry), among("$2")),
                time_argument(expiry, expiry->cutoff), tids_argument(rows), CurrentMemoryContext)
        .count;
}

uint64 holo_delete_expired(const HoloExpiry *expiry, HoloIds rows, bool skips_locked)
{
    const char *tids = skips_locked ? psprintf("ARRAY(SELECT ctid %s %s FOR UPDATE SKIP LOCKED)",
                                               rows_before(expiry), among("$2"))
                                    : "$2";
    return run(psprintf("DELETE %s %s", rows_before(expiry), among(tids)),
               time_argument(expiry, expiry->cutoff), tids_argument(rows), NULL);
}

/* Lowers a bound to the first value of the segments that are wholly unexpired, so none is read. */
static int64 bound_by_zones(const HoloExpiry *expiry, int64 bound)
{
    if (!holo_store_exists(expiry->table))
        return bound;
    HoloManifest *manifest = holo_manifest_acquire(expiry->table);
    for (uint32 part = 0; part < manifest->part_count; part++) {
        HoloZone times = holo_part_times(manifest->parts[part], expiry->column);
        if (times.has_values && times.has_bounds && times.min.integer >= expiry->cutoff)
            bound = Min(bound, times.min.integer);
    }
    holo_manifest_release(manifest);
    return bound;
}

/* A date lasts until the next begins. */
static TimestampTz end_of(Oid type, int64 value)
{
    if (type == TIMESTAMPTZOID)
        return value + 1;
    PGFunction cast = type == DATEOID ? date_timestamptz : timestamp_timestamptz;
    return DatumGetTimestampTz(DirectFunctionCall1(cast, Int64GetDatum(value + 1)));
}

int64 holo_time_to_next_expiry(const HoloExpiry *expiry, int64 most)
{
    Oid type = expiry->column.type;
    int64 bound = bound_by_zones(expiry, holo_time_as(type, expiry->instant + most));
    const char *column = column_name(expiry);
    Collector oldest = look(
        psprintf("SELECT pg_catalog.min(%s) %s AND %s OPERATOR(pg_catalog.>=) $2", column,
                 rows_before(expiry), column),
        time_argument(expiry, bound), time_argument(expiry, expiry->cutoff), CurrentMemoryContext);
    return Min(most, end_of(type, oldest.count > 0 ? *oldest.values : bound) - expiry->instant);
}

void holo_prepare_deletions(void)
{
    holo_set_locally("search_path", "\"$user\", public");
    AfterTriggerSetState(makeNode(ConstraintsSetStmt));
}
