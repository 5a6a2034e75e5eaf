#include "core/exec/unnest.h"

#include "core/base/threads.h"
#include "core/exec/steps.h"

typedef struct Unnest {
    HoloRelay relay;
    const HoloUnnestPlan *plan;
} Unnest;

typedef struct Lane {
    HoloChunk chunk;
    HoloBatch batch;
    const HoloUnnestPlan *plan;

    HoloChunk *input;
    HoloSelection put_off; /* its other rows, among which one fails */
    HoloVector *arrays;
    uint32_t next_row;

    /* Of the row before that one. */
    HoloArray *open;
    uint32_t length;
    uint32_t left; /* of the rows that it makes */

    HoloVector *made; /* the elements, and their places */
    uint16_t rows[HOLO_VECTOR_ROWS];
} Lane;

static void compute_arrays(void *argument)
{
    Lane *lane = argument;
    lane->arrays = holo_chunk_evaluate(lane->input, lane->plan->arrays);
}

static bool read_input(Lane *lane, HoloOperator *source)
{
    if (lane->put_off.count == 0) {
        lane->input = holo_next(source, lane->chunk.worker);
        if (lane->input == NULL)
            return false;
        lane->put_off = lane->input->rows;
    }
    holo_chunk_take_sound_rows(lane->input, &lane->put_off, compute_arrays, lane);
    HoloArena *arena = lane->input->arena;
    for (uint32_t i = 0; i < lane->plan->arrays.count; i++)
        lane->arrays[i] = holo_vector_flatten(&lane->arrays[i], arena);
    lane->open = HOLO_ARRAY(arena, HoloArray, lane->plan->arrays.count);
    lane->next_row = 0;
    return true;
}

static void open_next_row(Lane *lane)
{
    uint32_t row = lane->next_row++;
    lane->length = 0;
    for (uint32_t i = 0; i < lane->plan->arrays.count; i++) {
        if (holo_vector_is_null(&lane->arrays[i], row))
            lane->open[i] = (HoloArray){0};
        else
            holo_check_stored(holo_array_open(lane->arrays[i].bytes[row], &lane->open[i]), "array");
        lane->length = HOLO_MAX(lane->length, lane->open[i].count);
    }
    lane->left = HOLO_MAX(lane->length, (uint32_t)lane->plan->keeps_empty);
}

static void add_null(HoloVector *vector, HoloArena *arena)
{
    if (vector->nulls == NULL)
        vector->nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
    holo_set_bit((uint64_t *)vector->nulls, vector->count);
    holo_store_value(vector->type, (void *)vector->values, vector->count++,
                     holo_blank_value(vector->type));
}

static void add_elements(HoloVector *vector, HoloArray *array, const HoloElementType *type,
                         uint32_t count, HoloArena *arena)
{
    for (uint32_t i = 0; i < count; i++) {
        HoloBytes element = {0};
        if (array->next < array->count && !holo_array_next(array, type, &element))
            holo_check_stored(false, "array");
        if (element.data == NULL)
            add_null(vector, arena);
        else
            holo_store_value(vector->type, (void *)vector->values, vector->count++,
                             holo_element_value(type, element, arena));
    }
}

/* Makes so many of the open row's rows. */
static void add_rows(Lane *lane, uint32_t count)
{
    const HoloUnnestPlan *plan = lane->plan;
    HoloVector *places = &lane->made[plan->arrays.count];
    for (uint32_t i = 0; i < plan->arrays.count; i++)
        add_elements(&lane->made[i], &lane->open[i], &plan->types[i], count, lane->chunk.arena);
    for (uint32_t i = 0; i < count; i++, lane->left--) {
        lane->rows[places->count] = (uint16_t)(lane->next_row - 1);
        if (lane->length == 0)
            add_null(places, lane->chunk.arena);
        else
            ((int64_t *)places->ints)[places->count++] = lane->length - lane->left + 1;
    }
}

static HoloVector read_column(HoloBatch *batch, uint32_t column, const HoloSelection *rows,
                              HoloArena *arena)
{
    const Lane *lane = HOLO_CONTAINER(batch, Lane, batch);
    HoloExprList columns = lane->plan->columns;
    return column < columns.count
               ? holo_chunk_repeat(lane->input, columns.items[column], lane->rows, rows, arena)
               : holo_vector_select(&lane->made[column - columns.count], rows, arena);
}

/* Of the rest of the input's chunk. It may be empty. */
static void make_batch(Lane *lane)
{
    uint32_t width = lane->plan->arrays.count;
    lane->batch = (HoloBatch){HOLO_VECTOR_ROWS, read_column};
    holo_chunk_begin(&lane->chunk, &lane->batch);
    HoloArena *arena = lane->chunk.arena;
    lane->made = HOLO_ARRAY(arena, HoloVector, width + 1);
    for (uint32_t i = 0; i <= width; i++) {
        HoloType type = i < width ? lane->plan->types[i].type : HOLO_INT;
        lane->made[i] = (HoloVector){
            .type = type, .values = holo_alloc(arena, HOLO_VECTOR_ROWS * holo_type_width(type))};
    }

    const uint32_t *count = &lane->made[width].count;
    while (*count < HOLO_VECTOR_ROWS &&
           (lane->left > 0 || lane->next_row < lane->input->rows.count)) {
        if (lane->left == 0)
            open_next_row(lane);
        add_rows(lane, HOLO_MIN(lane->left, HOLO_VECTOR_ROWS - *count));
    }
    for (uint32_t i = 0; *count > 0 && i <= width; i++)
        holo_vector_measure(&lane->made[i]);
    lane->batch.count = *count;
    holo_select_all(&lane->chunk.rows, *count);
}

static HoloChunk *next(HoloOperator *self, int index)
{
    Unnest *unnest = (Unnest *)self;
    Lane *lane = holo_lane(self->run, &unnest->relay.lanes, index);
    lane->plan = unnest->plan;
    do {
        holo_poll();
        bool is_spent =
            lane->input == NULL || (lane->left == 0 && lane->next_row == lane->input->rows.count);
        if (is_spent && !read_input(lane, unnest->relay.source))
            return NULL;
        make_batch(lane);
    } while (lane->batch.count == 0);
    return &lane->chunk;
}

HoloOperator *holo_unnest_operator(HoloOperator *source, const HoloUnnestPlan *plan)
{
    Unnest *unnest = holo_relay_create(sizeof *unnest, source, next);
    unnest->relay.lanes = holo_lanes(source->run, sizeof(Lane));
    unnest->plan = plan;
    return &unnest->relay.self;
}
