/*
 * NULLs are dropped first, so that a frame is a stretch of an array. An exact sum is that of a
 * stored suffix and a running total, and an extreme is the head of a queue of candidates: both take
 * constant time a row. Floats are added anew whenever the start moves, which is how PostgreSQL
 * rounds them.
 */
#include "core/exec/sliding.h"

#include <math.h>

#include "core/base/threads.h"
#include "core/exec/accumulator.h"

/* As long as PostgreSQL lets a value be. */
#define LONGEST_STRING (((size_t)1 << 30) - 8)

struct HoloSliding {
    const HoloWindowFunction *function;
    HoloArena *arena;
    HoloVector values;
    const uint64_t *absent;
    uint32_t *before; /* how many values precede each row; NULL if no row is NULL */
    uint32_t end;     /* of the values taken */

    HoloAccumulator accumulator;
    HoloGroup total; /* of the values from `middle` to `end` */
    uint32_t middle;
    uint64_t *suffixes; /* state i is of the i + 1 values before `middle` */
    size_t suffix_capacity;

    uint32_t *candidates; /* each better than all that follow it */
    uint32_t head;
    uint32_t tail;
};

static bool is_extreme(const HoloSliding *sliding)
{
    return sliding->function->aggregate >= HOLO_LEAST;
}

static void drop_nulls(HoloSliding *sliding, const HoloVector *values)
{
    void *kept = holo_alloc(sliding->arena, holo_type_width(values->type) * values->count);
    sliding->before = HOLO_ARRAY(sliding->arena, uint32_t, (size_t)values->count + 1);
    uint32_t count = 0;
    for (uint32_t row = 0; row < values->count; row++) {
        sliding->before[row] = count;
        holo_store_value(values->type, kept, count, holo_vector_value(values, row));
        count += !holo_bit(values->nulls, row);
    }
    sliding->before[values->count] = count;
    sliding->values = (HoloVector){.type = values->type, .count = count, .values = kept};
}

HoloSliding *holo_sliding_create(const HoloWindowFunction *function, const HoloVector *values,
                                 const uint64_t *absent, HoloArena *arena)
{
    HoloSliding *sliding = HOLO_NEW(arena, HoloSliding);
    sliding->absent = absent;
    sliding->function = function;
    sliding->arena = arena;
    if (values != NULL && values->nulls != NULL && function->packer == NULL)
        drop_nulls(sliding, values);
    else if (values != NULL)
        sliding->values = *values;
    if (is_extreme(sliding)) {
        sliding->candidates = HOLO_ARRAY(arena, uint32_t, sliding->values.count);
    } else if (function->kind == HOLO_FRAME_AGGREGATE) {
        sliding->accumulator =
            holo_accumulator(function->aggregate, sliding->values.type, function->order, 0);
        sliding->total = HOLO_ZEROS(arena, uint64_t, sliding->accumulator.words);
    }
    return sliding;
}

static HoloFrame values_in(const HoloSliding *sliding, HoloFrame rows)
{
    return sliding->before == NULL
               ? rows
               : (HoloFrame){sliding->before[rows.start], sliding->before[rows.end]};
}

static void add_values(const HoloSliding *sliding, HoloGroup state, uint32_t start, uint32_t end)
{
    HoloVector part = sliding->values;
    for (; start < end; start += part.count) {
        part.count = HOLO_MIN(end - start, HOLO_VECTOR_ROWS);
        part.values = (const char *)sliding->values.values + start * holo_type_width(part.type);
        holo_accumulate_one(&sliding->accumulator, state, &part, sliding->arena);
        if (part.count == HOLO_VECTOR_ROWS)
            holo_poll();
    }
}

static void store_suffixes(HoloSliding *sliding, uint32_t count)
{
    size_t words = sliding->accumulator.words;
    if (count > sliding->suffix_capacity) {
        sliding->suffix_capacity = HOLO_MAX(count, 2 * sliding->suffix_capacity);
        sliding->suffixes = HOLO_ARRAY(sliding->arena, uint64_t, sliding->suffix_capacity * words);
    }
    memset(sliding->suffixes, 0, words * sizeof(uint64_t));
    for (uint32_t i = 0; i < count; i++) {
        HoloGroup state = sliding->suffixes + i * words;
        if (i > 0)
            memcpy(state, state - words, words * sizeof *state);
        add_values(sliding, state, sliding->end - i - 1, sliding->end - i);
        if (i % HOLO_VECTOR_ROWS == HOLO_VECTOR_ROWS - 1)
            holo_poll();
    }
}

static void sum_frame(HoloSliding *sliding, HoloFrame frame, HoloGroup state)
{
    size_t words = sliding->accumulator.words;
    if (frame.start > sliding->middle) {
        if (frame.start < sliding->end && sliding->values.type != HOLO_FLOAT)
            store_suffixes(sliding, sliding->end - frame.start);
        else
            sliding->end = frame.start;
        sliding->middle = sliding->end;
        memset(sliding->total, 0, words * sizeof *state);
    }
    add_values(sliding, sliding->total, sliding->end, frame.end);
    sliding->end = frame.end;
    memcpy(state, sliding->total, words * sizeof *state);
    if (frame.start < sliding->middle) {
        HoloGroup suffix = sliding->suffixes + (sliding->middle - frame.start - 1) * words;
        holo_accumulator_combine(&sliding->accumulator, &state, &suffix, 1, sliding->arena);
    }
}

static HoloVector slide_sum(HoloSliding *sliding, const HoloFrame *frames, uint32_t count,
                            HoloArena *arena)
{
    size_t words = sliding->accumulator.words;
    uint64_t *states = HOLO_ARRAY(arena, uint64_t, count * words);
    HoloGroup *groups = HOLO_ARRAY(arena, HoloGroup, count);
    for (uint32_t i = 0; i < count; i++) {
        bool is_same = i > 0 && memcmp(&frames[i], &frames[i - 1], sizeof *frames) == 0;
        groups[i] = is_same ? groups[i - 1] : states + i * words;
        if (!is_same)
            sum_frame(sliding, values_in(sliding, frames[i]), groups[i]);
    }
    return holo_accumulator_results(&sliding->accumulator, groups, count, arena);
}

static bool displaces(const HoloSliding *sliding, uint32_t later, uint32_t earlier)
{
    const HoloWindowFunction *function = sliding->function;
    int order = holo_value_compare(sliding->values.type, &function->order,
                                   holo_vector_value(&sliding->values, later),
                                   holo_vector_value(&sliding->values, earlier));
    return order == 0 ? !function->prefers_first
                      : (order < 0) == (function->aggregate == HOLO_LEAST);
}

static HoloValue extreme_of(HoloSliding *sliding, HoloFrame frame)
{
    uint32_t *candidates = sliding->candidates;
    while (sliding->head < sliding->tail && candidates[sliding->head] < frame.start)
        sliding->head++;
    for (uint32_t next = HOLO_MAX(sliding->end, frame.start); next < frame.end; next++) {
        while (sliding->head < sliding->tail &&
               displaces(sliding, next, candidates[sliding->tail - 1]))
            sliding->tail--;
        candidates[sliding->tail++] = next;
        if (next % HOLO_VECTOR_ROWS == 0)
            holo_poll();
    }
    return holo_vector_value(&sliding->values, candidates[sliding->head]);
}

static bool are_same(const HoloVector *values, uint32_t left, uint32_t right)
{
    if (holo_vector_is_null(values, left) || holo_vector_is_null(values, right))
        return holo_vector_is_null(values, left) == holo_vector_is_null(values, right);
    return values->type == HOLO_BYTES ? holo_bytes_equal(values->bytes[left], values->bytes[right])
                                      : values->ints[left] == values->ints[right];
}

static bool is_repeat(const HoloSliding *sliding, HoloFrame frame, uint32_t index)
{
    return sliding->function->drops_repeats && index > frame.start &&
           are_same(&sliding->values, index - 1, index);
}

static bool pack_values(const HoloSliding *sliding, HoloFrame frame, HoloBytes *packed,
                        HoloArena *arena)
{
    const HoloWindowFunction *function = sliding->function;
    uint32_t *rows = HOLO_ARRAY(arena, uint32_t, frame.end - frame.start);
    uint32_t count = 0;
    for (uint32_t row = frame.start; row < frame.end; row++)
        if ((sliding->absent == NULL || !holo_bit(sliding->absent, row)) &&
            !(function->drops_repeats && count > 0 &&
              are_same(&sliding->values, rows[count - 1], row)))
            rows[count++] = row;
    if (count > 0)
        *packed = function->packer->pack(function->packer, &sliding->values, rows, count, arena);
    return count > 0;
}

static HoloBytes concatenate(const HoloSliding *sliding, HoloFrame frame, HoloArena *arena)
{
    const HoloBytes *strings = sliding->values.bytes;
    HoloBytes delimiter = sliding->function->constant.bytes;
    size_t length = 0;
    for (uint32_t i = frame.start; i < frame.end; i++)
        length += is_repeat(sliding, frame, i) ? 0 : delimiter.length + strings[i].length;
    if (length - delimiter.length > LONGEST_STRING)
        holo_raise(HOLO_LIMIT_EXCEEDED, "the result of string_agg would be longer than 1 GB");
    char *start = holo_alloc_aligned(arena, length, 1);
    char *next = start;
    for (uint32_t i = frame.start; i < frame.end; i++) {
        if (is_repeat(sliding, frame, i))
            continue;
        memcpy(next, delimiter.data, delimiter.length);
        memcpy(next + delimiter.length, strings[i].data, strings[i].length);
        next += delimiter.length + strings[i].length;
    }
    return (HoloBytes){start + delimiter.length, length - delimiter.length};
}

static HoloValue percentile_of(const HoloSliding *sliding, HoloFrame frame)
{
    double fraction = sliding->function->constant.real;
    uint32_t count = frame.end - frame.start;
    if (sliding->function->kind == HOLO_DISCRETE_PERCENTILE) {
        uint32_t rank = (uint32_t)ceil(fraction * count);
        return holo_vector_value(&sliding->values, frame.start + HOLO_MAX(rank, 1) - 1);
    }
    double place = fraction * (count - 1);
    double share = place - floor(place);
    const double *below = sliding->values.floats + frame.start + (uint32_t)place;
    return (HoloValue){.real = share == 0 ? below[0] : below[0] + share * (below[1] - below[0])};
}

/* False if the result is NULL. */
static bool value_of(HoloSliding *sliding, HoloFrame frame, HoloValue *value, HoloArena *arena)
{
    HoloWindowKind kind = sliding->function->kind;
    if (frame.start == frame.end || (kind != HOLO_FRAME_AGGREGATE && frame.end == sliding->end))
        return false;
    bool has_value = true;
    if (kind == HOLO_PACKED_VALUES)
        has_value = pack_values(sliding, frame, &value->bytes, arena);
    else if (kind == HOLO_CONCATENATION)
        value->bytes = concatenate(sliding, frame, arena);
    else
        *value = kind == HOLO_FRAME_AGGREGATE ? extreme_of(sliding, frame)
                                              : percentile_of(sliding, frame);
    sliding->end = frame.end;
    return has_value;
}

static HoloVector slide_values(HoloSliding *sliding, const HoloFrame *frames, uint32_t count,
                               HoloArena *arena)
{
    HoloType type = sliding->function->packer != NULL ? HOLO_BYTES : sliding->values.type;
    void *elements = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    HoloVector result = {.type = type, .count = count, .values = elements};
    for (uint32_t i = 0; i < count; i++) {
        HoloValue value = holo_blank_value(type);
        bool is_null = !value_of(sliding, values_in(sliding, frames[i]), &value, arena);
        holo_store_value(type, elements, i, value);
        if (is_null) {
            holo_set_bit(nulls, i);
            result.nulls = nulls;
        }
    }
    return result;
}

void holo_slide(HoloSliding *sliding, const HoloFrame *frames, uint32_t count, HoloVector *out,
                HoloArena *arena)
{
    int64_t *counts = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        HoloFrame frame = values_in(sliding, frames[i]);
        counts[i] = frame.end - frame.start;
    }
    out[1] = (HoloVector){.type = HOLO_INT, .count = count, .ints = counts};
    if (sliding->total == NULL)
        out[0] = slide_values(sliding, frames, count, arena);
    else if (sliding->function->aggregate != HOLO_COUNT)
        out[0] = slide_sum(sliding, frames, count, arena);
    else
        out[0] = out[1];
}
