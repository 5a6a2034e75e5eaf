#include "core/expr/key.h"

#include "core/expr/kernel.h"
#include "core/vector/decimal.h"
#include "core/vector/orders.h"

static int64_t key_of_whole(HoloDecimal value)
{
    if (holo_decimal_is_small(value))
        return holo_decimal_units(value);
    return holo_decimal_compare(value, holo_decimal(0, 0)) < 0 ? INT64_MIN : INT64_MAX;
}

static HoloDecimal without_trailing_zeros(HoloDecimal small)
{
    int64_t units = holo_decimal_units(small);
    unsigned scale = holo_decimal_tag(small);
    for (; scale > 0 && units % 10 == 0; scale--)
        units /= 10;
    return holo_decimal(units, scale);
}

static HoloBytes key_of_decimal(HoloDecimal value, HoloArena *arena)
{
    if (!holo_decimal_is_small(value))
        value = holo_decimal_trim(value, arena);
    if (!holo_decimal_is_small(value)) {
        /* Stored bytes are of even length, so one more tells them from a word. */
        HoloBytes stored = holo_decimal_to_stored(value, arena);
        char *key = holo_alloc_aligned(arena, stored.length + 1, 1);
        memcpy(key, stored.data, stored.length);
        key[stored.length] = 0;
        return (HoloBytes){key, stored.length + 1};
    }
    value = without_trailing_zeros(value);
    return holo_bytes_copy(arena, &value, sizeof value);
}

HOLO_INLINE bool make_keys_row(HoloCall *call, uint32_t row)
{
    const HoloVector *in = &call->arguments[0];
    __int128 span;
    switch (call->expr->variant) {
    case HOLO_KEY_OF_FLOAT:
        call->ints[row] = holo_float_rank(in->floats[row]);
        break;
    case HOLO_KEY_OF_WHOLE:
        call->ints[row] = key_of_whole(in->decimals[row]);
        break;
    case HOLO_KEY_OF_DECIMAL:
        call->bytes[row] = key_of_decimal(in->decimals[row], call->arena);
        break;
    case HOLO_KEY_OF_PADDED:
        call->bytes[row] = holo_without_padding(in->bytes[row]);
        break;
    default:
        span = holo_interval_span(holo_interval_of(in->bytes[row]));
        call->bytes[row] = holo_bytes_copy(call->arena, &span, sizeof span);
    }
    return true;
}
HOLO_BY_ROW(make_keys)

const HoloExpr *holo_expr_key(const HoloExpr *value, HoloKeyForm form, HoloArena *arena)
{
    static const HoloKernel kernel = {.run = make_keys, .cost = 1};
    HoloType type = form == HOLO_KEY_OF_FLOAT || form == HOLO_KEY_OF_WHOLE ? HOLO_INT : HOLO_BYTES;
    HoloExpr *key = holo_expr_create(HOLO_EXPR_CALL, type, &value, 1, arena);
    key->kernel = &kernel;
    key->variant = (int)form;
    return holo_expr_finish(key);
}
