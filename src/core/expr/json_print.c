/* Documents as text. */
#include "core/expr/json.h"

#include "core/expr/builder.h"
#include "core/expr/kernel.h"
#include "core/expr/text.h"
#include "core/vector/decimal.h"

static void put(HoloBuilder *text, const char *word)
{
    holo_build(text, word, strlen(word));
}

static void put_escape(HoloBuilder *text, unsigned char character)
{
    static const char named[] = "\b\f\n\r\t\"\\";
    static const char digits[] = "0123456789abcdef";
    const char *place = memchr(named, character, sizeof named - 1);
    if (place != NULL)
        holo_build(text, (char[]){'\\', "bfnrt\"\\"[place - named]}, 2);
    else
        holo_build(
            text, (char[]){'\\', 'u', '0', '0', digits[character >> 4], digits[character & 15]}, 6);
}

/* False if it has a NUL, where PostgreSQL would stop. */
static bool put_string(HoloBuilder *text, HoloBytes string)
{
    put(text, "\"");
    size_t start = 0;
    for (size_t at = 0; at < string.length; at++) {
        unsigned char character = (unsigned char)string.data[at];
        if (character >= ' ' && character != '"' && character != '\\')
            continue;
        if (character == 0)
            return false;
        holo_build(text, string.data + start, at - start);
        put_escape(text, character);
        start = at + 1;
    }
    holo_build(text, string.data + start, string.length - start);
    put(text, "\"");
    return true;
}

static bool print_number(HoloBytes stored, HoloArena *arena, HoloBytes *text)
{
    return holo_print_decimal(holo_decimal_from_stored(stored, arena), arena, text);
}

static bool put_item(HoloBuilder *text, HoloJson item, int depth);

// NOLINTNEXTLINE(misc-no-recursion)
static bool put_container(HoloBuilder *text, HoloBytes stored, int depth)
{
    HoloJsonContainer container;
    if (depth > HOLO_JSON_MOST_DEPTH || !holo_json_open(stored, &container))
        return false;
    HoloJsonPlace keys = {0};
    HoloJsonPlace values = holo_json_seek(&container, container.is_object ? container.count : 0);
    put(text, container.is_object ? "{" : "[");
    for (uint32_t i = 0; i < container.count; i++) {
        put(text, i > 0 ? ", " : "");
        if (container.is_object && !put_item(text, holo_json_next(&container, &keys), depth))
            return false;
        put(text, container.is_object ? ": " : "");
        if (!put_item(text, holo_json_next(&container, &values), depth))
            return false;
    }
    put(text, container.is_object ? "}" : "]");
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool put_item(HoloBuilder *text, HoloJson item, int depth)
{
    HoloBytes number;
    switch (item.kind) {
    case HOLO_JSON_STRING:
        return put_string(text, item.contents);
    case HOLO_JSON_NUMBER:
        if (!print_number(item.contents, text->arena, &number))
            return false;
        holo_build(text, number.data, number.length);
        return true;
    case HOLO_JSON_CONTAINER:
        return put_container(text, item.contents, depth + 1);
    default:
        put(text, item.kind == HOLO_JSON_TRUE    ? "true"
                  : item.kind == HOLO_JSON_FALSE ? "false"
                                                 : "null");
        return item.kind <= HOLO_JSON_NULL;
    }
}

bool holo_print_json(HoloJson item, HoloArena *arena, HoloBytes *text)
{
    if (item.kind == HOLO_JSON_NUMBER)
        return print_number(item.contents, arena, text);
    if (item.contents.length > HOLO_MAX_TEXT_BYTES)
        return false;
    holo_poll_for(item.contents.length);
    HoloBuilder builder = holo_builder(arena, item.contents.length + sizeof "false");
    bool is_printed = put_item(&builder, item, 0);
    *text = holo_built(&builder);
    return is_printed;
}

HOLO_INLINE bool print_document_row(HoloCall *call, uint32_t row)
{
    return holo_print_json(holo_json_of(holo_bytes_at(call, 0, row)), call->arena,
                           &call->bytes[row]);
}
HOLO_BY_ROW(print_document)

const HoloKernel holo_json_print_kernel = {.run = print_document, .cost = 80};
