#include "core/expr/key.h"

#include "core/expr/builder.h"
#include "core/expr/kernel.h"
#include "core/vector/decimal.h"
#include "core/vector/document.h"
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

static HoloBytes key_of_interval(HoloBytes interval, HoloArena *arena)
{
    __int128 span = holo_interval_span(holo_interval_of(interval));
    return holo_bytes_copy(arena, &span, sizeof span);
}

static void add_word(HoloBuilder *key, uint32_t word)
{
    holo_build(key, &word, sizeof word);
}

/* Lists the container's items, and adds those that are containers to `queue`. */
static void add_container(HoloBuilder *key, HoloBytes stored, HoloBuilder *queue)
{
    HoloJsonContainer container;
    holo_check_stored(holo_json_open(stored, &container), "jsonb value");
    holo_build(key, stored.data, sizeof(uint32_t));
    for (HoloJsonPlace place = {0}; place.index < holo_json_item_count(&container);) {
        HoloJson item = holo_json_next(&container, &place);
        holo_check_stored(item.kind != HOLO_JSON_UNREADABLE, "jsonb value");
        if (item.kind == HOLO_JSON_CONTAINER) {
            holo_build(queue, &item.contents, sizeof item.contents);
            item.contents = holo_empty_bytes;
        } else if (item.kind == HOLO_JSON_NUMBER) {
            item.contents =
                key_of_decimal(holo_decimal_from_stored(item.contents, key->arena), key->arena);
        }
        add_word(key, (uint32_t)item.kind << 28 | (uint32_t)item.contents.length);
        holo_build(key, item.contents.data, item.contents.length);
    }
}

/* Level by level, so that no depth needs a stack. */
static HoloBytes key_of_json(HoloBytes document, HoloArena *arena)
{
    holo_poll_for(document.length);
    HoloBuilder key = holo_builder(arena, document.length + 8);
    HoloBuilder queue = holo_builder(arena, 0);
    add_container(&key, document, &queue);
    for (size_t done = 0; done < queue.length / sizeof(HoloBytes); done++)
        add_container(&key, ((const HoloBytes *)queue.data)[done], &queue);
    return holo_built(&key);
}

HoloBytes holo_element_key(const HoloElements *elements, HoloBytes element, HoloArena *arena)
{
    int64_t rank;
    switch (elements->form) {
    case HOLO_KEY_OF_FLOAT:
        rank = holo_float_rank(holo_element_value(&elements->type, element, arena).real);
        return holo_bytes_copy(arena, &rank, sizeof rank);
    case HOLO_KEY_OF_DECIMAL:
        return key_of_decimal(holo_decimal_from_stored(element, arena), arena);
    case HOLO_KEY_OF_PADDED:
        return holo_without_padding(element);
    case HOLO_KEY_OF_INTERVAL:
        return key_of_interval(element, arena);
    case HOLO_KEY_OF_JSON:
        return key_of_json(element, arena);
    default:
        return element;
    }
}

static HoloBytes key_of_array(const HoloElements *elements, HoloBytes stored, HoloArena *arena)
{
    HoloArray array;
    holo_check_stored(holo_array_open(stored, &array), "array");
    holo_poll_for(stored.length);
    HoloBuilder key = holo_builder(arena, stored.length + array.count);
    add_word(&key, array.dimension_count);
    holo_build(&key, array.bounds, 2 * sizeof(int32_t) * array.dimension_count);
    while (array.next < array.count) {
        HoloBytes element;
        holo_check_stored(holo_array_next(&array, &elements->type, &element), "array");
        holo_build(&key, &(char){(char)(element.data != NULL)}, 1);
        if (element.data == NULL)
            continue;
        element = holo_element_key(elements, element, arena);
        if (elements->type.length < 0)
            add_word(&key, (uint32_t)element.length);
        holo_build(&key, element.data, element.length);
    }
    return holo_built(&key);
}

HOLO_INLINE bool make_keys_row(HoloCall *call, uint32_t row)
{
    const HoloVector *in = &call->arguments[0];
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
    case HOLO_KEY_OF_INTERVAL:
        call->bytes[row] = key_of_interval(in->bytes[row], call->arena);
        break;
    default:
        call->bytes[row] = holo_bit(call->nulls, row) ? holo_empty_bytes
                           : call->expr->variant == HOLO_KEY_OF_JSON
                               ? key_of_json(in->bytes[row], call->arena)
                               : key_of_array(call->expr->prepared, in->bytes[row], call->arena);
    }
    return true;
}
HOLO_BY_ROW(make_keys)

const HoloExpr *holo_expr_key(const HoloExpr *value, HoloKeyForm form, const HoloElements *elements,
                              HoloArena *arena)
{
    static const HoloKernel kernel = {.run = make_keys, .cost = 1};
    HoloType type = form < HOLO_KEY_OF_DECIMAL ? HOLO_INT : HOLO_BYTES;
    HoloExpr *key = holo_expr_create(HOLO_EXPR_CALL, type, &value, 1, arena);
    key->kernel = &kernel;
    key->variant = (int)form;
    key->prepared = elements;
    return holo_expr_finish(key);
}
