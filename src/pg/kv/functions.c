/* The functions behind holo.kv's generated columns and the view holo.kv_entries. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/uuid.h"

#include "pg/bridge/host.h"
#include "pg/kv/row.h"

static HoloBytes bytes_argument(FunctionCallInfo fcinfo, int number)
{
    return holo_kv_bytes_of(PG_GETARG_DATUM(number));
}

static HoloKvId identify(FunctionCallInfo fcinfo)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || (uint16)PG_GETARG_INT16(0) >= HOLO_KV_DATABASES)
        ereport(ERROR, (errcode(ERRCODE_CHECK_VIOLATION),
                        errmsg("a row of holo.kv needs a key, and a db from 0 to %d",
                               HOLO_KV_DATABASES - 1)));
    HoloKvId id = holo_kv_key_id(PG_GETARG_INT16(0), bytes_argument(fcinfo, 1));
    return PG_ARGISNULL(2) ? id : holo_kv_member_id(&id, bytes_argument(fcinfo, 2));
}

HOLO_SQL_FUNCTION(holo_sql_kv_slot);
Datum holo_sql_kv_slot(PG_FUNCTION_ARGS)
{
    PG_RETURN_INT64(identify(fcinfo).slot);
}

HOLO_SQL_FUNCTION(holo_sql_kv_id);
Datum holo_sql_kv_id(PG_FUNCTION_ARGS)
{
    HoloKvId id = identify(fcinfo);
    PG_RETURN_UUID_P(memcpy(palloc(sizeof(pg_uuid_t)), id.id, UUID_LEN));
}

HOLO_SQL_FUNCTION(holo_sql_kv_unpack);
Datum holo_sql_kv_unpack(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    HoloKvType type = (HoloKvType)PG_GETARG_CHAR(0);
    HoloBytes packed = bytes_argument(fcinfo, 1);
    HoloMember members[HOLO_PACKED_MOST_MEMBERS];
    holo_kv_unpack(type, packed, members);
    for (int i = 0; i < holo_kv_packed_count(packed); i++) {
        Datum values[] = {holo_kv_bytes_parameter(members[i].name).value,
                          holo_kv_bytes_parameter(members[i].value).value,
                          Float8GetDatum(members[i].score)};
        bool nulls[] = {false, type != HOLO_KV_HASH, type != HOLO_KV_SORTED_SET};
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return (Datum)0;
}
