#include "core/exec/frames.h"

#include <math.h>

HoloFramer holo_framer(const HoloWindowPlan *plan, HoloArena *arena)
{
    const HoloExpr *starts = holo_expr_column(HOLO_INT, plan->sort->outputs.count,
                                              holo_range_of_width(sizeof(int64_t)), arena);
    return (HoloFramer){.plan = plan,
                        .file_starts = holo_tape_create(starts, arena),
                        .measure = holo_tape_create(plan->measure, arena),
                        .targets = {holo_tape_create(plan->edges[0].target, arena),
                                    holo_tape_create(plan->edges[1].target, arena)}};
}

static void list_groups(HoloFramer *framer, HoloMemory *memory)
{
    const HoloStretch *stretch = framer->stretch;
    uint32_t *starts = holo_buffer_reserve(&framer->group_starts, memory,
                                           ((size_t)stretch->count + 1) * sizeof *starts, 0);
    uint32_t groups = 0;
    for (uint32_t row = 0; row < stretch->count; row++) {
        starts[groups] = row;
        groups += row == 0 || stretch->breaks[row] != 0;
    }
    starts[groups] = stretch->count;
}

void holo_framer_begin(HoloFramer *framer, const HoloStretch *stretch, HoloMemory *memory)
{
    framer->stretch = stretch;
    framer->progress = (HoloFramerProgress){.next.group = UINT32_MAX};
    if (stretch->file != NULL) {
        framer->progress.next.rows.end = stretch->count;
        framer->progress.next.groups.end = stretch->group_count;
    } else if (stretch->count > 0) {
        list_groups(framer, memory);
    } else {
        holo_buffer_free(&framer->group_starts, memory);
    }
    holo_tape_rewind(framer->file_starts, stretch,
                     stretch->file != NULL ? stretch->group_count + 1 : 0);
    holo_tape_rewind(framer->measure, stretch, stretch->count);
    for (int side = 0; side < 2; side++)
        holo_tape_rewind(framer->targets[side], stretch, stretch->count);
}

static inline uint32_t start_of_group(HoloFramer *framer, uint32_t group)
{
    if (framer->stretch->file == NULL)
        return ((const uint32_t *)framer->group_starts.data)[group];
    HoloValue start;
    holo_tape_value(framer->file_starts, group, &start);
    return (uint32_t)start.integer;
}

/* The one partition of a file is entered from the start. */
static void enter_partition(const HoloFramer *framer, HoloPlace *place)
{
    const HoloStretch *stretch = framer->stretch;
    const uint32_t *starts = framer->group_starts.data;
    uint32_t end = place->group + 1;
    while (starts[end] < stretch->count &&
           !holo_breaks_partition(framer->plan, stretch->breaks[starts[end]]))
        end++;
    place->groups = (HoloSpan){place->group, end};
    place->rows = (HoloSpan){place->row, starts[end]};
}

const HoloPlace *holo_next_places(HoloFramer *framer, uint32_t count, HoloArena *arena)
{
    HoloPlace *places = HOLO_ARRAY(arena, HoloPlace, count);
    HoloPlace place = framer->progress.next;
    for (uint32_t i = 0; i < count; i++, place.row++) {
        if (place.row == place.peers.end) {
            place.group++;
            place.peers = (HoloSpan){place.row, start_of_group(framer, place.group + 1)};
            if (place.row == place.rows.end)
                enter_partition(framer, &place);
        }
        places[i] = place;
    }
    framer->progress.next = place;
    return places;
}

static uint32_t clamp(int64_t value, HoloSpan bounds)
{
    return (uint32_t)HOLO_MIN(HOLO_MAX(value, (int64_t)bounds.start), (int64_t)bounds.end);
}

/* The value that an edge looks for. */
typedef struct Target {
    bool is_null;
    int beyond; /* 1 or -1 if it is past all integers */
    HoloValue value;
} Target;

static Target target_of(HoloFramer *framer, const HoloSortKey *key, uint32_t row, int side)
{
    const HoloFrameEdge *edge = &framer->plan->edges[side];
    Target target = {0};
    HoloValue *value = &target.value;
    target.is_null = !holo_tape_value(
        edge->kind == HOLO_EDGE_TARGET ? framer->targets[side] : framer->measure, row, value);
    if (edge->kind == HOLO_EDGE_TARGET)
        return target;
    if (framer->plan->measure->type == HOLO_INT) {
        if (__builtin_add_overflow(value->integer, edge->offset.integer, &value->integer))
            target.beyond = edge->offset.integer > 0 ? 1 : -1;
    } else if (isinf(value->real) && value->real == -edge->offset.real) {
        /* An infinite distance back from an infinity takes in every number. */
        value->real = (side == 1) != key->descending ? INFINITY : -INFINITY;
    } else {
        value->real += edge->offset.real;
    }
    return target;
}

static inline int compare_to_target(HoloFramer *framer, const HoloSortKey *key, uint32_t row,
                                    const Target *target)
{
    HoloValue value;
    int is_null = !holo_tape_value(framer->measure, row, &value);
    if (is_null || target->is_null)
        return key->nulls_first ? target->is_null - is_null : is_null - target->is_null;
    HoloType type = framer->plan->measure->type;
    int order = target->beyond != 0 ? -target->beyond
                : type == HOLO_INT  ? (value.integer > target->value.integer) -
                                         (value.integer < target->value.integer)
                                   : holo_value_compare(type, &key->order, value, target->value);
    return key->descending ? -order : order;
}

/* As in PostgreSQL it never moves back, even where adding months has made a target do so. */
static uint32_t reach_value(HoloFramer *framer, const HoloPlace *place, int side)
{
    const HoloPlan *sort = framer->plan->sort;
    const HoloSortKey *key = &sort->sort_keys[sort->sort_key_count - 1];
    Target target = target_of(framer, key, place->row, side);
    uint32_t row = HOLO_MAX(framer->progress.reached[side], place->rows.start);
    while (row < place->rows.end && compare_to_target(framer, key, row, &target) < side)
        row++;
    return framer->progress.reached[side] = row;
}

/* The frame's first row for side 0, and the row after its last for side 1. */
static inline uint32_t find_edge(HoloFramer *framer, const HoloPlace *place, int side)
{
    const HoloFrameEdge *edge = &framer->plan->edges[side];
    switch (edge->kind) {
    case HOLO_EDGE_UNBOUNDED:
        return side == 0 ? place->rows.start : place->rows.end;
    case HOLO_EDGE_ROWS:
        return clamp(place->row + edge->offset.integer + side, place->rows);
    case HOLO_EDGE_GROUPS:
        if (edge->offset.integer == 0)
            return side == 0 ? place->peers.start : place->peers.end;
        return start_of_group(framer,
                              clamp(place->group + edge->offset.integer + side, place->groups));
    default:
        return reach_value(framer, place, side);
    }
}

static void exclude(HoloExclusion exclusion, const HoloPlace *places, HoloFrames *frames,
                    HoloArena *arena)
{
    frames->part_count = exclusion == HOLO_EXCLUDE_OTHER_PEERS ? 3 : 2;
    for (int part = 1; part < frames->part_count; part++)
        frames->parts[part] = HOLO_ARRAY(arena, HoloSpan, frames->count);
    for (uint32_t i = 0; i < frames->count; i++) {
        HoloSpan whole = frames->parts[0][i];
        HoloSpan own = {places[i].row, places[i].row + 1};
        HoloSpan gap = exclusion == HOLO_EXCLUDE_ROW ? own : places[i].peers;
        frames->parts[0][i].end = clamp(gap.start, whole);
        frames->parts[1][i] = (HoloSpan){clamp(own.start, whole), clamp(own.end, whole)};
        frames->parts[frames->part_count - 1][i] = (HoloSpan){clamp(gap.end, whole), whole.end};
    }
}

HoloFrames holo_find_frames(HoloFramer *framer, const HoloPlace *places, uint32_t count,
                            HoloArena *arena)
{
    HoloFrames frames = {places[0].row, count, 1, {HOLO_ARRAY(arena, HoloSpan, count)}};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t start = find_edge(framer, &places[i], 0);
        uint32_t end = find_edge(framer, &places[i], 1);
        frames.parts[0][i] = (HoloSpan){start, HOLO_MAX(start, end)};
    }
    if (framer->plan->exclusion != HOLO_EXCLUDE_NOTHING)
        exclude(framer->plan->exclusion, places, &frames, arena);
    return frames;
}
