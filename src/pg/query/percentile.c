#include "pg/query/window.h"

#include <math.h>

#include "catalog/pg_type_d.h"
#include "utils/fmgrprotos.h"

#include "core/base/threads.h"
#include "core/vector/orders.h"
#include "pg/bridge/datum.h"
#include "pg/translate/elements.h"

/* Times within this are finite, and their differences cannot overflow. */
#define ORDINARY_MICROSECONDS (INT64_C(1) << 61)

static HoloValue blend_floats(HoloValue from, HoloValue to, double share,
                              HoloArena *arena pg_attribute_unused())
{
    return (HoloValue){.real = from.real + share * (to.real - from.real)};
}

typedef struct Blend {
    HoloInterval from;
    HoloInterval to;
    double share;
} Blend;

/* The result takes the place of `from`. */
static void blend_on_host(void *argument)
{
    Blend *blend = argument;
    Datum from = PointerGetDatum(&blend->from);
    Datum gap = DirectFunctionCall2(interval_mi, PointerGetDatum(&blend->to), from);
    Datum part = DirectFunctionCall2(interval_mul, gap, Float8GetDatum(blend->share));
    Datum result = DirectFunctionCall2(interval_pl, part, from);
    memcpy(&blend->from, DatumGetPointer(result), sizeof blend->from);
    pfree(DatumGetPointer(gap));
    pfree(DatumGetPointer(part));
    pfree(DatumGetPointer(result));
}

static bool is_ordinary(HoloInterval interval)
{
    return interval.microseconds > -ORDINARY_MICROSECONDS &&
           interval.microseconds < ORDINARY_MICROSECONDS;
}

static HoloValue blend_intervals(HoloValue from, HoloValue to, double share, HoloArena *arena)
{
    Blend blend = {holo_interval_of(from.bytes), holo_interval_of(to.bytes), share};
    if (blend.from.months == blend.to.months && blend.from.days == blend.to.days &&
        is_ordinary(blend.from) && is_ordinary(blend.to))
        blend.from.microseconds +=
            (int64)rint((double)(blend.to.microseconds - blend.from.microseconds) * share);
    else
        holo_host_call(blend_on_host, &blend);
    return (HoloValue){.bytes = holo_bytes_copy(arena, &blend.from, sizeof blend.from)};
}

static void refuse_fraction(const HoloWindowFunction *function)
{
    const double *fraction = function->fractions.floats;
    while (*fraction >= 0 && *fraction <= 1)
        fraction++;
    ereport(ERROR, (errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("percentile value %g is not between 0 and 1", *fraction)));
}

/* NULLs read as 0. */
static void read_fractions(HoloBytes stored, HoloWindowFunction *function, HoloArena *arena)
{
    HoloElementType type;
    holo_element_type_of(FLOAT8ARRAYOID, &type);
    HoloArray *array = HOLO_NEW(arena, HoloArray);
    holo_check_stored(holo_array_open(stored, array), "array");
    double *floats = HOLO_ZEROS(arena, double, array->count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, holo_words(array->count));
    for (uint32 i = 0; i < array->count; i++) {
        HoloBytes element;
        holo_check_stored(holo_array_next(array, &type, &element), "array");
        if (element.data == NULL)
            holo_set_bit(nulls, i);
        else
            floats[i] = holo_element_value(&type, element, arena).real;
    }
    function->shape = array;
    function->fractions =
        (HoloVector){.type = HOLO_FLOAT, .count = array->count, .nulls = nulls, .floats = floats};
}

void holo_lower_percentile(const HoloWindowInputs *inputs, Oid type, const Const *fractions,
                           HoloWindowFunction *function)
{
    HoloArena *arena = holo_worker_arena(inputs->lowering->run, 0);
    HoloDatumType held = holo_datum_type(fractions->consttype);
    HoloValue value = holo_value_from_datum(held, fractions->constvalue, arena);
    if (held.type == HOLO_BYTES)
        read_fractions(value.bytes, function, arena);
    else
        function->fractions = holo_vector_constant(HOLO_FLOAT, &value, 1, arena);
    function->blend = holo_datum_type(type).type == HOLO_FLOAT ? blend_floats : blend_intervals;
    for (uint32 i = 0; i < function->fractions.count; i++)
        if (!(function->fractions.floats[i] >= 0 && function->fractions.floats[i] <= 1))
            function->refuse = refuse_fraction;
}
