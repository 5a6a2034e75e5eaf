/* Offsets must be valid constants, so that PostgreSQL is left to raise the errors for others. */
#include "pg/region/clauses.h"

#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "pg/plan/build.h"

/* No partition has so many rows. */
#define LONGEST_OFFSET ((int64)PG_UINT32_MAX)

/* Adding less than this to a finite float never overflows. */
#define LARGEST_FLOAT_OFFSET 1e290

/* How a key of RANGE moves by an offset. */
typedef struct Arithmetic {
    Oid key_type;
    Oid type;
    Oid cast; /* from the first to the second, if they differ */
    Oid add;
    Oid subtract;
} Arithmetic;

static const Arithmetic arithmetics[] = {
    {INT2OID, INT8OID, F_INT8_INT2, F_INT8PL, F_INT8MI},
    {INT4OID, INT8OID, F_INT8_INT4, F_INT8PL, F_INT8MI},
    {INT8OID, NUMERICOID, F_NUMERIC_INT8, F_NUMERIC_ADD, F_NUMERIC_SUB},
    {NUMERICOID, NUMERICOID, InvalidOid, F_NUMERIC_ADD, F_NUMERIC_SUB},
    {FLOAT4OID, FLOAT8OID, F_FLOAT8_FLOAT4, F_FLOAT8PL, F_FLOAT8MI},
    {FLOAT8OID, FLOAT8OID, InvalidOid, F_FLOAT8PL, F_FLOAT8MI},
    {DATEOID, TIMESTAMPOID, F_TIMESTAMP_DATE, F_TIMESTAMP_PL_INTERVAL, F_TIMESTAMP_MI_INTERVAL},
    {TIMESTAMPOID, TIMESTAMPOID, InvalidOid, F_TIMESTAMP_PL_INTERVAL, F_TIMESTAMP_MI_INTERVAL},
    {TIMESTAMPTZOID, TIMESTAMPTZOID, InvalidOid, F_TIMESTAMPTZ_PL_INTERVAL,
     F_TIMESTAMPTZ_MI_INTERVAL},
};

static const Arithmetic *arithmetic_of(HoloBinder *binder, const Expr *key)
{
    for (size_t i = 0; i < lengthof(arithmetics); i++)
        if (arithmetics[i].key_type == exprType((const Node *)key))
            return &arithmetics[i];
    holo_refuse(binder, "a RANGE frame with an offset on this type");
}

static int64 integer_of(const Const *offset)
{
    return offset->consttype == INT2OID   ? DatumGetInt16(offset->constvalue)
           : offset->consttype == INT4OID ? DatumGetInt32(offset->constvalue)
                                          : DatumGetInt64(offset->constvalue);
}

static bool is_plain_offset(const Const *offset)
{
    Datum value = offset->constvalue;
    switch (offset->consttype) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return integer_of(offset) >= 0;
    case FLOAT8OID:
        return DatumGetFloat8(value) >= 0 && DatumGetFloat8(value) < LARGEST_FLOAT_OFFSET;
    case NUMERICOID:
        return !numeric_is_nan(DatumGetNumeric(value)) && !numeric_is_inf(DatumGetNumeric(value)) &&
               DatumGetBool(
                   DirectFunctionCall2(numeric_ge, value, NumericGetDatum(int64_to_numeric(0))));
    case INTERVALOID: {
        const Interval *span = DatumGetIntervalP(value);
        return span->time >= 0 && span->day >= 0 && span->month >= 0 && span->month < PG_INT32_MAX;
    }
    default:
        return false;
    }
}

static Const *resolve_offset(const HoloScope *scope, const Node *written)
{
    Const *offset = holo_resolve(scope, written);
    if (!IsA(offset, Const) || offset->constisnull || !is_plain_offset(offset))
        holo_refuse(scope->binder, "a frame whose offset is not a finite constant of 0 or more");
    return offset;
}

static Expr *bind_count(const HoloScope *scope, const Node *written, bool precedes)
{
    int64 count = integer_of(resolve_offset(scope, written));
    return holo_bigint(Min(count, LONGEST_OFFSET) * (precedes ? -1 : 1));
}

static Expr *bind_target(const HoloScope *scope, const Node *written, Expr *measure,
                         const Arithmetic *arithmetic, bool subtracts)
{
    Const *offset = resolve_offset(scope, written);
    Expr *step = (Expr *)offset;
    if (arithmetic->type == INT8OID)
        step = holo_bigint(Min(integer_of(offset), LONGEST_OFFSET + 1));
    else if (arithmetic->type == NUMERICOID)
        step = holo_as_numeric(step);
    return holo_call(subtracts ? arithmetic->subtract : arithmetic->add, arithmetic->type, measure,
                     step);
}

void holo_bind_frame(const HoloScope *scope, const WindowClause *clause, HoloStep *window)
{
    int options = clause->frameOptions;
    if (options & FRAMEOPTION_EXCLUSION)
        holo_refuse(scope->binder, "EXCLUDE in a frame");
    const Node *written[] = {clause->startOffset, clause->endOffset};
    bool precedes[] = {options & FRAMEOPTION_START_OFFSET_PRECEDING,
                       options & FRAMEOPTION_END_OFFSET_PRECEDING};
    const Arithmetic *arithmetic = NULL;
    Expr *measure = NULL;
    if ((options & FRAMEOPTION_RANGE) && (written[0] != NULL || written[1] != NULL)) {
        measure = llast(window->keys);
        arithmetic = arithmetic_of(scope->binder, measure);
        if (OidIsValid(arithmetic->cast))
            measure = holo_call(arithmetic->cast, arithmetic->type, measure, NULL);
    }

    Expr *edges[2] = {0};
    for (int side = 0; side < 2; side++)
        if (written[side] != NULL && measure == NULL)
            edges[side] = bind_count(scope, written[side], precedes[side]);
        else if (written[side] != NULL)
            edges[side] = bind_target(scope, written[side], measure, arithmetic,
                                      precedes[side] != linitial_int(llast(window->details)));
    window->frame = list_make3(edges[0], edges[1], measure);
    window->frame_options = options & ~(FRAMEOPTION_NONDEFAULT | FRAMEOPTION_BETWEEN);
}

void holo_frame_partitions(HoloStep *window)
{
    window->frame = list_make3(NULL, NULL, NULL);
    window->frame_options = FRAMEOPTION_ROWS | FRAMEOPTION_START_UNBOUNDED_PRECEDING |
                            FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
}
