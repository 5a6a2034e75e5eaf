#include "pg/query/array_packer.h"

#include "access/tupmacs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/base/error.h"
#include "pg/bridge/datum.h"

typedef struct ArrayPacker {
    HoloPacker packer;
    Oid element_type;
    HoloDatumType held_as;
    int16 length;
    bool is_by_value;
    char alignment;
} ArrayPacker;

static size_t size_of(const ArrayPacker *packer, Datum element)
{
    return packer->length > 0 ? (size_t)packer->length : VARSIZE(DatumGetPointer(element));
}

static ArrayType *create_array(const ArrayPacker *packer, uint32_t count, bool has_nulls,
                               size_t data_size, HoloArena *arena)
{
    size_t header = has_nulls ? ARR_OVERHEAD_WITHNULLS(1, (size_t)count) : ARR_OVERHEAD_NONULLS(1);
    if (count > MaxAllocSize / sizeof(Datum) || header + data_size > MaxAllocSize)
        holo_raise(HOLO_LIMIT_EXCEEDED, "the result of array_agg would be larger than 1 GB");
    ArrayType *array = holo_alloc_zero(arena, header + data_size);
    SET_VARSIZE(array, header + data_size);
    array->ndim = 1;
    array->dataoffset = has_nulls ? (int32)header : 0;
    array->elemtype = packer->element_type;
    ARR_DIMS(array)[0] = (int)count;
    ARR_LBOUND(array)[0] = 1;
    return array;
}

static HoloBytes pack(const HoloPacker *self, const HoloVector *values, const uint32_t *rows,
                      uint32_t count, HoloArena *arena)
{
    const ArrayPacker *packer = (const ArrayPacker *)self;
    Datum *elements = HOLO_ARRAY(arena, Datum, count);
    uint32_t present = 0;
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (holo_vector_is_null(values, rows[i]))
            continue;
        Datum element =
            holo_value_to_datum(packer->held_as, holo_vector_value(values, rows[i]), arena);
        size = att_align_nominal(size + size_of(packer, element), packer->alignment);
        elements[present++] = element;
    }

    ArrayType *array = create_array(packer, count, present < count, size, arena);
    for (uint32_t i = 0; present < count && i < count; i++)
        ARR_NULLBITMAP(array)[i / 8] |= !holo_vector_is_null(values, rows[i]) << i % 8;
    char *next = ARR_DATA_PTR(array);
    for (uint32_t i = 0; i < present; i++) {
        size_t own = size_of(packer, elements[i]);
        if (packer->is_by_value)
            store_att_byval(next, elements[i], packer->length);
        else
            memcpy(next, DatumGetPointer(elements[i]), own);
        next += att_align_nominal(own, packer->alignment);
    }
    return (HoloBytes){VARDATA(array), VARSIZE(array) - VARHDRSZ};
}

const HoloPacker *holo_array_packer(Oid element_type)
{
    ArrayPacker *packer = palloc0(sizeof *packer);
    packer->packer.pack = pack;
    packer->element_type = element_type;
    packer->held_as = holo_datum_type(element_type);
    get_typlenbyvalalign(element_type, &packer->length, &packer->is_by_value, &packer->alignment);
    return &packer->packer;
}
