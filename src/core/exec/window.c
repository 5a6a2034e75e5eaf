/*
 * Once the rows are sorted, each lane claims a *stretch* of whole partitions, and computes the
 * functions a chunk at a time. Rows are numbered from the start of their stretch.
 */
#include "core/exec/window.h"

#include "core/base/threads.h"
#include "core/exec/group_top.h"
#include "core/exec/sliding.h"
#include "core/exec/sort.h"

/* A stretch is the partitions that start within so many rows. */
#define STRETCH_ROWS (4 * HOLO_VECTOR_ROWS)

typedef struct Window {
    HoloOperator self;
    HoloOperator *source;
    const HoloWindowPlan *plan;
    HoloLanes lanes;
    HoloSorted sorted;
    _Atomic uint64_t claimed;
} Window;

/* Where a row stands, in rows and in groups of peers. */
typedef struct Place {
    uint32_t row;
    uint32_t group;
    HoloFrame rows; /* of its partition */
    HoloFrame groups;
} Place;

typedef struct Stretch {
    uint32_t first; /* among all the sorted rows */
    uint32_t count;
    uint32_t *group_starts; /* and the end of the last */
    Place next;
    HoloSliding **aggregates;

    /* For edges at a value. */
    HoloVector measure;
    HoloVector targets[2];
    uint32_t reached[2];
} Stretch;

typedef struct Lane {
    HoloChunk chunk;
    HoloBatch batch;
    HoloSortedBatch stored;
    HoloVector *results;
    const Window *window;
    HoloArena arena; /* of the stretch */
    Stretch stretch;
} Lane;

static bool starts_partition(const Window *window, uint32_t row)
{
    return row == 0 || row == window->sorted.count ||
           (uint32_t)window->sorted.breaks[row] - 1 < window->plan->partition_count;
}

static bool claim_stretch(Window *window, Stretch *stretch)
{
    uint32_t total = window->sorted.count;
    for (uint64_t claim; (claim = atomic_fetch_add(&window->claimed, STRETCH_ROWS)) < total;) {
        uint32_t first = (uint32_t)claim;
        uint32_t end = (uint32_t)HOLO_MIN(claim + STRETCH_ROWS, total);
        while (first < end && !starts_partition(window, first))
            first++;
        if (first == end)
            continue;
        while (!starts_partition(window, end))
            end++;
        *stretch = (Stretch){.first = first, .count = end - first};
        return true;
    }
    return false;
}

static HoloVector column_of(Lane *lane, uint32_t column)
{
    return holo_sorted_column(&lane->window->sorted, column, lane->stretch.first,
                              lane->stretch.count, &lane->arena);
}

static void begin_stretch(Lane *lane)
{
    const HoloWindowPlan *plan = lane->window->plan;
    Stretch *stretch = &lane->stretch;
    holo_arena_reset(&lane->arena);
    const uint16_t *breaks = lane->window->sorted.breaks + stretch->first;
    uint32_t *starts = HOLO_ARRAY(&lane->arena, uint32_t, (size_t)stretch->count + 1);
    uint32_t groups = 0;
    for (uint32_t row = 0; row < stretch->count; row++) {
        starts[groups] = row;
        groups += row == 0 || breaks[row] != 0;
    }
    starts[groups] = stretch->count;
    stretch->group_starts = starts;

    for (int side = 0; side < 2; side++)
        if (plan->edges[side].kind == HOLO_EDGE_VALUE)
            stretch->targets[side] = column_of(lane, plan->edges[side].column);
    if (stretch->targets[0].count + stretch->targets[1].count > 0)
        stretch->measure = column_of(lane, plan->measure);

    stretch->aggregates = HOLO_ZEROS(&lane->arena, HoloSliding *, plan->function_count);
    for (uint32_t i = 0; i < plan->function_count; i++) {
        const HoloWindowFunction *function = &plan->functions[i];
        if (function->kind < HOLO_FRAME_AGGREGATE)
            continue;
        bool counts_rows = function->argument == HOLO_NO_COLUMN;
        HoloVector values = counts_rows ? (HoloVector){0} : column_of(lane, function->argument);
        bool is_filtered = function->packer != NULL && function->presence != HOLO_NO_COLUMN;
        const uint64_t *absent = is_filtered ? column_of(lane, function->presence).nulls : NULL;
        stretch->aggregates[i] =
            holo_sliding_create(function, counts_rows ? NULL : &values, absent, &lane->arena);
    }
}

static const Place *next_places(Lane *lane, uint32_t count, HoloArena *arena)
{
    Stretch *stretch = &lane->stretch;
    const uint32_t *starts = stretch->group_starts;
    Place *places = HOLO_ARRAY(arena, Place, count);
    Place place = stretch->next;
    for (uint32_t i = 0; i < count; i++, place.row++) {
        place.group += place.row == starts[place.group + 1];
        if (place.row == place.rows.end) {
            uint32_t end = place.group + 1;
            while (!starts_partition(lane->window, stretch->first + starts[end]))
                end++;
            place.groups = (HoloFrame){place.group, end};
            place.rows = (HoloFrame){place.row, starts[end]};
        }
        places[i] = place;
    }
    stretch->next = place;
    return places;
}

static uint32_t clamp(int64_t value, HoloFrame bounds)
{
    return (uint32_t)HOLO_MIN(HOLO_MAX(value, (int64_t)bounds.start), (int64_t)bounds.end);
}

static int compare_to_target(const Lane *lane, uint32_t row, const HoloVector *targets,
                             uint32_t current)
{
    const HoloPlan *sort = lane->window->plan->sort;
    const HoloSortKey *key = &sort->sort_keys[sort->sort_key_count - 1];
    const HoloVector *measure = &lane->stretch.measure;
    int is_null = holo_vector_is_null(measure, row);
    int is_target_null = holo_vector_is_null(targets, current);
    if (is_null || is_target_null)
        return key->nulls_first ? is_target_null - is_null : is_null - is_target_null;
    int order = holo_value_compare(measure->type, &key->order, holo_vector_value(measure, row),
                                   holo_vector_value(targets, current));
    return key->descending ? -order : order;
}

/* As in PostgreSQL it never moves back, even where adding months has made a target do so. */
static uint32_t reach_value(Lane *lane, const Place *place, int side)
{
    Stretch *stretch = &lane->stretch;
    uint32_t row = HOLO_MAX(stretch->reached[side], place->rows.start);
    while (row < place->rows.end &&
           compare_to_target(lane, row, &stretch->targets[side], place->row) < side)
        row++;
    return stretch->reached[side] = row;
}

/* The frame's first row for side 0, and the row after its last for side 1. */
static inline uint32_t find_edge(Lane *lane, const Place *place, int side)
{
    const HoloFrameEdge *edge = &lane->window->plan->edges[side];
    switch (edge->kind) {
    case HOLO_EDGE_ROWS:
        return clamp(place->row + edge->offset + side, place->rows);
    case HOLO_EDGE_GROUPS:
        return lane->stretch.group_starts[clamp(place->group + edge->offset + side, place->groups)];
    case HOLO_EDGE_VALUE:
        return reach_value(lane, place, side);
    default:
        return side == 0 ? place->rows.start : place->rows.end;
    }
}

static const HoloFrame *find_frames(Lane *lane, const Place *places, uint32_t count,
                                    HoloArena *arena)
{
    HoloFrame *frames = HOLO_ARRAY(arena, HoloFrame, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t start = find_edge(lane, &places[i], 0);
        uint32_t end = find_edge(lane, &places[i], 1);
        frames[i] = (HoloFrame){start, HOLO_MAX(start, end)};
    }
    return frames;
}

/* The first buckets take a row more than the rest. */
static int64_t bucket_of(int64_t row, int64_t rows, int64_t buckets)
{
    int64_t size = rows / buckets;
    int64_t larger = rows % buckets;
    return 1 + (row < larger * (size + 1) ? row / (size + 1) : (row - larger) / size);
}

static inline HoloValue rank_of(const HoloWindowFunction *function, const Place *place,
                                const uint32_t *group_starts)
{
    uint32_t start = place->rows.start;
    uint32_t rows = place->rows.end - start;
    switch (function->kind) {
    case HOLO_ROW_NUMBER:
        return (HoloValue){.integer = place->row - start + 1};
    case HOLO_RANK:
        return (HoloValue){.integer = group_starts[place->group] - start + 1};
    case HOLO_DENSE_RANK:
        return (HoloValue){.integer = place->group - place->groups.start + 1};
    case HOLO_PERCENT_RANK:
        return (HoloValue){.real = (double)(group_starts[place->group] - start) /
                                   HOLO_MAX(rows - 1, 1)};
    case HOLO_CUME_DIST:
        return (HoloValue){.real = (double)(group_starts[place->group + 1] - start) / rows};
    default:
        return (HoloValue){.integer = bucket_of(place->row - start, rows, function->number)};
    }
}

static HoloVector rank_rows(const Lane *lane, const HoloWindowFunction *function,
                            const Place *places, HoloArena *arena)
{
    uint32_t count = lane->batch.count;
    int64_t *words = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t i = 0; i < count; i++)
        words[i] = rank_of(function, &places[i], lane->stretch.group_starts).integer;
    bool is_share = function->kind == HOLO_PERCENT_RANK || function->kind == HOLO_CUME_DIST;
    return (HoloVector){.type = is_share ? HOLO_FLOAT : HOLO_INT, .count = count, .ints = words};
}

/* Another row's value, for each row. */
static HoloVector pick_values(const Lane *lane, const HoloWindowFunction *function,
                              const Place *places, const HoloFrame *frames, HoloArena *arena)
{
    const HoloRowStore *store = lane->stored.store;
    const uint32_t *all_ids = lane->window->sorted.ids + lane->stretch.first;
    uint32_t count = lane->batch.count;
    HoloVector distances = {0};
    if (function->distance != HOLO_NO_COLUMN)
        distances =
            holo_row_store_gather(store, function->distance, lane->stored.ids, count, arena);

    uint32_t *ids = HOLO_ARRAY(arena, uint32_t, count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    bool lacks_any = false;
    for (uint32_t i = 0; i < count; i++) {
        HoloFrame bounds = function->kind == HOLO_SHIFTED_VALUE ? places[i].rows : frames[i];
        int64_t row = function->kind == HOLO_NTH_VALUE    ? bounds.start + function->number - 1
                      : function->kind == HOLO_LAST_VALUE ? (int64_t)bounds.end - 1
                      : distances.count == 0              ? places[i].row + function->number
                      : holo_vector_is_null(&distances, i)
                          ? -1
                          : places[i].row + function->number * distances.ints[i];
        bool is_found = row >= bounds.start && row < bounds.end;
        ids[i] = all_ids[is_found ? row : places[i].row];
        nulls[i / 64] |= (uint64_t)!is_found << i % 64;
        lacks_any |= !is_found;
    }
    HoloVector values = holo_row_store_gather(store, function->argument, ids, count, arena);
    for (uint32_t word = 0; values.nulls != NULL && word < holo_words(count); word++)
        nulls[word] |= values.nulls[word];
    if (lacks_any)
        values.nulls = nulls;
    return values;
}

static void compute_functions(Lane *lane, HoloArena *arena)
{
    const HoloWindowPlan *plan = lane->window->plan;
    uint32_t count = lane->batch.count;
    const Place *places = next_places(lane, count, arena);
    const HoloFrame *frames = find_frames(lane, places, count, arena);
    lane->results = HOLO_ZEROS(arena, HoloVector, 2 * plan->function_count);
    for (size_t i = 0; i < plan->function_count; i++) {
        const HoloWindowFunction *function = &plan->functions[i];
        HoloVector *out = &lane->results[2 * i];
        if (function->kind >= HOLO_FRAME_AGGREGATE)
            holo_slide(lane->stretch.aggregates[i], frames, count, out, arena);
        else if (function->kind >= HOLO_SHIFTED_VALUE)
            *out = pick_values(lane, function, places, frames, arena);
        else
            *out = rank_rows(lane, function, places, arena);
    }
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    Lane *lane = HOLO_CONTAINER(batch, Lane, batch);
    uint32_t stored = lane->stored.store->inputs.count;
    return column < stored ? lane->stored.batch.read(&lane->stored.batch, column, rows, arena)
                           : holo_vector_select(&lane->results[column - stored], rows, arena);
}

static HoloChunk *next_window(HoloOperator *self, int index)
{
    Window *window = (Window *)self;
    Lane *lane = holo_lane(self->run, &window->lanes, index);
    Stretch *stretch = &lane->stretch;
    holo_poll();
    if (lane->window == NULL) {
        lane->window = window;
        lane->arena = holo_arena(self->run->memory);
    }
    if (stretch->next.row == stretch->count) {
        if (!claim_stretch(window, stretch)) {
            holo_arena_free(&lane->arena);
            return NULL;
        }
        begin_stretch(lane);
    }
    uint32_t count = HOLO_MIN(stretch->count - stretch->next.row, HOLO_VECTOR_ROWS);
    lane->stored = holo_sorted_batch(&window->sorted, stretch->first + stretch->next.row, count);
    lane->batch = (HoloBatch){count, read_column};
    holo_chunk_begin(&lane->chunk, &lane->batch);
    compute_functions(lane, lane->chunk.arena);
    return &lane->chunk;
}

static void begin_piece(Window *window)
{
    uint32_t rows = window->sorted.count;
    bool is_serial = window->plan->keeps_order || window->plan->partition_count == 0;
    window->self.lanes =
        is_serial ? 1 : holo_lanes_for(window->self.run, rows, rows / STRETCH_ROWS + 1);
    window->claimed = 0;
}

static void open_window(HoloOperator *self)
{
    Window *window = (Window *)self;
    window->sorted = holo_sort(window->source, window->plan->sort, window->plan->partition_count);
    begin_piece(window);
}

static bool advance_window(HoloOperator *self)
{
    Window *window = (Window *)self;
    if (!holo_sorted_advance(&window->sorted))
        return false;
    begin_piece(window);
    return true;
}

HoloOperator *holo_window_operator(HoloOperator *source, const HoloWindowPlan *plan)
{
    Window *window = HOLO_NEW(holo_worker_arena(source->run, 0), Window);
    window->self = (HoloOperator){
        .open = open_window, .next = next_window, .advance = advance_window, .run = source->run};
    window->source = plan->top > 0 ? holo_group_top_operator(source, plan) : source;
    window->plan = plan;
    window->lanes = holo_lanes(source->run, sizeof(Lane));
    return &window->self;
}
