/*
 * Once the rows are sorted, each lane claims a stretch of whole partitions, and computes the
 * functions a chunk at a time. A partition that does not fit in memory is a phase of its own.
 */
#include "core/exec/window.h"

#include "core/base/threads.h"
#include "core/exec/collect.h"
#include "core/exec/group_top.h"
#include "core/exec/serial.h"
#include "core/exec/sliding.h"

/* A stretch is the partitions that start within so many rows. */
#define STRETCH_ROWS (16 * HOLO_VECTOR_ROWS)

/* A chunk ends once its rows have collected so many values. */
#define MOST_COLLECTED 65536

typedef struct Window {
    HoloOperator self;
    HoloOperator *source;
    const HoloWindowPlan *plan;
    bool reads_frames;
    bool collects_for_each_row;
    HoloLanes lanes;
    HoloSorted sorted;
    HoloStretch in_file; /* in place of those */
    _Atomic uint64_t claimed;
} Window;

/* What a lane keeps for a function that aggregates. */
typedef struct Reader {
    HoloTape *values;
    HoloTape *seconds;
    HoloSliding *sliding;
} Reader;

typedef struct Lane {
    HoloChunk chunk;
    HoloBatch batch;
    HoloStretchBatch stored;
    HoloVector *results;
    const Window *window;
    HoloStretch stretch;
    HoloFramer framer;
    Reader *readers;
} Lane;

static bool starts_partition(const Window *window, uint32_t row)
{
    return row == 0 || row == window->sorted.count ||
           holo_breaks_partition(window->plan, window->sorted.breaks[row]);
}

/* It has no rows if none are left. */
static HoloStretch claim_stretch(Window *window)
{
    const HoloSorted *sorted = &window->sorted;
    if (window->in_file.file != NULL && window->claimed++ == 0)
        return window->in_file;
    for (uint64_t claim;
         (claim = atomic_fetch_add(&window->claimed, STRETCH_ROWS)) < sorted->count;) {
        uint32_t first = (uint32_t)claim;
        uint32_t end = (uint32_t)HOLO_MIN(claim + STRETCH_ROWS, sorted->count);
        while (first < end && !starts_partition(window, first))
            first++;
        if (first == end)
            continue;
        while (!starts_partition(window, end))
            end++;
        return (HoloStretch){.count = end - first,
                             .store = sorted->store,
                             .ids = sorted->ids + first,
                             .breaks = sorted->breaks + first};
    }
    return (HoloStretch){0};
}

static void set_up_lane(Lane *lane, const Window *window, HoloArena *arena)
{
    const HoloWindowPlan *plan = window->plan;
    lane->window = window;
    lane->framer = holo_framer(plan, arena);
    lane->readers = HOLO_ZEROS(arena, Reader, plan->function_count);
    for (uint32_t i = 0; i < plan->function_count; i++) {
        const HoloWindowFunction *function = &plan->functions[i];
        Reader *reader = &lane->readers[i];
        if (function->kind < HOLO_FRAME_AGGREGATE)
            continue;
        reader->values = holo_tape_create(function->argument, arena);
        reader->seconds = holo_tape_create(function->second, arena);
        if (function->kind == HOLO_FRAME_AGGREGATE)
            reader->sliding = holo_sliding_create(function, reader->values, arena);
    }
}

static void rewind_readers(Lane *lane)
{
    for (uint32_t i = 0; i < lane->window->plan->function_count; i++) {
        const Reader *reader = &lane->readers[i];
        holo_tape_rewind(reader->values, &lane->stretch, lane->stretch.count);
        holo_tape_rewind(reader->seconds, &lane->stretch, lane->stretch.count);
        if (reader->sliding != NULL)
            holo_sliding_reset(reader->sliding);
    }
}

static void refuse(void *function)
{
    ((const HoloWindowFunction *)function)->refuse(function);
}

void holo_check_constants(const HoloWindowFunction *function)
{
    if (function->refuse != NULL)
        holo_host_call(refuse, (void *)function);
}

/* The first buckets take a row more than the rest. */
static int64_t bucket_of(int64_t row, int64_t rows, int64_t buckets)
{
    int64_t size = rows / buckets;
    int64_t larger = rows % buckets;
    return 1 + (row < larger * (size + 1) ? row / (size + 1) : (row - larger) / size);
}

static inline HoloValue rank_of(const HoloWindowFunction *function, const HoloPlace *place)
{
    uint32_t start = place->rows.start;
    uint32_t rows = place->rows.end - start;
    switch (function->kind) {
    case HOLO_ROW_NUMBER:
        return (HoloValue){.integer = place->row - start + 1};
    case HOLO_RANK:
        return (HoloValue){.integer = place->peers.start - start + 1};
    case HOLO_DENSE_RANK:
        return (HoloValue){.integer = place->group - place->groups.start + 1};
    case HOLO_PERCENT_RANK:
        return (HoloValue){.real = (double)(place->peers.start - start) / HOLO_MAX(rows - 1, 1)};
    case HOLO_CUME_DIST:
        return (HoloValue){.real = (double)(place->peers.end - start) / rows};
    default:
        return (HoloValue){.integer = bucket_of(place->row - start, rows, function->number)};
    }
}

static HoloVector rank_rows(const HoloWindowFunction *function, const HoloPlace *places,
                            uint32_t count, HoloArena *arena)
{
    int64_t *words = HOLO_ARRAY(arena, int64_t, count);
    for (uint32_t i = 0; i < count; i++)
        words[i] = rank_of(function, &places[i]).integer;
    bool is_share = function->kind == HOLO_PERCENT_RANK || function->kind == HOLO_CUME_DIST;
    return (HoloVector){.type = is_share ? HOLO_FLOAT : HOLO_INT, .count = count, .ints = words};
}

/* These two give -1 if there is no such row. */
static int64_t row_of_frame(const HoloWindowFunction *function, const HoloFrames *frames,
                            uint32_t index)
{
    int64_t rest =
        (function->kind == HOLO_LAST_VALUE ? holo_frame_size(frames, index) : function->number) - 1;
    for (int part = 0; rest >= 0 && part < frames->part_count; part++) {
        HoloSpan span = frames->parts[part][index];
        if (rest < span.end - span.start)
            return span.start + rest;
        rest -= span.end - span.start;
    }
    return -1;
}

static int64_t shifted_row(const HoloWindowFunction *function, const HoloPlace *place,
                           const HoloVector *distances, uint32_t index)
{
    int64_t row =
        place->row + function->number * (distances->count > 0 ? distances->ints[index] : 1);
    return row >= place->rows.start && row < place->rows.end &&
                   !holo_vector_is_null(distances, index)
               ? row
               : -1;
}

/* Another row's value, for each row. */
static HoloVector pick_values(Lane *lane, const HoloWindowFunction *function,
                              const HoloPlace *places, const HoloFrames *frames, HoloArena *arena)
{
    uint32_t count = lane->batch.count;
    HoloVector distances = {0};
    if (function->second != NULL)
        distances = lane->stored.batch.read(&lane->stored.batch, function->second->column,
                                            &lane->chunk.rows, arena);
    uint32_t *rows = HOLO_ARRAY(arena, uint32_t, count);
    uint64_t *nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    bool lacks_any = false;
    for (uint32_t i = 0; i < count; i++) {
        int64_t row = function->kind == HOLO_SHIFTED_VALUE
                          ? shifted_row(function, &places[i], &distances, i)
                          : row_of_frame(function, frames, i);
        rows[i] = row >= 0 ? (uint32_t)row : places[i].row;
        nulls[i / 64] |= (uint64_t)(row < 0) << i % 64;
        lacks_any |= row < 0;
    }
    HoloVector values =
        holo_stretch_gather(&lane->stretch, function->argument->column, rows, count, arena);
    for (uint32_t word = 0; values.nulls != NULL && word < holo_words(count); word++)
        nulls[word] |= values.nulls[word];
    if (lacks_any)
        values.nulls = nulls;
    return values;
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    Lane *lane = HOLO_CONTAINER(batch, Lane, batch);
    uint32_t stored = lane->window->plan->sort->outputs.count;
    return column < stored ? lane->stored.batch.read(&lane->stored.batch, column, rows, arena)
                           : holo_vector_select(&lane->results[column - stored], rows, arena);
}

/* Moves the chunk to the next rows, as many as its batch has, and finds their frames. */
static const HoloPlace *begin_chunk(Lane *lane, HoloFrames *frames)
{
    uint32_t count = lane->batch.count;
    lane->stored = holo_stretch_batch(&lane->stretch, lane->framer.progress.next.row, count);
    holo_chunk_begin(&lane->chunk, &lane->batch);
    const HoloPlace *places = holo_next_places(&lane->framer, count, lane->chunk.arena);
    if (lane->window->reads_frames)
        *frames = holo_find_frames(&lane->framer, places, count, lane->chunk.arena);
    return places;
}

static void limit_collecting(Lane *lane)
{
    HoloFramerProgress progress = lane->framer.progress;
    HoloFrames frames = {0};
    begin_chunk(lane, &frames);
    lane->framer.progress = progress;
    uint32_t count = 0;
    for (uint64_t values = 0; count < frames.count && values < MOST_COLLECTED; count++)
        values += holo_frame_size(&frames, count);
    lane->batch.count = count;
}

static void compute_chunk(void *argument)
{
    Lane *lane = argument;
    const HoloWindowPlan *plan = lane->window->plan;
    if (lane->window->collects_for_each_row)
        limit_collecting(lane);
    HoloFrames frames = {0};
    const HoloPlace *places = begin_chunk(lane, &frames);
    HoloArena *arena = lane->chunk.arena;
    lane->results = HOLO_ZEROS(arena, HoloVector, 2 * plan->function_count);
    for (size_t i = 0; i < plan->function_count; i++) {
        const HoloWindowFunction *function = &plan->functions[i];
        const Reader *reader = &lane->readers[i];
        HoloVector *out = &lane->results[2 * i];
        if (function->shape == NULL)
            holo_check_constants(function);
        if (function->kind > HOLO_FRAME_AGGREGATE)
            *out = holo_collect(function, reader->values, reader->seconds, &frames, arena);
        else if (function->kind == HOLO_FRAME_AGGREGATE)
            holo_slide(reader->sliding, &frames, out, arena);
        else if (function->kind >= HOLO_SHIFTED_VALUE)
            *out = pick_values(lane, function, places, &frames, arena);
        else
            *out = rank_rows(function, places, lane->batch.count, arena);
    }
}

/* A chunk that fails is halved, so that a reader who stops short of the error never sees it. */
static void fill_chunk(Lane *lane)
{
    HoloFramerProgress progress = lane->framer.progress;
    lane->batch = (HoloBatch){HOLO_MIN(lane->stretch.count - progress.next.row, HOLO_VECTOR_ROWS),
                              read_column};
    HoloStatus status;
    while (!holo_catch(compute_chunk, lane, &status)) {
        if (!status.is_data_error || lane->batch.count == 1)
            holo_reraise(&status);
        lane->framer.progress = progress;
        lane->batch.count /= 2;
        rewind_readers(lane);
    }
}

static HoloChunk *next_window(HoloOperator *self, int index)
{
    Window *window = (Window *)self;
    Lane *lane = holo_lane(self->run, &window->lanes, index);
    holo_poll();
    if (lane->window == NULL)
        set_up_lane(lane, window, holo_worker_arena(self->run, index));
    if (lane->framer.progress.next.row == lane->stretch.count) {
        lane->stretch = claim_stretch(window);
        holo_framer_begin(&lane->framer, &lane->stretch, self->run->memory);
        rewind_readers(lane);
        if (lane->stretch.count == 0)
            return NULL;
    }
    fill_chunk(lane);
    return &lane->chunk;
}

static void begin_piece(Window *window)
{
    if (window->sorted.goes_on)
        window->in_file = holo_stretch_in_file(&window->sorted);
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
    if (window->in_file.file != NULL)
        holo_stretch_remove_file(&window->in_file);
    if (!holo_sorted_advance(&window->sorted))
        return false;
    begin_piece(window);
    return true;
}

static bool only_numbers_rows(const HoloWindowPlan *plan)
{
    bool does = plan->sort->sort_key_count == 0;
    for (uint32_t i = 0; i < plan->function_count; i++)
        does &= plan->functions[i].kind == HOLO_ROW_NUMBER;
    return does;
}

/* Whether it takes its source's rows as they come, and someone could tell in which order. */
static bool shows_source_order(const HoloWindowPlan *plan)
{
    bool does = plan->keeps_order || plan->edges[0].kind == HOLO_EDGE_ROWS ||
                plan->edges[1].kind == HOLO_EDGE_ROWS;
    for (uint32_t i = 0; i < plan->function_count; i++)
        does |= plan->functions[i].kind != HOLO_FRAME_AGGREGATE;
    return does && plan->sort->sort_key_count == 0;
}

HoloOperator *holo_window_operator(HoloOperator *source, const HoloWindowPlan *plan)
{
    if (only_numbers_rows(plan))
        return holo_row_number_operator(source, plan->sort->outputs, 2 * plan->function_count);
    if (source->is_plain && shows_source_order(plan))
        source = holo_serial_operator(source);
    Window *window = HOLO_NEW(holo_worker_arena(source->run, 0), Window);
    window->self = (HoloOperator){
        .open = open_window, .next = next_window, .advance = advance_window, .run = source->run};
    window->source = plan->top > 0 ? holo_group_top_operator(source, plan) : source;
    window->plan = plan;
    window->lanes = holo_lanes(source->run, sizeof(Lane));
    for (uint32_t i = 0; i < plan->function_count; i++) {
        const HoloWindowFunction *function = &plan->functions[i];
        window->reads_frames |= function->kind >= HOLO_NTH_VALUE;
        window->collects_for_each_row |=
            function->kind > HOLO_FRAME_AGGREGATE && !function->is_once;
    }
    return &window->self;
}
