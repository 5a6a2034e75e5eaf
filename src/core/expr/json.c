/*
 * An object is a header, an entry for each key and then for each value, and their contents in the
 * same order. Every word is read with bounds: the value may be damaged.
 */
#include "core/expr/json.h"

#include "core/expr/kernel.h"
#include "core/expr/text.h"
#include "core/vector/decimal.h"

enum {
    WORD = sizeof(uint32_t),
    SIZE_MASK = 0x0FFFFFFF, /* of a header's count, and an entry's length or end */
    IS_OBJECT = 0x20000000,
    ONE_SCALAR = 0x50000001, /* the header of a value that is no container */
};

typedef enum Kind {
    STRING,
    NUMBER,
    FALSEHOOD,
    TRUTH,
    NOTHING,
    CONTAINER,
} Kind;

typedef struct Item {
    Kind kind;
    size_t start; /* among the contents */
    size_t end;
} Item;

/* An entry with its top bit set gives its end, and any other its length. */
static Item next_item(HoloBytes object, size_t index, Item last)
{
    uint32_t entry;
    memcpy(&entry, object.data + WORD * (1 + index), WORD);
    return (Item){(Kind)(entry >> 28 & 7), last.end,
                  (entry & SIZE_MASK) + (entry >> 31 != 0 ? 0 : last.end)};
}

/* Numbers and containers start on a word. */
static bool contents_of(Item item, HoloBytes all, HoloBytes *contents)
{
    size_t start = item.kind == STRING || item.start == item.end
                       ? item.start
                       : (item.start + WORD - 1) / WORD * WORD;
    if (start > item.end || item.end > all.length)
        return false;
    *contents = (HoloBytes){all.data + start, item.end - start};
    return true;
}

static HoloBytes as_document(Kind kind, HoloBytes contents, HoloArena *arena)
{
    if (kind == CONTAINER)
        return contents;
    uint32_t words[] = {ONE_SCALAR,
                        UINT32_C(1) << 31 | (uint32_t)kind << 28 | (uint32_t)contents.length};
    char *document = holo_alloc(arena, sizeof words + contents.length);
    memcpy(document, words, sizeof words);
    memcpy(document + sizeof words, contents.data, contents.length);
    return (HoloBytes){document, sizeof words + contents.length};
}

/* A number is a numeric with its header. Any but the usual header, of one word, is declined. */
static bool print_number(HoloBytes contents, HoloArena *arena, HoloBytes *text)
{
    uint32_t header = (uint32_t)contents.length << 2;
    if (contents.length <= WORD || memcmp(contents.data, &header, WORD) != 0)
        return false;
    HoloBytes stored = {contents.data + WORD, contents.length - WORD};
    return holo_print_decimal(holo_decimal_from_stored(stored, arena), arena, text);
}

static bool store_field(HoloCall *call, uint32_t row, Kind kind, HoloBytes contents)
{
    if (call->expr->variant != HOLO_JSON_AS_TEXT)
        call->bytes[row] = as_document(kind, contents, call->arena);
    else if (kind == STRING)
        call->bytes[row] = contents;
    else if (kind == TRUTH || kind == FALSEHOOD)
        call->bytes[row] =
            holo_bytes_copy(call->arena, kind == TRUTH ? "true" : "false", kind == TRUTH ? 4 : 5);
    else if (kind == NOTHING)
        holo_set_bit(call->nulls, row);
    else
        return kind == NUMBER && print_number(contents, call->arena, &call->bytes[row]);
    return true;
}

HOLO_INLINE bool field_row(HoloCall *call, uint32_t row)
{
    HoloBytes object = holo_bytes_at(call, 0, row);
    uint32_t header;
    if (object.length < WORD)
        return false;
    memcpy(&header, object.data, WORD);
    size_t count = (header & IS_OBJECT) != 0 ? header & SIZE_MASK : 0;
    size_t entries_end = WORD * (1 + 2 * count);
    if (entries_end > object.length)
        return false;
    holo_poll_for(entries_end);

    HoloBytes all = {object.data + entries_end, object.length - entries_end};
    HoloBytes contents;
    Item item = {0};
    call->bytes[row] = holo_empty_bytes;
    for (size_t key = 0; key < count; key++) {
        item = next_item(object, key, item);
        if (!contents_of(item, all, &contents))
            return false;
        if (!holo_bytes_equal(contents, holo_bytes_at(call, 1, row)))
            continue;
        for (size_t index = key + 1; index <= key + count; index++)
            item = next_item(object, index, item);
        return contents_of(item, all, &contents) && store_field(call, row, item.kind, contents);
    }
    holo_set_bit(call->nulls, row);
    return true;
}
HOLO_BY_ROW(field)

const HoloKernel holo_json_field_kernel = {.run = field, .cost = 25};
