/* Values are read from their tape as often as need be, so only a result must fit in memory. */
#include "core/exec/collect.h"

#include <math.h>

#include "core/base/threads.h"

/* As long as PostgreSQL lets a value be. */
#define LONGEST_STRING (((size_t)1 << 30) - 8)

typedef struct Collector {
    const HoloWindowFunction *function;
    HoloTape *values;
    HoloTape *seconds;
    HoloType type; /* of the values */
    const HoloFrames *frames;
    uint32_t index; /* of the frame at hand */
    HoloArena *arena;
    HoloArena scratch;
} Collector;

/* A way through the rows of that frame. */
typedef struct Walk {
    int part;
    uint32_t next;
} Walk;

static inline bool next_row(const Collector *collector, Walk *walk, uint32_t *row)
{
    for (; walk->part < collector->frames->part_count; walk->part++) {
        HoloSpan span = collector->frames->parts[walk->part][collector->index];
        *row = HOLO_MAX(walk->next, span.start);
        if (*row < span.end) {
            walk->next = *row + 1;
            return true;
        }
    }
    return false;
}

/* For a row that is not NULL. */
static bool is_repeat(const Collector *collector, uint32_t row, HoloValue value)
{
    HoloValue before;
    if (!collector->function->drops_repeats ||
        row == collector->frames->parts[0][collector->index].start ||
        !holo_tape_value(collector->values, row - 1, &before))
        return false;
    return collector->type == HOLO_BYTES ? holo_bytes_equal(before.bytes, value.bytes)
                                         : before.integer == value.integer;
}

/* Finds the length, and writes the strings if `to` is not NULL. False if there are none. */
static bool join_strings(const Collector *collector, char *to, size_t *length)
{
    bool has_any = false;
    *length = 0;
    uint32_t row;
    for (Walk walk = {0}; next_row(collector, &walk, &row);) {
        HoloValue string;
        HoloValue delimiter;
        bool has_string = holo_tape_value(collector->values, row, &string);
        if (!holo_tape_value(collector->seconds, row, &delimiter) || !has_any)
            delimiter.bytes = holo_empty_bytes;
        if (!has_string || is_repeat(collector, row, string))
            continue;
        if (to != NULL) {
            memcpy(to + *length, delimiter.bytes.data, delimiter.bytes.length);
            memcpy(to + *length + delimiter.bytes.length, string.bytes.data, string.bytes.length);
        }
        *length += delimiter.bytes.length + string.bytes.length;
        has_any = true;
    }
    return has_any;
}

static bool concatenate(const Collector *collector, HoloBytes *result)
{
    if (!join_strings(collector, NULL, &result->length))
        return false;
    if (result->length > LONGEST_STRING)
        holo_raise(HOLO_LIMIT_EXCEEDED, "the result of string_agg would be longer than 1 GB");
    char *text = holo_alloc_aligned(collector->arena, result->length, 1);
    result->data = text;
    return join_strings(collector, text, &result->length);
}

/* A flat vector to fill, in the scratch arena. */
static HoloVector make_room(Collector *collector, uint32_t count)
{
    return (HoloVector){
        .type = collector->type,
        .count = count,
        .nulls = HOLO_ZEROS(&collector->scratch, uint64_t, holo_words(count)),
        .values = holo_alloc(&collector->scratch, holo_type_width(collector->type) * count)};
}

/* `value` is NULL for SQL's NULL. */
static void put(Collector *collector, HoloVector *room, uint32_t index, const HoloValue *value)
{
    if (value == NULL)
        holo_set_bit((uint64_t *)room->nulls, index);
    else
        holo_store_value(room->type, (void *)room->values, index,
                         holo_value_copy(room->type, *value, &collector->scratch));
}

/* Counts the elements, and puts them in `room` if that is not NULL. */
static uint32_t list_elements(Collector *collector, HoloVector *room)
{
    uint32_t count = 0;
    bool has_null = false;
    uint32_t row;
    for (Walk walk = {0}; next_row(collector, &walk, &row);) {
        HoloValue value;
        if (collector->seconds != NULL && !holo_tape_value(collector->seconds, row, &value))
            continue;
        bool is_null = !holo_tape_value(collector->values, row, &value);
        if (is_null ? has_null && collector->function->drops_repeats
                    : is_repeat(collector, row, value))
            continue;
        has_null |= is_null;
        if (room != NULL)
            put(collector, room, count, is_null ? NULL : &value);
        count++;
    }
    return count;
}

static bool pack(Collector *collector, HoloBytes *result)
{
    bool takes_all = collector->seconds == NULL && !collector->function->drops_repeats;
    HoloVector room =
        make_room(collector, takes_all ? holo_frame_size(collector->frames, collector->index)
                                       : list_elements(collector, NULL));
    if (list_elements(collector, &room) == 0)
        return false;
    *result = holo_array_pack(collector->function->elements, &room, NULL, collector->arena);
    return true;
}

static bool is_null_at(const Collector *collector, uint32_t row)
{
    return !holo_tape_value(collector->values, row, &(HoloValue){0});
}

/* The frame without its NULLs, which sorting has put at one end. */
static HoloSpan sorted_values(const Collector *collector)
{
    HoloSpan span = collector->frames->parts[0][collector->index];
    bool starts_null = is_null_at(collector, span.start);
    if (starts_null == is_null_at(collector, span.end - 1))
        return starts_null ? (HoloSpan){0} : span;
    uint32_t low = span.start;
    uint32_t high = span.end - 1;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(is_null_at(collector, middle) == starts_null ? &low : &high) = middle;
    }
    return starts_null ? (HoloSpan){high, span.end} : (HoloSpan){span.start, high};
}

static HoloValue value_at(const Collector *collector, uint32_t row)
{
    HoloValue value;
    holo_tape_value(collector->values, row, &value);
    return value;
}

/* The first value of the first of the longest runs. */
static HoloValue mode_of(const Collector *collector, HoloSpan values)
{
    HoloSpan best = {values.start, values.start + 1};
    for (uint32_t start = values.start, row = start + 1; row < values.end; row++) {
        HoloValue before = value_at(collector, row - 1);
        if (holo_value_compare(collector->type, &collector->function->order, before,
                               value_at(collector, row)) != 0)
            start = row;
        else if (row + 1 - start > best.end - best.start)
            best = (HoloSpan){start, row + 1};
    }
    return value_at(collector, best.start);
}

static HoloValue percentile_of(Collector *collector, HoloSpan values, double fraction)
{
    uint32_t count = values.end - values.start;
    if (collector->function->kind == HOLO_DISCRETE_PERCENTILE) {
        uint32_t rank = (uint32_t)ceil(fraction * count);
        return value_at(collector, values.start + HOLO_MAX(rank, 1) - 1);
    }
    double place = fraction * (count - 1);
    double share = place - floor(place);
    uint32_t row = values.start + (uint32_t)place;
    HoloValue below = value_at(collector, row);
    return share == 0 ? below
                      : collector->function->blend(below, value_at(collector, row + 1), share,
                                                   &collector->scratch);
}

static HoloBytes percentiles_of(Collector *collector, HoloSpan values)
{
    const HoloWindowFunction *function = collector->function;
    holo_check_constants(function);
    HoloVector room = make_room(collector, function->fractions.count);
    for (uint32_t i = 0; i < room.count; i++) {
        bool is_null = holo_vector_is_null(&function->fractions, i);
        HoloValue value =
            percentile_of(collector, values, is_null ? 0 : function->fractions.floats[i]);
        put(collector, &room, i, is_null ? NULL : &value);
    }
    return holo_array_pack(function->elements, &room, function->shape, collector->arena);
}

/* False if the result is NULL. */
static bool collect(Collector *collector, HoloValue *result)
{
    const HoloWindowFunction *function = collector->function;
    if (collector->scratch.size > 0)
        holo_arena_reset(&collector->scratch);
    if (function->kind == HOLO_CONCATENATION)
        return concatenate(collector, &result->bytes);
    if (function->kind == HOLO_PACKED_VALUES)
        return pack(collector, &result->bytes);
    HoloSpan values = sorted_values(collector);
    if (values.start == values.end)
        return false;
    if (function->elements != NULL)
        result->bytes = percentiles_of(collector, values);
    else
        *result =
            holo_value_copy(collector->type,
                            function->kind == HOLO_MODE
                                ? mode_of(collector, values)
                                : percentile_of(collector, values, function->fractions.floats[0]),
                            collector->arena);
    return true;
}

HoloVector holo_collect(const HoloWindowFunction *function, HoloTape *values, HoloTape *seconds,
                        const HoloFrames *frames, HoloArena *arena)
{
    Collector collector = {function, values, seconds, values->expr->type,
                           frames,   0,      arena,   holo_arena(arena->memory)};
    HoloType type = function->elements != NULL ? HOLO_BYTES : collector.type;
    void *elements = holo_alloc(arena, holo_type_width(type) * frames->count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    HoloVector results = {.type = type, .count = frames->count, .values = elements};
    HoloValue result = {0};
    bool has_result = false;
    for (uint32_t i = 0; i < frames->count; i++) {
        collector.index = i;
        if (function->is_once && frames->first_row + i != frames->parts[0][i].start)
            has_result = false;
        else if (!holo_frame_repeats(frames, i))
            has_result = collect(&collector, &result);
        holo_store_value(type, elements, i, has_result ? result : holo_blank_value(type));
        if (!has_result) {
            holo_set_bit(nulls, i);
            results.nulls = nulls;
        }
    }
    holo_arena_free(&collector.scratch);
    return results;
}
