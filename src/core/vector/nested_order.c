#include "core/vector/nested_order.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/vector/decimal.h"
#include "core/vector/document.h"

/* Documents nest no deeper than this, but for a few, whose levels go on the heap. */
#define USUAL_DEPTH 16

static int compare_numbers(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

/* NULLs come last. */
static int compare_elements(const HoloArrayOrder *order, HoloBytes left, HoloBytes right)
{
    if (left.data == NULL || right.data == NULL)
        return (left.data == NULL) - (right.data == NULL);
    if (order->type.type == HOLO_DECIMAL)
        return holo_decimal_compare_stored(left, right);
    return holo_value_compare(order->type.type, &order->elements,
                              holo_element_value(&order->type, left, NULL),
                              holo_element_value(&order->type, right, NULL));
}

int holo_compare_arrays(const void *context, HoloBytes left, HoloBytes right)
{
    const HoloArrayOrder *order = context;
    HoloArray a;
    HoloArray b;
    if (holo_bytes_equal(left, right) || !holo_array_open(left, &a) || !holo_array_open(right, &b))
        return holo_bytes_compare(left, right);
    int result = 0;
    while (result == 0 && a.next < a.count && b.next < b.count) {
        HoloBytes x;
        HoloBytes y;
        if (!holo_array_next(&a, &order->type, &x) || !holo_array_next(&b, &order->type, &y))
            return holo_bytes_compare(left, right);
        result = compare_elements(order, x, y);
    }
    if (result == 0)
        result = a.count != b.count ? compare_numbers(a.count, b.count)
                                    : compare_numbers(a.dimension_count, b.dimension_count);
    for (uint32_t i = 0; result == 0 && i < 2 * a.dimension_count; i++)
        result = compare_numbers(holo_array_bound(&a, i), holo_array_bound(&b, i));
    return result;
}

/* Two containers of one kind and size, which agree so far. */
typedef struct Level {
    HoloJsonContainer containers[2];
    HoloJsonPlace keys[2];
    HoloJsonPlace values[2];
} Level;

typedef struct Walk {
    const HoloOrder *strings;
    Level *levels;
    size_t depth;
    size_t capacity;
    bool is_damaged;
} Walk;

static Level *descend(Walk *walk)
{
    if (walk->depth == walk->capacity) {
        Level *more = malloc(2 * walk->capacity * sizeof *more);
        if (more != NULL)
            memcpy(more, walk->levels, walk->depth * sizeof *more);
        if (walk->capacity > USUAL_DEPTH)
            free(walk->levels);
        if (more == NULL)
            holo_raise(HOLO_OUT_OF_MEMORY, "out of memory while comparing jsonb values");
        walk->levels = more;
        walk->capacity *= 2;
    }
    return &walk->levels[walk->depth++];
}

/* In PostgreSQL an array's size counts for more than whether it is a scalar in disguise. */
static int enter(Walk *walk, HoloBytes left, HoloBytes right)
{
    HoloJsonContainer a;
    HoloJsonContainer b;
    if (!holo_json_open(left, &a) || !holo_json_open(right, &b))
        return walk->is_damaged = true;
    int result = a.is_object != b.is_object ? a.is_object - b.is_object
                 : a.count != b.count       ? compare_numbers(a.count, b.count)
                                            : b.is_scalar - a.is_scalar;
    uint32_t first_value = a.is_object ? a.count : 0;
    if (result == 0)
        *descend(walk) =
            (Level){.containers = {a, b},
                    .values = {holo_json_seek(&a, first_value), holo_json_seek(&b, first_value)}};
    return result;
}

static int compare_items(Walk *walk, HoloJson left, HoloJson right)
{
    if (left.kind == HOLO_JSON_UNREADABLE || right.kind == HOLO_JSON_UNREADABLE)
        return walk->is_damaged = true;
    if (left.kind != right.kind)
        return left.kind == HOLO_JSON_NULL    ? -1
               : right.kind == HOLO_JSON_NULL ? 1
                                              : compare_numbers(left.kind, right.kind);
    if (left.kind == HOLO_JSON_CONTAINER)
        return enter(walk, left.contents, right.contents);
    if (left.kind == HOLO_JSON_NUMBER)
        return holo_decimal_compare_stored(left.contents, right.contents);
    return holo_value_compare(HOLO_BYTES, walk->strings, (HoloValue){.bytes = left.contents},
                              (HoloValue){.bytes = right.contents});
}

static int compare_next(Walk *walk, Level *level, HoloJsonPlace places[2])
{
    return compare_items(walk, holo_json_next(&level->containers[0], &places[0]),
                         holo_json_next(&level->containers[1], &places[1]));
}

int holo_compare_documents(const void *context, HoloBytes left, HoloBytes right)
{
    if (holo_bytes_equal(left, right))
        return 0;
    Level room[USUAL_DEPTH];
    Walk walk = {.strings = context, .levels = room, .capacity = USUAL_DEPTH};
    int result = enter(&walk, left, right);
    while (result == 0 && walk.depth > 0) {
        Level *level = &walk.levels[walk.depth - 1];
        const HoloJsonContainer *container = &level->containers[0];
        if (level->values[0].index == holo_json_item_count(container))
            walk.depth--;
        else if (container->is_object &&
                 level->keys[0].index + container->count == level->values[0].index)
            result = compare_next(&walk, level, level->keys);
        else
            result = compare_next(&walk, level, level->values);
    }
    if (walk.levels != room)
        free(walk.levels);
    return walk.is_damaged ? holo_bytes_compare(left, right) : result;
}
