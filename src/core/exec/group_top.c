/*
 * Each lane has a cache of partitions, each with a heap of the best words of the first ordering
 * key. A row that is worse than all of a full heap is dropped. To forget a partition, or to take
 * one for two, only lets more rows through.
 */
#include "core/exec/group_top.h"

#include "core/base/hash.h"
#include "core/exec/interner.h"
#include "core/exec/steps.h"
#include "core/vector/decimal.h"

#define CACHE_WORDS 65536
#define LARGEST_HEAP 1024

/* It starts after so many rows, and gives up if it has dropped under a quarter of so many. */
#define IDLE_ROWS 8192
#define TRIAL_ROWS 262144

typedef struct GroupTop {
    HoloNarrower narrower;
    HoloQueryRun *run;
    const HoloWindowPlan *plan;
    size_t key_words; /* a slot has these, its heap's size, and the heap */
    size_t slot_words;
    HoloLanes lanes;
} GroupTop;

typedef struct Lane {
    HoloChunk chunk;
    int64_t *slots;
    HoloInterner interner;
    uint64_t seen;
    uint64_t dropped;
} Lane;

static HoloVector key_vector(const GroupTop *top, HoloChunk *chunk, uint32_t key)
{
    const HoloPlan *sort = top->plan->sort;
    HoloVector vector = holo_evaluate(
        chunk->evaluator, sort->outputs.items[sort->sort_keys[key].column], &chunk->rows);
    if (vector.is_constant)
        vector = holo_vector_flatten(&vector, chunk->arena);
    if (vector.type == HOLO_DECIMAL && !vector.has_range)
        holo_vector_measure(&vector);
    return vector;
}

/* Two words for each key of each row, which are equal only for equal values. NULL if it cannot. */
static const int64_t *partitions_of(const GroupTop *top, Lane *lane, HoloChunk *chunk)
{
    int64_t *words = HOLO_ARRAY(chunk->arena, int64_t, chunk->rows.count * top->key_words);
    for (size_t key = 0; key < top->plan->partition_count; key++) {
        HoloVector vector = key_vector(top, chunk, (uint32_t)key);
        if (vector.type == HOLO_DECIMAL && !vector.has_range)
            return NULL;
        bool is_coded = vector.dictionary != NULL;
        const uint64_t *nulls = vector.nulls;
        if (vector.type == HOLO_BYTES && !is_coded)
            vector = holo_intern(&lane->interner, &vector, NULL,
                                 holo_worker_arena(top->run, lane->chunk.worker), chunk->arena);
        int64_t form = is_coded ? (int64_t)vector.dictionary->identity : -1;
        for (uint32_t row = 0; row < vector.count; row++) {
            int64_t *pair = words + row * top->key_words + 2 * key;
            bool is_null = nulls != NULL && holo_bit(nulls, row);
            pair[0] = is_null ? 0 : form;
            pair[1] = is_null ? 0 : is_coded ? vector.codes[row] : vector.ints[row];
        }
    }
    return words;
}

/* Both operands are exact and the quotient is rounded correctly, so no two values change places. */
static bool approximate(HoloDecimal value, double *out)
{
    const int64_t exact_limit = INT64_C(1) << 53;
    const unsigned exact_digits = 18;
    int64_t units = holo_decimal_units(value);
    if (holo_decimal_tag(value) > exact_digits || units > exact_limit || units < -exact_limit)
        return false;
    *out = (double)units / (double)(int64_t)holo_powers_of_ten[holo_decimal_tag(value)];
    return true;
}

/* A word for each row, which is less only for a row that comes earlier. NULL if it cannot. */
static const int64_t *standings_of(const GroupTop *top, HoloChunk *chunk)
{
    const HoloSortKey *key = &top->plan->sort->sort_keys[top->plan->partition_count];
    HoloVector vector = key_vector(top, chunk, top->plan->partition_count);
    if (vector.type == HOLO_DECIMAL) {
        double *floats = HOLO_ZEROS(chunk->arena, double, vector.count);
        for (uint32_t row = 0; row < vector.count; row++)
            if (!holo_vector_is_null(&vector, row) &&
                !approximate(vector.decimals[row], &floats[row]))
                return NULL;
        vector.type = HOLO_FLOAT;
        vector.floats = floats;
    }
    int64_t *words = HOLO_ARRAY(chunk->arena, int64_t, vector.count);
    for (uint32_t row = 0; row < vector.count; row++) {
        int64_t word =
            vector.type == HOLO_FLOAT ? holo_float_rank(vector.floats[row]) : vector.ints[row];
        words[row] = holo_vector_is_null(&vector, row) ? (key->nulls_first ? INT64_MIN : INT64_MAX)
                     : key->descending                 ? ~word
                                                       : word;
    }
    return words;
}

/* Returns the slot's size, which its heap follows. */
static int64_t *slot_for(const GroupTop *top, const Lane *lane, const int64_t *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < top->key_words; i += 2)
        hash = holo_hash_word(hash ^ (uint64_t)key[i + 1]);
    size_t index = (hash >> 32) * (CACHE_WORDS / top->slot_words) >> 32;
    int64_t *slot = lane->slots + index * top->slot_words;
    for (size_t i = 0; i < top->key_words; i++)
        if (slot[i] != key[i]) {
            slot[i] = key[i];
            slot[top->key_words] = 0;
        }
    return slot + top->key_words;
}

/* The heap has the worst on top. Returns whether the row is kept. */
static bool offer(int64_t *size, int64_t capacity, int64_t word)
{
    int64_t *heap = size + 1;
    int64_t hole = 0;
    if (*size < capacity) {
        for (hole = (*size)++; hole > 0 && heap[(hole - 1) / 2] < word; hole = (hole - 1) / 2)
            heap[hole] = heap[(hole - 1) / 2];
    } else if (word > heap[0]) {
        return false;
    } else {
        for (int64_t child = 1; child < capacity; child = 2 * hole + 1) {
            child += child + 1 < capacity && heap[child] < heap[child + 1];
            if (word >= heap[child])
                break;
            heap[hole] = heap[child];
            hole = child;
        }
    }
    heap[hole] = word;
    return true;
}

static void narrow(HoloNarrower *self, HoloChunk *chunk, int index)
{
    const GroupTop *top = (GroupTop *)self;
    Lane *lane = holo_lane(top->run, &top->lanes, index);
    uint32_t count = chunk->rows.count;
    lane->seen += count;
    if (lane->seen < IDLE_ROWS || (lane->seen > TRIAL_ROWS && lane->dropped < lane->seen / 4))
        return;
    const int64_t *partitions = partitions_of(top, lane, chunk);
    const int64_t *standings = partitions != NULL ? standings_of(top, chunk) : NULL;
    if (standings == NULL)
        return;
    if (lane->slots == NULL)
        lane->slots = HOLO_ZEROS(holo_worker_arena(top->run, index), int64_t, CACHE_WORDS);

    uint64_t kept[HOLO_VECTOR_WORDS] = {0};
    for (uint32_t row = 0; row < count; row++)
        if (offer(slot_for(top, lane, partitions + row * top->key_words), top->plan->top,
                  standings[row]))
            holo_set_bit(kept, row);
    holo_selection_refine(&chunk->rows, kept);
    lane->dropped += count - chunk->rows.count;
}

HoloOperator *holo_group_top_operator(HoloOperator *source, const HoloWindowPlan *plan)
{
    const HoloPlan *sort = plan->sort;
    if (plan->top > LARGEST_HEAP || sort->sort_key_count == plan->partition_count ||
        holo_any_can_fail(sort->outputs) ||
        holo_expr_type(sort->outputs.items[sort->sort_keys[plan->partition_count].column]) ==
            HOLO_BYTES)
        return source;
    GroupTop *top = HOLO_NEW(holo_worker_arena(source->run, 0), GroupTop);
    top->narrower.narrow = narrow;
    top->run = source->run;
    top->plan = plan;
    top->key_words = 2 * (size_t)plan->partition_count;
    top->slot_words = top->key_words + 1 + plan->top;
    top->lanes = holo_lanes(source->run, sizeof(Lane));
    return holo_narrowing_operator(source, &top->narrower);
}
