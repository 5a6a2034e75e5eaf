/* Aggregates that pick one of their values: the least, the greatest, or any. */
#include "core/exec/accumulator_methods.h"
#include "core/vector/decimal.h"

typedef struct Pick {
    uint64_t count;
    union {
        int64_t word;
        const HoloKeptString *string;
    };
} Pick;

static HoloValue picked(const HoloAccumulator *self, const Pick *state)
{
    return self->input_type == HOLO_BYTES ? (HoloValue){.bytes = holo_kept_bytes(state->string)}
                                          : (HoloValue){.integer = state->word};
}

HOLO_INLINE bool is_better(const HoloAccumulator *self, const Pick *state, HoloValue value)
{
    if (state->count == 0 || self->kind == HOLO_ANY_VALUE)
        return state->count == 0;
    int order = holo_value_compare(self->input_type, &self->order, value, picked(self, state));
    return order == 0 ? self->takes_ties : (order < 0) == (self->kind == HOLO_LEAST);
}

static void keep(const HoloAccumulator *self, Pick *state, HoloValue value, HoloArena *heap)
{
    if (self->input_type == HOLO_BYTES)
        state->string = holo_keep_string(value.bytes, heap);
    else
        state->word = holo_value_copy(self->input_type, value, heap).integer;
}

bool holo_accumulator_may_change(const HoloAccumulator *accumulator, const uint64_t *group,
                                 HoloZone zone)
{
    return !zone.has_bounds || accumulator->order.compare != NULL ||
           is_better(accumulator, (const Pick *)(group + accumulator->offset),
                     accumulator->kind == HOLO_LEAST ? zone.min : zone.max);
}

/* A better value is rare, so most rows store nothing. */
static void pick_int_add(const HoloAccumulator *self, const HoloGroup *groups,
                         const HoloVector *values, HoloArena *heap HOLO_UNUSED)
{
    const int64_t flip = self->kind == HOLO_LEAST ? 0 : -1;
    const int64_t *ints = values->ints;
    const size_t offset = self->offset;
    for (uint32_t row = 0, count = values->count; row < count; row++) {
        Pick *state = (Pick *)(groups[row] + offset);
        if (__builtin_expect(((ints[row] ^ flip) < (state->word ^ flip)) | (state->count == 0), 0))
            *state = (Pick){.count = 1, .word = ints[row]};
    }
}

/* Settles most rows with no call: floats that are not NaN, and small decimals of one scale. */
HOLO_INLINE bool is_plainly_no_better(const HoloAccumulator *self, const Pick *state, int64_t word)
{
    HoloValue value = {.integer = word};
    HoloValue held = {.integer = state->word};
    if (self->input_type == HOLO_FLOAT)
        return word == state->word ||
               (self->kind == HOLO_LEAST ? value.real > held.real : value.real < held.real);
    return holo_decimal_tag(word ^ state->word) == 0 && holo_decimal_is_small(word) &&
           (self->kind == HOLO_LEAST ? word >= state->word : word <= state->word);
}

HOLO_INLINE void pick_number_step(const HoloAccumulator *self, Pick *state, int64_t word,
                                  HoloArena *heap)
{
    if ((state->count == 0 || !is_plainly_no_better(self, state, word)) &&
        is_better(self, state, (HoloValue){.integer = word}))
        keep(self, state, (HoloValue){.integer = word}, heap);
}
HOLO_DEFINE_ADD(pick_number, Pick, ints)

HOLO_INLINE void pick_bytes_step(const HoloAccumulator *self, Pick *state, HoloBytes bytes,
                                 HoloArena *heap)
{
    if (is_better(self, state, (HoloValue){.bytes = bytes}))
        keep(self, state, (HoloValue){.bytes = bytes}, heap);
}
HOLO_DEFINE_ADD(pick_bytes, Pick, bytes)
HOLO_DEFINE_ADD_TO_ONE(pick_bytes, Pick, bytes)

static int64_t best_bound(const HoloAccumulator *self, const HoloVector *values)
{
    return self->kind == HOLO_LEAST ? values->min : values->max;
}

static void pick_word_add_to_one(const HoloAccumulator *self, void *stored,
                                 const HoloVector *values, HoloArena *heap)
{
    Pick *state = stored;
    if (values->has_range &&
        !is_better(self, state, (HoloValue){.integer = best_bound(self, values)}))
        return;
    HoloVector measured = *values;
    holo_vector_measure(&measured);
    for (uint32_t row = 0; row < (measured.has_range ? 1 : measured.count); row++) {
        pick_number_step(self, state,
                         measured.has_range ? best_bound(self, &measured) : measured.ints[row],
                         heap);
        state->count++;
    }
}

static void pick_combine(const HoloAccumulator *self, void *into, const void *from,
                         HoloArena *heap HOLO_UNUSED)
{
    if (is_better(self, into, picked(self, from)))
        ((Pick *)into)->word = ((const Pick *)from)->word;
}

static HoloValue pick_result(const HoloAccumulator *self, const void *state,
                             HoloArena *arena HOLO_UNUSED)
{
    return picked(self, state);
}

static void pick_relocate(const HoloAccumulator *self, void *state, HoloArena *heap)
{
    keep(self, state, picked(self, state), heap);
}

const HoloAccumulatorMethods holo_pick_int_methods = {
    sizeof(Pick), pick_int_add, pick_word_add_to_one, pick_combine, pick_result, NULL};
const HoloAccumulatorMethods holo_pick_number_methods = {
    sizeof(Pick), pick_number_add, pick_word_add_to_one, pick_combine, pick_result, pick_relocate};
const HoloAccumulatorMethods holo_pick_bytes_methods = {
    sizeof(Pick), pick_bytes_add, pick_bytes_add_to_one, pick_combine, pick_result, pick_relocate};
