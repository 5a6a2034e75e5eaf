#include "pg/bridge/datum.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/vector/decimal.h"
#include "pg/compat/expr.h"

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "holo needs a 64-bit PostgreSQL");

enum {
    VARLENA_LENGTH = -1,
    CSTRING_LENGTH = -2,
};

HoloDatumType holo_datum_type(Oid type)
{
    /* Every translated node asks, so the usual types skip the catalog. */
    switch (type) {
    case BOOLOID:
        return (HoloDatumType){HOLO_INT, 1};
    case INT2OID:
        return (HoloDatumType){HOLO_INT, 2};
    case INT4OID:
    case DATEOID:
        return (HoloDatumType){HOLO_INT, 4};
    case INT8OID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return (HoloDatumType){HOLO_INT, 8};
    case FLOAT4OID:
        return (HoloDatumType){HOLO_FLOAT, 4};
    case FLOAT8OID:
        return (HoloDatumType){HOLO_FLOAT, 8};
    case NUMERICOID:
        return (HoloDatumType){HOLO_DECIMAL, VARLENA_LENGTH};
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
        return (HoloDatumType){HOLO_BYTES, VARLENA_LENGTH};
    default:
        break;
    }
    Oid base = getBaseType(type);
    if (base != type)
        return holo_datum_type(base);
    int16 length;
    bool by_value;
    get_typlenbyval(type, &length, &by_value);
    return (HoloDatumType){by_value ? HOLO_INT : HOLO_BYTES, length};
}

static HoloValue value_from_varlena(HoloType type, struct varlena *given, HoloArena *arena)
{
    struct varlena *plain = pg_detoast_datum_packed(given);
    HoloBytes bytes = {VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
    HoloValue value = {0};
    if (type == HOLO_DECIMAL)
        value.decimal = holo_decimal_from_stored(bytes, arena);
    else
        value.bytes = holo_bytes_copy(arena, bytes.data, bytes.length);
    if (plain != given)
        pfree(plain);
    return value;
}

HOLO_INLINE HoloValue from_datum(HoloDatumType type, Datum datum, HoloArena *arena)
{
    if (type.type == HOLO_INT) {
        int unused_bits = 64 - 8 * type.length;
        return (HoloValue){.integer = (int64)((uint64)datum << unused_bits) >> unused_bits};
    }
    if (type.type == HOLO_FLOAT)
        return (HoloValue){.real =
                               type.length == 4 ? DatumGetFloat4(datum) : DatumGetFloat8(datum)};

    void *data = DatumGetPointer(datum);
    if (type.length == VARLENA_LENGTH)
        return value_from_varlena(type.type, data, arena);
    size_t length = type.length == CSTRING_LENGTH ? strlen(data) : (size_t)type.length;
    return (HoloValue){.bytes = holo_bytes_copy(arena, data, length)};
}

HoloValue holo_value_from_datum(HoloDatumType type, Datum datum, HoloArena *arena)
{
    return from_datum(type, datum, arena);
}

HOLO_INLINE Datum to_datum(HoloDatumType type, HoloValue value, HoloArena *arena)
{
    if (type.type == HOLO_INT)
        return Int64GetDatum(value.integer);
    if (type.type == HOLO_FLOAT)
        return type.length == 4 ? Float4GetDatum((float4)value.real) : Float8GetDatum(value.real);

    HoloBytes bytes =
        type.type == HOLO_DECIMAL ? holo_decimal_to_stored(value.decimal, arena) : value.bytes;
    if (type.length == VARLENA_LENGTH) {
        void *copy = holo_alloc_aligned(arena, VARHDRSZ + bytes.length, MAXIMUM_ALIGNOF);
        SET_VARSIZE(copy, VARHDRSZ + bytes.length);
        memcpy(VARDATA(copy), bytes.data, bytes.length);
        return PointerGetDatum(copy);
    }
    if (type.length != CSTRING_LENGTH)
        holo_check_stored(bytes.length == (size_t)type.length, "value of a fixed-length type");
    char *copy = holo_alloc_aligned(arena, bytes.length + 1, MAXIMUM_ALIGNOF);
    memcpy(copy, bytes.data, bytes.length);
    copy[bytes.length] = '\0';
    return PointerGetDatum(copy);
}

Datum holo_value_to_datum(HoloDatumType type, HoloValue value, HoloArena *arena)
{
    return to_datum(type, value, arena);
}

void holo_vector_to_datums(HoloDatumType type, const HoloVector *vector, HoloArena *arena,
                           Datum *datums, bool *nulls)
{
    HoloVector plain = vector->dictionary != NULL ? holo_vector_flatten(vector, arena) : *vector;
    if (plain.type == HOLO_INT && !plain.is_constant && plain.nulls == NULL) {
        memcpy(datums, plain.ints, sizeof(Datum) * plain.count);
        memset(nulls, false, plain.count);
        return;
    }
    for (uint32 row = 0; row < plain.count; row++) {
        CHECK_FOR_INTERRUPTS();
        nulls[row] = holo_vector_is_null(&plain, row);
        if (plain.is_constant && row > 0)
            datums[row] = datums[0];
        else
            datums[row] = nulls[row] ? 0 : to_datum(type, holo_vector_value(&plain, row), arena);
    }
}

HoloVector holo_vector_from_datums(HoloDatumType type, const Datum *datums, const bool *nulls,
                                   uint32 count, HoloArena *arena)
{
    void *elements = holo_alloc(arena, holo_type_width(type.type) * count);
    HoloVector vector = {.type = type.type, .count = count, .values = elements};

    /* NULL rows repeat another row's word, so that they widen no range and mix no scales. */
    HoloValue filler = holo_blank_value(type.type);
    if (memchr(nulls, true, count) != NULL) {
        uint64_t *bitmap = HOLO_ZEROS(arena, uint64_t, Max(holo_words(count), HOLO_VECTOR_WORDS));
        holo_mark_flags((const uint8_t *)nulls, count, bitmap);
        vector.nulls = bitmap;
        const bool *present = memchr(nulls, false, count);
        if (present != NULL && type.type != HOLO_BYTES)
            filler = from_datum(type, datums[present - nulls], arena);
    }
    for (uint32 row = 0; row < count; row++)
        holo_store_value(type.type, elements, row,
                         nulls[row] ? filler : from_datum(type, datums[row], arena));
    holo_vector_measure(&vector);
    return vector;
}
