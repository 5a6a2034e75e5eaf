/* IN lists: sorted values behind a bit filter, which is exact for integers of a small range. */
#include "core/expr/compare.h"

#include <stdlib.h>

#include "core/base/hash.h"
#include "core/expr/kernel.h"
#include "core/vector/decimal.h"
#include "core/vector/orders.h"

enum {
    FEW_VALUES = 6,         /* are quicker to compare one by one */
    MAX_FILTER_PROBES = 16, /* each may read a page */
    FILTER_BITS_PER_VALUE = 64,
    MIN_FILTER_BITS = 4096,
};

struct HoloSet {
    HoloSetOptions options;
    const HoloValue *values;
    uint32_t count;

    uint64_t *filter;
    uint64_t filter_bits; /* a power of two */
    bool is_exact;        /* its bits are offsets from the least value, not hashes */
};

static int order_ints(const void *left, const void *right)
{
    return holo_value_compare(HOLO_INT, NULL, *(const HoloValue *)left, *(const HoloValue *)right);
}

static int order_floats(const void *left, const void *right)
{
    return holo_value_compare(HOLO_FLOAT, NULL, *(const HoloValue *)left,
                              *(const HoloValue *)right);
}

static int order_decimals(const void *left, const void *right)
{
    return holo_decimal_compare(((const HoloValue *)left)->decimal,
                                ((const HoloValue *)right)->decimal);
}

static int order_bytes(const void *left, const void *right)
{
    return holo_bytes_compare(((const HoloValue *)left)->bytes, ((const HoloValue *)right)->bytes);
}

/* Equal decimals have many forms, so they all hash alike. */
HOLO_INLINE uint64_t hash_value(HoloType type, HoloValue value)
{
    return type == HOLO_BYTES   ? holo_hash_bytes(value.bytes.data, value.bytes.length)
           : type == HOLO_FLOAT ? holo_hash_word((uint64_t)holo_float_rank(value.real))
           : type == HOLO_INT   ? holo_hash_word((uint64_t)value.integer)
                                : 0;
}

const HoloSet *holo_set_create(HoloSetOptions options, HoloValue *values, uint32_t count,
                               HoloArena *arena)
{
    static int (*const orders[])(const void *, const void *) = {
        [HOLO_INT] = order_ints,
        [HOLO_FLOAT] = order_floats,
        [HOLO_DECIMAL] = order_decimals,
        [HOLO_BYTES] = order_bytes,
    };
    for (uint32_t i = 0; options.is_padded && i < count; i++)
        values[i].bytes = holo_without_padding(values[i].bytes);
    qsort(values, count, sizeof *values, orders[options.type]);

    HoloSet *set = HOLO_NEW(arena, HoloSet);
    uint64_t bits = HOLO_MAX((uint64_t)count * FILTER_BITS_PER_VALUE, MIN_FILTER_BITS);
    *set = (HoloSet){options, values, count, NULL, UINT64_C(1) << holo_bit_width(bits - 1), false};
    set->filter = HOLO_ZEROS(arena, uint64_t, set->filter_bits / 64);
    set->is_exact =
        options.type == HOLO_INT && count != 0 &&
        (uint64_t)values[count - 1].integer - (uint64_t)values[0].integer < set->filter_bits - 1;
    for (uint32_t i = 0; i < count; i++)
        holo_set_bit(set->filter,
                     set->is_exact ? (uint64_t)(values[i].integer - values[0].integer)
                                   : hash_value(options.type, values[i]) & (set->filter_bits - 1));
    return set;
}

HOLO_INLINE int compare_values(HoloType type, HoloValue left, HoloValue right)
{
    return type == HOLO_INT ? (left.integer > right.integer) - (left.integer < right.integer)
                            : holo_value_compare(type, NULL, left, right);
}

/* How many of the set's values are less than `value`. */
HOLO_INLINE uint32_t rank_in(const HoloSet *set, HoloType type, HoloValue value)
{
    uint32_t low = 0;
    for (uint32_t rest = set->count; rest > 0;) {
        uint32_t half = rest / 2;
        low += compare_values(type, set->values[low + half], value) < 0 ? rest - half : 0;
        rest = half;
    }
    return low;
}

HOLO_INLINE void search_each(HoloCall *call, const HoloSet *set, HoloType type)
{
    for (uint32_t row = 0; row < call->count; row++) {
        HoloValue value = holo_vector_value(&call->arguments[0], row);
        if (type == HOLO_BYTES && set->options.is_padded)
            value.bytes = holo_without_padding(value.bytes);
        if (!holo_bit(set->filter, hash_value(type, value) & (set->filter_bits - 1)))
            continue;
        uint32_t rank = rank_in(set, type, value);
        holo_mark(call, row,
                  rank < set->count && compare_values(type, set->values[rank], value) == 0);
    }
}

static void mark_few_ints(HoloCall *call, const HoloSet *set)
{
    for (uint32_t i = 0; i < set->count; i++) {
        uint64_t equal[HOLO_VECTOR_WORDS];
        int64_t value = set->values[i].integer;
        holo_mark_between(call->arguments[0].ints, call->count, value, value, equal);
        for (size_t word = 0; word < holo_words(call->count); word++)
            call->marks[word] |= equal[word];
    }
}

/* Values outside the filter land on its last bit, which is clear. */
static void mark_close_ints(HoloCall *call, const HoloSet *set)
{
    const int64_t *ints = call->arguments[0].ints;
    const uint64_t *filter = set->filter;
    uint64_t least = (uint64_t)set->values[0].integer;
    uint64_t last = set->filter_bits - 1;
    uint8_t flags[HOLO_VECTOR_ROWS];
    for (uint32_t row = 0; row < call->count; row++)
        flags[row] = holo_bit(filter, HOLO_MIN((uint64_t)ints[row] - least, last));
    holo_mark_flags(flags, call->count, call->marks);
}

static void member(HoloCall *call)
{
    const HoloSet *set = call->expr->prepared;
    if (set->options.type != HOLO_INT)
        search_each(call, set, set->options.type);
    else if (set->count <= FEW_VALUES)
        mark_few_ints(call, set);
    else if (set->is_exact)
        mark_close_ints(call, set);
    else
        search_each(call, set, HOLO_INT);

    if (set->options.has_null) {
        uint64_t rest = call->count % 64 == 0 ? 0 : UINT64_MAX << (call->count % 64);
        size_t words = holo_words(call->count);
        for (size_t word = 0; word < words; word++)
            call->nulls[word] |= ~call->marks[word] & ~(word == words - 1 ? rest : 0);
    }
    if (set->options.is_negated)
        holo_invert_marks(call);
}

static bool may_hold_member(const HoloExpr *expr, const HoloZone *zone, HoloZones *filters)
{
    const HoloSet *set = expr->prepared;
    HoloType type = set->options.type;
    bool can_probe = filters != NULL && (type == HOLO_INT || type == HOLO_BYTES);
    uint32_t first = zone->has_bounds ? rank_in(set, type, zone->min) : 0;
    for (uint32_t i = first; i < set->count; i++) {
        if (zone->has_bounds && compare_values(type, set->values[i], zone->max) > 0)
            break;
        if (!can_probe || i - first == MAX_FILTER_PROBES ||
            filters->may_contain(filters, expr->arguments[0]->column, set->values[i]))
            return true;
    }
    return false;
}

static unsigned judge_membership(const HoloExpr *expr, const HoloZone *zone, HoloZones *filters)
{
    const HoloSet *set = expr->prepared;
    unsigned if_found = set->options.is_negated ? HOLO_FALSE : HOLO_TRUE;
    unsigned if_not = set->options.has_null ? HOLO_UNKNOWN : if_found ^ (HOLO_TRUE | HOLO_FALSE);
    if (set->options.is_padded)
        return if_found | if_not;
    if (!may_hold_member(expr, zone, set->options.is_negated ? NULL : filters))
        return if_not;
    bool is_uniform =
        zone->has_bounds && compare_values(set->options.type, zone->min, zone->max) == 0;
    return is_uniform ? if_found : if_found | if_not;
}

const HoloKernel holo_member_kernel = {
    .run = member, .judge = judge_membership, .cost = 2, .is_predicate = true};
