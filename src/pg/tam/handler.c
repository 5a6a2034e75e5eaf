#include "pg/tam/handler.h"

#include "access/tableam.h"
#include "fmgr.h"

#pragma GCC visibility push(default)
PG_FUNCTION_INFO_V1(holo_handler);
PG_FUNCTION_INFO_V1(holo_sql_flush);
PG_FUNCTION_INFO_V1(holo_sql_compact);
#pragma GCC visibility pop

static TableAmRoutine routine;

void holo_storage_init(void)
{
    routine = *GetHeapamTableAmRoutine();
}

bool holo_is_holo_relation(Relation relation)
{
    return relation->rd_tableam == &routine;
}

Datum holo_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(&routine);
}

Datum holo_sql_flush(PG_FUNCTION_ARGS)
{
    ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("holo has no segments")));
}

Datum holo_sql_compact(PG_FUNCTION_ARGS)
{
    return holo_sql_flush(fcinfo);
}
