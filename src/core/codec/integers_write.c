/* Plans each promising cascade in full, and writes the cheapest. */
#include "core/base/simd.h"
#include "core/codec/integers.h"

#define SAMPLES 32
#define FEW_VALUES 16

typedef struct Plan {
    HoloEncoding encoding;
    size_t cost;           /* its bytes, and a charge for the time that decoding takes */
    const int64_t *values; /* what `frame` packs */
    uint32_t count;
    HoloFrame frame;
    int64_t start; /* of the deltas or of the count */
    HoloSelection marks;
    const struct Plan *rest;
} Plan;

/* Values to plan for, and what is known of them. */
typedef struct Subject {
    const int64_t *values;
    uint32_t count;
    HoloRange range;
    HoloFrame frame;
    HoloEncodings allowed;
    unsigned depth;
    HoloArena *arena;
} Subject;

// NOLINTBEGIN(misc-no-recursion): HOLO_CASCADE_DEPTH bounds it
static const Plan *plan_values(Subject subject);

static Plan *new_plan(const Subject *subject, HoloEncoding encoding)
{
    Plan *plan = HOLO_ARRAY(subject->arena, Plan, 1);
    plan->encoding = encoding;
    plan->count = subject->count;
    /* Another pass over the values must save half a bit on each. */
    plan->cost = encoding == HOLO_PACKED ? 0 : 4 + subject->count / 16;
    return plan;
}

static void plan_rest(const Subject *subject, Plan *plan, const int64_t *values, uint32_t count,
                      HoloEncodings allowed)
{
    plan->rest = plan_values((Subject){
        .values = values,
        .count = count,
        .allowed = subject->allowed & allowed & ~HOLO_USES(plan->encoding),
        .depth = subject->depth + 1,
        .arena = subject->arena,
    });
    plan->cost += plan->rest->cost;
}

static void plan_marked(const Subject *subject, Plan *plan, HoloEncodings allowed)
{
    int64_t *marked = HOLO_ARRAY(subject->arena, int64_t, subject->count);
    holo_compress_64(&plan->marks, subject->values, marked);
    plan->cost += holo_marks_size(plan->marks.count, subject->count);
    plan_rest(subject, plan, marked, plan->marks.count, allowed);
}

static void mark_outside(const int64_t *values, uint32_t count, HoloRange range,
                         HoloSelection *marks)
{
    holo_select_none(marks, count);
    holo_mark_between(values, count, range.min, range.max, marks->bits);
    holo_selection_recount(marks);
    holo_marks_invert(marks);
}

HOLO_INLINE void subtract_body(const int64_t *values, uint32_t count, int64_t *restrict deltas)
{
    for (size_t index = 1; index < count; index++)
        deltas[index] = (int64_t)((uint64_t)values[index] - (uint64_t)values[index - 1]);
}
HOLO_DISPATCH(void, subtract, (const int64_t *values, uint32_t count, int64_t *restrict deltas),
              (values, count, deltas))

static const Plan *plan_runs(const Subject *subject, int64_t *deltas)
{
    Plan *plan = new_plan(subject, HOLO_RUNS);
    deltas[0] = 1;
    mark_outside(deltas, subject->count, (HoloRange){0, 0}, &plan->marks);
    if (plan->marks.count > subject->count / 8 * 7)
        return NULL;
    plan_marked(subject, plan, subject->allowed);
    return plan;
}

static const Plan *plan_delta(const Subject *subject, int64_t *deltas)
{
    Plan *plan = new_plan(subject, HOLO_DELTA);
    /* The first row gets a typical delta, from a start that is made to fit. */
    deltas[0] = deltas[1];
    plan->start = (int64_t)((uint64_t)subject->values[0] - (uint64_t)deltas[0]);
    plan->cost += sizeof plan->start;
    plan_rest(subject, plan, deltas, subject->count, HOLO_USES(HOLO_PATCHED));
    return plan;
}

/* Going backward from the largest value finds the longest count that ends in it. */
static const Plan *plan_counted(const Subject *subject)
{
    Plan *plan = new_plan(subject, HOLO_COUNTED);
    uint8_t breaks[HOLO_VECTOR_ROWS];
    uint64_t expected = (uint64_t)subject->range.max;
    for (uint32_t index = subject->count; index-- > 0;) {
        bool counts = (uint64_t)subject->values[index] == expected;
        breaks[index] = !counts;
        expected -= counts;
    }
    plan->start = (int64_t)(expected + 1);
    holo_select_none(&plan->marks, subject->count);
    holo_mark_flags(breaks, subject->count, plan->marks.bits);
    holo_selection_recount(&plan->marks);
    if (plan->marks.count == 0 || plan->marks.count > subject->count / 8 * 7)
        return NULL;
    plan_marked(subject, plan, HOLO_USES(HOLO_PATCHED));
    return plan;
}

/* Sorts by counting smaller values, which takes no branches. The odd stride avoids any period. */
HOLO_INLINE void sort_sample_body(const int64_t *values, uint32_t count, int64_t *sorted)
{
    int64_t sample[SAMPLES];
    for (uint32_t index = 0; index < SAMPLES; index++) {
        sample[index] = values[(uint64_t)(uint32_t)((index + 1) * 0x9E3779B1U) * count >> 32];
        sorted[index] = INT64_MIN;
    }
    for (uint32_t index = 0; index < SAMPLES; index++) {
        int64_t smaller = 0;
#pragma GCC unroll 1
        for (uint32_t other = 0; other < SAMPLES; other++)
            smaller += sample[other] < sample[index];
        sorted[smaller] = sample[index];
    }
    for (uint32_t index = 1; index < SAMPLES; index++)
        sorted[index] = HOLO_MAX(sorted[index], sorted[index - 1]);
}
HOLO_DISPATCH(void, sort_sample, (const int64_t *values, uint32_t count, int64_t *sorted),
              (values, count, sorted))

static uint64_t span_of(HoloRange range)
{
    return (uint64_t)range.max - (uint64_t)range.min;
}

static unsigned width_of(const Subject *subject, HoloRange range)
{
    return holo_bit_width(span_of(range) / subject->frame.step);
}

static size_t patched_size(const Subject *subject, unsigned width, uint32_t exceptions)
{
    size_t bits = (size_t)width * subject->count + (size_t)subject->frame.width * exceptions;
    return bits / 8 + holo_marks_size(exceptions, subject->count);
}

/* The range that a sample suggests for the narrow values. */
static HoloRange find_core(const Subject *subject)
{
    static const uint32_t left_out[] = {0, 1, 2, 4, 8, 12, 16, 20, 24, 27};
    int64_t sorted[SAMPLES];
    sort_sample(subject->values, subject->count, sorted);
    HoloRange best = subject->range;
    size_t best_size = SIZE_MAX;
    for (size_t choice = 0; choice < sizeof left_out / sizeof *left_out; choice++) {
        uint32_t out = left_out[choice];
        HoloRange core = subject->range;
        for (uint32_t first = 0; first <= out; first++) {
            HoloRange range = {sorted[first], sorted[first + SAMPLES - 1 - out]};
            core = span_of(range) < span_of(core) ? range : core;
        }
        size_t size = patched_size(subject, width_of(subject, core),
                                   (2 * out + 1) * subject->count / (2 * SAMPLES));
        if (size < best_size) {
            best = core;
            best_size = size;
        }
    }
    return best;
}

/* All that `width` bits can hold around the core. The width is less than the frame's. */
static HoloRange widen(const Subject *subject, HoloRange core, unsigned width)
{
    uint64_t step = subject->frame.step;
    uint64_t room = (UINT64_C(1) << width) - 1 - span_of(core) / step;
    uint64_t below = span_of((HoloRange){subject->range.min, core.min}) / step;
    uint64_t above = span_of((HoloRange){core.max, subject->range.max}) / step;
    uint64_t down = HOLO_MIN(below, room - HOLO_MIN(above, room - room / 3));
    uint64_t up = HOLO_MIN(above, room - down);
    return (HoloRange){(int64_t)((uint64_t)core.min - down * step),
                       (int64_t)((uint64_t)core.max + up * step)};
}

static const Plan *plan_patched(const Subject *subject)
{
    HoloRange core = find_core(subject);
    Plan *plan = NULL;
    size_t best_size = holo_packed_size(subject->frame, subject->count) / 16 * 15;
    unsigned least = width_of(subject, core);
    for (unsigned width = least; width < HOLO_MIN(least + 3, subject->frame.width); width++) {
        HoloSelection marks;
        mark_outside(subject->values, subject->count, widen(subject, core, width), &marks);
        size_t size = patched_size(subject, width, marks.count);
        if (size >= best_size || marks.count == 0)
            continue;
        best_size = size;
        plan = new_plan(subject, HOLO_PATCHED);
        plan->marks = marks;
    }
    if (plan == NULL)
        return NULL;

    int64_t *narrow = HOLO_ARRAY(subject->arena, int64_t, subject->count);
    memcpy(narrow, subject->values, subject->count * sizeof *narrow);
    HOLO_FOR_EACH_BIT (row, plan->marks.bits, holo_words(subject->count))
        narrow[row] = core.min;
    plan->values = narrow;
    plan->frame = holo_find_frame(narrow, subject->count, holo_find_range(narrow, subject->count));
    plan->cost += holo_packed_size(plan->frame, subject->count);
    plan_marked(subject, plan, HOLO_USES(HOLO_COUNTED) | HOLO_USES(HOLO_RUNS));
    return plan;
}

static const Plan *cheaper(const Plan *best, const Plan *other)
{
    return other != NULL && other->cost < best->cost ? other : best;
}

static const Plan *plan_values(Subject subject)
{
    subject.range = holo_find_range(subject.values, subject.count);
    subject.frame = holo_find_frame(subject.values, subject.count, subject.range);
    Plan *packed = new_plan(&subject, HOLO_PACKED);
    packed->values = subject.values;
    packed->frame = subject.frame;
    packed->cost = holo_packed_size(subject.frame, subject.count);
    if (subject.frame.width == 0 || subject.count < FEW_VALUES ||
        subject.depth == HOLO_CASCADE_DEPTH)
        return packed;

    const Plan *best = packed;
    if (subject.allowed & HOLO_USES(HOLO_PATCHED))
        best = cheaper(best, plan_patched(&subject));
    if (subject.allowed & HOLO_USES(HOLO_COUNTED))
        best = cheaper(best, plan_counted(&subject));
    if (subject.frame.width == 1 && best != packed)
        return best;
    if ((subject.allowed & (HOLO_USES(HOLO_RUNS) | HOLO_USES(HOLO_DELTA))) == 0)
        return best;
    int64_t *deltas = HOLO_ARRAY(subject.arena, int64_t, subject.count);
    subtract(subject.values, subject.count, deltas);
    if (subject.allowed & HOLO_USES(HOLO_RUNS))
        best = cheaper(best, plan_runs(&subject, deltas));
    /* Deltas below runs were planned with the runs, and decode faster there. */
    if (subject.allowed & HOLO_USES(HOLO_DELTA) && best->encoding != HOLO_RUNS &&
        subject.frame.width > 2)
        best = cheaper(best, plan_delta(&subject, deltas));
    return best;
}
// NOLINTEND(misc-no-recursion)

HoloEncodings holo_integers_write(HoloOutput *output, const int64_t *values, uint32_t count,
                                  HoloEncodings allowed, HoloArena *scratch)
{
    holo_arena_reset(scratch);
    const Plan *plan = plan_values(
        (Subject){.values = values, .count = count, .allowed = allowed, .arena = scratch});
    for (HoloEncodings used = 0;; plan = plan->rest) {
        used |= HOLO_USES(plan->encoding);
        holo_put_byte(output, plan->encoding);
        if (plan->encoding == HOLO_PACKED || plan->encoding == HOLO_PATCHED)
            holo_pack(output, plan->frame, plan->values, plan->count);
        if (plan->encoding == HOLO_PACKED)
            return used;
        if (plan->encoding == HOLO_DELTA || plan->encoding == HOLO_COUNTED)
            holo_put_signed(output, plan->start);
        if (plan->encoding != HOLO_DELTA)
            holo_marks_write(output, &plan->marks);
    }
}
