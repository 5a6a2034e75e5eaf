/* Looking for values in arrays. */
#include "core/expr/arrays.h"

#include "core/base/hash.h"
#include "core/expr/compare.h"
#include "core/expr/kernel.h"

/* Up to so many are quicker to compare in turn than to hash. */
#define FEW_KEYS 16

/* With its first bytes as a word. */
typedef struct Key {
    uint64_t head;
    HoloBytes bytes;
} Key;

/* The keys of an array's elements that are not NULL. */
typedef struct Keys {
    Key *items;
    uint32_t count;
    bool has_nulls;
    uint32_t *slots; /* each item's number plus 1; or NULL */
    uint64_t slot_mask;
    HoloArena arena;
} Keys;

HOLO_INLINE Key key_of(HoloBytes bytes)
{
    uint64_t head;
    memcpy(&head, bytes.data, sizeof head);
    if (bytes.length < sizeof head)
        head &= (UINT64_C(1) << 8 * bytes.length) - 1;
    return (Key){head, bytes};
}

HOLO_INLINE bool are_equal(const Key *left, const Key *right)
{
    return left->head == right->head && left->bytes.length == right->bytes.length &&
           (left->bytes.length <= sizeof left->head || holo_bytes_equal(left->bytes, right->bytes));
}

static uint32_t *slot_for(const Keys *keys, const Key *key)
{
    uint64_t slot = key->bytes.length <= sizeof key->head
                        ? holo_hash_word(key->head)
                        : holo_hash_bytes(key->bytes.data, key->bytes.length);
    for (;; slot++) {
        uint32_t *place = &keys->slots[slot & keys->slot_mask];
        if (*place == 0 || are_equal(&keys->items[*place - 1], key))
            return place;
    }
}

static void index_keys(Keys *keys)
{
    keys->slot_mask = (UINT64_C(2) << holo_bit_width(keys->count)) - 1;
    keys->slots = HOLO_ZEROS(&keys->arena, uint32_t, keys->slot_mask + 1);
    for (uint32_t i = 0; i < keys->count; i++)
        *slot_for(keys, &keys->items[i]) = i + 1;
}

/* `few` has room for FEW_KEYS. */
HOLO_INLINE bool read_keys(const HoloElements *elements, HoloBytes stored, Key *few, Keys *keys)
{
    HoloArray array;
    if (!holo_array_open(stored, &array) || array.count > 8 * stored.length)
        return false;
    holo_poll_for(stored.length);
    if (keys->arena.size > 0)
        holo_arena_reset(&keys->arena);
    keys->items = array.count <= FEW_KEYS ? few : HOLO_ARRAY(&keys->arena, Key, array.count);
    keys->slots = NULL;
    uint32_t count = 0;
    while (array.next < array.count) {
        HoloBytes element;
        if (!holo_array_next(&array, &elements->type, &element))
            return false;
        if (element.data != NULL)
            keys->items[count++] = key_of(elements->form == HOLO_KEY_AS_IS
                                              ? element
                                              : holo_element_key(elements, element, &keys->arena));
    }
    keys->count = count;
    keys->has_nulls = count < array.count;
    return true;
}

HOLO_INLINE bool has_key(const Keys *keys, const Key *key)
{
    if (keys->slots != NULL)
        return *slot_for(keys, key) != 0;
    for (uint32_t i = 0; i < keys->count; i++)
        if (are_equal(&keys->items[i], key))
            return true;
    return false;
}

/* Whether it has all of the sought keys, or else any. NULL equals nothing. */
HOLO_INLINE bool has_keys(Keys *held, const Keys *sought, bool needs_all, bool is_reused)
{
    if (needs_all && sought->has_nulls)
        return false;
    if (held->slots == NULL && held->count > FEW_KEYS && (is_reused || sought->count > FEW_KEYS))
        index_keys(held);
    for (uint32_t i = 0; i < sought->count; i++)
        if (has_key(held, &sought->items[i]) != needs_all)
            return !needs_all;
    return needs_all;
}

static void relate(HoloCall *call)
{
    HoloArrayRelation relation = (HoloArrayRelation)call->expr->variant;
    int held =
        relation == HOLO_OVERLAPS ? call->arguments[1].is_constant : relation == HOLO_IS_CONTAINED;
    Key few[2][FEW_KEYS];
    Keys keys[2] = {{.arena = holo_arena(call->arena->memory)},
                    {.arena = holo_arena(call->arena->memory)}};
    bool is_read[2] = {false, false};
    for (uint32_t row = 0; row < call->count; row++) {
        if (holo_bit(call->nulls, row))
            continue;
        for (int side = 0; side < 2; side++)
            if (!is_read[side] || !call->arguments[side].is_constant)
                is_read[side] = read_keys(call->expr->prepared, holo_bytes_at(call, side, row),
                                          few[side], &keys[side]);
        if (is_read[0] && is_read[1])
            holo_mark(call, row,
                      has_keys(&keys[held], &keys[!held], relation != HOLO_OVERLAPS,
                               call->arguments[held].is_constant));
        else
            holo_decline(call, row);
    }
    holo_arena_free(&keys[0].arena);
    holo_arena_free(&keys[1].arena);
}

const HoloKernel holo_array_relation_kernel = {.run = relate, .cost = 30, .is_predicate = true};

HOLO_INLINE bool passes(const HoloCall *call, HoloValue value, HoloBytes element)
{
    const HoloElements *elements = call->expr->prepared;
    int relations = call->expr->variant & ~HOLO_FOR_ALL;
    if (elements->type.type == HOLO_BYTES && elements->order.compare == NULL &&
        (relations == HOLO_EQUAL || relations == (HOLO_LESS | HOLO_GREATER)))
        return holo_bytes_equal(value.bytes, element) == (relations == HOLO_EQUAL);
    HoloValue other = holo_element_value(&elements->type, element, call->arena);
    int order = elements->type.type == HOLO_INT
                    ? (value.integer > other.integer) - (value.integer < other.integer)
                    : holo_value_compare(elements->type.type, &elements->order, value, other);
    return (relations & (order < 0 ? HOLO_LESS : order == 0 ? HOLO_EQUAL : HOLO_GREATER)) != 0;
}

/* Whether an array of integers with no NULLs has one. */
HOLO_INLINE bool has_integer(const HoloArray *array, size_t width, int64_t wanted)
{
    bool has = false;
    for (uint32_t i = 0; i < array->count; i++) {
        int64_t word;
        memcpy(&word, array->data.data + i * width, sizeof word);
        has |= (int64_t)((uint64_t)word << (64 - 8 * width)) >> (64 - 8 * width) == wanted;
    }
    return has;
}

/* An empty array settles the answer even for NULL. */
HOLO_INLINE bool quantify_row(HoloCall *call, uint32_t row)
{
    const HoloElementType *type = &((const HoloElements *)call->expr->prepared)->type;
    bool needs_all = (call->expr->variant & HOLO_FOR_ALL) != 0;
    HoloArray array = {0};
    bool is_null = holo_vector_is_null(&call->arguments[1], row);
    if (!is_null && !holo_array_open(holo_bytes_at(call, 1, row), &array))
        return false;
    holo_poll_for(array.data.length);
    if (array.count > 0 && holo_vector_is_null(&call->arguments[0], row)) {
        is_null = true;
        array.count = 0;
    }
    HoloValue value = holo_vector_value(&call->arguments[0], row);
    if (call->expr->variant == HOLO_EQUAL && type->type == HOLO_INT && !is_null &&
        array.present == NULL && type->length == type->alignment &&
        (size_t)array.count * type->alignment <= array.data.length) {
        holo_mark(call, row, has_integer(&array, type->alignment, value.integer));
        return true;
    }
    while (array.next < array.count) {
        HoloBytes element;
        if (!holo_array_next(&array, type, &element))
            return false;
        is_null |= element.data == NULL;
        if (element.data != NULL && passes(call, value, element) != needs_all) {
            holo_mark(call, row, !needs_all);
            return true;
        }
    }
    holo_mark(call, row, needs_all);
    call->nulls[row / 64] |= (uint64_t)is_null << row % 64;
    return true;
}
HOLO_BY_ROW(quantify)

const HoloKernel holo_array_quantifier_kernel = {
    .run = quantify, .cost = 20, .is_predicate = true, .accepts_nulls = true};
