/*
 * A pattern is segments between % signs. Each has a fixed number of characters, so the leftmost
 * place for each in turn is as good as any, and nothing is ever tried twice.
 */
#include "core/expr/like.h"

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"

/* Literal text, then some _ signs. */
typedef struct Step {
    HoloBytes literal;
    size_t skipped;
} Step;

/* All but the first start with a literal, unless they are empty. */
typedef struct Segment {
    Step *steps;
    size_t step_count;
    size_t characters;
} Segment;

struct HoloLike {
    HoloLikeOptions options;
    Segment *segments;
    size_t segment_count;
    HoloBytes needle; /* the longest literal that may lie anywhere */
};

static bool is_empty(const Segment *segment)
{
    return segment->characters == 0;
}

/* Returns the new segment's first step. */
static Step *open_segment(HoloLike *like, Step *step, const char *literal)
{
    *step = (Step){{literal, 0}, 0};
    like->segments[like->segment_count++] = (Segment){step, 1, 0};
    return step;
}

/* "%_" means the same as "_%". */
static void add_skip(HoloLike *like)
{
    Segment *segment = &like->segments[like->segment_count - 1];
    if (is_empty(segment) && like->segment_count > 1)
        segment--;
    segment->steps[segment->step_count - 1].skipped++;
    segment->characters++;
}

static void choose_needle(HoloLike *like)
{
    for (size_t i = 1; i + 1 < like->segment_count; i++)
        if (like->segments[i].steps[0].literal.length > like->needle.length)
            like->needle = like->segments[i].steps[0].literal;
}

const HoloLike *holo_like_compile(HoloBytes pattern, HoloLikeOptions options, HoloArena *arena)
{
    size_t most_steps = 2;
    for (size_t at = 0; at < pattern.length; at++)
        most_steps += pattern.data[at] == '%' || pattern.data[at] == '_';
    HoloLike *like = HOLO_NEW(arena, HoloLike);
    *like = (HoloLike){options, HOLO_ARRAY(arena, Segment, most_steps), 0, holo_empty_bytes};
    char *literals = holo_alloc(arena, pattern.length);
    Step *step = open_segment(like, HOLO_ARRAY(arena, Step, most_steps), literals);

    for (size_t at = 0; at < pattern.length; at++) {
        Segment *segment = &like->segments[like->segment_count - 1];
        int sign = options.is_prefix ? 0 : pattern.data[at];
        if (sign == '%') {
            if (!is_empty(segment) || like->segment_count == 1)
                step = open_segment(like, step + 1, literals);
        } else if (sign == '_') {
            add_skip(like);
        } else if (sign == '\\' && ++at == pattern.length) {
            return NULL;
        } else {
            if (step->skipped != 0) {
                *++step = (Step){{literals, 0}, 0};
                segment->step_count++;
            }
            *literals++ = pattern.data[at];
            step->literal.length++;
            segment->characters += !options.is_utf8 || !holo_continues_character(pattern.data[at]);
        }
    }
    if (options.is_prefix)
        open_segment(like, step + 1, literals);
    choose_needle(like);
    return like;
}

static bool has_at(HoloBytes text, size_t at, HoloBytes literal)
{
    return literal.length <= text.length - at &&
           memcmp(text.data + at, literal.data, literal.length) == 0;
}

/* Returns where the segment ends if it starts at `at`, or HOLO_NOT_FOUND. */
static size_t match_at(const HoloLike *like, const Segment *segment, HoloBytes text, size_t at)
{
    for (const Step *step = segment->steps; step < segment->steps + segment->step_count; step++) {
        if (!has_at(text, at, step->literal))
            return HOLO_NOT_FOUND;
        at += step->literal.length;
        if (step->skipped != 0)
            at = like->options.is_utf8 ? holo_skip_characters(text, at, step->skipped)
                                       : at + step->skipped;
        if (at > text.length)
            return HOLO_NOT_FOUND;
    }
    return at;
}

/* Returns where the segment's first occurrence from `at` on ends, or HOLO_NOT_FOUND. */
HOLO_INLINE size_t match_from(const HoloLike *like, const Segment *segment, HoloBytes text,
                              size_t at)
{
    HoloBytes literal = segment->steps[0].literal;
    for (uint8_t tries = 1; (at = holo_search(text, at, literal)) != HOLO_NOT_FOUND; at++) {
        size_t end = segment->steps[0].skipped == 0 ? at + literal.length
                                                    : match_at(like, segment, text, at);
        if (end != HOLO_NOT_FOUND)
            return end;
        if (++tries == 0)
            holo_poll();
    }
    return HOLO_NOT_FOUND;
}

HOLO_INLINE bool matches(const HoloLike *like, HoloBytes text)
{
    const Segment *first = like->segments;
    const Segment *last = first + like->segment_count - 1;
    size_t at = is_empty(first) ? 0 : match_at(like, first, text, 0);
    if (first == last)
        return at == text.length;
    for (const Segment *segment = first + 1; segment < last && at != HOLO_NOT_FOUND; segment++)
        at = match_from(like, segment, text, at);
    if (at == HOLO_NOT_FOUND || is_empty(last))
        return at != HOLO_NOT_FOUND;

    size_t start = like->options.is_utf8 ? holo_last_characters(text, last->characters)
                                         : text.length - last->characters;
    return start >= at && start <= text.length && match_at(like, last, text, start) == text.length;
}

/* Texts often lie end to end, and then one search passes over all that lack the needle. */
static void match_texts(HoloCall *call, const HoloLike *like, const HoloBytes *texts)
{
    for (uint32_t row = 0; row < call->count;) {
        uint32_t count;
        HoloBytes stretch = holo_stretch_of(texts + row, call->count - row, &count);
        const char *end = stretch.data + stretch.length;
        uint32_t after = row + count;
        while (row < after) {
            HoloBytes rest = {texts[row].data, (size_t)(end - texts[row].data)};
            size_t found = holo_search(rest, 0, like->needle);
            if (found == HOLO_NOT_FOUND)
                break;
            while (texts[row].data + texts[row].length < rest.data + found + like->needle.length &&
                   row + 1 < after)
                row++;
            holo_poll_for(texts[row].length);
            holo_mark(call, row, matches(like, texts[row]));
            row++;
        }
        row = after;
    }
}

static void match_all(HoloCall *call)
{
    const HoloLike *like = call->expr->prepared;
    const HoloBytes *texts = call->arguments[0].bytes;
    if (like->options.lower != NULL) {
        HoloBytes *lowered = HOLO_ARRAY(call->arena, HoloBytes, call->count);
        holo_change_cases(call, like->options.lower, lowered);
        texts = lowered;
    }
    match_texts(call, like, texts);
    if (call->expr->variant != 0)
        holo_invert_marks(call);
}

static unsigned judge_prefix(const HoloExpr *expr, const HoloZone *zone, HoloZones *filters)
{
    (void)filters;
    const HoloLike *like = expr->prepared;
    if (like->options.lower != NULL || !zone->has_bounds)
        return HOLO_TRUE | HOLO_FALSE;
    const Step *first = like->segments[0].steps;
    HoloBytes prefix = first->literal;
    bool starts_min = has_at(zone->min.bytes, 0, prefix);
    if (holo_bytes_compare(zone->max.bytes, prefix) < 0 ||
        (!starts_min && holo_bytes_compare(zone->min.bytes, prefix) > 0))
        return expr->variant != 0 ? HOLO_TRUE : HOLO_FALSE;
    bool needs_no_more =
        like->segment_count == 2 && first->skipped == 0 && is_empty(&like->segments[1]);
    if (needs_no_more && starts_min && has_at(zone->max.bytes, 0, prefix))
        return expr->variant != 0 ? HOLO_FALSE : HOLO_TRUE;
    return HOLO_TRUE | HOLO_FALSE;
}

const HoloKernel holo_like_kernel = {
    .run = match_all, .judge = judge_prefix, .cost = 10, .is_predicate = true};
