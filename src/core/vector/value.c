#include "core/vector/value.h"

#include "core/vector/decimal.h"

static const char nothing[HOLO_READ_SLACK + 1];

const HoloBytes holo_empty_bytes = {nothing, 0};

static int compare_integers(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

int holo_value_compare(HoloType type, const HoloOrder *order, HoloValue left, HoloValue right)
{
    switch (type) {
    case HOLO_INT:
        return compare_integers(left.integer, right.integer);
    case HOLO_FLOAT:
        return compare_integers(holo_float_rank(left.real), holo_float_rank(right.real));
    case HOLO_DECIMAL:
        return holo_decimal_compare(left.decimal, right.decimal);
    default:
        return order != NULL && order->compare != NULL
                   ? order->compare(order->context, left.bytes, right.bytes)
                   : holo_bytes_compare(left.bytes, right.bytes);
    }
}

HoloValue holo_value_copy(HoloType type, HoloValue value, HoloArena *arena)
{
    if (type == HOLO_BYTES)
        value.bytes = holo_bytes_copy(arena, value.bytes.data, value.bytes.length);
    else if (type == HOLO_DECIMAL && !holo_decimal_is_small(value.decimal))
        value.decimal = holo_decimal_copy(value.decimal, arena);
    return value;
}
