/* A window's frame, once its offsets are known. */
#include "pg/query/window.h"

#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "core/vector/orders.h"
#include "pg/bridge/datum.h"
#include "pg/compat/plan.h"
#include "pg/plan/build.h"
#include "pg/plan/translate.h"

/* No partition has so many rows. */
#define LONGEST_OFFSET ((int64)PG_UINT32_MAX)

/* How a key of RANGE moves by an offset, for the types that the core cannot move itself. */
typedef struct Arithmetic {
    Oid type;
    Oid add;
    Oid subtract;
    Oid equals;
} Arithmetic;

static const Arithmetic arithmetics[] = {
    {NUMERICOID, F_NUMERIC_ADD, F_NUMERIC_SUB, F_NUMERIC_EQ},
    {TIMESTAMPOID, F_TIMESTAMP_PL_INTERVAL, F_TIMESTAMP_MI_INTERVAL, F_TIMESTAMP_EQ},
    {TIMESTAMPTZOID, F_TIMESTAMPTZ_PL_INTERVAL, F_TIMESTAMPTZ_MI_INTERVAL, F_TIMESTAMPTZ_EQ},
    {INTERVALOID, F_INTERVAL_PL, F_INTERVAL_MI, F_INTERVAL_EQ},
};

/* An edge of RANGE that has an offset. */
typedef struct Reach {
    Expr *measure;
    Oid type; /* of that */
    Const *offset;
    bool subtracts;
    bool is_upper; /* the frame has the values below it */
} Reach;

static HoloInterval interval_of(const Const *offset)
{
    return holo_interval_of((HoloBytes){DatumGetPointer(offset->constvalue), sizeof(HoloInterval)});
}

/* Of an offset that is a number, or an interval for a time of day, which reads only its time. */
static HoloValue distance_of(const Const *offset)
{
    if (offset->consttype == INTERVALOID)
        return (HoloValue){.integer = interval_of(offset).microseconds};
    return holo_value_from_datum(holo_datum_type(offset->consttype), offset->constvalue, NULL);
}

static bool is_valid(const Reach *reach)
{
    Datum value = reach->offset->constvalue;
    if (reach->type == NUMERICOID)
        return !numeric_is_nan(DatumGetNumeric(value)) &&
               DatumGetBool(
                   DirectFunctionCall2(numeric_ge, value, NumericGetDatum(int64_to_numeric(0))));
    if (reach->offset->consttype == INTERVALOID && reach->type != TIMEOID)
        return holo_interval_span(interval_of(reach->offset)) >= 0;
    return reach->offset->consttype == FLOAT8OID ? distance_of(reach->offset).real >= 0
                                                 : distance_of(reach->offset).integer >= 0;
}

/* Raises PostgreSQL's error for a bad offset, unless the key is NULL. */
static Expr *refusing_target(Expr *measure)
{
    Expr *zero = holo_choose(holo_is_not_null(measure), holo_integer(0), NULL);
    Node *no = makeBoolConst(false, false);
    FuncExpr *test = makeFuncExpr(F_IN_RANGE_INT4_INT4_INT4_BOOL_BOOL, BOOLOID,
                                  list_make5(zero, holo_integer(0), holo_integer(-1), no, no),
                                  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    return holo_choose((Expr *)test, measure, NULL);
}

static bool is_infinite(const Const *offset)
{
    if (offset->consttype == NUMERICOID)
        return numeric_is_inf(DatumGetNumeric(offset->constvalue));
    const HoloInterval endless = {PG_INT64_MAX, PG_INT32_MAX, PG_INT32_MAX};
    return memcmp(DatumGetPointer(offset->constvalue), &endless, sizeof endless) == 0 &&
           HOLO_HAS_INFINITE_INTERVALS;
}

static Expr *infinity(Oid type, bool is_positive)
{
    Oid input;
    Oid parameter;
    getTypeInputInfo(type, &input, &parameter);
    Datum value =
        OidInputFunctionCall(input, is_positive ? "infinity" : "-infinity", parameter, -1);
    return (Expr *)makeConst(type, -1, InvalidOid, get_typlen(type), value, false,
                             get_typbyval(type));
}

/* An infinite distance back from an infinity takes in every value. */
static Expr *moved_target(const Reach *reach, const Arithmetic *arithmetic)
{
    Expr *moved = holo_call(reach->subtracts ? arithmetic->subtract : arithmetic->add, reach->type,
                            reach->measure, (Expr *)reach->offset);
    if (!is_infinite(reach->offset))
        return moved;
    return holo_choose(holo_call(arithmetic->equals, BOOLOID, reach->measure,
                                 infinity(reach->type, reach->subtracts)),
                       infinity(reach->type, reach->is_upper), moved);
}

static HoloFrameEdge edge_at_value(HoloTranslator *translator, const Reach *reach)
{
    Expr *target = is_valid(reach) ? NULL : refusing_target(reach->measure);
    for (size_t i = 0; target == NULL && i < lengthof(arithmetics); i++)
        if (arithmetics[i].type == reach->type)
            target = moved_target(reach, &arithmetics[i]);
    if (target != NULL)
        return (HoloFrameEdge){HOLO_EDGE_TARGET, .target = holo_translate(translator, target)};
    HoloValue distance = distance_of(reach->offset);
    if (reach->subtracts && reach->offset->consttype == FLOAT8OID)
        distance.real = -distance.real;
    else if (reach->subtracts)
        distance.integer = -distance.integer;
    return (HoloFrameEdge){HOLO_EDGE_DISTANCE, .offset = distance};
}

static Const *evaluate_offset(const HoloWindowInputs *inputs, const HoloStep *window, int side)
{
    if (list_nth(window->frame, side) == NULL)
        return NULL;
    const char *name = side == 0 ? "starting" : "ending";
    Const *offset = holo_window_constant(inputs, list_nth(window->frame, side));
    if (offset->constisnull)
        ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                        errmsg("frame %s offset must not be null", name)));
    if (!(window->frame_options & FRAMEOPTION_RANGE) && DatumGetInt64(offset->constvalue) < 0)
        ereport(ERROR, (errcode(ERRCODE_INVALID_PRECEDING_OR_FOLLOWING_SIZE),
                        errmsg("frame %s offset must not be negative", name)));
    return offset;
}

static Expr *measure_of(HoloWindowInputs *inputs, const HoloStep *window)
{
    Expr *key = holo_store_input(inputs, llast(window->keys));
    return getBaseType(exprType((Node *)key)) == DATEOID
               ? holo_call(F_TIMESTAMP_DATE, TIMESTAMPOID, key, NULL)
               : key;
}

static void lower_edge(HoloWindowInputs *inputs, const HoloStep *window, int side,
                       HoloWindowPlan *plan)
{
    int options = window->frame_options;
    Const *offset = evaluate_offset(inputs, window, side);
    bool precedes = options & (side == 0 ? FRAMEOPTION_START_OFFSET_PRECEDING
                                         : FRAMEOPTION_END_OFFSET_PRECEDING);
    if (options &
        (side == 0 ? FRAMEOPTION_START_UNBOUNDED_PRECEDING : FRAMEOPTION_END_UNBOUNDED_FOLLOWING))
        return;
    if (offset == NULL || !(options & FRAMEOPTION_RANGE)) {
        int64 count = offset != NULL ? Min(DatumGetInt64(offset->constvalue), LONGEST_OFFSET) : 0;
        plan->edges[side] =
            (HoloFrameEdge){options & FRAMEOPTION_ROWS ? HOLO_EDGE_ROWS : HOLO_EDGE_GROUPS,
                            .offset.integer = precedes ? -count : count};
        return;
    }
    bool descends = linitial_int(llast(window->details));
    Expr *measure = measure_of(inputs, window);
    Reach reach = {measure, getBaseType(exprType((Node *)measure)), offset, precedes != descends,
                   (side == 1) != descends};
    plan->measure = holo_translate(inputs->translator, measure);
    plan->edges[side] = edge_at_value(inputs->translator, &reach);
}

void holo_lower_frame(HoloWindowInputs *inputs, const HoloStep *window, HoloWindowPlan *plan)
{
    int options = window->frame_options;
    lower_edge(inputs, window, 0, plan);
    lower_edge(inputs, window, 1, plan);
    plan->exclusion = options & FRAMEOPTION_EXCLUDE_CURRENT_ROW ? HOLO_EXCLUDE_ROW
                      : options & FRAMEOPTION_EXCLUDE_GROUP     ? HOLO_EXCLUDE_PEERS
                      : options & FRAMEOPTION_EXCLUDE_TIES      ? HOLO_EXCLUDE_OTHER_PEERS
                                                                : HOLO_EXCLUDE_NOTHING;
}
