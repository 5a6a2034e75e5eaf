/* Reading and making arrays. */
#include "core/expr/arrays.h"

#include "core/expr/kernel.h"
#include "core/expr/text.h"

const HoloElementType holo_text_elements = {.type = HOLO_BYTES, .length = -1, .alignment = 4};

static bool store_null(HoloCall *call, uint32_t row)
{
    holo_store_value(call->expr->type, call->elements, row, holo_blank_value(call->expr->type));
    holo_set_bit(call->nulls, row);
    return true;
}

HOLO_INLINE bool measure_row(HoloCall *call, uint32_t row)
{
    HoloArrayMeasure measure = (HoloArrayMeasure)call->expr->variant;
    HoloArray array;
    if (!holo_array_open(holo_bytes_at(call, 0, row), &array))
        return false;
    call->ints[row] = measure == HOLO_CARDINALITY ? array.count : array.dimension_count;
    if (measure == HOLO_CARDINALITY)
        return true;
    int64_t dimension = measure == HOLO_DIMENSION_COUNT ? 0 : holo_int_at(call, 1, row) - 1;
    if (dimension < 0 || dimension >= array.dimension_count)
        return store_null(call, row);
    int64_t length = holo_array_bound(&array, (size_t)dimension);
    int64_t lower = holo_array_bound(&array, array.dimension_count + (size_t)dimension);
    if (measure != HOLO_DIMENSION_COUNT)
        call->ints[row] = measure == HOLO_DIMENSION_LENGTH ? length
                          : measure == HOLO_LOWER_BOUND    ? lower
                                                           : lower + length - 1;
    return call->ints[row] == (int32_t)call->ints[row];
}
HOLO_BY_ROW(measure)

const HoloKernel holo_array_measure_kernel = {.run = measure, .cost = 4};

/* The number of the element that a row's subscripts name, or -1. */
static int64_t place_of(const HoloCall *call, uint32_t row, const HoloArray *array)
{
    if (array->dimension_count != call->expr->argument_count - 1)
        return -1;
    int64_t place = 0;
    for (uint32_t i = 0; i < array->dimension_count; i++) {
        int64_t length = holo_array_bound(array, i);
        int64_t index =
            holo_int_at(call, (int)i, row) - holo_array_bound(array, array->dimension_count + i);
        if (index < 0 || index >= length || array->count == 0)
            return -1;
        place = place * length + index;
    }
    return place;
}

HOLO_INLINE bool subscript_row(HoloCall *call, uint32_t row)
{
    const HoloElementType *type = &((const HoloElements *)call->expr->prepared)->type;
    HoloArray array;
    if (!holo_array_open(holo_bytes_at(call, (int)call->expr->argument_count - 1, row), &array))
        return false;
    int64_t place = place_of(call, row, &array);
    if (place > 0 && array.present == NULL && type->length > 0 &&
        type->length % type->alignment == 0) {
        array.next = (uint32_t)place;
        array.offset = (size_t)(place * type->length);
    }
    holo_poll_for((size_t)(place + 1 - array.next));
    HoloBytes element = {0};
    while (array.next <= place)
        if (!holo_array_next(&array, type, &element))
            return false;
    if (element.data == NULL)
        return store_null(call, row);
    holo_store_value(type->type, call->elements, row,
                     holo_element_value(type, element, call->arena));
    return true;
}
HOLO_BY_ROW(subscript)

const HoloKernel holo_array_subscript_kernel = {.run = subscript, .cost = 8};

static void make_arrays(HoloCall *call)
{
    const HoloElementType *type = &((const HoloElements *)call->expr->prepared)->type;
    uint32_t count = call->expr->argument_count;
    void *elements = holo_alloc(call->arena, count * holo_type_width(type->type));
    uint64_t *nulls = HOLO_ARRAY(call->arena, uint64_t, holo_words(count));
    HoloVector values = {.type = type->type, .count = count, .nulls = nulls, .values = elements};
    for (uint32_t row = 0; row < call->count; row++) {
        size_t size = 0;
        memset(nulls, 0, holo_words(count) * sizeof *nulls);
        for (uint32_t i = 0; i < count; i++) {
            HoloValue value = holo_vector_value(&call->arguments[i], row);
            holo_store_value(type->type, elements, i, value);
            nulls[i / 64] |= (uint64_t)holo_vector_is_null(&call->arguments[i], row) << i % 64;
            size += type->type == HOLO_BYTES ? value.bytes.length : sizeof value.integer;
        }
        holo_poll_for(size);
        if (size > HOLO_MAX_TEXT_BYTES)
            holo_decline(call, row);
        else
            call->bytes[row] = holo_array_pack(type, &values, NULL, call->arena);
    }
}

const HoloKernel holo_array_make_kernel = {.run = make_arrays, .cost = 30, .accepts_nulls = true};

/* The elements' type is an array's third word. */
HOLO_INLINE bool relabel_row(HoloCall *call, uint32_t row)
{
    uint32_t oid = ((const HoloElements *)call->expr->prepared)->type.oid;
    HoloBytes array = holo_bytes_at(call, 0, row);
    if (array.length < 3 * sizeof oid)
        return false;
    call->bytes[row] = holo_bytes_copy(call->arena, array.data, array.length);
    memcpy((char *)call->bytes[row].data + 2 * sizeof oid, &oid, sizeof oid);
    return true;
}
HOLO_BY_ROW(relabel)

const HoloKernel holo_array_relabel_kernel = {.run = relabel, .cost = 6};
