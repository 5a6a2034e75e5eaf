#include "pg/foreign/types.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/bridge/datum.h"

/* A numeric's modifier has its precision above a scale of 11 bits, in two's complement. */
#define SCALE_MASK 0x7ff
#define SCALE_SIGN 0x400

static const Oid oids[] = {
    [HOLO_LAKE_BOOLEAN] = BOOLOID,
    [HOLO_LAKE_SMALLINT] = INT2OID,
    [HOLO_LAKE_INTEGER] = INT4OID,
    [HOLO_LAKE_BIGINT] = INT8OID,
    [HOLO_LAKE_REAL] = FLOAT4OID,
    [HOLO_LAKE_DOUBLE] = FLOAT8OID,
    [HOLO_LAKE_NUMERIC] = NUMERICOID,
    [HOLO_LAKE_DATE] = DATEOID,
    [HOLO_LAKE_TIME] = TIMEOID,
    [HOLO_LAKE_TIMESTAMP] = TIMESTAMPOID,
    [HOLO_LAKE_TIMESTAMPTZ] = TIMESTAMPTZOID,
    [HOLO_LAKE_INTERVAL] = INTERVALOID,
    [HOLO_LAKE_UUID] = UUIDOID,
    [HOLO_LAKE_TEXT] = TEXTOID,
    [HOLO_LAKE_BYTEA] = BYTEAOID,
    [HOLO_LAKE_JSONB] = JSONBOID,
};

Oid holo_lake_type_oid(HoloLakeType type)
{
    return type.is_array ? get_array_type(oids[type.kind]) : oids[type.kind];
}

int32 holo_lake_type_modifier(HoloLakeType type)
{
    if (type.kind != HOLO_LAKE_NUMERIC || type.precision == 0)
        return -1;
    return (type.precision << 16 | (type.scale & SCALE_MASK)) + VARHDRSZ;
}

bool holo_lake_type_for(Oid type, int32 modifier, HoloLakeType *found)
{
    Oid element = get_element_type(type);
    *found = (HoloLakeType){.is_array = OidIsValid(element) && get_array_type(element) == type};
    if (found->is_array)
        type = element;
    if (type == VARCHAROID)
        type = TEXTOID;
    if (type == NUMERICOID && modifier >= VARHDRSZ) {
        found->precision = (uint16)((modifier - VARHDRSZ) >> 16);
        found->scale = (int16)((((modifier - VARHDRSZ) & SCALE_MASK) ^ SCALE_SIGN) - SCALE_SIGN);
    } else if (modifier >= 0) {
        return false;
    }
    for (size_t kind = 0; kind < lengthof(oids); kind++) {
        found->kind = (HoloLakeKind)kind;
        if (oids[kind] == type)
            return true;
    }
    return false;
}

static void parse_values(HoloLakeType type, HoloBytes *values, const uint64_t *nulls,
                         uint32_t count, HoloArena *arena)
{
    MemoryContext call =
        AllocSetContextCreate(CurrentMemoryContext, "holo parse", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(call);
    Oid oid = holo_lake_type_oid(type);
    HoloDatumType held = holo_datum_type(oid);
    Assert(held.type == HOLO_BYTES);
    Oid function;
    Oid parameter;
    FmgrInfo input;
    getTypeInputInfo(oid, &function, &parameter);
    fmgr_info(function, &input);

    MemoryContext each = AllocSetContextCreate(call, "holo value", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(each);
    for (uint32 row = 0; row < count; row++) {
        CHECK_FOR_INTERRUPTS();
        if (nulls != NULL && holo_bit(nulls, row))
            continue;
        char *text = palloc(values[row].length + 1);
        memcpy(text, values[row].data, values[row].length);
        text[values[row].length] = '\0';
        text = pg_any_to_server(text, (int)values[row].length, PG_UTF8);
        Datum value = InputFunctionCall(&input, text, parameter, holo_lake_type_modifier(type));
        values[row] = holo_value_from_datum(held, value, arena).bytes;
        MemoryContextReset(each);
    }
    MemoryContextSwitchTo(outer);
    MemoryContextDelete(call);
}

/* The core writes an array's NULLs as PostgreSQL does, whatever this session would accept. */
static void parse_with_nulls(HoloLakeType type, HoloBytes *values, const uint64_t *nulls,
                             uint32_t count, HoloArena *arena)
{
    volatile bool setting = Array_nulls;
    Array_nulls = true;
    PG_TRY();
    {
        parse_values(type, values, nulls, count, arena);
    }
    PG_CATCH();
    {
        Array_nulls = setting;
        PG_RE_THROW();
    }
    PG_END_TRY();
    Array_nulls = setting;
}

void holo_lake_types_init(void)
{
    holo_lake_parse = parse_with_nulls;
}
