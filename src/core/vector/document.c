#include "core/vector/document.h"

/* Up to so many keys are quicker to read in turn than to halve. */
#define FEW_KEYS 32

static HoloJson nothing(HoloJsonKind kind)
{
    return (HoloJson){kind, holo_empty_bytes};
}

HoloJson holo_json_of(HoloBytes stored)
{
    HoloJsonContainer root;
    if (!holo_json_open(stored, &root))
        return nothing(HOLO_JSON_UNREADABLE);
    return root.is_scalar ? holo_json_item(&root, 0) : (HoloJson){HOLO_JSON_CONTAINER, stored};
}

HoloBytes holo_json_document(HoloJson item, HoloArena *arena)
{
    if (item.kind == HOLO_JSON_CONTAINER)
        return item.contents;
    bool is_number = item.kind == HOLO_JSON_NUMBER;
    uint32_t length = (uint32_t)(item.contents.length + (is_number ? sizeof(uint32_t) : 0));
    uint32_t words[] = {HOLO_JSON_IS_ARRAY | HOLO_JSON_IS_SCALAR | 1,
                        UINT32_C(1) << 31 | (uint32_t)item.kind << 28 | length, length << 2};
    size_t head = sizeof words - (is_number ? 0 : sizeof *words);
    char *document = holo_alloc_aligned(arena, sizeof words + item.contents.length, 1);
    memcpy(document, words, sizeof words);
    memcpy(document + head, item.contents.data, item.contents.length);
    return (HoloBytes){document, head + item.contents.length};
}

static int compare_keys(HoloBytes left, HoloBytes right)
{
    if (left.length != right.length)
        return left.length < right.length ? -1 : 1;
    return memcmp(left.data, right.data, left.length);
}

HoloJson holo_json_field(const HoloJsonContainer *object, HoloBytes key)
{
    uint32_t low = 0;
    uint32_t high = object->count;
    while (high - low > FEW_KEYS) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_keys(holo_json_item(object, middle).contents, key) <= 0)
            low = middle;
        else
            high = middle;
    }
    for (HoloJsonPlace place = holo_json_seek(object, low); place.index < high;) {
        HoloJson own = holo_json_next(object, &place);
        if (own.kind != HOLO_JSON_STRING)
            return nothing(HOLO_JSON_UNREADABLE);
        if (own.contents.length > key.length)
            break;
        if (own.contents.length == key.length &&
            (key.length == 0 || own.contents.data[0] == key.data[0]) &&
            holo_bytes_equal(own.contents, key))
            return holo_json_item(object, object->count + place.index - 1);
    }
    return nothing(HOLO_JSON_ABSENT);
}

HoloJson holo_json_element(const HoloJsonContainer *array, int64_t index)
{
    index += index < 0 ? array->count : 0;
    return index >= 0 && index < array->count ? holo_json_item(array, (uint32_t)index)
                                              : nothing(HOLO_JSON_ABSENT);
}
