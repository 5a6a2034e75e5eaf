#include "core/exec/few_groups.h"

#include "core/base/simd.h"
#include "core/vector/decimal.h"

#define GROUPS_PER_PASS 4
#define LEAST_ROWS 256

/*
 * A tally counts rows in its top 12 bits, and sums their distances from the least value in the
 * rest. A vector has up to 2^11 distances, each below 2^41, so neither part overflows.
 */
#define COUNT_SHIFT 52
#define VALUE_BOUND (INT64_C(1) << 40)
_Static_assert(HOLO_VECTOR_ROWS <= 1 << 11, "a tally holds a vector");

/* A value is (word >> shift). With no words, each is 0. */
typedef struct Addends {
    const int64_t *words;
    uint32_t count;
    unsigned shift;
    int64_t least;
} Addends;

HOLO_INLINE void tally_rows(Addends addends, const HoloGroup *groups, const HoloGroup *wanted,
                            uint64_t *tallies, bool has_words)
{
    uint64_t own[GROUPS_PER_PASS] = {0};
    for (uint32_t row = 0; row < addends.count; row++) {
        uint64_t tally = UINT64_C(1) << COUNT_SHIFT;
        if (has_words)
            tally += (uint64_t)((addends.words[row] >> addends.shift) - addends.least);
        for (int i = 0; i < GROUPS_PER_PASS; i++)
            own[i] += groups[row] == wanted[i] ? tally : 0;
    }
    memcpy(tallies, own, sizeof own);
}

HOLO_INLINE void tally_body(Addends addends, const HoloGroup *groups, const HoloGroup *wanted,
                            uint64_t *tallies)
{
    if (addends.words != NULL)
        tally_rows(addends, groups, wanted, tallies, true);
    else
        tally_rows(addends, groups, wanted, tallies, false);
}
HOLO_DISPATCH(void, tally,
              (Addends addends, const HoloGroup *groups, const HoloGroup *wanted,
               uint64_t *tallies),
              (addends, groups, wanted, tallies))

static bool find_addends(HoloAggregateKind kind, const HoloVector *values, Addends *addends)
{
    *addends = (Addends){.count = values->count};
    if (kind == HOLO_COUNT)
        return true;
    if ((kind != HOLO_SUM_INT && kind != HOLO_SUM_LONG && kind != HOLO_SUM_DECIMAL) ||
        !values->has_range)
        return false;
    addends->words = values->ints;
    addends->shift = kind == HOLO_SUM_DECIMAL ? 8 : 0;
    addends->least = values->min >> addends->shift;
    return addends->least > -VALUE_BOUND && values->max >> addends->shift < VALUE_BOUND;
}

/* The sum goes in as one value, and the state's first word then counts the others. */
static void add_tally(HoloGroupStore *store, const HoloAccumulator *accumulator, HoloGroup group,
                      const HoloVector *values, int64_t least, uint64_t tally)
{
    uint64_t count = tally >> COUNT_SHIFT;
    int64_t sum = (int64_t)(tally - (count << COUNT_SHIFT)) + (int64_t)count * least;
    if (accumulator->kind == HOLO_SUM_DECIMAL)
        sum = holo_decimal(sum, holo_decimal_tag(values->min));
    HoloVector one = {.type = values->type, .count = 1, .ints = &sum};
    holo_accumulate_one(accumulator, group, &one, &store->state_heap);
    group[accumulator->offset] += count - 1;
}

static size_t most_groups(void)
{
    size_t passes = holo_simd == HOLO_SIMD_AVX512 ? 3 : holo_simd == HOLO_SIMD_AVX2;
    return passes * GROUPS_PER_PASS;
}

bool holo_accumulate_few(HoloGroupStore *store, const HoloAccumulator *accumulator,
                         const HoloGroup *groups, const HoloVector *values)
{
    size_t row_words = store->layout->row_words;
    size_t count = holo_group_list_count(&store->first, (uint32_t)row_words);
    Addends addends;
    if (holo_group_store_is_partitioned(store) || count > most_groups() ||
        store->first.pages->next != NULL || values->count < LEAST_ROWS ||
        !find_addends(accumulator->kind, values, &addends))
        return false;

    for (size_t first = 0; first < count; first += GROUPS_PER_PASS) {
        HoloGroup wanted[GROUPS_PER_PASS] = {0};
        for (size_t i = 0; i < GROUPS_PER_PASS && first + i < count; i++)
            wanted[i] = store->first.pages->rows + (first + i) * row_words;
        uint64_t tallies[GROUPS_PER_PASS];
        tally(addends, groups, wanted, tallies);
        for (size_t i = 0; i < GROUPS_PER_PASS; i++)
            if (tallies[i] != 0)
                add_tally(store, accumulator, wanted[i], values, addends.least, tallies[i]);
    }
    return true;
}
