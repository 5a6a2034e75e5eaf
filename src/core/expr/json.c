/* Taking values out of documents. */
#include "core/expr/json.h"

#include <stdio.h>

#include "core/expr/arrays.h"
#include "core/expr/kernel.h"
#include "core/expr/number.h"
#include "core/vector/decimal.h"

static HoloJson document_at(const HoloCall *call, int argument, uint32_t row)
{
    return (HoloJson){HOLO_JSON_CONTAINER, holo_bytes_at(call, argument, row)};
}

HOLO_INLINE bool store_item(HoloCall *call, uint32_t row, HoloJson item)
{
    bool is_text = call->expr->variant == HOLO_JSON_AS_TEXT;
    call->bytes[row] = holo_empty_bytes;
    if (item.kind == HOLO_JSON_UNREADABLE)
        return false;
    if (item.kind == HOLO_JSON_ABSENT || (is_text && item.kind == HOLO_JSON_NULL))
        holo_set_bit(call->nulls, row);
    else if (!is_text)
        call->bytes[row] = holo_json_document(item, call->arena);
    else if (item.kind == HOLO_JSON_STRING)
        call->bytes[row] = item.contents;
    else
        return holo_print_json(item, call->arena, &call->bytes[row]);
    return true;
}

/* Unlike a path, -> takes a scalar for an array of one. */
HOLO_INLINE bool take_step_row(HoloCall *call, uint32_t row)
{
    HoloJsonContainer root;
    if (!holo_json_open(holo_bytes_at(call, 0, row), &root))
        return false;
    bool is_key = call->arguments[1].type == HOLO_BYTES;
    return store_item(call, row,
                      root.is_object != is_key ? (HoloJson){.kind = HOLO_JSON_ABSENT}
                      : is_key                 ? holo_json_field(&root, holo_bytes_at(call, 1, row))
                               : holo_json_element(&root, holo_int_at(call, 1, row)));
}
HOLO_BY_ROW(take_step)

const HoloKernel holo_json_step_kernel = {.run = take_step, .cost = 25};

/* An index that is not written plainly is PostgreSQL's to read. */
static HoloJson element_by_text(const HoloJsonContainer *array, HoloBytes step)
{
    const size_t safe_digits = 9;
    size_t start = step.length > 0 && step.data[0] == '-';
    size_t digits = 0;
    int64_t index = 0;
    for (size_t at = start; at < step.length; at++)
        if (step.data[at] >= '0' && step.data[at] <= '9' && ++digits <= safe_digits)
            index = index * 10 + (step.data[at] - '0');
    if (digits == 0)
        return (HoloJson){.kind = HOLO_JSON_ABSENT};
    if (digits > safe_digits || start + digits < step.length)
        return (HoloJson){.kind = HOLO_JSON_UNREADABLE};
    return holo_json_element(array, start == 1 ? -index : index);
}

static HoloJson follow(HoloJson item, HoloBytes step)
{
    HoloJsonContainer container;
    if (item.kind == HOLO_JSON_UNREADABLE ||
        (item.kind == HOLO_JSON_CONTAINER && !holo_json_open(item.contents, &container)))
        return (HoloJson){.kind = HOLO_JSON_UNREADABLE};
    if (item.kind != HOLO_JSON_CONTAINER || container.is_scalar || step.data == NULL)
        return (HoloJson){.kind = HOLO_JSON_ABSENT};
    return container.is_object ? holo_json_field(&container, step)
                               : element_by_text(&container, step);
}

HOLO_INLINE bool take_path_row(HoloCall *call, uint32_t row)
{
    HoloArray path;
    if (!holo_array_open(holo_bytes_at(call, 1, row), &path))
        return false;
    HoloJson item = holo_json_of(holo_bytes_at(call, 0, row));
    while (path.next < path.count && item.kind < HOLO_JSON_ABSENT) {
        HoloBytes step;
        if (!holo_array_next(&path, &holo_text_elements, &step))
            return false;
        item = follow(item, step);
    }
    return store_item(call, row, item);
}
HOLO_BY_ROW(take_path)

const HoloKernel holo_json_path_kernel = {.run = take_path, .cost = 50};

static HoloJson follow_number(HoloJson item, int64_t index)
{
    HoloJsonContainer container;
    if (item.kind == HOLO_JSON_CONTAINER && holo_json_open(item.contents, &container) &&
        !container.is_object && !container.is_scalar)
        return holo_json_element(&container, index);
    char text[16];
    int length = snprintf(text, sizeof text, "%d", (int)index);
    return follow(item, (HoloBytes){text, (size_t)length});
}

HOLO_INLINE bool take_subscripts_row(HoloCall *call, uint32_t row)
{
    int last = (int)call->expr->argument_count - 1;
    HoloJson item = document_at(call, last, row);
    for (int i = 0; i < last; i++)
        item = call->arguments[i].type == HOLO_BYTES
                   ? follow(item, holo_bytes_at(call, i, row))
                   : follow_number(item, holo_int_at(call, i, row));
    return store_item(call, row, item);
}
HOLO_BY_ROW(take_subscripts)

const HoloKernel holo_json_subscript_kernel = {.run = take_subscripts, .cost = 30};

HOLO_INLINE bool cast_to_number_row(HoloCall *call, uint32_t row)
{
    HoloJson item = holo_json_of(holo_bytes_at(call, 0, row));
    return item.kind == HOLO_JSON_NUMBER &&
           holo_store_decimal_as(call, row, holo_decimal_from_stored(item.contents, call->arena));
}
HOLO_BY_ROW(cast_to_number)

const HoloKernel holo_json_number_kernel = {.run = cast_to_number, .cost = 15};

HOLO_INLINE bool cast_to_boolean_row(HoloCall *call, uint32_t row)
{
    HoloJsonKind kind = holo_json_of(holo_bytes_at(call, 0, row)).kind;
    call->ints[row] = kind == HOLO_JSON_TRUE;
    return kind == HOLO_JSON_TRUE || kind == HOLO_JSON_FALSE;
}
HOLO_BY_ROW(cast_to_boolean)

const HoloKernel holo_json_boolean_kernel = {.run = cast_to_boolean, .cost = 4};

HOLO_INLINE bool name_type_row(HoloCall *call, uint32_t row)
{
    static const char names[][8 + HOLO_READ_SLACK] = {"string", "number", "boolean", "boolean",
                                                      "null",   "array",  "object"};
    HoloJson item = holo_json_of(holo_bytes_at(call, 0, row));
    HoloJsonContainer container = {0};
    if (item.kind > HOLO_JSON_CONTAINER ||
        (item.kind == HOLO_JSON_CONTAINER && !holo_json_open(item.contents, &container)))
        return false;
    const char *name = names[item.kind + container.is_object];
    call->bytes[row] = (HoloBytes){name, strlen(name)};
    return true;
}
HOLO_BY_ROW(name_type)

const HoloKernel holo_json_type_kernel = {.run = name_type, .cost = 6};

HOLO_INLINE bool count_elements_row(HoloCall *call, uint32_t row)
{
    HoloJsonContainer root;
    bool is_read = holo_json_open(holo_bytes_at(call, 0, row), &root);
    call->ints[row] = root.count;
    return is_read && !root.is_object && !root.is_scalar;
}
HOLO_BY_ROW(count_elements)

const HoloKernel holo_json_length_kernel = {.run = count_elements, .cost = 2};
