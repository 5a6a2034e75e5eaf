/* Looking for values and keys in documents. An outcome of HOLO_FAILURE declines the row. */
#include "core/expr/json.h"

#include "core/expr/arrays.h"
#include "core/expr/kernel.h"
#include "core/vector/decimal.h"

static unsigned contains(HoloBytes whole, HoloBytes part, int depth);

static unsigned outcome_of(bool is_true)
{
    return is_true ? HOLO_TRUE : HOLO_FALSE;
}

// NOLINTNEXTLINE(misc-no-recursion)
static unsigned covers(HoloJson whole, HoloJson part, int depth)
{
    if (whole.kind == HOLO_JSON_UNREADABLE || part.kind == HOLO_JSON_UNREADABLE)
        return HOLO_FAILURE;
    if (whole.kind != part.kind)
        return HOLO_FALSE;
    if (whole.kind == HOLO_JSON_CONTAINER)
        return contains(whole.contents, part.contents, depth + 1);
    return outcome_of(holo_bytes_equal(whole.contents, part.contents) ||
                      (whole.kind == HOLO_JSON_NUMBER &&
                       holo_decimal_compare_stored(whole.contents, part.contents) == 0));
}

// NOLINTNEXTLINE(misc-no-recursion)
static unsigned any_element_covers(const HoloJsonContainer *array, HoloJson part, int depth)
{
    holo_poll_for((size_t)array->count * sizeof(uint32_t));
    unsigned outcome = HOLO_FALSE;
    for (HoloJsonPlace place = {0}; outcome == HOLO_FALSE && place.index < array->count;)
        outcome = covers(holo_json_next(array, &place), part, depth);
    return outcome;
}

// NOLINTNEXTLINE(misc-no-recursion)
static unsigned contains(HoloBytes whole, HoloBytes part, int depth)
{
    HoloJsonContainer outer;
    HoloJsonContainer inner;
    if (depth > HOLO_JSON_MOST_DEPTH || !holo_json_open(whole, &outer) ||
        !holo_json_open(part, &inner))
        return HOLO_FAILURE;
    if (outer.is_object != inner.is_object || (outer.is_scalar && !inner.is_scalar))
        return HOLO_FALSE;
    holo_poll_for(part.length);
    HoloJsonPlace values = holo_json_seek(&inner, inner.is_object ? inner.count : 0);
    unsigned outcome = HOLO_TRUE;
    for (HoloJsonPlace place = {0}; outcome == HOLO_TRUE && place.index < inner.count;) {
        HoloJson item = holo_json_next(&inner, &place);
        outcome = inner.is_object ? covers(holo_json_field(&outer, item.contents),
                                           holo_json_next(&inner, &values), depth)
                                  : any_element_covers(&outer, item, depth);
    }
    return outcome;
}

static bool store_outcome(HoloCall *call, uint32_t row, unsigned outcome)
{
    holo_mark(call, row, outcome == HOLO_TRUE);
    return outcome != HOLO_FAILURE;
}

HOLO_INLINE bool test_containment_row(HoloCall *call, uint32_t row)
{
    int whole = call->expr->variant;
    return store_outcome(
        call, row, contains(holo_bytes_at(call, whole, row), holo_bytes_at(call, !whole, row), 0));
}
HOLO_BY_ROW(test_containment)

const HoloKernel holo_json_contains_kernel = {
    .run = test_containment, .cost = 40, .is_predicate = true};

/* An array's strings count as keys too. */
static unsigned has_key(const HoloJsonContainer *root, HoloBytes key)
{
    if (!root->is_object)
        return any_element_covers(root, (HoloJson){HOLO_JSON_STRING, key}, 0);
    HoloJsonKind kind = holo_json_field(root, key).kind;
    return kind == HOLO_JSON_UNREADABLE ? HOLO_FAILURE : outcome_of(kind != HOLO_JSON_ABSENT);
}

HOLO_INLINE bool test_keys_row(HoloCall *call, uint32_t row)
{
    HoloJsonContainer root;
    if (!holo_json_open(holo_bytes_at(call, 0, row), &root))
        return false;
    if (call->expr->variant == HOLO_ONE_KEY)
        return store_outcome(call, row, has_key(&root, holo_bytes_at(call, 1, row)));
    HoloArray keys;
    if (!holo_array_open(holo_bytes_at(call, 1, row), &keys))
        return false;
    holo_poll_for(keys.data.length);
    unsigned undecided = outcome_of(call->expr->variant == HOLO_ALL_KEYS);
    unsigned outcome = undecided;
    while (outcome == undecided && keys.next < keys.count) {
        HoloBytes key;
        if (!holo_array_next(&keys, &holo_text_elements, &key))
            return false;
        if (key.data != NULL)
            outcome = has_key(&root, key);
    }
    return store_outcome(call, row, outcome);
}
HOLO_BY_ROW(test_keys)

const HoloKernel holo_json_exists_kernel = {.run = test_keys, .cost = 20, .is_predicate = true};
